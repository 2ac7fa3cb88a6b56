"""Walks that start at a column."""

from collections import deque
from collections.abc import Callable, Collection
from typing import NamedTuple

from msgspec.structs import replace

from catalog.graph.column_edges import ColumnEdge, Part, Place, gives_value
from catalog.graph.column_flow import ColumnFlow, flow_from, whole_of
from catalog.graph.subgraph import is_table
from catalog.graph.view import View
from catalog.graph.walks import Walk
from catalog.model.graph import Edge, Node
from catalog.model.kinds import COLUMN_FLOW, DATA_FLOW, FLOW, Direction
from catalog.sql.relation import Reveals


class _Arrival(NamedTuple):
    depth: int
    near: str  # the node before this one
    edge: Edge | None
    doubt: str | None
    tables_only: bool = False


def column_reach(
    view: View,
    column: Node,
    direction: Direction,
    max_depth: int | None,
    data_only: bool = False,
    values_only: bool = False,
) -> Walk:
    """All that a column affects, or that affects it.

    A hit's depth and path are those of its surest route. A table is a hit only where its columns
    cannot speak for it: it has none, or it is only possibly reached. Beyond `depends_on`, along
    which no column is known to flow, tables are listed without their columns. With `values_only`,
    a route along which the value flows comes before any other.
    """
    flow = flow_from(view, column, direction)
    arrivals = {} if data_only else _search(flow, [column.id], direction, lambda _: True)
    arrivals |= _search(flow, [column.id], direction, lambda edge: not edge.only_orders)
    arrivals |= _search(flow, [column.id], direction, lambda edge: edge.doubt is None)

    walk = Walk(column.id, direction, DATA_FLOW if data_only else FLOW, {})
    if values_only:
        valued = _search_values(flow, column.id, direction)
        walk.without_value = arrivals.keys() - valued.keys()
        arrivals |= valued
    for node_id, arrival in arrivals.items():
        edge, depth, doubt = _edge(node_id, arrival, direction), arrival.depth, arrival.doubt
        walk.arrivals[node_id] = edge.link
        walk.implied[edge.link] = edge
        if doubt is None and is_table(node_id) and flow.subgraph.columns[node_id]:
            continue
        if max_depth is not None and depth > max_depth:
            walk.cut_short = True
            continue
        walk.depths[node_id] = depth
        if doubt:
            walk.doubts[node_id] = doubt
    return walk


def with_value_flow(view: View, walk: Walk) -> Walk:
    """A table-level walk, with the nodes marked that get no value from its start."""
    flow = flow_from(view, view.node(walk.start), walk.direction)
    valued: dict[str, str | None] = {}  # each with its doubt, unless some column of it is certain
    for node_id, arrival in _search_values(flow, walk.start, walk.direction).items():
        for each in {node_id, flow.subgraph.holder(node_id)}:
            valued[each] = valued.get(each, arrival.doubt) and arrival.doubt
    doubts = {each: doubt for each, doubt in valued.items() if doubt and each in walk.depths}
    without_value = walk.depths.keys() - valued.keys()
    return replace(walk, doubts=doubts | walk.doubts, without_value=without_value)


def reached_from(
    flow: ColumnFlow, starts: Collection[str], direction: Direction
) -> dict[str, tuple[Edge, str | None]]:
    """Each node in the flow that they lead to, with its edge and its doubt, the certain first."""
    starts = dict.fromkeys(sorted(starts))
    arrivals = _search(flow, starts, direction, lambda edge: edge.doubt is None)
    for node_id, arrival in _search(flow, starts, direction, lambda _: True).items():
        arrivals.setdefault(node_id, arrival)
    return {
        each: (_edge(each, it, direction), it.doubt) for each, it in arrivals.items() if it.edge
    }


def _edge(node_id: str, arrival: _Arrival, direction: Direction) -> Edge:
    assert arrival.edge is not None
    near = arrival.near
    start, end = (near, node_id) if direction is Direction.DOWNSTREAM else (node_id, near)
    return Edge(start, arrival.edge.kind, end, arrival.edge.evidence)


def _search_values(flow: ColumnFlow, start: str, direction: Direction) -> dict[str, _Arrival]:
    possible = _search(flow, [start], direction, lambda _: True, values_only=True)
    return possible | _search(flow, [start], direction, lambda e: not e.doubt, values_only=True)


def _as_value(edge: ColumnEdge) -> ColumnEdge | None:
    """The edge without the evidence that only filters, joins or groups. None if that is all."""
    if (stored := edge.stored) is None:
        return edge
    if stored.kind not in COLUMN_FLOW:
        return None if edge.reveals is Reveals.NOTHING else edge
    if not (evidence := tuple(filter(gives_value, stored.evidence))):
        return None
    doubt = evidence[0].doubt if all(each.doubt for each in evidence) else edge.doubt
    return edge._replace(stored=Edge(*stored.link, evidence), doubt=doubt)


def _search(
    flow: ColumnFlow,
    starts: Collection[str],
    direction: Direction,
    allowed: Callable[[ColumnEdge], bool],
    values_only: bool = False,
) -> dict[str, _Arrival]:
    """Breadth first. An edge within a table adds no depth, and does not show in a path."""
    arrivals: dict[str, _Arrival] = {}
    seen: set[Place] = set()
    level = deque(
        (whole_of(each, direction, flow.subgraph), each, _Arrival(0, each, None, None))
        for each in starts
    )
    while level:
        next_level = []
        while level:
            place, shown, arrival = level.popleft()
            if place in seen:
                continue
            seen.add(place)
            if shown not in starts:
                arrivals.setdefault(shown, arrival)
            edges = flow.edges(place, direction)
            if values_only:
                edges = list(filter(None, map(_as_value, edges)))
            for edge in filter(allowed, edges):
                far = edge.far(direction)
                if edge.stored is None:
                    own = far.part is Part.ITSELF and not arrival.tables_only
                    level.append((far, far.node if own else shown, arrival))
                    continue
                doubt, coarse = arrival.doubt or edge.doubt, arrival.tables_only or edge.only_orders
                onward = _Arrival(arrival.depth + 1, shown, edge.stored, doubt, coarse)
                next_level.append(
                    (far, flow.subgraph.holder(far.node) if coarse else far.node, onward)
                )
        level = deque(next_level)
    return arrivals
