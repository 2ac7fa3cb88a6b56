from datetime import datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from catalog import Catalog
from catalog.api.execute import execute
from catalog.model import ids
from catalog.model.claims import NodeClaim, Unit
from catalog.questions import runs as stored_runs
from tests.graphs import claims, edge, table, table_claim
from tests.shared_data import shared
from tests.timelines import clock, record, run  # noqa: F401

pytestmark = pytest.mark.usefixtures("clock")

REPORT, INSIGHT = ids.consumer("bi", "report", "KPIs"), ids.insight("1")
HOURLY = {"freshness": {"max_delay_minutes": 60}}
ANOMALY = {"row_count": {"anomaly": {"lookback_runs": 3, "min_runs_before_enforcement": 2}}}


def ago(minutes, failed=False, name="a", **counts):
    at = datetime.fromisoformat("2026-03-31 12:00") - timedelta(minutes=minutes)
    return run(name, str(at), failed, **counts)


def wrote(*rows):
    """Good runs, the latest first."""
    return [ago(minutes, rows_written=each) for minutes, each in enumerate(rows)]


def promise(catalog, slo, *runs):
    """a feeds b, which a report and an analysis read. c is apart."""
    analysis = ids.analysis("1")
    nodes = [table_claim("a", slo=slo), table_claim("b"), table_claim("c", slo=HOURLY)]
    nodes += [NodeClaim(REPORT, "KPIs"), NodeClaim(analysis), NodeClaim(INSIGHT, "Sales fell")]
    edges = [
        edge(table("a"), "FEEDS", table("b")),
        edge(table("b"), "SERVES", REPORT),
        edge(table("b"), "ANALYZED_IN", analysis),
        edge(analysis, "PRODUCED", INSIGHT),
        edge(table("a"), "OWNED_BY", ids.user("ann@example.com")),
        edge(REPORT, "OWNED_BY", ids.user("bo@example.com")),
        edge(analysis, "OWNED_BY", ids.user("cy@example.com")),
    ]
    catalog.sync_claims(claims(Unit(nodes, edges)))
    record(catalog, *runs)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("slo", "runs", "states", "words"),
    [
        (HOURLY, [], "unknown", "no run is recorded"),
        (HOURLY, [ago(60)], "met", "1 h ago"),
        (HOURLY, [ago(61)], "breached", "the limit is 1 h"),
        (HOURLY, [ago(90), ago(5, failed=True)], "breached", "1.5 h ago"),
        (HOURLY, [ago(90, rows_written=3), ago(5, rows_written=0)], "breached", "1.5 h ago"),
        (HOURLY, [ago(5, failed=True)], "breached", "no run has ever loaded"),
        (HOURLY, [ago(n / 10, failed=True) for n in range(101)], "unknown", "last 100 runs"),
        (HOURLY, [ago(n, failed=True) for n in range(101)], "breached", "last 100 runs"),
        ({"freshness": {"max_delay_minutes": None}}, [ago(1)], "unknown", "cannot be read"),
        ({"freshness": {"description": "soon"}}, [ago(1)], "unknown", "no threshold"),
        ({"freshness": {"max_delay_minutes": 1, "warn_only": True}}, [ago(2)], "warning", "2 min"),
        (
            {"freshness": {"check_column": "_lakelogic_processed_at", "max_delay_minutes": 9}},
            [ago(1)],
            "met",
            "1 min ago",
        ),
        (
            {"freshness": {"check_column": "paid_at", "max_delay_minutes": 9}},
            [ago(1)],
            "unknown met",
            "values in paid_at",
        ),
        ({"freshness": {"max_source_delay_minutes": 5}}, [ago(1)], "unknown", "not evaluated"),
        ({"row_count": {"max_rows": 20, "min_rows": 10}}, wrote(10, 0), "met met", "10 rows"),
        ({"row_count": {"max_rows": 20, "min_rows": 10}}, wrote(9), "met breached", "9 rows"),
        ({"row_count": {"max_rows": 20, "min_rows": 10}}, wrote(21), "breached met", "21 rows"),
        ({"row_count": {"min_rows": 1}}, wrote(0), "breached", "0 rows"),
        ({"row_count": {"min_rows": 1}}, wrote(None), "unknown", "did not count"),
        ({"row_count": {"min_rows": 1}}, [ago(1, failed=True)], "unknown", "no recent run"),
        (
            {"row_count": {"min_rows": 5, "check_field": "counts_source"}},
            [ago(1, rows_read=5, rows_written=1)],
            "met",
            "read 5 rows",
        ),
        ({"row_count": {"min_rows": 5, "check_field": "odd"}}, wrote(9), "unknown", "'odd'"),
        (ANOMALY, wrote(49, 100, 90, 900, 1, 1), "breached", "50 to 200"),
        (ANOMALY, wrote(200, 100, 90, 900, 1, 1), "met", "50 to 200"),
        (ANOMALY, wrote(1, 100), "unknown", "need 2 earlier runs, not 1"),
        ({"availability": {"min_ratio": 0.5}}, [ago(1), ago(2, failed=True)], "met", "1 of 2"),
        ({"availability": {"min_ratio": 0.6}}, [ago(1), ago(2, failed=True)], "breached", "50%"),
        ({"availability": {"min_ratio": 1}}, [ago(1), ago(44640, failed=True)], "met", "1 of 1"),
        ({"availability": {"min_ratio": 1}}, [ago(44640)], "unknown", "last 30 days"),
        ({"availability": {"min_ratio": "high"}}, [ago(1)], "unknown", "cannot be read"),
        (
            {"quality": {"max_quarantine_ratio": 0.07, "min_good_ratio": 0.93}},
            [ago(1, rows_read=100, rows_quarantined=7)],
            "met met",
            "7 of 100",
        ),
        (
            {"quality": {"max_quarantine_ratio": 0.07, "min_good_ratio": 0.93}},
            [ago(1, rows_read=100, rows_quarantined=8)],
            "breached breached",
            "8%",
        ),
        ({"quality": {"min_good_ratio": 0.9}}, [ago(1, rows_read=9)], "unknown", "did not count"),
        ({"schedule": {"timezone": "UTC"}}, [ago(1)], "unknown", "schedule is not evaluated"),
    ],
)
def test_each_setting_is_judged_by_the_runs(sqlite_catalog, slo, runs, states, words):
    promise(sqlite_catalog, slo, *runs)
    [judged] = sqlite_catalog.monitoring.slos("a").tables
    assert [check.state for check in judged.checks] == states.split()
    assert words in judged.checks[0].message
    worst_first = ["breached", "warning", "unknown", "met"]
    assert judged.state == min(states.split(), key=worst_first.index)


