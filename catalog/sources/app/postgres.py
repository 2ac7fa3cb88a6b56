"""The app database on a PostgreSQL server, in one read-only transaction."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from catalog.model.errors import BadInput, Unavailable
from catalog.model.secrets import redact

_DEFAULTS = {"connect_timeout": 10, "keepalives_idle": 30, "application_name": "lineage"}
_SCHEME = re.compile(r"postgres(?:ql)?(?:\+\w+)?://", re.IGNORECASE)  # SQLAlchemy adds a driver
_STRAY_AT_SIGN = re.compile(r"postgresql://[^?]*?[@/][^?]*@")

# With row_security off, a policy that would hide rows fails the query instead.
_BEGIN = """
    BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
    SET LOCAL row_security = off;
    SET LOCAL lock_timeout = '60s';
    SET LOCAL TimeZone = 'UTC';
    SET LOCAL DateStyle = 'ISO'
"""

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
    connection: psycopg.Connection[Any]
    location: str

    def tables(self) -> dict[str, dict[str, bool]]:
        tables: dict[str, dict[str, bool]] = defaultdict(dict)
        for table, column, readable in self.connection.execute(_COLUMNS):
            tables[table][column] = readable
        return dict(tables)

    def select(self, table: str, expressions: Sequence[str]) -> list[Any]:
        query = f'SELECT {", ".join(expressions)} FROM app."{table}"'
        with _reported(f"{self.location}: cannot read app.{table}"):
            return self.connection.execute(query).fetchall()


@contextmanager
def open_postgres(url: str) -> Iterator[Postgres]:
    settings: dict[str, Any] = _DEFAULTS | _parameters(url) | {"client_encoding": "utf8"}
    location = postgres_location(url)
    with _reported(f"{location}: cannot connect"):
        connection = psycopg.connect(autocommit=True, **settings)
    with closing(connection), _reported(f"{location}: cannot read the app schema"):
        connection.execute(_BEGIN)
        yield Postgres(connection, location)


def postgres_location(url: str) -> str:
    """The server and database, without who logs in or how."""
    given = _parameters(url)

    def setting(name: str, variable: str) -> str:
        return str(given.get(name) or os.environ.get(variable, ""))

    host = setting("host", "PGHOST") or setting("hostaddr", "PGHOSTADDR")
    port, database = setting("port", "PGPORT") or "5432", setting("dbname", "PGDATABASE")
    service = setting("service", "PGSERVICE")
    return f"postgresql://{host}:{port}/{database}" + (f"?service={service}" if service else "")


def _parameters(url: str) -> dict[str, Any]:
    """The parts of a URL. A fault is never quoted: a misread part may be half a password."""
    url = _SCHEME.sub("postgresql://", url.strip(), count=1)
    try:
        given = conninfo_to_dict(url)
    except (psycopg.ProgrammingError, UnicodeError):
        given = None
    if (
        given is None
        or _STRAY_AT_SIGN.match(url)
        or not re.fullmatch(r"[\d,]*", str(given.get("port", "")))
    ):
        raise BadInput(
            "The app database's address is not a valid PostgreSQL URL. Write "
            "postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with any @, / or % in the password "
            "as %40, %2F or %25; or give the path of a DuckDB file."
        )
    return given


@contextmanager
def _reported(failure: str) -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        cause = error.diag.message_primary or str(error).partition("\n")[0]
        # The driver's exception holds the connection, and so the password.
        raise Unavailable(f"{failure}: {redact(' '.join(cause.split()))}") from None
