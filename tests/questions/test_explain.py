import csv
import shutil
from itertools import pairwise

import pytest

from catalog import Catalog
from catalog.api.execute import execute
from catalog.model import ids
from catalog.model.claims import NodeClaim, Unit
from tests.graphs import claims, edge, gap_codes, table, table_claim, tables
from tests.olc.columns.meshes import contract, write_mesh
from tests.shared_data import ROOT, shared
from tests.timelines import clock, moment, record, run  # noqa: F401

# ruff: noqa: F811


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    """The bundled example, run as far as its daily revenue."""
    folder = tmp_path_factory.mktemp("example")
    mesh = shutil.copytree(ROOT / "contracts", folder / "mesh")
    with Catalog(folder / "home") as catalog:
        catalog.sync(mesh, name="shop")
        assert catalog.pipeline.run(mesh, select=["+gold_daily_revenue"]).ok
    return folder


@pytest.fixture
def shop(example, tmp_path, cli):
    shutil.copytree(example, tmp_path, dirs_exist_ok=True)
    return tmp_path / "mesh/sales/shop"


def removed(answer, name):
    [stage] = (each for each in answer["stages"] if each["table"]["name"] == name)
    return {(rule["name"], rule["expression"]): rule["rowsRemoved"] for rule in stage["rules"]}


@pytest.mark.slow
def test_a_dashboard_is_explained_back_to_the_source(shop, cli):
    files = sorted((ROOT / "contracts/landing/shop/orders").iterdir())
    rows = [row for file in files for row in csv.DictReader(file.read_text().splitlines())]
    orders = {row["order_id"]: row for row in sorted(rows, key=lambda row: row["updated_at"])}
    real = [row for row in orders.values() if row["is_test"] == "false"]

    answer = cli("explain", "Revenue dashboard", "--json").json
    assert {name: n for (name, _), n in removed(answer, "silver_orders").items() if n != 0} == {
        "transformations[0]": len(rows) - len(orders),
        "transformations[1]": len(orders) - len(real),
        "at_least_one_bag": sum(int(row["bags"]) < 1 for row in real),
        "batch_was_scanned": sum(not row["batch_id"] for row in real),
    }
    shown = {each["column"]["name"] for each in answer["formulas"] if each["depth"] == 0}
    assert shown == {"ordered_on", "coffee", "revenue"}
    assert (answer["suspects"], answer["gaps"]) == ([], [])

    printed = cli("explain", "gold_daily_revenue", "--column", "revenue").out
    assert (
        "  gold_daily_revenue.revenue = SUM(amount)  sales/shop/gold_daily_revenue.yaml:31\n"
        "    silver_orders.amount = bags * unit_price  sales/shop/silver_orders.yaml:47\n"
        "      shop/coffees.csv.unit_price\n"
        "      bronze_orders.bags ← order exports.bags ← web shop.bags\n"
    ) in printed
    assert "-2  filter: is_test = 'false'" in printed


def test_a_changed_rule_is_a_suspect_and_does_not_take_the_old_ones_count(shop, cli):
    file = shop / "silver_orders.yaml"
    edits = {"bags > 0": "bags > 1", "Pounds for one bag": "Price", "owner: leo": "owner: sam"}
    for old, new in edits.items():
        file.write_text(file.read_text().replace(old, new))
    cli("sync", "mesh", "--name", "shop")
    answer = cli("explain", "Revenue dashboard", "--json").json
    outdated, suspect = answer["suspects"]
    assert "not been rebuilt since its contract changed" in outdated["message"]
    assert (suspect["cause"], suspect["depth"]) == ("contract_change", 3)
    assert "bags > 0 → bags > 1" in suspect["message"]
    assert suspect["owners"][0]["contacts"] == ["sam@example.com"]
    counts = removed(answer, "silver_orders")
    assert counts["at_least_one_bag", "bags > 1"] is None
    assert (
        counts["at_least_one_bag", None] == counts["batch_was_scanned", "batch_id IS NOT NULL"] == 1
    )
    assert [gap["code"] for gap in answer["gaps"]] == ["NO_RUN"]
    assert (
        "Recent change: silver_orders  3 steps upstream" in cli("explain", "Revenue dashboard").out
    )

    long_after = cli("explain", "Revenue dashboard", "--since", "now", "--json").json
    assert (long_after["suspects"], long_after["stages"]) == ([outdated], answer["stages"])


