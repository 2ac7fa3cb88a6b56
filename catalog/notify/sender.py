"""Delivers messages at least once. A lease on each keeps other senders from sending it too."""

import socket
from collections.abc import Callable, Sequence
from datetime import timedelta
from functools import partial
from hashlib import sha256
from pathlib import Path
from time import monotonic

from filelock import FileLock
from msgspec import Struct
from msgspec.structs import replace

from catalog.graph.view import View
from catalog.model import time
from catalog.model.home import make_private
from catalog.model.records import RETENTION, expired
from catalog.notify.collect import Collected, collect
from catalog.notify.destinations import Destination, NotDelivered, destinations
from catalog.notify.records import DELIVERIES, UNDELIVERED, Delivery, Undelivered
from catalog.notify.routes import Route
from catalog.notify.subscription import subscribe
from catalog.store.collections import key
from catalog.store.protocol import Reader, Store, Write

LEASE = timedelta(minutes=2)  # well over the timeouts of one attempt

_FIRST_RETRY, _LONGEST_RETRY = timedelta(seconds=5), timedelta(hours=1)
_SLOW_SECONDS = 3


class NotifyReport(Struct, frozen=True):
    sent: list[Delivery] = []  # or, in a dry run, to be sent
    failed: list[Delivery] = []
    waiting: int = 0  # not tried: behind a failed message, or with another sender
    undelivered: list[Undelivered] = []


class Sender:
    def __init__(self, store: Store, home: Path, routes: Sequence[Route], map_url: str) -> None:
        self._store, self._home, self._map_url = store, home, map_url
        self._places = {each.key: each for each in destinations(routes)}

    def preview(self) -> NotifyReport:
        def read(reader: Reader) -> NotifyReport:
            found = self._collect(reader, wait=False)
            queued = [*DELIVERIES.scan(reader).values(), *found.deliveries]
            return NotifyReport(queued, undelivered=[it.shown for it in found.undelivered])

        return self._store.read(read)

    def send(self, *, wait: bool = False, stop: Callable[[], bool] = lambda: False) -> NotifyReport:
        """One pass over the queue.

        Args:
            wait: Leave the retries and checks that are not yet due, as a server does.
            stop: Asked between messages.
        """
        make_private(self._home)
        lock = self._home / "notify.lock"
        # Whoever holds this lock knows that its last holder is dead, and takes over their lease.
        with FileLock(lock):
            holder = f"{socket.gethostname()} {lock.resolve()} {self._home.stat().st_ino}"
            lapses = subscribe(self._store)
            found = self._store.read(partial(self._collect, wait=wait))
            is_ours = bool(found.write.records) and self._store.write(found)
            report = self._deliver_all(sha256(holder.encode()).hexdigest()[:16], wait, stop)
        untold = [it.shown for it in found.undelivered if is_ours]
        return replace(report, undelivered=lapses + untold)

    def _collect(self, reader: Reader, wait: bool) -> Collected:
        return collect(View(reader), [*self._places.values()], self._map_url, wait=wait)

    def _deliver_all(self, holder: str, wait: bool, stop: Callable[[], bool]) -> NotifyReport:
        queued = self._store.read(DELIVERIES.scan)
        sent: list[Delivery] = []
        failed: list[Delivery] = []
        held, timed_out = set(), set()
        for own_key, delivery in queued.items():
            # An all-clear must not overtake its incident, nor the reverse.
            message = delivery.message
            thread = delivery.route, delivery.to, message.type.partition(".")[0], message.link
            is_early = wait and delivery.retry_at > time.now()
            waits = stop() or is_early or thread in held or delivery.route in timed_out
            if waits or not self._store.write(partial(_lease, own_key, delivery.attempts, holder)):
                held.add(thread)
                continue
            started = monotonic()
            tried = _attempt(self._places.get(delivery.route), delivery)
            self._store.write(partial(_record, own_key, tried))
            (failed if tried.error else sent).append(tried)
            if tried.error:
                held.add(thread)
                if monotonic() - started > _SLOW_SECONDS:  # It would hold up the other routes.
                    timed_out.add(delivery.route)
        return NotifyReport(sent, failed, len(queued) - len(sent) - len(failed))


def _lease(own_key: str, attempts: int, holder: str, reader: Reader) -> tuple[Write, bool]:
    write, found = Write(counted=False), DELIVERIES.one(reader, own_key)
    if found is None or found.attempts != attempts:
        return write, False
    if found.leased_by != holder and found.leased_until > time.now():
        return write, False
    DELIVERIES.put(write, own_key, replace(found, leased_by=holder, leased_until=_after(LEASE)))
    return write, True


def _attempt(place: Destination | None, delivery: Delivery) -> Delivery:
    error = None
    try:
        if place is None:
            raise NotDelivered("this sender's lineage.yaml has no such route")
        place.send(delivery)
    except NotDelivered as failure:
        error = str(failure)
    retry_at = _after(min(_FIRST_RETRY * 2 ** min(delivery.attempts, 20), _LONGEST_RETRY))
    return replace(
        delivery,
        attempts=delivery.attempts + 1,
        retry_at=retry_at,
        error=error,
        leased_by=None,
        leased_until="",
    )


def _record(own_key: str, tried: Delivery, reader: Reader) -> tuple[Write, None]:
    write, now = Write(counted=False), time.now()
    DELIVERIES.remove(write, own_key)
    if tried.error and expired(tried.queued_at):
        reason = f"{tried.via} failed for {RETENTION.days} days, to {tried.to}: {tried.error}"
        UNDELIVERED.put(write, key(now, tried.id), Undelivered(now, tried.message.title, reason))
    elif tried.error and DELIVERIES.one(reader, own_key):
        DELIVERIES.put(write, own_key, tried)
    return write, None


def _after(delay: timedelta) -> str:
    return time.stamp(time.parse(time.now()) + delay)
