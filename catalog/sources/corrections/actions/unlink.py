"""Denying an edge, whichever source claims it."""

from msgspec.structs import replace

from catalog.model.claims import EdgeClaim, Evidence, Unit
from catalog.model.kinds import EdgeKind
from catalog.sources.corrections.action import Action, reference
from catalog.sources.corrections.edges import edge_kind


class Unlink(Action, frozen=True):
    unlink: str
    to: str
    implied: bool = False  # by `SELECT *` or the like, so that no source claims the edge itself

    def summary(self) -> str:
        return f"denied the edge from {self.unlink} to {self.to}"

    def claims(self, evidence: Evidence) -> Unit:
        start, end = reference(self.unlink), reference(self.to)
        kind, denial = edge_kind(start, end), replace(evidence, denies=True)
        kinds = [kind, EdgeKind.PRECEDES] if kind is EdgeKind.FEEDS else [kind]
        # Claimed as well as denied, it is counted and doubted as any other hidden edge is.
        claimed = [EdgeClaim(start, kind, end, evidence)] if self.implied else []
        return Unit(edges=[*claimed, *(EdgeClaim(start, each, end, denial) for each in kinds)])


ACTION = Unlink
