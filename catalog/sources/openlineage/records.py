"""The stored state of one job, as one write reads and changes it."""

from collections.abc import Collection
from typing import TypeVar

from catalog.model import ids
from catalog.sources.openlineage.flows import Flow, flows_of
from catalog.sources.openlineage.job_state import JobState
from catalog.sources.openlineage.run_state import RunState
from catalog.sources.openlineage.statements import Statement, digest, sum_of
from catalog.store.collections import RecordCollection, key
from catalog.store.protocol import Reader, Write

T = TypeVar("T")

JOBS = RecordCollection("openlineage-job", JobState, packed=True, readable=True)  # job
JOB_RUNS = RecordCollection("openlineage-run", RunState, readable=True)  # job, run
# job, digest
STATEMENTS = RecordCollection("openlineage-statement", Statement, packed=True, readable=True)
CHILDREN = RecordCollection("openlineage-child", bool, readable=True)  # job, parent run, run


class JobRecords:
    """One job's stored records. One that is not `known` starts empty, ignoring leftovers."""

    def __init__(self, job: str, reader: Reader, write: Write, *, known: bool) -> None:
        self.job = job
        self._reader = reader
        self._write = write
        self._known = known
        self._runs: dict[str, RunState] = {}
        self._statements: dict[str, Statement] = {}
        self._flows: dict[str, dict[str, Flow]] = {}
        was_forgotten = not known and reader.records([key(JOBS.name, job)])
        for collection in (JOB_RUNS, STATEMENTS, CHILDREN) if was_forgotten else ():
            for stale in collection.scan(reader, job):
                collection.remove(write, stale)

    def runs(self, keys: Collection[str]) -> dict[str, RunState]:
        """Those of these runs that there are."""
        if self._known and (missing := [key(self.job, e) for e in keys if e not in self._runs]):
            self._runs |= _by_last_part(JOB_RUNS.get(self._reader, missing))
        return {each: self._runs[each] for each in keys if each in self._runs}

    def run(self, run_key: str) -> RunState:
        return self.runs([run_key])[run_key]

    def all_runs(self) -> dict[str, RunState]:
        if self._known:
            self._runs = _by_last_part(JOB_RUNS.scan(self._reader, self.job)) | self._runs
        return self._runs

    def children(self, parent: str) -> dict[str, RunState]:
        """The runs of this job that, as far as was stored, once named this parent."""
        found = CHILDREN.scan(self._reader, self.job, ids.part(parent)) if self._known else {}
        return self.runs(_by_last_part(found))

    def put_run(self, run_key: str, run: RunState) -> None:
        heard = sorted(run.heard, key=lambda each: (run.heard[each], each))
        # A table's dataset events never end, so only the last one's faults are still of interest.
        dropped = self.statement(heard[-1]).dropped
        total = sum_of([self.statement(each) for each in heard])
        total.dropped = total.dropped if run.id else dropped
        run.statement = self.put_statement(total)
        self._runs[run_key] = run
        JOB_RUNS.put(self._write, key(self.job, run_key), run)
        if parent := run.parent[1]:
            CHILDREN.put(self._write, key(self.job, ids.part(parent), run_key), True)

    def statement(self, name: str) -> Statement:
        if name not in self._statements:
            stored = key(self.job, name)
            self._statements[name] = STATEMENTS.get(self._reader, [stored])[stored]
        return self._statements[name]

    def flows(self, name: str) -> dict[str, Flow]:
        if name not in self._flows:
            self._flows[name] = flows_of(self.statement(name))
        return self._flows[name]

    def put_statement(self, statement: Statement) -> str:
        name = digest(statement)
        if name not in self._statements:
            self._statements[name] = statement
            stored = key(self.job, name)
            if not (self._known and self._reader.records([key(STATEMENTS.name, stored)])):
                STATEMENTS.put(self._write, stored, statement)
        return name


def _by_last_part(records: dict[str, T]) -> dict[str, T]:
    return {name.rpartition("\t")[2]: value for name, value in records.items()}
