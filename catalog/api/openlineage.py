"""`POST /api/v1/lineage`, where OpenLineage clients send their events."""

from collections.abc import Callable

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from msgspec import json

from catalog import Catalog
from catalog.model.errors import (
    BadInput,
    IncompatibleFormat,
    LimitExceeded,
    LineageError,
    Unavailable,
)
from catalog.service.openlineage import receive
from catalog.sources.json_text import too_large
from catalog.sources.openlineage.reader import MAX_BODY_BYTES, parse_events

_STATUS = {LimitExceeded.code: 413, Unavailable.code: 503, IncompatibleFormat.code: 503}


def openlineage_router(catalog: Catalog, authorize: Callable[[Request, str], None]) -> APIRouter:
    """`authorize` raises a LineageError if the caller may not write the source of this name."""
    router = APIRouter()

    def accept(request: Request, body: bytes) -> Response:
        events = parse_events(body)
        for source in sorted({event.source for event in events}):
            try:
                authorize(request, source)
            except LineageError as error:
                return _refusal(error, 401 if error.code == "UNAUTHENTICATED" else 403)
        reports = receive(catalog, events)
        return _json({"events": len(events), "revision": reports[-1].revision}, 201)

    @router.post("/api/v1/lineage")
    async def lineage(request: Request) -> Response:
        # A page on another site can post a form here, but not JSON.
        media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
        if media_type not in ("application/json", "application/x-ndjson"):
            return _refusal(BadInput("the Content-Type must be application/json"), 415)
        try:
            return await run_in_threadpool(accept, request, await _body(request))
        except LineageError as error:
            return _refusal(error, _STATUS.get(error.code, 400))

    return router


async def _body(request: Request) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            raise too_large("the request", MAX_BODY_BYTES)
    return bytes(body)


def _refusal(error: LineageError, status: int) -> Response:
    return _json({"errors": [{"message": str(error), "extensions": {"code": error.code}}]}, status)


def _json(body: object, status: int) -> Response:
    return Response(json.encode(body), status, media_type="application/json")
