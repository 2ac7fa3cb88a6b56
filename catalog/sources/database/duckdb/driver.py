"""A DuckDB file, opened read-only. Nothing can write it meanwhile."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from catalog.model.errors import BadInput, Unavailable
from catalog.model.secrets import redact
from catalog.sources.database.connection import Connection, Driver, Server


def server_of(url: str) -> Server:
    path = _path(url)
    # What is no file may be a URL that lost its scheme, and still holds a password.
    unsure = redact("…@" + url.rpartition("@")[2] if "@" in url else str(path))
    return Server("duckdb", None, path.stem, str(path) if path.is_file() else unsure)


@contextmanager
def connect(url: str) -> Iterator[Connection]:
    path, location = _path(url), server_of(url).location
    if not path.is_file():
        raise BadInput(
            "no such file. Give a URL, such as postgresql://…, or a DuckDB file's path.",
            file=location,
        )
    try:
        with duckdb.connect(path, True, {"enable_external_access": False}) as session:
            [(name,)] = session.execute("SELECT current_database()").fetchall()
            server = Server("duckdb", None, name, location)
            yield Connection(server, lambda sql: session.execute(sql).fetchall())
    except duckdb.Error as error:
        cause = str(error).partition("\n")[0]
        if isinstance(error, duckdb.ConnectionException) or "Could not set lock" in cause:
            raise Unavailable(
                f"{path}: another program has it open for writing. Try again when it is done."
            ) from error
        raise BadInput(f"cannot be read as a DuckDB database: {cause}", file=path) from error


def _path(url: str) -> Path:
    return Path(re.sub(r"(?i)^duckdb:///?", "", url)).expanduser().resolve()


DRIVER = Driver(server_of, connect)
