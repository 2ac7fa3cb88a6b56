"""What the Lineage Map draws: a laid-out picture, and the overview that it starts from."""

from typing import Annotated, NamedTuple

import strawberry
from strawberry import ID

from catalog.api.area_profile import AreaQuery
from catalog.api.areas import LayerCount
from catalog.api.batches import RecordBatch
from catalog.api.context import Info
from catalog.api.fields import Connection, argument, described, resolved
from catalog.api.graph import Edge, Evidence, KindCount, Node
from catalog.api.history import ChangeCounts
from catalog.api.map_changes import MapChangesQuery
from catalog.api.records import Record, at
from catalog.graph.paging import check_size
from catalog.graph.refs import find
from catalog.graph.view import View
from catalog.model import graph
from catalog.model.areas import CATALOG
from catalog.model.errors import UnknownRef
from catalog.model.kinds import Direction, EdgeKind, NodeKind
from catalog.questions import areas, overview
from catalog.questions.history.past import PastReader, find_then
from catalog.questions.impact import Reach
from catalog.questions.pii.states import PiiState
from catalog.web.layout.drawing import WIDTH
from catalog.web.map import outline, picture, rows, scope
from catalog.web.map.difference import UNCHANGED, MapChange, difference_since
from catalog.web.map.request import Detail, Request

_POINTS = at(
    lambda line: [number for point in line.points for number in point],
    "x and y in turn, from the start's right edge to the end's left edge; within "
    "one card or one layer of areas, to its right edge.",
)

strawberry.enum(Detail, name="MapDetail", description=Detail.__doc__)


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
    deprecated_on: str | None = at(
        lambda it: it.row.column.props.get("deprecation_date"), "From when it should not be used."
    )
    change: MapChange | None = at("row.change", "What has happened to it since `since`.")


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


class MapLine(Record, omit=["links"]):
    """The edges from one card or group to another."""

    record: picture.Line
    start: ID
    end: ID
    kinds: list[EdgeKind] = at(
        lambda line: [link.kind for link in line.links],
        "Its edges' kinds; none to or from a group.",
    )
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
    start: ID
    end: ID
    side: Direction = at("step.side", "Whether it lies before or after the column.")
    direct: bool = at("step.direct", "The value itself comes or goes this way, for certain.")
    evidence: list[Evidence] = at("step.edge.evidence", "Where it or what implies it is declared.")
    points: list[int] = _POINTS


class MapArea(Record):
    """An area on the map."""

    record: outline.AreaCard
    x: int = at("at.x", "Its left edge.")
    y: int = at("at.y", "Its top edge.")
    changes: ChangeCounts


class MapAreaStack(Record):
    """The areas that have no card."""

    record: outline.AreaStack
    x: int = at("at.x", "Its left edge.")
    y: int = at("at.y", "Its top edge.")


class MapFlow(Record):
    """The edges from one area to another."""

    record: outline.FlowLine
    start: ID = at("flow.start", "The id of the area that it leaves.")
    end: ID = at("flow.end", "The id of the area that it enters.")
    edges: int = at("flow.edges", "How many they are.")
    points: list[int] = _POINTS


class MapOutline(Record, omit=["width", "height"]):
    record: outline.Outline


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
class MapQuery(AreaQuery, MapChangesQuery):
    @resolved("The catalog at a glance.")
    def overview(self, info: Info) -> Overview:
        return Overview.of(info.context.view, info.context.view)

    @resolved("Those of some nodes that are hits of `impact` or `origins`.")
    def reached(
        self,
        info: Info,
        ref: Annotated[str, argument("Where to start.")],
        direction: Annotated[Direction, argument("Which way.")],
        among: Annotated[list[ID], argument("The ids of the nodes on a map.")],
    ) -> list[ID]:
        walk = Reach.of(info.context.view, ref, None, direction).walk
        return [each for each in among if each in walk.depths]

    @resolved(f"A laid-out picture of up to {scope.FIRST_NODES} nodes, and what is added to it.")
    def map(
        self,
        info: Info,
        ref: Annotated[
            str | None, argument("A node, a domain or a system; else the whole catalog.")
        ] = None,
        upstream: Annotated[int | None, argument("At most this many steps upstream.")] = None,
        downstream: Annotated[int | None, argument("And downstream.")] = None,
        include: Annotated[list[ID] | None, argument("Show these nodes too.")] = None,
        expand: Annotated[list[MapExpansion] | None, argument("Further hops, in order.")] = None,
        unfold: Annotated[list[ID] | None, argument("Show their columns.")] = None,
        column: Annotated[str | None, argument("Show the route of this column.")] = None,
        area: Annotated[str | None, argument("One of `areas`, in place of `ref`.")] = None,
        detail: Annotated[Detail, argument("Nodes, or areas.")] = Detail.NODES,
        denied: Annotated[bool, argument("Draw the flows that corrections deny too.")] = False,
        since: Annotated[str | None, argument("Mark what has changed since this time.")] = None,
    ) -> LineageMap:
        real = info.context.view
        difference = UNCHANGED if since is None else difference_since(real, since)[0]
        view = difference.with_removed(real)
        focus = None if ref is None else _found(view, ref)
        check_size("include", len(include or ()), scope.MAX_NODES)
        view.nodes(include or ())  # one round trip for all
        routed = focus if focus and focus.kind is NodeKind.COLUMN else None
        named = {each: _if_there(view, each) for each in (*(include or ()), column) if each}
        request = Request(
            focus,
            upstream,
            downstream,
            [node for each in include or () if (node := named.get(each))],
            [scope.Expansion(scope.Side(e.id, e.direction), e.members) for e in expand or ()],
            set(unfold or ()),
            named.get(column or "") or routed,
            [each for each, node in named.items() if node is None],
            areas.find_area(view, area) if area else CATALOG,
            detail,
            denied,
            difference,
        )
        return LineageMap.of(view, picture.picture(real, request))


def _found(view: View, ref: str) -> graph.Node:
    return (find_then if isinstance(view.reader, PastReader) else find)(view, ref)


def _if_there(view: View, ref: str) -> graph.Node | None:
    """A link outlives the nodes that it names, and should still show the rest."""
    try:
        return find(view, ref)
    except UnknownRef:
        return None
