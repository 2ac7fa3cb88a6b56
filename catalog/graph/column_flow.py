"""How data moves between columns. Impact, origins and PII all walk this one graph."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from catalog.graph.column_edges import (
    ColumnEdge,
    Part,
    Place,
    column_edges_along,
    entering,
    leaving,
)
from catalog.graph.subgraph import Subgraph, holder_of, is_column
from catalog.graph.view import View
from catalog.model.graph import Edge, Node
from catalog.model.kinds import COLUMN_FLOW, TABLE_FLOW, Direction

# A flow that is still going after this many rounds of reading is given all the tables at once.
_ROUNDS = 10


class ColumnFlow:
    """The column edges of a subgraph."""

    def __init__(self, subgraph: Subgraph) -> None:
        self.subgraph = subgraph
        self._leaving: defaultdict[Place, list[ColumnEdge]] = defaultdict(list)
        self._entering: defaultdict[Place, list[ColumnEdge]] = defaultdict(list)
        self._index(subgraph.edges)

    def grow(self, node_ids: Iterable[str], direction: Direction) -> None:
        """Reads the edges that lead on from these nodes. A flow grows in one direction only."""
        self._index(self.subgraph.add(node_ids, direction))

    def edges(self, place: Place, direction: Direction) -> list[ColumnEdge]:
        """The edges that lead on from a place."""
        if direction is Direction.DOWNSTREAM:
            inside = [ColumnEdge(place, far) for far in self._next_in_table(place, direction)]
            return inside + self._leaving.get(place, [])
        inside = [ColumnEdge(far, place) for far in self._next_in_table(place, direction)]
        return inside + self._entering.get(place, [])

    def within(self, place: Place, direction: Direction) -> list[Place]:
        """A place, and those of its table that it leads to."""
        near = self._next_in_table(place, direction)
        return [place, *near, *(self._next_in_table(near[0], direction) if near else ())]

    def exits(self, place: Place, direction: Direction) -> Iterator[ColumnEdge]:
        """The edges that leave the table, from a place or from those that it leads to."""
        edges = self._leaving if direction is Direction.DOWNSTREAM else self._entering
        return (edge for each in self.within(place, direction) for edge in edges.get(each, ()))

    def _next_in_table(self, place: Place, direction: Direction) -> list[Place]:
        downstream = direction is Direction.DOWNSTREAM
        first, last = (Part.ROWS, Part.ANY) if downstream else (Part.ANY, Part.ROWS)
        if place.part is first:
            rest = Part.ITSELF if self.subgraph.is_model(place.node) else Part.REST
            return [*map(Place, self.subgraph.columns[place.node]), Place(place.node, rest)]
        if place.part is Part.REST or place.node in self.subgraph.table_of:
            return [Place(self.subgraph.holder(place.node), last)]
        if place.part is Part.ITSELF and self.subgraph.is_model(place.node):
            return [Place(place.node, last)]
        return []

    def _index(self, edges: list[Edge]) -> None:
        if edges:
            for edge in column_edges_along(self.subgraph, edges):
                self._leaving[edge.start].append(edge)
                self._entering[edge.end].append(edge)


def whole_of(node_id: str, direction: Direction, subgraph: Subgraph) -> Place:
    """The start from which a walk covers all of a node: for a table, every column."""
    return (entering if direction is Direction.DOWNSTREAM else leaving)(node_id, subgraph)


def growing_flow(view: View, direction: Direction) -> ColumnFlow:
    """This request's cached flow in one direction, which grows as more is read."""
    return view.once(("column flow", direction), lambda: ColumnFlow(Subgraph(view)))


def flow_from(view: View, start: Node, direction: Direction) -> ColumnFlow:
    """A flow with every column edge that can be reached from a node.

    Downstream of a column, only the tables that it reaches are read. Upstream, that is all of them,
    since the rules of any one can decide which rows there are.
    """
    flow, holder = growing_flow(view, direction), holder_of(start)

    def tables_beyond() -> list[str]:
        return [holder, *view.reader.walk([holder], TABLE_FLOW, direction)[holder]]

    if is_column(start.id) and direction is Direction.DOWNSTREAM:
        likely = [holder, *view.reader.walk([start.id], COLUMN_FLOW, direction)[start.id]]
    else:
        likely = tables_beyond()
    flow.grow(likely, direction)

    # What is only implied shows as it is read, and can lead further.
    seen = {whole_of(start.id, direction, flow.subgraph)}
    unread, rounds = set(seen), 0
    while unread := _follow(flow, unread, seen, direction):
        rounds += 1
        rest = tables_beyond() if rounds == _ROUNDS else []
        flow.grow([*(place.node for place in unread), *rest], direction)
    return flow


def _follow(
    flow: ColumnFlow, starts: set[Place], seen: set[Place], direction: Direction
) -> set[Place]:
    """Adds to `seen` all that `starts` lead to. Returns the places whose edges are not read yet."""
    subgraph, places, unread = flow.subgraph, list(starts), set()
    for place in places:
        found = {edge.far(direction) for edge in flow.edges(place, direction)} - seen
        seen |= found
        for far in found:
            if subgraph.holder(far.node) in subgraph.holders:
                places.append(far)
            else:
                unread.add(far)
    return unread
