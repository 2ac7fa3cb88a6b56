"""The sender of `lineage notify`, and that of a server."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread
from typing import TYPE_CHECKING

from catalog.model.errors import LineageError, Unavailable, Unsupported
from catalog.service.environment import is_remote
from catalog.service.session import Session

if TYPE_CHECKING:
    from catalog.notify.sender import Sender

_USUAL_URL = "http://127.0.0.1:8000"
_POLL_SECONDS, _AFTER_AN_ERROR_SECONDS, _GRACE_SECONDS = 2, 30, 5
_log = logging.getLogger(__name__)


def sender_of(session: Session, own_url: str = _USUAL_URL) -> "Sender | None":
    """None if lineage.yaml has no route."""
    if is_remote(session.store):
        raise Unsupported("The server sends by itself. To send from here, unset LINEAGE_URL.")
    if not (config := session.config).notify:
        return None
    from catalog.notify.sender import Sender

    return Sender(session.store, session.home, config.notify, config.url or own_url)


@contextmanager
def sending_in_background(session: Session, own_url: str) -> Iterator[None]:
    if (sender := sender_of(session, own_url)) is None:
        yield
        return
    with suppress(Unavailable):  # The store may come up later.
        session.subscribe()
    stopped = Event()
    thread = Thread(target=_keep_sending, args=(sender, stopped), name="notify", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join(_GRACE_SECONDS)


def _keep_sending(sender: "Sender", stopped: Event) -> None:
    pause = 0
    while not stopped.wait(pause):
        pause = _AFTER_AN_ERROR_SECONDS
        try:
            report = sender.send(wait=True, stop=stopped.is_set)
            for each in report.failed:
                _log.warning("%s was not delivered by %s: %s", each.id, each.via, each.error)
            for lost in report.undelivered:
                _log.warning("Not everybody is told of %r: %s", lost.title, lost.reason)
            pause = _POLL_SECONDS
        except LineageError as error:
            _log.warning("Notifications wait: %s", error)
        except Exception:
            _log.exception("Notifications wait")
