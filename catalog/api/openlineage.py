"""`POST /api/v1/lineage` and `/api/v1/lineage/batch`, where OpenLineage clients send events."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

from fastapi import Request, Response
from starlette.routing import Route

from catalog.api.http.replies import reply
from catalog.service.events import Receiver
from catalog.sources.openlineage.events import Event
from catalog.sources.openlineage.reader import parse_batch, parse_events
from catalog.store.group_commit import REFUSALS
from catalog.sync.plan import SyncReport


def openlineage_routes(
    receiver: Receiver, authorize: Callable[[Request, str], None]
) -> list[Route]:
    """`authorize` raises a LineageError if the caller may not write the source of this name.

    The application bounds the body, checks its type, and turns errors into statuses.
    """
    parsers = ThreadPoolExecutor()  # Slow calls of MCP tools may hold all the loop's own threads.

    async def committed(request: Request, events: list[Event]) -> dict[str, Future[SyncReport]]:
        for source in sorted({event.source for event in events}):
            authorize(request, source)
        if jobs := receiver.submit(events):
            with suppress(Exception):  # Each job's future has its own.
                await asyncio.wrap_future(next(reversed(jobs.values())))
        return jobs

    async def whole(request: Request) -> Response:
        events = await asyncio.wrap_future(parsers.submit(parse_events, await request.body()))
        reports = [each.result() for each in (await committed(request, events)).values()]
        receipt = {"events": len(events), "revision": reports[-1].revision}
        notes = [note for report in reports for note in report.notes]
        return reply({**receipt, "notes": notes} if notes else receipt, 201)

    async def each_alone(request: Request) -> Response:
        """The reply is the one that the OpenLineage API defines."""
        batch = await asyncio.wrap_future(parsers.submit(parse_batch, await request.body()))
        jobs = await committed(request, [e for e in batch if isinstance(e, Event)])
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
        return reply({"status": status, "summary": summary, "failed_events": failed})

    return [
        Route("/api/v1/lineage", whole, methods=["POST"]),
        Route("/api/v1/lineage/batch", each_alone, methods=["POST"]),
    ]
