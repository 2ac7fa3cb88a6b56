"""Logs that a real PostgreSQL wrote, and its pg_stat_statements."""

import gzip
import subprocess
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import psycopg
import pytest

from catalog.model.errors import Unavailable
from tests.services.fixtures import _serve
from tests.services.host import wait_until
from tests.services.postgres import PASSWORD, find_binaries, local_postgres
from tests.sources.query_history.helpers import (
    SECRET,
    everything_stored,
    gaps,
    reached,
    readers,
    tables,
)

pytestmark = pytest.mark.slow

SETTINGS = (
    *("--logging_collector=on", "--log_destination=stderr,csvlog,jsonlog", "--log_statement=all"),
    "--log_line_prefix=%m [%p] %quser=%u,db=%d,app=%a ",
    "--shared_preload_libraries=pg_stat_statements",
)
SHOP = """
    CREATE EXTENSION pg_stat_statements;
    CREATE SCHEMA sales;
    CREATE TABLE sales.orders (id int, email text, total numeric, note text);
    CREATE TABLE orders (id int);
    CREATE TABLE revenue (email text, paid numeric);
    CREATE TABLE never (id int);
    GRANT ALL ON SCHEMA public, sales TO PUBLIC;
    GRANT ALL ON ALL TABLES IN SCHEMA public, sales TO PUBLIC;
    REVOKE ALL ON never FROM PUBLIC;
"""


class Shop:
    """A database, and the server's log since it was made."""

    def __init__(self, server):
        self._server, self._name = server, f"shop_{uuid4().hex[:8]}"
        self.admin(f"CREATE DATABASE {self._name}", server)
        self.admin(SHOP)
        self.rotate()

    def url(self, login="lineage"):
        return self._server.replace("lineage:", f"{login}:").removesuffix("postgres") + self._name

    def connect(self, login, application=""):
        return psycopg.connect(self.url(login), autocommit=True, application_name=application)

    def admin(self, sql, url=None):
        with psycopg.connect(url or self.url(), autocommit=True) as connection:
            result = connection.execute(sql)
            return result.fetchone()[0] if result.description else None

    def rotate(self):
        name = f"{uuid4().hex}.log"
        self.admin(f"ALTER SYSTEM SET log_filename = '{name}'")
        self.admin("SELECT pg_reload_conf()")
        self._log = Path(self.admin("SHOW data_directory"), "log", name)
        wait_until(self._log.with_suffix(".json").exists, "the next log")

    def log(self, suffix):
        path, mark = self._log.with_suffix(suffix), uuid4().hex
        self.admin(f"SELECT '{mark}'")
        wait_until(lambda: mark in path.read_text(), "the log")
        return path

    def work(self):
        with self.connect("etl") as etl:
            etl.execute("SET search_path TO 'sales', public")
            etl.execute(
                "CREATE TEMP TABLE sums AS -- who's paid\n"
                f"SELECT email, sum(total) AS paid\nFROM sales.orders WHERE note <> '{SECRET}\n'\n"
                "GROUP BY 1"
            )
            etl.execute("INSERT INTO public.revenue (email, paid) SELECT email, paid FROM sums")
        with self.connect("bi", "Metabase v0.50.1 [7f3c]") as bi:
            for number in range(7):  # The driver prepares it after five.
                bi.execute("SELECT paid FROM revenue WHERE email = %s", [f"{number}{SECRET}"])
            for failing in (f"SELEC '{SECRET}'", "SELECT id FROM never", "SELECT * FROM typo"):
                with suppress(psycopg.Error):
                    bi.execute(failing)
        with self.connect("ana", "psql") as ana:
            ana.execute("SET search_path = sales; SELECT id FROM orders WHERE total > 4242.4242")
        for options in ([], ["--inserts"]):
            command = [find_binaries() / "pg_dump", *options, self.url("backup")]
            subprocess.run(command, check=True, capture_output=True)


@pytest.fixture(scope="module")
def server():
    for url in _serve(local_postgres(*SETTINGS)):
        with psycopg.connect(url, autocommit=True) as connection:
            for role in ("etl", "bi", "ana", "backup SUPERUSER"):
                connection.execute(f"CREATE ROLE {role} LOGIN PASSWORD '{PASSWORD}'")
        yield url


@pytest.fixture
def shop(server):
    return Shop(server)


@pytest.fixture(scope="module")
def worked(server):
    shop = Shop(server)
    shop.work()
    logs = {suffix: shop.log(suffix) for suffix in (".log", ".csv", ".json")}
    shop.rotate()
    return logs


@pytest.mark.parametrize("suffix", [".log", ".csv", ".json"])
def test_each_format_gives_the_lineage_and_readers_of_what_ran(worked, sqlite_catalog, suffix):
    catalog = sqlite_catalog
    catalog.sync(query_log=worked[suffix])

    assert tables(catalog) == {"sales.orders", "public.revenue"}
    assert readers(catalog) == {"Metabase": 7, "ana": 1}
    hits = reached(catalog, "sales.orders", column="total")
    assert {name for name, hit in hits.items() if hit.certain} == {
        "revenue.paid",
        "Metabase",
        "ana",
    }
    assert hits["revenue.paid"].usage.queries == 7
    assert catalog.findings() == []
    assert SECRET.encode() not in (stored := everything_stored(catalog))
    assert b"4242.4242" not in stored


