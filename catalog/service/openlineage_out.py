"""Tells the receiver at `OPENLINEAGE_URL` of our runs. Nothing that it does can fail a run."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from threading import Event as Flag
from threading import Thread
from typing import Any
from urllib.parse import urlsplit
from uuid import NAMESPACE_URL, UUID, uuid5

from msgspec import json

from catalog.model.runs import Outcome
from catalog.model.secrets import redact
from ingest_jobs.entries import ConnectorInput, EndpointInput, Entry, FileInput, Input
from ingest_jobs.ledger import Ledger
from ingest_jobs.run import Run
from ingest_jobs.sql import Table, first_line
from ingest_jobs.warehouse import Warehouse

Json = dict[str, Any]

PRODUCER = "urn:lineage-catalog"
PATIENCE_SECONDS = 2.0  # for one answer, and for all of them together, plus:
SECONDS_PER_EVENT = 0.1

_SPEC = "https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/"
_FACET_VERSIONS = {
    "DatasetVersionDatasetFacet": "1-0-1",
    "ErrorMessageRunFacet": "1-0-1",
    "LifecycleStateChangeDatasetFacet": "1-0-1",
    "OutputStatisticsOutputDatasetFacet": "1-0-2",
    "ParentRunFacet": "1-2-0",
    "SchemaDatasetFacet": "1-2-0",
}


@contextmanager
def emitting(warehouse: Warehouse) -> Iterator[Warehouse]:
    """The warehouse, whose runs are reported when the block ends, failed ones too."""
    url = os.environ.get("OPENLINEAGE_URL", "").strip()
    if not url or os.environ.get("OPENLINEAGE_DISABLED", "").lower() == "true":
        yield warehouse
        return
    watched = _Watched(warehouse)
    try:
        yield watched
    except Exception:  # but not Ctrl-C, after which nobody wants to wait
        _emit(watched, url)
        raise
    _emit(watched, url)


class _Watched(Warehouse):
    def __init__(self, warehouse: Warehouse) -> None:
        vars(self).update(vars(warehouse))
        self.runs: list[Run] = []

    def run(self, table: str | Table, **options: Any) -> Run:
        self.runs.append(run := super().run(table, **options))
        return run


def _emit(warehouse: _Watched, url: str) -> None:
    try:
        events = list(_events(warehouse)) if warehouse.runs and warehouse.exists() else []
        problem = _send(events, url) if events else None
    except Exception as error:  # The rows are safe by now, whatever this is.
        problem = f"no event was sent: {first_line(error)}"
    if problem:
        warehouse.notify(redact(f"OpenLineage at {url}: {problem}. The run is not affected."))


def _events(warehouse: _Watched) -> Iterator[Json]:
    namespace = os.environ.get("OPENLINEAGE_NAMESPACE") or "lineage"
    with warehouse.read() as db:
        ledger = Ledger(db)
        describer = _Describer(namespace, ledger.warehouse_id())
        # A run with no entries of its own either failed, or found nothing to do.
        written = [
            run.entries or [each for each in ledger.history(run.table) if each.run_id == run.id]
            for run in warehouse.runs
        ]
    for run, entries in zip(warehouse.runs, written, strict=True):
        yield from describer.events(run.table, entries) if entries else ()


class _Describer:
    def __init__(self, namespace: str, warehouse_id: str) -> None:
        self._namespace = namespace
        self._warehouse_id = warehouse_id

    def events(self, table: Table, entries: Sequence[Entry]) -> Iterator[Json]:
        """The start and the end of one run. Its job is named after its table."""
        first = entries[0]
        inputs = {each.node: each for each in chain.from_iterable(e.inputs for e in entries)}
        event = {
            "producer": PRODUCER,
            "schemaURL": _SPEC + "RunEvent",
            "job": {"namespace": self._namespace, "name": str(table)},
            "inputs": [*map(self._input, inputs.values())],
        }
        facets = self._run_facets(first)
        yield event | {
            "eventType": "START",
            "eventTime": first.started_at,
            "run": {"runId": first.run_id, "facets": facets},
            "outputs": [self._table(each.table) for each in entries],
        }
        if failed := first.outcome is Outcome.FAILED:
            error = {"message": first.error or "", "programmingLanguage": "python"}
            facets = facets | {"errorMessage": _facet("ErrorMessageRunFacet", **error)}
        yield event | {
            "eventType": "FAIL" if failed else "COMPLETE",
            "eventTime": first.finished_at,
            "run": {"runId": first.run_id, "facets": facets},
            "outputs": [self._table(each.table) | _written(each) for each in entries],
        }

    def _run_facets(self, entry: Entry) -> Json:
        ours = {"_producer": PRODUCER, "_schemaURL": _SPEC + "RunFacet", "id": self._warehouse_id}
        facets = {"lineage_warehouse": ours}
        if entry.pipeline_run_id:
            run = {"runId": _as_uuid(entry.pipeline_run_id)}
            job = {"namespace": self._namespace, "name": "pipeline"}
            facets["parent"] = _facet("ParentRunFacet", run=run, job=job)
        return facets

    def _table(self, table: Table) -> Json:
        return {"namespace": f"lineage://{self._namespace}", "name": str(table)}

    def _input(self, read: Input) -> Json:
        match read:
            case FileInput():
                return {"namespace": "file", "name": read.source, "facets": _version(read.sha256)}
            case EndpointInput():
                url = urlsplit(read.url)
                return {"namespace": f"{url.scheme}://{url.netloc}", "name": read.name}
            case ConnectorInput():
                return {"namespace": "connector", "name": read.name}
        return self._table(read.table) | {"facets": _version(read.version)}


def _written(entry: Entry) -> Json:
    if entry.counts is None:
        return {}
    fields = [{"name": name, "type": type_} for name, type_ in entry.columns.items()]
    facets = {"schema": _facet("SchemaDatasetFacet", fields=fields)}
    if entry.mode == "overwrite":
        change = _facet("LifecycleStateChangeDatasetFacet", lifecycleStateChange="OVERWRITE")
        facets["lifecycleStateChange"] = change
    statistics = _facet("OutputStatisticsOutputDatasetFacet", rowCount=entry.counts.written)
    return {
        "facets": facets | _version(entry.version, changedAt=entry.changed_at),
        "outputFacets": {"outputStatistics": statistics},
    }


def _version(version: str | None, **more: object) -> Json:
    facet = _facet("DatasetVersionDatasetFacet", datasetVersion=version, **more)
    return {"version": facet} if version else {}


def _facet(schema: str, /, **fields: object) -> Json:
    url = f"https://openlineage.io/spec/facets/{_FACET_VERSIONS[schema]}/{schema}.json"
    return {"_producer": PRODUCER, "_schemaURL": f"{url}#/$defs/{schema}", **fields}


def _as_uuid(text: str) -> str:
    """A scheduler's own run id, such as `scheduled__2026-03-31`, is not one."""
    try:
        return str(UUID(text))
    except ValueError:
        return str(uuid5(NAMESPACE_URL, f"{PRODUCER}:{text}"))


