"""Authentication middleware. Every path that is not listed as public needs a token or a session."""

from collections.abc import Mapping
from typing import NamedTuple

from starlette.datastructures import Headers
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from catalog.api.http.bodies import read_body
from catalog.api.http.exposure import Exposure, check_direct, check_origin
from catalog.api.http.keyring import Keyring
from catalog.api.http.replies import refusal, visit_of
from catalog.api.http.sessions import SESSION, Sessions
from catalog.model.access import Token
from catalog.model.errors import Forbidden, LineageError, Unauthenticated
from catalog.remote.calls import PREFIX
from catalog.sources.openlineage.reader import MAX_BODY_BYTES as MAX_EVENT_BYTES

SIGN_IN, CALLBACK, SIGN_OUT = "/auth/sign-in", "/auth/callback", "/auth/sign-out"

_MIB = 1 << 20
# A link from anywhere may lead to these. The map's page holds no data.
_ENTRANCES = ("/", SIGN_IN, CALLBACK)
_PUBLIC = (*_ENTRANCES, "/healthz", "/readyz")
_FOR_SESSIONS = ("/graphql", SIGN_OUT)
_PUBLIC_FOLDER = "/static/"


class _Intake(NamedTuple):
    max_bytes: int = _MIB
    syncs: bool = False


_INTAKES: Mapping[str, _Intake] = {
    "/api/v1/lineage": _Intake(MAX_EVENT_BYTES, syncs=True),
    "/api/v1/lineage/batch": _Intake(MAX_EVENT_BYTES, syncs=True),
    f"{PREFIX}/events": _Intake(MAX_EVENT_BYTES, syncs=True),
    f"{PREFIX}/sync": _Intake(256 * _MIB, syncs=True),
    f"{PREFIX}/read": _Intake(64 * _MIB),
}


class Gate:
    def __init__(
        self, app: ASGIApp, exposure: Exposure, keyring: Keyring, sessions: Sessions | None
    ) -> None:
        self._app = app
        self._exposure = exposure
        self._keyring = keyring
        self._sessions = sessions

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] == "http":
            try:
                receive = await self._admit(scope, receive)
            except LineageError as error:
                app = response = refusal(scope, error)
                if self._sessions and isinstance(error, Unauthenticated):
                    response.headers["X-Sign-In"] = SIGN_IN.lstrip("/")  # relative to the map
        await app(scope, receive, send)

    async def _admit(self, scope: Scope, receive: Receive) -> Receive:
        headers, path = Headers(scope=scope), scope["path"]
        only_looks = scope["method"] in ("GET", "HEAD")
        self._exposure.check_host(headers)
        if not (only_looks and path in _ENTRANCES):
            check_origin(headers)
        if only_looks and (path in _PUBLIC or path.startswith(_PUBLIC_FOLDER)):
            return receive
        token = visit_of(scope).token = await self._identify(scope, headers)
        if token is None:
            check_direct(headers)
        if only_looks:
            return receive
        intake = _INTAKES.get(path, _Intake())
        if intake.syncs and token and not token.may_sync:
            raise Forbidden("This token may sync no source. One made with --source can.")
        return _replaying(await read_body(headers, receive, intake.max_bytes), receive)

    async def _identify(self, scope: Scope, headers: Headers) -> Token | None:
        path, authorization, sessions = scope["path"], headers.get("authorization"), self._sessions
        if path == "/metrics":
            return await self._keyring.identify_or_use_cached(authorization)
        secret = sessions and sessions.cookies.get(HTTPConnection(scope), SESSION)
        if sessions and secret and authorization is None and path in _FOR_SESSIONS:
            # A browser adds the cookie unasked, so it must also say which page is asking.
            if "sec-fetch-site" not in headers and "origin" not in headers:
                raise Forbidden("A session is for the map's own pages. A program needs a token.")
            return await sessions.identify(secret)
        return await self._keyring.identify(authorization)


def _replaying(body: bytes, receive: Receive) -> Receive:
    waiting = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return waiting.pop() if waiting else await receive()

    return replay
