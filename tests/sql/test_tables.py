"""A table that a contract names only in SQL is among its origins, or the answer says it may be."""

import pytest

from tests.graphs import gap_codes
from tests.olc.columns.meshes import contract, reached, write_mesh

JOIN = "SELECT s.id, z.w FROM source s JOIN d.z z USING (id)"


@pytest.fixture
def mesh(sqlite_catalog, tmp_path):
    def sync(more, fields="id w", **others):
        tables = {"a": contract("id x"), "z": contract("id w x"), "t": contract(fields, "a", more)}
        sqlite_catalog.sync(write_mesh(tmp_path / "mesh", **tables, **others))
        return sqlite_catalog

    return sync


@pytest.mark.parametrize(
    "more",
    [
        f"transformations: [sql: '{JOIN}']",
        f"transformations: [sql: 'SELECT * FROM ({JOIN}) PIVOT (MAX(w) FOR id IN (1))']",
        f"transformations: [sql: 'CREATE TEMP VIEW v AS {JOIN}; SELECT * FROM v']",
        "transformations: [filter: 'EXISTS (SELECT 1 FROM d.z)']",
        "transformations: [derive: {field: w, sql: '(SELECT COUNT(*) FROM z)'}]",
        "quality: {row_rules: [sql: 'EXISTS (SELECT 1 FROM d.z)']}",
        f"logic: '{JOIN}'",
        "source: {type: table, path: 'table:d.a', query: 'SELECT id, w FROM a JOIN z USING (id)'}",
        "source: {type: table, query: 'SELECT a.id, z.w FROM d.a JOIN d.z USING (id)'}",
        "links: [{name: l, table: d.a, query: 'SELECT id FROM d.a JOIN d.z USING (id)'}]",
        "links: [{name: l, table: d.a, filter: 'id IN (SELECT id FROM d.z)'}]",
        "links: [{name: l, query: 'SELECT * FROM d.z'}]\n"
        "transformations: [sql: 'SELECT s.id, l.w FROM source s JOIN l USING (id)']",
    ],
)
def test_a_table_named_only_in_sql_is_an_origin(mesh, more):
    catalog = mesh(more)
    assert reached(catalog.origins("t")) == {"a", "z"}
    assert catalog.findings() == []


def test_each_table_of_a_query_gives_its_own_columns(mesh):
    query = "SELECT z.*, a.id AS own FROM d.a JOIN d.z ON TRUE"
    catalog = mesh(f"source: {{type: table, path: 'table:d.a', query: '{query}'}}", "x own")
    assert reached(catalog.origins("t.x")) == {"z.x"}
    assert reached(catalog.origins("t.own")) == {"a.id"}


def test_the_query_of_an_outside_database_names_no_table_of_the_mesh(mesh):
    catalog = mesh("source: {type: database, path: 'postgresql://db/x', query: SELECT * FROM z}")
    assert reached(catalog.origins("t")) == {"postgresql://db/x"}


@pytest.mark.parametrize(
    ("sql", "origins"),
    [(f"{JOIN} (((", {"a", "z"}), ('SELECT * FROM IDENTIFIER("d.z")', {"a"})],
)
def test_sql_that_may_read_more_tables_is_a_gap(mesh, sql, origins):
    catalog = mesh(f"transformations: [sql: '{sql}']")
    assert reached(catalog.origins("t")) == origins
    assert [(each.code, each.file) for each in catalog.findings()] == [("unreadable-sql", "t.yaml")]
    assert "UNREADABLE_SQL" in gap_codes(catalog.origins("t")) & gap_codes(catalog.impact("z"))


def test_sql_that_the_parser_does_not_know_is_not_logged(mesh, caplog):
    mesh("transformations: [sql: 'CREATE SECRET s (KEY hunter2)']")
    assert "hunter2" not in caplog.text
