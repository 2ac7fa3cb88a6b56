"""Receives OpenLineage events. What is known of a job and what it claims commit together."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, cast

from msgspec import json
from msgspec.structs import replace

from catalog.model.claims import Claims
from catalog.model.errors import IncompatibleFormat
from catalog.model.kinds import Precedence, SourceKind
from catalog.model.records import Counts
from catalog.model.resolve import Provider, true_id
from catalog.model.runs import Run
from catalog.service.syncing import Plan
from catalog.sources.namespaces import NamespaceRule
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
    UNITS,
    RecordCollection,
    key,
)
from catalog.store.protocol import Reader, Write
from catalog.sync.merges import UNMERGED, move_runs
from catalog.sync.plan import SyncReport, SyncRequest, plan_sync
from catalog.sync.units import Units, digest

if TYPE_CHECKING:
    from catalog.service.catalog import Catalog

_JOBS = RecordCollection("openlineage-job", JobState, packed=True)  # job id
_JOB_RUNS = RecordCollection("openlineage-run", RunState, packed=True)  # job id, run
_UNIT_NAMES = ("structure", "runs")


def receive(catalog: "Catalog", events: Iterable[Event]) -> list[SyncReport]:
    """Adds events to the catalog, with one write and one report for each job."""
    receiver = Receiver(catalog.config.rules, catalog.config.spellings)
    return [catalog.store.write(plan) for plan in receiver.plans(events)]


@dataclass(frozen=True)
class Receiver:
    rules: Sequence[NamespaceRule] = ()
    spellings: Mapping[str, str] = field(default_factory=dict)

    def plans(self, events: Iterable[Event]) -> list[Plan]:
        by_job: defaultdict[str, list[Event]] = defaultdict(list)
        for event in events:
            by_job[event.source].append(event)
        return [JobPlan(self, job, by_job[job]) for job in sorted(by_job)]

    def remapping(self, reader: Reader) -> list[Plan]:
        """Names anew the tables of each job that was last heard of under other rules."""
        jobs = JOB_SOURCES.scan(reader).values()
        stale = (job.name for job in jobs if job.bookmark not in (None, self._rules_digest))
        return [JobPlan(self, job, []) for job in stale]

    @property
    def _rules_digest(self) -> str:
        return digest(json.encode(self.rules))

    def plan(self, job: str, events: list[Event], store: Reader) -> tuple[Write, SyncReport]:
        reader = cast(Reader, _Remembering(store))
        events = _not_in_a_synced_ledger(reader, events)
        state, runs, known = _load(reader, job, {run_key(each) for each in events if each.job})
        if not events and not known:
            return Write(), SyncReport(job, reader.state.revision, False, Counts(), Counts(), [], 0)
        # A late event can move a run's finish, which is a part of its record's key.
        superseded = self._records(reader, job, runs.values())
        for event in events:
            state.hear(event, runs)
        units = {
            "structure": structure_unit(job, state, self.rules),
            "runs": runs_unit(job, state, self.rules),
        }
        claims = Claims(SourceKind.OPENLINEAGE, units, bookmark=self._rules_digest)
        # A job's latest run replaces its edges however many they are, so the sync is forced.
        request = SyncRequest(job, claims, Units(claims, self.spellings), force=True)
        write, report = plan_sync(reader, request)
        move_runs(reader, write)
        _replace_runs(write, superseded, self._records(reader, job, runs.values()))
        _JOBS.put(write, job, state)
        for name, run in runs.items():
            _JOB_RUNS.put(write, key(job, name), run)
        return write, report

    def _records(self, reader: Reader, job: str, runs: Iterable[RunState]) -> list[tuple[str, Run]]:
        """The runs' records, each with the id of the node that its table is now."""

        def providers(name: str) -> list[Provider]:
            record = NAMES.one(reader, name)
            return [each for each, _ in record.providers] if record else []

        records = []
        for run in runs:
            claims = (table_claim(each, self.rules) for each in run.outputs.values())
            same_as = {claim.id: claim.same_as for claim in claims}
            for record in run_records(job, run, self.rules):
                names = same_as.get(record.dataset, ())
                own = Provider(record.dataset, Precedence.RUNTIME, names)
                records.append((true_id(own, providers), record))
        return records


@dataclass(frozen=True)
class JobPlan:
    """A plan that says what it is, so that its events can be sent to a server instead."""

    receiver: Receiver
    job: str
    events: list[Event]

    def __call__(self, reader: Reader) -> tuple[Write, SyncReport]:
        return self.receiver.plan(self.job, self.events, reader)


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


class _Remembering:
    """A Reader that fetches no record twice."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._records: dict[str, str | None] = {}

    def records(self, keys: Collection[str]) -> dict[str, str]:
        if missing := [each for each in keys if each not in self._records]:
            self._records |= dict.fromkeys(missing) | self._reader.records(missing)
        return {each: value for each in keys if (value := self._records[each]) is not None}

    def __getattr__(self, name: str) -> Any:
        return getattr(self._reader, name)
