"""The health of notifications."""

from catalog.graph.view import View
from catalog.notify.health import NotificationHealth, notification_health
from catalog.operations.registry import question


@question()
def notifications(view: View) -> NotificationHealth:
    """What waits to be sent, what is failing, and what nobody could be told of."""
    return notification_health(view.reader)
