"""One read-only transaction on a PostgreSQL server."""

import os
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from catalog.model.errors import BadInput
from catalog.sources.database.connection import TIMEOUT, Connection, Driver, Server, failure

_DEFAULTS = {"connect_timeout": TIMEOUT, "keepalives_idle": 30, "application_name": "lineage"}
_SCHEME = re.compile(r"postgres(?:ql)?(?:\+\w+)?://", re.IGNORECASE)  # SQLAlchemy adds a driver
_STRAY_AT_SIGN = re.compile(r"postgresql://[^?]*?[@/][^?]*@")

# Settings are local, or a pooler would pass them on to its next client. With row_security off, a
# policy that would hide rows fails the query instead. With no search path, the server qualifies
# every name that it prints.
_BEGIN = """
    BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
    SET LOCAL search_path = pg_catalog;
    SET LOCAL row_security = off;
    SET LOCAL lock_timeout = '60s';
    SET LOCAL TimeZone = 'UTC';
    SET LOCAL DateStyle = 'ISO'
"""


def server_of(url: str) -> Server:
    given = _parameters(url)

    def setting(name: str, variable: str) -> str:
        return str(given.get(name) or os.environ.get(variable, ""))

    host = setting("host", "PGHOST") or setting("hostaddr", "PGHOSTADDR")
    port, database = setting("port", "PGPORT") or "5432", setting("dbname", "PGDATABASE")
    service = setting("service", "PGSERVICE")
    location = f"postgresql://{host}:{port}/{database}" + (f"?service={service}" if service else "")
    return Server("postgres", _host(host, port), database or None, location)


@contextmanager
def connect(url: str) -> Iterator[Connection]:
    named = server_of(url)
    settings: dict[str, Any] = _DEFAULTS | _parameters(url) | {"client_encoding": "utf8"}
    with _reported(named, "connect"):
        session = psycopg.connect(autocommit=True, **settings)

    def rows(sql: str) -> list[Any]:
        with _reported(named, "read"), session.transaction():  # A savepoint outlives a refusal.
            cursor = session.execute(sql.encode())
            found = cursor.fetchall() if cursor.description else []
            while cursor.nextset():
                found += cursor.fetchall() if cursor.description else []
            return found

    with closing(session):
        with _reported(named, "read"):
            session.execute(_BEGIN)
        # A service file or a default may have filled in what the URL leaves out.
        host = named.host or _host(session.info.host, str(session.info.port))
        yield Connection(Server("postgres", host, session.info.dbname, named.location), rows)


def _host(hosts: str, ports: str) -> str | None:
    """Several hosts are replicas, and go by the first. A folder holds this machine's socket."""
    host, port = hosts.partition(",")[0], ports.partition(",")[0]
    host = "localhost" if host.startswith("/") else f"[{host}]" if ":" in host else host
    return f"{host}:{port or 5432}" if host else None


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
            "The database's address is not a valid PostgreSQL URL. Write "
            "postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with any @, / or % in the password "
            "as %40, %2F or %25; or give the path of a DuckDB file."
        )
    return given


@contextmanager
def _reported(server: Server, doing: str) -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        cause = error.diag.message_primary or str(error).partition("\n")[0]
        denied = isinstance(error, psycopg.errors.InsufficientPrivilege)
        raise failure(server, doing, cause, denied=denied) from None


DRIVER = Driver(server_of, connect)
