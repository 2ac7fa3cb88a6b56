"""Column lineage of SQL text.

>>> traced = trace_query("SELECT city, SUM(fare) AS revenue FROM trips GROUP BY 1", "spark")
>>> [(each.column, each.expression) for each in traced.relation.find("revenue").inputs]
[('fare', 'SUM(fare)')]
>>> [(each.column, each.derivation.value) for each in traced.relation.conditions]
[('city', 'groups')]
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from sqlglot import exp

from catalog.model.ids import fold
from catalog.sql.fingerprints import fingerprint_sql
from catalog.sql.parse import dialect_named, guarded, parse_one
from catalog.sql.queries import Queries
from catalog.sql.relation import Column, MissingColumn, Relation, Untraceable, digest
from catalog.sql.scope import Scope


@dataclass(frozen=True)
class QueryLineage:
    """A query's lineage. If `opaque` gives a reason, `relation` is partial or empty."""

    relation: Relation
    tables: tuple[str, ...] = ()  # those read: the caller's name for each, or else the query's
    opaque: str | None = None
    missing: tuple[str, ...] = ()  # columns that it names and lacks, where no one table is to blame
    fingerprint: str = ""  # of the whole query


def trace_query(
    sql: str,
    dialect: str | None = None,
    tables: Mapping[str, Relation | Sequence[str]] | None = None,
) -> QueryLineage:
    """Where each column of a query comes from. Bad SQL is opaque, and raises nothing.

    `tables` gives what is known of the tables read, by dotted name without quotes, in any letter
    case: all of a table's column names, or a Relation, such as an earlier step's result.
    """
    return _trace(sql, dialect, tuple(as_relations(tables).items()))


def as_relations(tables: Mapping[str, Relation | Sequence[str]] | None) -> dict[str, Relation]:
    return {
        name: it if isinstance(it, Relation) else Relation.of_table(name, it, complete=True)
        for name, it in (tables or {}).items()
    }


def trace_expression(
    sql: str, dialect: str | None, tables: Mapping[str, Relation], name: str = ""
) -> Column:
    """The column that an expression makes over the first of `tables`; its subqueries may read any.

    Raises Untraceable.
    """
    alias, subject = next(iter(tables.items()))
    with guarded():
        queries = Queries(dialect_named(dialect), KnownTables(tables.items()).read)
        scope = Scope(tables=[(fold(alias), subject)])
        node = parse_one(sql, dialect).unalias()
        column = queries.within(scope).column(node, name)
    if queries.notes.missing:
        raise MissingColumn(queries.notes.missing[0])
    if queries.notes.doubts:
        raise Untraceable(queries.notes.doubts[0])
    if node.find(exp.Window):  # Its value depends on which rows are left by then.
        return column._replace(logic=digest(column.logic, subject.row_logic))
    return column


class KnownTables:
    """Finds a table by its name in any letter case, and remembers which were asked for."""

    def __init__(self, known: Iterable[tuple[str, Relation]]) -> None:
        self._known = {fold(name): (name, table) for name, table in known}
        self.asked_for: dict[str, None] = {}

    def name_of(self, written: str) -> str:
        return self._entry(written)[0]

    def read(self, parts: Sequence[str]) -> Relation:
        name, table = self._entry(".".join(parts))
        self.asked_for[name] = None
        return table

    def _entry(self, written: str) -> tuple[str, Relation]:
        unknown = written, Relation.of_table(written, complete=False)
        return self._known.setdefault(fold(written), unknown)


@lru_cache(maxsize=256)  # generated contracts repeat their SQL
def _trace(sql: str, dialect: str | None, known: tuple[tuple[str, Relation], ...]) -> QueryLineage:
    tables, whole = KnownTables(known), fingerprint_sql(sql, dialect)
    try:
        with guarded():
            queries = Queries(dialect_named(dialect), tables.read)
            relation = queries.trace(query_of(parse_one(sql, dialect)))
    except Untraceable as reason:
        return QueryLineage(Relation(), tuple(tables.asked_for), str(reason), (), whole)
    notes = queries.notes
    doubts, missing = "; ".join(dict.fromkeys(notes.doubts)), tuple(dict.fromkeys(notes.missing))
    return QueryLineage(relation, tuple(tables.asked_for), doubts or None, missing, whole)


def query_of(statement: exp.Expr) -> exp.Expr:
    creates = isinstance(statement, exp.Create) and not isinstance(statement.this, exp.Schema)
    return statement.expression if creates and statement.expression else statement
