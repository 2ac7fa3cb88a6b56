"""The one place where users' SQL is parsed, and where the parser's failures become messages."""

import logging
from bisect import bisect
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from functools import cache, lru_cache
from itertools import pairwise

from sqlglot import Token, TokenType, exp
from sqlglot.dialects.dialect import Dialect, Dialects
from sqlglot.errors import ParseError, SqlglotError

from catalog.model import platforms
from catalog.model.errors import UnknownValue
from catalog.sql.relation import Untraceable

_HAS_JSON_ARROW = ("duckdb", "mysql", "postgres", "redshift", "sqlite")
_IMPLIES_RECURSIVE = ("oracle", "snowflake", "sqlite", "tsql")


@cache
def dialect_named(name: str | None) -> Dialect:
    """None is plain SQL. Raises Untraceable."""
    try:
        return Dialect.get_or_raise(name)
    except ValueError:
        raise Untraceable(f"the SQL dialect '{name}' is unknown") from None


def known_dialect(name: str | None) -> str | None:
    """A dialect as a user spells it, under the parser's name for it."""
    if not name:
        return None
    platform = platforms.canonical(name)
    dialect = "tsql" if platform == "sqlserver" else platform
    if dialect not in (valid := [each.value for each in Dialects if each.value]):
        raise UnknownValue("SQL dialect", name, valid)
    return dialect


@lru_cache(maxsize=128)  # One text is traced, fingerprinted and searched for tables.
def parse(sql: str, dialect: str | None) -> tuple[exp.Expr, ...]:
    """The statements of a text. Callers share the trees, so must copy one to change it.

    Raises Untraceable.
    """
    return _parse(sql, dialect)


def parse_anew(sql: str, dialect: str | None) -> exp.Expr:
    """One statement that the parser knows, as a tree that the caller may change."""
    statements = _parse(sql, dialect)
    if len(statements) != 1:
        raise Untraceable("the SQL cannot be parsed")
    if isinstance(statements[0], exp.Command):
        raise Untraceable("the parser does not know this kind of statement")
    return statements[0]


def _parse(sql: str, dialect: str | None) -> tuple[exp.Expr, ...]:
    with guarded(), _silenced():
        tokens = _reader(dialect).tokenize(sql)
        parsed = _reader(dialect).parser().parse(tokens, sql)
    statements = [each for each in parsed if each and not isinstance(each, exp.Semicolon)]
    _note_rewritten_strings(statements, tokens)
    if dialect in _IMPLIES_RECURSIVE:
        for cte in (cte for each in statements for cte in each.find_all(exp.CTE)):
            cte.meta["recursive"] = isinstance(cte.this, exp.Union) and _only_later(cte)
    if dialect == "bigquery":
        for table in [table for each in statements for table in each.find_all(exp.Table)]:
            _as_array_path(table)
    if dialect in _HAS_JSON_ARROW:
        for arrow in [arrow for each in statements for arrow in each.find_all(exp.Lambda)]:
            _as_json_path(arrow, has_lambdas=dialect == "duckdb")
    return tuple(statements)


def parse_one(sql: str, dialect: str | None) -> exp.Expr:
    """As `parse`, for one statement or expression."""
    statements = parse(sql, dialect)
    if len(statements) != 1:
        raise Untraceable(f"the SQL holds {len(statements)} statements, and must hold one")
    return statements[0]


@contextmanager
def guarded() -> Iterator[None]:
    """Turns whatever sqlglot raises, as it reads or writes a tree, into Untraceable."""
    try:
        yield
    except ParseError as error:
        raise Untraceable(f"the SQL cannot be parsed{_place(error)}") from error
    except RecursionError:
        raise Untraceable("the SQL is nested too deeply") from None
    # sqlglot accepts some malformed SQL, and hands back a tree with parts missing.
    except (
        SqlglotError,
        ArithmeticError,
        AssertionError,
        AttributeError,
        LookupError,
        TypeError,
        ValueError,
    ) as error:
        raise Untraceable("the SQL cannot be parsed") from error


@cache
def _reader(name: str | None) -> Dialect:
    reader = copy(dialect_named(name))
    # An engine may name a column after its function, as that was written.
    reader.ORIGINAL_NAME_META_KEY = reader.ORIGINAL_NAME_META_KEY or "name"
    return reader


