"""Setting a node's description, owners, tags or PII flag."""

from msgspec.structs import replace

from catalog.model.claims import EVERY_SLOT, EdgeClaim, Evidence, Override, Unit
from catalog.model.errors import BadInput
from catalog.model.kinds import EdgeKind
from catalog.model.props import Props
from catalog.sources.corrections.action import Action, checked_text, owner_of, reference

MAX_DESCRIPTION_LENGTH = 20_000
MAX_NAME_LENGTH = 320


class Edit(Action, frozen=True):
    edit: str
    description: str | None = None
    owners: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    remove_tags: tuple[str, ...] = ()
    pii: bool | None = None

    def summary(self) -> str:
        parts = {
            "the description": self.description is not None,
            f"owned by {' and '.join(self.owners)}": self.owners,
            f"tagged {' and '.join(self.tags)}": self.tags,
            f"not tagged {' or '.join(self.remove_tags)}": self.remove_tags,
            "PII" if self.pii else "not PII": self.pii is not None,
        }
        return f"edited {self.edit} ({', '.join(each for each in parts if parts[each])})"

    def claims(self, evidence: Evidence) -> Unit:
        props: Props = {} if self.pii is None else {"pii": self.pii}
        if self.description is not None:
            props["description"] = _description(self.description)
        if both := set(self.tags) & set(self.remove_tags):
            raise BadInput(f"the tag '{min(both)}' cannot be both added and removed")
        tags = {
            checked_text(each, "tag", MAX_NAME_LENGTH): each in self.tags
            for each in (*self.tags, *self.remove_tags)
        }
        if not (props or tags or self.owners):
            raise BadInput("say what to edit: the description, owners, tags or the PII flag")
        node = reference(self.edit)
        unit = Unit(overrides=[Override(node, props, evidence, tags)])
        owning = replace(evidence, role="owner", slot=EVERY_SLOT)
        for owner in self.owners:
            principal = owner_of(checked_text(owner, "owner", MAX_NAME_LENGTH), unit)
            unit.edges.append(EdgeClaim(node, EdgeKind.OWNED_BY, principal, owning))
        return unit


def _description(text: str) -> str:
    """An empty one takes the source's away."""
    return checked_text(text, "description", MAX_DESCRIPTION_LENGTH) if text.strip() else ""


ACTION = Edit
