"""The app database in a DuckDB file, which nothing can write while we have it open."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from catalog.sources.database.connection import Connection
from catalog.sources.database.duckdb.driver import connect

_COLUMNS = """
    SELECT lower(table_name), lower(column_name) FROM duckdb_columns()
    WHERE database_name = current_database() AND lower(schema_name) = 'app'
"""


@dataclass
class DuckDBFile:
    connection: Connection
    location: str

    def tables(self) -> dict[str, dict[str, bool]]:
        tables: dict[str, dict[str, bool]] = defaultdict(dict)
        for table, column in self.connection.rows(_COLUMNS):
            tables[table][column] = True
        return dict(tables)

    def select(self, table: str, expressions: Sequence[str]) -> list[Any]:
        # In a file called app.duckdb, `app.insights` alone would be ambiguous.
        database = str(self.connection.server.database).replace('"', '""')
        query = f'SELECT {", ".join(expressions)} FROM "{database}".app."{table}"'
        return self.connection.rows(query)


@contextmanager
def open_duckdb(location: str) -> Iterator[DuckDBFile]:
    with connect(location) as connection:
        yield DuckDBFile(connection, connection.server.location)
