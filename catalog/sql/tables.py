"""The tables that SQL names, which can often be told where its column lineage cannot."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from sqlglot import TokenType, exp

from catalog.model.ids import fold
from catalog.sql.parse import dialect_named, guarded, parse
from catalog.sql.relation import Untraceable

_BEFORE_A_TABLE = {TokenType.FROM, TokenType.JOIN, TokenType.UPDATE, TokenType.USING}
_GENERATORS = (exp.GenerateSeries, exp.Explode, exp.Unnest, exp.Inline, exp.XMLTable, exp.JSONTable)
_MAKES_ROWS = re.compile(
    r"range|generate_subscripts|flatten|(string|split|regexp_split)_to_table|regexp_matches"
    r"|jsonb?_(each|array_elements|object_keys|to_record|tree|path_query)\w*"
)


class NamedTables(NamedTuple):
    names: tuple[str, ...]  # dotted, without quotes
    complete: bool  # False if the SQL may read others


@lru_cache(maxsize=1024)
def tables_named(sql: str, dialect: str | None) -> NamedTables:
    """The tables that statements or an expression read, without those that they make.

    >>> tables_named("CREATE VIEW v AS SELECT * FROM a.b; SELECT * FROM v, c", "spark")
    NamedTables(names=('a.b', 'c'), complete=True)
    >>> tables_named("SELEC x FROM a.b (((", "spark")
    NamedTables(names=('a.b',), complete=False)
    """
    try:
        statements = parse(sql, dialect)
    except Untraceable:
        statements = ()
    if not statements or any(isinstance(each, exp.Command) for each in statements):
        names = (".".join(parts) for parts in qualified_names(sql, dialect))
        return NamedTables(tuple(dict.fromkeys(names)), complete=False)
    tables = [table for each in statements for table in tables_read(each)]
    named = list(filter(is_named, tables))
    made = {fold(dotted(each)) for each in named if _is_created(each)}
    names = (name for name in dict.fromkeys(map(dotted, named)) if fold(name) not in made)
    return NamedTables(tuple(names), complete=len(named) == len(tables))


def tables_read(tree: exp.Expr) -> Iterator[exp.Table]:
    """Where a tree names data from outside it: no CTE, and no function that only makes rows."""
    for node in tree.find_all(exp.Table):
        if not makes_rows(node.this) and not cte_of(node):
            yield node


def makes_rows(call: exp.Expr | None) -> bool:
    """Whether this is a table function that reads nothing but its arguments."""
    if isinstance(call, exp.Anonymous):
        return _MAKES_ROWS.fullmatch(fold(call.name)) is not None
    return isinstance(call, _GENERATORS)


def is_named(table: exp.Table) -> bool:
    """False for a function or a parameter."""
    return isinstance(table.this, exp.Identifier | exp.Dot)


def dotted(table: exp.Table) -> str:
    return ".".join(part.name for part in table.parts)


def qualified_names(sql: str, dialect: str | None) -> Iterator[list[str]]:
    """The parts of each `schema.table` after FROM or JOIN, in SQL that need not parse."""
    try:
        with guarded():
            tokens = dialect_named(dialect).tokenize(sql)
    except Untraceable:
        return
    kinds = [token.token_type for token in tokens] + [None] * 2
    for start in (at + 1 for at, kind in enumerate(kinds) if kind in _BEFORE_A_TABLE):
        end = start
        while end + 2 < len(tokens) and kinds[end + 1] is TokenType.DOT:
            end += 2
        parts = [token.text for token in tokens[start : end + 1 : 2]]
        if TokenType.STRING not in kinds[start : end + 1] and len(parts) in (2, 3):
            yield parts


def cte_of(table: exp.Table) -> exp.CTE | None:
    """A CTE is seen by its query, by the CTEs after it and, if recursive, by itself."""
    name = fold(table.name)
    inner: exp.Expr = table
    while not table.db and (outer := inner.parent):
        visible: list[exp.CTE] = []
        if isinstance(outer, exp.With):
            is_own = isinstance(inner, exp.CTE) and is_recursive(inner)
            visible = outer.expressions[: (inner.index or 0) + is_own]
        elif (clause := outer.args.get("with_")) and clause is not inner:
            visible = clause.expressions
        for cte in reversed(visible):
            if fold(cte.alias) == name:
                return cte
        inner = outer
    return None


def is_recursive(cte: exp.CTE) -> bool:
    """Whether its own name means itself inside it, which takes a UNION."""
    marked = cte.meta.get("recursive") or (cte.parent and cte.parent.args.get("recursive"))
    return bool(marked) and isinstance(cte.this, exp.SetOperation)


def _is_created(table: exp.Table) -> bool:
    target = table.parent if isinstance(table.parent, exp.Schema) else table
    return isinstance(target.parent, exp.Create | exp.Insert) and target.arg_key == "this"