def test_a_breach_names_what_is_at_risk_and_its_owners(catalog):
    promise(catalog, HOURLY, ago(61))
    query = """{ slos { counts { state count } withoutSlo { nodes { name } }
        tables(states: [BREACHED]) { nodes { table { name } checks { target actual }
            atRisk { totalCount nodes { name owners { principal { email } } } } } } } }"""
    answer = execute(catalog, query)["data"]["slos"]
    assert [each["count"] for each in answer["counts"]] == [1, 0, 1, 0]
    assert answer["withoutSlo"]["nodes"] == [{"name": "b"}]
    [breach] = answer["tables"]["nodes"]
    assert (breach["table"], breach["checks"]) == ({"name": "a"}, [{"target": 60, "actual": 61}])
    assert [
        (n["name"], n["owners"][0]["principal"]["email"]) for n in breach["atRisk"]["nodes"]
    ] == [
        ("KPIs", "bo@example.com"),
        ("Sales fell", "cy@example.com"),
    ]


@pytest.mark.parametrize(
    ("arguments", "tables", "code"),
    [
        ([], "a c", 1),
        (["c"], "c", 0),
        (["b"], "", 0),
        (["b", "--upstream"], "a", 1),
        (["KPIs"], "a", 1),
        (["ann@example.com"], "a", 1),
    ],
)
def test_the_command_exits_1_on_a_breach_among_the_tables_meant(
    sqlite_catalog, cli, arguments, tables, code
):
    promise(sqlite_catalog, HOURLY, ago(61))
    result = cli("slos", *arguments, "--json")
    assert [each["table"]["name"] for each in result.json["tables"]] == tables.split()
    assert result.code == code
    printed = cli("slos", *arguments)
    assert (printed.code, "bo@example.com" in printed.out) == (code, bool(code))


