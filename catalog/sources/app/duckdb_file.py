"""The app database in a DuckDB file, which nothing can write while we have it open."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb

from catalog.model.errors import BadInput, Unavailable
from catalog.model.secrets import redact

_COLUMNS = """
    SELECT lower(table_name), lower(column_name) FROM duckdb_columns()
    WHERE database_name = current_database() AND lower(schema_name) = 'app'
"""


@dataclass
class DuckDBFile:
    connection: duckdb.DuckDBPyConnection
    location: str

    def tables(self) -> dict[str, dict[str, bool]]:
        tables: dict[str, dict[str, bool]] = defaultdict(dict)
        for table, column in self.connection.execute(_COLUMNS).fetchall():
            tables[table][column] = True
        return dict(tables)

    def select(self, table: str, expressions: Sequence[str]) -> list[Any]:
        # In a file called app.duckdb, `app.insights` alone would be ambiguous.
        [(name,)] = self.connection.execute("SELECT current_database()").fetchall()
        database = name.replace('"', '""')
        query = f'SELECT {", ".join(expressions)} FROM "{database}".app."{table}"'
        return self.connection.execute(query).fetchall()


def duckdb_location(location: str) -> str:
    path = Path(location).expanduser().resolve()
    if path.is_file():
        return str(path)
    # It may be a URL that lost its scheme, and still holds a password.
    return redact("…@" + location.rpartition("@")[2] if "@" in location else str(path))


@contextmanager
def open_duckdb(location: str) -> Iterator[DuckDBFile]:
    path = Path(location).expanduser().resolve()
    if not path.is_file():
        raise BadInput(
            "no such file. The app database is a postgresql:// URL or a DuckDB file's path.",
            file=duckdb_location(location),
        )
    try:
        with duckdb.connect(path, True, {"enable_external_access": False}) as connection:
            yield DuckDBFile(connection, str(path))
    except duckdb.Error as error:
        cause = str(error).partition("\n")[0]
        if isinstance(error, duckdb.ConnectionException) or "Could not set lock" in cause:
            raise Unavailable(
                f"{path}: another program has it open for writing. Try again when it is done."
            ) from error
        raise BadInput(f"cannot be read as a DuckDB database: {cause}", file=path) from error
