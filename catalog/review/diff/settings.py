"""Changes to the rest of a contract, inherited settings included.

A key that no rule here knows is still reported. Values are not: any of them may be a credential.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from catalog.model.ids import fold
from catalog.model.secrets import redact
from catalog.olc.columns.fingerprints import DIALECT
from catalog.olc.loaded import LoadedContract
from catalog.olc.neighbours import inputs
from catalog.olc.references import table_parts
from catalog.olc.yaml_file import FieldPath
from catalog.review.diff.changes import Change, ChangeCode
from catalog.review.diff.pair import Pair, Setting, differences
from catalog.sql.fingerprints import fingerprint_sql

# The longest path that a setting starts with decides. None: another module compares it.
_RULES = {
    None: """transformations model.fields service_levels ownership info.owner info.contact
        downstream upstream upstream_contracts upstream_sources source.path links.path links.table
        compliance.retention info.table_name""",
    ChangeCode.DESCRIPTION_CHANGED: """info version tags tier dataset metadata model.grain
        contract_file_name ownership.cost_center ownership.jira_project""",
    ChangeCode.COMPLIANCE_CHANGED: "compliance retention info.classification",
    ChangeCode.RULE_CHANGED: "quality",
    ChangeCode.LOGIC_CHANGED: "logic external_logic extraction server.cast_to_string",
    ChangeCode.FILTER_CHANGED: """source.query source.pattern source.partition_filters
        source.from_date source.to_date links.query links.filter""",
    ChangeCode.INPUT_CHANGED: "source links",
    ChangeCode.SETTING_CHANGED: """source.post_ingestion source.empty_behavior
        source.dlt.credentials links.broadcast""",
    ChangeCode.GRAIN_CHANGED: "primary_key natural_key model.grain_key materialization.strategy",
}
_CODE_OF = {tuple(path.split(".")): code for code in _RULES for path in _RULES[code].split()}
_RETENTION: list[Setting] = [("compliance", "retention"), ("retention",)]
_FULL_NAME = 3  # parts: catalog, schema and table
_SQL_KEYS = ("sql", "query", "filter", "logic")


def setting_changes(pair: Pair) -> Iterator[Change]:
    old, new = _settings(pair.old), _settings(pair.new)
    for name in old["links"].keys() ^ new["links"].keys():  # A link that came or went is an input.
        old["links"].pop(name, None), new["links"].pop(name, None)
    grouped: defaultdict[tuple[ChangeCode, str], list[Setting]] = defaultdict(list)
    for path, before, after in differences(old, new):
        if code := _code(path):
            described = code is ChangeCode.RULE_CHANGED and _undescribed(before) == _undescribed(
                after
            )
            grouped[ChangeCode.DESCRIPTION_CHANGED if described else code, path[0]].append(path)
    for (code, block), paths in grouped.items():
        written = _RETENTION if block == "retention" else paths
        yield pair.of_setting(code, f"{', '.join(map('.'.join, paths))} changed", *written)
    yield from _address_changes(pair)
    yield from _catalog_changes(pair)
    yield from _lost_stamps(pair)
    if (
        pair.old.script_digest != pair.new.script_digest
        and old["external_logic"] == new["external_logic"]
    ):
        what = "the script that external_logic names changed"
        yield pair.of_setting(ChangeCode.LOGIC_CHANGED, what, ("external_logic",))


def _lost_stamps(pair: Pair) -> Iterator[Change]:
    """The graph has no node for a provenance column, so any reader of the table may read it."""
    old, new = pair.old.contract, pair.new.contract
    declared = {fold(each.name) for side in (old, new) for each in side.model.fields}
    before, after = (set(map(fold, side.lineage.added_columns)) for side in (old, new))
    if lost := sorted(before - after - declared):
        what = f"no longer stamps {', '.join(lost)}"
        change = pair.of_setting(ChangeCode.COLUMN_REMOVED, what, ("lineage",))
        yield replace(change, doubt="it may read a provenance column")


def _catalog_changes(pair: Pair) -> Iterator[Change]:
    """The graph takes `prod.sales.orders` and `dev.sales.orders` for one table."""
    old = {name: parts for name, parts, _ in _qualified_inputs(pair.old)}
    for name, parts, path in _qualified_inputs(pair.new):
        was = old.get(name, parts)
        if was != parts and was[1:] == parts[1:]:
            what = f"read {'.'.join(was)}, and now reads {'.'.join(parts)}"
            yield pair.of_table(ChangeCode.INPUT_CHANGED, what, path)


def _qualified_inputs(loaded: LoadedContract) -> Iterator[tuple[str, list[str], FieldPath]]:
    source = loaded.contract.source
    for each in inputs(loaded):
        written = (each.link.table or each.link.path) if each.link else source and source.path
        if each.is_table and len(parts := table_parts(fold(written or ""))) == _FULL_NAME:
            yield fold(each.name), parts, each.field


def _address_changes(pair: Pair) -> Iterator[Change]:
    old, new = ({fold(name): redact(name) for name in it.addresses} for it in (pair.old, pair.new))
    if pair.old.dataset_id == pair.new.dataset_id and old.keys() - new.keys():
        before, after = (", ".join(each.values()) or "no given place" for each in (old, new))
        written = (
            ("materialization", "target_path"),
            ("server", "path"),
            ("storage",),
            ("environments",),
        )
        what = f"was stored at {before}, is at {after}"
        yield pair.of_setting(ChangeCode.ADDRESS_CHANGED, what, *written)


def _settings(loaded: LoadedContract) -> dict[str, Any]:
    dump = loaded.contract.model_dump(exclude={"transformations": True, "model": {"fields"}})
    dump["links"] = {link["name"]: link for link in dump["links"]}
    dump["retention"] = {key: value for key, value in loaded.retention.items() if key != "level"}
    settings: dict[str, Any] = _with_canonical_sql(dump)
    return {key: value for key, value in settings.items() if not key.startswith("x-")}


def _code(path: Setting) -> ChangeCode | None:
    if path[0] == "links":
        path = (path[0], *path[2:])
    known = (path[:length] for length in (3, 2, 1) if path[:length] in _CODE_OF)
    return _CODE_OF.get(next(known, ()), ChangeCode.SETTING_CHANGED)


def _with_canonical_sql(value: Any, key: str = "") -> Any:
    if isinstance(value, dict):
        return {name: _with_canonical_sql(item, name) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_with_canonical_sql(item) for item in value]
    is_sql = key in _SQL_KEYS and isinstance(value, str)
    return fingerprint_sql(value, DIALECT) if is_sql else value


def _undescribed(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _undescribed(item) for key, item in value.items() if key != "description"}
    return list(map(_undescribed, value)) if isinstance(value, list) else value
