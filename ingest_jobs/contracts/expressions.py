"""Builds the plan's SQL as sqlglot trees, so that a name or a value never becomes syntax."""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

import sqlglot
from sqlglot import exp
from sqlglot.errors import ParseError, SqlglotError

from catalog.model.errors import BadInput

DIALECT = "spark"
FROM_CONTRACT = "from_contract"  # marks, in `meta`, the nodes of a contract's own SQL
_COMPOUND = (exp.Binary, exp.Unary, exp.Predicate)


def sql(template: str, **values: Any) -> exp.Expr:
    """Spark SQL in which each `:name` is replaced by an expression or a constant.

    >>> print(sql(":x > :least", x=column("a b"), least="O'Neill").sql("duckdb"))
    "a b" > 'O''Neill'
    """
    return filled(template, DIALECT, values)


def filled(template: str, dialect: str, values: Mapping[str, Any]) -> exp.Expr:
    def fill(node: exp.Expr) -> exp.Expr:
        if not isinstance(node, exp.Placeholder):
            return node
        value = exp.convert(values[node.name], copy=True)
        return exp.paren(value, copy=False) if isinstance(value, _COMPOUND) else value

    return _template(template, dialect).transform(fill)


def column(name: str, table: str | None = None) -> exp.Column:
    return exp.column(name, table=table, quoted=True)


def table(name: str, alias: str | None = None) -> exp.Table:
    return exp.table_(name, alias=alias, quoted=True)


def select(values: Mapping[str, exp.Expr], source: str, alias: str | None = None) -> exp.Select:
    """`SELECT value AS name, … FROM source`."""
    items = [
        value.copy()
        if isinstance(value, exp.Column) and value.name == name
        else exp.alias_(value, name, quoted=True)
        for name, value in values.items()
    ]
    # With no alias, Spark would read `FROM source WHERE (flag)` as giving it one.
    return exp.Select(expressions=items).from_(table(source, alias or source), copy=False)


def first_true(
    branches: Iterable[tuple[exp.Expr, Any]], otherwise: exp.Expr | None = None
) -> exp.Expr:
    """`CASE WHEN condition THEN value … ELSE otherwise END`."""
    ifs = [exp.If(this=when.copy(), true=exp.convert(then, copy=True)) for when, then in branches]
    fallback = otherwise.copy() if otherwise else None
    return exp.Case(ifs=ifs, default=fallback) if ifs else fallback or exp.null()


def any_of(conditions: Iterable[exp.Expr]) -> exp.Expr:
    listed = list(conditions)
    return exp.or_(*listed) if listed else exp.false()


def all_of(conditions: Iterable[exp.Expr]) -> exp.Expr:
    listed = list(conditions)
    return exp.and_(*listed) if listed else exp.true()


def count_where(condition: exp.Expr) -> exp.Expr:
    return sql("COUNT(CASE WHEN :condition THEN 1 END)", condition=condition)


def window(
    function: exp.Expr, partition: Iterable[str], order: Iterable[tuple[str, bool]] = ()
) -> exp.Window:
    """`order` pairs each column with whether it descends. NULL always comes last."""
    terms = [exp.Ordered(this=column(name), desc=down, nulls_first=False) for name, down in order]
    return exp.Window(
        this=function,
        partition_by=[column(name) for name in partition],
        order=exp.Order(expressions=terms) if terms else None,
    )


def union_all(queries: Iterable[exp.Query]) -> exp.Query:
    first, *rest = queries
    return exp.union(first, *rest, distinct=False) if rest else first


def parse(text: str, dialect: str = DIALECT) -> exp.Expr:
    """One statement or expression from a contract: in `dialect`, or failing that in DuckDB's."""
    try:
        return _parse_one(text, dialect)
    except SqlglotError as error:
        try:
            return _parse_one(text, "duckdb")
        except SqlglotError:
            raise BadInput(f"the SQL cannot be parsed{_place(error)}") from error


def _parse_one(text: str, dialect: str) -> exp.Expr:
    parsed = sqlglot.parse(text, dialect)
    statements = [each for each in parsed if each and not isinstance(each, exp.Semicolon)]
    if len(statements) != 1:
        raise BadInput(f"the SQL holds {len(statements)} statements, and must hold one")
    for node in statements[0].find_all(exp.Func):
        node.meta[FROM_CONTRACT] = True
    return statements[0]


def _place(error: SqlglotError) -> str:
    if isinstance(error, ParseError) and error.errors:
        return f" near '{error.errors[0]['highlight']}', on its line {error.errors[0]['line']}"
    return ""


@cache
def _template(text: str, dialect: str) -> exp.Expr:
    return sqlglot.parse_one(text, dialect)
