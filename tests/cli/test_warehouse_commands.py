import json
from decimal import Decimal

import pytest

from catalog.model import ids
from catalog.model.claims import Claims, NodeClaim, Unit
from catalog.model.kinds import SourceKind
from tests.ingest_jobs.jobs import derive, digest, load_csv, write


@pytest.fixture
def files(sqlite_catalog, tmp_path):
    files = {name: write(tmp_path / f"{name}.csv", f"n,name\n1,{name}\n") for name in "abc"}
    with sqlite_catalog.warehouse.writing() as warehouse, warehouse.write():
        load_csv(warehouse, "s_x.Orders", files["a"], files["b"])
        load_csv(warehouse, "s_x.other", files["c"])
        total = "SELECT count(*) AS n FROM s_x.orders"
        derive(warehouse, "sales.total", total, "s_x.orders", rows="aggregated")
    return files


def staged(tmp_path, file):
    return tmp_path / "home" / "staged" / digest(file)


def alter(path):
    path.chmod(0o644)
    path.write_text("tampered")


def statuses(result):
    return {each["name"]: each["status"] for each in result.json["files"]}


@pytest.mark.slow
def test_sql_gives_rows_as_objects_and_as_a_table(cli, files):
    query = "SELECT name, '[red]' AS odd FROM s_x.orders ORDER BY 1;"
    assert cli("sql", query, "--json").json == [{"name": n, "odd": "[red]"} for n in "ab"]
    assert " ".join(cli("sql", query).out.split()) == "name odd a [red] b [red] 2 rows"
    assert "1,001 rows; the first 1,000 are shown" in cli("sql", "FROM range(1001)").out


def test_json_loses_no_precision_and_no_column(cli, files):
    query = f"""SELECT {2**100} AS n, 0.1234567890123456789012345678901234567 AS n,
        0.1::DOUBLE AS f,
        'nan'::DOUBLE AS nan, TIMESTAMP_NS '2026-01-01 00:00:00.123456789' AS ns,
        TIMESTAMPTZ '2026-01-01 02:00:00+02' AS zoned, INTERVAL 1 MONTH AS span,
        {{'a': [1.10, NULL]}} AS nested, MAP {{1: DATE '2026-01-02'}} AS map"""
    assert json.loads(cli("sql", query, "--json").out, parse_float=Decimal) == [
        {
            "n": 2**100,
            "n_1": Decimal("0.1234567890123456789012345678901234567"),
            "f": Decimal("0.1"),
            "nan": "NaN",
            "ns": "2026-01-01 00:00:00.123456789",
            "zoned": "2026-01-01T00:00:00+00:00",
            "span": "1 month",
            "nested": {"a": [Decimal("1.10"), None]},
            "map": {"1": "2026-01-02"},
        }
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    "query",
    [
        "DESCRIBE s_x.orders",
        "SHOW ALL TABLES",
        "SUMMARIZE s_x.orders",
        "PIVOT s_x.orders ON name IN ('a', 'b') USING count(*)",
        "WITH RECURSIVE c(n) AS (SELECT 1 UNION SELECT n + 1 FROM c WHERE n < 3) FROM c",
        "SELECT 1 AS copy UNION ALL FROM unnest([2])",
        "EXPLAIN SELECT * FROM s_x.orders",
        "FROM _lineage.runs",
    ],
)
def test_sql_takes_every_way_of_reading(cli, files, query):
    result = cli("sql", query, "--json")
    assert (result.code, result.err) == (0, "")
    assert result.json


@pytest.mark.slow
def test_sql_changes_nothing(cli, files, tmp_path):
    def everything():
        kept = (p for p in tmp_path.rglob("*") if p.is_file() and "sqlite" not in p.name)
        return {path: digest(path) for path in kept}

    before = everything()
    for query in [
        "DELETE FROM s_x.orders",
        "SELECT 1; DROP TABLE s_x.orders",
        "CREATE TEMP TABLE t AS SELECT 1",
        "COPY s_x.orders TO 'home/out.csv'",
        "EXPLAIN ANALYZE COPY s_x.orders TO 'home/out.csv'",
        "EXPLAIN (ANALYZE) DELETE FROM s_x.orders",
        "WITH c AS (COPY s_x.orders TO 'home/out.csv') SELECT 1",
        "WITH d AS (DELETE FROM s_x.orders RETURNING *) SELECT * FROM d",
        "EXPORT DATABASE 'home/export'",
        "ATTACH 'home/other.duckdb'",
        "SET enable_external_access = true",
        "FROM enable_logging(storage = 'file', storage_path = 'home/log')",
        "FROM query('FROM enable_logging(storage = ''file'', storage_path = ''home/log'')')",
        "FROM enable_profiling(format = 'json', save_location = 'home/profile.json')",
        "FROM read_csv('a.csv')",
        "SELEC 1",
        "FROM s_x.nope",
        " ",
    ]:
        result = cli("sql", query)
        assert (result.code, result.err[:6]) == (2, "error:"), query
        assert everything() == before, query


