"""Exports and logs written by hand: formats, counting once, literals, damage and age."""

import gzip
import json
import random
from contextlib import suppress
from datetime import timedelta

import duckdb
import pyarrow
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import parquet

from catalog import Catalog
from catalog.api.server import create_app
from catalog.model.errors import BadInput
from catalog.sources.query_history import seen, traces
from tests.servers import serving
from tests.sources.query_history.helpers import (
    HEADER,
    NOW,
    SECRET,
    everything_stored,
    export,
    gaps,
    reached,
    readers,
    run,
    sync,
    tables,
)

LOAD = "INSERT INTO sales.revenue (paid) SELECT sum(total) FROM sales.orders"
READ = "SELECT paid FROM sales.revenue WHERE paid > 5"
AT = f"{NOW:%Y-%m-%d %H:%M:%S}"

EXPORTS = {
    "snowflake": [
        {"QUERY_ID": str(n), "START_TIME": f"{AT}.250 -0700", "USER_NAME": "bi"}
        | {"EXECUTION_STATUS": status, "DATABASE_NAME": "SHOP", "SCHEMA_NAME": "SALES"}
        | {"WAREHOUSE_NAME": "WH", "QUERY_TEXT": sql.replace("sales.", "")}
        for n, (sql, status) in enumerate([(LOAD, "SUCCESS"), (READ, "SUCCESS"), (READ, "FAIL")])
    ],
    "bigquery": [
        {"job_id": str(n), "creation_time": f"{AT}.250000 UTC", "user_email": "bi"}
        | {"project_id": "shop-4711", "statement_type": type_, "error_message": error}
        | {"destination": destination, "query": sql}
        for n, (sql, type_, destination, error) in enumerate(
            [
                (
                    "SELECT sum(total) AS paid FROM shop-4711.sales.orders",
                    *("SELECT", "shop-4711.sales.revenue", None),
                ),
                ("SELECT paid FROM `shop-4711.sales.revenue`", "SELECT", None, None),
                (f"{READ}; {READ}", "SCRIPT", None, None),
                (READ, "SELECT", None, "Quota exceeded"),
            ]
        )
    ],
    "databricks": [
        {"statement_id": str(n), "start_time": f"{NOW:%Y-%m-%dT%H:%M:%S}.250Z"}
        | {"executed_by": "bi", "execution_status": status, "statement_text": sql}
        for n, (sql, status) in enumerate(
            [(LOAD, "FINISHED"), (READ, "FINISHED"), (READ, "FAILED")]
        )
    ],
}


def save(path, records):
    if path.suffix == ".parquet":
        parquet.write_table(pyarrow.Table.from_pylist(records), path)
    elif path.suffix == ".json":
        path.write_text(json.dumps(records, indent=1))
    elif path.suffix == ".jsonl":
        lines = (json.dumps({k: v for k, v in each.items() if v}) + "\n" for each in records)
        path.write_text("".join(lines))
    else:
        export(path, [each.values() for each in records], ",".join(records[0]))
    return path


@pytest.mark.slow
@pytest.mark.parametrize("suffix", [".csv", ".json", ".jsonl", ".parquet"])
@pytest.mark.parametrize("platform", EXPORTS)
def test_each_warehouses_export(sqlite_catalog, tmp_path, platform, suffix):
    catalog = sqlite_catalog
    catalog.sync(query_log=save(tmp_path / f"history{suffix}", EXPORTS[platform]))
    assert tables(catalog) == {"sales.orders", "sales.revenue"}
    hits = reached(catalog, "sales.orders", column="total")
    assert {name.lower() for name, hit in hits.items() if hit.certain} == {"revenue.paid", "bi"}
    assert readers(catalog) == {"bi": 1}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_export_as_windows_saves_it(sqlite_catalog, tmp_path, encoding):
    path = export(tmp_path / "history.csv", [run("SELECT größe\r\nFROM maße")])
    path.write_bytes(path.read_bytes().decode().replace(",", ";").encode(encoding))
    sqlite_catalog.sync(query_log=path, dialect="postgres")
    assert set(reached(sqlite_catalog, "maße", column="größe")) == {"ana"}


