"""Where engines differ in what a name means, and in what they call a column that has no alias."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import count

from sqlglot import ErrorLevel, exp
from sqlglot.dialects.dialect import Dialect

from catalog.model.ids import fold
from catalog.model.secrets import redact
from catalog.sql.relation import Column


@dataclass(frozen=True)
class NameRules:
    lateral_aliases: bool = False  # the select list and WHERE can use the select list's aliases
    alias_wins: tuple[str, ...] = ()  # the clauses in which an alias hides a table's column
    row_values: bool = False  # a table's name alone is its whole row
    row_wins: bool = False  # even if a column has that name
    element_fields: bool = False  # UNNEST brings the fields of an array's structs into scope
    method_calls: bool = False  # `email.upper()`
    lower_case: bool = False  # a name with no quotes is stored in lower case
    using_in_place: bool = False  # `*` leaves a USING column where it is, and not first
    numbers_duplicates: bool = False  # `id, id` is stored as `id, id_1`
    values_column: tuple[str, int] = ("column", 1)  # the first column of VALUES
    dollar_positions: bool = False  # `$1` is a column, and not a parameter
    unaliased: str = "text"  # how an expression is named: see `output_name`
    pseudocolumns: tuple[str, ...] = ()


_LATE = ("group", "having", "qualify", "order")
_POSTGRES = NameRules(
    row_values=True,
    lower_case=True,
    unaliased="postgres",
    pseudocolumns=("ctid", "tableoid", "xmin", "xmax", "user", "current_role", "current_schema"),
)
_DUCKDB = NameRules(
    lateral_aliases=True,
    row_values=True,
    method_calls=True,
    using_in_place=True,
    numbers_duplicates=True,
    values_column=("col", 0),
    unaliased="duckdb",
    pseudocolumns=("rowid",),
)
_SPARK = NameRules(
    lateral_aliases=True, values_column=("col", 1), unaliased="spark", pseudocolumns=("_metadata",)
)
# By sqlglot's class. A dialect that is not listed follows the one from which it derives.
_RULES = {
    "Dialect": NameRules(lateral_aliases=True),
    "Athena": NameRules(unaliased="_col"),
    "BigQuery": NameRules(
        alias_wins=_LATE, row_values=True, row_wins=True, element_fields=True, unaliased="bigquery"
    ),
    "ClickHouse": NameRules(lateral_aliases=True, alias_wins=("select", "where", *_LATE)),
    "Databricks": _SPARK,
    "DuckDB": _DUCKDB,
    "Hive": NameRules(unaliased="_c"),
    "MySQL": NameRules(values_column=("column_", 0)),
    "Oracle": NameRules(),
    "Postgres": _POSTGRES,
    "Presto": NameRules(unaliased="_col"),
    "Redshift": replace(_POSTGRES, lateral_aliases=True, row_values=False),
    # Contracts are written in Spark's SQL, and DuckDB runs them too.
    "Spark2": replace(_SPARK, row_values=True, method_calls=True),
    "Snowflake": NameRules(lateral_aliases=True, dollar_positions=True),
    "SQLite": NameRules(lateral_aliases=True, using_in_place=True, pseudocolumns=("rowid",)),
    "TSQL": NameRules(),
}
_POSTGRES_TYPES = {
    "int": "int4",
    "smallint": "int2",
    "bigint": "int8",
    "boolean": "bool",
    "char": "bpchar",
    "real": "float4",
    "double precision": "float8",
    "decimal": "numeric",
}
_POSTGRES_FORMS: dict[type[exp.Expr], str] = {
    exp.Array: "array",
    exp.Tuple: "row",
    exp.AtTimeZone: "timezone",
}
_POSTGRES_TRIMS = {"LEADING": "ltrim", "TRAILING": "rtrim"}
_WRAPPERS = (exp.Paren, exp.Window, exp.Filter, exp.WithinGroup, exp.IgnoreNulls, exp.Collate)


def rules_of(dialect: Dialect) -> NameRules:
    return _rules_of(type(dialect))


@cache
def _rules_of(kind: type[Dialect]) -> NameRules:
    rules = next(_RULES[each.__name__] for each in kind.__mro__ if each.__name__ in _RULES)
    return replace(rules, pseudocolumns=(*rules.pseudocolumns, *map(fold, kind.PSEUDOCOLUMNS)))


def stored_name(name: exp.Expr, dialect: Dialect) -> str:
    folds = rules_of(dialect).lower_case and not name.args.get("quoted")
    return name.name.lower() if folds else name.name


def output_name(item: exp.Expr, position: int, unnamed: Iterator[int], dialect: Dialect) -> str:
    """What the engine calls an item of a select list. `unnamed` counts those with no name."""
    if isinstance(item, exp.Alias):
        return stored_name(item.args["alias"], dialect)
    if (name := _referenced(item)) is not None:
        return stored_name(name, dialect)
    match style := rules_of(dialect).unaliased:
        case "postgres":
            return _postgres_name(item, dialect) or _postgres_fallback(item, dialect)
        case "duckdb":
            return redact(_duckdb_name(_text(item, dialect)))
        case "bigquery":
            return f"f{next(unnamed)}_"
        case "_c" | "_col":
            return f"{style}{position}"
        case "spark" if isinstance(item, exp.Cast) and (name := _referenced(item.this)):
            return name.name
    return redact(_text(item, dialect))


def numbered(columns: list[Column]) -> list[Column]:
    """As DuckDB tells apart the columns that have one name."""
    taken: set[str] = set()
    result = []
    for column in columns:
        name, numbers = column.name, count(1)
        while fold(name) in taken:
            name = f"{column.name}_{next(numbers)}"
        taken.add(fold(name))
        result.append(column._replace(name=name))
    return result


def function_name(call: exp.Expr, dialect: Dialect) -> str:
    """As it was written, which the parser's name for it may not be."""
    written = call.name if isinstance(call, exp.Anonymous) else call.meta.get("name")
    return fold(written or _text(call, dialect).partition("(")[0])


