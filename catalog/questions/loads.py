"""Whether an analysis can have seen a file: was the file loaded before it, or only later?"""

from collections import defaultdict
from collections.abc import Collection
from enum import StrEnum
from typing import NamedTuple

from catalog.graph.view import View
from catalog.model.claims import Evidence
from catalog.model.graph import Edge, Node
from catalog.model.kinds import TABLE_DATA_FLOW, Direction, EdgeKind, NodeKind
from catalog.model.runs import Outcome
from catalog.questions.runs import runs_of

_REASONING = (NodeKind.ANALYSIS, NodeKind.INSIGHT, NodeKind.PAGE)


class Timing(StrEnum):
    BEFORE = "before"
    AFTER = "after"
    UNKNOWN = "unknown"


class _Period(NamedTuple):
    """When an analysis read its tables: after it was made, and before its insight was."""

    earliest: str | None
    latest: str | None


def load_timing(view: View, start: Node, source_ids: Collection[str]) -> dict[str, Timing]:
    """Each Source's first load, against the analyses between it and `start`.

    It is before if any of them can have seen it. Ids of other kinds are left out, and so is
    everything if `start` is not an analysis, an insight or a page.
    """
    sources = [each for each in source_ids if each.startswith(NodeKind.SOURCE.prefix)]
    if start.kind not in _REASONING or not sources:
        return {}
    above = {start.id, *_upstream(view, [start.id])[start.id]}
    periods = _periods(view, above)
    reads = _upstream(view, periods)
    feeds = view.reader.edges(sources, [EdgeKind.FEEDS], Direction.DOWNSTREAM)
    verdicts = defaultdict(set)
    for edge, loaded in _first_loads(view, [edge for edge in feeds if edge.end in above]):
        for analysis, period in periods.items():
            if edge.end in reads[analysis]:
                verdicts[edge.start].add(_timing(loaded, period))
    return {each: _overall(verdicts[each]) for each in sources}


def _upstream(view: View, starts: Collection[str]) -> dict[str, dict[str, int]]:
    return view.reader.walk(starts, TABLE_DATA_FLOW, Direction.UPSTREAM)


def _periods(view: View, above: set[str]) -> dict[str, _Period]:
    nodes = view.nodes(each for each in above if each.startswith(("analysis:", "insight:")))
    made = {each: node.props.get("created_at") for each, node in nodes.items()}
    periods = {each: _Period(at, at) for each, at in made.items() if each.startswith("analysis:")}
    for link in view.reader.links(periods, [EdgeKind.PRODUCED], Direction.DOWNSTREAM):
        if concluded := made.get(link.end):
            earliest, latest = periods[link.start]
            periods[link.start] = _Period(earliest, max(latest or concluded, concluded))
    return periods


def _first_loads(view: View, feeds: list[Edge]) -> list[tuple[Edge, str | None]]:
    """The app dates its loads. A run's edge names only the last run that read the file."""
    by_runs = {edge.end for edge in feeds if any(map(_is_a_run, edge.evidence))}
    times: defaultdict[tuple[str, str], list[str | None]] = defaultdict(list)
    for table, runs in runs_of(view, by_runs, None).items():
        for run in runs:
            for read in run.inputs if run.outcome is Outcome.SUCCEEDED else ():
                times[read.node, table].append(run.finished_at)
    for edge in feeds:
        times[edge.start, edge.end] += (each.details.get("loaded_at") for each in edge.evidence)
    return [(e, min(filter(None, times[e.start, e.end]), default=None)) for e in feeds]


def _is_a_run(evidence: Evidence) -> bool:
    return (evidence.row or "").startswith(NodeKind.RUN.prefix)


def _timing(loaded: str | None, period: _Period) -> Timing:
    if loaded and period.earliest and loaded <= period.earliest:
        return Timing.BEFORE
    return Timing.AFTER if loaded and period.latest and loaded > period.latest else Timing.UNKNOWN


def _overall(verdicts: set[Timing]) -> Timing:
    if Timing.BEFORE in verdicts:
        return Timing.BEFORE
    return Timing.AFTER if verdicts == {Timing.AFTER} else Timing.UNKNOWN
