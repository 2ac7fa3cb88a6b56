from tests.sources.dbt.projects import manifest, model


def sync(catalog, folder, **settings):
    staged = model("staged", "select 1 as amount", **settings)
    spend = model("spend", "select amount from {{ ref('staged') }}")
    return catalog.sync(dbt=manifest(folder, staged, spend), name="shop")[0]


def test_marks_follow_a_model_to_each_new_table_and_back(catalog, tmp_path):
    sync(catalog, tmp_path)
    catalog.mark_stale("staged", "doubled")
    catalog.mark_stale("staged", "in cents", column="amount")
    for settings, table in [
        ({"alias": "sales"}, "marts.sales"),
        ({"alias": "sales", "schema": "staging"}, "staging.sales"),
        ({}, "marts.staged"),
    ]:
        assert sync(catalog, tmp_path, **settings).notes == []
        node = f"dataset:duckdb/lake.{table}"
        assert catalog.node("marts.staged").id == catalog.node("marts.sales").id == node
        assert [mark.reason for mark in catalog.show(node).marks] == ["doubled"]
        flags = catalog.show("spend", column="amount").flagged_by
        assert [mark.reason for mark in flags] == ["doubled", "in cents"]
        assert not sync(catalog, tmp_path, **settings).changed
