"""One question across four kinds of source."""

import json

import pytest

from tests.sources.app.databases import AppDatabase, cell, uid
from tests.sources.dbt.projects import manifest, model, source
from tests.sources.openlineage.events import (
    DATABASE,
    MAPPING,
    configured,
    dataset,
    event,
    field,
    schema,
)

CONTRACT = """
version: 1.0.0
info: {{title: {name}, domain: sales, table_name: {name}, owner: sales@example.com}}
source: {{type: table, path: "table:{reads}"}}
model: {{fields: [{{name: {column}, type: long}}]}}
"""
SOURCES = {
    "spark": "openlineage: events.json",
    "sales": "mesh: mesh",
    "marts": "dbt: manifest.json",
    "app": "app_db: app.duckdb",
}


def write_sources(folder):
    lineage = {"fields": {"price": {"inputFields": [field("shop.public.carts", "cents")]}}}
    landed = dataset("lake.landing.orders", schema=schema("price"), columnLineage=lineage)
    carts = dataset("shop.public.carts", schema=schema("cents"))
    (folder / "events.json").write_text(json.dumps(event("COMPLETE", "r", 1, [carts], [landed])))
    (folder / "mesh").mkdir()
    for name, reads, column in [
        ("orders", "landing.orders", "price"),
        ("targets", "marts.revenue", "total"),
    ]:
        text = CONTRACT.format(name=name, reads=reads, column=column)
        (folder / "mesh" / f"{name}.yaml").write_text(text)
    revenue = model("revenue", "select sum(price) as total from {{ source('sales', 'orders') }}")
    manifest(folder, source("sales", "orders"), revenue)
    app = AppDatabase(folder / "app.duckdb")
    app.add("analyses", id="study", title="Revenue review")
    cell(app, "study", 1, "SELECT total FROM marts.revenue")
    app.add("insights", id="growth", analysis_id="study", title="Revenue is up")
    app.save()


@pytest.mark.parametrize("order", [[*SOURCES], [*SOURCES][::-1]], ids=["down", "up"])
def test_impact_crosses_a_job_a_contract_a_model_and_an_insight(catalog, order):
    catalog.home.mkdir(exist_ok=True)
    write_sources(catalog.home)
    entries = "".join(f"  {name}: {{{SOURCES[name]}}}\n" for name in order)
    catalog = configured(catalog, f"{MAPPING}sources:\n{entries}")
    catalog.sync()

    start = f"dataset:{DATABASE.replace('/', '%2f')}/shop.public.carts"
    assert {hit.node.id: hit.depth for hit in catalog.impact(start).hits} == {
        "dataset:landing.orders": 1,
        "dataset:sales.orders": 2,
        "dataset:duckdb/lake.marts.revenue": 3,
        "dataset:sales.targets": 4,
        f"analysis:{uid('study')}": 4,
        f"insight:{uid('growth')}": 5,
    }
    by_column = {hit.node.id for hit in catalog.impact(start, column="cents").hits}
    assert by_column >= {"column:sales.targets#total", f"insight:{uid('growth')}"}
    assert [each.message for each in catalog.findings() if each.severity != "info"] == []
