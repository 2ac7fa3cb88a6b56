"""`lineage sync --sql`, through the command and the catalog."""

from itertools import permutations

import duckdb
import pytest

from catalog import Catalog
from catalog.sources.scripts import script_file
from tests.sources.database.helpers import columns, graph, inputs, reached, tables

pytestmark = pytest.mark.slow


def folder_of(root, files):
    for name, sql in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(sql if isinstance(sql, bytes) else sql.encode())
    return root


@pytest.fixture
def sync(tmp_path, sqlite_catalog):
    def synced(files, dialect="postgres", **more):
        return sqlite_catalog.sync(sql=folder_of(tmp_path / "sql", files), dialect=dialect, **more)[
            0
        ]

    return synced


def hits(catalog, table, column):
    """The columns reached, with `?` after those that are only possible."""
    return {
        f"{catalog.node(hit.node.props['dataset']).name}.{hit.node.name}{'?' * bool(hit.doubt)}"
        for hit in catalog.impact(table, column=column).hits
        if hit.node.kind == "Column"
    }


def test_the_command_gives_each_edge_its_file_and_line(cli, tmp_path, sqlite_catalog):
    sql = """-- nightly
        CREATE TEMP TABLE w AS SELECT fare, city FROM {{ raw }}.trips;
        CREATE TABLE mart.revenue AS
        SELECT city, SUM(fare) AS total FROM w GROUP BY 1;"""
    folder_of(
        tmp_path, {"etl/daily/load.sql": sql, "etl/report.sql": "SELECT total FROM mart.revenue"}
    )
    assert cli("sync", "--sql", "etl", "--dialect", "postgresql", "--set", "raw=landing").code == 0
    assert tables(sqlite_catalog) == {"trips", "revenue"}
    assert reached(sqlite_catalog, "landing.trips") == {"revenue", "report.sql"}
    total = sqlite_catalog.node("mart.revenue", column="total").id
    [edge] = [e for e in sqlite_catalog.edges(total) if e.kind == "DERIVES"]
    [said] = edge.evidence
    assert (said.file, said.line, said.expression) == ("daily/load.sql", 3, "SUM(fare)")


@pytest.mark.parametrize("question", ["impact", "origins"])
def test_sql_in_a_string_is_a_gap_in_every_answer(sync, sqlite_catalog, question):
    sync({"a.sql": "CREATE TABLE b AS SELECT x FROM a;\nDO $$ BEGIN\nEXECUTE 'a' || b; END $$"})
    answer = getattr(sqlite_catalog, question)("public.b")
    [gap] = [each for each in answer.gaps if each.code == "UNREADABLE_SQL"]
    assert "a.sql:3" in gap.message


def test_a_placeholder_with_no_value_says_how_to_give_one(sync, sqlite_catalog):
    sync({"a.sql": "\nCREATE TABLE b AS SELECT x FROM ${raw}.a"})
    [finding] = [each for each in sqlite_catalog.findings() if each.code == "unreadable-sql"]
    assert (finding.line, "--set raw=" in finding.message) == (2, True)


def test_a_star_is_expanded_from_what_any_source_knows_in_any_order(tmp_path):
    with duckdb.connect(tmp_path / "shop.duckdb") as database:
        database.execute("CREATE TABLE a (x int, y int); CREATE TABLE d (p int, q int, r int)")
    first = {"b.sql": "CREATE TABLE b AS SELECT *, y + 1 AS z FROM a"}
    second = {
        "c.sql": "CREATE VIEW c AS SELECT * EXCLUDE (y) FROM b",
        "d.sql": "INSERT INTO d SELECT 1, * FROM c; INSERT INTO d SELECT y, 2, 3 FROM b",
        "e.sql": "CREATE VIEW e AS SELECT x, p FROM b, d",
    }
    sources = [
        {"database": str(tmp_path / "shop.duckdb")},
        {"sql": folder_of(tmp_path / "first", first), "dialect": "duckdb", "name": "first"},
        {"sql": folder_of(tmp_path / "second", second), "dialect": "duckdb", "name": "second"},
    ]
    graphs = []
    for number, order in enumerate(permutations(sources)):
        with Catalog(tmp_path / f"home{number}") as catalog:
            for source in order:
                catalog.sync(**source)
            assert list(columns(catalog, "main.b")) == ["x", "y", "z"]
            assert hits(catalog, "main.a", "x") == {"b.x", "c.x", "d.q", "e.x"}
            assert hits(catalog, "main.a", "y") == {"b.y", "b.z", "c.z", "d.r", "d.p", "e.p"}
            assert not catalog.findings()
            graphs.append(graph(catalog))
    assert all(each == graphs[0] for each in graphs)


