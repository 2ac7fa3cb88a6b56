"""A tie between a node and a person or team, as a correction writes one down."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from catalog.model.claims import EdgeClaim, Evidence
from catalog.model.kinds import EdgeKind
from catalog.sources.corrections.action import reference


class Tie(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    node: str
    kind: Literal["OWNED_BY", "CREATED_BY", "VERIFIED_BY", "MEMBER_OF"] = "OWNED_BY"
    role: str | None = None
    slot: str | None = None
    principal: str | None = None  # in a handover, only of another owner, who stays
    inherited: bool = False  # no edge of the node says it
    fallback: bool = False  # it counts only while no source fills its slot

    def claim(self, principal: str, evidence: Evidence) -> EdgeClaim:
        details = {"fallback": True} if self.fallback else {}
        evidence = replace(evidence, role=self.role, slot=self.slot, details=details)
        node, kind = reference(self.node), EdgeKind(self.kind)
        if kind is EdgeKind.MEMBER_OF:
            return EdgeClaim(principal, kind, node, evidence)
        return EdgeClaim(node, kind, principal, evidence)