def test_a_warning_lists_what_is_at_risk_and_exits_0(sqlite_catalog, cli):
    promise(sqlite_catalog, {"row_count": {"min_rows": 1, "warn_only": True}}, *wrote(0))
    result = cli("slos", "a", "--json")
    assert result.code == 0
    assert [each["id"] for each in result.json["tables"][0]["atRisk"]] == [REPORT, INSIGHT]


def test_the_past_is_judged_by_its_own_runs_and_clock(sqlite_catalog, clock):  # noqa: F811
    promise(sqlite_catalog, HOURLY, ago(0), *(ago(-300 - minutes) for minutes in range(250)))
    clock("2026-04-01 00:00")

    def state(when):
        return sqlite_catalog.history.at(when).monitoring.slos("a").tables[0].state

    assert [state(f"2026-03-31 {hour}:00") for hour in (13, 14, 18)] == ["met", "breached", "met"]


@pytest.mark.slow
def test_nothing_in_the_real_mesh_is_healthy_before_it_has_run(sqlite_catalog):
    sqlite_catalog.sync(shared("rideflow-mesh"))
    report = sqlite_catalog.monitoring.slos()
    assert len(report.tables) > 50
    assert {check.state for each in report.tables for check in each.checks} == {"unknown"}
    [trips] = sqlite_catalog.monitoring.slos("silver_rideflow_trips").tables
    [delay] = (check for check in trips.checks if check.setting == "max_delay_minutes")
    assert (delay.target, delay.level) == (120, "domain")
    of_domain = sqlite_catalog.monitoring.slos("domain:marketplace").tables
    assert {each.table.props["domain"] for each in of_domain} == {"marketplace"}


@pytest.mark.slow
@settings(max_examples=40)
@given(
    st.dictionaries(st.sampled_from(["a", "a b", "ab", "b", "c", "d"]), st.integers(0, 12)),
    st.sets(st.sampled_from(["a", "a b", "ab", "b", "c", "d", "e"])),
    st.none() | st.integers(1, 4),
)
def test_runs_read_in_bulk_are_each_tables_latest(tmp_path_factory, lengths, wanted, most):
    runs = {name: [ago(n, name=name) for n in range(length)] for name, length in lengths.items()}
    with Catalog(tmp_path_factory.mktemp("runs")) as catalog, pytest.MonkeyPatch.context() as patch:
        patch.setattr(stored_runs, "RECENT", 2)
        record(catalog, *(each for found in runs.values() for each in found))
        read = catalog.read(lambda view: stored_runs.runs_of(view, list(map(table, wanted)), most))
    assert read == {table(name): runs.get(name, [])[:most] for name in wanted}


def test_many_tables_share_one_scan(sqlite_catalog, monkeypatch):
    names = [f"t{number}" for number in range(200)]
    sqlite_catalog.sync_claims(claims(Unit([table_claim(name, slo=HOURLY) for name in names])))
    record(sqlite_catalog, *(ago(minutes, name=name) for name in names for minutes in range(5)))
    reader, scans = sqlite_catalog.read(lambda view: type(view.reader)), []
    scan = reader.scan
    monkeypatch.setattr(reader, "scan", lambda *a, **k: scans.append(a[1]) or scan(*a, **k))
    assert sqlite_catalog.monitoring.slos().counts["met"] == 200
    assert sum(low.startswith("run\t") for low in scans) == 1


def test_tables_are_judged_alike_in_batches(sqlite_catalog, monkeypatch):
    promise(sqlite_catalog, HOURLY, ago(1), ago(90, name="c"))
    monkeypatch.setattr("catalog.questions.freshness.slos._BATCH", 1)
    report = sqlite_catalog.slos()
    found = [(each.table.name, each.state) for each in report.tables]
    assert (found, report.without_slo) == ([("c", "breached"), ("a", "met")], [table("b")])
