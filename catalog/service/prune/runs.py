"""Which of a table's old runs can go.

What stays is what questions would read of them at the cut, and so at any later moment.
"""

from collections.abc import Collection, Iterator

from catalog.graph.view import View
from catalog.model import ids
from catalog.model.graph import Node
from catalog.model.kinds import Direction, EdgeKind, NodeKind
from catalog.model.runs import Outcome, Run
from catalog.questions.freshness.slo_checks import counts_runs
from catalog.questions.runs import RECENT, writing_jobs
from catalog.store.collections import RUNS, key
from catalog.store.cut import SPARED, cut_of
from catalog.store.protocol import Reader, Write
from catalog.store.summary.records import Listed, listed


def holders_of_runs(reader: Reader) -> list[str]:
    """The jobs and then the tables under which runs are filed, in the graph or not."""
    holders: list[str] = []
    while found := RUNS.scan(reader, after=key(holders[-1], "~") if holders else None, limit=1):
        holders += (each.partition("\t")[0] for each in found)
    return holders[::-1]


def plan_sparing(reader: Reader) -> Write:
    """Notes, for a new cut, the tables that keep their recent runs for their service levels."""
    write, spared, earlier = Write(), SPARED.scan(reader), cut_of(reader).before
    tables = reader.nodes(listed(reader, Listed.WITH_SLO))
    counting = {each for each, node in tables.items() if counts_runs(node.props["slo"])}
    for each in counting - spared.keys():
        SPARED.put(write, each, earlier)
    for each in spared.keys() - counting:
        SPARED.remove(write, each)
    return write


def plan_run_pruning(view: View, holder: str, before: str, pinned: Collection[str]) -> Write:
    """The oldest first, so that any first part of the write leaves the latest runs as they are."""
    write, old = Write(), runs_before(view.reader, holder, before)
    tables = [holder]
    if holder.startswith(NodeKind.JOB.prefix):
        written = view.reader.links(tables, [EdgeKind.WROTE], Direction.DOWNSTREAM)
        tables = [link.end for link in written] or tables
    needed = {run.id for table in tables for run in _recent(view, table, before)}
    successes = [run for run in reversed(old.values()) if run.outcome is Outcome.SUCCEEDED]
    needed.update(_landmarks(view, holder, successes), (r.id for r in successes if r.id in pinned))
    for own_key, run in reversed(old.items()):
        if run.id not in needed:
            RUNS.remove(write, own_key)
    return write


def runs_before(
    reader: Reader, holder: str, before: str, limit: int | None = None
) -> dict[str, Run]:
    """The latest first."""
    return RUNS.scan(reader, holder, until=key(holder, before), limit=limit, reverse=True)


def _recent(view: View, table: str, before: str) -> list[Run]:
    """Of the runs that questions read, those back to the last that can bear on an answer."""
    holders = {table, *(link.start for link in writing_jobs(view, [table]))}
    found = (run for e in holders for run in runs_before(view.reader, e, before, RECENT).values())
    runs = sorted(found, key=lambda run: (run.finished_at, run.id), reverse=True)[:RECENT]
    if (node := view.nodes([table]).get(table)) and counts_runs(node.props.get("slo", {})):
        return runs
    loads = (n for n, run in enumerate(runs) if _has_loaded(run))
    last_of_job = {run.job: n for n, run in reversed(list(enumerate(runs)))}
    places = [next(loads, len(runs))]
    places += (n for n in last_of_job.values() if runs[n].outcome is Outcome.FAILED)
    return runs[: max(places) + 1]


def _has_loaded(run: Run) -> bool:
    is_good = run.outcome is Outcome.SUCCEEDED
    return is_good and run.rows_written != 0 and not run.details.get("only")


def _landmarks(view: View, table: str, successes: list[Run]) -> Iterator[str]:
    """The good runs that count however old they are. `successes` has the oldest first."""
    yield from {(run.job, run.dataset): run.id for run in successes}.values()
    writers = _writers(view.nodes([table]).get(table))
    yield from writers
    # It shows `outdated` that the table's version is not its first.
    yield from [run.id for run in successes if run.id not in writers][:1]
    feeds = view.reader.edges([table], [EdgeKind.FEEDS], Direction.UPSTREAM)
    yield from (each.row for edge in feeds for each in edge.evidence if each.row)
    first_loads = {read.node: run.id for run in reversed(successes) for read in run.inputs}
    sources = (edge.start for edge in feeds if edge.start.startswith(NodeKind.SOURCE.prefix))
    yield from (first_loads[each] for each in sources if each in first_loads)


def _writers(table: Node | None) -> set[str]:
    version = table.props.get("version") if table else None
    return {version.get("run", ""), ids.run(version["id"])} if version else set()
