"""A Snowflake session. It has no read-only mode, so we send it only SELECT and SHOW."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from catalog.model.errors import BadInput, MissingExtra
from catalog.sources.database.connection import TIMEOUT, Connection, Driver, Server, Url, failure

_EXAMPLE = "snowflake://USER:PASSWORD@ACCOUNT/DATABASE?warehouse=WAREHOUSE&role=ROLE"
_SESSION = {"QUERY_TAG": "lineage", "CLIENT_TELEMETRY_ENABLED": False}


def server_of(text: str) -> Server:
    url = Url.parse(text, _EXAMPLE)
    if not (url.host and url.path):
        raise BadInput(f"A Snowflake URL names an account and a database: {_EXAMPLE}")
    account, name = url.host.removesuffix(".snowflakecomputing.com"), url.path[0]
    database = name.strip('"') if name.startswith('"') else name.upper()
    return Server("snowflake", account, database, f"snowflake://{account}/{database}")


@contextmanager
def connect(text: str) -> Iterator[Connection]:
    url, server = Url.parse(text, _EXAMPLE), server_of(text)
    # Or the driver would ask each cloud's metadata service where it runs, for its telemetry.
    os.environ["SNOWFLAKE_DISABLE_PLATFORM_DETECTION"] = "true"
    try:
        from snowflake import connector
    except ImportError:
        raise MissingExtra("snowflake", "Reading Snowflake") from None

    @contextmanager
    def reported(doing: str) -> Iterator[None]:
        try:
            yield
        except (connector.Error, OSError, ValueError) as error:
            # It has one answer for what does not exist and what is not authorized.
            denied = isinstance(error, connector.ProgrammingError) and doing == "read"
            raise failure(server, doing, error, denied=denied) from None

    def rows(sql: str) -> list[Any]:
        with reported("read"), session.cursor() as cursor:
            cursor.execute(sql)
            return list(cursor.fetchall())

    login = {"user": url.user, "password": url.password, "port": url.port}
    settings: dict[str, Any] = {name: value for name, value in login.items() if value}
    settings |= {"account": server.host, "database": url.path[0], "login_timeout": 3 * TIMEOUT}
    settings["enable_server_session_keep_alive_auto_detection"] = False  # Always log out.
    with reported("connect"):
        session = connector.connect(**settings | url.query, session_parameters=dict(_SESSION))
    try:
        yield Connection(server, rows)
    finally:
        with suppress(connector.Error):
            session.close()


DRIVER = Driver(server_of, connect)
