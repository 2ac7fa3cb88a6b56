"""Which tables and columns an analysis's cells read. `?` marks a column whose table is in doubt."""

import logging

import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import json

from catalog.model.claims import NodeClaim, Unit
from catalog.sources.app.notebook import with_notebook
from catalog.sources.app.rows import Log
from tests.sources.app.databases import cell, uid, upload
from tests.sources.app.said import Said


def read(*cells, tool="sql"):
    logs = [
        Log(id=str(n), analysis_id="a", log_type="user_query", tool_name=tool, content=content)
        for n, content in enumerate(cells)
    ]
    return with_notebook(Unit([NodeClaim("analysis:a")]), logs)


def tables(unit):
    edges = (edge for edge in unit.edges if edge.kind == "ANALYZED_IN")
    return {e.start.text + "?" * e.evidence.inferred: e.evidence.details["columns"] for e in edges}


def columns(unit):
    return {
        f"{e.start.table.text}.{e.start.column}{'?' * e.start.optional}:{e.evidence.derivation}"
        for e in unit.edges
        if e.kind == "USED_BY"
    }


LISTED = {
    "SELECT a, b + 1, sum(c) FROM t WHERE d > 0 GROUP BY ALL": (
        "t.a:copied t.b:computed t.c:aggregated t.d:filters t.a:groups t.b:groups"
    ),
    "SELECT count(*) FROM t": "",
    "SELECT T.A FROM t JOIN u ON t.k = u.K": "t.a:copied t.k:joins u.k:joins",
    "SELECT a FROM t JOIN u USING (k)": "t.a?:copied u.a?:copied t.k:joins u.k:joins",
    "WITH c AS (SELECT * FROM t) SELECT max(a) FROM c": "t.a:aggregated",
    "WITH t AS (SELECT a AS x FROM t) SELECT x FROM t": "t.a:copied",
    "WITH c AS (SELECT a, b AS x FROM t) SELECT a FROM c": "t.a:copied t.b:filters",
    "WITH c AS (SELECT a, b + 1 AS b FROM t) SELECT a FROM c": "t.a:copied t.b:filters",
    "WITH c AS (SELECT a, b FROM u) SELECT t.a, c.b FROM t, c": "t.a:copied u.b:copied u.a:filters",
    "SELECT a FROM t ORDER BY b": "t.a:copied t.b:filters",
    "SELECT sum(a) AS total FROM t ORDER BY total": "t.a:aggregated",
    "SELECT a FROM t UNION ALL SELECT b FROM u": "t.a:copied u.b:copied",
    "SELECT a FROM t WHERE EXISTS (SELECT * FROM u WHERE u.k = t.k)": (
        "t.a:copied t.k:filters u.k:filters"
    ),
    "SELECT sum(a) OVER (PARTITION BY b) FROM t": "t.a:aggregated t.b:groups",
    "SELECT address.city FROM t": "t.address:computed",
    "SELECT x FROM t, unnest(t.tags) AS each(x)": "t.tags:computed t.tags:joins",
    "SELECT [x + 1 FOR x IN l] FROM t": "t.l:computed",
    "CREATE TEMP VIEW v AS SELECT -a x, b FROM t; SELECT x FROM v": "t.a:computed t.b:filters",
    "SET threads = 1; COPY (SELECT a FROM t) TO 'out.csv'; -- done": "t.a:copied",
    "WITH c AS (SELECT a FROM t) INSERT INTO log SELECT * FROM c": "t.a:copied",
    "DESCRIBE t": "",
}


