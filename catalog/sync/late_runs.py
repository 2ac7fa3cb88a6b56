"""Keeps a source that reports its old runs again from bringing back what was pruned."""

from msgspec import json

from catalog.model.runs import Outcome, Run
from catalog.store.collections import RUNS, key
from catalog.store.cut import cut_of
from catalog.store.protocol import Reader, Write

_RUN = key(RUNS.name, "")


def leave_out_pruned_runs(reader: Reader, write: Write) -> list[str]:
    """Takes them out of a planned sync, and returns a note if there were any.

    An old run stays if its job has no later success on record: it is then news of the present.
    """
    runs = {each: run for each, run in write.records.items() if run and each.startswith(_RUN)}
    if not runs or not (before := cut_of(reader).before):
        return []
    old = {each: run for each, run in runs.items() if each.split("\t")[2] < before}
    unknown = old.keys() - reader.records(old).keys()
    succeeded = {
        (holder, run.job): run.finished_at
        for holder in {each.split("\t")[1] for each in unknown}
        for run in RUNS.scan(reader, holder).values()
        if run.outcome is Outcome.SUCCEEDED
    }
    left_out = set()
    for each in unknown:
        run = json.decode(old[each], type=Run)
        if run.finished_at < succeeded.get((each.split("\t")[1], run.job), ""):
            left_out.add(run.id)
            del write.records[each]
    note = f"{len(left_out):,} run(s) were left out, as runs before {before} have been pruned."
    return [note] if left_out else []
