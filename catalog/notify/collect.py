"""Turns queued events and periodic checks into deliveries, in one commit."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from hashlib import sha256

from msgspec.structs import replace

from catalog.graph.view import View
from catalog.model import time
from catalog.model.records import Subscription, expired
from catalog.notify.audience import Audience
from catalog.notify.conditions import slo_incidents, source_incidents
from catalog.notify.destinations import Destination, Fanout
from catalog.notify.events import mark_incident, pipeline_of, run_incidents
from catalog.notify.incidents import Incident, grouped
from catalog.notify.records import (
    CONDITIONS,
    DELIVERIES,
    UNDELIVERED,
    Conditions,
    Delivery,
    Undelivered,
)
from catalog.notify.revisions import Revisions
from catalog.notify.routes import Topic
from catalog.notify.watches import principal_of
from catalog.store.collections import ONLY, SUBSCRIPTION, key
from catalog.store.protocol import Reader, Write
from catalog.sync.outbox import EVENTS, Event

_CHECK_EVERY = timedelta(minutes=5)
# A pipeline's jobs fail one by one, so a server waits for a pause in their failures.
_PAUSE, _LONGEST_WAIT = timedelta(seconds=30), timedelta(minutes=10)

_Basis = tuple[Subscription | None, Conditions | None, set[str]]


@dataclass
class Collected:
    """Worked out in a read, so that no writer waits, and committed unless another was first."""

    basis: _Basis
    write: Write = field(default_factory=lambda: Write(counted=False))
    deliveries: list[Delivery] = field(default_factory=list)
    undelivered: list[Undelivered] = field(default_factory=list)

    def __call__(self, reader: Reader) -> tuple[Write, bool]:
        events = set(EVENTS.get(reader, self.basis[2]))
        if (SUBSCRIPTION.one(reader, ONLY), CONDITIONS.one(reader, ONLY), events) != self.basis:
            return Write(counted=False), False
        return self.write, True


def collect(view: View, places: Sequence[Destination], map_url: str, *, wait: bool) -> Collected:
    """With `wait`, leaves the checks that are not due, and pipelines that are still failing."""
    reader, now = view.reader, time.now()
    subscription, known = SUBSCRIPTION.one(reader, ONLY), CONDITIONS.one(reader, ONLY)
    events = _settled(EVENTS.scan(reader)) if wait else EVENTS.scan(reader)
    found = Collected((subscription, known, set(events)))
    if subscription is None or known is None:
        return found

    topics = {topic for each in places for topic in each.route.on}
    conditions = Conditions(dict(known.breaches), dict(known.sources))
    incidents = list(_of_events(view, events, topics, found.undelivered))
    failed = [each.failing_source for each in events.values() if each.failing_source]
    incidents += source_incidents(view, conditions, failed)
    last_check = subscription.checked_at or subscription.since
    if not wait or not subscription.checked_at or _age(last_check) > _CHECK_EVERY:
        incidents += slo_incidents(view, conditions, last_check)
        SUBSCRIPTION.put(found.write, ONLY, replace(subscription, checked_at=now))
        for own_key, old in UNDELIVERED.scan(reader).items():
            if expired(old.at):
                UNDELIVERED.remove(found.write, own_key)
    for incident in grouped([each for each in incidents if each.topic in topics]):
        _address(view, incident, places, map_url, found)

    if conditions != known:
        CONDITIONS.put(found.write, ONLY, conditions)
    for own_key in events:
        EVENTS.remove(found.write, own_key)
    for number, delivery in enumerate(found.deliveries):
        DELIVERIES.put(found.write, key(now, number, delivery.id), delivery)
    for number, each in enumerate(found.undelivered):
        UNDELIVERED.put(found.write, key(now, number), each)
    return found


def _settled(events: dict[str, Event]) -> dict[str, Event]:
    def pipelines(event: Event) -> set[str]:
        return {run.pipeline_run_id for run in event.failed_runs if run.pipeline_run_id}

    busy = set().union(*(pipelines(it) for it in events.values() if _age(it.at) < _PAUSE))
    busy.difference_update(
        *(pipelines(it) for it in events.values() if _age(it.at) > _LONGEST_WAIT)
    )
    return {own_key: it for own_key, it in events.items() if busy.isdisjoint(pipelines(it))}


def _age(moment: str) -> timedelta:
    return time.parse(time.now()) - time.parse(moment)


def _of_events(
    view: View, events: Mapping[str, Event], topics: set[Topic], undelivered: list[Undelivered]
) -> Iterator[Incident]:
    # The tests that failed in a pipeline's sync belong with its failed runs.
    keys = {it.revision: pipeline_of(it.failed_runs[0]) for it in events.values() if it.failed_runs}
    numbers = [it.revision for it in events.values() if it.revision and not it.failed_runs]
    revisions = Revisions(view, numbers, topics)
    for own_key, event in events.items():
        try:
            if event.marks:
                yield mark_incident(view, own_key, event)
            elif event.failed_runs:
                yield from run_incidents(view, event)
            elif event.revision:
                for each in revisions.incidents(event.revision, own_key, event):
                    shared = each.topic is Topic.FAILED and keys.get(event.revision)
                    yield replace(each, key=shared) if shared else each
        except (LookupError, ValueError) as error:  # as when its revision was pruned
            reason = f"what it affects could not be worked out ({type(error).__name__})"
            undelivered.append(Undelivered(event.at, f"The event of {event.at}", reason))


def _address(
    view: View, incident: Incident, places: Sequence[Destination], map_url: str, found: Collected
) -> None:
    audience, told = Audience(view, incident, map_url), set[str]()
    before = len(found.deliveries)
    for place in (each for each in places if incident.topic in each.route.on):
        for address, principals in _recipients(view, audience, place):
            identity = (incident.key, incident.at, incident.topic, incident.cleared)
            digest = sha256(repr((identity, place.key, address or principals)).encode())
            message = audience.message(principals)
            found.deliveries.append(
                Delivery(
                    f"msg_{digest.hexdigest()[:24]}",
                    place.key,
                    place.label,
                    address,
                    message,
                    time.now(),
                )
            )
            told.update(principals or audience.nodes_of)
    missed = sorted(each for each, people in audience.principals.items() if told.isdisjoint(people))
    if (missed or len(found.deliveries) == before) and not incident.cleared:
        reason = "no route leads to an owner or a watcher"
        people = tuple(sorted(set().union(*(audience.principals[each] for each in missed))))
        found.undelivered.append(
            Undelivered(incident.at, audience.title, reason, len(missed), tuple(missed), people)
        )


def _recipients(
    view: View, audience: Audience, place: Destination
) -> list[tuple[str | None, list[str]]]:
    """For each message: its mailbox, and the principals whom it is for; none for everybody."""
    principals, only = sorted(audience.nodes_of), place.route.owners
    if only is not None:
        principals = sorted({principal_of(view, each) for each in only}.intersection(principals))
    if place.fanout is Fanout.MAILBOX:
        return [each for each in audience.mailboxes(principals).items() if place.accepts(each[0])]
    if only is None and (place.fanout is Fanout.CHANNEL or not principals):
        return [(None, [])]
    if place.fanout is Fanout.OWNER:
        return [(None, [each]) for each in principals]
    return [(None, principals)] if principals else []
