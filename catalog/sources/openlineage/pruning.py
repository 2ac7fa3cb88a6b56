"""Which of a job's stored records can go."""

from catalog.model.runs import Outcome
from catalog.sources.openlineage.job_state import JobState, OutputState
from catalog.sources.openlineage.jobs import summaries_by_output
from catalog.sources.openlineage.records import JOBS, STATEMENTS, JobRecords
from catalog.sources.openlineage.run_state import RunState
from catalog.store.collections import key
from catalog.store.protocol import Reader, Write


def plan_job_pruning(reader: Reader, job: str, before: str) -> Write:
    """Any first part of the write's records leaves the job sound."""
    write, state = Write(), JOBS.one(reader, job)
    if state is None or not state.derivation:  # Which of its runs count is not worked out yet.
        return write
    records = JobRecords(job, reader, write, known=True)
    runs = records.all_runs()
    needed = _needed(state, records)
    gone = {name: run for name, run in runs.items() if name not in needed and _ended(run) < before}
    if gone:
        state.pruned_until = max(state.pruned_until, *map(_ended, gone.values()))
        records.remove_runs(gone)
        records.save(state)
    kept = (run for name, run in runs.items() if name not in gone)
    heard = {key(job, each) for run in kept for each in (run.statement, *run.heard)}
    for each in STATEMENTS.scan(reader, job):
        if each not in heard:
            STATEMENTS.remove(write, each)
    return write


def _needed(state: JobState, records: JobRecords) -> set[str]:
    """The runs that count, and those that would if a late event took one of them back."""
    needed = {state.last_run[1], *(each.run for each in state.renames.values())}
    outputs = records.all_outputs()
    for table, runs in summaries_by_output(records, records.all_runs()).items():
        counting = outputs[table].runs
        others = [run for name, run in runs.items() if name not in counting]
        needed.update(counting, OutputState.of(others).runs if others else ())
    return needed


def _ended(run: RunState) -> str:
    """When it was last heard of. One that may still be going ends after any time."""
    is_over = run.state and run.state[0] is not Outcome.RUNNING
    return max(run.times.values()) if is_over else "~"
