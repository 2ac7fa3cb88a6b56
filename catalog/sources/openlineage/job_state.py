"""Which of a job's runs count, for each table that it writes. These records are stored.

`OutputState.of` is a function of a set of runs, so the order of events cannot matter. What it
returns is enough to work out the next value, except in the two cases that `jobs.py` reads more for.
"""

from collections.abc import Iterable

from msgspec import Struct, field, json, structs

from catalog.model.runs import Outcome
from catalog.sources.openlineage.events import Dataset, Event, JobFacets, Named
from catalog.sources.openlineage.flows import Flow
from catalog.sources.openlineage.run_state import RunState
from catalog.sources.openlineage.statements import Statement, digest

NO_OUTPUT = ""  # in place of a table's key, for the runs that name none


class RunSummary(Struct, frozen=True, array_like=True):
    """One run, as a writer of one table."""

    run: str  # its key
    record: str  # the digest of its RunState
    statement: str
    parent: str
    has_inputs: bool
    settled: bool  # its tables can be relied on: it succeeded, or is a stream, or was declared
    active_at: str
    outcome: Outcome | None
    outcome_at: str
    dropped: tuple[str, ...]

    @property
    def rank(self) -> tuple[bool, bool, str, str]:
        """A run that names no input, or that did not succeed, displaces no better one."""
        return self.has_inputs, self.settled, self.active_at, self.run

    @property
    def succeeded(self) -> bool:
        return self.outcome is Outcome.SUCCEEDED

    def outranks(self, later: "RunSummary | None") -> bool:
        """Whether a late event has retracted something, as a FAIL after a COMPLETE does."""
        return (
            later is None
            or later.rank < self.rank
            or later.outcome_at < self.outcome_at
            or self.succeeded > later.succeeded
        )


class OutputState(Struct, omit_defaults=True):
    best: RunSummary  # its application or task says what feeds the table
    siblings: list[RunSummary] = []  # that application's latest run of each statement
    success: RunSummary | None = None  # the latest
    latest: RunSummary | None = None  # the latest that has an outcome

    @classmethod
    def of(cls, runs: Iterable[RunSummary]) -> "OutputState":
        ranked = sorted(runs, key=lambda run: run.rank)
        best = ranked[-1]
        siblings = {
            run.statement: run
            for run in ranked
            if run.parent and run.parent == best.parent
            if run.has_inputs and (run.settled or run.outcome)
        }
        ended = sorted((r for r in ranked if r.outcome), key=lambda r: (r.outcome_at, r.run))
        return cls(
            best,
            sorted(siblings.values(), key=lambda run: run.rank),
            next((run for run in reversed(ended) if run.succeeded), None),
            ended[-1] if ended else None,
        )

    @property
    def statements(self) -> list[RunSummary]:
        """The runs whose statements add up to the table's lineage."""
        return list({run.statement: run for run in (*self.siblings, self.best)}.values())

    @property
    def runs(self) -> dict[str, RunSummary]:
        kept = (self.best, *self.siblings, self.success, self.latest)
        return {run.run: run for run in kept if run}


class Renaming(Struct, frozen=True):
    """The first run by which a job renamed one table to another. A swap does so every night."""

    old: Dataset
    new: Dataset
    at: str
    run: str


class JobState(Struct, omit_defaults=True):
    """A job, or with no `job`, the one table that some dataset events describe."""

    job: Named | None = None
    said: JobFacets = field(default_factory=JobFacets)  # the last word on each, deletions included
    said_at: dict[str, str] = {}
    # What its own unit needs of its outputs, each of which has a record.
    leading: RunSummary | None = None  # the best run of all those that name one
    unnamed: OutputState | None = None
    dropped: dict[str, list[str]] = {}  # by table key: what could not be read of its current runs
    last_run: tuple[str, str] = ("", "")  # the time of the latest event, and the key of its run
    host: str | None = None  # of the source that last gave its events, for names that have none
    renames: dict[str, Renaming] = {}  # by the digest of both tables' keys
    pruned_until: str = ""  # the time of the latest event of a run that has been pruned
    derivation: str = ""  # the digest of the code and the rules; blank if it is from format 1
    common: str = ""  # the digest of what all its units depend on
    claimed: dict[str, str] = {}  # the units that belong to no output → their digests

    def add(self, event: Event, run: str) -> None:
        at = event.event_time
        self.last_run = max(self.last_run, (at, run))
        if event.job:
            named = Named(namespace=event.job.namespace, name=event.job.name)
            self.job = min(named, self.job or named, key=json.encode)
        for name, new in structs.asdict(event.job_facets).items():
            old = self.said_at.get(name, ""), json.encode(getattr(self.said, name))
            if new and (at, json.encode(new)) > old:
                setattr(self.said, name, new)
                self.said_at[name] = at

    def note_output(self, table: str, output: OutputState) -> None:
        if table == NO_OUTPUT:
            self.unnamed = output
            return
        self.leading = max(output.best, self.leading or output.best, key=lambda run: run.rank)
        current = [*output.statements, *filter(None, [output.success])]
        self.dropped[table] = sorted({part for run in current for part in run.dropped})
        if not self.dropped[table]:
            del self.dropped[table]

    def note_renames(self, key: str, run: RunState, outputs: Iterable[Dataset]) -> None:
        """Only a run that has succeeded renames anything, and a late event may take that back."""
        if run.id:
            self.renames = {name: each for name, each in self.renames.items() if each.run != key}
        outcome, at = run.state or (None, "")
        for table in outputs if outcome is Outcome.SUCCEEDED else ():
            if (old := table.renamed_from) and old.key != table.key:
                name = digest([old.key, table.key])
                if name not in self.renames or at < self.renames[name].at:
                    self.renames[name] = Renaming(old, table, at, key)

    @property
    def facets(self) -> JobFacets:
        deleted = (name for name in self.said_at if getattr(self.said, name).deleted)
        return structs.replace(self.said, **dict.fromkeys(deleted))


def summaries_of(
    key: str, run: RunState, statement: Statement, flows: dict[str, Flow]
) -> dict[str, RunSummary]:
    """By output. A run that names none counts once it has ended, as it may yet name some."""
    outputs = {k: flow.explicit or bool(flow.sources.keys() - {k}) for k, flow in flows.items()}
    outputs = outputs or {NO_OUTPUT: bool(statement.inputs)}
    outcome, at = run.state or (None, "")
    if NO_OUTPUT in outputs and not outcome:
        return {}
    summary = RunSummary(
        run=key,
        record=digest(run),
        statement=run.statement,
        parent=run.parent[1],
        has_inputs=False,
        settled=run.streaming or outcome is Outcome.SUCCEEDED,
        active_at=run.last("START", "RUNNING", "COMPLETE"),
        outcome=outcome if run.id else None,
        outcome_at=at if run.id else "",
        dropped=tuple(statement.dropped),
    )
    return {table: structs.replace(summary, has_inputs=fed) for table, fed in outputs.items()}
