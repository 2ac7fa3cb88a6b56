"""What the Lineage Map draws: a laid-out picture, and the overview that it starts from."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Annotated, Any

import strawberry

from catalog.api.context import Info, NodeBatch
from catalog.api.fields import After, Connection, First, connection, copied, described, resolved
from catalog.api.graph import Edge, Evidence, Node
from catalog.api.lineage import KindCount
from catalog.graph.paging import Pager, check_size
from catalog.graph.refs import find
from catalog.graph.view import View
from catalog.model import graph
from catalog.model.kinds import Direction, EdgeKind, NodeKind
from catalog.questions import overview
from catalog.web.layout.drawing import WIDTH, Point
from catalog.web.map import picture, rows, scope

strawberry.enum(rows.PiiState, description="Whether a column holds PII, its own or inherited.")

_POINTS = "x and y in turn, from the start's right edge to the end's left edge."


def _argument(description: str) -> Any:
    return strawberry.argument(description=description)


def _flat(points: list[Point]) -> list[int]:
    return [number for point in points for number in point]


def _kind_counts(counts: dict[NodeKind, int]) -> list[KindCount]:
    return [KindCount(kind=kind, count=count) for kind, count in counts.items()]


@strawberry.input(description="One more hop from a node that is on the map.")
class MapExpansion:
    id: strawberry.ID = described("The node's id.")
    direction: Direction = described("Which way.")
    members: int = strawberry.field(default=0, description="How many to take out of its group.")


@strawberry.type(description="A column on a table's card.")
class MapRow:
    record: strawberry.Private[rows.Row]
    id: strawberry.ID = copied("The column's id.", "column.id")
    name: str = copied("Its name.", "column.name")
    pii: rows.PiiState | None = copied("Null if it holds no PII.", "pii")
    type: str | None = described("Its declared data type.")
    y: int = described("Its top edge.")


@strawberry.type(description="A node on the map.")
class MapCard:
    record: strawberry.Private[picture.Card]
    node: Node = described("The node.")
    x: int = copied("Its left edge.", "at.x")
    y: int = copied("Its top edge.", "at.y")
    height: int = copied("Its height, with its rows.", "height")
    head_height: int = copied("Its height without them.", "head_height")
    hidden_upstream: int = copied("Its direct parents that are not shown.", "hidden_upstream")
    hidden_downstream: int = copied("Its direct children that are not shown.", "hidden_downstream")
    column_count: int = copied("How many columns it has, shown or not.", "column_count")

    @resolved(f"The columns that it shows, up to {rows.MAX_ROWS}.")
    def rows(self) -> list[MapRow]:
        return [
            MapRow(record=row, type=row.column.props.get("type"), y=self.record.row_top(index))
            for index, row in enumerate(self.record.rows)
        ]


@strawberry.type(description=f"A hub's neighbours, where over {scope.FAN_OUT} are of one kind.")
class MapGroup:
    record: strawberry.Private[picture.Group]
    id: strawberry.ID = copied("Names it in `lines`.", "id")
    hub_id: strawberry.ID = copied("The id of the hub.", "side.node")
    direction: Direction = copied("On which side of the hub it lies.", "side.direction")
    x: int = copied("Its left edge.", "at.x")
    y: int = copied("Its top edge.", "at.y")
    height: int = copied("Its height.", "height")

    @resolved("How many nodes of each kind it stands for.")
    def counts(self) -> list[KindCount]:
        return _kind_counts(self.record.counts)


@strawberry.type(description="The edges from one card or group to another.")
class MapLine:
    record: strawberry.Private[picture.Line]
    stored: strawberry.Private[Callable[[], dict[graph.Link, graph.Edge]]]
    batch: strawberry.Private[NodeBatch]
    start: strawberry.ID = copied("The id of the node or group where it starts.", "start")
    end: strawberry.ID = copied("And where it ends.", "end")
    kinds: list[EdgeKind] = copied("Its edges' kinds; none to or from a group.", "kinds")
    points: list[int] = described(_POINTS)

    @resolved("Those edges, with their evidence.")
    def edges(self) -> list[Edge]:
        return Edge.all((self.stored()[link] for link in self.record.links), self.batch)


@strawberry.type(description="One step of a column's route.")
class MapRouteLine:
    record: strawberry.Private[rows.RouteStep]
    start: strawberry.ID = copied("The id of the column or node where it starts.", "edge.start")
    end: strawberry.ID = copied("And where it ends.", "edge.end")
    side: Direction = copied("Whether it lies before or after the column.", "side")
    direct: bool = copied("The value itself comes or goes this way, for certain.", "direct")
    points: list[int] = described(_POINTS)

    @resolved("Where the step, or the edge that implies it, is declared.")
    def evidence(self) -> list[Evidence]:
        return [Evidence(record=each) for each in self.record.edge.evidence]


@strawberry.type(description="A picture in pixels, left to right, that counts what it leaves out.")
class LineageMap:
    view: strawberry.Private[View]
    record: strawberry.Private[picture.Picture]
    focus: Node | None = described("The node asked about.")
    width: int = copied("Its width.", "width")
    height: int = copied("Its height.", "height")
    card_width: int = described("The width of every card and group.")
    row_height: int = described("The height of every row.")
    full: bool = copied("Nodes that were asked for did not fit.", "full")
    hidden_count: int = copied("Direct neighbours of its nodes that it lacks.", "hidden_count")
    members_left_out: int = copied(
        "For a domain, a system or the catalog: the members that did not fit.", "members_left_out"
    )
    route_left_out: int = copied("Nodes on the column's route that it lacks.", "route_left_out")

    @resolved("Its nodes.")
    def cards(self) -> list[MapCard]:
        batch = NodeBatch(self.view, (card.node for card in self.record.cards))
        return [MapCard(record=card, node=batch.one(card.node)) for card in self.record.cards]

    @resolved("Its groups.")
    def groups(self) -> list[MapGroup]:
        return [MapGroup(record=group) for group in self.record.groups]

    @resolved("Every flow edge between its nodes, and a line to each group.")
    def lines(self) -> list[MapLine]:
        lines = self.record.lines
        stored = cache(lambda: self.view.reader.edges_at([e for each in lines for e in each.links]))
        batch = NodeBatch(self.view, (card.node for card in self.record.cards))
        return [
            MapLine(record=line, stored=stored, batch=batch, points=_flat(line.points))
            for line in lines
        ]

    @resolved("The route of `column`, as far as it is on the map.")
    def route(self) -> list[MapRouteLine]:
        return [MapRouteLine(record=e.step, points=_flat(e.points)) for e in self.record.route]


@strawberry.type(description="How many tables are in one layer.")
class LayerCount:
    layer: str | None = described("The layer; null for tables in none.")
    count: int = described("How many.")


@strawberry.type(description="One domain at a glance.")
class DomainSummary:
    record: strawberry.Private[overview.DomainSummary]
    domain: Node = described("The domain.")
    table_count: int = copied("Its tables.", "tables")
    stale_count: int = copied("Those that are marked, flagged or outdated.", "stale")
    finding_count: int = copied("The findings on it and on its parts.", "findings")

    @resolved("Its tables by layer.")
    def layers(self) -> list[LayerCount]:
        return [LayerCount(layer=name, count=count) for name, count in self.record.layers.items()]


@strawberry.type(description="The catalog at a glance.")
class Overview:
    view: strawberry.Private[View]

    @resolved("How many nodes there are of each kind that data flows through.")
    def counts(self) -> list[KindCount]:
        return _kind_counts(overview.counts(self.view))

    @resolved("Every domain.")
    def domains(self) -> list[DomainSummary]:
        found = overview.domains(self.view)
        batch = NodeBatch(self.view, (each.domain for each in found))
        return [DomainSummary(record=each, domain=batch.one(each.domain)) for each in found]

    @resolved("The decisions, the latest first.")
    def decisions(self, first: First = 50, after: After = None) -> Connection[Node]:
        return self._page(overview.decisions(self.view), first, after)

    @resolved("Every node that is downstream of a stale mark.")
    def flagged(self, first: First = 50, after: After = None) -> Connection[Node]:
        return self._page(overview.flagged(self.view), first, after)

    def _page(self, node_ids: Sequence[str], first: int, after: str | None) -> Connection[Node]:
        page = Pager(self.view, node_ids, first, after).cut(node_ids)
        return connection(page, lambda found: NodeBatch(self.view, found).all())


@strawberry.type
class MapQuery:
    @resolved("The catalog at a glance. Its cost grows with the catalog.")
    def overview(self, info: Info) -> Overview:
        return Overview(view=info.context.view)

    @resolved(f"A laid-out picture of up to {scope.FIRST_NODES} nodes, and what is added to it.")
    def map(
        self,
        info: Info,
        ref: Annotated[
            str | None, _argument("A node, a domain or a system; else the whole catalog.")
        ] = None,
        upstream: Annotated[int | None, _argument("At most this many steps upstream.")] = None,
        downstream: Annotated[int | None, _argument("And downstream.")] = None,
        include: Annotated[list[strawberry.ID] | None, _argument("Show these nodes too.")] = None,
        expand: Annotated[list[MapExpansion] | None, _argument("Further hops, in order.")] = None,
        unfold: Annotated[list[strawberry.ID] | None, _argument("Show their columns.")] = None,
        column: Annotated[str | None, _argument("Show the route of this column.")] = None,
    ) -> LineageMap:
        view = info.context.view
        focus = None if ref is None else find(view, ref)
        check_size("include", len(include or ()), scope.MAX_NODES)
        view.nodes(include or ())  # one round trip for all
        routed = focus if focus and focus.kind is NodeKind.COLUMN else None
        request = picture.Request(
            focus,
            upstream,
            downstream,
            [find(view, each) for each in include or ()],
            [scope.Expansion(scope.Side(e.id, e.direction), e.members) for e in expand or ()],
            set(unfold or ()),
            routed if column is None else find(view, column),
        )
        return LineageMap(
            view=view,
            record=picture.picture(view, request),
            focus=NodeBatch(view, [focus.id]).one(focus.id) if focus else None,
            card_width=WIDTH,
            row_height=picture.ROW_HEIGHT,
        )
