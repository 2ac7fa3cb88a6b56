"""Where PII goes, and who can see it unmasked."""

from collections.abc import Sequence
from typing import Annotated

import strawberry
from strawberry.scalars import JSON

from catalog.api.context import Info, NodeBatch
from catalog.api.fields import After, ColumnName, Connection, First, connection, copied, resolved
from catalog.api.graph import Edge, Node
from catalog.api.lineage import Gap
from catalog.graph.paging import Pager
from catalog.graph.refs import find
from catalog.graph.view import View
from catalog.model.errors import BadInput
from catalog.questions.pii import report
from catalog.questions.pii.audit import audit_csv, pii_audit


@strawberry.type(
    description="One PII field at one node, by its worst route: unmasked, then certain."
)
class PiiSighting:
    record: strawberry.Private[report.Sighting]
    batch: strawberry.Private[NodeBatch]
    exposed: bool = copied("The node is a reader, and can see the value unmasked.", "exposed")
    masking: str | None = copied("How it was first masked on the way; null if never.", "masking")
    flagged: bool = copied("The node is itself declared PII.", "flagged")
    certain: bool = copied("False if the value only possibly gets here.", "certain")
    doubt: str | None = copied("Why it only possibly gets here.", "doubt")
    classification: str | None = copied("The node's, or else the field's.", "classification")
    retention: JSON = copied("That of the node's table, or else of the field's.", "retention")
    compliance: JSON = copied("That of the node's table, or else of the field's.", "compliance")

    @resolved("Where the value starts: a flagged column, or a flagged table.")
    def field(self) -> Node:
        return self.batch.one(self.record.field.id)

    @resolved("The column or table that holds it, or the reader that it reaches.")
    def node(self) -> Node:
        return self.batch.one(self.record.node.id)

    @resolved("The first column on the route that holds it masked.")
    def masked_at(self) -> Node | None:
        return self.batch.if_present(self.record.masked_at)

    @resolved("The edges from the field to the node.")
    def route(self) -> list[Edge]:
        return Edge.all(self.record.route, self.batch)


@strawberry.type(description="The answer to `pii`.")
class PiiReport:
    view: strawberry.Private[View]
    record: strawberry.Private[report.PiiReport]
    revision: int = copied("The revision that this answer comes from.", "revision")

    @resolved("Each field at each node that it reaches, masked or not.")
    def sightings(self, first: First = 50, after: After = None) -> Connection[PiiSighting]:
        return self._page("sightings", self.record.sightings, first, after)

    @resolved("The consumers, analyses, insights and pages that see it unmasked.")
    def exposures(self, first: First = 50, after: After = None) -> Connection[PiiSighting]:
        return self._page("exposures", self.record.exposures, first, after)

    @resolved("What this answer cannot know.")
    def gaps(self) -> list[Gap]:
        return [Gap(record=gap) for gap in self.record.gaps]

    @resolved("Every sighting as CSV, as `lineage pii --csv` prints it.")
    def csv(self) -> str:
        return audit_csv(pii_audit(self.view, self.record))

    def _page(
        self, name: str, sightings: list[report.Sighting], first: int, after: str | None
    ) -> Connection[PiiSighting]:
        def convert(page: Sequence[report.Sighting]) -> list[PiiSighting]:
            ends = [node.id for each in page for node in (each.field, each.node)]
            on_the_way = Edge.mentions(edge for each in page for edge in each.route)
            batch = NodeBatch(self.view, [*ends, *on_the_way])
            return [PiiSighting(record=each, batch=batch) for each in page]

        key = ("pii", name, self.record.start and self.record.start.id)
        return connection(Pager(self.view, key, first, after).cut(sightings), convert)


@strawberry.type
class PiiQuery:
    @resolved("The PII that a node holds, and who can see it from there on.")
    def pii(
        self,
        info: Info,
        ref: Annotated[
            str | None, strawberry.argument(description="A table, column or reader; else all PII.")
        ] = None,
        column: ColumnName = None,
    ) -> PiiReport:
        view = info.context.view
        if column and not ref:
            raise BadInput("`column` needs the `ref` of its table")
        start = find(view, ref, column) if ref else None
        return PiiReport(view=view, record=report.pii_report(view, start))
