"""Adding an edge that no source claims."""

from msgspec.structs import replace

from catalog.model.claims import ColumnRef, EdgeClaim, Evidence, Unit
from catalog.model.coverage import ListedColumns
from catalog.model.errors import BadInput
from catalog.model.kinds import EdgeKind
from catalog.sources.corrections.action import Action, reference
from catalog.sources.corrections.edges import edge_kind


class Link(Action, frozen=True):
    link: str
    to: str

    def summary(self) -> str:
        return f"linked {self.link} to {self.to}"

    def claims(self, evidence: Evidence) -> Unit:
        start, end = reference(self.link), reference(self.to)
        if start == end:
            raise BadInput(f"{self.link} cannot be linked to itself")
        kind = edge_kind(start, end)
        if kind is EdgeKind.DERIVES and not isinstance(end, ColumnRef):
            evidence = replace(evidence, derivation="filters")
        unit = Unit(edges=[EdgeClaim(start, kind, end, evidence)])
        # Where a column's values go, its table's data goes.
        reader = end.table if isinstance(end, ColumnRef) else end
        if isinstance(start, ColumnRef) and start.table != reader:
            implied = replace(evidence, derivation=None, coverage=ListedColumns())
            kind = edge_kind(start.table, reader)
            unit.edges.append(EdgeClaim(start.table, kind, reader, implied))
        return unit


ACTION = Link
