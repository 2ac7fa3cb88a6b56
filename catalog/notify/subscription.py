"""Turns queueing on, from the present onwards."""

from catalog.graph.view import View
from catalog.model import time
from catalog.model.records import RETENTION, Health, Subscription
from catalog.notify.records import CONDITIONS, UNDELIVERED, Conditions, Undelivered
from catalog.store.collections import ONLY, SOURCES, SUBSCRIPTION, key
from catalog.store.protocol import Reader, Store, Write


def subscribe(store: Store, *, after_sync: bool = False) -> list[Undelivered]:
    """Also notes the breaches that there already are, or that a first sync has just brought.

    Returns the lapse that it ends, if any.
    """

    def is_needed(reader: Reader) -> bool:
        found = SUBSCRIPTION.one(reader, ONLY)
        return found is None or found.lapsed or (after_sync and _has_new_source(reader))

    return store.write(_plan) if store.read(is_needed) else []


def lapse_of(found: Subscription | None) -> list[Undelivered]:
    if not (found and found.lapsed):
        return []
    stopped = time.stamp(time.parse(found.checked_at or found.since) + RETENTION)
    reason = f"no sender had run for {RETENTION.days} days, so queueing stopped"
    return [Undelivered(time.now(), f"Marks, failed runs and changes since {stopped}", reason)]


def _has_new_source(reader: Reader) -> bool:
    known = CONDITIONS.one(reader, ONLY) or Conditions()
    sources = SOURCES.scan(reader).values()
    return any(each.last_success and each.name not in known.sources for each in sources)


def _plan(reader: Reader) -> tuple[Write, list[Undelivered]]:
    from catalog.notify.conditions import current_conditions  # slow to import

    write, now = Write(counted=False), time.now()
    found, current = SUBSCRIPTION.one(reader, ONLY), current_conditions(View(reader))
    if found:
        known = CONDITIONS.one(reader, ONLY) or Conditions()
        # A source that has failed since is left for the sender to find.
        new = dict.fromkeys(current.sources, Health.OK)
        current = Conditions(current.breaches | known.breaches, new | known.sources)
    if found is None or found.lapsed:
        SUBSCRIPTION.put(write, ONLY, Subscription(now))
    for lapse in (lapses := lapse_of(found)):
        UNDELIVERED.put(write, key(now, "lapse"), lapse)
    CONDITIONS.put(write, ONLY, current)
    return write, lapses
