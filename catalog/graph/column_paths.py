"""The routes to or from a column, over the same graph that its impact and origins walk."""

from itertools import islice, pairwise
from typing import NamedTuple

from catalog.graph.column_edges import ColumnEdge, Part, Place, entering, leaving
from catalog.graph.column_flow import ColumnFlow, flow_from
from catalog.graph.view import View
from catalog.model.graph import Edge, Node
from catalog.model.kinds import Direction


class ColumnRoute(NamedTuple):
    nodes: tuple[str, ...]
    edges: list[Edge]
    doubt: str | None  # why data only possibly takes it


def column_routes(
    view: View, start: Node, end: Node, count: int, *, data_only: bool
) -> list[ColumnRoute]:
    """Up to `count` routes, shortest first. A table at either end stands for all its columns."""
    import networkx as nx

    flow = flow_from(view, start, Direction.DOWNSTREAM)
    first, last = entering(start.id, flow.subgraph), leaving(end.id, flow.subgraph)
    steps = _steps(flow, first, last, data_only)
    if not any(far == last for _, far in steps):
        return []
    graph: nx.DiGraph[Place] = nx.DiGraph(iter(steps))
    return [
        _route(places, [steps[pair] for pair in pairwise(places)])
        for places in islice(nx.shortest_simple_paths(graph, first, last), count)
    ]


def _steps(
    flow: ColumnFlow, first: Place, last: Place, data_only: bool
) -> dict[tuple[Place, Place], ColumnEdge]:
    """The surest edge between each two places where a route can stop."""
    steps: dict[tuple[Place, Place], ColumnEdge] = {}
    stops, seen = [first], {first, last}
    for near in stops:
        onward: dict[Place, ColumnEdge] = {}
        for edge in flow.exits(near, Direction.DOWNSTREAM):
            if data_only and edge.only_orders:
                continue
            far = last if last in flow.within(edge.end, Direction.DOWNSTREAM) else edge.end
            if far not in onward or (onward[far].doubt and not edge.doubt):
                onward[far] = edge
        for far, edge in onward.items():
            # All of a table's columns include the rest, so that would be the same route again.
            repeats = far.part is Part.REST and Place(far.node, Part.ROWS) in onward
            if not repeats and far.node != near.node:
                steps[near, far] = edge
                if far not in seen:
                    seen.add(far)
                    stops.append(far)
    return steps


def _route(places: list[Place], steps: list[ColumnEdge]) -> ColumnRoute:
    nodes = tuple(place.node for place in places)
    edges = [
        Edge(start, edge.stored.kind, end, edge.stored.evidence)
        for (start, end), edge in zip(pairwise(nodes), steps, strict=True)
        if edge.stored
    ]
    return ColumnRoute(nodes, edges, next((edge.doubt for edge in steps if edge.doubt), None))
