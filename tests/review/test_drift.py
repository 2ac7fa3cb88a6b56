"""`drift`: contracts against a real PostgreSQL, and against histories written by hand."""

import json

import psycopg
import pytest

from catalog.api.execute import execute
from catalog.review.drift.types import fits
from tests.olc.files import contract, write
from tests.sources.query_history.helpers import run, sync

CONTRACT = """\
apiVersion: v3.1.0
kind: DataContract
id: shop
version: 1.0.0
status: active
servers: [{server: main, type: postgres, database: DATABASE, schema: sales}]
team: [{username: ada@example.com, role: owner}]
roles: [{role: bi, access: read}, {role: app, access: write}]
schema:
  - name: orders
    properties:
      - {name: id, physicalType: int8}
      - {name: email, physicalType: varchar(80), classification: pii}
      - {name: price, logicalType: number}
  - name: daily
    properties:
      - {name: total, physicalType: "decimal(12, 2)", transformSourceObjects: [orders.price]}
"""
TABLES = """
CREATE SCHEMA sales;
CREATE TABLE sales.orders (id bigserial, email varchar(80), price real);
CREATE TABLE sales.daily (total numeric(12,2));
CREATE TABLE sales.refunds (amount numeric);
"""
BUILD = "INSERT INTO sales.daily (total) SELECT sum(price) FROM sales.orders"
LOOK = "SELECT total FROM sales.daily JOIN sales.orders ON total = price"


def found(report):
    return {
        (each.code, each.severity.value, each.node.rpartition(".")[2]) for each in report.findings
    }


def a_month(*rows):
    """History with no break, for 31 days."""
    return [*(run(LOOK, days_ago=n / 2, login="bi") for n in range(62, -1, -1)), *rows]


@pytest.fixture
def contracts(tmp_path):
    return lambda database="shop", text=CONTRACT: write(
        tmp_path / "contracts", {"shop.odcs.yaml": text.replace("DATABASE", database)}
    )


@pytest.fixture
def drift_after(postgres, sqlite_catalog, contracts):
    def drift(sql, text=CONTRACT, **settings):
        with psycopg.connect(url := postgres.new_database(), autocommit=True) as connection:
            connection.execute(TABLES + sql)
            folder = contracts(connection.info.dbname, text)
        sqlite_catalog.sync(folder, database=url, **settings)
        return sqlite_catalog.drift()

    return drift


def test_a_database_that_keeps_its_contract_is_no_all_clear_without_history(drift_after, cli):
    report = drift_after("")
    assert (report.findings, report.with_database, report.with_history) == ([], 2, 0)
    assert any("no query history" in gap.message for gap in report.gaps)
    printed = cli("drift")
    assert (printed.code, printed.out.splitlines()[0]) == (0, "No drift in what could be compared")


def test_tables_and_columns_that_differ(drift_after, cli, sqlite_catalog):
    report = drift_after(
        "DROP TABLE sales.daily; ALTER TABLE sales.orders DROP price, ADD note text, "
        "ALTER id TYPE int, ALTER email TYPE varchar(40)"
    )
    assert found(report) == {
        ("table-missing", "error", "daily"),
        ("column-missing", "error", "orders#price"),
        ("column-undeclared", "warning", "orders#note"),
        ("type-differs", "error", "orders#id"),
        ("type-differs", "error", "orders#email"),
    }
    printed = cli("drift", "--json")
    first = printed.json["findings"][0]
    assert (printed.code, first["file"], first["line"]) == (1, "shop.odcs.yaml", 12)
    assert first["message"] == "orders.id is int8 in the contract, but integer in the database"
    assert "ada@example.com" in [each for owner in first["owners"] for each in owner["contacts"]]
    answer = execute(sqlite_catalog, "{ drift { findings { code owners { contacts } } } }")
    assert len(answer["data"]["drift"]["findings"]) == 5


