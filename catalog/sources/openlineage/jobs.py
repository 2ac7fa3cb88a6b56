"""Applies the events of one job. Its events, its state and its claims commit together."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from catalog.model.claims import Claims
from catalog.model.kinds import Precedence, SourceKind
from catalog.model.resolve import Provider, joined_id
from catalog.model.runs import Run
from catalog.sources.interface import Context
from catalog.sources.openlineage.events import Event
from catalog.sources.openlineage.job_state import (
    NO_OUTPUT,
    JobState,
    OutputState,
    RunSummary,
    summaries_of,
)
from catalog.sources.openlineage.prefetch import Said, prefetch_graph, prefetch_records
from catalog.sources.openlineage.records import JOBS, JobRecords
from catalog.sources.openlineage.run_state import RunState, run_key
from catalog.sources.openlineage.runs import run_records
from catalog.sources.openlineage.statements import Statement, digest, statement_of
from catalog.sources.openlineage.units import changed_units
from catalog.store.collections import JOB_SOURCES, NAMES, RUNS, SOURCES, key
from catalog.store.protocol import Reader, Write

Summaries = dict[str, dict[str, RunSummary]]  # by output, and then by run


def by_job(events: Iterable[Event], context: Context) -> list["JobEvents"]:
    grouped: defaultdict[str, list[Event]] = defaultdict(list)
    for event in events:
        grouped[event.source].append(event)
    return [JobEvents(job, grouped[job], context) for job in sorted(grouped)]


def jobs_to_rederive(reader: Reader, context: Context) -> list["JobEvents"]:
    """The jobs whose claims were derived by another version of this code, or under other rules."""
    jobs, now = JOB_SOURCES.scan(reader), _derivation(context)
    was = {job: state.derivation for job, state in JOBS.get(reader, jobs).items()}
    heard_of = (job for job, state in jobs.items() if state.kind == SourceKind.OPENLINEAGE)
    return [JobEvents(job, [], context) for job in heard_of if was.get(job) != now]


@dataclass(frozen=True)
class JobEvents:
    """New events of one job: an `Increment`."""

    source: str
    events: list[Event]
    context: Context

    @cached_property
    def said(self) -> Said:
        return [(self.source, event, statement_of(event)) for event in self.events]

    @classmethod
    def prefetch(cls, reader: Reader, group: Sequence[Self]) -> None:
        said, rules = [each for job in group for each in job.said], group[0].context.namespaces
        prefetch_records(reader, said, rules)
        if len(group) > 1:  # One alone saves no round trip by it.
            prefetch_graph(reader, said, rules)

    def apply(self, reader: Reader, write: Write) -> Claims | None:
        job, by_run = self.source, defaultdict(list)
        said = _not_in_a_synced_ledger(reader, self.said)
        for _, event, statement in said:
            by_run[run_key(event)].append((event, statement))
        stored = JOBS.one(reader, job) if JOB_SOURCES.one(reader, job) else None
        if not by_run and not stored:
            return None
        state, records = stored or JobState(), JobRecords(job, reader, write, known=bool(stored))
        history = _History(records, reader, write, self.context)
        if stored and not stored.derivation:
            _finish_migration(state, records, history)
        notes = _leave_out_pruned(state, records, by_run)
        for name, events in by_run.items():
            run = records.runs([name]).get(name) or RunState()
            history.remove(run)  # A late event can move a run's finish, a part of its record's key.
            for event, statement in events:
                state.add(event, name)
                run.add(event, records.put_statement(statement))
                if not run.id:  # A later event of the table may say CREATE or ALTER in its place.
                    alone = RunState(times={"COMPLETE": event.event_time})
                    state.note_renames(name, alone, statement.outputs.values())
            records.put_run(name, run)
            if run.id:
                state.note_renames(name, run, records.statement(run.statement).outputs.values())
            history.put(run)
        _update_outputs(state, records, by_run.keys())
        state.host = self.context.host if by_run else state.host
        state.derivation = _derivation(self.context)
        units, gone = changed_units(state, records, self.context)
        records.save(state)
        return Claims(SourceKind.OPENLINEAGE, units, host=state.host, notes=notes, replaces=gone)


def _leave_out_pruned(
    state: JobState, records: JobRecords, by_run: dict[str, list[tuple[Event, Statement]]]
) -> list[str]:
    """A run cannot be judged by some of its events. One with a new output was never stored."""
    old = [
        name
        for name, events in by_run.items()
        if all(event.event_time <= state.pruned_until for event, _ in events)
        if all(len(records.outputs(said.outputs)) == len(said.outputs) for _, said in events)
    ]
    late = sum(len(by_run.pop(name)) for name in old - records.runs(old).keys())
    note = f"{late:,} event(s) were left out, as runs up to {state.pruned_until} have been pruned."
    return [note] if late else []


def _update_outputs(state: JobState, records: JobRecords, changed: Collection[str]) -> None:
    """Reads other runs only where those that the outputs have kept are not enough."""
    new = summaries_by_output(records, records.runs(changed))
    outputs = records.outputs([NO_OUTPUT, *new])  # A run never ceases to name a table.
    for table, output in outputs.items():
        kept = output.runs
        if any(kept[run].outranks(new.get(table, {}).get(run)) for run in kept.keys() & changed):
            return _rebuild_outputs(state, records)  # What it had displaced may count again.
    for table, runs in new.items():
        old = outputs.get(table)
        kept = old.runs if old else {}
        output = OutputState.of((kept | runs).values())
        differs = any(_identity(kept[run]) != _identity(runs[run]) for run in kept.keys() & runs)
        if old and output.best.parent and (differs or output.best.parent != old.best.parent):
            children = records.children(output.best.parent, table)
            siblings = summaries_by_output(records, children)[table]
            output = OutputState.of((kept | runs | siblings).values())
        records.put_output(table, output)
        state.note_output(table, output)
    return None


def _rebuild_outputs(state: JobState, records: JobRecords) -> None:
    summaries = summaries_by_output(records, records.all_runs())
    state.leading, state.unnamed, state.dropped = None, None, {}
    for table in records.all_outputs().keys() - summaries.keys():
        records.put_output(table, None)
    for table, runs in summaries.items():
        records.put_output(table, output := OutputState.of(runs.values()))
        state.note_output(table, output)


def _identity(run: RunSummary) -> tuple[str, str]:
    return run.parent, run.statement


def summaries_by_output(records: JobRecords, runs: dict[str, RunState]) -> Summaries:
    by_output: Summaries = defaultdict(dict)
    for name, run in runs.items():
        statement, flows = records.statement(run.statement), records.flows(run.statement)
        for table, summary in summaries_of(name, run, statement, flows).items():
            by_output[table][name] = summary
    return by_output


def _finish_migration(state: JobState, records: JobRecords, history: "_History") -> None:
    """Format 1 knew the integration only of a job, and took the last of a run's endings."""
    job_type = state.facets.job_type
    integration = (job_type.integration or "").lower() if job_type else ""
    statement_digest = records.put_statement(Statement(integration=integration))
    for name, run in records.take_migrated_runs().items():
        ended = run.last("COMPLETE", "ABORT", "FAIL")
        run.integration, run.heard[statement_digest] = integration, run.began
        records.put_run(name, run)
        state.last_run = max(state.last_run, (max(run.times.values()), name))
        if run.state and run.state[1] != ended:
            history.remove(run, ended)
            history.put(run)
    _rebuild_outputs(state, records)