@pytest.mark.parametrize(
    "prefix",
    [
        f"{AT}.123 UTC [7] bi@shop ",
        f"{AT} UTC:10.0.0.1(5000):bi@shop:[7]:",
        f"{AT} CET [7]: [3-1] db=shop,user=bi ",
    ],
    ids=["debian", "rds", "pgbadger"],  # The values hold the time, which workers would not share.
)
def test_the_usual_prefixes_of_postgres(sqlite_catalog, tmp_path, prefix):
    log = tmp_path / "postgresql.log"
    log.write_text(
        f"{prefix}LOG:  duration: 0.2 ms  parse <unnamed>: {READ}\n"
        f"{prefix}LOG:  duration: 0.2 ms  execute <unnamed>: {READ}\n"
    )
    sqlite_catalog.sync(query_log=log)
    assert readers(sqlite_catalog) == {"bi": 1}
    assert sqlite_catalog.node("shop.sales.revenue")


def test_the_general_log_as_mysql_8_writes_it(sqlite_catalog, tmp_path):
    entries = ["Connect\tbi@localhost on  using Socket", "Query\tUSE sales", "Prepare\tSELECT ?"]
    entries += ["Execute\tSELECT paid\nFROM revenue", "Quit\t"]
    log = tmp_path / "general.log"
    log.write_text("".join(f"{NOW:%Y-%m-%dT%H:%M:%S}.000001Z\t    8 {e}\n" for e in entries))
    sqlite_catalog.sync(query_log=log)
    assert (tables(sqlite_catalog), readers(sqlite_catalog)) == ({"sales.revenue"}, {"bi": 1})


@pytest.mark.slow
@settings(max_examples=15)
@given(
    st.lists(st.tuples(st.integers(0, 29), st.integers(1, 20)), min_size=1, max_size=4),
    st.booleans(),
)
def test_overlapping_exports_count_each_statement_once(tmp_path_factory, windows, forgets):
    rows, folder = [run(READ, days_ago=30 - day) for day in range(30)], tmp_path_factory.mktemp("x")
    with pytest.MonkeyPatch.context() as patch, Catalog(folder / "home") as catalog:
        patch.setattr(seen, "REMEMBERED", 3 if forgets else 100)
        for start, length in windows:
            sync(catalog, *rows[start : start + length])
        days = {day for start, length in windows for day in range(30)[start : start + length]}
        assert readers(catalog) == {"ana": len(days)}


def test_a_statement_that_is_listed_late_or_twice_at_one_moment_counts(sqlite_catalog):
    first, late, last = run(READ), run(READ), run(READ)
    sync(sqlite_catalog, first, last)
    report = sync(sqlite_catalog, last, last, late, first)
    assert readers(sqlite_catalog) == {"ana": 4}
    assert not report.changed


def test_each_shape_is_traced_once(sqlite_catalog, monkeypatch):
    traced, real = [], traces.sql_claims
    monkeypatch.setattr(traces, "sql_claims", lambda *a, **k: traced.append(1) or real(*a, **k))
    for start in (1, 5):
        lists = (", ".join(map(str, range(n))) for n in range(start, start + 4))
        queries = (f"/* {e} */ SELECT a FROM t WHERE b IN ({e}) AND c = '{e}'" for e in lists)
        sync(sqlite_catalog, *(run(sql, login=f"user{n}") for n, sql in enumerate(queries)))
    rows = ["(1, 'a')", "(NULL, 'b'), (-2, NULL)", "(3, DEFAULT), (4, 'c'), (5, 'd')"]
    sync(sqlite_catalog, *(run(f"INSERT INTO t VALUES {each}") for each in rows))
    assert len(traced) == 2


