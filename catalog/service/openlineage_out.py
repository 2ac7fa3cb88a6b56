"""Tells the receiver at `OPENLINEAGE_URL` of our runs. Nothing that it does can fail a run."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from queue import SimpleQueue
from threading import Event, Lock, Thread
from typing import TYPE_CHECKING

from msgspec import json

from catalog.model.secrets import redact
from ingest_jobs.ledger import Ledger
from ingest_jobs.run import Run
from ingest_jobs.sql import first_line
from ingest_jobs.warehouse import Warehouse

if TYPE_CHECKING:
    from catalog.service.openlineage_events import Describer

PATIENCE_SECONDS = 2.0  # for one answer, and for all that are still due at the end, plus:
SECONDS_PER_EVENT = 0.1


@contextmanager
def emitting(warehouse: Warehouse, before_first: Callable[[], None]) -> Iterator[Warehouse]:
    """The warehouse, each of whose runs is reported when it ends, failed ones too."""
    url = os.environ.get("OPENLINEAGE_URL", "").strip()
    if not url or os.environ.get("OPENLINEAGE_DISABLED", "").lower() == "true":
        yield warehouse
        return
    emitter = _Emitter(warehouse, url, before_first)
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
    """Posts from a thread, so that no run waits, and since no socket timeout bounds a request."""

    def __init__(self, warehouse: Warehouse, url: str, before_first: Callable[[], None]) -> None:
        self._warehouse = warehouse
        self._url = url
        self._before_first = before_first
        self._describer: Describer | None = None
        self._reporting = Lock()
        self._runs: SimpleQueue[list[bytes] | None] = SimpleQueue()  # None ends the thread
        self._sender = Thread(target=self._send, daemon=True)
        self._ending, self._stopped = Event(), Event()
        self._due = self._accepted = 0
        self._problem = "it is too slow"

    def report(self, run: Run) -> None:
        try:
            with self._reporting:
                self._describer = self._describer or self._start()
                events = [*map(json.encode, self._describer.events(run))]
                self._due += len(events)
                self._runs.put(events)
        except Exception as error:  # The rows are safe by now, whatever this is.
            self._warn(f"no event was sent for {run.table}: {first_line(error)}")

    def wait(self) -> None:
        if self._due:
            self._ending.set()
            self._runs.put(None)
            self._sender.join(PATIENCE_SECONDS + SECONDS_PER_EVENT * (self._due - self._accepted))
        if unsent := self._due - self._accepted:
            self._warn(f"{unsent} of {self._due} events were not delivered, as {self._problem}")

    def stop(self) -> None:
        self._stopped.set()
        self._runs.put(None)

    def _start(self) -> "Describer":
        from catalog.service.openlineage_events import Describer  # only for those who emit

        self._before_first()
        with self._warehouse.read() as db:
            identity = Ledger(db).warehouse_id()
        self._sender.start()
        return Describer(os.environ.get("OPENLINEAGE_NAMESPACE") or "lineage", identity)

    def _send(self) -> None:
        """A receiver that cannot be reached is tried again for the next run, but not at the end."""
        while (events := self._runs.get()) and not self._stopped.is_set():
            try:
                self._post(events)
            except Exception as error:  # Only its kind: its text may quote the key.
                self._problem = f"it cannot be reached ({type(error).__name__})"
                if self._ending.is_set():
                    return

    def _post(self, events: list[bytes]) -> None:
        import httpx

        endpoint = os.environ.get("OPENLINEAGE_ENDPOINT") or "api/v1/lineage"
        url = f"{self._url.rstrip('/')}/{endpoint.lstrip('/')}"
        headers = {"Content-Type": "application/json"}
        if api_key := os.environ.get("OPENLINEAGE_API_KEY", "").strip():
            headers["Authorization"] = f"Bearer {api_key}"
        with httpx.Client(headers=headers, timeout=PATIENCE_SECONDS) as client:
            for event in events:
                response = client.post(url, content=event)
                self._accepted += response.is_success
                if not response.is_success:
                    self._problem = f"it answered {response.status_code}"

    def _warn(self, problem: str) -> None:
        message = f"OpenLineage at {self._url}: {problem}. The run is not affected."
        self._warehouse.notify(redact(message))
