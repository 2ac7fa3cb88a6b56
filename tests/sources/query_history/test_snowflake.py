"""Snowflake's driver against fakesnow, with a table that stands in for the account's history."""

import pytest

from catalog.sources.query_history import live
from tests.sources.database.test_snowflake import SHOP, fakesnow  # noqa: F401
from tests.sources.query_history.helpers import NOW, SECRET, everything_stored, reached, readers

HISTORY = "snowflake.account_usage.query_history"


def row(number, login, sql, status="SUCCESS"):
    at = f"{NOW:%Y-%m-%d} 00:00:{number:02}+00:00"
    values = (at, number, 1, status, login, "SHOP", "SALES", sql.replace("'", "''"))
    quoted = (f"'{each}'" for each in values)
    return f"INSERT INTO {HISTORY} VALUES ({', '.join(quoted)})"


@pytest.mark.slow
def test_history_is_read_in_pages_and_counted_once(fakesnow, sqlite_catalog, monkeypatch):  # noqa: F811
    (url, execute), catalog = fakesnow, sqlite_catalog
    monkeypatch.setattr(live, "_PAGE", 3)
    read = f"SELECT id FROM hidden WHERE id = '{SECRET}'"
    execute(
        *(*SHOP, "CREATE DATABASE snowflake", "CREATE SCHEMA snowflake.account_usage"),
        f"""CREATE TABLE {HISTORY} (start_time timestamp_tz, query_id text, session_id int,
            execution_status text, user_name text, database_name text, schema_name text,
            query_text text)""",
        row(1, "ETL", "INSERT INTO hidden SELECT total FROM orders"),
        row(2, "BI", "SELECT id FROM dropped", "FAIL"),
        *(row(number, "BI", read) for number in range(3, 7)),
    )
    catalog.sync(database=url, history=True)
    assert readers(catalog) == {"BI": 4}
    assert reached(catalog, "sales.orders", column="total")["HIDDEN.ID"].certain

    execute(row(0, "BI", read), row(9, "BI", read))  # One of them ran for long.
    catalog.sync(database=url, history=True)
    assert readers(catalog) == {"BI": 6}
    assert SECRET.encode() not in everything_stored(catalog)
