"""A read-only session with a database, whatever its platform."""

import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from catalog.model.errors import BadInput, Unavailable
from catalog.model.secrets import redact

TIMEOUT = 10  # seconds to wait for a server to answer a login


class NotAllowed(Unavailable):
    """The server refused a query, as the login lacks a privilege. The session is still usable."""


@dataclass(frozen=True)
class Server:
    """Where a URL points, with no credentials."""

    platform: str  # as sqlglot names its dialect: postgres, mysql, duckdb or snowflake
    host: str | None  # with its port; a Snowflake account; None for a file
    database: str | None  # in MySQL, that is the default schema
    location: str


@dataclass(frozen=True)
class Connection:
    """`rows` runs one statement. It raises NotAllowed or another LineageError, with no secret."""

    server: Server
    rows: Callable[[str], list[Any]]


@dataclass(frozen=True)
class Driver:
    server: Callable[[str], Server]  # without connecting
    connect: Callable[[str], AbstractContextManager[Connection]]


@dataclass(frozen=True, repr=False)
class Url:
    user: str | None
    password: str | None
    host: str
    port: int | None
    path: list[str]
    query: dict[str, str]

    @classmethod
    def parse(cls, text: str, example: str) -> "Url":
        """A fault is never quoted: a misread part may be half a password."""
        try:
            parts = urlsplit(text.strip())
            port, query = parts.port, dict(parse_qsl(parts.query, strict_parsing=True))
            if "@" not in parts.path + parts.fragment + "".join(query):
                user, password = (e and unquote(e) for e in (parts.username, parts.password))
                path = [unquote(each) for each in parts.path.split("/") if each]
                return cls(user, password, parts.hostname or "", port, path, query)
        except ValueError:
            pass
        raise BadInput(
            f"The database's address is not a valid URL. Write {example}, with any @, /, ?, # or "
            "% in the password as %40, %2F, %3F, %23 or %25."
        )


def failure(server: Server, doing: str, cause: object, *, denied: bool = False) -> Unavailable:
    """Raise it `from None`: the driver's exception holds the connection, and so the password."""
    text = redact(re.sub(r"\s+", " ", str(cause)).strip())
    return (NotAllowed if denied else Unavailable)(f"{server.location}: cannot {doing}: {text}")
