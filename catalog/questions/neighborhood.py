"""A bounded picture around one node, which counts whatever it leaves out."""

from collections import Counter
from collections.abc import Collection
from typing import TYPE_CHECKING, Annotated

from msgspec import Struct

from catalog.graph.paging import check_size
from catalog.graph.subgraph import is_column
from catalog.graph.view import View
from catalog.model.errors import BadInput
from catalog.model.graph import Edge, Link, Node
from catalog.model.kinds import TABLE_FLOW, Direction

if TYPE_CHECKING:
    from catalog.graph.column_neighbors import ColumnGraph

_Doubts = dict[Link, str | None]  # why data only possibly takes each link, if that is so


class Neighbor(Struct, frozen=True):
    """`depth` is negative upstream. The hidden counts are of direct neighbours not shown."""

    node: Annotated[Node, "The node."]
    depth: Annotated[int, "Steps from the centre; negative upstream."]
    hidden_upstream: Annotated[int, "Its direct parents that are not shown."]
    hidden_downstream: Annotated[int, "Its direct children that are not shown."]
    doubt: Annotated[str | None, "Why it is only possibly joined to a column at the centre."] = None


class Neighborhood(Struct, frozen=True):
    nodes: Annotated[list[Neighbor], "By depth, then by id."]
    edges: Annotated[list[Edge], "Every flow edge between those nodes."]


def neighborhood(
    view: View,
    center: Node,
    *,
    upstream: int = 1,
    downstream: int = 1,
    fan_out: int = 25,
    max_nodes: int = 300,
) -> Neighborhood:
    """The ancestors and descendants near a node. Siblings are not shown."""
    check_size("fanOut", fan_out)
    check_size("maxNodes", max_nodes)
    if min(upstream, downstream) < 0:
        raise BadInput("`upstream` and `downstream` cannot be negative")
    graph = _graph_around(view, center)
    depths = {center.id: 0}
    doubts: dict[str, str | None] = {center.id: None}
    sides = {Direction.UPSTREAM: (upstream, -1), Direction.DOWNSTREAM: (downstream, 1)}
    frontiers = {direction: [center.id] for direction in sides}
    level = 0
    while any(frontiers.values()):
        level += 1
        for direction, (limit, sign) in sides.items():
            found = graph.links(frontiers[direction] if level <= limit else [], direction)
            found = {link: doubts[link.near(direction)] or doubt for link, doubt in found.items()}
            frontiers[direction] = []
            shown: Counter[str] = Counter()
            for link in sorted(found, key=lambda link: (bool(found[link]), link)):
                near, far = link.near(direction), link.far(direction)
                if far not in depths and shown[near] < fan_out and len(depths) < max_nodes:
                    shown[near] += 1
                    depths[far], doubts[far] = level * sign, found[link]
                    frontiers[direction].append(far)

    links = {direction: graph.links(depths.keys(), direction) for direction in sides}
    above, below = (_hidden(links[direction], direction, depths) for direction in sides)
    inside = {
        link for direction, each in links.items() for link in each if link.far(direction) in depths
    }
    nodes = view.nodes(sorted(depths, key=lambda each: (depths[each], each)))
    return Neighborhood(
        [Neighbor(node, depths[n], above[n], below[n], doubts[n]) for n, node in nodes.items()],
        graph.edges(sorted(inside)),
    )


def _graph_around(view: View, center: Node) -> "_StoredGraph | ColumnGraph":
    if not is_column(center.id):
        return _StoredGraph(view)
    from catalog.graph.column_neighbors import ColumnGraph  # slow to import

    return ColumnGraph(view, center)


def _hidden(links: Collection[Link], direction: Direction, shown: Collection[str]) -> Counter[str]:
    pairs = {(link.near(direction), link.far(direction)) for link in links}
    return Counter(near for near, far in pairs if far not in shown)


class _StoredGraph:
    def __init__(self, view: View) -> None:
        self._reader = view.reader

    def links(self, node_ids: Collection[str], direction: Direction) -> _Doubts:
        return dict.fromkeys(self._reader.links(node_ids, TABLE_FLOW, direction))

    def edges(self, links: list[Link]) -> list[Edge]:
        stored = self._reader.edges_at(links)
        return [stored[link] for link in links]
