"""Finds the fields that a report's JSON names, in the query language that all its parts share."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from catalog.sources.power_bi.layout import literal_text

_KINDS = ("Column", "Measure", "Hierarchy", "HierarchyLevel")
_COUNTS = (2, 5)  # of the numbers by which aggregates go


class Mention(NamedTuple):
    table: str
    name: str  # of a column, a measure or a hierarchy
    kind: str
    level: str | None = None
    date_column: str | None = None  # the one whose hidden date table has it
    aggregate: str | None = None  # `count` or `other`
    is_selective: bool = False  # it formats only some of the data, which may no longer be shown


def mentions(part: Any) -> Iterator[Mention]:
    """In the order in which they are written."""
    pending: list[tuple[Any, Mapping[str, str], str | None, bool]] = [(part, {}, None, False)]
    while pending:
        value, aliases, aggregate, is_selective = pending.pop()
        if isinstance(value, list):
            pending += [(each, aliases, aggregate, is_selective) for each in reversed(value)]
        elif isinstance(value, dict):
            if isinstance(tables := value.get("From"), list):
                aliases = {**aliases, **{_text(e, "Name"): _text(e, "Entity") for e in tables}}
            if "Function" in value and "Expression" in value:
                aggregate = "count" if value["Function"] in _COUNTS else "other"
            kind = next((each for each in _KINDS if isinstance(value.get(each), dict)), None)
            if kind and (found := _mention(kind, value[kind], aliases)):
                yield found._replace(aggregate=aggregate, is_selective=is_selective)
            else:  # A selector says only which data points are formatted.
                inner = [each for key, each in value.items() if key != "selector"]
                pending.append((inner, aliases, aggregate, is_selective or "selector" in value))


def chosen(card: Mapping[str, Any]) -> list[str]:
    """The values that a filter keeps, if it lists them."""
    conditions = _at(card, "filter", "Where")
    rows = (
        _at(conditions[0], "Condition", "In", "Values")
        if isinstance(conditions, list) and conditions
        else None
    )
    cells = (
        [e for row in rows if isinstance(row, list) for e in row] if isinstance(rows, list) else []
    )
    return [literal_text(_text(each, "Literal", "Value")) for each in cells]


def _mention(kind: str, field: Any, aliases: Mapping[str, str]) -> Mention | None:
    level = None
    if kind == "HierarchyLevel":
        kind, level, field = (
            "Hierarchy",
            _text(field, "Level"),
            _at(field, "Expression", "Hierarchy"),
        )
    varied = _at(field, "Expression", "PropertyVariationSource")
    source = _at(varied or field, "Expression", "SourceRef")
    table = _text(source, "Entity") or aliases.get(_text(source, "Source"))
    name = _text(field, "Hierarchy" if kind == "Hierarchy" else "Property")
    return (
        Mention(table, name, kind, level, _text(varied, "Property") or None)
        if table and name
        else None
    )


def _at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _text(value: Any, *keys: str) -> str:
    return found if isinstance(found := _at(value, *keys), str) else ""