@pytest.mark.parametrize("sql", LISTED)
def test_columns_are_listed(sql):
    unit = read(sql)
    assert columns(unit) == set(LISTED[sql].split())
    assert set(tables(unit).values()) == {"listed"}
    assert set(tables(unit)) <= {"t", "u"}
    assert unit.findings == []


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("FROM s.t", {"s.t": "all"}),
        ("SUMMARIZE s.t", {"s.t": "all"}),
        ("SELECT t.*, u.a FROM t, u", {"t": "all", "u": "listed"}),
        ("SELECT count(*) FROM (SELECT DISTINCT * FROM t)", {"t": "unknown"}),
        ("SELECT COLUMNS('a.*') FROM t", {"t": "unknown"}),
        ("SELECT #1 FROM t", {"t": "unknown"}),
        ("SELECT t FROM t", {"t": "unknown"}),
        ("SELECT t.a FROM t NATURAL JOIN u", {"t": "unknown", "u": "unknown"}),
        ("PIVOT t ON a USING sum(b)", {"t": "all"}),
        ("CREATE TEMP TABLE v AS FROM t; PIVOT v ON a", {"t": "all"}),
        ("WITH RECURSIVE r AS (SELECT 1 n UNION ALL SELECT n + 1 FROM r) FROM r, range(3)", {}),
        ("SELECT * FROM information_schema.tables, duckdb_columns()", {}),
    ],
)
def test_columns_that_the_sql_does_not_name(sql, expected):
    unit = read(sql)
    assert tables(unit) == expected
    assert unit.findings == []


def test_a_star_says_what_it_leaves_out():
    edge = read("SELECT * EXCLUDE (Email) FROM t").edges[0]
    assert edge.evidence.details == {"columns": "all", "except": ["email"]}


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELEC 'hunter2' FROM s.t WHERE (", {"s.t?": "unknown"}),
        ("SELECT 'hunter2", {}),
        ('SET hunter2 = ""', {}),
        ("UPDATE s.t SET a = 'hunter2'", {"s.t?": "unknown"}),
        ("CREATE SECRET (TYPE s3, SECRET 'hunter2')", {}),
        ("SELECT a FROM s.t, read_csv('hunter2.csv')", {"s.t": "unknown"}),
        ("FROM 'https://example.com/a.csv?hunter2'", {}),
        ("FROM query_table('hunter2')", {}),
        pytest.param(f"SELECT {'(' * 2000}1{')' * 2000} FROM s.t", {"s.t?": "unknown"}, id="deep"),
        pytest.param(f"SELECT {'a' * 3000} FROM s.t", {"s.t?": "unknown"}, id="long name"),
    ],
)
def test_unreadable_sql_is_a_finding_that_does_not_quote_it(sql, expected, caplog):
    with caplog.at_level(logging.DEBUG):
        unit = read(sql)
    assert tables(unit) == expected
    assert [finding.code for finding in unit.findings] == ["unreadable-sql"]
    assert "hunter2" not in json.encode(unit).decode() + caplog.text


def test_one_unreadable_cell_leaves_every_tables_columns_in_doubt():
    assert tables(read("SELECT a FROM t", "SELECT (")) == {"t": "unknown"}


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("df = con.sql('SELECT a FROM s.t').df()\ncon.sql('SELECT a FROM df')", {"s.t?"}),
        ("%matplotlib inline\nq = f'SELECT {x} FROM s.t JOIN s.{y} USING (k)'", {"s.t?"}),
        ("q = 'SELECT a ' + 'FROM s.t WHERE b = %s' % b", {"s.t?"}),
        ("con.table('s.t')", {"s.t?"}),
        ("%%sql\nSELECT a FROM s.t", {"s.t?"}),
        ("from os import path\nprint('from here on')", set()),
        ("def (", set()),
    ],
)
def test_sql_in_python_is_inferred(code, expected):
    unit = read(code, tool="python")
    assert set(tables(unit)) == expected
    assert "listed" not in tables(unit).values()
    assert "__hole__" not in json.encode(unit).decode()
    assert {finding.code for finding in unit.findings} == {"unreadable-sql"}