@dataclass(frozen=True)
class _History:
    """The run records of a job's tables."""

    records: JobRecords
    reader: Reader
    write: Write
    context: Context

    def put(self, run: RunState) -> None:
        for table, record in self._records(run):
            RUNS.put(self.write, key(table, record.finished_at, record.id), record)

    def remove(self, run: RunState, finished_at: str | None = None) -> None:
        for table, record in self._records(run):
            RUNS.remove(self.write, key(table, finished_at or record.finished_at, record.id))

    def _records(self, run: RunState) -> Iterator[tuple[str, Run]]:
        """Each with the id of its table. The sync moves those of a table that is renamed."""
        for claim, record in run_records(self.records, run, self.context.namespaces):
            own = Provider(record.dataset, Precedence.RUNTIME, claim.same_as if claim else ())
            yield joined_id(own, self._providers), record

    def _providers(self, name: str) -> list[Provider]:
        record = NAMES.one(self.reader, name)
        return [each for each, _ in record.providers] if record else []


def _derivation(context: Context) -> str:
    return digest([context.version, context.namespaces])


def _not_in_a_synced_ledger(reader: Reader, said: Said) -> Said:
    """Our own events may come back to us, and say less than the ledger has already said."""

    def warehouse(event: Event) -> str | None:
        facet = event.run_facets.warehouse
        return f"warehouse {facet.id}" if facet else None

    if not any(warehouse(event) for _, event, _ in said):
        return said
    sources = SOURCES.scan(reader).values()
    ledgers = {each.location for each in sources if each.kind == SourceKind.LEDGER} - {None}
    return [each for each in said if warehouse(each[1]) not in ledgers]
