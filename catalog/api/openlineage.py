"""`POST /api/v1/lineage` and `/api/v1/lineage/batch`, where OpenLineage clients send events."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from fastapi import Request, Response
from msgspec import json
from starlette.routing import Route

from catalog.service.events import Receiver
from catalog.sources.openlineage.events import Event
from catalog.sources.openlineage.reader import parse_batch, parse_events
from catalog.store.group_commit import LARGEST_GROUP, REFUSALS


def openlineage_routes(
    receiver: Receiver, authorize: Callable[[Request, str], None]
) -> list[Route]:
    """`authorize` raises a LineageError if the caller may not write the source of this name.

    The application bounds the body, checks its type, and turns errors into statuses.
    """
    # Senders wait for a commit in threads of their own, so that other requests still get one.
    senders = ThreadPoolExecutor(LARGEST_GROUP)

    def authorized(request: Request, events: list[Event]) -> list[Event]:
        for source in sorted({event.source for event in events}):
            authorize(request, source)
        return events

    def whole(request: Request, body: bytes) -> bytes:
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

    def route(path: str, receive: Callable[[Request, bytes], bytes], status: int) -> Route:
        async def endpoint(request: Request) -> Response:
            receipt = senders.submit(receive, request, await request.body())
            return Response(await asyncio.wrap_future(receipt), status, None, "application/json")

        return Route(path, endpoint, methods=["POST"])

    return [route("/api/v1/lineage", whole, 201), route("/api/v1/lineage/batch", each_alone, 200)]
