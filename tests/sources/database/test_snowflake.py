"""Snowflake's own driver against fakesnow, whose pin of sqlglot needs an environment of its own."""

import socket
import sys
from contextlib import nullcontext
from pathlib import Path

import pytest

from catalog.model.errors import MissingExtra
from catalog.sources.database.connection import Connection, Server
from tests.services.environments import environment
from tests.services.host import LOOPBACK, Child, free_port, tail, wait_until
from tests.sources.database.helpers import columns, gaps, inputs, stored_bytes, tables

SECRET = "snow-s3cret"
SHOP = (
    "CREATE DATABASE shop",
    "CREATE SCHEMA shop.sales",
    "CREATE TABLE shop.sales.orders (id int, total number(10, 2)) COMMENT = 'What was bought'",
    "CREATE TABLE shop.sales.hidden (id int)",
    "CREATE TABLE shop.sales.dropped (id int)",
    "CREATE VIEW shop.sales.spend AS SELECT sum(total) AS spent FROM shop.sales.orders",
)


@pytest.fixture
def fakesnow(tmp_path, monkeypatch):
    """A URL, and a function that runs SQL there."""
    # Before the driver is used, or it would look for the metadata service of each cloud.
    monkeypatch.setenv("SNOWFLAKE_DISABLE_PLATFORM_DETECTION", "true")
    from snowflake import connector

    # It imports a private part of the driver, which later versions lack.
    needs = ("fakesnow[server]==0.12.1", "snowflake-connector-python<5")
    python = environment("fakesnow", *needs) / "bin" / "python"
    port = free_port()
    command = [python, Path(__file__).with_name("fakesnow_server.py"), str(port)]
    child = Child(command, output=tmp_path / "fakesnow.log")

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex((LOOPBACK, port)) == 0

    try:
        wait_until(lambda: listens() or not child.running, "fakesnow")
        assert child.running, tail(tmp_path / "fakesnow.log")
        login = {"user": "me", "password": "mine", "account": "acme", "protocol": "http"}
        login["enable_server_session_keep_alive_auto_detection"] = False
        quiet = {"CLIENT_TELEMETRY_ENABLED": False}
        with connector.connect(**login, host=LOOPBACK, port=port, session_parameters=quiet) as it:
            url = f"snowflake://me:{SECRET}@acme/shop?host={LOOPBACK}&port={port}&protocol=http"
            yield url, lambda *statements: [it.cursor().execute(each) for each in statements]
    finally:
        child.end()


@pytest.mark.slow
def test_an_account_is_read_and_only_what_is_known_to_be_dropped_goes(fakesnow, sqlite_catalog):
    (url, execute), catalog = fakesnow, sqlite_catalog
    execute(*SHOP)
    catalog.sync(database=url)
    assert columns(catalog, "sales.orders") == {"ID": "NUMBER(38,0)", "TOTAL": "NUMBER(10,2)"}
    orders = catalog.show("shop.sales.orders")
    assert orders.node.props["description"] == "What was bought"
    assert [each.principal.name for each in orders.ownership] == ["SYSADMIN"]
    assert inputs(catalog, "sales.spend", "spent") == {"ORDERS.TOTAL"}
    assert SECRET.encode() not in stored_bytes(catalog)

    execute("DROP TABLE shop.sales.hidden", "DROP TABLE shop.sales.dropped")
    catalog.sync(database=url)
    assert tables(catalog) == {"ORDERS", "SPEND", "HIDDEN", "DROPPED"}
    assert "NOT_VISIBLE" in gaps(catalog.impact("sales.orders"))

    execute(
        "CREATE DATABASE snowflake",
        "CREATE SCHEMA snowflake.account_usage",
        """CREATE TABLE snowflake.account_usage.tables AS SELECT * FROM VALUES
           ('SHOP', 'SALES', 'HIDDEN', NULL), ('SHOP', 'SALES', 'DROPPED', '2026-01-01')
           AS t (table_catalog, table_schema, table_name, deleted)""",
    )
    catalog.sync(database=url)
    assert tables(catalog) == {"ORDERS", "SPEND", "HIDDEN"}


def test_a_missing_driver_is_named_with_its_install_command(sqlite_catalog, monkeypatch):
    monkeypatch.setitem(sys.modules, "snowflake", None)
    with pytest.raises(MissingExtra, match=r"pip install '\.\[snowflake\]'"):
        sqlite_catalog.sync(database=f"snowflake://me@acme/shop?host={LOOPBACK}")


def test_what_fakesnow_lacks_is_read_from_rows_of_the_documented_shape(sqlite_catalog, monkeypatch):
    load = "BEGIN INSERT INTO totals SELECT total FROM orders WHERE total > :least; RETURN 1; END"
    dynamic = (
        "create dynamic table live target_lag = '1 hour' warehouse = w as select * from totals"
    )
    names = ("ORDERS", "TOTALS", "ARCHIVE", "LIVE")
    types = {"LIVE": "DYNAMIC TABLE"}
    answers = {
        ".schemata": [("SALES", True)],
        "information_schema.tables": [
            ("SALES", each, types.get(each, "BASE TABLE"), None, None) for each in names
        ],
        ".columns": [("SALES", each, "TOTAL", "FLOAT", False, None, None, None) for each in names],
        ".procedures": [
            ("SALES", "LOAD", "(LEAST NUMBER)", "SQL", load),
            ("SALES", "SCORE", "()", "PYTHON", "def main(session): ..."),
        ],
        '"text"': [("SALES", "LIVE", dynamic)],
        '"definition"': [("SALES", "NIGHTLY", "INSERT INTO archive SELECT total FROM live")],
        '"fk_name"': [("SALES", "TOTALS", "FK", "SHOP", "SALES", "ORDERS", "TOTAL", "TOTAL")],
    }
    connection = Connection(
        Server("snowflake", "acme", "SHOP", "snowflake://acme/SHOP"),
        lambda sql: next((rows for word, rows in answers.items() if word in sql), []),
    )
    monkeypatch.setattr(
        "catalog.sources.database.reader.connect", lambda _: nullcontext(connection)
    )
    sqlite_catalog.sync(database=f"snowflake://me@acme/shop?host={LOOPBACK}")
    assert inputs(sqlite_catalog, "totals", "total") == {"ORDERS.TOTAL"}
    assert inputs(sqlite_catalog, "live", "total") == {"TOTALS.TOTAL"}
    assert inputs(sqlite_catalog, "archive", "total") == {"LIVE.TOTAL"}
    assert "REFERENCES" in {each.kind for each in sqlite_catalog.edges("totals")}
    [finding] = sqlite_catalog.findings()
    assert "SALES.SCORE(): it is written in python" in finding.message
