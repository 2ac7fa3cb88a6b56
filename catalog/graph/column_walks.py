"""Walks that start at a column."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from catalog.graph.column_edges import ColumnEdge, Part, Place
from catalog.graph.column_flow import ColumnFlow, flow_from
from catalog.graph.subgraph import is_table
from catalog.graph.view import View
from catalog.graph.walks import Walk
from catalog.model.graph import Edge, Node
from catalog.model.kinds import DATA_FLOW, FLOW, Direction


class _Arrival(NamedTuple):
    depth: int
    near: str  # the node before this one
    edge: Edge | None
    doubt: str | None
    tables_only: bool = False


def column_reach(
    view: View, column: Node, direction: Direction, max_depth: int | None, data_only: bool = False
) -> Walk:
    """All that a column bears on, or that bears on it.

    A hit's depth and path are those of its surest route. A table is a hit only where its columns
    cannot speak for it: it has none, or it is only possibly reached. Beyond `depends_on`, along
    which no column is known to flow, tables are listed without their columns.
    """
    flow = flow_from(view, column, direction)
    arrivals = {} if data_only else _search(flow, column.id, direction, lambda _: True)
    arrivals |= _search(flow, column.id, direction, lambda edge: not edge.only_orders)
    arrivals |= _search(flow, column.id, direction, lambda edge: edge.doubt is None)

    walk = Walk(column.id, direction, DATA_FLOW if data_only else FLOW, {})
    for node_id, (depth, near, stored, doubt, _) in arrivals.items():
        assert stored is not None
        start, end = (near, node_id) if direction is Direction.DOWNSTREAM else (node_id, near)
        edge = Edge(start, stored.kind, end, stored.evidence)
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


def _search(
    flow: ColumnFlow, start: str, direction: Direction, allowed: Callable[[ColumnEdge], bool]
) -> dict[str, _Arrival]:
    """Breadth first. An edge within a table adds no depth, and does not show in a path."""
    arrivals: dict[str, _Arrival] = {}
    seen: set[Place] = set()
    level = deque([(Place(start), start, _Arrival(0, start, None, None))])
    while level:
        next_level = []
        while level:
            place, shown, arrival = level.popleft()
            if place in seen:
                continue
            seen.add(place)
            if shown != start:
                arrivals.setdefault(shown, arrival)
            for edge in filter(allowed, flow.edges(place, direction)):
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
