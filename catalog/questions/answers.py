"""Whole answers as plain data, for Python callers and the command line."""

from typing import Annotated

from msgspec import Struct

from catalog.graph.view import View
from catalog.graph.walks import path_to
from catalog.model.findings import Finding
from catalog.model.graph import Edge, Node
from catalog.model.kinds import Direction, NodeKind
from catalog.model.records import Mark
from catalog.model.runs import Run
from catalog.questions import listings
from catalog.questions.freshness.marks import flagged_by, marks_on
from catalog.questions.freshness.outdated import Outdated, outdated_by
from catalog.questions.gaps import Gap, gaps_of
from catalog.questions.impact import Reach
from catalog.questions.loads import Timing
from catalog.questions.owners import Ownership, owners_of, ownership_paths
from catalog.questions.responsibility import Notification, notification_of

_RECENT_RUNS = 5


class Hit(Struct, frozen=True):
    node: Node
    depth: int
    via: Edge  # the last edge of a shortest path
    ordering_only: bool
    doubt: str | None  # why it is only possibly reached
    owners: list[Ownership]
    loaded: Timing | None = None  # of an insight's origin: before or after its analysis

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


class Profile(Struct, frozen=True):
    """One node in full."""

    node: Annotated[Node, "The node."]
    columns: Annotated[list[Node], "Its columns, in order."]
    edges: Annotated[list[Edge], "Every edge that starts or ends at it."]
    ownership: Annotated[list[Ownership], "Everyone who answers for it."]
    marks: Annotated[list[Mark], "The stale marks on it."]
    flagged_by: Annotated[list[Mark], "The stale marks on anything upstream of it."]
    outdated_by: Annotated[list[Outdated], "The changes that it has not caught up with."]
    findings: Annotated[list[Finding], "What syncs found wrong or doubtful about it."]
    recent_runs: Annotated[list[Run], "Its last few runs, the latest first."]
    has_older_runs: Annotated[bool, "There are runs before those."]


def whole_lineage(reach: Reach) -> Lineage:
    view, walk, found = reach.view, reach.walk, reach.hits
    arrivals = walk.arrival_edges(view, found)
    nodes = view.nodes([reach.start.id, *arrivals])
    owners = owners_of(view, found)
    ordering_only = reach.ordering_only(found)
    loaded = reach.load_timing(found)
    hits = [
        Hit(
            nodes[each],
            walk.depths[each],
            arrivals[each],
            each in ordering_only,
            walk.doubts.get(each),
            owners[each],
            loaded.get(each),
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
    )


def who_answers(view: View, chain: list[tuple[str, int]]) -> list[Answerable]:
    depths = dict(chain)
    ties = ownership_paths(view, depths.keys())
    return [Answerable(n, depths[each], ties[each]) for each, n in view.nodes(depths).items()]


def profile(view: View, node: Node) -> Profile:
    only = [node.id]
    runs, older = listings.runs(view, node.id, _RECENT_RUNS)
    return Profile(
        node=node,
        columns=listings.columns_of(view, only)[node.id],
        edges=listings.edges_around(view, node.id),
        ownership=ownership_paths(view, only)[node.id],
        marks=marks_on(view, only)[node.id],
        flagged_by=flagged_by(view, only)[node.id],
        outdated_by=outdated_by(view, only)[node.id],
        findings=listings.findings(view, node=node.id),
        recent_runs=runs,
        has_older_runs=older is not None,
    )
