"""Columns that dbt or the engine makes, and that the SQL does not spell out."""

import pytest

from tests.sources.dbt.projects import manifest, model, source

SALES = "{{ source('raw', 'sales') }}"


@pytest.fixture
def origins(sqlite_catalog, tmp_path):
    def of(column, *models, **more):
        path = manifest(tmp_path / "target", source("raw", "sales"), *models, **more)
        sqlite_catalog.sync(dbt=path)
        assert [each.message for each in sqlite_catalog.findings()] == []
        hits = sqlite_catalog.origins("mart", column=column).hits
        return {h.node.id.rpartition(".")[2] for h in hits if h.certain and h.node.kind == "Column"}

    return of


def test_a_snapshots_own_columns_are_not_its_sources(origins):
    names = {"dbt_valid_from": "since", "dbt_scd_id": None}
    config = {"unique_key": "id", "updated_at": "seen", "snapshot_meta_column_names": names}
    snapshot = model("snap", f"select * from {SALES}", kind="snapshot", config=config)
    sql = "select since, dbt_scd_id from {{ ref('snap') }}"
    mart = model("mart", sql, parents=["snapshot.shop.snap"])
    assert origins("since", snapshot, mart) == {"snap#since", "sales#seen", "sales#id"}


def test_stars_over_one_table_pair_in_a_union(origins):
    sql = f"select *, a as way from {SALES} union all select *, b from {SALES}"
    assert origins("way", model("mart", sql)) == {"sales#a", "sales#b"}


def test_a_picked_row_keeps_its_columns_apart(origins):
    sql = f"select p.* from (select arg_max(r, seen) as p from {SALES} r group by id)"
    models = model("latest", sql), model("mart", "select city from {{ ref('latest') }}")
    assert origins("city", *models) == {"latest#city", "sales#city", "sales#seen", "sales#id"}


def test_a_manifest_of_fusion_is_read(origins):
    assert origins("a", model("mart", f"select a from {SALES}"), version=20) == {"sales#a"}
