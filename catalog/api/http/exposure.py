"""Who can reach the server, and so which checks a request must pass."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self
from urllib.parse import urlsplit

from starlette.datastructures import Headers

from catalog.model.access import is_loopback
from catalog.model.errors import BadInput, Forbidden


@dataclass(frozen=True)
class Exposure:
    """The server's network exposure. The default is loopback, with no token until one is made."""

    needs_token: bool = False
    hosts: frozenset[str] | None = frozenset()  # its names besides loopback's; None for any

    @classmethod
    def of(cls, host: str, names: Collection[str] = (), *, require_token: bool = False) -> Self:
        """Of a server that listens on `host`, and that a proxy may know by other `names`."""
        hosts = frozenset(map(_host_name, names))
        if "" in hosts:
            raise BadInput("--allow-host takes a host's name, such as lineage.example.com")
        if is_loopback(host):
            return cls(require_token or bool(hosts), hosts)
        return cls(True, hosts or None)

    def known_as(self, url: str) -> "Exposure":
        """Of the same server, when people sign in to it at `url`."""
        name = urlsplit(url).hostname or ""
        return Exposure(True, None if self.hosts is None else self.hosts | {name})

    def check_host(self, headers: Headers) -> None:
        """Checks the Host header, against DNS rebinding."""
        name = _host_name(headers.get("host", ""))
        if self.hosts is not None and not is_loopback(name) and name not in self.hosts:
            raise Forbidden("The server does not answer to this host name. See --allow-host.")


def check_origin(headers: Headers) -> None:
    """Refuses cross-site requests, by headers that only browsers send and no page can set."""
    if (site := headers.get("sec-fetch-site")) is not None:
        is_own = site in ("same-origin", "none")
    else:
        origin = headers.get("origin")
        is_own = origin is None or origin.partition("://")[2] == headers.get("host")
    if not is_own:
        raise Forbidden("A page on another origin may not use this server.")


def check_direct(headers: Headers) -> None:
    """Refuses proxied requests if no token is needed, as callers are then trusted as local."""
    if any(name in headers for name in ("forwarded", "x-forwarded-for", "x-real-ip", "via")):
        raise Forbidden("Behind a proxy the server needs tokens. See `lineage token create`.")


def _host_name(authority: str) -> str:
    try:
        parts = urlsplit(f"//{authority}")
    except ValueError:
        return ""
    return parts.hostname or "" if parts.netloc == authority and "@" not in authority else ""
