"""Which columns hold PII, where it came from, and who can see it unmasked."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Any

from msgspec import Struct

from catalog.graph.column_edges import Part
from catalog.graph.column_flow import ColumnFlow
from catalog.graph.subgraph import Subgraph, holder_of, is_column, is_table
from catalog.graph.view import View
from catalog.model import ids
from catalog.model.findings import Finding, Severity
from catalog.model.graph import Edge, Node
from catalog.model.kinds import TABLE_DATA_FLOW, Direction, NodeKind
from catalog.questions.gaps import HIDDEN_INPUTS, Gap, GapCode, gap_about, node_gaps, source_gaps
from catalog.questions.pii.routes import Arrival, PiiRoutes, Trail

PII_FLAG_LOST = "pii-flag-lost"
PII_UNMASKED = "pii-unmasked"


class Sighting(Struct, frozen=True):
    """One PII field at one node. Of several routes it tells the worst: unmasked, then certain."""

    field: Annotated[Node, "Where the value starts: a flagged column, or a flagged table."]
    node: Annotated[Node, "The column or table that holds it, or the reader that it reaches."]
    flagged: Annotated[bool, "The node is itself declared PII."]
    trail: Trail
    classification: Annotated[str | None, "The node's, or else the field's."]
    retention: Annotated[dict[str, Any], "That of the node's table, or else of the field's."]
    compliance: Annotated[dict[str, Any], "That of the node's table, or else of the field's."]

    @property
    def masking(self) -> str | None:
        return self.trail.mask.strategy if self.trail.mask else None

    @property
    def masked_at(self) -> str | None:
        return self.trail.mask.column if self.trail.mask else None

    @property
    def doubt(self) -> str | None:
        return self.trail.doubt

    @property
    def certain(self) -> bool:
        return self.doubt is None

    @property
    def route(self) -> list[Edge]:
        """From the field to the node; empty at the field itself."""
        return self.trail.route

    @property
    def is_reader(self) -> bool:
        return not (is_column(self.node.id) or is_table(self.node.id))

    @property
    def exposed(self) -> bool:
        """A consumer, analysis, insight or page that can see the value unmasked."""
        return self.is_reader and self.masking is None


class PiiReport(Struct, frozen=True):
    """`sightings` are ordered by field, then by the length of the route, then by id."""

    start: Node | None
    revision: Annotated[int, "The revision that this answer comes from."]
    sightings: Annotated[list[Sighting], "Each field at each node that it reaches, masked or not."]
    gaps: Annotated[list[Gap], "What this answer cannot know."]

    @property
    def exposures(self) -> list[Sighting]:
        return [each for each in self.sightings if each.exposed]


def pii_report(view: View, start: Node | None = None) -> PiiReport:
    """The PII that a column, table or reader holds, and all that it reaches from there.

    With no `start`, all the PII in the catalog.
    """
    sightings = _sightings(view, start)
    met = {each.node.id for each in sightings} | ({start.id} if start else set())
    beyond = node_gaps(view, met, Direction.DOWNSTREAM)
    gaps = list(dict.fromkeys([*_unknown_inputs(view, start), *beyond, *source_gaps(view)]))
    return PiiReport(start, view.revision, sightings, gaps)


def pii_findings(view: View) -> Iterator[Finding]:
    """Columns that hold PII without its flag, and consumers that can see PII unmasked."""
    lost: dict[str, list[Sighting]] = {}
    for each in _sightings(view, None):
        if is_column(each.node.id):
            if each.certain and not each.flagged and not each.node.placeholder:
                lost.setdefault(each.node.id, []).append(each)
        elif each.exposed and each.node.kind is NodeKind.CONSUMER:
            yield _unmasked(each)
    yield from map(_flag_lost, lost.values())


def qualified(node: Node) -> str:
    """A column's name with its table's."""
    table = node.props.get("dataset") if is_column(node.id) else None
    return f"{ids.default_name(table)}.{node.name}" if table else node.name


def _unknown_inputs(view: View, start: Node | None) -> Iterator[Gap]:
    """Finding no PII proves nothing where data comes from a table that nobody has described."""
    if start is None:
        above = set(view.reader.ids(NodeKind.DATASET))
    else:
        holder = holder_of(start)
        above = {holder, *view.reader.walk([holder], TABLE_DATA_FLOW, Direction.UPSTREAM)[holder]}
    for gap in node_gaps(view, above, Direction.UPSTREAM):
        if gap.code is GapCode.PLACEHOLDER:
            yield from gap_about(gap.code, "Declared by no source, so may hold any PII", gap.nodes)
        elif gap.code in HIDDEN_INPUTS:
            yield gap


def _sightings(view: View, start: Node | None) -> list[Sighting]:
    return view.per_revision(("pii", start and start.id), lambda: list(_follow(view, start)))


def _follow(view: View, start: Node | None) -> Iterator[Sighting]:
    subgraph = Subgraph.around(view, start, *Direction) if start else Subgraph.whole(view)
    routes = PiiRoutes(ColumnFlow(subgraph))
    for origin, arrivals in routes.from_each_origin().items():
        if start:
            arrivals = routes.spread(
                (place, trail)
                for place, trail in arrivals
                if start.id in (place.node, subgraph.holder(place.node))
                and place.part is not Part.ANY
            )
        field = routes.nodes[origin]
        field_table = routes.nodes[subgraph.holder(origin)]
        for trail in _worst(arrivals):
            node, table = routes.nodes[trail.node], routes.nodes[subgraph.holder(trail.node)]
            if (
                trail.doubt
                and trail.edge
                and trail.edge.end == table.id != node.id
                and node != start
            ):
                continue  # any of the table's columns may hold it, so the table is listed
            yield Sighting(
                field,
                node,
                routes.is_flagged(node.id),
                trail,
                node.props.get("classification") or field.props.get("classification"),
                table.props.get("retention") or field_table.props.get("retention", {}),
                table.props.get("compliance") or field_table.props.get("compliance", {}),
            )


def _worst(arrivals: Iterable[Arrival]) -> list[Trail]:
    worst: dict[str, Trail] = {}
    for place, trail in arrivals:
        if place.node == trail.node and trail.danger > (
            worst[trail.node].danger if trail.node in worst else ()
        ):
            worst[trail.node] = trail
    return sorted(worst.values(), key=lambda trail: (trail.length, trail.node))


def _flag_lost(sightings: list[Sighting]) -> Finding:
    column = sightings[0].node
    fields = " and ".join(qualified(each.field) for each in sightings)
    state = "masked" if all(each.masking for each in sightings) else "unmasked"
    message = (
        f"{qualified(column)} holds PII from {fields}, {state}, but is not flagged `pii: true`"
    )
    place = column.props.get("file"), column.props.get("line")
    return Finding(PII_FLAG_LOST, Severity.WARNING, message, column.id, *place)


def _unmasked(sighting: Sighting) -> Finding:
    consumer, field = sighting.node, qualified(sighting.field)
    if sighting.certain:
        message = f"{consumer.name} reads the PII field {field} unmasked"
    else:
        message = f"{consumer.name} may read the PII field {field} unmasked: {sighting.doubt}"
    declared = sighting.route[-1].evidence[0]
    return Finding(
        PII_UNMASKED, Severity.WARNING, message, consumer.id, declared.file, declared.line
    )
