"""A bounded picture around one node, which counts whatever it leaves out."""

from collections import Counter

from msgspec import Struct

from catalog.lineage.paging import MAX_PAGE_SIZE, check_size
from catalog.lineage.view import View
from catalog.model.graph import Edge, Node
from catalog.model.kinds import DATA_FLOW, TABLE_FLOW, Direction, NodeKind


class Neighbor(Struct, frozen=True):
    """`depth` is negative upstream. The hidden counts are of direct neighbours not shown."""

    node: Node
    depth: int
    hidden_upstream: int
    hidden_downstream: int


class Neighborhood(Struct, frozen=True):
    nodes: list[Neighbor]
    edges: list[Edge]


def neighborhood(
    view: View,
    center: Node,
    *,
    upstream: int = 1,
    downstream: int = 1,
    fan_out: int = 25,
    max_nodes: int = 300,
) -> Neighborhood:
    """Upstream only leads upstream and downstream only downstream, so siblings are not shown."""
    check_size("fanOut", fan_out)
    check_size("maxNodes", max_nodes, MAX_PAGE_SIZE)
    kinds = DATA_FLOW if center.kind is NodeKind.COLUMN else TABLE_FLOW
    depths = {center.id: 0}
    sides = {Direction.UPSTREAM: (upstream, -1), Direction.DOWNSTREAM: (downstream, 1)}
    frontiers = {direction: [center.id] for direction in sides}
    level = 0
    while any(frontiers.values()):
        level += 1
        for direction, (limit, sign) in sides.items():
            frontier = frontiers[direction] if level <= limit else []
            frontiers[direction] = []
            shown: Counter[str] = Counter()
            for link in sorted(view.reader.links(frontier, kinds, direction)):
                near, far = link.near(direction), link.far(direction)
                if far not in depths and shown[near] < fan_out and len(depths) < max_nodes:
                    shown[near] += 1
                    depths[far] = level * sign
                    frontiers[direction].append(far)

    links = {direction: view.reader.links(depths.keys(), kinds, direction) for direction in sides}
    hidden = {
        direction: Counter(
            near
            for near, far in {(link.near(direction), link.far(direction)) for link in each}
            if far not in depths
        )
        for direction, each in links.items()
    }
    inside = sorted(link for link in links[Direction.DOWNSTREAM] if link.end in depths)
    edges = view.reader.edges_at(inside)
    nodes = view.nodes(sorted(depths, key=lambda each: (depths[each], each)))
    return Neighborhood(
        [
            Neighbor(
                node,
                depths[each],
                hidden[Direction.UPSTREAM][each],
                hidden[Direction.DOWNSTREAM][each],
            )
            for each, node in nodes.items()
        ],
        [edges[link] for link in inside],
    )
