"""A column's neighbours, one step at a time."""

from collections.abc import Collection

from catalog.graph.column_edges import ColumnEdge, Place
from catalog.graph.column_flow import growing_flow, whole_of
from catalog.graph.view import View
from catalog.model.graph import Edge, Link, Node
from catalog.model.kinds import Direction


class ColumnGraph:
    """The steps that a column's paths take, of which some are only implied by stored edges."""

    def __init__(self, view: View, column: Node) -> None:
        self._view = view
        self._places = {direction: {column.id: Place(column.id)} for direction in Direction}
        self._surest: dict[Link, ColumnEdge] = {}

    def links(self, node_ids: Collection[str], direction: Direction) -> dict[Link, str | None]:
        flow, places = growing_flow(self._view, direction), self._places[direction]
        flow.grow(node_ids, direction)
        found = set()
        for near in [places.get(n) or self._places[direction.opposite][n] for n in node_ids]:
            for edge in flow.exits(near, direction):
                far = edge.far(direction)
                if edge.stored is None or edge.only_orders or far.node == near.node:
                    continue
                if far.node not in places or far == whole_of(far.node, direction, flow.subgraph):
                    places[far.node] = far
                start, end = (near, far) if direction is Direction.DOWNSTREAM else (far, near)
                found.add(link := Link(start.node, edge.stored.kind, end.node))
                if self._surest.setdefault(link, edge).doubt and not edge.doubt:
                    self._surest[link] = edge
        return {link: self._surest[link].doubt for link in found}

    def edges(self, links: list[Link]) -> list[Edge]:
        return [Edge(*link, e.evidence) for link in links if (e := self._surest[link].stored)]
