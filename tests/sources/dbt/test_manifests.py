import json

import networkx as nx
import pytest

from catalog.model import ids
from catalog.model.claims import NodeClaim, Unit
from catalog.model.kinds import NodeKind, SourceKind
from tests.graphs import claims, edge, gap_codes, whole_graph
from tests.shared_data import shared
from tests.sources.dbt.projects import documented, manifest, model, source
from tests.sources.openlineage.events import configured


def names(answer):
    return {hit.node.name for hit in answer.hits}


def columns(answer):
    found = (hit.node for hit in answer.hits if hit.node.kind is NodeKind.COLUMN)
    return {each.id.rpartition(".")[2] for each in found}


def codes(catalog):
    return sorted(each.code for each in catalog.findings())


@pytest.mark.parametrize("project", ["jaffle_shop_postgres_v12", "with_sources_v2"])
def test_impact_agrees_with_dbts_own_child_map(catalog, project):
    path = shared("dbt", project, "manifest.json")
    catalog.sync(dbt=path)
    children = nx.DiGraph(json.loads(path.read_text())["child_map"])
    children.remove_nodes_from([each for each in children if each.startswith("test.")])
    assert len(catalog.nodes(NodeKind.DATASET)) == len(children) > 5
    for unique_id in children:
        hits = catalog.impact(ids.external_dataset("dbt", unique_id)).hits
        found = {hit.node.props["details"]["dbt_id"] for hit in hits}
        assert found == nx.descendants(children, unique_id)
    assert not catalog.sync(dbt=path)[0].changed


def test_jaffle_shop_to_the_column(cli, sqlite_catalog):
    assert cli("sync", "--dbt", shared("dbt", "jaffle_shop_postgres_v12")).code == 0
    methods = ("credit_card_", "coupon_", "bank_transfer_", "gift_card_", "")
    assert columns(sqlite_catalog.impact("raw_payments", column="amount")) == {
        "stg_payments#amount",
        "customers#customer_lifetime_value",
        *(f"orders#{each}amount" for each in methods),
    }
    said = {each.code: each.message for each in sqlite_catalog.findings()}
    assert said.keys() == {"dbt-column-not-selected"}
    tables = ("stg_customers", "stg_orders", "stg_payments", "customers", "orders")
    assert sum(len(sqlite_catalog.node(each).props["tests"]) for each in tables) == 20
    assert "total_order_amount" in said["dbt-column-not-selected"]


def test_a_parent_that_the_manifest_lacks_is_a_gap(sqlite_catalog):
    sqlite_catalog.sync(dbt=shared("dbt", "jaffle_shop_duckdb_v12"))
    answer = sqlite_catalog.origins("customers")
    assert names(answer) == {"stg_customers", "stg_orders", "stg_payments"}
    assert "PLACEHOLDER" in gap_codes(answer)
    (answerable,) = sqlite_catalog.owners("customers")
    assert {each.principal.name for each in answerable.ties} == {"data-team", "finance"}


def contract(name, *column_names, aliases=()):
    table = f"dataset:sales.{name}"
    fields = [NodeClaim(ids.column(table, each), each, {"dataset": table}) for each in column_names]
    edges = [edge(table, "HAS_COLUMN", each.id) for each in fields]
    return Unit([NodeClaim(table, name, {"description": "Ours"}, aliases), *fields], edges)


def test_a_source_is_the_contracts_table_whichever_comes_first(catalog, tmp_path):
    path = manifest(
        tmp_path,
        source("sales", "orders", description="Theirs"),
        model("staged", "select * from {{ source('sales', 'orders') }}"),
        model("revenue", "select sum(price) as total from {{ ref('staged') }}"),
    )
    mesh = claims(contract("orders", "price", "email"))
    catalog.sync(dbt=path)
    alone = whole_graph(catalog)
    catalog.sync_claims(mesh)
    merged = whole_graph(catalog)
    assert names(catalog.impact("dataset:sales.orders")) == {"staged", "revenue"}
    assert columns(catalog.impact("orders", column="price")) == {"staged#price", "revenue#total"}
    assert "staged" in names(catalog.impact("orders", column="email"))
    assert "total" not in names(catalog.impact("orders", column="email"))
    assert (catalog.node("orders").props["description"], codes(catalog)) == ("Ours", [])
    catalog.forget("dbt")
    catalog.sync(dbt=path)
    assert whole_graph(catalog) == merged
    catalog.forget("mesh")
    assert whole_graph(catalog) == alone


