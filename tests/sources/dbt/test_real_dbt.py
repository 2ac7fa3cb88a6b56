"""A project that the real dbt compiles, with dbt's own selection as the expected answer."""

import duckdb
import pytest

from catalog import Catalog
from catalog.model.kinds import NodeKind
from tests.graphs import whole_graph
from tests.sources.dbt.projects import DbtProject

pytestmark = pytest.mark.slow

PROPERTIES = """
sources:
  - name: sales
    config: {meta: {owner: sales-data}}
    tables: [{name: orders, identifier: silver_orders}]
groups:
  - {name: finance, owner: {name: Finance, email: finance@example.com}}
models:
  - name: revenue
    config: {group: finance}
    columns: [{name: city, data_tests: [not_null], config: {meta: {pii: true}}}]
  - {name: report, latest_version: 2, versions: [{v: 1}, {v: 2}]}
exposures:
  - name: board_pack
    type: dashboard
    url: https://bi.example.com/1?token=hunter2
    owner: {name: Ada, email: ada@example.com}
    depends_on: ["ref('report')"]
"""
FILES = {
    "models/properties.yml": PROPERTIES,
    "seeds/cities.csv": "id,city\n1,Oslo\n",
    "macros/cents.sql": "{% macro cents(x) %}{{ x }} / 100{% endmacro %}",
    "models/staged.sql": "select * from {{ source('sales', 'orders') }}",
    "models/paid.sql": "{{ config(materialized='ephemeral') }}"
    "select city_id, {{ cents('price') }} as amount from {{ ref('staged') }}",
    "models/large.sql": "{{ config(materialized='ephemeral') }}"
    "select city_id, amount from {{ ref('paid') }}",
    "models/revenue.sql": "with c as (select id, city from {{ ref('cities') }}) "
    "select c.city, sum(l.amount) as total from {{ ref('large') }} l join c on c.id = l.city_id "
    "group by 1",
    "models/report_v1.sql": "select city from {{ ref('cities') }}",
    "models/report_v2.sql": "select total as sales from {{ ref('revenue') }}",
    "models/legacy.sql": "select city from {{ ref('report', v=1) }}",
    "models/retired.sql": "{{ config(enabled=false) }} select * from {{ ref('staged') }}",
    "snapshots/history.sql": "{% snapshot history %}"
    "{{ config(unique_key='city', strategy='check', check_cols='all') }}"
    "select city, total from {{ ref('revenue') }}{% endsnapshot %}",
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = DbtProject(tmp_path_factory.mktemp("dbt"), FILES)
    project.run("compile", "--target-path", "compiled")
    return project


@pytest.fixture(scope="module")
def synced(project, tmp_path_factory):
    with Catalog(tmp_path_factory.mktemp("home")) as catalog:
        catalog.sync(dbt=project.folder / "compiled")
        yield catalog


def dbt_ids(catalog, ref, answer):
    nodes = (catalog.node(ref), *(hit.node for hit in answer.hits))
    return {each.props["details"]["dbt_id"] for each in nodes}


@pytest.mark.long
def test_impact_and_origins_are_what_dbt_selects(project, synced, sqlite_catalog):
    downstream = project.ls("staged+")
    assert len(downstream) == 7
    assert dbt_ids(synced, "staged", synced.impact("staged")) == downstream
    upstream = dbt_ids(synced, "board_pack", synced.origins("board_pack"))
    assert upstream == project.ls("+exposure:board_pack")

    sqlite_catalog.sync(dbt=project.folder)  # what `dbt ls` left, with no compiled SQL
    assert dbt_ids(sqlite_catalog, "staged", sqlite_catalog.impact("staged")) == downstream
    opaque = sqlite_catalog.findings(codes=["dbt-opaque-model"])
    assert [each.file for each in opaque] == ["models/paid.sql"]


def test_a_column_passes_through_stars_macros_and_ephemeral_models(synced):
    hits = synced.impact("sales.silver_orders", column="price", values_only=True).hits
    assert [(hit.node.name, hit.depth) for hit in hits if hit.node.kind is NodeKind.COLUMN] == [
        ("price", 1),
        ("amount", 2),
        ("amount", 3),
        ("total", 4),
        ("total", 5),
        ("sales", 5),
    ]
    assert {hit.node.name for hit in synced.origins("revenue", max_depth=1).hits} == {
        "large",
        "cities",
    }


def test_owners_flags_and_what_is_left_out(synced):
    edges = whole_graph(synced)[1].values()
    assert {(e.start.rpartition(".")[2], e.end) for e in edges if e.kind == "OWNED_BY"} == {
        ("silver_orders", "group:sales-data"),
        ("revenue", "group:finance"),
        ("group:finance", "user:finance@example.com"),
        ("consumer:dbt/dashboard/board_pack", "user:ada@example.com"),
    }
    assert synced.node("revenue", column="city").props["pii"]
    assert "hunter2" not in synced.node("board_pack").props["url"]
    said = {each.code: each.message for each in synced.findings()}
    assert said.keys() == {"dbt-disabled"}
    assert "model.shop.retired" in said["dbt-disabled"]


def test_a_build_its_checks_and_a_pull_request(cli, sqlite_catalog, tmp_path):
    outputs = (
        "{t: {type: duckdb, path: lake.duckdb}, ci: {type: duckdb, path: lake.duckdb, schema: ci}}"
    )
    files = {
        "profiles.yml": f"shop: {{target: t, outputs: {outputs}}}",
        "models/properties.yml": """
sources:
  - name: main
    config: {loaded_at_field: loaded, freshness: {error_after: {count: 1, period: day}}}
    tables: [{name: orders}]
groups: [{name: money, owner: {name: Money, slack: "#money"}}]
models:
  - {name: staged, columns: [{name: id, data_tests: [{unique: {config: {severity: warn}}}]}]}
  - {name: spend, config: {group: money}, deprecation_date: 2099-03-01}
""",
        "models/staged.sql": "select * from {{ source('main', 'orders') }}",
        "models/spend.sql": "select id, price * 2 as total from {{ ref('staged') }}",
    }
    project = DbtProject(tmp_path / "shop", files)
    with duckdb.connect(project.folder / "lake.duckdb") as lake:
        lake.sql(
            "create table orders as select 1 id, 2 price, make_timestamp(0) loaded from range(2)"
        )
    for command in (["build"], ["source", "freshness"], ["docs", "generate"]):
        project.run(*command, code=int("freshness" in command))
        sqlite_catalog.sync(dbt=project.folder)
    spend = sqlite_catalog.show("spend")
    assert [run.details["command"] for run in spend.recent_runs] == ["dbt build"]
    assert spend.node.props["deprecation_date"] == "2099-03-01"
    assert sqlite_catalog.node("staged", column="loaded").props["type"] == "TIMESTAMP"
    suspects = [(it.cause, it.node.name) for it in sqlite_catalog.explain("spend").suspects]
    assert suspects == [("failed_test", "staged"), ("late_run", "orders")]

    (project.folder / "models/staged.sql").write_text(
        "select id, price + 1 as price, loaded from {{ source('main', 'orders') }}"
    )
    project.run("compile", "--target", "ci", "--target-path", "ci")
    answer = cli("diff", "shop/target", "shop/ci", "--json").json
    (change,) = answer["changes"]
    assert (change["node"], change["file"]) == (
        "column:duckdb/lake.main.staged#price",
        "shop/models/staged.sql",
    )
    assert [each["name"] for each in change["affected"]] == ["total"]
    assert answer["ownersToNotify"][0]["contacts"] == ["#money"]
