"""Takes each transformation apart into what it does to columns and what it does to rows.

Column lineage abridges long formulas and leaves out how tables are joined, so two contracts with
equal lineage can still differ. Their steps, in this form, cannot.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.normalize_identifiers import normalize_identifiers

from catalog.model.ids import fold
from catalog.olc.columns.steps import DIALECT
from catalog.olc.contract import Contract
from catalog.olc.transformations import Transformation
from catalog.olc.yaml_file import FieldPath

_MAKE_ONE_COLUMN = "derive lookup coalesce split map_values json_extract bucket date_diff"
_WORD = re.compile(r"\w+")
_WINDOW = re.compile(r"\bOVER\b")


class StepEffect(NamedTuple):
    path: FieldPath
    kind: str
    columns: dict[str, str]  # each column that it writes, folded, with how
    rows: str | None = None  # all the rest, which may bear on every column
    phase: str = "post"


class Placed(NamedTuple):
    """A part of a step, with what ran before it and bears on it: a moved step is another step."""

    text: str
    phase: str
    after: tuple[str, ...]


def steps_of(contract: Contract) -> list[StepEffect]:
    """In the order in which they run."""
    numbered = sorted(enumerate(contract.transformations), key=lambda each: each[1].phase != "pre")
    return [step for index, each in numbered for step in _steps(each, ("transformations", index))]


def placed(steps: list[StepEffect], index: int, text: str) -> Placed:
    earlier = steps[:index]
    after = [
        f"{name} {how}"
        for step in earlier
        for name, how in step.columns.items()
        if fold(how) != name and mentions(text, {name})
    ]
    if _WINDOW.search(text):  # Its value depends on which rows are left.
        after += [step.rows for step in earlier if step.rows]
    return Placed(text, steps[index].phase, tuple(sorted(after, key=lambda each: each.split()[0])))


def mentions(text: str, names: set[str]) -> bool:
    folded = fold(text)
    words = set(_WORD.findall(folded))
    return any(name in words if _WORD.fullmatch(name) else name in folded for name in names)


def canonical_sql(sql: str) -> str:
    """The same for SQL that differs only in layout, comments and letter case."""
    tree = _parsed(sql)
    return tree.sql(DIALECT, comments=False) if tree else sql.strip()


def _steps(step: Transformation, path: FieldPath) -> Iterator[StepEffect]:
    if step.model_extra:
        yield StepEffect(path, "unknown", {}, repr(step.model_extra))
    for kind in step.kinds:
        if kind == "sql":
            columns, rows = _query_parts(step.sql or "")
        else:
            columns, rows = _parts(kind, getattr(step, kind).model_dump(), step)
        yield StepEffect(
            (*path, kind), kind, columns, rows and f"{step.phase} {kind} {rows}", step.phase
        )


def _parts(
    kind: str, settings: dict[str, Any], step: Transformation
) -> tuple[dict[str, str], str | None]:
    if "sql" in settings:
        settings["sql"] = canonical_sql(settings["sql"])
    made: dict[str, Any]
    rows = None
    if kind in _MAKE_ONE_COLUMN.split():
        name = settings.pop("output", None) or settings["field"]
        made = {name: list(settings.values())}
    elif kind in ("trim", "lower", "upper"):
        made = {name: (name, settings.get("side")) for name in settings["fields"]}
    elif kind == "cast":
        made = {name: (name, type_) for name, type_ in settings["columns"].items()}
    elif kind == "rename" and step.rename:
        made = {new: old for old, new in step.rename.pairs.items()}
    elif kind in ("select", "drop"):
        made = {}  # What these leave out shows in the lineage.
    elif kind == "rollup":
        made = {name: canonical_sql(sql) for name, sql in settings.pop("aggregations").items()}
        rows = repr(list(settings.values()))
    elif kind == "join":
        prefix, defaults = settings.pop("prefix") or "", settings.pop("defaults")
        made = {prefix + name: (name, defaults.get(name)) for name in settings.pop("fields")}
        rows = repr(list(settings.values()))
    else:
        made, rows = {}, repr(list(settings.values()))
    return {fold(name): f"{kind} {how}" for name, how in made.items()}, rows


def _query_parts(sql: str) -> tuple[dict[str, str], str | None]:
    query = _parsed(sql)
    if not isinstance(query, exp.Select) or _rows_depend_on_the_select_list(query):
        return {}, canonical_sql(sql)
    named = [each for each in query.expressions if each.output_name and not each.is_star]
    columns = {
        fold(each.output_name): each.unalias().sql(DIALECT, comments=False) for each in named
    }
    for each in named:
        each.pop()
    rest = query.sql(DIALECT, comments=False)
    return columns, None if rest in ("SELECT FROM source", "SELECT * FROM source") else rest


def _rows_depend_on_the_select_list(query: exp.Select) -> bool:
    explodes = any(each.find(exp.Explode) for each in query.expressions)
    return explodes or bool(query.args.get("distinct"))


def _parsed(sql: str) -> exp.Expr | None:
    try:
        statements = [each for each in sqlglot.parse(sql, DIALECT) if each]
        return normalize_identifiers(statements[0], DIALECT) if len(statements) == 1 else None
    except (SqlglotError, RecursionError, AttributeError, IndexError, TypeError):
        return None  # Then it is compared as text.
