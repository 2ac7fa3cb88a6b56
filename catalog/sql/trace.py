"""Column lineage of SQL text.

>>> traced = trace_query("SELECT city, SUM(fare) AS revenue FROM trips GROUP BY 1", "spark")
>>> [(each.column, each.expression) for each in traced.relation.find("revenue").inputs]
[('fare', 'SUM(fare)')]
>>> [(each.column, each.derivation.value) for each in traced.relation.conditions]
[('city', 'groups')]
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, lru_cache

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect
from sqlglot.errors import ParseError, SqlglotError

from catalog.model.ids import fold
from catalog.sql.queries import Queries
from catalog.sql.relation import Column, Relation
from catalog.sql.scope import Scope, Untraceable
from catalog.sql.tables import parser_silenced


@dataclass(frozen=True)
class QueryLineage:
    """If `opaque` gives a reason, `relation` holds what could be told, which may be nothing."""

    relation: Relation
    tables: tuple[str, ...] = ()  # those read: the caller's name for each, or else the query's
    opaque: str | None = None


def trace_query(
    sql: str,
    dialect: str | None = None,
    tables: Mapping[str, Relation | Sequence[str]] | None = None,
) -> QueryLineage:
    """Where each column of a query comes from. Bad SQL is opaque, and raises nothing.

    `tables` gives what is known of the tables read, by dotted name without quotes, in any letter
    case: all of a table's column names, or a Relation, such as an earlier step's result.
    """
    relations = tuple(
        (name, it if isinstance(it, Relation) else Relation.of_table(name, it, complete=True))
        for name, it in (tables or {}).items()
    )
    return _trace(sql, dialect, relations)


def trace_expression(
    sql: str, dialect: str | None, tables: Mapping[str, Relation], name: str = ""
) -> Column:
    """The column that an expression makes over the first of `tables`; its subqueries may read any.

    Raises Untraceable.
    """
    alias, subject = next(iter(tables.items()))
    with _as_untraceable():
        queries = Queries(_dialect(dialect), _Tables(tables.items()).read)
        scope = Scope(tables=[(fold(alias), subject)])
        column = queries.within(scope).column(_parse(sql, dialect).unalias(), name)
    if queries.doubts:
        raise Untraceable(queries.doubts[0])
    return column


class _Tables:
    """Finds a table by its name in any letter case, and remembers which were asked for."""

    def __init__(self, known: Iterable[tuple[str, Relation]]) -> None:
        self._known = {fold(name): (name, table) for name, table in known}
        self.asked_for: dict[str, None] = {}

    def read(self, parts: Sequence[str]) -> Relation:
        written = ".".join(parts)
        unknown = written, Relation.of_table(written, complete=False)
        name, table = self._known.setdefault(fold(written), unknown)
        self.asked_for[name] = None
        return table


@lru_cache(maxsize=256)  # generated contracts repeat their SQL
def _trace(sql: str, dialect: str | None, known: tuple[tuple[str, Relation], ...]) -> QueryLineage:
    tables = _Tables(known)
    try:
        with _as_untraceable():
            queries = Queries(_dialect(dialect), tables.read)
            relation = queries.trace(_query_of(_parse(sql, dialect)))
    except Untraceable as reason:
        return QueryLineage(Relation(), tuple(tables.asked_for), str(reason))
    doubts = "; ".join(dict.fromkeys(queries.doubts))
    return QueryLineage(relation, tuple(tables.asked_for), doubts or None)


@cache
def _dialect(name: str | None) -> Dialect:
    try:
        return Dialect.get_or_raise(name)
    except ValueError:
        raise Untraceable(f"the SQL dialect '{name}' is unknown") from None


@lru_cache(maxsize=1024)
def _parse(sql: str, dialect: str | None) -> exp.Expr:
    """The tree is shared between callers, so none may change it."""
    with parser_silenced():
        parsed = _dialect(dialect).parse(sql)
    statements = [each for each in parsed if each and not isinstance(each, exp.Semicolon)]
    if len(statements) != 1:
        raise Untraceable(f"the SQL holds {len(statements)} statements, not one")
    return statements[0]


def _query_of(statement: exp.Expr) -> exp.Expr:
    creates = isinstance(statement, exp.Create) and not isinstance(statement.this, exp.Schema)
    return statement.expression if creates and statement.expression else statement


@contextmanager
def _as_untraceable() -> Iterator[None]:
    try:
        yield
    except ParseError as error:
        at = error.errors[0] if error.errors else None
        # A literal is not quoted, since it may be a key.
        near = (
            f" near '{at['highlight']}'," if at and {"'", '"'}.isdisjoint(at["highlight"]) else ""
        )
        place = f"{near} on its line {at['line']}" if at else ""
        raise Untraceable(f"the SQL cannot be parsed{place}") from error
    # sqlglot accepts some malformed SQL, and hands back a tree with parts missing.
    except (SqlglotError, AttributeError, IndexError, TypeError) as error:
        raise Untraceable("the SQL cannot be parsed") from error
    except RecursionError as error:
        raise Untraceable("the SQL is nested too deeply") from error
