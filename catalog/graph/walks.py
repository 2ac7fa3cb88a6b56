"""All that can be reached from one node, and by which edge each node is reached first."""

from bisect import bisect_left
from collections.abc import Collection, Iterable
from functools import cached_property

from msgspec import Struct, field

from catalog.graph.view import View
from catalog.model.graph import Edge, Link
from catalog.model.kinds import TABLE_FLOW, Direction, EdgeKind
from catalog.store.bfs import distances
from catalog.store.protocol import LooseEnds, Prefetch, SavesRoundTrips

_FEW = 200  # nodes: to read all their edges' evidence is cheaper than another round trip


class Walk(Struct, dict=True):
    """The result of a traversal. It holds no reader, so it can be cached for its revision."""

    start: str
    direction: Direction
    kinds: Collection[EdgeKind]
    depths: dict[str, int]
    cut_short: bool = False  # there is more beyond the caller's depth limit
    doubts: dict[str, str] = field(default_factory=dict)  # only possibly reached, and why
    arrivals: dict[str, Link] = field(default_factory=dict)  # filled in as paths are asked for
    implied: dict[Link, Edge] = field(default_factory=dict)  # arrivals that the store lacks
    without_value: set[str] = field(default_factory=set)  # if asked: no value flows there
    narrowed: bool = False  # by a BI model's fields, so that the store's walk is another
    widened: bool = False  # by the walks from what an ambiguous start may be
    loose_ends: LooseEnds | None = None  # of the store's walk, if they were prefetched

    def __len__(self) -> int:
        return len(self.depths)

    @cached_property
    def order(self) -> list[str]:
        """By depth, then by id."""
        return sorted(sorted(self.depths), key=self.depths.__getitem__)

    def arrival_edges(self, view: View, targets: Iterable[str]) -> dict[str, Edge]:
        """The edge into each of the targets, and into each node on a shortest way there."""
        wanted = list(targets)
        edges = self._find_arrivals(view, wanted)
        on_the_way: dict[str, Link] = {}
        for node_id in wanted:
            while node_id != self.start and node_id not in on_the_way:
                on_the_way[node_id] = self.arrivals[node_id]
                node_id = on_the_way[node_id].near(self.direction)
        edges |= view.reader.edges_at(set(on_the_way.values()) - self.implied.keys() - edges.keys())
        return {each: edges.get(link) or self.implied[link] for each, link in on_the_way.items()}

    def known_to_get_data(self, targets: Iterable[str]) -> bool:
        """Whether the arrivals found so far lead to all the targets, with none that only orders."""
        arrivals = self.arrivals.copy()  # Another request may be adding to them.
        only_data = all(link.kind is not EdgeKind.PRECEDES for link in arrivals.values())
        return only_data and all(each in arrivals for each in targets)

    def _find_arrivals(self, view: View, targets: list[str]) -> dict[Link, Edge]:
        """Reads only the levels before the deepest target. Returns any edges that came along."""
        unknown = {each for each in targets if each not in self.arrivals}
        if not unknown:
            return {}
        deepest = max(map(self.depths.__getitem__, unknown))
        shallower = self.order[: bisect_left(self.order, deepest, key=self.depths.__getitem__)]
        unknown.update(each for each in shallower if each not in self.arrivals)
        asked, few = (unknown, self.kinds, self.direction.opposite), len(unknown) <= _FEW
        edges = {edge.link: edge for edge in view.reader.edges(*asked)} if few else {}
        links = list(edges) if few else view.reader.links(*asked)
        found: dict[str, Link] = {}
        downstream = self.direction is Direction.DOWNSTREAM
        for link in links:
            near, far = (link.start, link.end) if downstream else (link.end, link.start)
            if (0 if near == self.start else self.depths.get(near)) == self.depths[far] - 1:
                found[far] = min(found[far], link, key=_preference) if far in found else link
        self.arrivals |= found
        return edges


def _preference(link: Link) -> tuple[bool, Link]:
    """Of equally short ways, one that carries data explains more than one that orders runs."""
    return link.kind is EdgeKind.PRECEDES, link


def path_to(target: str, arrivals: dict[str, Edge], direction: Direction) -> list[Edge]:
    """The edges between a walk's start and `target`, in the order in which data flows."""
    path, downstream = [], direction is Direction.DOWNSTREAM
    while edge := arrivals.get(target):
        path.append(edge)
        target = edge.start if downstream else edge.end
    return path[::-1] if downstream else path


def stored_walk(
    view: View,
    start: str,
    kinds: Collection[EdgeKind],
    direction: Direction,
    max_depth: int | None = None,
) -> Walk:
    """A walk along the edges just as they are stored."""
    if max_depth is None:
        wanted = view.prefetch != Prefetch() and kinds == TABLE_FLOW
        if wanted and isinstance(view.reader, SavesRoundTrips):
            found = view.reader.survey(start, direction, view.prefetch)
            view.names |= found.names
            return Walk(start, direction, kinds, found.depths, loose_ends=found.loose_ends)
        return Walk(start, direction, kinds, view.reader.walk([start], kinds, direction)[start])
    one_further = distances(view.reader, start, kinds, direction, max_depth + 1)
    depths = {each: depth for each, depth in one_further.items() if depth <= max_depth}
    return Walk(start, direction, kinds, depths, cut_short=len(depths) < len(one_further))
