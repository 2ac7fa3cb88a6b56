"""Logs and counts every request, and turns a crash into an error response."""

import logging
from collections.abc import Collection
from os import urandom
from time import perf_counter

from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from catalog.api.failures import Internal
from catalog.api.http.metrics import Metrics
from catalog.api.http.replies import Visit, refusal

log = logging.getLogger("catalog.requests")

_HUNG_UP = 499  # as nginx has it
_PROBES = ("/healthz", "/readyz", "/metrics")


class Recorder:
    """Records a request's route and not its URL, which may hold any text."""

    def __init__(self, app: ASGIApp, metrics: Metrics, routes: Collection[str]) -> None:
        self._app = app
        self._metrics = metrics
        self._routes = frozenset(routes)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        visit = scope["lineage.visit"] = Visit(urandom(8).hex())
        started, status = perf_counter(), _HUNG_UP

        async def send_noted(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", visit.id.encode())]
            await send(message)

        try:
            await self._app(scope, receive, send_noted)
        except ClientDisconnect:
            pass
        except Exception:
            log.exception("A request failed", extra={"fields": {"request": visit.id}})
            if status == _HUNG_UP:
                await refusal(scope, Internal())(scope, receive, send_noted)
        self._record(scope, visit, status, perf_counter() - started)

    def _record(self, scope: Scope, visit: Visit, status: int, seconds: float) -> None:
        path = "/static" if scope["path"].startswith("/static/") else scope["path"]
        route = path if path in self._routes else "other"
        self._metrics.count(route, status, seconds, visit.codes)
        level = logging.DEBUG if route in _PROBES and status == 200 else logging.INFO
        if log.isEnabledFor(level):
            fields = {
                "request": visit.id,
                "method": scope["method"][:16],
                "route": route,
                "status": status,
                "ms": round(seconds * 1000, 1),
                "client": (scope.get("client") or [None])[0],
                "caller": visit.token and visit.token.name,
                "token_id": visit.token and visit.token.id,
                "errors": visit.codes,
            }
            log.log(level, "request", extra={"fields": fields})