def test_with_no_dialect_a_table_is_still_the_databases(sync, sqlite_catalog, tmp_path):
    with duckdb.connect(tmp_path / "shop.duckdb") as database:
        database.execute("CREATE TABLE a (x int)")
    sync({"b.sql": "CREATE TABLE b AS SELECT * FROM a"}, None)
    sqlite_catalog.sync(database=str(tmp_path / "shop.duckdb"))
    assert hits(sqlite_catalog, "main.a", "x") == {"b.x"}


def test_a_watermark_table_is_no_error(sync, sqlite_catalog):
    sql = """INSERT INTO b (x) SELECT a.x FROM a, mark WHERE a.x > mark.top;
        UPDATE mark SET top = (SELECT max(x) FROM b)"""
    sync({"a.sql": sql})
    assert [e.severity for e in sqlite_catalog.findings() if e.code == "cycle"] == ["warning"]


def test_a_star_follows_its_table_and_is_only_possible_while_that_is_unknown(sync, sqlite_catalog):
    sync({"b.sql": "CREATE TABLE b AS SELECT * FROM a; INSERT INTO c SELECT x FROM a"})
    assert {"b", "c"} <= {hit.node.name for hit in sqlite_catalog.impact("a", column="x").hits}
    sync({"a.sql": "CREATE TABLE a (x int); CREATE TABLE c (p int, q int)"})
    assert hits(sqlite_catalog, "a", "x") == {"b.x", "c.p"}
    sync({"a.sql": "CREATE TABLE a (x int, w text); CREATE TABLE c (q int, p int)"})
    assert list(columns(sqlite_catalog, "b")) == ["x", "w"]
    assert hits(sqlite_catalog, "a", "x") == {"b.x", "c.q"}


def test_a_column_is_traced_through_a_star_that_nobody_can_expand(sync, sqlite_catalog):
    sync({"b.sql": "CREATE VIEW b AS SELECT * FROM a", "c.sql": "CREATE VIEW c AS SELECT x FROM b"})
    assert "a" in {hit.node.name for hit in sqlite_catalog.origins("c", column="x").hits}


def test_scripts_tell_one_another_of_columns_routines_and_triggers(sync, sqlite_catalog):
    sync(
        {
            "load.sql": "CREATE VIEW c AS SELECT * FROM a UNION ALL SELECT * FROM b; CALL p()",
            "log.sql": """CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS
                $$ BEGIN INSERT INTO log VALUES (NEW.x); END $$;
                CREATE PROCEDURE p() LANGUAGE sql AS 'UPDATE b SET y = z'""",
            "tables.sql": """CREATE TABLE a (x int, w int); CREATE TABLE b (y int, z int);
                CREATE TABLE log (was int);
                CREATE TRIGGER t AFTER INSERT ON a FOR EACH ROW EXECUTE FUNCTION f()""",
        }
    )
    assert not sqlite_catalog.findings()
    assert inputs(sqlite_catalog, "c", "x") == {"a.x", "b.y"}
    assert inputs(sqlite_catalog, "log", "was") == {"a.x"}
    assert hits(sqlite_catalog, "b", "z") == {"b.y", "c.x", "c.w"}


def test_the_last_migration_defines_a_table(sync, sqlite_catalog):
    sync(
        {
            "V1__start.sql": """CREATE TABLE a (x int, old int); CREATE TABLE b (x int);
                CREATE VIEW v AS SELECT x FROM a; CREATE VIEW gone AS SELECT x FROM a""",
            "V2__more.sql": "ALTER TABLE a ADD COLUMN y text, DROP COLUMN old; DROP VIEW gone",
            "V10__view.sql": "CREATE OR REPLACE VIEW v AS SELECT x FROM b",
        }
    )
    assert tables(sqlite_catalog) == {"a", "b", "v"}
    assert columns(sqlite_catalog, "a") == {"x": "INT", "y": "text"}
    assert inputs(sqlite_catalog, "v", "x") == {"b.x"}