def test_sql_followed_by_an_error_is_inferred(app):
    cell(app.add("analyses", id="a"), "a", 1, "SELECT a FROM s.t")
    cell(app, "a", 2, "Binder Error", kind="error")
    [evidence] = Said(app.save()).evidence("ANALYZED_IN").values()
    assert evidence.inferred


@pytest.mark.parametrize(
    ("outputs", "failed"),
    [
        ([{"type": "error", "data": "Binder Error"}], True),
        ([{"type": "table", "data": [{"a": "\0"}]}, {"type": "error"}], True),
        ([{"type": "table", "data": [{"type": "error"}]}], False),
        ("error", False),
    ],
)
def test_a_failure_among_a_querys_outputs_is_told_from_its_rows(new_app, outputs, failed):
    app = new_app()
    cell(app.add("analyses", id="a"), "a", 1, "SELECT a FROM s.t")
    cell(app, "a", 2, "[SQL Execution]", kind="thought", data={"sql_outputs": outputs})
    [evidence] = Said(app.save()).evidence("ANALYZED_IN").values()
    assert evidence.inferred is failed


def test_a_table_that_a_cell_failed_to_create_is_still_a_table(app):
    cell(app.add("analyses", id="a"), "a", 1, "CREATE TABLE s.t AS SELECT 1 AS a")
    cell(app, "a", 2, "It already exists", kind="error")
    cell(app, "a", 3, "SELECT a FROM s.t")
    [evidence] = Said(app.save()).evidence("ANALYZED_IN").values()
    assert not evidence.inferred


def test_an_attached_table_has_known_columns_only_if_the_sql_is_all_that_read_it(app):
    upload(app, "rides", "rides")
    for name in ("attached", "queried", "asked"):
        app.add("analyses", id=name, analysis_metadata={"data_sources": [uid("rides")]})
    cell(app, "queried", 1, "SELECT a FROM rides")
    cell(app, "asked", 1, "SELECT a FROM rides")
    cell(app, "asked", 2, "Which riders pay most?", tool=None)

    attached = [e.evidence for e in Said(app.save()).edges if "metadata" in e.evidence.field]
    assert {each.row: each.details["columns"] for each in attached} == {
        uid("attached"): "unknown",
        uid("queried"): "listed",
        uid("asked"): "unknown",
    }


NAMES = st.sampled_from("abcd")
VALUES = (
    NAMES | st.builds("{} + {}".format, NAMES, NAMES) | st.builds("max({}) OVER ()".format, NAMES)
)
TAILS = st.just("") | st.builds(str.format, st.sampled_from(["WHERE {} > 0", "ORDER BY {}"]), NAMES)


@st.composite
def selects(draw, source):
    items = draw(
        st.lists(NAMES | st.builds("{} AS {}".format, VALUES, NAMES), min_size=1, max_size=4)
    )
    return (
        f"SELECT {draw(st.sampled_from([', '.join(items), '*']))} FROM {draw(source)} {draw(TAILS)}"
    )


@pytest.fixture(scope="module")
def engine():
    with duckdb.connect() as connection:
        for gone in ["", *"abcd"]:
            kept = ", ".join(f"{name} int" for name in "abcd" if name != gone)
            connection.execute(
                f"CREATE SCHEMA without_{gone}; CREATE TABLE without_{gone}.t ({kept})"
            )
        yield connection


@pytest.mark.slow
@settings(max_examples=200)
@given(selects(st.recursive(st.just("t"), lambda s: selects(s).map("({})".format), max_leaves=3)))
def test_every_column_that_duckdb_needs_is_reported(engine, sql):
    def runs(without):
        try:
            engine.execute(f"USE without_{without}; {sql}")
        except duckdb.BinderException:
            return False
        return True

    unit = read(sql)
    if runs("") and tables(unit) != {"t": "unknown"}:
        reported = {edge.start.column for edge in unit.edges if edge.kind == "USED_BY"}
        assert {name for name in "abcd" if not runs(name)} <= reported
