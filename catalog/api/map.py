"""What the Lineage Map draws: a laid-out picture, and the overview that it starts from."""

from typing import Annotated, Any, NamedTuple

import strawberry
from strawberry import ID

from catalog.api.areas import LayerCount
from catalog.api.batches import RecordBatch
from catalog.api.context import Info
from catalog.api.fields import Connection, described, resolved
from catalog.api.graph import Edge, Evidence, KindCount, Node
from catalog.api.records import Record, at
from catalog.graph.paging import check_size
from catalog.graph.refs import find
from catalog.graph.view import View
from catalog.model import graph
from catalog.model.errors import UnknownRef
from catalog.model.kinds import Direction, NodeKind
from catalog.questions import overview
from catalog.questions.pii.states import PiiState
from catalog.web.layout.drawing import WIDTH
from catalog.web.map import picture, rows, scope

_POINTS = at(
    lambda line: [number for point in line.points for number in point],
    "x and y in turn, from the start's right edge to the end's left edge.",
)


def _argument(description: str) -> Any:
    return strawberry.argument(description=description)


@strawberry.input(description="One more hop from a node that is on the map.")
class MapExpansion:
    id: ID = described("The node's id.")
    direction: Direction = described("Which way.")
    members: int = strawberry.field(default=0, description="How many to take out of its group.")


class _PlacedRow(NamedTuple):
    row: rows.Row
    y: int


class MapRow(Record):
    """A column on a table's card."""

    record: _PlacedRow
    id: ID = at("row.column.id", "The column's id.")
    name: str = at("row.column.name", "Its name.")
    pii: PiiState | None = at("row.pii", "Null if it holds no PII.")
    type: str | None = at(lambda it: it.row.column.props.get("type"), "Its declared data type.")
    y: int = at("y", "Its top edge.")


class MapCard(Record):
    """A node on the map."""

    record: picture.Card
    node: Node
    x: int = at("at.x", "Its left edge.")
    y: int = at("at.y", "Its top edge.")
    rows: list[MapRow] = at(
        lambda card: [_PlacedRow(row, card.row_top(n)) for n, row in enumerate(card.rows)]
    )


class MapGroup(Record):
    """A hub's neighbours, where too many are of one kind to be drawn."""

    record: picture.Group
    id: ID
    hub_id: ID = at("side.node", "The id of the hub.")
    direction: Direction = at("side.direction", "On which side of the hub it lies.")
    x: int = at("at.x", "Its left edge.")
    y: int = at("at.y", "Its top edge.")
    counts: list[KindCount] = at(lambda it: [*it.counts.items()])


class MapLine(Record):
    """The edges from one card or group to another."""

    record: picture.Line
    start: ID
    end: ID
    points: list[int] = _POINTS

    @resolved("Those edges, with their evidence.")
    def edges(self) -> list[Edge]:
        stored = self.batch.once("edges", _stored_edges)
        return [stored[link] for link in self.record.links]


def _stored_edges(lines: RecordBatch) -> dict[graph.Link, Edge]:
    found = lines.view.reader.edges_at([link for line in lines.records for link in line.links])
    wrap = Edge.wrapper(lines.view, found.values())
    return {link: wrap(edge) for link, edge in found.items()}


class MapRouteLine(Record):
    """One step of a column's route."""

    record: picture.RouteLine
    start: ID = at("step.edge.start", "The id of the column or node where it starts.")
    end: ID = at("step.edge.end", "And where it ends.")
    side: Direction = at("step.side", "Whether it lies before or after the column.")
    direct: bool = at("step.direct", "The value itself comes or goes this way, for certain.")
    evidence: list[Evidence] = at("step.edge.evidence", "Where it or what implies it is declared.")
    points: list[int] = _POINTS


class LineageMap(Record):
    """A picture in pixels, left to right, that counts what it leaves out."""

    record: picture.Picture
    card_width: int = at(lambda _: WIDTH, "The width of every card and group.")
    row_height: int = at(lambda _: picture.ROW_HEIGHT, "The height of every row.")


class DomainSummary(Record):
    """One domain at a glance."""

    record: overview.DomainSummary
    domain: Node
    table_count: int = at("tables")
    stale_count: int = at("stale")
    finding_count: int = at("findings")
    layers: list[LayerCount] = at(lambda it: [*it.layers.items()])


class Overview(Record):
    """The catalog at a glance."""

    record: View
    counts: list[KindCount] = at(
        lambda view: [*overview.counts(view).items()], "Of each kind that data flows through."
    )
    domains: list[DomainSummary] = at(lambda view: [*overview.domains(view)], "Every domain.")
    domain_page: Connection[DomainSummary] = at(overview.domains, "The same, a page at a time.")
    decisions: Connection[Node] = at(overview.decisions, "The decisions, the latest first.")
    flagged: Connection[Node] = at(overview.flagged, "All that is downstream of a stale mark.")


@strawberry.type
class MapQuery:
    @resolved("The catalog at a glance.")
    def overview(self, info: Info) -> Overview:
        return Overview.of(info.context.view, info.context.view)

    @resolved(f"A laid-out picture of up to {scope.FIRST_NODES} nodes, and what is added to it.")
    def map(
        self,
        info: Info,
        ref: Annotated[
            str | None, _argument("A node, a domain or a system; else the whole catalog.")
        ] = None,
        upstream: Annotated[int | None, _argument("At most this many steps upstream.")] = None,
        downstream: Annotated[int | None, _argument("And downstream.")] = None,
        include: Annotated[list[ID] | None, _argument("Show these nodes too.")] = None,
        expand: Annotated[list[MapExpansion] | None, _argument("Further hops, in order.")] = None,
        unfold: Annotated[list[ID] | None, _argument("Show their columns.")] = None,
        column: Annotated[str | None, _argument("Show the route of this column.")] = None,
    ) -> LineageMap:
        view = info.context.view
        focus = None if ref is None else find(view, ref)
        check_size("include", len(include or ()), scope.MAX_NODES)
        view.nodes(include or ())  # one round trip for all
        routed = focus if focus and focus.kind is NodeKind.COLUMN else None
        named = {each: _if_there(view, each) for each in (*(include or ()), column) if each}
        request = picture.Request(
            focus,
            upstream,
            downstream,
            [node for each in include or () if (node := named.get(each))],
            [scope.Expansion(scope.Side(e.id, e.direction), e.members) for e in expand or ()],
            set(unfold or ()),
            named.get(column or "") or routed,
            [each for each, node in named.items() if node is None],
        )
        return LineageMap.of(view, picture.picture(view, request))


def _if_there(view: View, ref: str) -> graph.Node | None:
    """A link outlives the nodes that it names, and should still show the rest."""
    try:
        return find(view, ref)
    except UnknownRef:
        return None