def test_a_short_name_that_two_databases_share_joins_nothing(sqlite_catalog, tmp_path):
    sqlite_catalog.sync_claims(claims(contract("orders", aliases=("dataset:lake.sales.orders",))))
    sql = "select 1 as a from {{ source('sales', 'orders') }}"
    copy = model("orders", sql, database="other", schema="sales")
    sqlite_catalog.sync(dbt=manifest(tmp_path, source("sales", "orders"), copy))
    (hit,) = sqlite_catalog.impact("dataset:sales.orders").hits
    assert hit.node.id == "dataset:duckdb/other.sales.orders"


@pytest.mark.parametrize(("schema", "table"), [("s_taxi", "s_taxi.t"), ("landing", "raw.t")])
def test_a_source_may_be_a_loaded_table(sqlite_catalog, tmp_path, schema, table):
    rule = "namespaces: [{namespace: duckdb, prefix: lake.landing., becomes: raw.}]"
    catalog = configured(sqlite_catalog, rule)
    catalog.sync_claims(claims(Unit([NodeClaim(f"dataset:{table}")]), kind=SourceKind.LEDGER))
    reader = model("m", f"select a from {{{{ source('{schema}', 't') }}}}")
    catalog.sync(dbt=manifest(tmp_path, source(schema, "t"), reader))
    assert names(catalog.impact(f"dataset:{table}")) == {"m"}


def test_one_projects_source_is_anothers_model(sqlite_catalog, tmp_path):
    made = manifest(tmp_path / "a", model("made", "select 1 as a", description="First hand"))
    reader = model("used", "select a from {{ source('marts', 'made') }}")
    used = manifest(tmp_path / "b", source("marts", "made", description="Hearsay"), reader)
    sqlite_catalog.sync(dbt=made, name="z")
    sqlite_catalog.sync(dbt=used, name="a")
    assert columns(sqlite_catalog.impact("made", column="a")) == {"used#a"}
    assert sqlite_catalog.node("made").props["description"] == "First hand"
    assert codes(sqlite_catalog) == []


@pytest.mark.parametrize(
    "sql",
    [
        "{{ config(meta={'a': {'b': 1}}, post_hook=\"grant on {{ this }}\") }} "
        "select x as y from {{ ref('a') }}",
        "{# {{ macro() }} #} select a.x as y from {{- ref( 'shop', \"a\" ) -}}",
        "select x as y from {{ ref('a') }} {% if is_incremental() %} "
        "where x > (select max(y) from {{ this }}) {% endif %}",
    ],
)
def test_plain_jinja_needs_no_compiling(sqlite_catalog, tmp_path, sql):
    b = model("b", sql, parents=["model.shop.a"])
    sqlite_catalog.sync(dbt=manifest(tmp_path, model("a", "select 1 as x, 2 as unused"), b))
    assert columns(sqlite_catalog.impact("a", column="x")) == {"b#y"}
    assert names(sqlite_catalog.impact("a", column="unused")) == set()
    assert codes(sqlite_catalog) == []


