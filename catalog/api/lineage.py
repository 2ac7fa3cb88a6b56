"""Impact, origins, paths and neighbourhoods."""

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Any

import strawberry

from catalog.api.context import Info, NodeBatch
from catalog.api.fields import (
    After,
    ColumnName,
    Connection,
    First,
    Ref,
    connection,
    copied,
    described,
    resolved,
)
from catalog.api.graph import Edge, Node, Principal
from catalog.graph.paging import Pager
from catalog.graph.refs import find
from catalog.graph.walks import path_to
from catalog.model import graph
from catalog.model.kinds import Direction, NodeKind
from catalog.questions import gaps, neighborhood, paths, responsibility
from catalog.questions.answers import whole_lineage
from catalog.questions.impact import Filter, Reach
from catalog.questions.loads import Timing
from catalog.questions.spreadsheet import lineage_csv


def _argument(description: str, name: str | None = None) -> Any:
    return strawberry.argument(description=description, name=name)


DataOnly = Annotated[bool, _argument("Do not follow `depends_on`, which only orders runs.")]

_READERS = "A consumer, analysis, insight or page is in those of every table that it reads."


@strawberry.type(description="Something that an answer cannot know.")
class Gap:
    record: strawberry.Private[gaps.Gap]
    code: gaps.GapCode = copied("Which kind of gap.", "code")
    message: str = copied("The gap in words, naming the first few nodes.", "message")
    node_ids: list[strawberry.ID] = copied("Every node concerned.", "nodes")


class _PageOfHits:
    """What the hits of one page share, fetched for all of them when one is asked."""

    def __init__(self, reach: Reach, node_ids: Sequence[str]) -> None:
        self.reach = reach
        self.batch = NodeBatch(
            reach.view, [*node_ids, reach.walk.start]
        )  # Every path has the start.
        self._ids = node_ids

    @cached_property
    def arrivals(self) -> dict[str, graph.Edge]:
        return self.reach.walk.arrival_edges(self.reach.view, self._ids)

    @cached_property
    def on_the_way(self) -> NodeBatch:
        return NodeBatch(self.reach.view, Edge.mentions(self.arrivals.values()))

    @cached_property
    def ordering_only(self) -> set[str]:
        return self.reach.ordering_only(self._ids)

    @cached_property
    def loaded(self) -> dict[str, Timing]:
        return self.reach.load_timing(self._ids)


@strawberry.type(description="One node that a walk reached.")
class Hit:
    page: strawberry.Private[_PageOfHits]
    node_id: strawberry.Private[str]
    depth: int = described("The length of the shortest path to it.")
    certain: bool = described("False if column lineage is unknown somewhere on the way.")
    doubt: str | None = described("Why it is only possibly reached.")

    @resolved("The node.")
    def node(self) -> Node:
        return self.page.batch.one(self.node_id)

    @resolved("No data reaches it; it is only scheduled before or after.")
    def ordering_only(self) -> bool:
        return self.node_id in self.page.ordering_only

    @resolved("For a Source among an insight's origins: when it came in, against the analysis.")
    def loaded(self) -> Timing | None:
        return self.page.loaded.get(self.node_id)

    @resolved("A shortest path, in the order in which data flows.")
    def path(self) -> list[Edge]:
        edges = path_to(self.node_id, self.page.arrivals, self.page.reach.direction)
        return Edge.all(edges, self.page.on_the_way)

    @resolved("The edge of that path which touches this node.")
    def via(self) -> Edge:
        return Edge(record=self.page.arrivals[self.node_id], batch=self.page.on_the_way)


@strawberry.type(description="How many nodes are of one kind.")
class KindCount:
    kind: NodeKind = described("The kind.")
    count: int = described("How many.")


@strawberry.type(description="An owner of some of the hits.")
class Recipient:
    principal: Principal = described("The person or group.")
    contacts: list[str] = described("The email addresses that reach them; there may be none.")
    affected_count: int = described("How many of the hits are theirs.")


