"""Expected spellings are those of each platform's manual and of OpenLineage's naming rules."""

import pytest

from catalog.model import ids
from catalog.model.address import Address

sql, event, url = Address.from_sql, Address.from_openlineage, Address.from_url


@pytest.mark.parametrize(
    ("address", "spelt"),
    [
        (sql("Orders", "postgresql"), "postgres/public.orders"),
        (sql('"Orders"', "postgres", schema="sales"), "postgres/sales.Orders"),
        (sql('sales."a.b"', "snowflake", database="SHOP"), "snowflake/SHOP.SALES.a.b"),
        (sql("[Shop]..[Orders]", "tsql"), "sqlserver/Shop.dbo.Orders"),
        (sql("far.shop.dbo.orders", "tsql", host="near"), "sqlserver://far/shop.dbo.orders"),
        (sql("`my-project.sales.Orders`", "bigquery"), "bigquery/my-project.sales.Orders"),
        (sql("orders", "mysql", database="shop"), "mysql/shop.orders"),
        (sql("spark_catalog.sales.orders", "spark"), "spark/sales.orders"),
        (url("postgresql+psycopg://etl:p@ss@DB:5432/shop?sslmode=require"), "postgres://db/shop"),
        (url("jdbc:postgresql://127.0.0.1:6432/shop"), "postgres://localhost:6432/shop"),
        (url("postgresql:///shop?host=/run/postgresql"), "postgres://localhost/shop"),
        (url("mariadb://db:3306/shop", host="prod"), "mysql://prod/shop"),
        (url("snowflake://me@org-acct/shop/sales"), "snowflake://org-acct/SHOP.SALES"),
        (url("lake.duckdb"), "duckdb/lake"),
        (event("awsathena://athena.eu", "c.sales.orders"), "athena://athena.eu/c.sales.orders"),
        (event("arn:aws:glue:eu:1", "table/sales/orders"), "glue://eu:1/sales.orders"),
        (event("s3a://lake", "/w/orders.v2/"), "s3://lake/w/orders.v2"),
        (event("kafka://broker:9092", "shop.orders"), "kafka://broker/shop.orders"),
    ],
)
def test_spellings(address, spelt):
    assert str(address) == spelt


@pytest.mark.parametrize(
    ("one", "other", "agree"),
    [
        (sql('"Orders"', "postgres"), sql("orders", "postgres"), False),
        (sql('"orders"', "postgres"), sql("ORDERS", "postgres"), True),
        (sql('"orders"', "snowflake"), sql("orders", "snowflake"), False),
        (sql('"Orders"', "duckdb"), sql("orders", "duckdb"), True),
        (sql("a.t", "postgres"), sql("a.t", "redshift"), False),
        (sql("a.t", "spark"), event("hive://meta:9083", "a.t"), True),
        (Address(host="db:5432", table="t"), event("postgres://db", "s.a.t"), True),
        (event("postgres://db:5433", "s.a.t"), event("postgres://db", "s.a.t"), False),
        (event("kafka://b", "a.t"), Address(schema="a", table="t"), False),
        (Address.from_path("file:///data/x/"), event("file", "/data/x"), True),
        (Address.from_path("data/x"), event("file", "/data/x"), False),
    ],
)
def test_agreement(one, other, agree):
    assert one.agrees_with(other) == other.agrees_with(one) == agree
    if not agree:
        assert ids.fold(one.id) != ids.fold(other.id)


def test_a_consumers_platform_has_one_name():
    names = ("Power BI", "powerbi", "power_bi", "PowerBI")
    assert {ids.consumer(each, "report", "x") for each in names} == {"consumer:power_bi/report/x"}
