"""What a kind of correction declares, and how one becomes a unit of claims."""

from importlib import import_module
from pkgutil import iter_modules
from typing import Any
from urllib.parse import unquote

from msgspec import Struct, to_builtins
from msgspec.structs import replace

from catalog.model import ids
from catalog.model.address import Address
from catalog.model.claims import ColumnRef, Correction, Evidence, NodeClaim, Ref, Unit
from catalog.model.errors import BadInput, LimitExceeded
from catalog.model.graph import Node
from catalog.model.kinds import NodeKind
from catalog.model.secrets import redact
from catalog.sources.corrections import actions
from catalog.sources.principals import principal_claim

MAX_AUTHOR_LENGTH = 254
MAX_REASON_LENGTH = 2_000


class Action(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """What a correction does. Its fields are the keys of its YAML, and the first names its kind."""

    def summary(self) -> str:
        """What it does, to follow its author's name: "linked a to b"."""
        raise NotImplementedError

    def claims(self, evidence: Evidence) -> Unit:
        """A function of the fields alone. Every claim carries the evidence, or a copy of it."""
        raise NotImplementedError


def action_types() -> dict[str, type[Action]]:
    names = (each.name for each in iter_modules(actions.__path__))
    return {name: import_module(f"{actions.__name__}.{name}").ACTION for name in names}


def unit_of(
    action: Action,
    correction_id: str,
    by: str,
    reason: str,
    at: str | None,
    file: str | None = None,
    line: int | None = None,
) -> Unit:
    kind, what = action.__struct_fields__[0], _redacted(to_builtins(action))
    by, reason = checked_author(by), checked_reason(reason)
    summary = redact(action.summary())
    correction = Correction(correction_id, kind, summary, by, reason, at, what, file, line)
    return replace(action.claims(correction.evidence), correction=correction)


def _redacted(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _redacted(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_redacted, value))
    return redact(value) if isinstance(value, str) else value


def checked_author(by: str) -> str:
    by = checked_text(by, "author", MAX_AUTHOR_LENGTH)
    if not by.isprintable():
        raise BadInput("a correction's author is one line of text")
    return by


def checked_reason(reason: str) -> str:
    return checked_text(reason, "reason", MAX_REASON_LENGTH)


def checked_text(text: str, what: str, limit: int) -> str:
    if len(text) > limit:
        raise LimitExceeded(f"A correction's {what} may have at most {limit:,} characters.")
    if not any(each.isprintable() and not each.isspace() for each in text):
        raise BadInput(f"a correction's {what} cannot be blank")
    return redact(text.strip())


def written(node: Node) -> str:
    """How a correction names a node: by its id, and a column as its table's id, `#` and name."""
    if node.kind is not NodeKind.COLUMN:
        return node.id
    return f"{node.props.get('dataset') or ids.dataset_of(node.id)}#{ids.column_part(node.id)}"


def reference(text: str) -> str | Ref | ColumnRef:
    """What `written` gives, or else a table's name, with or without `#` and a column."""
    table, hash_sign, column = text.strip().partition("#")
    if ids.fold(table).startswith(NodeKind.COLUMN.prefix):
        table = NodeKind.DATASET.prefix + ids.key_of(table)
    if not table or (hash_sign and not column):
        raise BadInput(f"{text[:200]!r} names no table or column")
    return ColumnRef(_table(table), unquote(column)) if column else _table(table)


def owner_of(text: str, unit: Unit) -> str:
    """The id of a User or Group. One that is not given by its id is declared in the unit."""
    if ids.fold(text).startswith((NodeKind.USER.prefix, NodeKind.GROUP.prefix)):
        return ids.fold(text)
    if (claim := principal_claim(text)) is None:
        raise BadInput(f"{text!r} names no person or team")
    unit.nodes.append(claim)
    return claim.id


def kind_of(node: str | Ref | ColumnRef) -> NodeKind:
    if isinstance(node, ColumnRef):
        return NodeKind.COLUMN
    return ids.kind_of(node) if isinstance(node, str) else NodeKind.DATASET


def _table(text: str) -> str | Ref:
    if ids.is_id(ids.fold(text)):
        return ids.fold(text)
    if not 0 < len(parts := ids.split_name(text)) <= 3:
        raise BadInput(f"{text[:200]!r} is neither an id nor a table's name")
    name = ids.dataset(*parts) if parts[1:] else ids.dataset(None, *parts)
    database, schema, table = ["", "", *parts][-3:]
    address = Address("", "", database, schema, table)
    return Ref(text, (name,), NodeClaim(name, table, placeholder=True), addresses=(address,))
