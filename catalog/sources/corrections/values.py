"""The values that an edit sets, whether of one node or by a pattern."""

from typing import Protocol

from catalog.model.claims import Unit
from catalog.model.errors import BadInput
from catalog.model.kinds import NodeKind
from catalog.model.props import Props
from catalog.sources.corrections.action import checked_text, owner_of

MAX_DESCRIPTION_LENGTH = 20_000
MAX_NAME_LENGTH = 320


class Values(Protocol):
    @property
    def description(self) -> str | None: ...
    @property
    def owners(self) -> tuple[str, ...]: ...
    @property
    def tags(self) -> tuple[str, ...]: ...
    @property
    def remove_tags(self) -> tuple[str, ...]: ...
    @property
    def pii(self) -> bool | None: ...


def described(it: Values) -> str:
    parts = {
        "the description": it.description is not None,
        f"owned by {' and '.join(it.owners)}": it.owners,
        f"tagged {' and '.join(it.tags)}": it.tags,
        f"not tagged {' or '.join(it.remove_tags)}": it.remove_tags,
        "PII" if it.pii else "not PII": it.pii is not None,
    }
    return ", ".join(each for each in parts if parts[each])


def values_of(
    it: Values, kind: NodeKind, unit: Unit
) -> tuple[Props, dict[str, bool], tuple[str, ...]]:
    """The properties, the tags to add or take off, and the owners' ids."""
    if not described(it):
        raise BadInput("say what to edit: the description, owners, tags or the PII flag")
    if it.pii is not None and kind not in (NodeKind.COLUMN, NodeKind.DATASET, NodeKind.SOURCE):
        raise BadInput(f"only a table or a column has a PII flag, and this is a {kind}")
    if both := set(it.tags) & set(it.remove_tags):
        raise BadInput(f"the tag '{min(both)}' cannot be both added and removed")
    props: Props = {} if it.pii is None else {"pii": it.pii}
    if (text := it.description) is not None:  # An empty one takes the sources' away.
        props["description"] = text and checked_text(text, "description", MAX_DESCRIPTION_LENGTH)
    tags = {
        checked_text(each, "tag", MAX_NAME_LENGTH): each in it.tags
        for each in (*it.tags, *it.remove_tags)
    }
    owners = (owner_of(checked_text(each, "owner", MAX_NAME_LENGTH), unit) for each in it.owners)
    return props, tags, tuple(dict.fromkeys(owners))