@pytest.mark.parametrize("command", [["sql", "SELECT 1"], ["trace", "orders"]])
def test_without_a_warehouse_none_is_made(cli, tmp_path, command):
    result = cli(*command)
    assert (result.code, "no warehouse" in result.err) == (2, True)
    assert not (tmp_path / "home" / "warehouse.duckdb").exists()


@pytest.mark.parametrize("table", ["ORDERS", "s_x.orders", "dataset:s_x.orders"])
@pytest.mark.slow
def test_trace_names_the_hash(cli, files, table):
    answer = cli("trace", table, "--where", "name = 'b' -- just one", "--json").json
    assert (answer["rows"], answer["certainty"]) == (1, "exact")
    assert [each["sha256"] for each in answer["origins"]] == [digest(files["b"])]


def test_trace_says_when_rows_are_aggregated_or_none_match(cli, files):
    out = cli("trace", "total").out
    assert "Aggregated rows" in out
    assert [digest(file) in out for file in files.values()] == [True, True, False]
    assert cli("trace", "orders", "--where", "false").out == "No row of s_x.Orders matches.\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("table", "where", "message"),
    [
        ("ordres", "true", "Did you mean s_x.Orders?"),
        ("a.csv", "true", "no table of this warehouse"),
        ("orders", "nope = 1", "nope"),
        ("orders", "true)); DROP TABLE s_x.orders; SELECT ((1", "error"),
        ("orders", "(WITH c AS (COPY s_x.orders TO 'home/x.csv') SELECT true)", "COPY"),
        ("orders", "", "empty"),
    ],
)
def test_trace_explains_a_mistake(cli, files, table, where, message):
    result = cli("trace", table, "--where", where)
    assert (result.code, message in result.err) == (2, True)


def test_verify_tells_the_three_states_and_the_graph_shows_them(
    cli, files, tmp_path, sqlite_catalog
):
    assert cli("verify").out.endswith("3 intact, 0 altered, 0 unavailable\n")
    staged(tmp_path, files["b"]).unlink()
    assert cli("verify").code == 0
    alter(staged(tmp_path, files["c"]))

    result = cli("verify", "--json")
    expected = {"a.csv": "intact", "b.csv": "unavailable", "c.csv": "altered"}
    assert (result.code, statuses(result)) == (1, expected)
    shown = {name: sqlite_catalog.node(name).props["verification"]["status"] for name in expected}
    assert shown == expected
    assert [finding.code for finding in sqlite_catalog.findings()] == ["altered-file"]

    revision = sqlite_catalog.revision
    assert statuses(cli("verify", "--json")) == expected
    assert sqlite_catalog.revision == revision


@pytest.mark.slow
def test_verify_takes_a_file_or_whatever_is_downstream_of_files(cli, files, sqlite_catalog):
    assert list(statuses(cli("verify", "total", "--json"))) == ["a.csv", "b.csv"]
    assert list(statuses(cli("verify", "s_x.other.name", "--json"))) == ["c.csv"]
    assert list(statuses(cli("verify", "b.csv", "--json"))) == ["b.csv"]
    assert cli("verify", "nothing").code == 2

    with sqlite_catalog.warehouse.writing() as warehouse:
        load_csv(warehouse, "s_x.other", files["a"], mode="overwrite")
    assert statuses(cli("verify", digest(files["c"])[:12], "--json")) == {"c.csv": "intact"}


def test_verify_checks_the_uploads_of_the_app(cli, sqlite_catalog, tmp_path):
    uploads = {name: write(tmp_path / "up" / f"{name}.csv", name) for name in ("ok", "bad", "gone")}
    nodes = [
        NodeClaim(ids.file(digest(f)), name, {"sha256": digest(f), "path": f"uploads/{f.name}"})
        for name, f in uploads.items()
    ]
    sqlite_catalog.sync_claims(Claims(SourceKind.APP, {"files": Unit(nodes)}))
    alter(uploads["bad"])
    uploads["gone"].unlink()

    result = cli("verify", "--uploads", "up", "--json")
    expected = {"ok": "intact", "bad": "altered", "gone": "unavailable"}
    assert (result.code, statuses(result)) == (1, expected)

    assert cli("verify").out.count("--uploads") == 3
    shown = {name: sqlite_catalog.node(name).props["verification"]["status"] for name in expected}
    assert shown == expected
    assert cli("verify", "--uploads", "absent").code == 2

    (tmp_path / "up").rename(tmp_path / "home" / "uploads")
    assert statuses(cli("verify", "--json")) == expected
    assert {each.name: each.status for each in sqlite_catalog.warehouse.verify()} == expected
