"""Builds the plan's SQL as sqlglot trees, so that a name or a value never becomes syntax."""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

import sqlglot
from sqlglot import exp

from catalog.model.errors import BadInput
from catalog.sql.parse import parse_one
from catalog.sql.relation import Untraceable
from catalog.sql.tables import cte_of

DIALECT = "spark"
MAX_CHAINED_CTES = 400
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
        statement = parse_one(text, dialect).copy()
    except Untraceable as reason:
        try:
            statement = parse_one(text, "duckdb").copy()
        except Untraceable:
            raise BadInput(str(reason)) from None
    _refuse_long_chains(statement)
    for node in statement.find_all(exp.Func):
        node.meta[FROM_CONTRACT] = True
    return statement


def _refuse_long_chains(statement: exp.Expr) -> None:
    """Planning follows a chain of CTEs by recursion, in time that grows as its square."""
    lengths: dict[int, int] = {}
    for cte in statement.find_all(exp.CTE, bfs=False):
        read = (lengths.get(id(cte_of(table)), 0) for table in cte.find_all(exp.Table))
        lengths[id(cte)] = 1 + max(read, default=0)
        if lengths[id(cte)] > MAX_CHAINED_CTES:
            raise BadInput(
                f"the SQL has a chain of CTEs, each reading the last, that is over the limit of "
                f"{MAX_CHAINED_CTES}. Split it into several `sql` steps"
            )


@cache
def _template(text: str, dialect: str) -> exp.Expr:
    return sqlglot.parse_one(text, dialect)
