"""`coverage`."""

import pytest

from catalog.api.execute import execute
from catalog.model.errors import UnknownValue
from tests.olc.files import contract, write

TABLE = """\
version: 1.0.0
info: {{table_name: {name}, domain: d{owner}}}
model: {{fields: [{{name: a}}, {{name: b}}]}}
server: {{schema_policy: {{unknown_fields: drop}}}}
"""


def table(name, rest="", owner=", owner: ada@example.com"):
    return {f"{name}.yaml": TABLE.format(name=name, owner=owner) + rest}


def reading(name, sql="SELECT a, a + 1 AS b FROM source"):
    return f"source: {{type: table, path: 'table:{name}'}}\ntransformations: [{{sql: {sql!r}}}]\n"


@pytest.fixture
def mesh(tmp_path):
    files = table("loaded", "source: {type: landing, path: landing/x}")
    files |= table("traced", reading("loaded", "SELECT a, 1 AS b FROM source"))
    files |= table("coded", reading("loaded") + "external_logic: {type: python, path: x.py}")
    files |= table("alone", owner="")
    files |= table("borrowed", reading("elsewhere.t"))
    return write(tmp_path / "mesh", files)


def test_each_shortfall_has_its_reason(catalog, mesh):
    catalog.sync(mesh)
    report = catalog.coverage()
    assert {(each.node.partition(":")[2], each.reason) for each in report.shortfalls} == {
        *((f"d.coded{each}", "UNREADABLE_LOGIC") for each in ("", "#a", "#b")),
        *((f"d.alone{each}", "NO_INPUT") for each in ("", "#a", "#b")),
        *((f"elsewhere.t{each}", "UNDECLARED") for each in ("", "#a")),
        ("d.alone", "NO_OWNER"),
    }
    tables, columns = report.tables, report.columns
    assert (tables.total, tables.certain, tables.uncertain, tables.without_input) == (6, 3, 2, 1)
    assert (tables.certain_share, tables.derived_share, tables.owned) == (3 / 6, 3 / 5, 4)
    assert (columns.total, columns.certain, columns.owned) == (11, 6, 8)
    assert [each.closes for each in report.actions] == [3, 3, 2, 1]
    assert sum(each.closes for each in report.actions) == len(report.shortfalls)


def test_an_action_closes_what_it_says(sqlite_catalog, tmp_path):
    files = table("both", reading("x.one", "SELECT a, b FROM source JOIN x.two USING (id)"))
    sqlite_catalog.sync(write(tmp_path / "mesh", files))
    report = sqlite_catalog.coverage()
    assert [each.reason for each in report.shortfalls if "both#" in each.node] == [
        "INPUT_COLUMNS_UNKNOWN"
    ] * 2
    assert set(report.actions[0].tables) == {"dataset:x.one", "dataset:x.two"}
    for name, column in (("one", "a"), ("two", "b")):
        text = contract(name, domain="x").replace("[{", f"[{{name: {column}}}, {{")
        write(tmp_path / "x", {f"{name}.yaml": text})
    sqlite_catalog.sync(tmp_path / "x", name="x")
    assert sqlite_catalog.coverage(source="mesh").shortfalls == []


def test_every_interface(cli, sqlite_catalog, mesh):
    assert "no table" in cli("coverage").out
    assert cli("coverage", "--json").json["tables"]["certainShare"] is None
    sqlite_catalog.sync(mesh)
    assert "6 (54.5%)" in cli("coverage").out
    assert "d.coded#b" in cli("coverage", "--all").out
    answer = execute(sqlite_catalog, "{ coverage { columns { certain } actions { closes } } }")
    assert answer["data"]["coverage"]["columns"] == {"certain": 6}
    with pytest.raises(UnknownValue):
        sqlite_catalog.coverage(source="mash")
