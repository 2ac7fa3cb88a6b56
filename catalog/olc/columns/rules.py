"""The checks by which a contract quarantines rows, and the columns that each one reads."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from catalog.olc.columns.fingerprints import DIALECT
from catalog.olc.columns.types import is_parsed
from catalog.olc.contract import Contract, FieldDefinition
from catalog.olc.quality import Labels, RowRule
from catalog.olc.yaml_file import FieldPath
from catalog.sql.relation import Relation, Untraceable
from catalog.sql.trace import trace_expression


class Check(NamedTuple):
    name: str  # as a run counts the rows that it removes
    field: FieldPath
    expression: str
    columns: tuple[str, ...]
    linked: tuple[tuple[str, str], ...] = ()  # (link, column)
    phase: str | None = None  # with none, it is about the table's column as that ends up
    cast: str | None = None  # the type that a value must convert to
    doubt: str | None = None
    is_sql: bool = False  # `expression` is as the contract writes it


def checks(contract: Contract) -> Iterator[Check]:
    for index, column in enumerate(contract.model.fields):
        path = ("model", "fields", index)
        yield from _constraints(column, path, contract.quality.enforce_required)
        for number, rule in enumerate(column.rules):
            yield from _rule(rule, (*path, "rules", number))
    for index, rule in enumerate(contract.quality.row_rules):
        yield from _rule(rule, ("quality", "row_rules", index))
    fact = contract.materialization.fact
    for earlier, later in pairwise(fact.milestone_dates if fact else ()):
        where = ("materialization", "fact", "milestone_dates")
        yield Check(f"{later}_milestone", where, f"{earlier} <= {later}", (earlier, later))


def _constraints(
    column: FieldDefinition, path: FieldPath, enforce_required: bool
) -> Iterator[Check]:
    name = column.name

    def check(kind: str, key: str, expression: str, cast: str | None = None) -> Check:
        return Check(f"{name}_{kind}", (*path, key), expression, (name,), cast=cast)

    if is_parsed(column.type):
        yield check("type", "type", f"CAST({name} AS {column.type})", column.type)
    if enforce_required and (column.required or column.nullable is False):
        yield check("required", "required", f"{name} IS NOT NULL")
    if column.accepted_values is not None:
        yield check("accepted_values", "accepted_values", _among(name, column.accepted_values))
    if column.min is not None or column.max is not None:
        key = "max" if column.min is None else "min"
        yield check("range", key, _between(name, column.min, column.max))
    if column.max_length is not None:
        yield check("max_length", "max_length", f"LENGTH({name}) <= {column.max_length}")


def _rule(rule: RowRule, path: FieldPath) -> Iterator[Check]:
    def check(
        labels: Labels, kind: str, expression: str, *columns: str, linked: tuple[str, ...] = ()
    ) -> Iterator[Check]:
        if _removes_rows(labels.severity or rule.severity):
            name = labels.name or rule.name or f"{columns[0]}_{kind}"
            keys = tuple((linked[0], key) for key in linked[1:])
            phase = rule.phase if "phase" in rule.model_fields_set else None
            yield Check(name, path, expression, columns, keys, phase)

    if rule.sql and _removes_rows(rule.severity):
        columns, linked, doubt = _read_by(rule.sql)
        name = rule.name or rule.sql
        yield Check(name, path, rule.sql, columns, linked, rule.phase, doubt=doubt, is_sql=True)
    for group in rule.not_null:
        for name in group.fields:
            yield from check(group, "not_null", f"{name} IS NOT NULL", name)
    if values := rule.accepted_values:
        yield from check(
            values, "accepted_values", _among(values.field, values.values), values.field
        )
    if regex := rule.regex_match:
        yield from check(
            regex, "regex_match", f"{regex.field} RLIKE {regex.pattern!r}", regex.field
        )
    if limits := rule.range:
        text = _between(limits.field, limits.min, limits.max, limits.inclusive)
        yield from check(limits, "range", text, limits.field)
    if key := rule.referential_integrity:
        text = f"{key.field} IN (SELECT {key.key} FROM {key.reference})"
        yield from check(
            key, "referential_integrity", text, key.field, linked=(key.reference, key.key)
        )
    if life := rule.lifecycle_window:
        text = (
            f"{life.event_ts} BETWEEN {life.start_field} AND {life.end_field} of {life.reference}"
        )
        window = (life.reference, life.reference_key, life.start_field, life.end_field)
        yield from check(
            life, "lifecycle_window", text, life.event_key, life.event_ts, linked=window
        )


def _removes_rows(severity: str | None) -> bool:
    return severity not in ("warning", "warn", "info")


@lru_cache(maxsize=4096)
def _read_by(sql: str) -> tuple[tuple[str, ...], tuple[tuple[str, str], ...], str | None]:
    """A condition's own columns, those of other tables, and why they are unknown if they are."""
    own = Relation.of_table("source", complete=False)
    try:
        inputs = trace_expression(sql, DIALECT, {"source": own}).inputs
    except Untraceable as reason:
        return (), (), str(reason)
    return (
        tuple(each.column for each in inputs if each.table == "source"),
        tuple((each.table, each.column) for each in inputs if each.table != "source"),
        None,
    )


def _among(name: str, values: tuple[object, ...]) -> str:
    return f"{name} IN ({', '.join(map(repr, values))})"


def _between(name: str, low: object, high: object, inclusive: bool = True) -> str:
    equal = "=" if inclusive else ""
    bounds = ((">", low), ("<", high))
    return " AND ".join(f"{name} {sign}{equal} {at}" for sign, at in bounds if at is not None)
