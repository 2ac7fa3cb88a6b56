"""Fingerprints of a contract's settings, which the layout of their SQL does not change."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pydantic import BaseModel

from catalog.olc.loaded import LoadedContract
from catalog.sql.fingerprints import fingerprint_sql
from catalog.sql.relation import Relation, digest

DIALECT = "spark"

_SQL_KEYS = ("sql", "sql_spark", "query", "filter", "logic", "key_expr", "group_by", "aggregations")
_DIALECTS = dict.fromkeys(_SQL_KEYS, DIALECT) | {"sql_duckdb": "duckdb"}
_DATA_KEYS = ("mapping", "defaults", "value_aliases")  # Their keys are a user's own values.
CODE_KEYS = ("logic", "external_logic", "extraction")
_LOGIC: dict[str, Any] = dict.fromkeys(
    [*CODE_KEYS, "transformations", "primary_key", "natural_key"], True
)
_LOGIC["materialization"] = {"strategy", "scd2", "merge_dedup_guard"}
_LINK_LOGIC = {"name", "query", "filter", "columns"}
_SOURCE_LOGIC = {
    *("query", "flatten_nested", "load_mode", "watermark_field"),
    *("cdc_op_field", "cdc_timestamp_field", "cdc_delete_values"),
}
# The parts of a contract that bear on a run. A new owner or consumer does not.
RUN_KEYS = {
    *("model", "primary_key", "natural_key", "source", "links", "transformations", "quality"),
    *("quarantine", "lineage", "materialization", "server", "schema_policy"),
}
_LABELS = {"description", "tags", "classification", "foreign_key", "security_groups"}
_NOT_OF_ROWS: dict[str, Any] = {
    "model": {"grain": True, "fields": {"__all__": {*_LABELS, "pii", "phi", "sensitive"}}},
    "source": {"path", "load_mode", "watermark_field", "watermark_strategy", "empty_behavior"},
    "links": {"__all__": {"path", "table"}},
    "materialization": {"format", "location", "target_path", "partition_by", "cluster_by"},
    "quality": {
        "dataset_rules": True,
        "fail_pipeline_on_dataset_error": True,
        "row_rules": {"__all__": {"description"}},
    },
    "quarantine": True,
}


def fingerprint_build(loaded: LoadedContract) -> str:
    """Of all that decides a table's rows. Paths count as written, since variables differ by run."""
    contract = loaded.contract
    parts = _settings(contract, mode="json", include=RUN_KEYS, exclude=_NOT_OF_ROWS)
    links = (f"links[{n}].{key}" for n in range(len(contract.links)) for key in ("path", "table"))
    paths = [str(loaded.document.value_at(each)) for each in ("source.path", *links)]
    return fingerprint_settings({name: part for name, part in parts.items() if part}, paths)


def fingerprint_contract(loaded: LoadedContract) -> str:
    """Of all its logic but its rules."""
    contract = loaded.contract
    return fingerprint_settings(
        _settings(contract, include=_LOGIC),
        [each.model_dump(include=_LINK_LOGIC) for each in contract.links],
        contract.source and contract.source.model_dump(include=_SOURCE_LOGIC),
        loaded.script_digest,
        contract.effective_schema_policy.unknown_fields,
        contract.server.cast_to_string,
    )


def before_casts(result: Relation, source: Relation) -> Relation:
    """A step that sees values before they are converted is other logic than the same step after."""
    untouched = {each.logic for each in source.columns}
    columns = (
        c
        if c.logic in untouched or c.formula.isidentifier()
        else c._replace(logic=f"pre:{c.logic}")
        for c in result.columns
    )
    result = replace(result, columns=tuple(columns))
    return result if result.row_logic == source.row_logic else result.where((), "pre")


def fingerprint_settings(*settings: Any) -> str:
    return digest(repr(_canonical(settings, None)))


def _settings(block: BaseModel, **options: Any) -> dict[str, Any]:
    """Those that differ from their defaults. One that is unset need not be compared."""
    return block.model_dump(exclude_unset=True, exclude_defaults=True, **options)


def _canonical(value: Any, dialect: str | None, *, is_data: bool = False) -> Any:
    """`dialect` is given where text is SQL."""
    if isinstance(value, str):
        return fingerprint_sql(value, dialect) if dialect else value
    if isinstance(value, (list, tuple)):
        return [_canonical(each, dialect, is_data=is_data) for each in value]
    if type(value) is not dict:  # The tests below are slow.
        if value is None or not isinstance(value, (BaseModel, Mapping)):
            return value
        value = _settings(value) if isinstance(value, BaseModel) else value
    items = {}
    for key, item in value.items():
        within = dialect or (None if is_data else _DIALECTS.get(key))
        items[str(key)] = _canonical(item, within, is_data=is_data or key in _DATA_KEYS)
    return sorted(items.items())
