"""Runs a user's query on the warehouse, which it cannot change."""

import math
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
from ingest_jobs.sql import quote
from ingest_jobs.warehouse import Warehouse

_JSON = msgspec.json.Encoder(decimal_format="number")
# Python's own types would round these: nanoseconds, and months as 30 days.
_AS_TEXT = {"TIMESTAMP_NS", "TIME_NS", "INTERVAL"}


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
        relation = db.sql(only_query(db, sql))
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


def only_query(db: DuckDBPyConnection, sql: str) -> str:
    """The text, if it is one statement that only reads."""
    statements = db.extract_statements(sql)
    if not statements:
        raise BadInput("The query is empty.")
    kinds = [statement.type.name for statement in statements]
    # PIVOT first makes a temporary type for its columns, in a statement with no text of its own.
    written = [kind for kind, each in zip(kinds, statements, strict=True) if each.query.strip()]
    for kind in written:
        if kind != "SELECT":
            raise Refused(f"Only a query can be run here, and this is {kind}. Nothing was changed.")
    if kinds.count("SELECT") != 1:
        raise BadInput("Give one query at a time.")
    return sql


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