def _referenced(node: exp.Expr) -> exp.Expr | None:
    """The last name of `t.a` or `(t.address).city`."""
    while isinstance(node, exp.Paren):
        node = node.this
    name = node.this if isinstance(node, exp.Column) else node.args.get("expression")
    is_reference = isinstance(node, exp.Column | exp.Dot) and isinstance(name, exp.Identifier)
    return name if is_reference else None


def _postgres_name(node: exp.Expr | None, dialect: Dialect) -> str | None:
    """The name of the column or the function at the heart of an expression, if it has one."""
    if node is None:
        return None
    if (name := _referenced(node)) is not None:
        return stored_name(name, dialect)
    match node:
        case exp.Subquery() if isinstance(query := node.unnest(), exp.Query) and query.selects:
            return output_name(query.selects[0], 0, count(), dialect)
        case exp.Case():
            return _postgres_name(node.args.get("default"), dialect)
        case exp.Dot():
            return _postgres_name(node.expression, dialect)
        case exp.Trim() if "name" not in node.meta:
            return _POSTGRES_TRIMS.get(node.text("position").upper(), "btrim")
        case _ if isinstance(node, (exp.Cast, exp.Bracket, *_WRAPPERS)) and "name" not in node.meta:
            return _postgres_name(node.this, dialect)
    is_call = isinstance(node, exp.Func) and not isinstance(node, exp.Binary)
    if type(node) not in _POSTGRES_FORMS and (is_call or "name" in node.meta):
        called = function_name(node, dialect)
        return called if called.isidentifier() else None
    return _POSTGRES_FORMS.get(type(node))


def _postgres_fallback(node: exp.Expr, dialect: Dialect) -> str:
    while isinstance(node, exp.Paren):
        node = node.this
    if isinstance(node, exp.Cast):
        type_ = fold(_text(node.to, dialect)).partition("(")[0].removesuffix("[]")
        return _POSTGRES_TYPES.get(type_, type_)
    return node.key if isinstance(node, exp.Case | exp.Interval) else "?column?"


def _duckdb_name(text: str) -> str:
    import duckdb

    try:
        return duckdb.SQLExpression(text).get_name()  # This only parses it.
    except duckdb.Error:
        return text


def _text(node: exp.Expr, dialect: Dialect) -> str:
    return node.sql(dialect, comments=False, unsupported_level=ErrorLevel.IGNORE)
