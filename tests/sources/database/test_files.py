"""DuckDB files, and exports of BigQuery and Databricks."""

import csv
import json

import duckdb
import pytest

from catalog.model.errors import BadInput
from tests.sources.database.helpers import columns, gaps, graph, inputs, reached, tables

SHOP = """
    CREATE TABLE customers (id int PRIMARY KEY, email text NOT NULL);
    COMMENT ON TABLE customers IS 'Who buys';
    CREATE TABLE orders (id int, customer int REFERENCES customers (id), total decimal(10, 2));
    CREATE SCHEMA reports;
    CREATE VIEW reports.everything AS SELECT * EXCLUDE (id) FROM orders;
    CREATE VIEW reports.swapped (email, id) AS SELECT id, email FROM customers;
    CREATE VIEW unnamed AS SELECT sum(total) FROM reports.everything;
    CREATE MACRO larger(than) AS TABLE SELECT id FROM orders WHERE total > than;
    CREATE VIEW large AS FROM larger(100);
"""


def test_a_duckdb_file(tmp_path, sqlite_catalog):
    catalog, path = sqlite_catalog, tmp_path / "shop.duckdb"
    with duckdb.connect(path) as connection:
        connection.execute(SHOP)
    written = path.read_bytes()
    catalog.sync(database=path)
    assert columns(catalog, "main.customers") == {"id": "INTEGER", "email": "VARCHAR"}
    assert catalog.node("customers").props["description"] == "Who buys"
    assert inputs(catalog, "reports.everything", "total") == {"orders.total"}
    assert inputs(catalog, "swapped", "email") == {"customers.id"}
    assert inputs(catalog, "unnamed", "sum(total)") == {"everything.total"}
    assert reached(catalog, "customers") == {"swapped"}
    assert "large" in reached(catalog, "orders")
    assert not any(each.placeholder for each in catalog.nodes("Dataset"))
    revision = catalog.revision
    catalog.sync(database=f"duckdb:///{path}")
    assert (catalog.revision, path.read_bytes()) == (revision, written)


def test_an_unchanged_view_follows_a_change_of_its_table(tmp_path, sqlite_catalog):
    for sql in (SHOP, "ALTER TABLE orders ADD COLUMN tip int"):
        with duckdb.connect(tmp_path / "shop.duckdb") as connection:
            connection.execute(sql)
            connection.execute("CREATE OR REPLACE VIEW all_of_it AS SELECT * FROM orders")
        sqlite_catalog.sync(database=tmp_path / "shop.duckdb")
    assert inputs(sqlite_catalog, "all_of_it", "tip") == {"orders.tip"}


def test_a_file_that_is_no_database(tmp_path, sqlite_catalog):
    (tmp_path / "notes.db").write_text("no database " * 1000)
    with pytest.raises(BadInput, match=r"notes\.db: cannot be read as a DuckDB database"):
        sqlite_catalog.sync(database=tmp_path / "notes.db")


def row(table, column, position, definition=None):
    return {
        "table_catalog": "my-project",
        "table_schema": "sales",
        "table_name": table,
        "table_type": "BASE TABLE" if table == "orders" else "VIEW",
        "view_definition": definition,
        "column_name": column,
        "data_type": "NUMERIC",
        "ordinal_position": position,
    }


SPEND = "SELECT id,\n  SUM(total) AS spent -- as paid\nFROM `my-project`.sales.orders GROUP BY 1"
ROWS = [
    *(row("orders", "total", "10"), row("orders", "id", "2")),
    *(row("spend", "id", 1, SPEND), row("spend", "spent", 2)),
]


def write_csv(path, rows, delimiter=","):
    with path.open("w", newline="", encoding="utf-8-sig") as file:
        writer = csv.writer(file, delimiter=delimiter)
        writer.writerows([[each.upper() for each in rows[0]], *(each.values() for each in rows)])


WRITERS = {
    "csv": write_csv,
    "excel.csv": lambda path, rows: write_csv(path, rows, ";"),
    "json": lambda path, rows: path.write_text(json.dumps(rows, indent=1)),
    "jsonl": lambda path, rows: path.write_text("\n".join(map(json.dumps, rows))),
}


@pytest.mark.parametrize("dialect", ["bigquery", "databricks"])
@pytest.mark.parametrize("suffix", WRITERS)
def test_an_export(dialect, suffix, tmp_path, sqlite_catalog):
    WRITERS[suffix](path := tmp_path / f"views.{suffix}", ROWS)
    sqlite_catalog.sync(database=path, dialect=dialect)
    assert list(columns(sqlite_catalog, "sales.orders")) == ["id", "total"]
    assert inputs(sqlite_catalog, "sales.spend", "spent") == {"orders.total"}
    assert sqlite_catalog.findings() == []


def test_an_export_may_give_a_views_whole_statement(tmp_path, sqlite_catalog):
    ddl = f'CREATE VIEW `my-project.sales.spend` OPTIONS(description="as paid") AS {SPEND};'
    rows = [
        each | {"view_definition": None, "ddl": each["view_definition"] and ddl} for each in ROWS
    ]
    write_csv(path := tmp_path / "views.csv", rows)
    sqlite_catalog.sync(database=path, dialect="bigquery")
    assert inputs(sqlite_catalog, "sales.spend", "spent") == {"orders.total"}


def test_an_export_of_views_alone(tmp_path, sqlite_catalog):
    view = {"table_schema": "sales", "table_name": "spend", "view_definition": SPEND}
    write_csv(path := tmp_path / "views.csv", [view])
    sqlite_catalog.sync(database=path, dialect="bigquery")
    assert tables(sqlite_catalog) == {"spend", "orders"}
    assert inputs(sqlite_catalog, "sales.spend", "spent") == {"orders.total"}


def test_a_definition_that_an_export_hides_is_kept(tmp_path, sqlite_catalog):
    write_csv(path := tmp_path / "views.csv", ROWS)
    sqlite_catalog.sync(database=path, dialect="databricks")
    before = graph(sqlite_catalog)
    write_csv(path, [each | {"view_definition": "null"} for each in ROWS])
    sqlite_catalog.sync(database=path, dialect="databricks")
    assert graph(sqlite_catalog) == before
    assert "NOT_VISIBLE" in gaps(sqlite_catalog.origins("spend"))


@pytest.mark.parametrize(
    ("text", "dialect", "message"),
    [
        ("table_schema,table_name\na,b\n", None, "needs --dialect"),
        ("table_schema,table_name\na,b\n", "bigqery", "'bigqery' is unknown"),
        ("table_schema,table_name\n", "bigquery", "lists no table"),
        ("schema,name\na,b\n", "bigquery", "views.csv:2: this row has no table_schema"),
        ('table_schema,table_name\na,b\na,"c', "bigquery", "views.csv:3: .* cut short"),
        ("table_schema,table_name\na,b\na", "bigquery", "views.csv:3: .* cut short"),
    ],
)
def test_a_bad_export_is_refused(text, dialect, message, tmp_path, sqlite_catalog):
    (path := tmp_path / "views.csv").write_text(text)
    with pytest.raises(BadInput, match=message):
        sqlite_catalog.sync(database=path, dialect=dialect)