def _note_rewritten_strings(statements: list[exp.Expr], tokens: list[Token]) -> None:
    """The parser reads the formats 'yyyy' and 'YYYY' as one, so a call keeps what was written."""
    strings = {
        token.start: token.text
        for before, token in pairwise(tokens)
        if token.token_type is TokenType.STRING and before.text in (",", "(")
    }
    if not strings:
        return
    calls = {}
    for node in (node for each in statements for node in each.find_all(exp.Func, exp.Literal)):
        if isinstance(node, exp.Literal):
            strings.pop(node.meta.get("start", -1), None)
        elif "start" in node.meta:
            calls[node.meta["start"]] = node
    starts = sorted(calls)
    for start, text in strings.items():
        if before := bisect(starts, start):
            calls[starts[before - 1]].meta.setdefault("strings", []).append(text)


def _as_json_path(arrow: exp.Lambda, *, has_lambdas: bool) -> None:
    """The parser takes `f(doc -> 'key')` for a lambda, which would hide that `doc` is read."""
    first = arrow.this
    while isinstance(first, exp.JSONExtract | exp.JSONExtractScalar):
        first = first.this
    if (
        len(arrow.expressions) == 1
        and (first.is_string or not has_lambdas)
        and not arrow.args.get("colon")
    ):
        column = exp.Column(this=arrow.expressions[0])
        arrow.replace(exp.JSONExtract(this=column, expression=arrow.this, only_json_types=True))


def _as_array_path(table: exp.Table) -> None:
    """`FROM t.labels` is `FROM UNNEST(t.labels)` where `t` is in scope, as the parser misses."""
    is_path = table.db and not table.meta.get("quoted_table")
    if is_path and table.parts[0].name.lower() in _aliases_in_scope(table):
        alias = table.args["alias"].this if table.alias else table.parts[-1].copy()
        owner, array, *fields = (each.name for each in table.parts)
        path = exp.column(array, owner, fields=fields)
        table.replace(exp.Unnest(expressions=[path], alias=exp.TableAlias(columns=[alias])))


def _aliases_in_scope(table: exp.Table) -> Iterator[str]:
    """Of what is before it in its FROM clause, and in the queries whose expressions it is in."""
    way: list[exp.Expr] = [table]
    while outer := way[-1].parent:
        way.append(outer)
    for query in way:
        if not isinstance(query, exp.Select | exp.Update | exp.Delete | exp.Merge):
            continue
        clauses = [query.args.get("from_"), *(query.args.get("joins") or ())]
        given = [query.this, query.args.get("using"), *(e.this for e in clauses if e)]
        sources = [each for each in given if isinstance(each, exp.Expr)]
        own = [n for n, each in enumerate(sources) if any(each is step for step in way)]
        if any(query.args.get("with_") is step for step in way):
            continue
        if own:  # A subquery in FROM sees none of the tables beside it.
            is_path = sources[own[0]] is table or isinstance(sources[own[0]], exp.Unnest)
            sources = sources[: own[0]] if is_path and isinstance(query, exp.Select) else []
        for each in sources:
            names = each.alias_column_names if isinstance(each, exp.Unnest) else []
            yield (names[0] if names else each.alias_or_name).lower()


def _only_later(cte: exp.CTE) -> bool:
    """Whether the last branch of a UNION reads the CTE's name, and the first does not."""
    first, last = (
        any(not t.db and t.name.lower() == cte.alias.lower() for t in side.find_all(exp.Table))
        for side in (cte.this.this, cte.this.expression)
    )
    return last and not first


def _place(error: ParseError) -> str:
    if not error.errors:
        return ""
    at = error.errors[0]
    word = at["highlight"] or ""
    is_literal = any(each in "'\"$" or each.isdigit() for each in word)
    near = "" if is_literal else f" near '{word}',"
    return f"{near} on its line {at['line']}"


@contextmanager
def _silenced() -> Iterator[None]:
    """sqlglot logs the text of a statement that it does not know, such as CREATE SECRET."""

    def drop(_: logging.LogRecord) -> bool:
        return False

    logger = logging.getLogger("sqlglot")
    logger.addFilter(drop)
    try:
        yield
    finally:
        logger.removeFilter(drop)
