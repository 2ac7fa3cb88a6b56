"""Prometheus metrics: the requests of all workers, and the catalog as it is at each scrape."""

import os
from collections.abc import Collection, Iterator

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from catalog import Catalog
from catalog.graph.view import View
from catalog.model import time
from catalog.model.errors import LineageError
from catalog.model.findings import Severity
from catalog.model.records import Health
from catalog.questions import listings
from catalog.questions.freshness.marks import open_marks
from catalog.store.collections import SOURCES

SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"  # where workers keep their counts, for any to add up
_TIMEOUT_SECONDS = 5


class Metrics:
    def __init__(self, catalog: Catalog) -> None:
        self._registry = CollectorRegistry()
        self._registry.register(_CatalogCollector(catalog))
        own = None if SHARED_FOLDER in os.environ else self._registry
        if own is None:
            MultiProcessCollector(self._registry)  # type: ignore[no-untyped-call]
        self._requests = Counter(
            "lineage_http_requests", "Requests answered.", ["route", "status"], registry=own
        )
        self._seconds = Histogram(
            "lineage_http_request_duration_seconds",
            "The time to answer a request.",
            ["route"],
            buckets=(0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 120),
            registry=own,
        )
        self._errors = Counter(
            "lineage_errors", "Requests that met an error, by its code.", ["code"], registry=own
        )

    def count(self, route: str, status: int, seconds: float, codes: Collection[str]) -> None:
        self._requests.labels(route, status).inc()
        self._seconds.labels(route).observe(seconds)
        for code in codes:
            self._errors.labels(code).inc()

    def exposition(self) -> bytes:
        return generate_latest(self._registry)


class _CatalogCollector(Collector):
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def collect(self) -> list[Metric]:
        try:
            gauges = self._catalog.read(lambda view: list(_gauges(view)), _TIMEOUT_SECONDS)
        except LineageError:
            gauges = []
        up = GaugeMetricFamily("lineage_store_up", "1 if the store answered.", bool(gauges))
        return [up, *gauges]


def _gauges(view: View) -> Iterator[Metric]:
    yield GaugeMetricFamily("lineage_revision", "The catalog's revision.", view.revision)
    marks = sum(map(len, open_marks(view).values()))
    yield GaugeMetricFamily("lineage_open_marks", "Stale marks that are not resolved.", marks)

    findings = GaugeMetricFamily("lineage_findings", "Open findings.", labels=["severity"])
    for severity in Severity:
        findings.add_metric([severity.value], len(listings.findings(view, severities=[severity])))
    yield findings

    # OpenLineage jobs are left out: they may be far too many for a series each.
    healthy = GaugeMetricFamily(
        "lineage_source_healthy", "0 if a source is failing or overdue.", labels=["source"]
    )
    synced = GaugeMetricFamily(
        "lineage_source_last_success_timestamp_seconds", "Its last good sync.", labels=["source"]
    )
    for source in SOURCES.scan(view.reader).values():
        healthy.add_metric([source.name], source.health is Health.OK)
        if source.last_success:
            synced.add_metric([source.name], time.parse(source.last_success).timestamp())
    yield from (healthy, synced)
