"""Narrows a table-level walk to the charts and tables that a BI model's fields connect.

A model reads many tables and serves many charts, and most of those charts use few of the tables.
"""

from collections import defaultdict
from collections.abc import Collection

from catalog.graph.subgraph import Subgraph, is_column, is_consumer
from catalog.graph.view import View
from catalog.graph.walks import Walk
from catalog.model.consumers import ANY_TRACED
from catalog.model.graph import Edge
from catalog.model.kinds import Direction, EdgeKind
from catalog.store.collections import NAMES


def through_fields(
    view: View,
    walk: Walk,
    max_depth: int | None = None,
    field: str | None = None,
    also_from: Collection[str] = (),
) -> Walk:
    """The walk without what it reaches only by way of fields that are not used.

    Upstream of a report, it gains the fields and the columns that the report uses. `field` is
    the one of the start's that is asked about. `also_from` are further tables to start at.
    """
    consumers = list(filter(is_consumer, (walk.start, *walk.depths))) if _has_models(view) else []
    if len(consumers) < (1 if field else 2):
        return walk
    from catalog.graph.column_flow import ColumnFlow  # slow to import
    from catalog.graph.column_walks import reached_from

    if not (traced := set(view.reader.having(consumers, {"traced": [True]}))):
        return walk
    flow, direction = ColumnFlow(Subgraph(view)), walk.direction
    flow.grow(traced, Direction.UPSTREAM)
    met = {walk.start, *walk.depths}
    edges = view.reader.edges(met, walk.kinds, direction)
    steps = [(e.link.near(direction), e, e.link.far(direction)) for e in edges]
    # From where the walk enters the tool's part of the graph, the fields decide.
    entries = {edge.start for near, edge, far in steps if near not in traced and far in traced}
    entries |= {field or walk.start} if walk.start in traced else set()
    reached = reached_from(flow, entries, direction)
    doubts: dict[str, str | None] = dict.fromkeys(entries)
    for node_id, (_, doubt) in reached.items():
        holder = flow.subgraph.holder(node_id)
        doubts[holder] = doubts.get(holder, doubt) and doubt

    onward = defaultdict(list)
    for near, edge, far in sorted(steps, key=lambda it: (it[1].kind is EdgeKind.PRECEDES, it[2])):
        by_fields = flow.subgraph.is_model(near) and near not in entries and edge.end in traced
        by_fields = by_fields and any(each.coverage for each in edge.evidence)
        if far in met and (far in doubts or not by_fields):
            onward[near].append((edge, edge.doubt or (doubts[far] if by_fields else None)))
    narrowed = _walk_along(walk, onward, also_from)
    is_report = walk.start in traced and not flow.subgraph.is_model(walk.start)
    if is_report and direction is Direction.UPSTREAM:
        _add_columns(narrowed, reached)
    if max_depth and (deeper := [each for each, at in narrowed.depths.items() if at > max_depth]):
        narrowed.cut_short = True
        for each in deeper:
            del narrowed.depths[each]
    return narrowed


def _has_models(view: View) -> bool:
    return view.per_revision("has models", lambda: NAMES.one(view.reader, ANY_TRACED) is not None)


def _walk_along(
    walk: Walk, onward: dict[str, list[tuple[Edge, str | None]]], also_from: Collection[str]
) -> Walk:
    """Breadth first, and along the certain edges before the others."""
    starts = dict.fromkeys(also_from, 0)
    found = Walk(walk.start, walk.direction, walk.kinds, starts, walk.cut_short, narrowed=True)
    for sure_only in (True, False):
        reached = [walk.start, *found.depths]
        for near in reached:
            for edge, doubt in onward.get(near, ()):
                far = edge.link.far(walk.direction)
                if far == walk.start or far in found.depths or (sure_only and doubt):
                    continue
                found.depths[far], found.arrivals[far] = found.depths.get(near, 0) + 1, edge.link
                if why := found.doubts.get(near) or doubt:
                    found.doubts[far] = why
                reached.append(far)
    return found


def _add_columns(walk: Walk, reached: dict[str, tuple[Edge, str | None]]) -> None:
    for column, (edge, doubt) in reached.items():
        if is_column(column) and (edge.end == walk.start or edge.end in walk.depths):
            walk.depths[column] = walk.depths.get(edge.end, 0) + 1
            walk.arrivals[column], walk.implied[edge.link] = edge.link, edge
            if why := doubt or walk.doubts.get(edge.end):
                walk.doubts[column] = why
