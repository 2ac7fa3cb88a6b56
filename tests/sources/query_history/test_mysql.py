"""The general log that a real MariaDB wrote, and its performance schema."""

import shutil
import subprocess
from uuid import uuid4

import pymysql
import pytest

from tests.services.host import LOOPBACK
from tests.sources.query_history.helpers import (
    SECRET,
    everything_stored,
    gaps,
    reached,
    readers,
    tables,
)

DIGESTS = "performance_schema.events_statements_summary_by_digest"


@pytest.fixture
def shop(mariadb):
    name = f"shop_{uuid4().hex[:8]}"
    logins = ", ".join(f"{each} IDENTIFIED BY 'pw'" for each in ("etl", "bi", "backup"))
    mariadb.execute(f"""
        CREATE DATABASE {name}; USE {name};
        CREATE TABLE orders (id int, email text, total int);
        CREATE TABLE revenue (email text, paid int);
        CREATE TABLE never (id int);
        GRANT ALL ON {name}.* TO {logins};
        TRUNCATE {DIGESTS}
    """)
    yield name
    mariadb.execute(f"SET GLOBAL general_log = 0; DROP DATABASE {name}")


def execute(mariadb, login, database, *statements):
    with pymysql.connect(host=LOOPBACK, port=mariadb.port, user=login, password="pw") as session:
        session.select_db(database)
        for each in statements:
            session.cursor().execute(each)


def work(mariadb, shop):
    load = (
        "INSERT INTO revenue (email, paid) # who's paid\nSELECT email, SUM(total)\nFROM orders\n"
        f"WHERE email NOT IN (\"{SECRET}\", 'it\\'s {SECRET}') GROUP BY email"
    )
    execute(mariadb, "etl", shop, load, "INSERT INTO never VALUES (1), (2)")
    query = "SELECT COALESCE(MAX(r.paid), 0) FROM revenue r WHERE r.email = '{}' LIMIT 5"
    execute(mariadb, "bi", shop, *(query.format(each) for each in (SECRET, "b", "c")))
    login = [f"--host={LOOPBACK}", f"--port={mariadb.port}", "--user=backup", "--password=pw"]
    dump = shutil.which("mariadb-dump")
    subprocess.run([dump, "--no-defaults", *login, shop], check=True, capture_output=True)


def test_the_general_log(mariadb, shop, sqlite_catalog, tmp_path):
    catalog, log = sqlite_catalog, tmp_path / "general.log"
    mariadb.execute(f"SET GLOBAL general_log_file = '{log}', general_log = 1")
    work(mariadb, shop)
    for _ in range(2):
        catalog.sync(query_log=log)
        assert readers(catalog) == {"bi": 3}
        mariadb.execute("SELECT 1")
    assert tables(catalog) == {f"{shop}.{each}" for each in ("orders", "revenue", "never")}
    assert set(reached(catalog, "orders", column="total")) == {"revenue.paid", "bi"}
    assert catalog.findings() == []
    assert SECRET.encode() not in everything_stored(catalog)


def test_the_performance_schema(mariadb, shop, sqlite_catalog):
    catalog = sqlite_catalog
    for expected in (3, 6):
        work(mariadb, shop)
        catalog.sync(database=mariadb.url(shop), history=True)
        catalog.sync(database=mariadb.url(shop), history=True)
        assert readers(catalog) == {"unknown login": expected}
    hits = reached(catalog, "orders", column="total")
    assert set(hits) == {"revenue.paid", "unknown login"}
    assert hits["revenue.paid"].certain
    assert reached(catalog, "never") == {}
    assert "UNREADABLE_SQL" not in gaps(catalog.impact("orders"))

    # What is left of it once it is cut could pass for a whole statement.
    long = f"SELECT {', '.join(f'id AS column_{n}' for n in range(99))} FROM never"
    execute(mariadb, "bi", shop, long)
    catalog.sync(database=mariadb.url(shop), history=True)
    assert "UNREADABLE_SQL" in gaps(catalog.impact("never"))
