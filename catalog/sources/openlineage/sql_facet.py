"""Traces the `sql` facet. Only names leave here: no literal, comment, formula or error message."""

from collections.abc import Iterable
from dataclasses import dataclass

from catalog.model import ids
from catalog.sources.openlineage.events import ColumnUse, Dataset, Event, Query, Sql
from catalog.sources.openlineage.tables import by_sql_name, ctes_among
from catalog.sql.parse import dialect_named
from catalog.sql.relation import Input, Relation, Untraceable
from catalog.sql.script import trace_script
from catalog.sql.statements import StatementLineage

MAX_SQL_CHARACTERS = 1 << 20

# OpenLineage's names for platforms, where sqlglot has another.
_DIALECTS = {
    "postgresql": "postgres",
    "sqlserver": "tsql",
    "mssql": "tsql",
    "awsathena": "athena",
    "mariadb": "mysql",
    "crate": "postgres",
    "sparksql": "spark",
}


def read_sql(event: Event, facet: Sql) -> None:
    """Gives the event its `queries`, and takes from it the tables that the SQL shows to be none.

    Raises ValueError for a name that is too long.
    """
    sql, datasets = facet.query or "", [*(event.inputs or ()), *(event.outputs or ())]
    if len(sql) > MAX_SQL_CHARACTERS:
        event.dropped.append("The facet 'sql' of the job was left out: it is over 1 MiB")
        return
    dialect, by_name = _dialect(event, facet, datasets), by_sql_name(datasets)
    tables = {
        name: Relation.of_table(
            name,
            [column.name for column in table.columns],
            complete=bool(table.columns) and event.integration != "dbt",
        )
        for name, table in by_name.items()
    }
    known = {ids.fold(column.name) for table in datasets for column in table.columns}
    names = _Names(ids.fold(sql), "'" if dialect else "'\"", known)
    statements = trace_script(sql, dialect, tables, literals=False)
    if event.integration == "dbt" and _correct_sources(event, statements, by_name):
        read_sql(event, facet)
        return

    def target(statement: StatementLineage) -> Dataset | None:
        if statement.target:
            return by_name.get(ids.fold(".".join(statement.target)))
        return event.outputs[0] if event.outputs and len(event.outputs) == 1 else None

    event.queries = [
        names.query(each, target(each))
        for each in statements
        if (each.target or each.tables or each.opaque) and not each.temporary
    ]
    read = {ids.fold(name) for each in statements for name in each.tables}
    if read <= by_name.keys() and all(each.kind != "unknown" for each in statements):
        stored = [*map(by_name.get, read), *(target(e) for e in statements if not e.temporary)]
        unreal = [*ctes_among(event.inputs, sql), *(target(e) for e in statements if e.temporary)]
        gone = {e.key for e in unreal if e} - {e.key for e in stored if e}
        event.inputs = [each for each in event.inputs or () if each.key not in gone]
        event.outputs = [each for each in event.outputs or () if each.key not in gone]


def _correct_sources(
    event: Event, statements: list[StatementLineage], by_name: dict[str, Dataset]
) -> bool:
    """dbt-ol lists a source by its name in dbt, where the SQL reads it by its `identifier`."""
    if any(each.opaque for each in statements):
        return False
    read = {ids.fold(name): name for each in statements for name in each.tables}
    used = {by_name[name].key for name in read.keys() & by_name.keys()}
    inputs, corrected = event.inputs or [], False
    unread = [each for each in inputs if each.key not in used]
    for schema in {_qualifier(each.name) for each in unread} - {""}:
        listed = [each for each in unread if _qualifier(each.name) == schema]
        real = [read[e] for e in sorted(read.keys() - by_name.keys()) if _qualifier(e) == schema]
        if len(real) == len(listed):
            kept = [each for each in inputs if each not in listed]
            inputs = kept + [Dataset(namespace=listed[0].namespace, name=each) for each in real]
            event.inputs, corrected = inputs, True
    return corrected


def _qualifier(name: str) -> str:
    return ids.fold(name).rpartition(".")[0]


def _dialect(event: Event, facet: Sql, datasets: list[Dataset]) -> str | None:
    engine = event.integration if event.integration in ("spark", "hive") else None
    platforms = (each.namespace.partition(":")[0] for each in reversed(datasets))
    for name in filter(None, (facet.dialect, engine, *platforms)):
        name = _DIALECTS.get(name.lower(), name.lower())
        try:
            dialect_named(name)
        except Untraceable:
            continue
        return name
    return None


@dataclass(frozen=True)
class _Names:
    """Distinguishes a name from a literal in a name's position, as in `FROM 'orders.csv'`."""

    sql: str  # folded, as are `columns`
    quotes: str  # In an unknown dialect, text in double quotes may be a literal too.
    columns: set[str]

    def query(self, statement: StatementLineage, written: Dataset | None) -> Query:
        relation, target = statement.relation, ".".join(statement.target or ())
        # What is guessed from SQL that does not parse could be any of its words.
        if statement.kind == "unknown" or (target and not self._is_name(target)):
            return Query(opaque=True)
        tables = [*filter(self._is_name, statement.tables)]
        used = {*relation.conditions, *(each for c in relation.columns for each in c.inputs)}
        names = {*statement.tables, *(name for each in used for name in (each.table, each.column))}
        if statement.opaque or not all(map(self._is_name, names)):
            return Query(target or None, tables, opaque=True)
        columns = [each for each in relation.columns if self._is_name(each.name)]
        complete = not relation.rest and len(columns) == len(relation.columns)
        others = (e.name for e in written.columns if not relation.named(e.name)) if written else ()
        columns += filter(None, map(relation.find, others))  # what a `*` stands for
        return Query(
            target or None,
            tables,
            {each.name: _uses(each.inputs) for each in columns},
            _uses(relation.conditions),
            complete=complete,
        )

    def _is_name(self, name: str) -> bool:
        name = ids.fold(name)
        if name in self.columns:
            return True
        quoted = sum(self.sql.count(f"{quote}{name}{quote}") for quote in self.quotes)
        only_quoted = quoted > 0 and quoted == self.sql.count(name)
        return bool(name.strip()) and not only_quoted and set(name).isdisjoint("?" + self.quotes)


def _uses(inputs: Iterable[Input]) -> list[ColumnUse]:
    doubt = "the job's SQL does not settle this"
    return [
        ColumnUse(
            each.table,
            each.column,
            each.derivation,
            each.reveals,
            each.candidate,
            doubt=doubt if each.doubt else None,
        )
        for each in inputs
    ]
