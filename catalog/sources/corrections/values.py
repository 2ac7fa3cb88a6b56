"""The values that an edit sets, whether of one node or by a pattern."""

from catalog.model.claims import Unit
from catalog.model.errors import BadInput
from catalog.model.kinds import NodeKind
from catalog.model.props import Props
from catalog.sources.corrections.action import Action, checked_text, owner_of

MAX_DESCRIPTION_LENGTH = 20_000
MAX_NAME_LENGTH = 320

_HOLD_VALUES = (NodeKind.COLUMN, NodeKind.DATASET, NodeKind.SOURCE)


class Values(Action, frozen=True, kw_only=True):
    description: str | None = None
    owners: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    remove_tags: tuple[str, ...] = ()
    pii: bool | None = None

    def described(self) -> str:
        parts = {
            "the description": self.description is not None,
            f"owned by {' and '.join(self.owners)}": self.owners,
            f"tagged {' and '.join(self.tags)}": self.tags,
            f"not tagged {' or '.join(self.remove_tags)}": self.remove_tags,
            "PII" if self.pii else "not PII": self.pii is not None,
        }
        return ", ".join(each for each in parts if parts[each])

    def checked(self, kind: NodeKind, unit: Unit) -> tuple[Props, dict[str, bool], tuple[str, ...]]:
        """The properties, the tags to add or take off, and the owners' ids."""
        if not self.described():
            raise BadInput("say what to edit: the description, owners, tags or the PII flag")
        if self.pii is not None and kind not in _HOLD_VALUES:
            raise BadInput(f"only a table or a column has a PII flag, and this is a {kind}")
        if both := set(self.tags) & set(self.remove_tags):
            raise BadInput(f"the tag '{min(both)}' cannot be both added and removed")
        props: Props = {} if self.pii is None else {"pii": self.pii}
        if (text := self.description) is not None:  # An empty one takes the sources' away.
            props["description"] = text and checked_text(
                text, "description", MAX_DESCRIPTION_LENGTH
            )
        tags = {
            checked_text(each, "tag", MAX_NAME_LENGTH): each in self.tags
            for each in (*self.tags, *self.remove_tags)
        }
        owners = (
            owner_of(checked_text(each, "owner", MAX_NAME_LENGTH), unit) for each in self.owners
        )
        return props, tags, tuple(dict.fromkeys(owners))
