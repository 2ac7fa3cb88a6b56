"""How a node or an edge differs from what it was, one field at a time."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Annotated, Any

from msgspec import Struct, json, to_builtins

from catalog.model.graph import Edge, Node
from catalog.model.props import PROPERTIES, Effect
from catalog.model.wording import first_few

VERIFIED_AT = "verification.at"
_FIELDS_IN_A_MESSAGE = 6
_RULE = "rule "
_LAYOUT = {"line": None, "sql": None}
# The fields that are not whole properties: parts of one, and those of a node or an edge itself.
_EFFECTS = {
    "details.strategy": Effect.DATA,
    VERIFIED_AT: Effect.BOOKKEEPING,
    "aliases": Effect.BOOKKEEPING,
    **dict.fromkeys(("sources", "source", "field", "row", "inferred"), Effect.LOCATION),
}


class FieldChange(Struct, frozen=True):
    """None is a value that was not set."""

    field: Annotated[str, "Such as `type` or `slo.freshness.max_delay_minutes`."]
    before: Annotated[Any, "Null if it was not set."]
    after: Annotated[Any, "Null if it is no longer set."]

    def __str__(self) -> str:
        return f"{self.field}: {_shown(self.before)} → {_shown(self.after)}"

    @property
    def bookkeeping(self) -> bool:
        return self._effect in (Effect.BOOKKEEPING, Effect.LOCATION)

    @property
    def only_moves(self) -> bool:
        return self._effect is Effect.LOCATION

    @property
    def shapes_the_data(self) -> bool:
        return self._effect is Effect.DATA

    @property
    def _effect(self) -> Effect:
        name = "logic" if self.rule else self.field.partition(".")[0]
        if name == "slo" and ".level" in self.field:
            return Effect.BOOKKEEPING
        declared = PROPERTIES[name].effect if name in PROPERTIES else Effect.DESCRIPTION
        return _EFFECTS.get(self.field, declared)

    @property
    def rule(self) -> str | None:
        """The name of the filter or rule, if this is one."""
        return self.field.removeprefix(_RULE) if self.field.startswith(_RULE) else None


def node_differences(before: Node, after: Node) -> list[FieldChange]:
    return _differences(_node_fields(before), _node_fields(after))


def edge_differences(before: Edge, after: Edge) -> list[FieldChange]:
    return _differences(_edge_fields(before), _edge_fields(after))


def coverage_differences(before: Edge, after: Edge) -> list[FieldChange]:
    old, new = (
        [to_builtins(e.coverage) for e in it.evidence if e.coverage] for it in (before, after)
    )
    return _differences({"coverage": one_or_all(old)}, {"coverage": one_or_all(new)})


def summarize(fields: Iterable[FieldChange]) -> str:
    """The first few changes, those that affect the data first, and a count of the rest."""
    fields = sorted(fields, key=lambda each: not each.shapes_the_data)
    fields = [each for each in fields if not each.bookkeeping] or fields
    return first_few([str(each) for each in fields], _FIELDS_IN_A_MESSAGE, "; ")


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
    logic = {**node.props.get("logic", {}), "fingerprints": None, "definitions": None}
    fields = dict(_flat({"name": node.name, **node.props, **_LAYOUT, "logic": logic}))
    for rule in fields.pop("logic.filters", ()):
        field = _RULE + rule["name"]
        fields[field] = one_or_all(filter(None, (fields.get(field), rule["expression"])))
    return fields | {"aliases": node.aliases, "sources": node.sources}


def _edge_fields(edge: Edge) -> dict[str, Any]:
    # Coverage follows from the logic, whose change is logged on the table and its columns.
    ignored = {"line": None, "coverage": None}
    declarations = [
        {"correction": each.row} if each.by else dict(_flat(to_builtins(each) | ignored))
        for each in edge.evidence
    ]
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
