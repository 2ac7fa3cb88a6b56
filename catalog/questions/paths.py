"""The routes from one node to another, shortest first."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import Annotated

from msgspec import Struct
from msgspec.structs import replace

from catalog.graph.ambiguity import candidates
from catalog.graph.denials import denied_flows
from catalog.graph.paging import check_size
from catalog.graph.reports import through_fields
from catalog.graph.subgraph import holder_of, holders_of, is_column
from catalog.graph.view import View
from catalog.graph.walks import stored_walk
from catalog.model.graph import Edge, Link, Node
from catalog.model.kinds import TABLE_DATA_FLOW, TABLE_FLOW, Direction, EdgeKind
from catalog.questions.gaps import HIDDEN_INPUTS, Gap, GapCode, denial_gap, node_gaps, source_gaps

MAX_PATHS = 100


class Path(Struct, frozen=True):
    """A sequence of distinct nodes. Two neighbours may be joined by more than one edge."""

    nodes: Annotated[list[Node], "The nodes, in the order in which data flows."]
    edges: Annotated[list[Edge], "Their edges. Two neighbours may be joined by several."]
    doubt: Annotated[str | None, "Why data only possibly takes it."] = None

    @property
    def length(self) -> int:
        return len(self.nodes) - 1


class Paths(Struct, frozen=True):
    paths: Annotated[list[Path], "Shortest first."]
    has_more: Annotated[bool, "There are more than the limit."]
    reversed: Annotated[bool, "Data flows from `to` to `from`, and so do these paths."]
    gaps: Annotated[list[Gap], "What this answer cannot know."]


def paths_between(
    view: View, first: Node, second: Node, limit: int = 10, *, data_only: bool = False
) -> Paths:
    check_size("limit", limit, MAX_PATHS)
    forward = _paths(view, first, second, limit + 1, data_only)
    backward = [] if forward else _paths(view, second, first, limit + 1, data_only)
    found = forward or backward
    start, end = (second, first) if backward else (first, second)
    gaps = [*_doubts(found[:limit]), *_missing_edges(view, start, end)]
    if not found:
        message = f"No path is declared between {start.id} and {end.id}. There may be one."
        none = Gap(GapCode.NONE_DECLARED, message, (start.id, end.id))
        gaps = list(dict.fromkeys([none, *gaps, *_missing_edges(view, end, start)]))
    return Paths(found[:limit], len(found) > limit, bool(backward), [*gaps, *source_gaps(view)])


def _paths(view: View, start: Node, end: Node, count: int, data_only: bool) -> list[Path]:
    """If none leads to an ambiguous table, falls back on the tables that it may be."""
    return _stored_paths(view, start, end, count, data_only) or sorted(
        (
            replace(path, doubt=doubt)
            for meant, doubt in candidates(view, end.id)
            if meant.id != start.id
            for path in _stored_paths(view, start, meant, count, data_only)
        ),
        key=lambda path: path.length,
    )


def _stored_paths(view: View, start: Node, end: Node, count: int, data_only: bool) -> list[Path]:
    if start.id == end.id:
        return [Path([start], [])]
    if is_column(start.id) or is_column(end.id):
        from catalog.graph.column_paths import column_routes  # slow to import

        routes = column_routes(view, start, end, count, data_only=data_only)
        nodes = view.nodes(node for route in routes for node in route.nodes)
        return [Path([nodes[n] for n in route.nodes], route.edges, route.doubt) for route in routes]
    links = _links_between(view, start.id, end.id, TABLE_DATA_FLOW if data_only else TABLE_FLOW)
    if not links:
        return []
    return _with_evidence(view, _shortest_routes(links, start.id, end.id, count), links)


def _doubts(paths: list[Path]) -> Iterator[Gap]:
    for number, path in enumerate(paths, 1):
        if path.doubt:
            message = f"Path {number} is only possible: {path.doubt}."
            yield Gap(GapCode.UNKNOWN_LOGIC, message, tuple(node.id for node in path.nodes))


def _missing_edges(view: View, start: Node, end: Node) -> Iterator[Gap]:
    """Where an edge may be missing from what lies below `start` to what lies above `end`."""
    sides = []
    for node, direction, codes in (
        (start, Direction.DOWNSTREAM, (GapCode.UNCERTAIN_REFERENCE,)),
        (end, Direction.UPSTREAM, (GapCode.PLACEHOLDER, *HIDDEN_INPUTS)),
    ):
        holder = holder_of(node)
        met = {holder, *view.reader.walk([holder], TABLE_FLOW, direction)[holder]}
        yield from (gap for gap in node_gaps(view, met, direction) if gap.code in codes)
        sides.append(met)
    below, above = sides

    def hides_a_path(link: Link) -> bool:
        if is_column(link.start) and not (is_column(start.id) or is_column(end.id)):
            return False
        near, far = holders_of(view, [link.start]), holders_of(view, [link.end])
        return near[link.start] in below and (far[link.end] in above or far[link.end] not in below)

    yield from denial_gap(denied_flows(view, hides_a_path), Direction.DOWNSTREAM)


def _links_between(view: View, start: str, end: str, kinds: frozenset[EdgeKind]) -> list[Link]:
    below = through_fields(view, stored_walk(view, start, kinds, Direction.DOWNSTREAM)).depths
    if end not in below:
        return []
    above = through_fields(view, stored_walk(view, end, kinds, Direction.UPSTREAM)).depths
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

    def doubt(route: list[str]) -> str | None:
        steps = ([edges[link].doubt for link in joining[step]] for step in pairwise(route))
        return next((doubts[0] for doubts in steps if all(doubts)), None)

    return [
        Path([nodes[each] for each in route], [edges[link] for link in route_links], doubt(route))
        for route, route_links in zip(routes, used, strict=True)
    ]