def test_suspects_are_ranked_by_cause_and_then_by_nearness(catalog, clock):
    version = {"id": "2", "at": moment("2026-03-31 08:00")}
    props = {
        "top": {"slo": {"row_count": {"min_rows": 5}}},
        "late": {"slo": {"freshness": {"max_delay_minutes": 60}}},
        "behind": {"input_versions": {table("moved"): "1"}},
        "moved": {"version": version},
    }
    chain = ["far", "moved", "behind", "failed", "healed", "late", "near", "top"]
    verification = {"status": "altered", "at": version["at"]}
    file = NodeClaim(ids.file("f"), "f.csv", {"verification": verification})

    def sync(**more):
        nodes = [table_claim(name, **(props | more).get(name, {})) for name in chain]
        edges = [edge(table(a), "FEEDS", table(b)) for a, b in pairwise(chain)]
        edges += [
            edge(file.id, "FEEDS", table("far")),
            edge(table("earlier"), "PRECEDES", table("top")),
            edge(table("top"), "FEEDS", table("below")),
            edge(table("far"), "OWNED_BY", ids.user("bo@example.com")),
            edge(table("failed"), "OWNED_BY", ids.user("ann@example.com")),
        ]
        catalog.sync_claims(claims(Unit([*nodes, file], edges)))

    clock("2026-03-01 12:00")
    sync()
    sync(far={"enabled": False})
    clock("2026-03-31 12:00")
    sync(far={"enabled": False}, near={"logic": {"opaque": "Python"}})
    broken_rule = {"dataset_rules": [{"name": "id_unique", "passed": False}]}
    record(
        catalog,
        run("top", "2026-03-31 11:00", rows_written=4, details=broken_rule),
        run("late", "2026-03-30 11:00"),
        run("failed", "2026-03-29 11:00"),
        run("failed", "2026-03-30 11:00", failed=True, error="disk full"),
        run("healed", "2026-03-29 11:00", failed=True),
        run("healed", "2026-03-30 11:00"),
    )
    for name in ("earlier", "far", "near", "below"):
        catalog.mark_stale(table(name), "odd")

    query = """{ explain(ref: "top") { gaps { code } stages { totalCount }
        suspects { nodes { cause message node { name } owners { email } } } } }"""
    answer = execute(catalog, query)["data"]["explain"]
    suspects = answer["suspects"]["nodes"]
    assert [(each["cause"], each["node"]["name"]) for each in suspects] == [
        ("MARK", "near"),
        ("MARK", "far"),
        ("ALTERED_FILE", "f.csv"),
        ("FAILED_RUN", "failed"),
        ("OUTDATED_INPUT", "behind"),
        ("LATE_RUN", "late"),
        ("FAILED_RULE", "top"),
        ("SLO_BREACH", "top"),
        ("CONTRACT_CHANGE", "near"),
        ("MARK", "earlier"),
    ]
    assert suspects[3]["message"].endswith("rows of 2026-03-29 11:00 UTC: disk full")
    asked = [each["owners"] for each in suspects[2:4]]
    assert asked == [[{"email": "bo@example.com"}], [{"email": "ann@example.com"}]]
    assert answer["stages"]["totalCount"] == len(chain)
    assert {gap["code"] for gap in answer["gaps"]} == {"UNKNOWN_LOGIC", "NO_RUN", "PLACEHOLDER"}


def test_only_columns_that_bear_on_a_column_are_suspects(sqlite_catalog, tmp_path):
    def sync(columns):
        only_paid = "transformations: [{filter: {sql: paid = 'yes'}}]"
        a, b = contract(columns), contract("price note", "a", only_paid)
        sqlite_catalog.sync(write_mesh(tmp_path / "mesh", a=a, b=b))

    sync("price paid note spare")
    sync("price paid note")
    for column in ("price", "paid", "note"):
        sqlite_catalog.mark_stale("a", "odd", column=column)

    def suspects(*ref, **column):
        answer = sqlite_catalog.monitoring.explain(*ref, **column)
        return {(each.cause, each.node.name) for each in answer.suspects}

    assert suspects("b", column="price") == {("mark", "price"), ("mark", "paid")}
    assert suspects("a") == {("contract_change", "a")} | {
        ("mark", name) for name in ("price", "paid", "note")
    }


def test_an_insight_older_than_its_table_blames_the_table(sqlite_catalog):
    analysis, insight = ids.analysis("1"), ids.insight("1")
    nodes = [
        table_claim("a", version={"id": "2", "at": moment("2026-03-02")}),
        NodeClaim(analysis),
        NodeClaim(insight, props={"created_at": moment("2026-03-01")}),
    ]
    edges = [edge(table("a"), "ANALYZED_IN", analysis), edge(analysis, "PRODUCED", insight)]
    sqlite_catalog.sync_claims(claims(Unit(nodes, edges)))
    answer = sqlite_catalog.monitoring.explain(insight)
    assert [(each.cause, each.node.name) for each in answer.suspects] == [("outdated_input", "a")]
    assert "UNKNOWN_LOGIC" in gap_codes(answer)


def test_the_real_mesh_has_formulas_and_no_counts_before_it_has_run(sqlite_catalog, cli):
    sqlite_catalog.sync(shared("rideflow-mesh"))
    answer = sqlite_catalog.monitoring.explain(
        "gold_rideflow_fact_trip_daily_kpis", column="total_revenue"
    )
    assert "SUM(fare_amount)" in answer.formulas[0].expression
    assert answer.formulas[0].inputs == ["column:marketplace.silver_rideflow_trips#fare_amount"]
    assert {rule.rows_removed for stage in answer.stages for rule in stage.rules} == {None}
    assert {"NO_RUN", "UNKNOWN_SLO"} <= gap_codes(answer)
    assert "does not list its columns_used" in cli("explain", "Executive Daily KPI Dashboard").out
    refused = cli("explain", "domain:marketplace")
    assert (refused.code, "holds no data" in refused.err) == (2, True)


def test_a_cycle_ends(sqlite_catalog, cli, tmp_path):
    sqlite_catalog.sync(write_mesh(tmp_path / "mesh", a=contract("x", "b"), b=contract("x", "a")))
    assert "a.x ← b.x ← a.x  (as above)" in cli("explain", "a").out
    sqlite_catalog.sync_claims(tables("alone"), "other")
    assert "declare no origin" in cli("explain", "alone").out


def test_pii_is_audited_through_the_catalog(sqlite_catalog, tmp_path):
    report = "downstream: [{name: raw, type: report, owner: ann@example.com}]"
    sqlite_catalog.sync(write_mesh(tmp_path / "mesh", a=contract("email+pii", more=report)))
    audit = sqlite_catalog.monitoring.pii("a", column="email")
    [exposure] = audit.report.exposures
    assert audit.owners[exposure.node.id][0].contacts == ["ann@example.com"]
