"""`POST /api/v1/lineage`, where OpenLineage clients send their events."""

from collections.abc import Callable

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from msgspec import json

from catalog import Catalog
from catalog.service.events import receive
from catalog.sources.openlineage.reader import parse_events


def openlineage_router(catalog: Catalog, authorize: Callable[[Request, str], None]) -> APIRouter:
    """`authorize` raises a LineageError if the caller may not write the source of this name.

    The application bounds the body, checks its type, and turns errors into statuses.
    """
    router = APIRouter()

    def accept(request: Request, body: bytes) -> bytes:
        events = parse_events(body)
        for source in sorted({event.source for event in events}):
            authorize(request, source)
        reports = receive(catalog.store, catalog.config, events)
        return json.encode({"events": len(events), "revision": reports[-1].revision})

    @router.post("/api/v1/lineage")
    async def lineage(request: Request) -> Response:
        receipt = await run_in_threadpool(accept, request, await request.body())
        return Response(receipt, 201, media_type="application/json")

    return router