LITERALS = [
    ("postgres", f"E'it\\'s {SECRET}'"),
    ("postgres", f"$x$ it's $$ {SECRET}$x$"),
    ("postgres", f"'a\\' || '{SECRET}'"),
    ("postgres", f"1 /* a /* nested */ {SECRET} */"),
    ("mysql", f'"it\\"s {SECRET}"'),
    ("mysql", f"1 # {SECRET}\n"),
    ("bigquery", f"'''it's\n{SECRET}'''"),
    ("bigquery", f'r"\\d{SECRET}"'),
    ("snowflake", f"$$it's {SECRET}$$"),
    ("databricks", "4111111111111111"),
]


@pytest.mark.parametrize(("dialect", "literal"), LITERALS)
def test_no_literal_is_stored_or_shown(sqlite_catalog, dialect, literal):
    statements = [
        f"INSERT INTO s.b (x) SELECT coalesce(y, {literal}) FROM s.a WHERE z = {literal}",
        f"CREATE TEMPORARY TABLE t AS SELECT {literal}, y FROM s.a",
        f"CREATE TABLE s.c AS SELECT {literal} FROM s.a GROUP BY y, {literal}",
        f"SELEC {literal} FROM s.a",
        f"SELECT y FROM s.a WHERE z = {literal[:-1]}",
        f"CREATE USER x PASSWORD {literal}",
    ]
    sync(sqlite_catalog, *(run(each, session="1") for each in statements), dialect=dialect)
    assert "b.x" in {name.lower() for name in reached(sqlite_catalog, "s.a", column="y")}
    stored = everything_stored(sqlite_catalog).lower()
    assert b"secret" not in stored
    assert b"411111111111111" not in stored


@pytest.mark.parametrize(
    ("dialect", "sql"),
    [
        ("postgres", "SELECT a FROM t WHERE b = 'unfinis"),
        ("postgres", "INSERT INTO t (a) SELECT a FROM u WHERE (b = 1 AND"),
        ("snowflake", "SELECT a FROM t".ljust(100_000)),
        ("databricks", "<REDACTED>"),
    ],
    ids=["quote", "bracket", "limit", "withheld"],
)
def test_a_statement_that_is_cut_off_is_a_gap(sqlite_catalog, dialect, sql):
    sync(sqlite_catalog, run(LOAD), run(sql), dialect=dialect)
    assert "UNREADABLE_SQL" in gaps(sqlite_catalog.impact("sales.orders"))
    assert "UNREADABLE_SQL" in gaps(sqlite_catalog.unused())
    assert [(e.file, e.line) for e in sqlite_catalog.findings()] == [("history.csv", 3)]


def test_a_line_that_is_being_written_is_a_gap_until_it_is_whole(sqlite_catalog, tmp_path):
    log, catalog = tmp_path / "postgresql.log", sqlite_catalog
    whole = "".join(f"{AT} UTC [7] bi@shop LOG:  statement: {each}\n" for each in (LOAD, READ))
    log.write_text(whole[: whole.rindex("nue WHERE")])
    catalog.sync(query_log=log)
    assert tables(catalog) == {"sales.orders", "sales.revenue"}
    assert "INCOMPLETE_HISTORY" in gaps(catalog.impact("sales.orders"))
    log.write_text(whole)
    catalog.sync(query_log=log)
    assert (readers(catalog), catalog.findings()) == ({"bi": 1}, [])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"{SECRET},b\n1,2\n".encode(), "none of the columns query_text"),
        (b"query\nSELECT 1\n", "none of the columns start_time"),
        (f"{HEADER}\n".encode(), "--dialect"),
        (b"PAR1 and no more", "Parquet file is damaged"),
        (gzip.compress(HEADER.encode() * 99)[:-9], "gzip file is damaged"),
    ],
    ids=["other", "no-time", "no-dialect", "parquet", "gzip"],
)
def test_a_file_that_cannot_be_read_is_named(sqlite_catalog, tmp_path, content, message):
    (path := tmp_path / "history").write_bytes(content)
    with pytest.raises(BadInput, match=f"history: .*{message}") as refusal:
        sqlite_catalog.sync(query_log=path)
    assert SECRET not in str(refusal.value)