@strawberry.type(description="The answer to impact or origins. Filters apply to all but `gaps`.")
class Lineage:
    reach: strawberry.Private[Reach]

    @resolved("The node asked about.")
    def start(self) -> Node:
        return NodeBatch(self.reach.view, [self.reach.start.id]).one(self.reach.start.id)

    @resolved("The revision that this answer comes from.")
    def revision(self) -> int:
        return self.reach.view.revision

    @resolved("The exact number of hits.")
    def total_count(self) -> int:
        return len(self.reach.hits)

    @resolved("How many more nodes were reached, but left out by filters.")
    def filtered_out(self) -> int:
        return self.reach.filtered_out

    @resolved("The number of hits of each kind.")
    def counts(self) -> list[KindCount]:
        return [KindCount(kind=kind, count=count) for kind, count in self.reach.counts().items()]

    @resolved("The hits, by depth and then by id.")
    def hits(self, first: First = 50, after: After = None) -> Connection[Hit]:
        pager = Pager(self.reach.view, self.reach.key, first, after)
        return connection(pager.cut(self.reach.hits), self._as_hits)

    @resolved("The owners of all the hits, those with the most first.")
    def owners_to_notify(self) -> list[Recipient]:
        owners = self._notification.owners
        batch = NodeBatch(self.reach.view, (owner.principal.id for owner in owners))
        return [
            Recipient(
                principal=batch.principal(owner.principal.id),
                contacts=owner.contacts,
                affected_count=len(owner.affected),
            )
            for owner in owners
        ]

    @resolved("The owners for whom no email address is known.")
    def owners_without_contact(self) -> list[Principal]:
        owners = [each.id for each in self._notification.without_contact]
        return list(map(NodeBatch(self.reach.view, owners).principal, owners))

    @resolved("The hits that have no owner.")
    def unowned(self, first: First = 50, after: After = None) -> Connection[Hit]:
        pager = Pager(self.reach.view, ("unowned", self.reach.key), first, after)
        return connection(pager.cut(self._notification.unowned), self._as_hits)

    @resolved("What this answer cannot know.")
    def gaps(self) -> list[Gap]:
        return [Gap(record=gap) for gap in gaps.gaps_of(self.reach)]

    @resolved("Every hit as CSV, as `lineage impact --csv` writes it.")
    def csv(self) -> str:
        return lineage_csv(whole_lineage(self.reach))

    @cached_property
    def _notification(self) -> responsibility.Notification:
        return responsibility.whom_to_notify(self.reach.view, self.reach.hits)

    def _as_hits(self, node_ids: Sequence[str]) -> list[Hit]:
        page, walk = _PageOfHits(self.reach, node_ids), self.reach.walk
        return [
            Hit(
                page=page,
                node_id=each,
                depth=walk.depths[each],
                certain=each not in walk.doubts,
                doubt=walk.doubts.get(each),
            )
            for each in node_ids
        ]


@strawberry.type(description="A sequence of distinct nodes.")
class Path:
    length: int = described("The number of steps.")
    nodes: list[Node] = described("The nodes, in the order in which data flows.")
    edges: list[Edge] = described("Their edges. Two neighbours may be joined by several.")
    certain: bool = described("False if column lineage is unknown somewhere on it.")
    doubt: str | None = described("Why a column's data only possibly takes it.")


@strawberry.type(description="The shortest routes between two nodes.")
class Paths:
    paths: list[Path] = described("Shortest first.")
    has_more: bool = described("There are more than the limit.")
    reversed: bool = described("Data flows from `to` to `from`, and so do these paths.")
    gaps: list[Gap] = described("What this answer cannot know.")


@strawberry.type(description="One node of a neighbourhood.")
class Neighbor:
    record: strawberry.Private[neighborhood.Neighbor]
    node: Node = described("The node.")
    depth: int = copied("Steps from the centre; negative upstream.", "depth")
    hidden_upstream: int = copied("Its direct parents that are not shown.", "hidden_upstream")
    hidden_downstream: int = copied("Its direct children that are not shown.", "hidden_downstream")
    doubt: str | None = copied("Why it is only possibly joined to a column at the centre.", "doubt")


