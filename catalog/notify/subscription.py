"""Turns queueing on, from the present onwards."""

from catalog.graph.view import View
from catalog.model import time
from catalog.model.records import Health
from catalog.notify.records import CONDITIONS, UNDELIVERED, Conditions, Undelivered
from catalog.store.collections import SOURCES, key
from catalog.store.protocol import Reader, Store, Write
from catalog.sync.outbox import EVENTS, ONLY, RETENTION, SUBSCRIPTION, Subscription


def subscribe(store: Store, *, after_sync: bool = False) -> None:
    """Also notes the breaches that there already are, or that a first sync has just brought."""

    def is_needed(reader: Reader) -> bool:
        found = SUBSCRIPTION.one(reader, ONLY)
        return found is None or found.lapsed or (after_sync and _has_new_source(reader))

    if store.read(is_needed):
        store.write(_plan)


def _has_new_source(reader: Reader) -> bool:
    known = CONDITIONS.one(reader, ONLY) or Conditions()
    sources = SOURCES.scan(reader).values()
    return any(each.last_success and each.name not in known.sources for each in sources)


def _plan(reader: Reader) -> tuple[Write, None]:
    from catalog.notify.conditions import current_conditions  # slow to import

    write, now = Write(counted=False), time.now()
    found, current = SUBSCRIPTION.one(reader, ONLY), current_conditions(View(reader))
    if found and not found.lapsed:
        known = CONDITIONS.one(reader, ONLY) or Conditions()
        # A source that has failed since is left for the sender to find.
        new = dict.fromkeys(current.sources, Health.OK)
        current = Conditions(current.breaches | known.breaches, new | known.sources)
    else:
        SUBSCRIPTION.put(write, ONLY, Subscription(now))
    if found and found.lapsed:
        for own_key in EVENTS.scan(reader):
            EVENTS.remove(write, own_key)
        title = f"Everything since {found.checked_at or found.since}"
        reason = f"no sender ran for {RETENTION.days} days"
        UNDELIVERED.put(write, key(now, "lapse"), Undelivered(now, title, reason))
    CONDITIONS.put(write, ONLY, current)
    return write, None