@pytest.mark.slow
def test_no_damage_loses_what_was_synced(sqlite_catalog, tmp_path):
    catalog, chance, path = sqlite_catalog, random.Random(13), tmp_path / "damaged"
    logs = [save(tmp_path / f"a{e}", EXPORTS["snowflake"]) for e in (".csv", ".jsonl", ".parquet")]
    catalog.sync(query_log=logs[0])
    samples = [each.read_bytes() for each in logs]
    for entry in (
        f"{AT} UTC [7] bi@shop LOG:  statement: @@",
        f'{AT} UTC,"bi","shop",7,,s,1,,,,0,LOG,00000,"statement: @@",,,,,,,,,"psql"',
        f'{{"timestamp":"{AT} UTC","pid":7,"error_severity":"LOG","message":"statement: @@"}}',
        f"{NOW:%y%m%d %H:%M:%S}\t     7 Query\t@@",
    ):
        statements = ("SET search_path = a, b", "USE a", LOAD, READ, "DROP TABLE a")
        samples.append("".join(entry.replace("@@", each) + "\n" for each in statements).encode())
    samples.append(gzip.compress(samples[3]))
    for sample in samples * 15:
        content = bytearray(sample)
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(content) + 1)
            noise = [b"", b"'", b'"', b"\n", b"\0", b"\xff", b"9", b"(" * 500, chance.randbytes(4)]
            content[at : at + chance.choice([0, 1, 9, 999])] = chance.choice(noise)
        path.write_bytes(content)
        with suppress(BadInput):
            catalog.sync(query_log=path)
    assert catalog.impact("dataset:snowflake/shop.sales.orders").total >= 2


def test_an_edge_that_is_long_unseen_is_possible_until_it_is_seen_again(catalog):
    sync(catalog, run(LOAD, days_ago=80), run(READ))
    day = f"{NOW - timedelta(days=80, minutes=30):%Y-%m-%d}"
    for column in (None, "total"):
        hits = catalog.impact("sales.orders", column=column).hits
        assert {day in hit.doubt for hit in hits} == {True}
    assert reached(catalog, "sales.revenue")["ana"].certain
    sync(catalog, run(LOAD))
    assert all(hit.certain for hit in catalog.impact("sales.orders").hits)


def test_knowing_the_columns_does_not_make_an_old_edge_certain(sqlite_catalog, tmp_path):
    with duckdb.connect(tmp_path / "shop.duckdb") as database:
        database.execute("CREATE TABLE a (x int); CREATE TABLE b (y int); CREATE TABLE c (z int)")
    sqlite_catalog.sync(database=tmp_path / "shop.duckdb")
    sync(sqlite_catalog, run("INSERT INTO c SELECT x FROM a, b", days_ago=80), dialect="duckdb")
    assert "last seen" in reached(sqlite_catalog, "a", column="x")["c.z"].doubt


def test_backups_and_ignored_logins_write_but_do_not_read(sqlite_catalog):
    rows = [run(READ, application=each) for each in ("lineage", "pg_dump", "Looker")]
    sync(
        sqlite_catalog, *rows, run(READ, login="Bot"), run(LOAD, login="Bot"), ignore_reader=["bot"]
    )
    assert set(reached(sqlite_catalog, "sales.orders")) == {"revenue", "Looker"}


@pytest.mark.parametrize(
    ("dialect", "sql"),
    [
        ("postgres", "COPY s.t TO STDOUT WITH CSV"),
        ("postgres", "COPY (SELECT a FROM s.t) TO '/tmp/t.csv'"),
        ("postgres", "DECLARE c CURSOR WITH HOLD FOR SELECT a FROM s.t"),
        ("postgres", "EXPLAIN ANALYZE SELECT a FROM s.t"),
        ("snowflake", "COPY INTO @exports/t FROM (SELECT a FROM s.t)"),
        ("mysql", "SELECT a FROM s.t INTO OUTFILE '/tmp/t.csv'"),
        ("bigquery", "EXPORT DATA OPTIONS (uri = 'gs://b/*') AS SELECT a FROM s.t"),
    ],
)
def test_whoever_takes_rows_out_is_a_reader(sqlite_catalog, dialect, sql):
    sync(sqlite_catalog, run(sql), dialect=dialect)
    assert (tables(sqlite_catalog), readers(sqlite_catalog)) == ({"s.t"}, {"ana": 1})


