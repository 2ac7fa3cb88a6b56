"""Setting a node's description, owners, tags or PII flag."""

from catalog.model.claims import EdgeClaim, Evidence, Override, Unit
from catalog.model.kinds import EdgeKind
from catalog.sources.corrections.action import Action, kind_of, reference
from catalog.sources.corrections.values import described, values_of


class Edit(Action, frozen=True):
    edit: str
    description: str | None = None
    owners: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    remove_tags: tuple[str, ...] = ()
    pii: bool | None = None

    def summary(self) -> str:
        return f"edited {self.edit} ({described(self)})"

    def claims(self, evidence: Evidence) -> Unit:
        node, unit = reference(self.edit), Unit()
        props, tags, owners = values_of(self, kind_of(node), unit)
        unit.overrides.append(Override(node, props, evidence, tags))
        unit.edges += (EdgeClaim(node, EdgeKind.OWNED_BY, each, evidence.owning) for each in owners)
        return unit


ACTION = Edit
