"""The runs of many tables, in few round trips."""

from collections.abc import Collection

from msgspec import json
from msgspec.structs import replace

from catalog.graph.view import View
from catalog.model.graph import Link
from catalog.model.kinds import Direction, EdgeKind, NodeKind
from catalog.model.runs import Outcome, Run
from catalog.store.collections import RUNS, key

RECENT = 100

_FEW = 3
_LARGEST_SCAN = 5_000
_AFTER_ANY_TIME = "~"


def recent_runs(view: View, table_ids: Collection[str]) -> dict[str, list[Run]]:
    """Each table's last `RECENT` runs, the latest first."""
    known: dict[str, list[Run]] = view.once("recent runs", dict)
    if unread := set(table_ids).difference(known):
        known |= _last_runs(view, unread, writing_jobs(view, unread), RECENT)
    return {each: known[each] for each in table_ids}


def runs_since_success(view: View, table_ids: Collection[str]) -> dict[str, list[Run]]:
    """As many of `recent_runs` as lead back to the last success of each job that writes a table."""
    writers = writing_jobs(view, table_ids)
    runs = _last_runs(view, table_ids, writers, _FEW)
    lacking = {table for table in runs if not last_success(runs[table])}
    lacking.update(
        table
        for job, _, table in writers
        if not last_success([run for run in runs[table] if run.job == job])
    )
    return runs | recent_runs(view, [each for each in lacking if len(runs[each]) == _FEW])


def _last_runs(
    view: View, table_ids: Collection[str], writers: list[Link], most: int
) -> dict[str, list[Run]]:
    """A failure that names no output counts for every table that its job writes."""
    runs = runs_of(view, table_ids, most)
    failures = runs_of(view, {link.start for link in writers}, most)
    for job, _, table in writers:
        both = [*runs[table], *(replace(run, dataset=table) for run in failures[job])]
        runs[table] = sorted(both, key=lambda r: (r.finished_at, r.id), reverse=True)[:most]
    return runs


def writing_jobs(view: View, table_ids: Collection[str]) -> list[Link]:
    links = view.reader.links(table_ids, [EdgeKind.WROTE], Direction.UPSTREAM)
    return sorted(link for link in links if link.start.startswith(NodeKind.JOB.prefix))


def last_success(runs: list[Run]) -> Run | None:
    return next((run for run in runs if run.outcome is Outcome.SUCCEEDED), None)


def runs_of(view: View, table_ids: Collection[str], most: int | None) -> dict[str, list[Run]]:
    """Each table's runs, the latest first.

    Runs are stored by table, so one scan serves many tables whose histories are short. Each scan
    starts past what is no longer wanted, and is sized by how much of the last one was of use.
    """
    found: dict[str, list[Run]] = {each: [] for each in table_ids}
    waiting = sorted(found)
    if not waiting:
        return found
    low, high = key(RUNS.name, waiting[0], ""), _end_of(waiting[-1])
    least = most or RECENT
    limit = min(_LARGEST_SCAN, least * len(waiting))
    while waiting:
        records = view.reader.scan(low, high, limit, reverse=True)
        used = 0
        for stored_key, value in records:
            table = stored_key.split("\t")[1]
            if table in found and len(found[table]) != most:
                found[table].append(replace(json.decode(value, type=Run), dataset=table))
                used += 1
        if len(records) < limit:
            break
        reached = records[-1][0]
        while waiting and (waiting[-1] > table or len(found[waiting[-1]]) == most):
            waiting.pop()
        if waiting:
            high, limit = min(reached, _end_of(waiting[-1])), min(_LARGEST_SCAN, least + 2 * used)
    return found


def _end_of(table_id: str) -> str:
    return key(RUNS.name, table_id, _AFTER_ANY_TIME)
