"""Fingerprints of a contract's settings, which the layout of their SQL does not change."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from catalog.sql.fingerprints import fingerprint_sql
from catalog.sql.relation import digest

DIALECT = "spark"

_SQL_KEYS = ("sql", "sql_spark", "query", "filter", "logic", "key_expr", "group_by", "aggregations")
_DIALECTS = dict.fromkeys(_SQL_KEYS, DIALECT) | {"sql_duckdb": "duckdb"}
_DATA_KEYS = ("mapping", "defaults", "value_aliases")  # Their keys are a user's own values.


def fingerprint_settings(*settings: Any) -> str:
    return digest(repr(_canonical(settings, None)))


def _canonical(value: Any, dialect: str | None, *, is_data: bool = False) -> Any:
    """`dialect` is given where text is SQL."""
    if isinstance(value, BaseModel):
        value = value.model_dump(exclude_defaults=True)
    if isinstance(value, list | tuple):
        return [_canonical(each, dialect, is_data=is_data) for each in value]
    if not isinstance(value, Mapping):
        return fingerprint_sql(value, dialect) if dialect and isinstance(value, str) else value
    items = {}
    for key, item in value.items():
        within = dialect or (None if is_data else _DIALECTS.get(key))
        items[str(key)] = _canonical(item, within, is_data=is_data or key in _DATA_KEYS)
    return sorted(items.items())
