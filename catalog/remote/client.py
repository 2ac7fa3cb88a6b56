"""Sends one request to a lineage server, and turns its refusals back into our errors."""

import gzip
import re
from collections.abc import Iterator
from typing import TypeVar

import httpx
from msgspec import DecodeError, Struct, json

from catalog.model.access import is_loopback
from catalog.model.errors import BadInput, LineageError, Refused, Unavailable
from catalog.remote.calls import PREFIX

T = TypeVar("T")

_COMPRESS_FROM_BYTES = 16_384
_TIMEOUT = httpx.Timeout(900, connect=10)  # A first sync may wait its turn behind another.
_TOKEN = re.compile(r"[A-Za-z0-9._~+/=-]+")


class _Extensions(Struct):
    code: str
    candidates: list[str] = []


class _Error(Struct):
    message: str
    extensions: _Extensions


class _Failure(Struct):
    errors: tuple[_Error]


class Client:
    def __init__(self, url: str, token: str | None, *, allow_http: bool = False) -> None:
        address = _address(url)
        local = is_loopback(address.host)
        if token and not _TOKEN.fullmatch(token):
            raise BadInput("LINEAGE_TOKEN is not a token: it has a space or a stray character")
        if token and address.scheme == "http" and not local and not allow_http:
            raise Refused(
                f"The token would cross the network to {address.host} unencrypted. Use https, "
                "or set LINEAGE_ALLOW_HTTP=1 if that network is trusted. Nothing was sent."
            )
        self.url = str(address).rstrip("/")
        self._http = httpx.Client(
            headers={"Authorization": f"Bearer {token}"} if token else None,
            timeout=_TIMEOUT,
            limits=httpx.Limits(keepalive_expiry=2),  # sooner than the server hangs up
            # Loopback goes through no proxy, and plain http needs no certificates loaded.
            trust_env=not local or address.scheme == "https",
            verify=not local or address.scheme == "https",
        )

    def post(self, endpoint: str, message: object, answer: type[T]) -> T:
        body, headers = json.encode(message), {"Content-Type": "application/json"}
        if len(body) >= _COMPRESS_FROM_BYTES:
            body, headers["Content-Encoding"] = gzip.compress(body, 1), "gzip"
        try:
            response = self._http.post(
                f"{self.url}{PREFIX}/{endpoint}", content=body, headers=headers
            )
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise Unavailable(
                f"The server at {self.url} cannot be reached: {error}. Check LINEAGE_URL."
            ) from None
        except httpx.HTTPError as error:
            raise Unavailable(
                f"The connection to {self.url} broke ({type(error).__name__}). A change is made "
                "in full or not at all; it is safe to run the command again."
            ) from None
        try:
            if response.is_success:
                return json.decode(response.content, type=answer)
            (refusal,) = json.decode(response.content, type=_Failure).errors
        except DecodeError:
            raise Unavailable(
                f"{self.url} answered with status {response.status_code}, and not as a lineage "
                "server of this release does. Check LINEAGE_URL; redirects are not followed."
            ) from None
        raise _restored(refusal)

    def close(self) -> None:
        self._http.close()


def _address(url: str) -> httpx.URL:
    try:
        address = httpx.URL(url)
    except httpx.InvalidURL:
        address = httpx.URL()
    if address.scheme not in ("http", "https") or not address.host:
        raise BadInput("LINEAGE_URL should look like https://lineage.example.com")
    if address.userinfo or address.query or address.fragment:
        raise BadInput("LINEAGE_URL takes no login or query; put the token in LINEAGE_TOKEN")
    return address


def _restored(refusal: _Error) -> LineageError:
    """The error that the server raised, of the same class, so that callers can catch it."""
    code = refusal.extensions.code
    kind = next((each for each in _kinds(LineageError) if each.code == code), LineageError)
    if kind is BadInput:
        return BadInput(refusal.message)
    error = kind.__new__(kind)  # Constructors compose a message, and this one is complete.
    error.args = (refusal.message,)
    vars(error).update(code=code, candidates=refusal.extensions.candidates)
    return error


def _kinds(base: type[LineageError]) -> Iterator[type[LineageError]]:
    yield base
    for each in base.__subclasses__():
        yield from _kinds(each)
