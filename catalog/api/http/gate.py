"""Authentication middleware. Every path that is not listed as public needs a token."""

from collections.abc import Mapping
from typing import NamedTuple

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from catalog.api.http.bodies import read_body
from catalog.api.http.exposure import Exposure, check_direct, check_origin
from catalog.api.http.keyring import Keyring
from catalog.api.http.replies import refusal, visit_of
from catalog.model.errors import Forbidden, LineageError
from catalog.remote.calls import PREFIX
from catalog.sources.openlineage.reader import MAX_BODY_BYTES as MAX_EVENT_BYTES

_MIB = 1 << 20
_PUBLIC = ("/", "/healthz", "/readyz")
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
    def __init__(self, app: ASGIApp, exposure: Exposure, keyring: Keyring) -> None:
        self._app = app
        self._exposure = exposure
        self._keyring = keyring

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] == "http":
            try:
                receive = await self._admit(scope, receive)
            except LineageError as error:
                app = refusal(scope, error)
        await app(scope, receive, send)

    async def _admit(self, scope: Scope, receive: Receive) -> Receive:
        headers, path = Headers(scope=scope), scope["path"]
        only_looks = scope["method"] in ("GET", "HEAD")
        self._exposure.check_host(headers)
        # A link from anywhere may lead to the map, whose page holds no data.
        if not (only_looks and path == "/"):
            check_origin(headers)
        if only_looks and (path in _PUBLIC or path.startswith(_PUBLIC_FOLDER)):
            return receive
        keyring = self._keyring
        identify = keyring.identify_or_use_cached if path == "/metrics" else keyring.identify
        token = visit_of(scope).token = await identify(headers.get("authorization"))
        if token is None:
            check_direct(headers)
        if only_looks:
            return receive
        intake = _INTAKES.get(path, _Intake())
        if intake.syncs and token and not token.may_sync:
            raise Forbidden("This token may sync no source. One made with --source can.")
        return _replaying(await read_body(headers, receive, intake.max_bytes), receive)


def _replaying(body: bytes, receive: Receive) -> Receive:
    waiting = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return waiting.pop() if waiting else await receive()

    return replay
