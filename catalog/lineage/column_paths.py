"""The routes to or from a column, over the same graph that its impact and origins walk."""

from collections.abc import Iterator
from itertools import islice, pairwise
from typing import NamedTuple

from catalog.lineage.column_flow import ColumnFlow, Hop, Part, Place
from catalog.lineage.region import Region, holder_of, is_table
from catalog.lineage.view import View
from catalog.model.graph import Edge, Node
from catalog.model.kinds import Direction, EdgeKind


class ColumnRoute(NamedTuple):
    nodes: tuple[str, ...]
    edges: list[Edge]
    doubt: str | None  # why data only possibly takes it


def column_routes(
    view: View, start: Node, end: Node, count: int, *, data_only: bool
) -> list[ColumnRoute]:
    """Up to `count` routes, shortest first. A table at either end stands for all its columns."""
    import networkx as nx

    flow = view.once(
        ("column flow", holder_of(start), Direction.DOWNSTREAM),
        lambda: ColumnFlow(Region.around(view, start, Direction.DOWNSTREAM)),
    )
    first = Place(start.id, Part.ROWS if is_table(start.id) else Part.ITSELF)
    last = Place(end.id, Part.ANY if is_table(end.id) else Part.ITSELF)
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
) -> dict[tuple[Place, Place], Hop]:
    """The surest hop between each two places where a route can stop."""
    steps: dict[tuple[Place, Place], Hop] = {}
    stops, seen = [first], {first, last}
    for near in stops:
        onward: dict[Place, Hop] = {}
        for hop in _leaving(flow, near, data_only):
            far = last if last in _within(flow, hop.end) else hop.end
            if far not in onward or (onward[far].doubt and not hop.doubt):
                onward[far] = hop
        for far, hop in onward.items():
            # All of a table's columns include the rest, so that would be the same route again.
            repeats = far.part is Part.REST and Place(far.node, Part.ROWS) in onward
            if not repeats and far.node != near.node:
                steps[near, far] = hop
                if far not in seen:
                    seen.add(far)
                    stops.append(far)
    return steps


def _within(flow: ColumnFlow, place: Place) -> list[Place]:
    """A place, and those of its table that follow from it."""
    places, seen = [place], {place}
    for each in places:
        hops = flow.hops(each, Direction.DOWNSTREAM)
        found = [hop.end for hop in hops if hop.edge is None and hop.end not in seen]
        seen.update(found)
        places += found
    return places


def _leaving(flow: ColumnFlow, place: Place, data_only: bool) -> Iterator[Hop]:
    for each in _within(flow, place):
        for hop in flow.hops(each, Direction.DOWNSTREAM):
            if hop.edge and not (data_only and hop.edge.kind is EdgeKind.PRECEDES):
                yield hop


def _route(places: list[Place], hops: list[Hop]) -> ColumnRoute:
    nodes = tuple(place.node for place in places)
    edges = [
        Edge(start, hop.edge.kind, end, hop.edge.evidence)
        for (start, end), hop in zip(pairwise(nodes), hops, strict=True)
        if hop.edge
    ]
    return ColumnRoute(nodes, edges, next((hop.doubt for hop in hops if hop.doubt), None))