def test_a_schema_that_was_not_read_is_not_missing(drift_after):
    report = drift_after("CREATE TABLE public.other (a int)", exclude_schema=["sales"])
    assert (report.findings, report.with_database) == ([], 0)
    assert any("in no schema" in gap.message and len(gap.nodes) == 2 for gap in report.gaps)


def test_a_draft_does_not_fail(drift_after):
    report = drift_after("DROP TABLE sales.daily", CONTRACT.replace("active", "draft"))
    assert found(report) == {("table-missing", "info", "daily")}


def test_procedures_and_views(drift_after):
    report = drift_after("""
        CREATE PROCEDURE sales.patch() LANGUAGE sql
          AS 'INSERT INTO sales.daily SELECT -amount FROM sales.refunds';
        CREATE VIEW sales.mailing AS SELECT lower(email) AS address FROM sales.orders;
        CREATE VIEW sales.reach AS SELECT count(email) FROM sales.orders;
    """)
    assert sorted(
        (each.code, each.candidates[0].rpartition(".")[2]) for each in report.findings
    ) == [
        ("pii-exposed", "mailing#address"),
        ("undeclared-reader", "mailing"),
        ("undeclared-reader", "reach"),
        ("undeclared-writer", "refunds"),
    ]
    assert [each.code for each in report.findings if each.severity == "error"] == [
        "pii-exposed",
        "undeclared-writer",
    ]


def test_a_view_keeps_no_column_that_the_server_does_not_list(drift_after, sqlite_catalog):
    drift_after("CREATE VIEW sales.prices AS SELECT price FROM sales.orders")
    assert "keeps_undeclared" not in sqlite_catalog.node("prices").props["logic"]


def test_a_job_that_reads_something_else(sqlite_catalog, contracts, tmp_path):
    def table(name):
        return {"namespace": "postgres://db:5432", "name": f"shop.sales.{name}"}

    event = {
        "eventType": "COMPLETE",
        "eventTime": "2026-01-01T00:00:00Z",
        "run": {"runId": "0195d3a0-0000-7000-8000-000000000001"},
        "job": {"namespace": "cron", "name": "daily"},
        "inputs": [table("orders"), table("refunds")],
        "outputs": [table("daily")],
    }
    write(tmp_path, {"event.json": json.dumps(event)})
    sqlite_catalog.sync(contracts(), openlineage=tmp_path / "event.json")
    report = sqlite_catalog.drift()
    assert found(report) == {("undeclared-writer", "error", "daily")}
    assert not any("ruled out" in gap.message for gap in report.gaps)


def test_a_view_that_does_not_read_its_declared_input(drift_after):
    report = drift_after("""
        DROP TABLE sales.daily;
        CREATE VIEW sales.daily AS SELECT sum(amount)::numeric(12,2) AS total FROM sales.refunds;
    """)
    assert found(report) == {
        ("never-observed", "warning", "daily"),
        ("undeclared-writer", "error", "daily"),
    }


def test_history_shows_writers_and_readers(catalog, contracts):
    catalog.sync(contracts())
    sync(
        catalog,
        run(BUILD, login="etl"),
        run("INSERT INTO sales.orders (id) VALUES (1)", login="app"),
        run("SELECT email FROM sales.orders", login="bi"),
        run("UPDATE sales.daily SET total = 0", login="bob"),
        run("INSERT INTO sales.daily (total) SELECT amount FROM sales.refunds", login="cron"),
        run("SELECT email FROM sales.orders", login="eve"),
        run("SELECT price FROM sales.orders", login="ana"),
        run("CREATE TABLE tmp.leads AS SELECT email FROM sales.orders", login="bi"),
    )
    assert [
        (each.severity.value, each.message.partition(" (")[0]) for each in catalog.drift().findings
    ] == [
        ("error", "the undeclared reader eve reads the PII field orders.email unmasked"),
        ("error", "daily is written from refunds, which no contract declares"),
        ("warning", "the undeclared copy leads holds the PII field orders.email unmasked as email"),
        ("warning", "bob writes daily directly, which no contract declares"),
        ("info", "ana reads orders, which no contract declares"),
        ("info", "eve reads orders, which no contract declares"),
        ("info", "leads reads orders, which no contract declares"),
    ]


