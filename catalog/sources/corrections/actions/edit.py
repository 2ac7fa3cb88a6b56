"""Setting a node's description, owners, tags or PII flag."""

from catalog.model.claims import EdgeClaim, Evidence, Override, Unit
from catalog.model.kinds import EdgeKind
from catalog.sources.corrections.action import kind_of, reference
from catalog.sources.corrections.values import Values


class Edit(Values, frozen=True):
    edit: str

    def summary(self) -> str:
        return f"edited {self.edit} ({self.described()})"

    def claims(self, evidence: Evidence) -> Unit:
        node, unit = reference(self.edit), Unit()
        props, tags, owners = self.checked(kind_of(node), unit)
        unit.overrides.append(Override(node, props, evidence, tags))
        unit.edges += (EdgeClaim(node, EdgeKind.OWNED_BY, each, evidence.owning) for each in owners)
        return unit


ACTION = Edit
