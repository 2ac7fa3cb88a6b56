"""The app database on a PostgreSQL server, in one read-only transaction."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from catalog.model.errors import Unavailable
from catalog.sources.database.connection import Connection
from catalog.sources.database.postgres.driver import connect

# information_schema leaves out what the role may not read, which would pass for a deletion.
_COLUMNS = """
    SELECT c.relname, a.attname, has_column_privilege(c.oid, a.attnum, 'SELECT')
    FROM pg_catalog.pg_class c
    JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
    JOIN pg_catalog.pg_attribute a ON a.attrelid = c.oid
    WHERE n.nspname = 'app' AND c.relkind IN ('r', 'p', 'v', 'm', 'f')
      AND a.attnum > 0 AND NOT a.attisdropped
"""


@dataclass
class Postgres:
    connection: Connection
    location: str

    def tables(self) -> dict[str, dict[str, bool]]:
        tables: dict[str, dict[str, bool]] = defaultdict(dict)
        for table, column, readable in self.connection.rows(_COLUMNS):
            tables[table][column] = readable
        return dict(tables)

    def select(self, table: str, expressions: Sequence[str]) -> list[Any]:
        try:
            return self.connection.rows(f'SELECT {", ".join(expressions)} FROM app."{table}"')
        except Unavailable as error:
            raise Unavailable(str(error).replace("read:", f"read app.{table}:", 1)) from None


@contextmanager
def open_postgres(url: str) -> Iterator[Postgres]:
    with connect(url) as connection:
        yield Postgres(connection, connection.server.location)
