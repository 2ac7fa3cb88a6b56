"""The stored state of one job, as one write reads and changes it."""

from collections.abc import Collection
from typing import TypeVar

from catalog.sources.openlineage.buckets import Bucket, Buckets
from catalog.sources.openlineage.flows import Flow, flows_of
from catalog.sources.openlineage.job_state import NO_OUTPUT, JobState, OutputState
from catalog.sources.openlineage.run_state import RunState
from catalog.sources.openlineage.statements import Statement, digest, sum_of
from catalog.store.collections import UNITS, RecordCollection, key
from catalog.store.protocol import Reader, Write

T = TypeVar("T")

JOBS = RecordCollection("openlineage-job", JobState, readable=True)  # job
OUTPUTS = RecordCollection("openlineage-output", OutputState, readable=True)  # job, table
# job, digest
STATEMENTS = RecordCollection("openlineage-statement", Statement, packed=True, readable=True)
# job, bucket; a run's key → its RunState
JOB_RUNS = RecordCollection("openlineage-runs", Bucket, packed=True, readable=True)
# job, bucket; a parent run and a table → the keys of the first runs that named both
CHILDREN = RecordCollection("openlineage-children", Bucket, packed=True, readable=True)
# job, run; from format 1, until the job's next write
MIGRATED_RUNS = RecordCollection("openlineage-run", RunState, readable=True)

_MOST_CHILDREN = 50  # A stream's parent has ever more.


class JobRecords:
    """One job's stored records. One that is not `known` starts empty, ignoring leftovers."""

    def __init__(self, job: str, reader: Reader, write: Write, *, known: bool) -> None:
        self.job = job
        self.known = known
        self.displaced: dict[str, OutputState | None] = {}  # of the outputs that this write changes
        self._reader = reader
        self._write = write
        self._stored_runs = Buckets(JOB_RUNS, RunState, job, reader if known else None)
        self._children = Buckets(CHILDREN, list[str], job, reader if known else None)
        self._runs: dict[str, RunState] = {}
        self._outputs: dict[str, OutputState | None] = {}
        self._statements: dict[str, Statement] = {}
        self._flows: dict[str, dict[str, Flow]] = {}
        was_forgotten = not known and reader.records([key(JOBS.name, job)])
        kept = (OUTPUTS, STATEMENTS, JOB_RUNS, CHILDREN, MIGRATED_RUNS)
        for collection in kept if was_forgotten else ():
            for stale in collection.scan(reader, job):
                collection.remove(write, stale)

    def save(self, state: JobState) -> None:
        JOBS.put(self._write, self.job, state)
        self._children.save(self._write)
        self._stored_runs.save(self._write)

    def runs(self, keys: Collection[str]) -> dict[str, RunState]:
        """Those of these runs that there are."""
        if missing := [each for each in keys if each not in self._runs]:
            self._runs |= self._stored_runs.get(missing)
        return {each: self._runs[each] for each in keys if each in self._runs}

    def run(self, run_key: str) -> RunState:
        return self.runs([run_key])[run_key]

    def all_runs(self) -> dict[str, RunState]:
        self._runs = self._stored_runs.all() | self._runs
        return self._runs

    def children(self, parent: str, table: str) -> dict[str, RunState]:
        """Runs, among which are all that name this parent and write this table."""
        name = key(parent, table)
        keys = self._children.get([name]).get(name, [])
        return self.runs(keys) if len(keys) < _MOST_CHILDREN else self.all_runs()

    def put_run(self, run_key: str, run: RunState) -> None:
        heard = sorted(run.heard, key=lambda each: (run.heard[each], each))
        # A table's dataset events never end, so only the last one's faults are still of interest.
        dropped = self.statement(heard[-1]).dropped
        total = sum_of([self.statement(each) for each in heard])
        total.dropped = total.dropped if run.id else dropped
        is_as_heard = total == self.statement(heard[-1])
        run.statement = heard[-1] if is_as_heard else self.put_statement(total)
        self._runs[run_key] = run
        self._stored_runs.put(run_key, run)
        names = self._as_child(run)
        listed = self._children.get(names)
        for name in names:
            if run_key not in (keys := listed.get(name, [])) and len(keys) < _MOST_CHILDREN:
                self._children.put(name, [*keys, run_key])

    def remove_runs(self, keys: Collection[str]) -> None:
        kept = (run for name, run in self.all_runs().items() if name not in keys)
        needed = {name for run in kept for name in self._as_child(run)}
        self._children.remove(self._children.all().keys() - needed)
        self._stored_runs.remove(keys)

    def take_migrated_runs(self) -> dict[str, RunState]:
        """Removes them, for the caller to put."""
        found = MIGRATED_RUNS.scan(self._reader, self.job)
        for each in found:
            MIGRATED_RUNS.remove(self._write, each)
        return _by_last_part(found)

    def outputs(self, tables: Collection[str]) -> dict[str, OutputState]:
        """Those of these tables that the job has written."""
        if missing := [each for each in tables if each not in self._outputs]:
            keys = [key(self.job, each) for each in missing]
            found = OUTPUTS.get(self._reader, keys) if self.known else {}
            self._outputs |= dict.fromkeys(missing) | _by_last_part(found)
        return {each: output for each in tables if (output := self._outputs[each])}

    def all_outputs(self) -> dict[str, OutputState]:
        if self.known:
            self._outputs = _by_last_part(OUTPUTS.scan(self._reader, self.job)) | self._outputs
        return self.outputs(self._outputs)

    def put_output(self, table: str, output: OutputState | None) -> None:
        if output == (old := self.outputs([table]).get(table)):
            return
        self.displaced.setdefault(table, old)
        self._outputs[table] = output
        if output:
            OUTPUTS.put(self._write, key(self.job, table), output)
        else:
            OUTPUTS.remove(self._write, key(self.job, table))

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
            if not (self.known and self._reader.records([key(STATEMENTS.name, stored)])):
                STATEMENTS.put(self._write, stored, statement)
        return name

    def unit_names(self) -> list[str]:
        return list(_by_last_part(UNITS.scan(self._reader, self.job))) if self.known else []

    def _as_child(self, run: RunState) -> list[str]:
        if not (parent := run.parent[1]):
            return []
        return [key(parent, each) for each in self.statement(run.statement).outputs or [NO_OUTPUT]]


def _by_last_part(records: dict[str, T]) -> dict[str, T]:
    return {name.rpartition("\t")[2]: value for name, value in records.items()}
