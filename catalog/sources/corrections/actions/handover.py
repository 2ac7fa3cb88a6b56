"""Moving what a person or team answers for to another."""

from msgspec.structs import replace

from catalog.model.claims import Evidence, Unit
from catalog.model.errors import BadInput
from catalog.model.kinds import NodeKind
from catalog.sources.corrections.action import Action, checked_text, owner_of
from catalog.sources.corrections.ties import Tie

MAX_NAME_LENGTH = 320


class Handover(Action, frozen=True):
    handover: str
    to: str
    ties: tuple[Tie, ...]
    within: str | None = None

    def summary(self) -> str:
        within = f", within {self.within}" if self.within else ""
        return f"handed over from {self.handover} to {self.to}{within}"

    def claims(self, evidence: Evidence) -> Unit:
        unit = Unit()
        old, new = (
            owner_of(checked_text(each, "owner", MAX_NAME_LENGTH), unit)
            for each in (self.handover, self.to)
        )
        if old == new:
            raise BadInput(f"{old} cannot hand over to itself")
        for tie in self.ties:
            if not (tie.principal or tie.inherited):
                plain = Tie(tie.node, tie.kind)
                unit.edges.append(plain.claim(old, replace(evidence, denies=True)))
            # A team is no member of a team, but can own one.
            is_team = tie.kind == "MEMBER_OF" and new.startswith(NodeKind.GROUP.prefix)
            taken = replace(tie, kind="OWNED_BY") if is_team else tie
            if tie.node != new:
                unit.edges.append(taken.claim(tie.principal or new, evidence))
        return unit


ACTION = Handover