def test_a_routine_that_a_later_migration_replaces_or_drops_no_longer_counts(sync, sqlite_catalog):
    def procedure(name, table):
        return f"CREATE OR REPLACE PROCEDURE {name} AS 'INSERT INTO b (x) SELECT x FROM {table}';"

    first = {"p()": "old", "p(n int)": "overload", "q()": "dropped", "s.q()": "namesake"}
    sync({"V1__a.sql": "".join(map(procedure, first, first.values()))})
    sync({"V2__b.sql": procedure("p()", "new") + "DROP PROCEDURE q"})
    assert inputs(sqlite_catalog, "b", "x") == {"new.x", "overload.x", "namesake.x"}


def test_a_resync_traces_only_what_changed(sync, sqlite_catalog, monkeypatch):
    files = {f"{n}.sql": f"CREATE TABLE t{n + 1} AS SELECT x FROM t{n}" for n in range(9)}
    sync(files)
    traced, real = [], script_file.trace_in_session
    monkeypatch.setattr(script_file, "trace_in_session", lambda *a: traced.append(a[0]) or real(*a))
    sync(files)
    assert traced == []
    layout = sync({"4.sql": "create table t5 as\n  select x -- the same\n  from t4"})
    logic = sync({"4.sql": "CREATE TABLE t5 AS SELECT x + 1 AS x FROM t4"})
    assert len(traced) == 2
    assert (len(layout.logic_changed), len(logic.logic_changed)) == (0, 1)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1"])
def test_a_file_reads_the_same_however_it_is_saved(sync, sqlite_catalog, encoding):
    sql = "-- é\r\nUSE dw\r\nGO\r\nSELECT x INTO b FROM a\r\nGO\r\n"
    sync({"A.SQL": sql.encode(encoding)}, "tsql")
    assert inputs(sqlite_catalog, "dw.dbo.b", "x") == {"a.x"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--sql", "nowhere"], "no such file"),
        (["--sql", "empty"], "no .sql file"),
        (["--sql", "a.sql", "--dialect", "postgress"], "Did you mean postgres?"),
    ],
)
def test_bad_settings_are_refused(cli, tmp_path, arguments, message):
    folder_of(tmp_path, {"a.sql": "SELECT 1", "empty/notes.txt": ""})
    result = cli("sync", *arguments)
    assert result.code != 0
    assert message in result.err


def test_each_store_keeps_what_a_star_needs(catalog, tmp_path):
    for name, sql in {
        "b": "CREATE VIEW b AS SELECT * FROM a",
        "a": "CREATE TABLE a (x int)",
    }.items():
        catalog.sync(sql=folder_of(tmp_path / name, {"f.sql": sql}), dialect="postgres", name=name)
    assert hits(catalog, "a", "x") == {"b.x"}


@pytest.mark.parametrize(
    ("value", "gap"),
    [
        ("app.lookup(n)", "app.lookup, whose body is not known"),
        ("stash(n)", "stash, which writes"),
        ("app.twice(n)", None),
        ("pg_catalog.pg_typeof(n)", None),
    ],
)
def test_a_function_that_may_read_or_write_more_is_a_gap(sync, sqlite_catalog, value, gap):
    functions = """
        CREATE FUNCTION stash(v int) RETURNS void AS $$ INSERT INTO kept (n) VALUES (v) $$;
        CREATE FUNCTION app.twice(v int) RETURNS int AS $$ SELECT v * 2 $$;"""
    sync({"f.sql": functions, "a.sql": f"CREATE TABLE b AS SELECT {value} AS m FROM a"})
    assert hits(sqlite_catalog, "a", "n") == {"b.m"}
    found = [each.message for each in sqlite_catalog.findings() if each.code == "unreadable-sql"]
    assert [gap in each for each in found] == [True] * bool(gap)


def test_a_variable_does_not_hide_a_column_that_a_table_may_have(sync, sqlite_catalog):
    body = "INSERT INTO b (m) SELECT email FROM a WHERE id = p_id"
    sync({"f.sql": f"CREATE PROCEDURE f(email text, p_id int) LANGUAGE sql AS $$ {body} $$"})
    assert hits(sqlite_catalog, "a", "email") == {"b.m?"}
    assert set(columns(sqlite_catalog, "a")) == {"id", "email"}
