"""The routes from one node to another, shortest first."""

from collections import defaultdict
from itertools import islice, pairwise

from msgspec import Struct

from catalog.lineage.gaps import Gap, source_gaps
from catalog.lineage.paging import check_size
from catalog.lineage.view import View
from catalog.model.graph import Edge, Link, Node
from catalog.model.kinds import DATA_FLOW, FLOW, Direction, EdgeKind

MAX_PATHS = 100


class Path(Struct, frozen=True):
    """A sequence of distinct nodes. Two neighbours may be joined by more than one edge."""

    nodes: list[Node]
    edges: list[Edge]

    @property
    def length(self) -> int:
        return len(self.nodes) - 1


class Paths(Struct, frozen=True):
    paths: list[Path]
    has_more: bool
    reversed: bool  # data flows from the second node to the first, and so do these paths
    gaps: list[Gap]


def paths_between(
    view: View, first: Node, second: Node, limit: int = 10, *, data_only: bool = False
) -> Paths:
    check_size("limit", limit, MAX_PATHS)
    kinds = DATA_FLOW if data_only else FLOW
    forward = _links_between(view, first.id, second.id, kinds)
    backward = [] if forward else _links_between(view, second.id, first.id, kinds)
    start, end = (second, first) if backward else (first, second)
    links = forward or backward
    if start.id == end.id:
        routes = [[start.id]]
    else:
        routes = _shortest_routes(links, start.id, end.id, limit + 1) if links else []
    paths = _with_evidence(view, routes[:limit], links)
    return Paths(paths, len(routes) > limit, bool(backward), list(source_gaps(view)))


def _links_between(view: View, start: str, end: str, kinds: frozenset[EdgeKind]) -> list[Link]:
    below = view.reader.walk([start], kinds, Direction.DOWNSTREAM)[start]
    if end not in below:
        return []
    above = view.reader.walk([end], kinds, Direction.UPSTREAM)[end]
    between = below.keys() & above.keys() | {start, end}
    links = view.reader.links(between - {end}, kinds, Direction.DOWNSTREAM)
    return sorted(link for link in links if link.end in between)


def _shortest_routes(links: list[Link], start: str, end: str, count: int) -> list[list[str]]:
    """Yen's algorithm does work in proportion to `count`, however many routes there are."""
    import networkx as nx

    graph: nx.DiGraph[str] = nx.DiGraph((link.start, link.end) for link in links)
    return list(islice(nx.shortest_simple_paths(graph, start, end), count))


def _with_evidence(view: View, routes: list[list[str]], links: list[Link]) -> list[Path]:
    joining = defaultdict(list)
    for link in links:
        joining[link.start, link.end].append(link)
    used = [[link for step in pairwise(route) for link in joining[step]] for route in routes]
    edges = view.reader.edges_at({link for each in used for link in each})
    nodes = view.nodes(node for route in routes for node in route)
    return [
        Path([nodes[each] for each in route], [edges[link] for link in route_links])
        for route, route_links in zip(routes, used, strict=True)
    ]
