"""Runs a user's query on the warehouse, which it cannot change."""

import json
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any

import duckdb
import msgspec
from duckdb import DuckDBPyConnection

from catalog.model.errors import BadInput, Refused
from ingest_jobs.ledger import Ledger
from ingest_jobs.salts import hashed_columns
from ingest_jobs.sql import DEFAULT_SCHEMA, literal, quote
from ingest_jobs.warehouse import Warehouse

_JSON = msgspec.json.Encoder(decimal_format="number")
# Python's own types would round these: nanoseconds, and months as 30 days.
_AS_TEXT = {"TIMESTAMP_NS", "TIME_NS", "INTERVAL"}
_EXPLAIN = re.compile(r"\s*EXPLAIN(\s+ANALYZE)?\s", re.IGNORECASE)
_READING_NODES = {"SELECT_NODE", "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE", "CTE_NODE"}
_READING_FUNCTIONS = re.compile(
    r"unnest|range|generate_series|repeat|repeat_row|json_each|json_tree|histogram"
    r"|pg_timezone_names|pragma_\w+|duckdb_\w+",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Result:
    """All the rows of a query. Columns that share a name are numbered: `id`, `id_1`."""

    columns: list[str]
    rows: list[tuple[Any, ...]]

    def records(self) -> list[dict[str, Any]]:
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows]

    def to_json(self) -> str:
        """A list of row objects. Numbers keep every digit; NaN and infinities become text."""
        return msgspec.json.format(_JSON.encode(_plain(self.records())), indent=2).decode()


def query(warehouse: Warehouse, sql: str) -> Result:
    with warehouse.sandbox() as db, users_sql():
        if explain := _EXPLAIN.match(sql):
            check_query(db, sql[explain.end() :])
            return Result(["plan"], [(plan,) for _, plan in db.execute(sql).fetchall()])
        if warning := _mixed_salts(db, check_query(db, sql)):
            warehouse.notify(warning)
        relation = db.sql(sql)
        columns = _distinct(relation.columns)
        types = [str(each) for each in relation.types]
        if any(map(_needs_text, types)):
            relation = relation.project(
                ", ".join(
                    f"#{number}{'::VARCHAR' if _needs_text(type_) else ''} AS {quote(name)}"
                    for number, (name, type_) in enumerate(zip(columns, types, strict=True), 1)
                )
            )
        return Result(columns, relation.fetchall())


def check_query(db: DuckDBPyConnection, sql: str) -> list[tuple[str, str]]:
    """Refuses all but one statement that only reads. Returns the schemas and tables that it names.

    The sandbox cannot change the database, but it may reach the folder where the Parquet
    tables are. A SELECT could write a file there through a COPY in its WITH clause or through a
    function such as `enable_logging`, so DuckDB's own parse tree is checked as well.
    """
    statements = db.extract_statements(sql)
    for statement in statements:
        if statement.type.name == "MULTI":
            raise Refused("Only a query can be run here. For a PIVOT, list its values with IN (…).")
        if statement.type.name != "SELECT":
            raise Refused(f"Only a query can be run here, not {statement.type.name}.")
    if len(statements) != 1:
        raise BadInput("Give one query at a time." if statements else "The query is empty.")
    [(text,)] = db.execute(f"SELECT json_serialize_sql({literal(sql)})").fetchall()
    tables = []

    def visit(node: dict[str, Any]) -> dict[str, Any]:
        if node.get("type") == "BASE_TABLE":
            tables.append((node.get("schema_name", "").lower(), node["table_name"].lower()))
        return _check_node(node)

    tree = json.loads(text, object_hook=visit)
    if tree["error"]:
        raise Refused(f"This cannot be shown to be a plain query: {tree['error_message']}")
    return tables


def _mixed_salts(db: DuckDBPyConnection, tables: list[tuple[str, str]]) -> str | None:
    if len(set(tables)) < 2:
        return None
    names = {f"{schema or DEFAULT_SCHEMA}.{name}" for schema, name in tables}
    columns = [each for each in hashed_columns(Ledger(db)) if each.table.lower() in names]
    if len({each.salt for each in columns}) < 2:
        return None
    listed = ", ".join(f"{each.table}.{each.column} ({each.salt})" for each in columns)
    return f"These columns have different salts, whose hashes never match: {listed}."


def _check_node(node: dict[str, Any]) -> dict[str, Any]:
    kind = str(node.get("type"))
    if "cte_map" in node and kind not in _READING_NODES:
        raise Refused(f"Only a query can be run here, not {kind.partition('_')[0]}.")
    if kind == "TABLE_FUNCTION":
        name = node["function"].get("function_name", "")
        if not _READING_FUNCTIONS.fullmatch(name):
            raise Refused(f"A query reads the warehouse's tables, and cannot call {name}().")
    return node


@contextmanager
def users_sql() -> Iterator[None]:
    """Inside, whatever DuckDB objects to is the user's to correct."""
    try:
        yield
    except duckdb.PermissionException as error:
        raise Refused(f"A query reads the warehouse and nothing else. {error}") from error
    except duckdb.Error as error:
        raise BadInput(str(error).strip()) from error


def _needs_text(type_: str) -> bool:
    return any(each in type_ for each in _AS_TEXT)


def _distinct(names: list[str]) -> list[str]:
    distinct: list[str] = []
    for name in names:
        unique, number = name, 0
        while unique in distinct or (number and unique in names):
            number += 1
            unique = f"{name}_{number}"
        distinct.append(unique)
    return distinct


def _plain(value: Any) -> Any:
    match value:
        case float() if not math.isfinite(value):
            return str(Decimal(value))
        case dict():
            return {str(key): _plain(item) for key, item in value.items()}
        case list() | tuple():
            return [_plain(item) for item in value]
        case date() | time():
            return value.isoformat()
        case timedelta():
            return str(value)
    return value
