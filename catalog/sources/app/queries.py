"""The tables and columns that a parsed query reads. The app does not record its tables' columns."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlglot import exp
from sqlglot.dialects.duckdb import DuckDB

from catalog.model import ids
from catalog.sql.queries import Queries
from catalog.sql.relation import (
    EVERY_COLUMN,
    Derivation,
    Input,
    Relation,
    Rest,
    Reveals,
    Untraceable,
)
from catalog.sql.tables import tables_read

TableName = tuple[str, ...]  # [[catalog,] schema,] table, case-folded

UNKNOWN = Relation(rest=(Rest(None),))

_SYSTEM_TABLE = re.compile(r"(.*\.)?(information_schema|pg_catalog)\..*|duckdb_\w+|sqlite_master")
_FILE = re.compile(r"[/\\]|\.(csv|tsv|txt|parquet|json|jsonl|ndjson|xlsx|gz|zst|db|duckdb)$")
_READS_NO_DATA = re.compile(r"range|generate_series|unnest|repeat|json_\w+|(duckdb|pragma)_\w+")


class Use(NamedTuple):
    table: TableName
    column: str
    derivation: Derivation
    optional: bool  # the column may belong to another table
    reveals: Reveals = Reveals.VALUE


@dataclass
class Reading:
    """What one cell reads."""

    tables: dict[TableName, str] = field(default_factory=dict)  # and each name as it was written
    uses: set[Use] = field(default_factory=set)
    named: set[Use] = field(default_factory=set)  # columns that it names, whether or not they count
    stars: set[tuple[TableName, frozenset[str]]] = field(
        default_factory=set
    )  # and what is excluded
    untracked: set[TableName] = field(default_factory=set)  # more columns are used than are listed
    schemas: dict[TableName, tuple[str, ...]] = field(default_factory=dict)  # to find a bare name
    problems: list[str] = field(default_factory=list)  # these never quote the SQL


class QueryReader:
    """Adds to a `Reading`. `made` holds the tables and views that earlier statements created."""

    def __init__(
        self, reading: Reading, made: Mapping[TableName, Relation], attached: Collection[str]
    ) -> None:
        self._reading = reading
        self._made = made
        self._attached = attached
        self.met: set[TableName] = set()  # stored tables and made ones

    def trace(self, query: exp.Expr) -> Relation:
        """Records the query's tables, and gives what its result is made from."""
        tables = list(self._tables(query))
        self.met.update(tables)
        read = list(map(self._relation, tables))
        behind = {_name(i.table) for each in read for c in each.everything() for i in c.inputs}
        tracer = Queries(DuckDB(), lambda parts: self._relation(_folded(parts)))
        try:
            result = tracer.trace(query.this if isinstance(query, exp.Summarize) else query)
        except Untraceable:
            result = UNKNOWN
        if result is UNKNOWN or tracer.notes.doubts:
            self._reading.untracked |= behind
        # A column that only sorts, or that a CTE selects in vain, breaks the query if it goes.
        named = (each for each in tracer.notes.named if each.column != EVERY_COLUMN)
        self._reading.named |= {
            _use(each.through(Derivation.FILTERS, ""))._replace(reveals=Reveals.VALUE)
            for each in named
        }
        return result

    def show(self, result: Relation) -> None:
        """Records that these rows reach the analysis."""
        inputs = [each for column in result.columns for each in column.inputs]
        inputs += [each for rest in result.rest for each in rest.inputs]
        for each in (*inputs, *result.conditions):
            if each.column == EVERY_COLUMN:
                self._reading.untracked.add(_name(each.table))
            else:
                self._reading.uses.add(_use(each))
        self._reading.stars |= {(_name(r.table), r.without) for r in result.rest if r.table}

    def _tables(self, query: exp.Expr) -> Iterator[TableName]:
        for node in tables_read(query):
            name = table_name(node)
            if isinstance(node.this, exp.Func):
                self._check_function(node.this)
            elif not all(isinstance(part, exp.Identifier) for part in node.parts):
                self._reading.problems.append("names a table by a parameter")
            elif _FILE.search(name[-1]):
                self._reading.problems.append("reads a file directly")
            elif len(name) > 1 and name[0] in self._attached and name not in self._made:
                self._reading.problems.append("reads an attached database")
            elif not _SYSTEM_TABLE.fullmatch(".".join(name)):
                if name not in self._made:
                    self._reading.tables.setdefault(name, ".".join(p.name for p in node.parts))
                yield name

    def _check_function(self, call: exp.Func) -> None:
        function = ids.fold(call.name if isinstance(call, exp.Anonymous) else call.sql_name())
        if not _READS_NO_DATA.fullmatch(function):
            self._reading.problems.append(f"reads through the function {function}()")

    def _relation(self, name: TableName) -> Relation:
        if name in self._made:
            return self._made[name]
        if name in self._reading.tables:
            return Relation.of_table(_key(name), complete=False)
        return UNKNOWN


def table_name(table: exp.Table) -> TableName:
    return _folded([part.name for part in table.parts])


def _use(traced: Input) -> Use:
    table, column = _name(traced.table), ids.fold(traced.column)
    return Use(table, column, traced.derivation, traced.candidate, traced.reveals)


def _folded(parts: Sequence[str]) -> TableName:
    return tuple(map(ids.fold, parts))


def _key(name: TableName) -> str:
    """The tracer knows a table by one string, and a quoted part may hold a dot."""
    return "\0".join(name)


def _name(key: str) -> TableName:
    return tuple(key.split("\0"))
