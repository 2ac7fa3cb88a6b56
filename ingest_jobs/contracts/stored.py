"""Describes and drops the warehouse's tables, for both engines."""

from collections.abc import Mapping

from duckdb import DuckDBPyConnection

from ingest_jobs.contracts import casts
from ingest_jobs.contracts.dialects import for_duckdb
from ingest_jobs.contracts.engine import Schema
from ingest_jobs.sql import Table, literal, quote


def described(db: DuckDBPyConnection, query: str) -> Schema:
    return {
        name: casts.Type.build(type_, dialect="duckdb", udt=True)
        for name, type_, *_ in db.execute(f"DESCRIBE {query}").fetchall()
    }


def with_portable_types(db: DuckDBPyConnection, query: str) -> str:
    """A DuckDB query whose columns have only such types as Spark has too."""
    columns = _portable_columns(described(db, query))
    return f"SELECT {columns} FROM ({query})"


def _portable_columns(schema: Mapping[str, casts.Type]) -> str:
    items = []
    for name, have in schema.items():
        value, want = quote(name), casts.portable(have)
        if have.is_type("float"):  # by way of text, or 0.1 would become 0.10000000149
            value = f"CAST({value} AS VARCHAR)"
        cast = value if have == want else f"CAST({value} AS {for_duckdb(want)})"
        items.append(f"{cast} AS {quote(name)}")
    return ", ".join(items)


def is_view(db: DuckDBPyConnection, table: Table) -> bool:
    found = db.execute(
        "SELECT 1 FROM duckdb_views() WHERE database_name = current_database()"
        f" AND lower(schema_name) = lower({literal(table.schema)})"
        f" AND lower(view_name) = lower({literal(table.name)})"
    )
    return bool(found.fetchall())


def drop(db: DuckDBPyConnection, table: Table) -> None:
    db.execute(f"DROP {'VIEW' if is_view(db, table) else 'TABLE'} IF EXISTS {table.sql}")
