"""Whole answers as plain data, for Python callers and the command line."""

from msgspec import Struct

from catalog.graph.view import View
from catalog.graph.walks import path_to
from catalog.model.graph import Edge, Node
from catalog.model.kinds import Direction, NodeKind
from catalog.model.usage import Use
from catalog.questions.deprecations import Deprecation, deprecations_in
from catalog.questions.gaps import Gap, gaps_of
from catalog.questions.impact import Reach
from catalog.questions.loads import Timing
from catalog.questions.owners import Ownership, owners_of, ownership_paths
from catalog.questions.responsibility import Notification, notification_of


class Hit(Struct, frozen=True):
    node: Node
    depth: int
    via: Edge  # the last edge of a shortest path
    ordering_only: bool
    doubt: str | None  # why it is only possibly reached
    owners: list[Ownership]
    loaded: Timing | None = None  # of an insight's origin: before or after its analysis
    usage: Use | None = None  # if query history covers it

    @property
    def id(self) -> str:
        return self.node.id

    @property
    def certain(self) -> bool:
        return self.doubt is None


class Lineage(Struct, frozen=True):
    """The whole answer to impact or origins."""

    start: Node
    direction: Direction
    revision: int
    hits: list[Hit]
    counts: dict[NodeKind, int]
    filtered_out: int
    notify: Notification
    gaps: list[Gap]
    nodes: dict[str, Node]  # the start, the hits, and the nodes on the way to them
    arrivals: dict[str, Edge]  # for each of those but the start, the edge that reaches it
    deprecations: list[Deprecation] = []  # of the start, of what it comes from, and of hits

    @property
    def total(self) -> int:
        return len(self.hits)

    def path(self, node_id: str) -> list[Edge]:
        """A shortest path between the start and a hit, in the order in which data flows."""
        return path_to(node_id, self.arrivals, self.direction)


class Answerable(Struct, frozen=True):
    """Everyone who answers for one node, which is `depth` steps upstream of the one asked about."""

    node: Node
    depth: int
    ties: list[Ownership]


def whole_lineage(reach: Reach) -> Lineage:
    view, walk, found = reach.view, reach.walk, reach.hits
    arrivals = walk.arrival_edges(view, found)
    nodes = view.nodes([reach.start.id, *arrivals])
    owners = owners_of(view, found)
    ordering_only = reach.ordering_only(found)
    loaded, uses = reach.load_timing(found), reach.uses(found)
    hits = [
        Hit(
            nodes[each],
            walk.depths[each],
            arrivals[each],
            each in ordering_only,
            walk.doubts.get(each),
            owners[each],
            loaded.get(each),
            uses.get(each),
        )
        for each in found
    ]
    return Lineage(
        start=reach.start,
        direction=reach.direction,
        revision=view.revision,
        hits=hits,
        counts=reach.counts(),
        filtered_out=reach.filtered_out,
        notify=notification_of(view, owners),
        gaps=gaps_of(reach),
        nodes=nodes,
        arrivals=arrivals,
        deprecations=deprecations_in(reach),
    )


def who_answers(view: View, chain: list[tuple[str, int]]) -> list[Answerable]:
    depths = dict(chain)
    ties = ownership_paths(view, depths.keys())
    return [Answerable(n, depths[each], ties[each]) for each, n in view.nodes(depths).items()]
