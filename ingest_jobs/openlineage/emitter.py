"""Reports our runs through the OpenLineage client. Nothing that it does can fail or hold a run."""

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from queue import SimpleQueue
from threading import Event, Lock, Thread
from typing import TYPE_CHECKING

from ingest_jobs.ledger import Ledger
from ingest_jobs.run import WarehouseRun
from ingest_jobs.warehouse import Warehouse

if TYPE_CHECKING:
    from openlineage.client import OpenLineageClient
    from openlineage.client.event_v2 import RunEvent

    from ingest_jobs.openlineage.events import EventBuilder

TIMEOUT_SECONDS = 2.0  # for one answer, and for all that are still due at the end, plus:
SECONDS_PER_EVENT = 0.1

_SWITCHES = ("OPENLINEAGE_URL", "OPENLINEAGE_CONFIG", "OPENLINEAGE__TRANSPORT__TYPE")
_SILENCE = logging.NullHandler()


@contextmanager
def emitting(warehouse: Warehouse, before_first: Callable[[], None]) -> Iterator[Warehouse]:
    """The warehouse, each of whose runs is reported when it ends, failed ones too."""
    wanted = any(os.environ.get(name, "").strip() for name in _SWITCHES)
    if not wanted or os.environ.get("OPENLINEAGE_DISABLED", "").strip().lower() == "true":
        yield warehouse
        return
    emitter = _Emitter(warehouse, before_first)
    try:
        yield Warehouse(warehouse.home, on_recorded=emitter.report)
    except Exception:  # but not Ctrl-C, after which nobody wants to wait
        emitter.wait()
        raise
    else:
        emitter.wait()
    finally:
        emitter.stop()


class _Emitter:
    """Emits from a daemon thread, since the client blocks and no timeout bounds all transports."""

    def __init__(self, warehouse: Warehouse, before_first: Callable[[], None]) -> None:
        self._warehouse = warehouse
        self._before_first = before_first
        self._builder: EventBuilder | None = None
        self._reporting = Lock()
        self._queue: SimpleQueue[RunEvent | None] = SimpleQueue()  # None ends the thread
        self._sender = Thread(target=self._send, daemon=True)
        self._stopped = Event()
        self._due = self._accepted = 0
        self._problem = "the receiver is too slow"

    def report(self, run: WarehouseRun) -> None:
        try:
            with self._reporting:
                self._builder = self._builder or self._start()
                for event in self._builder.events(run):
                    self._due += 1
                    self._queue.put(event)
        except Exception as error:  # The rows are safe by now, whatever this is.
            self._warn(f"no event was sent for {run.table} ({type(error).__name__})")

    def wait(self) -> None:
        if self._due:
            self._queue.put(None)
            self._sender.join(TIMEOUT_SECONDS + SECONDS_PER_EVENT * (self._due - self._accepted))
        if unsent := self._due - self._accepted:
            self._warn(f"{unsent} of {self._due} events were not delivered, as {self._problem}")
        elif self._sender.is_alive():
            self._warn("the transport did not confirm that it had delivered all events")

    def stop(self) -> None:
        self._stopped.set()
        self._queue.put(None)

    def _start(self) -> "EventBuilder":
        from ingest_jobs.openlineage.events import EventBuilder  # only for those who emit

        self._before_first()
        with self._warehouse.read() as db:
            identity = Ledger(db).warehouse_id()
        self._sender.start()
        return EventBuilder(os.environ.get("OPENLINEAGE_NAMESPACE") or "lineage", identity)

    def _send(self) -> None:
        """An error is reported by its class or status alone, as its text may quote the key."""
        try:
            client = _client()
        except Exception as error:
            self._problem = f"the settings give no usable transport ({type(error).__name__})"
            return
        while (event := self._queue.get()) and not self._stopped.is_set():
            try:
                client.emit(event)
                self._accepted += 1
            except Exception as error:
                status = getattr(getattr(error, "response", None), "status_code", None)
                unreachable = f"cannot be reached ({type(error).__name__})"
                self._problem = f"the receiver {f'answered {status}' if status else unreachable}"
        client.close()

    def _warn(self, problem: str) -> None:
        self._warehouse.notify(f"OpenLineage: {problem}. The run is not affected.")


def _client() -> "OpenLineageClient":
    from openlineage.client import OpenLineageClient
    from openlineage.client.transport.http import HttpTransport

    logging.getLogger("openlineage").addHandler(_SILENCE)  # It quotes settings that it cannot read.
    client = OpenLineageClient()
    if not (client.config.transport or {}).get("type"):
        http = client.transport
        if not isinstance(http, HttpTransport):
            raise LookupError  # The client would only log the events.
        # With a URL alone, keep its path, and try each event once.
        http.url, http.endpoint = http.url.rstrip("/") + "/", http.endpoint.lstrip("/")
        http.timeout, http.config.retry = TIMEOUT_SECONDS, {"total": 0}
    return client
