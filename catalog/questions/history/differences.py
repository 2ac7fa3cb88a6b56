"""How a node or an edge differs from what it was, one field at a time."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Annotated, Any

from msgspec import Struct, json, to_builtins

from catalog.model.graph import Edge, Node

# Fields that move because another does, and are told only when they move alone.
_BOOKKEEPING = ("input_versions", "version.", "aliases", "updated_at", "position")
VERIFIED_AT = "verification.at"
# Fields that say who declares a node or an edge, and where.
_DECLARATION = ("sources", "source", "file", "field", "row", "inferred")
_TOLD_IN_A_MESSAGE = 6
_RULE = "rule "
_SHAPES_THE_DATA = ("type", "required", "primary_key", "masking", "enabled", "details.strategy")


class FieldChange(Struct, frozen=True):
    """None is a value that was not set."""

    field: Annotated[str, "Such as `type` or `slo.freshness.max_delay_minutes`."]
    before: Annotated[Any, "Null if it was not set."]
    after: Annotated[Any, "Null if it is no longer set."]

    def __str__(self) -> str:
        return f"{self.field}: {_shown(self.before)} → {_shown(self.after)}"

    @property
    def bookkeeping(self) -> bool:
        is_level = self.field.startswith("slo.") and ".level" in self.field
        return is_level or self.only_moves or self.field.startswith((*_BOOKKEEPING, VERIFIED_AT))

    @property
    def only_moves(self) -> bool:
        return self.field in _DECLARATION

    @property
    def shapes_the_data(self) -> bool:
        is_logic = self.field.startswith(("logic.", _RULE)) and not self.bookkeeping
        return is_logic or self.field in _SHAPES_THE_DATA

    @property
    def rule(self) -> str | None:
        """The name of the filter or rule, if this is one."""
        return self.field.removeprefix(_RULE) if self.field.startswith(_RULE) else None


def node_differences(before: Node, after: Node) -> list[FieldChange]:
    return _differences(_node_fields(before), _node_fields(after))


def edge_differences(before: Edge, after: Edge) -> list[FieldChange]:
    return _differences(_edge_fields(before), _edge_fields(after))


def told(fields: Iterable[FieldChange]) -> str:
    """The first few, those that shape the data before the others, and a count of the rest."""
    fields = sorted(fields, key=lambda each: not each.shapes_the_data)
    fields = [each for each in fields if not each.bookkeeping] or fields
    rest = len(fields) - _TOLD_IN_A_MESSAGE
    return "; ".join(map(str, fields[:_TOLD_IN_A_MESSAGE])) + f"; and {rest} more" * (rest > 0)


def one_or_all(values: Iterable[Any]) -> Any:
    """None for no value, the value for one, and else the distinct values."""
    distinct = list({_shown(each): each for each in values}.values())
    return distinct if len(distinct) > 1 else next(iter(distinct), None)


def _differences(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[FieldChange]:
    return [
        FieldChange(field, before.get(field), after.get(field))
        for field in sorted(before.keys() | after.keys())
        if before.get(field) != after.get(field)
    ]


def _node_fields(node: Node) -> dict[str, Any]:
    fields = dict(_flat({"name": node.name, **node.props, "line": None}))
    for rule in fields.pop("logic.filters", ()):
        field = _RULE + rule["name"]
        fields[field] = one_or_all(filter(None, (fields.get(field), rule["expression"])))
    return fields | {"aliases": node.aliases, "sources": node.sources}


def _edge_fields(edge: Edge) -> dict[str, Any]:
    # Coverage follows from the logic, whose change is told on the table and its columns.
    untold = {"line": None, "coverage": None}
    declarations = [dict(_flat(to_builtins(each) | untold)) for each in edge.evidence]
    return {
        field: one_or_all(each[field] for each in declarations if field in each)
        for field in set().union(*declarations)
    }


def _flat(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        if isinstance(value, Mapping):
            yield from _flat(value, f"{prefix}{name}.")
        elif value is not None:
            yield f"{prefix}{name}", value


def _shown(value: Any) -> str:
    if value is None or value == []:
        return "(none)"
    if isinstance(value, list):
        return ", ".join(map(_shown, value))
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return " ".join(value.split()) if isinstance(value, str) else json.encode(value).decode()
