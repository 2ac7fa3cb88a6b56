"""`POST /api/v1/lineage` and `/api/v1/lineage/batch`, where OpenLineage clients send events."""

from collections.abc import Callable

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from msgspec import json
from starlette.routing import Route

from catalog.service.events import Receiver
from catalog.sources.openlineage.events import Event
from catalog.sources.openlineage.reader import parse_batch, parse_events
from catalog.store.group_commit import REFUSALS


def openlineage_routes(
    receiver: Receiver, authorize: Callable[[Request, str], None]
) -> list[Route]:
    """`authorize` raises a LineageError if the caller may not write the source of this name.

    The application bounds the body, checks its type, and turns errors into statuses.
    """

    def authorized(request: Request, events: list[Event]) -> list[Event]:
        for source in sorted({event.source for event in events}):
            authorize(request, source)
        return events

    def all_or_none(request: Request, body: bytes) -> bytes:
        events = authorized(request, parse_events(body))
        reports = receiver.receive(events)
        receipt = {"events": len(events), "revision": reports[-1].revision}
        notes = [note for report in reports for note in report.notes]
        return json.encode({**receipt, "notes": notes} if notes else receipt)

    def each_alone(request: Request, body: bytes) -> bytes:
        """The reply is the one that the OpenLineage API defines."""
        batch = parse_batch(body)
        jobs = receiver.outcomes(authorized(request, [e for e in batch if isinstance(e, Event)]))
        errors = [jobs[e.source].exception() if isinstance(e, Event) else e for e in batch]
        if fault := next((e for e in errors if e and not isinstance(e, REFUSALS)), None):
            raise fault
        failed = [
            {"index": index, "reason": str(error), "retriable": False}
            for index, error in enumerate(errors)
            if error
        ]
        summary = {
            "received": len(batch),
            "successful": len(batch) - len(failed),
            "failed": len(failed),
            "retriable": 0,
            "non_retriable": len(failed),
        }
        status = "partial_success" if failed else "success"
        return json.encode({"status": status, "summary": summary, "failed_events": failed})

    async def lineage(request: Request) -> Response:
        receipt = await run_in_threadpool(all_or_none, request, await request.body())
        return Response(receipt, 201, media_type="application/json")

    async def batch(request: Request) -> Response:
        receipt = await run_in_threadpool(each_alone, request, await request.body())
        return Response(receipt, 200, media_type="application/json")

    return [
        Route("/api/v1/lineage", lineage, methods=["POST"]),
        Route("/api/v1/lineage/batch", batch, methods=["POST"]),
    ]