@strawberry.type(description="A bounded picture around a node, which counts what it leaves out.")
class Neighborhood:
    nodes: list[Neighbor] = described("By depth, then by id.")
    edges: list[Edge] = described("Every flow edge between those nodes.")


def _reach_field(direction: Direction, description: str) -> Any:
    def resolve(
        info: Info,
        ref: Ref,
        column: ColumnName = None,
        kinds: Annotated[list[NodeKind] | None, _argument("Only these kinds.")] = None,
        domains: Annotated[list[str] | None, _argument(f"Only these domains. {_READERS}")] = None,
        layers: Annotated[list[str] | None, _argument(f"Only these layers. {_READERS}")] = None,
        published: Annotated[bool | None, _argument("Only insights that are, or are not.")] = None,
        verified: Annotated[bool | None, _argument("Only insights that are, or are not.")] = None,
        decision: Annotated[bool | None, _argument("Only insights that are, or are not.")] = None,
        data_only: DataOnly = False,
        max_depth: Annotated[int | None, _argument("Go at most this many steps.")] = None,
    ) -> Lineage:
        view = info.context.view
        only = Filter(
            tuple(kinds or ()),
            tuple(domains or ()),
            tuple(layers or ()),
            published,
            verified,
            decision,
        )
        reach = Reach.of(
            view, ref, column, direction, only, data_only=data_only, max_depth=max_depth
        )
        return Lineage(reach=reach)

    return strawberry.field(resolver=resolve, description=description)


@strawberry.type
class LineageQuery:
    impact: Lineage = _reach_field(Direction.DOWNSTREAM, "All that a node or column affects.")
    origins: Lineage = _reach_field(Direction.UPSTREAM, "All that a node or column comes from.")

    @resolved("The routes between two nodes, shortest first.")
    def paths(
        self,
        info: Info,
        start: Annotated[str, _argument("One node.", "from")],
        end: Annotated[str, _argument("The other.", "to")],
        limit: Annotated[int, _argument(f"How many paths, up to {paths.MAX_PATHS}.")] = 10,
        data_only: DataOnly = False,
    ) -> Paths:
        view = info.context.view
        found = paths.paths_between(
            view, find(view, start), find(view, end), limit, data_only=data_only
        )
        batch = NodeBatch(view, (node.id for path in found.paths for node in path.nodes))
        return Paths(
            paths=[
                Path(
                    length=path.length,
                    nodes=[batch.one(node.id) for node in path.nodes],
                    edges=Edge.all(path.edges, batch),
                    certain=path.doubt is None,
                    doubt=path.doubt,
                )
                for path in found.paths
            ],
            has_more=found.has_more,
            reversed=found.reversed,
            gaps=[Gap(record=gap) for gap in found.gaps],
        )

    @resolved("The nodes around one node.")
    def neighborhood(
        self,
        info: Info,
        ref: Ref,
        column: ColumnName = None,
        upstream: Annotated[int, _argument("How many steps upstream.")] = 1,
        downstream: Annotated[int, _argument("How many steps downstream.")] = 1,
        fan_out: Annotated[int, _argument("The most neighbours to add for one node.")] = 25,
        max_nodes: Annotated[int, _argument("The most nodes in all.")] = 300,
    ) -> Neighborhood:
        view = info.context.view
        around = neighborhood.neighborhood(
            view,
            find(view, ref, column),
            upstream=upstream,
            downstream=downstream,
            fan_out=fan_out,
            max_nodes=max_nodes,
        )
        batch = NodeBatch(view, (each.node.id for each in around.nodes))
        return Neighborhood(
            nodes=[Neighbor(record=each, node=batch.one(each.node.id)) for each in around.nodes],
            edges=Edge.all(around.edges, batch),
        )
