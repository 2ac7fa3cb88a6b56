import uuid

import pytest

from catalog.model.errors import Unavailable
from catalog.sources.database.drivers import connect
from tests.sources.database.helpers import (
    columns,
    gaps,
    graph,
    inputs,
    proxied,
    reached,
    stored_bytes,
    tables,
)

SECRET = "reader-s3cret"
SHOP = """
    CREATE TABLE customers (
        id int PRIMARY KEY, email varchar(80) NOT NULL COMMENT 'Where receipts go'
    ) COMMENT 'Who buys';
    CREATE TABLE orders (
        id int PRIMARY KEY, customer int REFERENCES customers (id), total decimal(10, 2)
    );
    CREATE TABLE totals (customer int, spent decimal(12, 2)) PARTITION BY HASH (customer);
    CREATE TABLE audit (address text);
    CREATE TABLE archive (total decimal(10, 2), cents int AS (total * 100));
    CREATE VIEW spend (who, spent) AS
        SELECT c.email, sum(o.total) FROM customers c JOIN orders o ON o.customer = c.id GROUP BY 1;
    CREATE PROCEDURE refresh(IN least_total int) BEGIN
        DELETE FROM totals;
        INSERT INTO totals SELECT customer, sum(total) FROM orders
        WHERE total > least_total GROUP BY customer;
    END;
    CREATE TRIGGER on_change AFTER UPDATE ON customers FOR EACH ROW
        INSERT INTO audit VALUES (OLD.email);
    CREATE EVENT nightly ON SCHEDULE EVERY 1 DAY DO
        INSERT INTO archive (total) SELECT total FROM orders
"""


@pytest.fixture
def db(mariadb):
    """A database, and a user of its name who may only look at it."""
    name = f"shop_{uuid.uuid4().hex[:8]}"
    mariadb.execute(f"CREATE DATABASE {name}; USE {name}; {SHOP}")
    mariadb.execute(
        f"""CREATE USER {name} IDENTIFIED BY '{SECRET}';
            GRANT SELECT, SHOW VIEW, TRIGGER, EVENT ON {name}.* TO {name};
            GRANT SELECT ON mysql.proc TO {name}"""
    )
    return name


@pytest.fixture
def url(mariadb, db):
    return mariadb.url(db, db, SECRET)


def test_a_database_is_read(db, url, sqlite_catalog):
    catalog = sqlite_catalog
    catalog.sync(database=url)
    assert tables(catalog) == {"customers", "orders", "totals", "audit", "archive", "spend"}
    assert columns(catalog, f"{db}.customers") == {"id": "int(11)", "email": "varchar(80)"}
    assert catalog.node("customers").props["description"] == "Who buys"
    assert catalog.node("customers", column="email").props["description"] == "Where receipts go"
    assert inputs(catalog, "spend", "who") == {"customers.email"}
    assert inputs(catalog, "totals", "spent") == {"orders.total"}
    assert inputs(catalog, "audit", "address") == {"customers.email"}
    assert inputs(catalog, "archive", "total") == {"orders.total"}
    assert inputs(catalog, "archive", "cents") == {"archive.total"}
    assert "REFERENCES" in {each.kind for each in catalog.edges("orders")}
    assert reached(catalog, "customers") == {"spend", "audit"}
    assert catalog.findings() == []
    assert SECRET.encode() not in stored_bytes(catalog)


@pytest.mark.parametrize(
    "left",
    [
        "SELECT ON {db}.*",
        "SELECT, EXECUTE ON {db}.*",
        "SELECT ON {db}.orders",
        "SELECT (id) ON {db}.customers",
    ],
)
def test_what_the_login_no_longer_sees_is_kept(left, mariadb, db, url, sqlite_catalog):
    sqlite_catalog.sync(database=url)
    before = graph(sqlite_catalog)
    mariadb.execute(f"REVOKE ALL, GRANT OPTION FROM {db}; GRANT {left.format(db=db)} TO {db}")
    for _ in range(2):
        sqlite_catalog.sync(database=url)
        assert graph(sqlite_catalog) == before
        assert "NOT_VISIBLE" in gaps(sqlite_catalog.impact("orders"))
        assert "NOT_VISIBLE" in gaps(sqlite_catalog.origins("totals"))


def test_what_was_never_seen_is_a_gap(mariadb, db, url, sqlite_catalog):
    mariadb.execute(f"REVOKE SHOW VIEW ON {db}.* FROM {db}")
    sqlite_catalog.sync(database=url)
    [gap] = [each for each in sqlite_catalog.impact("orders").gaps if each.code == "NOT_VISIBLE"]
    assert gap.nodes == (sqlite_catalog.node("spend").id,)


def test_what_is_dropped_goes(mariadb, db, url, sqlite_catalog):
    sqlite_catalog.sync(database=url)
    mariadb.execute(f"USE {db}; DROP VIEW spend; DROP TRIGGER on_change; DROP PROCEDURE refresh")
    sqlite_catalog.sync(database=url)
    assert reached(sqlite_catalog, "customers") == set()
    assert reached(sqlite_catalog, "orders") == {"archive"}


def test_unseen_tables_go_when_asked(mariadb, db, url, sqlite_catalog):
    sqlite_catalog.sync(database=url)
    mariadb.execute(f"REVOKE ALL, GRANT OPTION FROM {db}; GRANT SELECT ON {db}.audit TO {db}")
    sqlite_catalog.sync(database=url, drop_unseen=True, force=True)
    assert tables(sqlite_catalog) == {"audit"}


def test_a_wrong_password_or_a_lost_connection_loses_nothing(url, sqlite_catalog):
    with proxied(url) as proxy:
        sqlite_catalog.sync(database=proxy.url)
        before, round_trips = graph(sqlite_catalog), proxy.round_trips
        with pytest.raises(Unavailable, match="Access denied") as error:
            sqlite_catalog.sync(database=proxy.url.replace(SECRET, f"{SECRET}2"))
        assert SECRET not in str(error.value)
        for trip in range(1, round_trips - 1):
            proxy.hang_up_after = trip
            with pytest.raises(Unavailable, match=r"cannot (connect|read)"):
                sqlite_catalog.sync(database=proxy.url)
    assert graph(sqlite_catalog) == before


def test_the_session_is_read_only(mariadb, db):
    with connect(mariadb.url(db)) as connection, pytest.raises(Unavailable, match="READ ONLY"):
        connection.rows("INSERT INTO audit VALUES ('x')")
