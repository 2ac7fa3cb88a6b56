"""Which columns hold PII, where it came from, and who can see it unmasked."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Any, NamedTuple

from msgspec import Struct

from catalog.graph.column_flow import ColumnFlow
from catalog.graph.subgraph import (
    Subgraph,
    holder_of,
    is_column,
    is_consumer,
    is_dataset,
    is_field,
    is_table,
)
from catalog.graph.view import View
from catalog.model.claims import Correction
from catalog.model.findings import CheckCode, Finding, Severity
from catalog.model.graph import Edge, Node
from catalog.model.kinds import TABLE_DATA_FLOW, Direction
from catalog.questions.gaps import (
    HIDDEN_INPUTS,
    Gap,
    GapCode,
    gap_about,
    node_gaps,
    source_gaps,
    tables_with_unknown_inputs,
)
from catalog.questions.pii.flags import Flags
from catalog.questions.pii.proposals import PiiProposal, pii_corrections, proposals
from catalog.questions.pii.relatives import around_all_flags, with_destinations
from catalog.questions.pii.routes import PiiRoutes
from catalog.questions.pii.trails import Arrival, Trail

_UNFOLLOWED = "Not flagged, but flagged PII is made from them, so they may hold it too"


class Sighting(Struct, frozen=True):
    """One PII field at one node. Of several routes it tells the worst: unmasked, then certain."""

    field: Annotated[Node, "The first flagged column with the value, or a flagged table."]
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
        """From the field to the node, perhaps upstream first; empty at the field itself."""
        return self.trail.route

    @property
    def is_reader(self) -> bool:
        """A field is one too: whoever can open its model can put it on a chart."""
        return is_field(self.node) or not (is_column(self.node.id) or is_table(self.node.id))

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
    proposals: Annotated[list[PiiProposal], "Columns that look like PII, and are not flagged."]
    corrections: Annotated[list[Correction], "Those that set or lift a flag, or add a route."]

    @property
    def exposures(self) -> list[Sighting]:
        return [each for each in self.sightings if each.exposed]


def pii_report(view: View, start: Node | None = None) -> PiiReport:
    """The PII that a column, table or reader holds, and all that it reaches from there.

    With no `start`, all the PII in the catalog.
    """
    sightings, unfollowed = _followed(view, start)
    met = {each.node.id for each in sightings} | ({start.id} if start else set())
    beyond = node_gaps(view, met, Direction.DOWNSTREAM, start.id if start else None)
    upstream = _with_upstream(view, start)
    above = [
        *_unknown_inputs(view, upstream),
        *gap_about(GapCode.PII_INPUT, _UNFOLLOWED, unfollowed),
    ]
    beyond = (each for each in beyond if each.code is not GapCode.DENIED_EDGE)  # It follows those.
    gaps = list(dict.fromkeys([*above, *beyond, *source_gaps(view)]))
    proposed = proposals(view, start, {each.node.id for each in sightings if each.certain})
    tables = upstream | {holder_of(each.field) for each in sightings} if start else None
    routes = (e for each in sightings for edge in each.route for e in edge.evidence)
    corrections = pii_corrections(view, tables, routes)
    return PiiReport(start, view.revision, sightings, gaps, proposed, corrections)


def pii_findings(view: View) -> Iterator[Finding]:
    """Columns that hold PII without its flag, and consumers that can see PII unmasked."""
    lost: dict[str, list[Sighting]] = {}
    unmasked: dict[tuple[str, str], Sighting] = {}
    for each in _followed(view, None).sightings:
        if is_column(each.node.id) and not is_field(each.node):
            can_be_flagged = not each.node.placeholder and is_dataset(holder_of(each.node))
            if each.certain and not each.flagged and can_be_flagged:
                lost.setdefault(each.node.id, []).append(each)
        elif each.exposed and is_consumer(holder_of(each.node)):
            # Several flagged copies of one column are one value.
            value = each.trail.original or each.field.id
            if not (known := unmasked.get((each.node.id, value))) or each.certain > known.certain:
                unmasked[each.node.id, value] = each
    yield from map(_unmasked, unmasked.values())
    yield from map(_flag_lost, lost.values())


def qualified(node: Node) -> str:
    return node.qualified_name


def _with_upstream(view: View, start: Node | None) -> set[str]:
    if start is None:
        return tables_with_unknown_inputs(view)
    holder = holder_of(start)
    return {holder, *view.reader.walk([holder], TABLE_DATA_FLOW, Direction.UPSTREAM)[holder]}


def _unknown_inputs(view: View, above: set[str]) -> Iterator[Gap]:
    """Finding no PII proves nothing where data comes from a table that nobody has described."""
    for gap in node_gaps(view, above, Direction.UPSTREAM):
        if gap.code is GapCode.PLACEHOLDER:
            yield from gap_about(gap.code, "Declared by no source, so may hold any PII", gap.nodes)
        elif gap.code in HIDDEN_INPUTS:
            yield gap


class _Followed(NamedTuple):
    sightings: list[Sighting]
    unfollowed: set[str]  # what flagged values are made from, in a way that is not a copy


def _followed(view: View, start: Node | None) -> _Followed:
    # Its tables have versions, which a rerun changes with no revision.
    return view.per_commit(("pii", start and start.id), lambda: _follow(view, start))


def _follow(view: View, start: Node | None) -> _Followed:
    subgraph = with_destinations(view, start) if start else around_all_flags(view)
    if not ((flags := Flags(subgraph)).columns or flags.whole_tables):
        return _Followed([], set())  # Indexing the column edges is most of the cost.
    routes, followed = PiiRoutes(ColumnFlow(subgraph)), _Followed([], set())
    trails = {
        field: _worst(routes.through(field, start.id) if start else everywhere)
        for field, everywhere in routes.arrivals.items()
    }
    met = {each for field, worst in trails.items() if worst for each in (field, *worst)}
    view.nodes(met.union(map(subgraph.holder, met)))  # in one batch
    for field, worst in trails.items():
        if worst:
            followed.sightings.extend(_sightings(subgraph, routes.flags, field, worst, start))
    asked = start and {start.id, holder_of(start), *subgraph.columns.get(start.id, ())}
    for flagged, inputs in routes.unfollowed.items():
        followed.unfollowed.update(inputs if not asked or flagged in asked else inputs & asked)
    return followed


def _sightings(
    subgraph: Subgraph, flags: Flags, field_id: str, worst: dict[str, Trail], start: Node | None
) -> Iterator[Sighting]:
    view = subgraph.view
    field, field_table = view.node(field_id), view.node(subgraph.holder(field_id))
    for trail in sorted(worst.values(), key=lambda trail: (trail.length, trail.node)):
        node, table = view.node(trail.node), view.node(subgraph.holder(trail.node))
        whole = worst.get(table.id)
        alike = whole and whole.edge is trail.edge and whole.danger >= trail.danger
        if trail.doubt and alike and not trail.upstream and node not in (table, start):
            continue  # any of the table's columns may hold it, so the table is listed
        yield Sighting(
            field,
            node,
            flags.cover(node.id),
            trail,
            node.props.get("classification") or field.props.get("classification"),
            table.props.get("retention") or field_table.props.get("retention", {}),
            table.props.get("compliance") or field_table.props.get("compliance", {}),
        )


def _worst(arrivals: Iterable[Arrival]) -> dict[str, Trail]:
    worst: dict[str, Trail] = {}
    for place, trail in arrivals:
        if place.node == trail.node and trail.danger > (
            worst[trail.node].danger if trail.node in worst else ()
        ):
            worst[trail.node] = trail
    return worst


def _flag_lost(sightings: list[Sighting]) -> Finding:
    column = sightings[0].node
    fields = " and ".join(each.field.qualified_name for each in sightings)
    state = "masked" if all(each.masking for each in sightings) else "unmasked"
    message = (
        f"{column.qualified_name} holds PII from {fields}, {state}, but is not flagged `pii: true`"
    )
    place = column.props.get("file"), column.props.get("line")
    code = (
        CheckCode.PII_FLAG_MISSING
        if all(each.trail.original for each in sightings)
        else CheckCode.PII_FLAG_LOST
    )
    return Finding(code, Severity.WARNING, message, column.id, *place)


def _unmasked(sighting: Sighting) -> Finding:
    consumer, field = sighting.node, sighting.field.qualified_name
    if sighting.certain:
        message = f"{consumer.qualified_name} reads the PII field {field} unmasked"
    else:
        message = (
            f"{consumer.qualified_name} may read the PII field {field} unmasked: {sighting.doubt}"
        )
    declared = sighting.route[-1].evidence[0]
    return Finding(
        CheckCode.PII_UNMASKED, Severity.WARNING, message, consumer.id, declared.file, declared.line
    )