def _send(events: list[Json], url: str) -> str | None:
    """What went wrong, if anything. A thread bounds the wait, which no socket timeout does."""
    sender = _Sender(events, url)
    sender.start()
    sender.join(PATIENCE_SECONDS + SECONDS_PER_EVENT * len(events))
    sender.abandoned.set()
    if unsent := len(events) - sender.accepted:
        return f"{unsent} of {len(events)} events were not delivered, as {sender.problem}"
    return None


class _Sender(Thread):
    def __init__(self, events: Iterable[Json], url: str) -> None:
        import httpx  # only for those who emit

        super().__init__(daemon=True)
        self._httpx = httpx
        self._events = events
        endpoint = os.environ.get("OPENLINEAGE_ENDPOINT") or "api/v1/lineage"
        self._url = f"{url.rstrip('/')}/{endpoint.lstrip('/')}"
        self.abandoned = Flag()
        self.accepted = 0
        self.problem = "it is too slow"

    def run(self) -> None:
        try:
            self._post_all()
        except Exception as error:  # Only its kind: its text may quote the key.
            self.problem = f"it cannot be reached ({type(error).__name__})"

    def _post_all(self) -> None:
        headers = {"Content-Type": "application/json"}
        if api_key := os.environ.get("OPENLINEAGE_API_KEY", "").strip():
            headers["Authorization"] = f"Bearer {api_key}"
        with self._httpx.Client(headers=headers, timeout=PATIENCE_SECONDS) as client:
            for event in self._events:
                if self.abandoned.is_set():
                    return
                response = client.post(self._url, content=json.encode(event))
                self.accepted += response.is_success
                if not response.is_success:
                    self.problem = f"it answered {response.status_code}"
