"""Folds events into what is known of a job. These records are stored: add fields, rename none.

Every step keeps the greater of two values, so neither the order of events nor their repetition
matters. For the same reason a run's place in each ranking of `JobState` can only rise, which is
why a job need hold no run but the best of each.
"""

from typing import Generic, TypeVar

from msgspec import Struct, field, json
from msgspec.structs import replace

from catalog.model import ids
from catalog.sources.openlineage.events import (
    Dataset,
    DatasetFacets,
    Event,
    JobFacets,
    Named,
    Part,
    RunFacets,
)

FORMAT = 1

F = TypeVar("F", bound=Part)

_UNDER_WAY = ("START", "RUNNING", "COMPLETE")
_ENDINGS = ("COMPLETE", "ABORT", "FAIL")  # of two at one moment, the later in this list counts


class Latest(Struct, Generic[F]):
    """The last word on each facet, a deletion included, and when it was said."""

    said: F
    at: dict[str, str] = {}

    def hear(self, facets: Part | None, at: str) -> None:
        for name in facets.__struct_fields__ if facets else ():
            new, old = getattr(facets, name), getattr(self.said, name)
            if new and (not old or (at, json.encode(new)) > (self.at[name], json.encode(old))):
                setattr(self.said, name, new)
                self.at[name] = at

    @property
    def facets(self) -> F:
        deleted = (name for name in self.at if getattr(self.said, name).deleted)
        return replace(self.said, **dict.fromkeys(deleted))


class Table(Struct):
    namespace: str
    name: str
    latest: Latest[DatasetFacets] = field(default_factory=lambda: Latest(DatasetFacets()))


Tables = dict[str, Table]  # by `table_key`


class RunState(Struct):
    """One run, or with no `id`, all that job events declare at one moment."""

    id: str | None
    times: dict[str, str] = {}  # an event type → when it was last sent
    began: str = ""
    streaming: bool = False
    inputs: Tables = {}
    outputs: Tables = {}
    latest: Latest[RunFacets] = field(default_factory=lambda: Latest(RunFacets()))
    format: int = FORMAT

    def hear(self, event: Event) -> None:
        assert event.job is not None
        at, kind = event.event_time, (event.event_type or "OTHER") if event.run else "COMPLETE"
        self.times[kind] = max(at, self.times.get(kind, ""))
        self.began = min(at, self.began or at)
        job_type = event.job.facets and event.job.facets.job_type
        self.streaming |= bool(job_type and job_type.processing_type == "STREAMING")
        self.latest.hear(event.run and event.run.facets, at)
        for tables, datasets in ((self.inputs, event.inputs), (self.outputs, event.outputs)):
            for dataset in datasets or ():
                _hear_of(tables, dataset, at)

    @property
    def completed_at(self) -> str:
        return self.times.get("COMPLETE", "")

    @property
    def ending(self) -> tuple[str, str] | None:
        """When and how it last ended."""
        endings = [(self.times[kind], kind) for kind in _ENDINGS if kind in self.times]
        return max(endings, key=lambda each: (each[0], _ENDINGS.index(each[1])), default=None)

    @property
    def settled(self) -> bool:
        """Its tables can be relied on. A stream never completes."""
        return bool(self.completed_at) or self.streaming

    def shape_rank(self) -> tuple[object, ...]:
        """A run that names no input or no output, or never completed, displaces no better one."""
        last_active = max(self.times.get(kind, "") for kind in _UNDER_WAY)
        edges, tables = bool(self.inputs and self.outputs), bool(self.inputs or self.outputs)
        return edges, tables, self.settled, last_active, max(self.times.values()), self.id or ""


class JobState(Struct):
    """A job, or with no `job`, the one table that some dataset events describe."""

    job: Named | None = None
    latest: Latest[JobFacets] = field(default_factory=lambda: Latest(JobFacets()))
    described: Tables = {}
    shape: RunState | None = None  # says what feeds what
    success: RunState | None = None  # last completed, of those that wrote a table
    ended: RunState | None = None  # last ended, in any way
    format: int = FORMAT

    def hear(self, event: Event, runs: dict[str, RunState]) -> None:
        """`runs` holds what is known of the event's run, by `run_key`, and is updated too."""
        if event.job is None:
            assert event.dataset is not None
            _hear_of(self.described, event.dataset, event.event_time)
            return
        named = Named(namespace=event.job.namespace, name=event.job.name)
        self.job = min(named, self.job or named, key=json.encode)
        self.latest.hear(event.job.facets, event.event_time)
        run_id = ids.fold(event.run.run_id) if event.run else None
        run = runs.setdefault(run_key(event), RunState(run_id))
        run.hear(event)
        # On a tie `max` keeps the first, which is the newer copy of the same run.
        self.shape = max(run, self.shape or run, key=RunState.shape_rank)
        if run.id and run.completed_at and run.outputs:
            self.success = max(run, self.success or run, key=lambda r: (r.completed_at, r.id))
        if run.id and run.ending:
            self.ended = max(run, self.ended or run, key=_ending_rank)


def run_key(event: Event) -> str:
    return ids.run(event.run.run_id) if event.run else event.event_time


def table_key(table: Named | Table) -> str:
    return ids.external_dataset(table.namespace, table.name)


def _ending_rank(run: RunState) -> tuple[str, str]:
    return max(run.times.get(kind, "") for kind in _ENDINGS), run.id or ""


def _hear_of(tables: Tables, dataset: Dataset, at: str) -> None:
    spelling = dataset.namespace, dataset.name
    table = tables.setdefault(table_key(dataset), Table(*spelling))
    table.namespace, table.name = min(spelling, (table.namespace, table.name))
    table.latest.hear(dataset.facets, at)
    table.latest.hear(dataset.output_facets, at)
