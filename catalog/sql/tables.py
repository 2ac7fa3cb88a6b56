"""The tables that SQL names, which can often be told where its column lineage cannot."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import NamedTuple

import sqlglot
from sqlglot import TokenType, exp
from sqlglot.errors import SqlglotError

from catalog.model.ids import fold

_BEFORE_A_TABLE = {TokenType.FROM, TokenType.JOIN, TokenType.UPDATE, TokenType.USING}
_NAMES = (exp.Identifier, exp.Dot)
_READS_NO_DATA = (exp.GenerateSeries, exp.Explode)


class NamedTables(NamedTuple):
    names: tuple[str, ...]  # dotted, without quotes
    complete: bool  # False if the SQL may read others


@lru_cache(maxsize=1024)
def tables_named(sql: str, dialect: str) -> NamedTables:
    """The tables that statements or an expression read, without those that they make.

    >>> tables_named("CREATE VIEW v AS SELECT * FROM a.b; SELECT * FROM v, c", "spark")
    NamedTables(names=('a.b', 'c'), complete=True)
    >>> tables_named("SELEC x FROM a.b (((", "spark")
    NamedTables(names=('a.b',), complete=False)
    """
    try:
        statements = parse_quietly(sql, dialect)
    except (SqlglotError, RecursionError, AttributeError, IndexError, TypeError):
        statements = []
    if not statements or any(isinstance(each, exp.Command) for each in statements):
        names = (".".join(parts) for parts in qualified_names(sql, dialect))
        return NamedTables(tuple(dict.fromkeys(names)), complete=False)
    tables = [table for each in statements for table in each.find_all(exp.Table)]
    named = [each for each in tables if isinstance(each.this, _NAMES) and not is_cte(each)]
    made = {fold(_dotted(each)) for each in named if _is_created(each)}
    return NamedTables(
        tuple(name for name in dict.fromkeys(map(_dotted, named)) if fold(name) not in made),
        all(isinstance(each.this, _NAMES + _READS_NO_DATA) for each in tables),
    )


def qualified_names(sql: str, dialect: str) -> Iterator[list[str]]:
    """The parts of each `schema.table` after FROM or JOIN, in SQL that need not parse."""
    try:
        tokens = sqlglot.tokenize(sql, dialect)
    except SqlglotError:
        return
    kinds = [token.token_type for token in tokens] + [None] * 2
    for start in (at + 1 for at, kind in enumerate(kinds) if kind in _BEFORE_A_TABLE):
        end = start
        while end + 2 < len(tokens) and kinds[end + 1] is TokenType.DOT:
            end += 2
        parts = [token.text for token in tokens[start : end + 1 : 2]]
        if TokenType.STRING not in kinds[start : end + 1] and len(parts) in (2, 3):
            yield parts


def is_cte(table: exp.Table) -> bool:
    """A CTE is seen by its query, by the CTEs after it and, if recursive, by itself."""
    name, inner = fold(table.name), table.parent
    came_from: exp.Expr = table
    while inner is not None and not table.db:
        if isinstance(inner, exp.With):
            ctes = inner.expressions[: None if inner.recursive else came_from.index]
        else:
            clauses = (each for each in inner.iter_expressions() if isinstance(each, exp.With))
            ctes = [cte for each in clauses if each is not came_from for cte in each.expressions]
        if any(fold(cte.alias) == name for cte in ctes):
            return True
        came_from, inner = inner, inner.parent
    return False


def parse_quietly(sql: str, dialect: str) -> list[exp.Expr]:
    with parser_silenced():
        return [statement for statement in sqlglot.parse(sql, dialect) if statement]


@contextmanager
def parser_silenced() -> Iterator[None]:
    """sqlglot logs the text of a statement that it does not know, such as CREATE SECRET."""

    def drop(_: logging.LogRecord) -> bool:
        return False

    logger = logging.getLogger("sqlglot")
    logger.addFilter(drop)
    try:
        yield
    finally:
        logger.removeFilter(drop)


def _dotted(table: exp.Table) -> str:
    return ".".join(part.name for part in table.parts)


def _is_created(table: exp.Table) -> bool:
    target = table.parent if isinstance(table.parent, exp.Schema) else table
    return isinstance(target.parent, exp.Create | exp.Insert) and target.arg_key == "this"