@pytest.mark.parametrize(
    ("rows", "verdict"),
    [
        (a_month(run(BUILD, days_ago=3)), "observed"),
        (
            a_month(
                run("CREATE TABLE sales.step AS SELECT price FROM sales.orders", days_ago=3),
                run("INSERT INTO sales.daily (total) SELECT price FROM sales.step", days_ago=3),
            ),
            "observed",
        ),
        (a_month(), "never"),
        ([run(LOOK, login="bi")], "unknown"),
        (
            a_month(
                run("SELECT price FROM sales.orders", login="app"),
                run("INSERT INTO sales.daily (total) VALUES (1)", login="app"),
            ),
            "unknown",
        ),
    ],
)
def test_an_edge_is_never_observed_only_if_history_could_have_seen_it(
    sqlite_catalog, contracts, rows, verdict
):
    sqlite_catalog.sync(contracts())
    sync(sqlite_catalog, *sorted(rows))
    report = sqlite_catalog.drift()
    serious = {each for each in found(report) if each[1] != "info"}
    assert serious == ({("never-observed", "warning", "daily")} if verdict == "never" else set())
    assert any("ruled out" in gap.message for gap in report.gaps) == (verdict == "unknown")


@pytest.mark.slow
def test_an_olc_contract_against_duckdb(sqlite_catalog, tmp_path):
    import duckdb

    with duckdb.connect(tmp_path / "w.duckdb") as connection:
        connection.execute(
            "CREATE SCHEMA s; CREATE TABLE s.a (id BIGINT, _lakelogic_run_id TEXT);"
            "CREATE TABLE s.b (id TEXT)"
        )
    folder = write(tmp_path / "mesh", {f"{name}.yaml": contract(f"s.{name}") for name in "abc"})
    sqlite_catalog.sync(folder, database=tmp_path / "w.duckdb")
    assert found(sqlite_catalog.drift()) == {
        ("type-differs", "error", "b#id"),
        ("table-missing", "warning", "c"),
    }


def test_with_nothing_to_compare_it_says_so(cli, contracts):
    assert "No contract has been synced" in cli("drift").out
    cli("sync", contracts())
    assert cli("drift").out.startswith("Nothing could be compared")
    assert cli("drift", "--days", "0").code == 2


@pytest.mark.parametrize(
    ("promised", "actual", "platform", "physical", "expected"),
    [
        ("timestamptz", "timestamp with time zone", "postgres", True, True),
        ("timestamp", "timestamp with time zone", "postgres", True, False),
        ("timestamp", "timestamp(3) without time zone", "postgres", True, True),
        ("serial", "integer", "postgres", True, True),
        ("float8", "double precision", "postgres", True, True),
        ("numeric(9)", "numeric(9,0)", "postgres", True, True),
        ("numeric(9,2)", "numeric(9,4)", "postgres", True, False),
        ("text[]", "text", "postgres", True, False),
        ("int[]", "text[]", "postgres", True, False),
        ("date", "timestamp without time zone", "postgres", True, False),
        ("string", "uuid", "postgres", False, True),
        ("string", "bigint", "postgres", False, False),
        ("long", "bigint", "postgres", False, True),
        ("integer", "numeric(9,2)", "postgres", False, False),
        ("string", "mood", "postgres", False, None),
        ("INT", "NUMBER(38,0)", "snowflake", True, True),
        ("NUMBER", "NUMBER(38,0)", "snowflake", True, True),
        ("VARCHAR", "TEXT", "snowflake", True, True),
        ("boolean", "tinyint(1)", "mysql", True, True),
        ("INTEGER", "INT64", "bigquery", True, True),
    ],
)
def test_types(promised, actual, platform, physical, expected):
    assert fits(promised, actual, platform, physical=physical) is expected
