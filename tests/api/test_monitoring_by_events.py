"""Service levels, suspects and what is outdated, where only the real client reports the runs."""

from datetime import UTC, datetime, timedelta
from functools import partial
from uuid import uuid4

import pytest
from openlineage.client import OpenLineageClient, event_v2
from openlineage.client.facet_v2 import error_message_run, lifecycle_state_change_dataset
from openlineage.client.facet_v2 import output_statistics_output_dataset as statistics
from openlineage.client.transport.http import HttpConfig, HttpTransport

from catalog.questions import listings
from tests.api.test_openlineage import receiver
from tests.sources.openlineage.events import DATABASE, configured

ORDERS = """
version: 1.0.0
info: {title: orders, domain: sales}
service_levels: {freshness: 6h, availability: 0.9}
source: {type: table, path: "table:sales.web"}
model: {fields: [{name: amount, type: double}]}
downstream: [{type: dashboard, name: Takings, platform: tableau}]
"""


class Scheduler:
    def __init__(self, catalog, client):
        self.catalog, self._client, self._now = catalog, client, datetime.now(UTC)

    def run(self, job, hours_ago, reads=(), writes=(), *, rows=None, change=None, error=None):
        """As many integrations do, it names the tables only at the end."""
        facets, counts, failure = {}, {}, {}
        if change:
            lifecycle = lifecycle_state_change_dataset
            facets["lifecycleStateChange"] = lifecycle.LifecycleStateChangeDatasetFacet(
                lifecycle.LifecycleStateChange(change)
            )
        if rows is not None:
            counts["outputStatistics"] = statistics.OutputStatisticsOutputDatasetFacet(rows)
        if error:
            failure["errorMessage"] = error_message_run.ErrorMessageRunFacet(error, "python")
        end = self._now - timedelta(hours=hours_ago)
        which = {"run": event_v2.Run(str(uuid4()), failure), "job": event_v2.Job("airflow", job)}
        began = (end - timedelta(minutes=1)).isoformat()
        self._client.emit(
            event_v2.RunEvent(eventType=event_v2.RunState.START, eventTime=began, **which)
        )
        self._client.emit(
            event_v2.RunEvent(
                eventType=event_v2.RunState.FAIL if error else event_v2.RunState.COMPLETE,
                eventTime=end.isoformat(),
                inputs=[event_v2.InputDataset(DATABASE, f"lake.sales.{each}") for each in reads],
                outputs=[
                    event_v2.OutputDataset(
                        DATABASE, f"lake.sales.{each}", facets=facets, outputFacets=counts
                    )
                    for each in writes
                ],
                **which,
            )
        )

    def checks(self):
        (table,) = self.catalog.monitoring.slos("Takings").tables
        return {check.objective: check for check in table.checks}

    def suspects(self, cause):
        found = self.catalog.monitoring.explain("Takings").suspects
        return [(each.node.name, each.message) for each in found if each.cause == cause]

    def outcomes(self):
        """Of the table's runs, read a page of one at a time."""
        found, cursor = [], None
        while cursor or not found:
            ask = partial(listings.runs, dataset="dataset:sales.orders", first=1, after=cursor)
            (run,), cursor = self.catalog.read(ask)
            found.append(run.outcome)
        return found

    def changes_missed(self):
        causes = self.catalog.outdated().get("consumer:tableau/dashboard/takings", ())
        return {each.table.removeprefix("dataset:sales.") for each in causes}


@pytest.fixture
def scheduler(sqlite_catalog, tmp_path):
    catalog = configured(sqlite_catalog)
    (tmp_path / "orders.yaml").write_text(ORDERS)
    catalog.sync(tmp_path / "orders.yaml")
    with receiver(catalog) as url:
        client = OpenLineageClient(transport=HttpTransport(HttpConfig.from_dict({"url": url})))
        yield Scheduler(catalog, client)
        client.close()


