"""Which runs count, and how each one ended."""

from datetime import UTC, datetime, timedelta
from itertools import permutations

import pytest

from catalog.model import time
from catalog.model.claims import NodeClaim, Unit
from catalog.model.kinds import NodeKind
from catalog.sources.openlineage.records import JOB_RUNS, STATEMENTS
from tests.graphs import claims, whole_graph
from tests.sources.openlineage.events import (
    at,
    dataset,
    event,
    feeds,
    node,
    of_type,
    runs,
    schema,
    send,
    under,
)

STREAM = of_type("FLINK", processingType="STREAMING")


def each_alone(catalog, events):
    for each in events:
        send(catalog, each)


def failed_tables(catalog, table):
    suspects = catalog.monitoring.explain(node(table), since=at(0)).suspects
    return [each.node.name for each in suspects if each.cause == "failed_run"]


def test_each_output_keeps_the_lineage_of_its_own_latest_run(catalog):
    send(catalog, event("COMPLETE", "1", 1, ["eu"], ["eu_sales"]))
    send(catalog, event("COMPLETE", "2", 2, ["us"], ["us_sales"]))
    send(catalog, event("COMPLETE", "3", 3, ["canada"], ["us_sales"]))
    assert feeds(catalog) == {"eu>eu_sales", "canada>us_sales"}
    versions = [catalog.node(node(each)).props["version"] for each in ("eu_sales", "us_sales")]
    assert [each["at"] for each in versions] == [at(1), at(3)]


@pytest.mark.parametrize("order", [*permutations(range(3))])
def test_the_latest_application_is_the_sum_of_its_statements(sqlite_catalog, order):
    events = [
        event("COMPLETE", "1", 1, ["orders"], ["ledger"], **under("long")),
        event("COMPLETE", "2", 2, ["old"], ["ledger"], **under("short")),
        event("COMPLETE", "3", 3, ["refunds"], ["ledger"], **under("long")),
    ]
    each_alone(sqlite_catalog, [events[each] for each in order])
    assert feeds(sqlite_catalog) == {"orders>ledger", "refunds>ledger"}
    send(sqlite_catalog, event("COMPLETE", "4", 4, ["orders"], ["ledger"], **under("next")))
    assert feeds(sqlite_catalog) == {"orders>ledger"}


def test_each_statement_has_read_its_own_input_at_its_own_time(sqlite_catalog):
    send(
        sqlite_catalog,
        event("COMPLETE", "1", 1, ["orders"], ["ledger"], **under("app")),
        event("COMPLETE", "fill", 2, ["raw"], ["orders", "refunds"], job="fill"),
        event("COMPLETE", "2", 3, ["refunds"], ["ledger"], **under("app")),
    )
    assert [each.table for each in sqlite_catalog.outdated()[node("ledger")]] == [node("orders")]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("integration", "completed", "outcome"),
    [
        ("SPARK", "12:02:00.096", "failed"),
        ("SPARK", "12:30:00", "failed"),
        ("AIRFLOW", "12:02:05", "succeeded"),  # "mark success"
        (None, "12:02:00.096", "failed"),
        (None, "12:30:00", "succeeded"),
    ],
)
def test_complete_after_fail(sqlite_catalog, integration, completed, outcome, order):
    send(sqlite_catalog, event("COMPLETE", "good", 1, ["old"], ["b"]))
    fail = event("FAIL", "r", 2, ["new"], ["b"], job_facets=of_type(integration))
    complete = fail | {"eventType": "COMPLETE", "eventTime": f"2026-03-31T{completed}Z"}
    each_alone(sqlite_catalog, [fail, complete][::order])
    assert [each.outcome for each in runs(sqlite_catalog, node("b"))] == [outcome, "succeeded"]
    stands = outcome == "failed"
    assert feeds(sqlite_catalog) == {"old>b" if stands else "new>b"}
    assert (sqlite_catalog.node(node("b")).props["version"]["at"] == at(1)) == stands


