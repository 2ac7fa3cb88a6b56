"""What is stored of each job. Its events, its state and its claims commit together."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from hashlib import blake2b

from msgspec import json
from msgspec.structs import replace

from catalog.model.claims import Claims
from catalog.model.errors import IncompatibleFormat
from catalog.model.kinds import Precedence, SourceKind
from catalog.model.resolve import Provider, true_id
from catalog.model.runs import Run
from catalog.sources.interface import Context
from catalog.sources.openlineage.events import Event
from catalog.sources.openlineage.fold import FORMAT, JobState, RunState, run_key
from catalog.sources.openlineage.runs import run_records, runs_unit
from catalog.sources.openlineage.structure import structure_unit
from catalog.sources.openlineage.tables import table_claim
from catalog.store.collections import (
    JOB_SOURCES,
    MANIFESTS,
    NAMES,
    RUNS,
    SOURCES,
    STATES,
    UNITS,
    UNMERGED,
    RecordCollection,
    key,
)
from catalog.store.protocol import Reader, Write

_JOBS = RecordCollection("openlineage-job", JobState, packed=True)  # job id
_JOB_RUNS = RecordCollection("openlineage-run", RunState, packed=True)  # job id, run
_UNIT_NAMES = ("structure", "runs")


def by_job(events: Iterable[Event], context: Context) -> list["JobEvents"]:
    grouped: defaultdict[str, list[Event]] = defaultdict(list)
    for event in events:
        grouped[event.source].append(event)
    return [JobEvents(job, grouped[job], context) for job in sorted(grouped)]


def derived_otherwise(reader: Reader, context: Context) -> list["JobEvents"]:
    """The jobs whose claims were derived by another version of this code, or under other rules."""
    jobs, now = JOB_SOURCES.scan(reader), _derivation(context)
    was = STATES.get(reader, jobs)
    heard_of = (job for job, state in jobs.items() if state.kind == SourceKind.OPENLINEAGE)
    return [JobEvents(job, [], context) for job in heard_of if was.get(job) != now]


@dataclass(frozen=True)
class JobEvents:
    """New events of one job: an `Increment`."""

    source: str
    events: list[Event]
    context: Context

    def apply(self, reader: Reader, write: Write) -> Claims | None:
        job, rules = self.source, self.context.namespaces
        events = _not_in_a_synced_ledger(reader, self.events)
        state, runs, known = _load(reader, job, {run_key(each) for each in events if each.job})
        if not events and not known:
            return None
        # A late event can move a run's finish, which is a part of its record's key.
        superseded = self._records(reader, runs.values())
        for event in events:
            state.hear(event, runs)
        _replace_runs(write, superseded, self._records(reader, runs.values()))
        _JOBS.put(write, job, state)
        for name, run in runs.items():
            _JOB_RUNS.put(write, key(job, name), run)
        units = {
            "structure": structure_unit(job, state, rules),
            "runs": runs_unit(job, state, rules),
        }
        return Claims(SourceKind.OPENLINEAGE, units, state=_derivation(self.context))

    def _records(self, reader: Reader, runs: Iterable[RunState]) -> list[tuple[str, Run]]:
        """The runs' records, each with the id of the node that its table is now."""

        def providers(name: str) -> list[Provider]:
            record = NAMES.one(reader, name)
            return [each for each, _ in record.providers] if record else []

        records, rules = [], self.context.namespaces
        for run in runs:
            claims = (table_claim(each, rules) for each in run.outputs.values())
            same_as = {claim.id: claim.same_as for claim in claims}
            for record in run_records(self.source, run, rules):
                names = same_as.get(record.dataset, ())
                own = Provider(record.dataset, Precedence.RUNTIME, names)
                records.append((true_id(own, providers), record))
        return records


def _derivation(context: Context) -> str:
    return blake2b(json.encode([context.version, context.namespaces]), digest_size=8).hexdigest()


def _replace_runs(write: Write, old: list[tuple[str, Run]], new: list[tuple[str, Run]]) -> None:
    for table, run in old:
        RUNS.remove(write, key(table, run.finished_at, run.id))
    for table, run in new:
        RUNS.put(write, key(table, run.finished_at, run.id), replace(run, dataset=table))
        if table == run.dataset != run.job:
            UNMERGED.put(write, table, True)


def _load(
    reader: Reader, job: str, run_keys: Collection[str]
) -> tuple[JobState, dict[str, RunState], bool]:
    """What is known of a job and of these runs, and whether the job is a source yet."""
    reader.records(  # all that this write will ask for by the job's name, in one round trip
        [key(collection.name, job) for collection in (_JOBS, JOB_SOURCES, MANIFESTS)]
        + [key(_JOB_RUNS.name, job, each) for each in run_keys]
        + [key(UNITS.name, job, each) for each in _UNIT_NAMES]
    )
    stored = _JOB_RUNS.get(reader, [key(job, each) for each in run_keys])
    runs = {each: stored[key(job, each)] for each in run_keys if key(job, each) in stored}
    # A job that was forgotten starts afresh.
    state = _JOBS.one(reader, job) if JOB_SOURCES.one(reader, job) else None
    formats = [each.format for each in runs.values()] + [state.format if state else FORMAT]
    if max(formats) > FORMAT:
        raise IncompatibleFormat(f"What is stored of {job}", max(formats), FORMAT)
    return state or JobState(), runs, state is not None


def _not_in_a_synced_ledger(reader: Reader, events: list[Event]) -> list[Event]:
    """Our own events may come back to us, and say less than the ledger has already said."""

    def warehouse(event: Event) -> str | None:
        facet = event.run and event.run.facets and event.run.facets.warehouse
        return f"warehouse {facet.id}" if facet else None

    if not any(map(warehouse, events)):
        return events
    sources = SOURCES.scan(reader).values()
    ledgers = {each.location for each in sources if each.kind == SourceKind.LEDGER} - {None}
    return [event for event in events if warehouse(event) not in ledgers]
