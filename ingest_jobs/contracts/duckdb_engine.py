"""Runs the plan inside the run's own transaction on the warehouse."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from itertools import count
from typing import Any

import duckdb
from duckdb import DuckDBPyConnection
from sqlglot import exp

from ingest_jobs.causes import cause_of
from ingest_jobs.contracts import stored
from ingest_jobs.contracts.dialects import for_duckdb
from ingest_jobs.contracts.engine import EngineError, Schema
from ingest_jobs.contracts.writes import Write
from ingest_jobs.entries import Entry
from ingest_jobs.run import WarehouseRun
from ingest_jobs.sql import Table, quote


class DuckDBEngine:
    """The DuckDB engine. Its relations are temporary, and end with the run's connection."""

    def __init__(self, run: WarehouseRun) -> None:
        self._run = run
        self._names = (f"__rows_{number}" for number in count())
        self._prepared: dict[Table, tuple[str, bool]] = {}

    def reading(self) -> AbstractContextManager[DuckDBPyConnection]:
        return nullcontext(self._run.db)

    def adopt(self, db: DuckDBPyConnection, query: str) -> tuple[str, Schema]:
        return self._create("VIEW", stored.with_portable_types(db, query))

    def open(self, db: DuckDBPyConnection, table: Table, last: Entry | None) -> tuple[str, Schema]:
        return self.adopt(db, f"SELECT * FROM {table.sql}")

    def define(self, query: exp.Query, *, keep: bool) -> tuple[str, Schema]:
        return self._create("TABLE" if keep else "VIEW", for_duckdb(query))

    def fetch(self, query: exp.Query) -> list[tuple[Any, ...]]:
        return self._execute(for_duckdb(query))

    def apply(self, name: str, functions: Mapping[str, Callable[[str], str]]) -> str:
        """By way of Arrow, since a DuckDB function written in Python would need NumPy."""
        import pyarrow

        rows, _ = self._create("TABLE", f"SELECT * FROM {name}")
        for column, function in functions.items():
            found = self._execute(
                f"SELECT rowid, {quote(column)} FROM {rows} WHERE {quote(column)} IS NOT NULL"
            )
            ids = pyarrow.array([id_ for id_, _ in found], "int64")
            values = pyarrow.array([function(value) for _, value in found], "string")
            self._run.db.register("__applied", pyarrow.table({"id": ids, "value": values}))
            self._execute(
                f"UPDATE {rows} SET {quote(column)} = __applied.value "
                f"FROM __applied WHERE {rows}.rowid = __applied.id"
            )
            self._run.db.unregister("__applied")
        return rows

    def prepare(self, write: Write) -> dict[str, Any]:
        in_place = write.in_place and not stored.is_view(self._run.db, write.table)
        rows = (write.added if in_place else write.result).name
        if write.key or (not in_place and write.result is not write.added):  # it reads the table
            rows, _ = self._create("TABLE", f"SELECT * FROM {rows}")
        self._prepared[write.table] = rows, in_place
        return {}

    def publish(self, write: Write) -> None:
        rows, in_place = self._prepared[write.table]
        table = write.table.sql
        if not in_place:
            stored.drop(self._run.db, write.table)
            self._execute(f"CREATE TABLE {table} AS SELECT * FROM {rows}")
            return
        if write.key:
            same = " AND ".join(
                f"old.{k} IS NOT DISTINCT FROM new.{k}" for k in map(quote, write.key)
            )
            self._execute(f"DELETE FROM {table} AS old USING {rows} AS new WHERE {same}")
        self._execute(f"INSERT INTO {table} BY NAME SELECT * FROM {rows}")

    def restart(self) -> None:
        self._run.db.rollback()
        self._run.db.begin()

    def close(self) -> None:
        pass

    def _create(self, kind: str, query: str) -> tuple[str, Schema]:
        name = next(self._names)
        self._execute(f"CREATE TEMP {kind} {name} AS {query}")
        return name, stored.described(self._run.db, name)

    def _execute(self, statement: str) -> list[tuple[Any, ...]]:
        try:
            return self._run.db.execute(statement).fetchall()
        except duckdb.Error as error:
            raise EngineError(cause_of(error)) from None
