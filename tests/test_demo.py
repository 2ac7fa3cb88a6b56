"""The bundled example: it builds, tells the truth about its own data, and harms nothing."""

import csv
import json
import re
import shlex
import shutil
from collections import Counter
from contextlib import redirect_stdout
from decimal import Decimal
from hashlib import sha256
from io import StringIO

import duckdb
import psycopg
import pytest

from catalog import Catalog
from catalog.cli.run import run
from catalog.model.kinds import NodeKind
from catalog.service.demo import build_demo
from tests.shared_data import ROOT

EXAMPLE = ROOT / "contracts"
UPLOAD = EXAMPLE / "uploads" / "cupping_scores.csv"
REPLACE_THE_PROBE = "insight:1de00000-0000-4000-8000-000000000009"


def fingerprint(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def landed(folder):
    """The rows of a landing folder, read without the product."""
    rows = []
    for file in sorted((EXAMPLE / "landing" / folder).iterdir()):
        lines = file.read_text().splitlines()
        rows += csv.DictReader(lines) if file.suffix == ".csv" else map(json.loads, lines)
    return rows


def real_orders():
    orders = {order["order_id"]: order for order in landed("shop/orders")}.values()
    return [o for o in orders if o["is_test"] == "false" and int(o["bags"]) > 0 and o["batch_id"]]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The demo's home, and what building it printed."""
    home, before = tmp_path_factory.mktemp("demo"), fingerprint(EXAMPLE)
    with redirect_stdout(StringIO()) as output:
        assert run(["demo", "--no-serve", "--home", str(home)]) == 0
    assert fingerprint(EXAMPLE) == before
    return home, output.getvalue()


@pytest.fixture
def demo(built, tmp_path):
    """A copy to change, in the home that `cli` uses."""
    with Catalog(shutil.copytree(built[0], tmp_path / "home")) as catalog:
        yield catalog


@pytest.mark.slow
def test_every_enabled_contract_has_run_and_nothing_is_outdated(demo):
    datasets = demo.nodes(NodeKind.DATASET)
    assert len(demo.nodes(NodeKind.CONTRACT)) == 16
    tables = [each for each in datasets if each.props.get("type") != "view"]
    assert [each.name for each in tables if "version" not in each.props] == ["gold_roast_plan"]
    assert demo.outdated() == {}
    assert [each for each in demo.findings() if each.severity == "error"] == []


def test_a_contracts_quarantine_is_no_undeclared_reader(demo):
    assert any("quarantine" in each.id for each in demo.nodes(NodeKind.DATASET))
    assert [each for each in demo.drift().findings if "quarantine" in each.message] == []


def test_a_decision_leads_back_to_files_and_systems(demo):
    origins = {hit.node.id for hit in demo.origins(REPLACE_THE_PROBE).hits}
    orders = EXAMPLE / "landing" / "shop" / "orders" / "orders_2026-03.csv"
    assert origins >= {
        f"source:file/{sha256(UPLOAD.read_bytes()).hexdigest()}",
        f"source:file/{sha256(orders.read_bytes()).hexdigest()}",
        "source:stream/roastery/roast_log/roaster telemetry",
    }
    assert sum(bool(each.props.get("decision")) for each in demo.nodes(NodeKind.INSIGHT)) == 3


def test_a_chart_leads_back_to_a_files_hash_and_belongs_to_the_declared_dashboard(demo):
    origins = {hit.node.id: hit for hit in demo.origins("Takings by Week", certain=True).hits}
    orders = EXAMPLE / "landing" / "shop" / "orders" / "orders_2026-03.csv"
    assert f"source:file/{sha256(orders.read_bytes()).hexdigest()}" in origins
    names = {hit.node.name for hit in origins.values()}
    assert {"Takings", "weekly_sales"} <= names
    assert "deliveries_by_zone" not in names
    hits = demo.impact("gold_delivery_times", column="late_deliveries").hits
    [chart] = [hit for hit in hits if hit.node.props.get("type") == "chart"]
    assert chart.node.name == "Late share by Zone"
    assert [each.principal.name for each in chart.owners] == ["Finance"]


def test_every_kept_file_matches_its_hash(demo):
    results = demo.warehouse.verify(uploads=demo.home / "uploads")
    assert {result.status for result in results} == {"intact"}
    assert sum(result.is_upload for result in results) == 1


def test_gold_agrees_with_the_landing_files(demo):
    with (EXAMPLE / "landing" / "shop" / "coffees.csv").open() as file:
        prices = {row["sku"]: float(row["unit_price"]) for row in csv.DictReader(file)}
    revenue = Counter()
    for order in real_orders():
        revenue[order["ordered_on"]] += int(order["bags"]) * prices[order["sku"]]
    batch_of = {order["order_id"]: order["batch_id"] for order in real_orders()}
    tickets = landed("helpdesk/tickets")
    complaints = Counter(batch_of[t["order_id"]] for t in tickets if t["topic"].lower() == "taste")

    def pairs(query):
        return dict(demo.warehouse.sql(query).rows)

    daily = "SELECT ordered_on::text, sum(revenue) FROM sales.gold_daily_revenue GROUP BY 1"
    assert pairs(daily) == revenue
    by_batch = "SELECT batch_id, taste_complaints FROM care.gold_batch_complaints"
    assert Counter(pairs(by_batch)) == complaints
    versions = "SELECT subscriber_id, count(*) FROM sales.gold_subscribers GROUP BY 1"
    assert pairs(versions) == Counter(row["subscriber_id"] for row in landed("shop/subscribers"))


def test_every_figure_in_an_insight_comes_from_the_sql_of_its_analysis(demo):
    with duckdb.connect(demo.home / "larkspur-app.duckdb", read_only=True) as app:
        insights = app.sql("SELECT analysis_id, content FROM app.insights").fetchall()
        cells = app.sql("SELECT analysis_id, content FROM app.analysis_logs").fetchall()
    computed = {
        (analysis, Decimal(str(value)))
        for analysis, sql in cells
        if "s_highways" not in sql  # the app's own table
        for row in demo.warehouse.sql(sql).rows
        for value in row
        if type(value) in (int, float, Decimal)
    }
    quoted = {
        (analysis, Decimal(figure.replace(",", "")))
        for analysis, content in insights
        for figure in re.findall(
            r"\d+(?:[,.]\d+)*", re.sub(r"[Dd]rum \d|\d+ (March|May)", "", content)
        )
    }
    assert len(quoted) > 20
    assert quoted - computed == set()


def test_every_suggested_command_works(built, demo, cli):
    commands = re.findall(r"^  lineage (.*) --home ", built[1], re.MULTILINE)
    assert len(commands) == 6
    for command in commands:
        result = cli(*shlex.split(command))
        assert (result.code, bool(result.out)) == (0, True), result.err


@pytest.mark.slow
def test_building_again_changes_nothing(built):
    with Catalog(built[0]) as catalog:
        before = catalog.revision
        build_demo(catalog)
        assert catalog.revision == before


@pytest.mark.slow
def test_building_again_brings_a_changed_demo_up_to_date(demo):
    extra = duckdb.sql("SELECT 'O9999' AS order_id, 'true' AS is_test")
    demo.warehouse.load(extra, "sales.bronze_orders")
    assert REPLACE_THE_PROBE in demo.outdated()
    build_demo(demo)
    assert demo.outdated() == {}


@pytest.mark.parametrize(
    ("command", "named"),
    [(("sync", EXAMPLE / "care"), "the source 'mesh'"), (("ingest", UPLOAD), "a warehouse")],
)
def test_a_real_catalog_is_left_alone(cli, sqlite_catalog, command, named):
    assert cli(*command).code == 0
    before = sqlite_catalog.revision, sqlite_catalog.sources()
    result = cli("demo", "--no-serve")
    assert result.code == 2
    assert named in result.err
    assert (sqlite_catalog.revision, sqlite_catalog.sources()) == before


def test_the_seed_reads_the_same_from_postgres(demo, postgres):
    def chain():
        return [(hit.node.id, hit.depth) for hit in demo.origins(REPLACE_THE_PROBE).hits]

    from_duckdb, url = chain(), postgres.new_database()
    with psycopg.connect(url) as connection:
        connection.execute((EXAMPLE / "app.sql").read_text(encoding="utf-8"))
    demo.forget("larkspur-app")
    demo.sync(app_db=url)
    assert chain() == from_duckdb
    assert demo.outdated() == {}
