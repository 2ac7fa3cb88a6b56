"""Opens the database that a URL or a file's path names. Only the driver in use is imported."""

import re
from contextlib import AbstractContextManager
from importlib import import_module
from typing import cast

from catalog.model.errors import BadInput
from catalog.sources.database.connection import Connection, Driver, Server

_SCHEME = re.compile(r"\s*(\w+)(?:\+\w+)?://")  # SQLAlchemy adds a driver's name
_PLATFORMS = {
    "postgresql": "postgres",
    "postgres": "postgres",
    "mysql": "mysql",
    "mariadb": "mysql",
    "duckdb": "duckdb",
    "snowflake": "snowflake",
}


def connect(url: str) -> AbstractContextManager[Connection]:
    return _driver(url).connect(url)


def server_of(url: str) -> Server:
    """Where a URL points, without connecting."""
    return _driver(url).server(url)


def _driver(url: str) -> Driver:
    scheme = match[1].lower() if (match := _SCHEME.match(url)) else "duckdb"
    if scheme not in _PLATFORMS:
        raise BadInput(
            f"There is no driver for {scheme}://. These have one: {', '.join(_PLATFORMS)}. "
            "BigQuery and Databricks are read from exports: see docs/databases.md."
        )
    return cast(Driver, import_module(f"{__package__}.{_PLATFORMS[scheme]}.driver").DRIVER)