def test_one_log_in_three_formats_counts_once(worked, sqlite_catalog):
    for path in worked.values():
        sqlite_catalog.sync(query_log=path)
    assert readers(sqlite_catalog) == {"Metabase": 7, "ana": 1}


def test_a_log_that_grows_and_is_rotated_under_a_session(shop, sqlite_catalog, tmp_path):
    catalog, folder = sqlite_catalog, tmp_path / "logs"
    folder.mkdir()

    def queries_once_synced():
        (folder / "postgresql.log").write_bytes(shop.log(".log").read_bytes())
        catalog.sync(query_log=folder)
        return readers(catalog)["ana"]

    with shop.connect("ana") as ana:
        ana.execute("SET search_path = sales")
        ana.execute("SELECT id FROM orders")
        assert queries_once_synced() == 1
        revision = catalog.revision
        ana.execute("SELECT id FROM orders")
        assert queries_once_synced() == 2
        ana.execute("SELECT id FROM orders")
        (folder / "postgresql.log.1.gz").write_bytes(gzip.compress(shop.log(".log").read_bytes()))
        shop.rotate()
        for expected in (4, 5):
            ana.execute("SELECT id FROM orders")
            assert queries_once_synced() == expected
    assert tables(catalog) == {"sales.orders"}
    assert catalog.revision == revision


def test_pg_stat_statements_is_counted_across_syncs_and_resets(shop, sqlite_catalog):
    catalog, revenue = sqlite_catalog, "SELECT paid FROM revenue WHERE email = 'x'"
    shop.admin("SELECT count(*) FROM never")  # by the catalog's own login
    shop.work()
    catalog.sync(database=shop.url(), history=True)
    assert readers(catalog)["bi"] == 7
    assert set(readers(catalog)) <= {"bi", "ana"}
    assert reached(catalog, "sales.orders", column="total")["revenue.paid"].certain
    assert tables(catalog) >= {"sales.orders", "public.revenue", "public.never"}
    assert "public.sums" not in tables(catalog)
    assert SECRET.encode() not in everything_stored(catalog)

    revision = catalog.revision
    for reset, expected in ((False, 17), (True, 27), (True, 37)):
        if reset:
            shop.admin("SELECT pg_stat_statements_reset()")
        with shop.connect("bi") as bi:
            for _ in range(10):
                bi.execute(revenue)
        catalog.sync(database=shop.url(), history=True)
        assert readers(catalog)["bi"] == expected
    catalog.sync(database=shop.url())  # The server could not tell it all again.
    assert readers(catalog)["bi"] == 37
    assert catalog.revision == revision
    never = next(each for each in catalog.unused().tables if each.node.name == "never")
    assert never.state == "unknown"

    shop.admin("DROP TABLE revenue")
    catalog.sync(database=shop.url(), history=True)
    assert "public.revenue" not in tables(catalog)


def test_a_call_reads_what_its_function_does(shop, sqlite_catalog):
    shop.admin("CREATE FUNCTION latest() RETURNS int LANGUAGE sql AS 'SELECT max(id) FROM orders'")
    with shop.connect("bi") as bi:
        bi.execute("SELECT latest()")
    sqlite_catalog.sync(database=shop.url(), history=True)
    assert reached(sqlite_catalog, "public.orders")["bi"].usage.queries == 1


def test_statements_that_the_login_may_not_see_are_a_gap(shop, sqlite_catalog):
    shop.work()
    sqlite_catalog.sync(database=shop.url("ana"), history=True)
    assert "UNREADABLE_SQL" in gaps(sqlite_catalog.impact("sales.orders"))


def test_a_missing_extension_is_named(shop, sqlite_catalog):
    shop.admin("DROP EXTENSION pg_stat_statements")
    with pytest.raises(Unavailable, match="CREATE EXTENSION pg_stat_statements"):
        sqlite_catalog.sync(database=shop.url(), history=True)


def test_a_log_and_its_server_give_one_node_for_each_table(shop, sqlite_catalog):
    catalog = sqlite_catalog
    with shop.connect("etl") as etl:
        etl.execute("CREATE VIEW big AS SELECT id FROM sales.orders WHERE total > 9")
        etl.execute("CREATE TABLE copy AS SELECT id FROM sales.orders")
        for _ in range(2):  # as dbt builds a table
            etl.execute("DROP TABLE IF EXISTS copy__tmp; DROP TABLE IF EXISTS copy__backup")
            etl.execute("CREATE TABLE copy__tmp AS SELECT * FROM sales.orders")
            etl.execute("ALTER TABLE copy RENAME TO copy__backup")
            etl.execute('ALTER TABLE "public"."copy__tmp" RENAME TO "copy"')
            etl.execute("DROP TABLE copy__backup")
        etl.execute("SELECT id FROM big")
        etl.execute("SET search_path = public, sales; SELECT paid FROM revenue, big")
        etl.execute("SET search_path = sales, public; SELECT paid, note FROM revenue, orders")
    catalog.sync(database=shop.url())
    before = {each.id for each in catalog.nodes("Dataset")}
    catalog.sync(query_log=shop.log(".json"))

    assert {each.id for each in catalog.nodes("Dataset")} == before
    assert reached(catalog, "sales.orders", column="note")["copy.note"].certain
    assert reached(catalog, "sales.orders")["big"].usage.queries == 2
    assert reached(catalog, "public.revenue", column="paid")["etl"].certain
    assert reached(catalog, "public.orders") == {}
    assert {e.node.name for e in catalog.unused().tables} == {"copy", "never", "orders"}