def test_a_late_table_is_breached_until_it_is_loaded(scheduler):
    assert scheduler.checks()["freshness"].state == "unknown"
    scheduler.run("load", 7, ["raw"], ["orders"], rows=5)
    assert scheduler.checks()["freshness"].actual == pytest.approx(7 * 60, abs=10)
    (table,) = scheduler.catalog.monitoring.slos().breached
    assert [each.name for each in table.at_risk] == ["Takings"]
    assert [name for name, _ in scheduler.suspects("late_run")] == ["orders"]
    scheduler.run("load", 1, ["raw"], ["orders"], rows=5)
    assert {each.state for each in scheduler.checks().values()} == {"met"}


@pytest.mark.slow
@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("named", [["orders"], []])
def test_a_failure_counts_whether_or_not_it_names_its_table(scheduler, named, order):
    good, bad = {"reads": ["raw"], "writes": ["orders"]}, {"writes": named, "error": "disk full"}
    for hours_ago, how in [(4, good), (3, bad), (2, bad), (1, bad)][::order]:
        scheduler.run("load", hours_ago, **how)
    availability = scheduler.checks()["availability"]
    assert (availability.state, availability.actual) == ("breached", 0.25)
    assert scheduler.outcomes() == ["failed", "failed", "failed", "succeeded"]
    ((table, message),) = scheduler.suspects("failed_run")
    assert (table, "last 3 runs" in message, "disk full" in message) == ("orders", True, True)
    scheduler.run("load", 0, **good)
    assert scheduler.checks()["availability"].actual == 0.4
    assert scheduler.suspects("failed_run") == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("loaded_hours_ago", "change", "reads", "state"),
    [
        (2, "DROP", [], "breached"),
        (2, "TRUNCATE", ["orders"], "breached"),
        (2, "ALTER", [], "met"),
        (9, "ALTER", [], "breached"),
        (9, "TRUNCATE", ["raw"], "met"),
        (9, "OVERWRITE", [], "met"),
    ],
)
def test_only_a_load_makes_a_table_fresh(scheduler, loaded_hours_ago, change, reads, state):
    scheduler.run("load", loaded_hours_ago, ["raw"], ["orders"])
    scheduler.run("upkeep", 1, reads, ["orders"], change=change)
    assert scheduler.checks()["freshness"].state == state


def test_a_load_dated_in_the_future_proves_nothing(scheduler):
    scheduler.run("load", -9, ["raw"], ["orders"])
    assert scheduler.checks()["freshness"].state == "unknown"


def test_a_job_that_names_no_input_reads_what_the_contract_says(scheduler):
    scheduler.run("load", 5, [], ["orders"])
    scheduler.run("fill", 4, ["raw"], ["web"])
    assert scheduler.changes_missed() == {"web"}
    scheduler.run("load", 3, [], ["orders"])
    assert scheduler.changes_missed() == set()


def test_one_writer_does_not_hide_the_input_that_another_missed(scheduler):
    scheduler.run("from_web", 5, ["web"], ["orders"])
    scheduler.run("fill_web", 4, ["raw"], ["web"])
    scheduler.run("from_till", 3, ["till"], ["orders"])
    assert scheduler.changes_missed() == {"web"}
    assert [name for name, _ in scheduler.suspects("outdated_input")] == ["orders"]
    scheduler.run("backfill", 2, ["web"], ["orders"])
    assert scheduler.changes_missed() == set()


def test_one_writer_does_not_hide_the_failure_of_another(scheduler):
    scheduler.run("from_web", 5, ["web"], ["orders"], error="timed out")
    scheduler.run("from_till", 3, ["till"], ["orders"])
    ((_, message),) = scheduler.suspects("failed_run")
    assert "from_web" in message
    scheduler.catalog.forget("job:airflow/from_web")
    assert scheduler.suspects("failed_run") == []


def test_a_change_still_counts_after_its_job_has_written_another_table(scheduler):
    scheduler.run("load", 5, ["web"], ["orders"])
    scheduler.run("fill", 4, ["raw"], ["web"])
    scheduler.run("fill", 3, ["raw"], ["till"])
    assert scheduler.changes_missed() == {"web"}
    scheduler.run("load", 2, ["web"], ["orders"])
    assert scheduler.changes_missed() == set()