def test_a_run_that_starts_again_may_succeed(sqlite_catalog):
    for minute, kind in enumerate(["START", "FAIL", "START", "COMPLETE"]):
        send(sqlite_catalog, event(kind, "r", minute, ["a"], ["b"], job_facets=of_type("SPARK")))
    assert [each.outcome for each in runs(sqlite_catalog, node("b"))] == ["succeeded"]


def test_a_table_is_dropped_until_it_is_written_again(sqlite_catalog):
    def drop(kind, table, minute):
        gone = dataset(table, lifecycleStateChange={"lifecycleStateChange": "DROP"})
        return event(kind, table, minute, [], [gone], job="drop_table")

    def dropped():
        tables = sqlite_catalog.nodes(NodeKind.DATASET)
        return {each.name for each in tables if each.props.get("status") == "dropped"}

    send(sqlite_catalog, event("COMPLETE", "1", 1, ["a"], ["b", "c", "d"]))
    each_alone(sqlite_catalog, [drop("COMPLETE", "b", 2), drop("COMPLETE", "c", 3)])
    send(sqlite_catalog, drop("FAIL", "d", 4))
    assert dropped() == {"b", "c"}
    send(sqlite_catalog, event("COMPLETE", "2", 5, ["a"], ["b"]))
    assert dropped() == {"c"}


@pytest.mark.parametrize("ending", ["ABORT", "FAIL"])
@pytest.mark.parametrize("again", ["first", "second"])
def test_a_stream_has_failed_only_until_it_is_started_again(sqlite_catalog, ending, again):
    send(sqlite_catalog, event("START", "first", 1, ["a"], ["b"], job_facets=STREAM))
    send(sqlite_catalog, event(ending, "first", 2))
    assert failed_tables(sqlite_catalog, "b") == ["b"]
    send(sqlite_catalog, event("START", again, 3, ["a"], ["b"], job_facets=STREAM))
    (report,) = send(sqlite_catalog, event("RUNNING", again, 4))
    assert not report.changed
    assert failed_tables(sqlite_catalog, "b") == []
    latest = runs(sqlite_catalog, node("b"))[0]
    assert (latest.outcome, latest.finished_at) == ("running", at(4))


def test_a_service_needs_no_complete_run(sqlite_catalog):
    service = of_type(None, processingType="SERVICE")
    send(sqlite_catalog, event("START", "r", 1, ["a"], ["b"], job_facets=service))
    assert [e.inferred for e in whole_graph(sqlite_catalog)[1].values() if e.kind == "FEEDS"] == [
        False
    ]


def test_a_run_with_the_same_lineage_stores_no_lineage(sqlite_catalog):
    def night(n):
        written = dataset("b", n, schema=schema(*(f"column_{each}" for each in range(200))))
        return event("START", str(n), n, ["a"]), event("COMPLETE", str(n), n + 1, [], [written])

    send(sqlite_catalog, *night(1))
    statements = sqlite_catalog.read(lambda view: STATEMENTS.scan(view.reader))
    (report,) = send(sqlite_catalog, *night(3))
    assert sqlite_catalog.read(lambda view: STATEMENTS.scan(view.reader)) == statements
    assert (report.changed, report.revision) == (False, 1)
    [kept] = sqlite_catalog.read(lambda view: JOB_RUNS.scan(view.reader)).values()
    assert [len(each) < 500 for each in kept.values()] == [True, True]


@pytest.mark.parametrize(("minutes_ago", "state"), [(5, "met"), (90, "unknown")])
def test_a_stream_is_fresh_while_it_is_heard_from(sqlite_catalog, minutes_ago, state):
    slo = {"freshness": {"max_delay_minutes": 60}, "availability": {"min_ratio": 1}}
    sqlite_catalog.sync_claims(claims(Unit([NodeClaim(node("b"), "b", {"slo": slo})])))
    heard = time.stamp(datetime.now(UTC) - timedelta(minutes=minutes_ago))
    start = event("START", "r", 1, ["a"], ["b"], job_facets=STREAM)
    send(sqlite_catalog, start, event("RUNNING", "r", 2) | {"eventTime": heard})
    (table,) = sqlite_catalog.monitoring.slos().tables
    assert [each.state for each in table.checks] == [state, "unknown"]