@pytest.mark.parametrize(
    ("more", "reason"),
    [
        ({"raw_code": "select {{ cents('x') }} as y from {{ ref('a') }}"}, "dbt compile"),
        (
            {"raw_code": "{% if is_incremental() %} select 1 {% else %} select 2 {% endif %}"},
            "Jinja",
        ),
        ({"raw_code": "def model(dbt, session): ...", "language": "python"}, "python model"),
        ({"compiled_code": "select from where"}, "cannot be parsed"),
    ],
)
def test_what_cannot_be_traced_may_use_any_column(sqlite_catalog, tmp_path, more, reason):
    b = model("b", "{{ ref('a') }}", columns=documented("y"), **more)
    sqlite_catalog.sync(dbt=manifest(tmp_path, model("a", "select 1 as x"), b))
    assert "y" in names(sqlite_catalog.impact("a", column="x"))
    assert "b" in names(sqlite_catalog.impact("a"))
    messages = {each.code: each.message for each in sqlite_catalog.findings()}
    assert messages.keys() == {"dbt-opaque-model", "undeclared-reads"}
    assert reason in messages["dbt-opaque-model"]


def test_an_unqualified_column_of_a_join_is_not_lost(sqlite_catalog, tmp_path):
    sql = "select price from {{ source('s', 'a') }} join {{ source('s', 'b') }} using (id)"
    sources = [source("s", each, columns=documented("id")) for each in "ab"]
    sqlite_catalog.sync(dbt=manifest(tmp_path, *sources, model("m", sql)))
    edges = whole_graph(sqlite_catalog)[1].values()
    into = [each for each in edges if each.kind == "DERIVES" and each.end.endswith("m#price")]
    assert [each.inferred for each in into] == [True, True]


def test_a_table_named_without_ref_is_read_too(sqlite_catalog, tmp_path):
    sqlite_catalog.sync_claims(claims(contract("orders", "price")))
    sql = "select o.price, a.x from lake.sales.orders o, lake.marts.a"
    sqlite_catalog.sync(dbt=manifest(tmp_path, model("a", "select 1 as x"), model("m", sql)))
    assert names(sqlite_catalog.origins("m")) == {"orders", "a"}
    assert columns(sqlite_catalog.impact("orders", column="price")) == {"m#price"}


def test_walks_pass_through_metrics_and_functions(sqlite_catalog, tmp_path):
    path = manifest(
        tmp_path,
        model("a", "select 1 as x"),
        model("orders", "", "semantic_model", ["model.shop.a"]),
        model("revenue", "", "metric", ["semantic_model.shop.orders"]),
        model("board", "", "exposure", ["metric.shop.revenue"], type="dashboard"),
        model("from_metric", "select 1 as y", parents=["metric.shop.revenue"]),
        model("lookup", "", "function", ["model.shop.a"]),
        model("from_function", "select lookup(1) as y", parents=["function.shop.lookup"]),
    )
    sqlite_catalog.sync(dbt=path)
    reached = {"orders", "revenue", "board", "from_metric", "from_function"}
    assert names(sqlite_catalog.impact("a")) == reached
    assert codes(sqlite_catalog) == ["dbt-left-out"]


def test_a_cycle_syncs_with_a_finding(sqlite_catalog, tmp_path):
    a, b = model("a", "select x from {{ ref('b') }}"), model("b", "select x from {{ ref('a') }}")
    sqlite_catalog.sync(dbt=manifest(tmp_path, a, b))
    assert codes(sqlite_catalog) == ["cycle"]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: text[:-30], "manifest.json:1: not JSON"),
        (lambda text: "", "the file is empty"),
        (lambda text: "{}", "no metadata.dbt_schema_version"),
        (lambda text: text.replace("manifest/v12", "run-results/v6"), "dbt's run-results file"),
        (lambda text: text.replace("v12", "v13"), "reads up to version 12"),
        (lambda text: text.replace('"nodes": []', '"nodes": 3'), "depends_on.nodes"),
    ],
)
def test_a_bad_manifest_is_no_deletion(cli, sqlite_catalog, tmp_path, spoil, cause):
    path = manifest(tmp_path, model("a", "select 1 as x"))
    (tmp_path / "lineage.yaml").write_text("sources:\n  marts:\n    dbt: manifest.json\n")
    assert cli("sync").code == 0
    path.write_text(spoil(path.read_text()))
    result = cli("sync")
    assert result.code == 2
    assert cause in " ".join(result.err.split())
    assert "SOURCE_FAILING" in gap_codes(sqlite_catalog.impact("a"))
