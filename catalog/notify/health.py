"""How notifications stand, from the store alone."""

from collections.abc import Iterator
from typing import Annotated

from msgspec import Struct
from msgspec.structs import replace

from catalog.graph.refs import by_id
from catalog.graph.view import View
from catalog.model.records import expired
from catalog.notify.records import DELIVERIES, UNDELIVERED, Undelivered
from catalog.notify.subscription import lapse_of
from catalog.notify.watches import watchers
from catalog.questions.owners import owners_of
from catalog.store.collections import ONLY, SUBSCRIPTION
from catalog.store.protocol import Reader
from catalog.sync.outbox import EVENTS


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
        undelivered=[*lapse_of(subscription), *_still_undelivered(View(reader))],
    )


def _still_undelivered(view: View) -> Iterator[Undelivered]:
    """Leaves out the nodes that have since gone, or got a new owner or watcher."""
    stored = UNDELIVERED.scan(view.reader, reverse=True).values()
    recent = [each for each in stored if not expired(each.at)]
    named = {node_id for each in recent for node_id in each.node_ids}
    view.nodes(named)
    now = {old: by_id(view, old) for old in named}
    present = [each for found in now.values() for each in found]
    people = {k: {it.principal.id for it in ties} for k, ties in owners_of(view, present).items()}
    for watched, principal in watchers(view):
        people.setdefault(watched, set()).add(principal)
    for each in recent:
        unreached = set(each.unreached)
        left = [it for old in each.node_ids for it in now[old] if people[it] <= unreached]
        if left or not each.node_count:
            yield replace(each, node_count=len(left), node_ids=tuple(left)).shown