def test_a_star_carries_columns_that_no_source_declares(sqlite_catalog, tmp_path):
    catalog, copy = sqlite_catalog, "CREATE TABLE c AS SELECT * FROM a"
    statements = ("INSERT INTO a (x) SELECT y FROM z", copy, "SELECT * FROM c")
    sync(catalog, *map(run, statements), dialect="duckdb")
    assert set(reached(catalog, "z", column="y")) == {"a.x", "c", "ana"}

    with duckdb.connect(tmp_path / "shop.duckdb") as database:
        database.execute(f"CREATE TABLE z (y int); CREATE TABLE a (x int, w int); {copy}")
    catalog.sync(database=tmp_path / "shop.duckdb")
    hits = reached(catalog, "z", column="y")
    assert {name: hit.doubt for name, hit in hits.items()} == dict.fromkeys(["a.x", "c.x", "ana"])


def test_a_temporary_table_belongs_to_its_session(sqlite_catalog):
    rows = [run(f"CREATE TEMP TABLE t AS SELECT a FROM in{n}", session=n) for n in "12"]
    rows += [run(f"INSERT INTO out{n} (b) SELECT a FROM t", session=n) for n in "12"]
    sync(sqlite_catalog, *reversed(rows))
    assert set(reached(sqlite_catalog, "in1", column="a")) == {"out1.b"}
    assert len(tables(sqlite_catalog)) == 4


def test_a_temporary_table_that_is_made_anew_starts_empty(sqlite_catalog):
    steps = ("CREATE TEMP TABLE t (a int) ON COMMIT DROP", "INSERT INTO t SELECT a FROM in{}")
    steps += ("INSERT INTO out{} (b) SELECT a FROM t",)
    sync(sqlite_catalog, *(run(each.format(n)) for n in "12" for each in steps))
    assert set(reached(sqlite_catalog, "in1", column="a")) == {"out1.b"}


@pytest.mark.slow
def test_the_host_in_lineage_yaml_applies_to_what_was_seen_before(cli, tmp_path):
    export(tmp_path / "logs" / "a.csv", [run(LOAD), run(READ)])
    for host in ("one", "two"):
        entry = f"{{query_log: logs, dialect: postgres, host: {host}}}"
        (tmp_path / "lineage.yaml").write_text(f"sources:\n  log: {entry}\n")
        assert cli("sync").code == 0
        hits = cli("impact", "sales.orders", "--json").json["hits"]
        assert hits[0]["id"] == f"dataset:postgres/{host}/shop.sales.revenue"
        assert hits[0]["usage"]["queries"] == 1


def test_what_is_written_to_a_table_that_is_swapped_reaches_the_other(sqlite_catalog):
    statements = ("INSERT INTO staged (a) SELECT a FROM raw", "ALTER TABLE staged SWAP WITH live")
    sync(sqlite_catalog, *map(run, statements), dialect="snowflake")
    assert {name.lower() for name in reached(sqlite_catalog, "raw")} == {"staged", "live"}


@pytest.mark.slow
def test_through_a_server(sqlite_catalog, tmp_path, monkeypatch):
    rows = [run(LOAD, days_ago=31), run(READ), run(READ)]
    with serving(create_app(sqlite_catalog)) as url:
        monkeypatch.setenv("LINEAGE_URL", url)
        with Catalog(tmp_path / "client") as client:
            sync(client, *rows[:2])
            sync(client, *rows)
            assert [(e.node.name, e.state) for e in client.unused().tables] == [
                ("orders", "unused")
            ]
    assert readers(sqlite_catalog) == {"ana": 2}
