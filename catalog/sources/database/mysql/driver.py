"""One read-only transaction on a MySQL or MariaDB server."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import pymysql
from pymysql.constants import ER

from catalog.model.errors import BadInput
from catalog.sources.database.connection import TIMEOUT, Connection, Driver, Server, Url, failure

_EXAMPLE = "mysql://USER:PASSWORD@HOST:PORT/DATABASE"
_TEXT_OPTIONS = ("unix_socket", "ssl_ca", "ssl_cert", "ssl_key", "ssl_key_password")
_SWITCHES = ("ssl_disabled", "ssl_verify_cert", "ssl_verify_identity")
_DENIED = (
    *(ER.DBACCESS_DENIED_ERROR, ER.TABLEACCESS_DENIED_ERROR, ER.COLUMNACCESS_DENIED_ERROR),
    ER.SPECIFIC_ACCESS_DENIED_ERROR,
)
_READ_TIMEOUT = 600


def server_of(text: str) -> Server:
    url = Url.parse(text, _EXAMPLE)
    name = f"[{url.host}]" if ":" in url.host else url.host or "localhost"
    host, database = f"{name}:{url.port or 3306}", next(iter(url.path), None)
    return Server("mysql", host, database, f"mysql://{host}/{database or ''}")


@contextmanager
def connect(text: str) -> Iterator[Connection]:
    url, server = Url.parse(text, _EXAMPLE), server_of(text)
    with _reported(server, "connect"):
        session = pymysql.connect(
            host=url.host or "localhost",
            port=url.port or 3306,
            user=url.user,
            password=(url.password or url.query.get("password", "")).encode(),
            database=server.database,
            program_name="lineage",
            connect_timeout=TIMEOUT,
            read_timeout=_READ_TIMEOUT,
            **_options(url),
        )

    def rows(sql: str) -> list[Any]:
        with _reported(server, "read"), session.cursor() as cursor:
            cursor.execute(sql)
            return list(cursor.fetchall())

    try:
        rows("START TRANSACTION READ ONLY")
        yield Connection(server, rows)
    finally:
        with suppress(pymysql.Error):
            session.close()


def _options(url: Url) -> dict[str, Any]:
    """No option is ignored, since it might be the one that asks for encryption."""
    if url.query.keys() - {*_TEXT_OPTIONS, *_SWITCHES, "charset", "password"}:
        known = ", ".join((*_TEXT_OPTIONS, *_SWITCHES))
        raise BadInput(f"A MySQL URL takes only these parameters: {known}.")
    texts = {name: url.query[name] for name in _TEXT_OPTIONS if name in url.query}
    given = (name for name in _SWITCHES if name in url.query)
    return texts | {name: url.query[name].lower() not in ("0", "false", "no") for name in given}


@contextmanager
def _reported(server: Server, doing: str) -> Iterator[None]:
    try:
        yield
    except pymysql.Error as error:
        cause = error.args[-1] or "the connection was lost"
        raise failure(server, doing, cause, denied=error.args[0] in _DENIED) from None
    except (OSError, RuntimeError) as error:  # a certificate, or a way to log in
        raise failure(server, doing, error) from None


DRIVER = Driver(server_of, connect)
