"""What a steward has said, as `explain` and `what-if` take it."""

import pytest

from tests.notify.shop import later
from tests.olc.columns.meshes import contract, write_mesh

WHY = {"reason": "checked", "by": "ana"}


def sync(catalog, folder, fields="id:int"):
    contracts = {"a": contract(fields), "b": contract(fields, "a"), "old": contract("id:int")}
    catalog.sync(write_mesh(folder / "mesh", **contracts))
    return catalog


def causes(catalog):
    return {each.cause for each in catalog.explain("b").suspects}


def test_explain_looks_back_from_when_a_mark_says_the_data_went_bad(
    sqlite_catalog, tmp_path, monkeypatch
):
    sync(sqlite_catalog, tmp_path)
    catalog = sync(sqlite_catalog, tmp_path, "id:string")
    later(monkeypatch, days=30)
    assert causes(catalog) == set()
    mark = catalog.mark_stale("b", "ids do not join", since="28d")
    assert causes(catalog) == {"mark", "contract_change"}
    first = catalog.explain("b").suspects[0]
    assert (first.at, "as bad since" in first.message) == (mark.since, True)
    assert [each.cause for each in catalog.explain("b", since="6d").suspects] == ["mark"]


def test_a_correction_is_no_suspect(sqlite_catalog, tmp_path):
    catalog = sync(sqlite_catalog, tmp_path)
    catalog.edit("a", description="First", **WHY)
    catalog.rename("a", "orders", **WHY)
    catalog.link("old", "b", **WHY)
    assert causes(catalog) == set()


@pytest.mark.parametrize("name", ["old", "d.old", "{{ ref('old') }}"])
def test_what_if_refuses_a_new_reader_of_a_deprecated_table(sqlite_catalog, tmp_path, name):
    catalog = sync(sqlite_catalog, tmp_path)
    catalog.deprecate("old", on="2030-01-01", **WHY)
    sql = f"select a.id from a join {name} using (id)"
    report = catalog.what_if("b", was="select a.id from a", sql=sql, dialect="duckdb")
    assert [each.message for each in report.introduced] == [
        "dataset:d.b begins to read dataset:d.old, deprecated from 2030-01-01"
    ]
    assert not catalog.what_if("b", was=sql, sql=f"{sql} -- tidied", dialect="duckdb").fails()
