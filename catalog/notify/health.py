"""How notifications stand, from the store alone."""

from typing import Annotated

from msgspec import Struct

from catalog.notify.records import DELIVERIES, UNDELIVERED, Undelivered
from catalog.store.protocol import Reader
from catalog.sync.outbox import EVENTS, ONLY, SUBSCRIPTION, expired


class FailingMessage(Struct, frozen=True):
    """A message whose last attempt failed. It will be tried again."""

    id: Annotated[str, "The same in every attempt."]
    title: Annotated[str, "The incident."]
    via: Annotated[str, "The route's place in lineage.yaml, and its service."]
    to: Annotated[str, "Whom it is for."]
    attempts: Annotated[int, "How often it was tried."]
    error: Annotated[str, "Why the last attempt failed."]
    retry_at: Annotated[str, "When a server tries again, in ISO 8601 and UTC."]


class NotificationHealth(Struct, frozen=True):
    """What waits to be sent, and what could not be."""

    enabled: Annotated[bool, "Events are being queued."]
    checked_at: Annotated[str | None, "When a sender last looked for breaches."]
    queued_events: Annotated[int, "Events that no sender has looked at."]
    queued_messages: Annotated[int, "Messages yet to be delivered, failing ones included."]
    oldest_queued_at: Annotated[str | None, "When the oldest of either was queued."]
    failing: Annotated[list[FailingMessage], "Those that are being retried."]
    undelivered: Annotated[list[Undelivered], "Of the last 7 days, the latest first."]


def notification_health(reader: Reader) -> NotificationHealth:
    subscription = SUBSCRIPTION.one(reader, ONLY)
    events, queued = EVENTS.scan(reader).values(), DELIVERIES.scan(reader).values()
    times = [*(each.at for each in events), *(each.queued_at for each in queued)]
    return NotificationHealth(
        enabled=subscription is not None and not subscription.lapsed,
        checked_at=subscription.checked_at if subscription else None,
        queued_events=len(events),
        queued_messages=len(queued),
        oldest_queued_at=min(times, default=None),
        failing=[
            FailingMessage(
                it.id, it.message.title, it.via, it.to, it.attempts, it.error, it.retry_at
            )
            for it in queued
            if it.error
        ],
        undelivered=[
            it for it in UNDELIVERED.scan(reader, reverse=True).values() if not expired(it.at)
        ],
    )
