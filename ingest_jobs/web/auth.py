"""Credentials, read from the environment and kept out of everything that is recorded."""

import os
import re
from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import quote, quote_plus

import httpx

from catalog.model.errors import BadInput
from catalog.model.secrets import HIDDEN, is_secret_name, redact

_VARIABLE = re.compile(r"[A-Z_][A-Z0-9_]*")


@dataclass(frozen=True)
class Auth:
    """The *names* of the environment variables that hold a service's credentials."""

    bearer: str | None = None
    basic: str | None = None  # holds `user:password`
    headers: Mapping[str, str] = field(default_factory=dict)  # header → variable
    query: Mapping[str, str] = field(default_factory=dict)  # query parameter → variable


class Credentials:
    """What `auth` names, and any secret that is written into the URL itself."""

    def __init__(self, auth: Auth, url: httpx.URL) -> None:
        self.headers = {name: _read(variable) for name, variable in auth.headers.items()}
        self.query = {name: value for name, value in url.params.items() if _is_secret(name, value)}
        self.query |= {name: _read(variable) for name, variable in auth.query.items()}
        secrets = [*self.headers.values(), *self.query.values()]

        login = f"{url.username}:{url.password}" if url.userinfo else None
        if auth.basic:
            login = _read(auth.basic)
        if login and auth.bearer:
            raise BadInput("Give a bearer token or a user and password, not both.")
        if login:
            user, _, password = login.partition(":")
            encoded = b64encode(f"{user}:{password}".encode()).decode()
            self.headers["Authorization"] = f"Basic {encoded}"
            secrets += [password or user, encoded]
        if auth.bearer:
            token = _read(auth.bearer)
            self.headers["Authorization"] = f"Bearer {token}"
            secrets.append(token)

        if not all(value.isascii() and value.isprintable() for value in self.headers.values()):
            raise BadInput("A credential for a header must be one line of ASCII text.")
        self._secrets: list[str] = []
        self.add_secrets(*secrets)

    def add_secrets(self, *secrets: str) -> None:
        """More to keep out of what is recorded, such as the token that a login gives."""
        spellings = {spelling for secret in secrets for spelling in _spellings(secret)}
        self._secrets = sorted(spellings.union(self._secrets), key=len, reverse=True)

    def __bool__(self) -> bool:
        return bool(self._secrets)

    def appear_in(self, text: str) -> bool:
        return any(secret in text for secret in self._secrets)

    def scrub(self, text: str) -> str:
        """Text that is safe to keep, even if a server has quoted a credential back in it."""
        for secret in self._secrets:
            text = text.replace(secret, HIDDEN)
        return redact(text)


def _is_secret(name: str, value: str) -> bool:
    """`key` is as often something else, and scrubbing `key=1` would ruin every URL."""
    return (
        bool(value) if is_secret_name(name) else name.lower() in ("key", "auth") and len(value) > 7
    )


def _spellings(secret: str) -> set[str]:
    in_json = secret.replace("/", r"\/")
    return {secret, quote(secret), quote(secret, safe=""), quote_plus(secret), in_json} - {""}


def _read(variable: str) -> str:
    if value := os.environ.get(variable, "").strip():
        return value
    if _VARIABLE.fullmatch(variable):
        raise BadInput(f"The environment variable {variable} is not set, or is empty.")
    # This is probably the secret itself, so it is not repeated.
    raise BadInput("Give the name of an environment variable that is set, not its value.")
