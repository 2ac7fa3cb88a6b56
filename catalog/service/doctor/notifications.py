"""What `lineage doctor` says of notifications."""

from collections.abc import Iterator
from datetime import timedelta

from catalog.model import time
from catalog.model.wording import first_few
from catalog.notify.health import NotificationHealth

_PATIENCE = timedelta(hours=1)
_EXAMPLES = 5


def troubles(health: NotificationHealth) -> Iterator[tuple[bool, str, str]]:
    """Each as: whether it is a fault, what it is, and its remedy."""
    oldest = health.oldest_queued_at
    if failing := health.failing:
        causes = "; ".join(sorted({f"{each.via}: {each.error}" for each in failing}))
        remedy = "Mend the receiver or the route. They are retried; `lineage notify` does so now."
        yield True, f"undeliverable messages: {len(failing):,} ({causes})", remedy
    elif oldest and time.stamp(time.parse(oldest) + _PATIENCE) < time.now():
        remedy = "Run `lineage notify`, or a server, where lineage.yaml has `notify:`."
        yield False, f"nothing has sent what was queued at {oldest}", remedy
    if untold := [each for each in health.undelivered if each.node_count]:
        latest = untold[0]
        more = latest.node_count - _EXAMPLES
        nodes = ", ".join(latest.node_ids[:_EXAMPLES]) + (f" and {more:,} more" if more > 0 else "")
        message = f"nobody to tell of '{latest.title}': {nodes} (incidents: {len(untold):,})"
        remedy = "Give them owners whom a route reaches. `lineage notifications` lists them."
        yield False, message, remedy
    if lost := [f"{it.title} ({it.reason})" for it in health.undelivered if not it.node_count]:
        yield False, f"never sent: {first_few(lost, _EXAMPLES, '; ')}", "Tell the owners yourself."
