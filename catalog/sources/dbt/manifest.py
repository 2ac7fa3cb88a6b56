"""The parts of a manifest that the catalog uses, in every spelling from dbt 0.19 on."""

import re
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Struct, field

from catalog.model.errors import BadInput, Unsupported
from catalog.model.secrets import redact
from catalog.model.text import json_values
from catalog.sources import json_text

T = TypeVar("T")

MAX_BYTES = 1 << 30
NEWEST_VERSION = 12

_FUSION_VERSION = 20  # what previews of dbt Fusion call a manifest of version 12
_LOADING = (
    *("unique_key", "strategy", "updated_at", "check_cols"),
    *("hard_deletes", "invalidate_hard_deletes", "incremental_strategy"),
    *("merge_update_columns", "merge_exclude_columns", "event_time", "lookback"),
)
_SCHEMA_URL = re.compile(r"/dbt/([\w-]+)/v(\d{1,6})\.json$")


class Config(Struct):
    enabled: bool | None = None
    materialized: str | None = None
    group: str | None = None
    meta: dict[str, Any] | None = None
    tags: list[str] | str | None = None

    # How a snapshot or an incremental model is loaded.
    unique_key: Any = None
    strategy: Any = None
    updated_at: Any = None
    check_cols: Any = None
    hard_deletes: Any = None
    invalidate_hard_deletes: Any = None
    snapshot_meta_column_names: dict[str, str | None] | None = None
    incremental_strategy: Any = None
    merge_update_columns: Any = None
    merge_exclude_columns: Any = None
    event_time: Any = None
    lookback: Any = None
    incremental_predicates: Any = None
    sql_header: Any = None
    pre_hook: Any = field(default=None, name="pre-hook")
    post_hook: Any = field(default=None, name="post-hook")

    @property
    def other_sql(self) -> list[str]:
        """What runs with the model's query, and so can change its rows."""
        parts = (self.incremental_predicates, self.sql_header, self.pre_hook, self.post_hook)
        items = (e for part in parts if part for e in (part if isinstance(part, list) else [part]))
        return [str(each.get("sql") if isinstance(each, dict) else each) for each in items]

    @property
    def loading(self) -> dict[str, Any]:
        """The settings that decide, as the SQL does, which rows the table ends up with."""
        return {key: value for key in _LOADING if (value := getattr(self, key))}


class Documented(Struct, kw_only=True):
    name: str
    description: str | None = None
    meta: dict[str, Any] | None = None
    tags: list[str] | None = None
    config: Config | None = None

    @property
    def settings(self) -> dict[str, Any]:
        """`meta`, which dbt 1.10 moved into `config`."""
        return ((self.config and self.config.meta) or {}) | (self.meta or {})

    @property
    def all_tags(self) -> list[str]:
        more = (self.config and self.config.tags) or []
        return sorted({*(self.tags or ()), *([more] if isinstance(more, str) else more)})


class Column(Documented, kw_only=True):
    data_type: str | None = None


class Owner(Struct):
    name: str | None = None
    email: str | list[str] | None = None
    slack: Any = None


class Period(Struct):
    count: float | None = None
    period: str | None = None


class FreshnessLimits(Struct):
    warn_after: Period | None = None
    error_after: Period | None = None


class Checksum(Struct):
    checksum: str | None = None


class DependsOn(Struct):
    nodes: list[str] | None = None


class Resource(Documented, kw_only=True):
    """Anything with a `unique_id`: a model, a source, an exposure, a group and so on."""

    unique_id: str
    package_name: str | None = None
    original_file_path: str | None = None
    depends_on: DependsOn | None = None
    group: str | None = None

    database: str | None = None
    schema: str | None = None
    relation_name: str | None = None
    alias: str | None = None
    identifier: str | None = None
    version: str | int | float | None = None
    columns: dict[str, Column] | None = None
    source_name: str | None = None
    source_meta: dict[str, Any] | None = None
    freshness: FreshnessLimits | None = None
    deprecation_date: str | None = None
    checksum: Checksum | None = None
    unrendered_config: dict[str, Any] | None = None
    unrendered_database: str | None = None
    unrendered_schema: str | None = None

    attached_node: str | None = None  # these two of a test
    column_name: str | None = None

    language: str | None = None
    raw_code: str | None = None
    compiled_code: str | None = None
    raw_sql: str | None = None  # these two before dbt 1.3
    compiled_sql: str | None = None

    type: str | None = None
    label: str | None = None
    url: str | None = None
    owner: Owner | None = None

    @property
    def kind(self) -> str:
        return self.unique_id.partition(".")[0]

    @property
    def parents(self) -> list[str]:
        return list(dict.fromkeys((self.depends_on and self.depends_on.nodes) or ()))

    @property
    def enabled(self) -> bool:
        return not self.config or self.config.enabled is not False

    @property
    def ephemeral(self) -> bool:
        return bool(self.config and self.config.materialized == "ephemeral")

    @property
    def table(self) -> str:
        return self.identifier or self.alias or self.name

    @property
    def relation(self) -> tuple[str, ...]:
        """The name by which compiled SQL reads it. Some databases have no `database`."""
        if self.ephemeral:
            return (f"__dbt__cte__{self.table}",)
        return tuple(filter(None, (self.database, self.schema, self.table)))


Resources = dict[str, Resource] | None


class Metadata(Struct):
    dbt_schema_version: str = ""
    adapter_type: str | None = None
    generated_at: str | None = None
    invocation_id: str | None = None


class _Header(Struct):
    metadata: Metadata = field(default_factory=Metadata)


class Manifest(Struct):
    metadata: Metadata
    nodes: dict[str, Resource]
    sources: Resources = None
    exposures: Resources = None
    metrics: Resources = None
    semantic_models: Resources = None
    saved_queries: Resources = None
    functions: Resources = None
    unit_tests: Resources = None
    groups: Resources = None
    disabled: dict[str, list[Resource]] | list[Resource] | None = None

    def resources(self) -> dict[str, Resource]:
        """All that are enabled, by id, but for groups."""
        return {each.unique_id: each for each in self._listed() if each.enabled}

    def switched_off(self) -> list[Resource]:
        off = self.disabled or []
        listed = [each for same in off.values() for each in same] if isinstance(off, dict) else off
        return [*listed, *(each for each in self._listed() if not each.enabled)]

    def _listed(self) -> list[Resource]:
        readers = (self.exposures, self.metrics, self.semantic_models, self.saved_queries)
        parts = (self.nodes, self.sources, *readers, self.functions, self.unit_tests)
        return [part[key] for part in parts if part for key in sorted(part)]


def load_manifest(path: Path) -> Manifest:
    text = json_text.read_text(path, MAX_BYTES)
    if not text or text.isspace():
        raise BadInput("not a dbt manifest: the file is empty", file=path)
    _check_version(decoded(text, _Header, path).metadata, path)
    return decoded(text, Manifest, path)


def decoded(text: str, type_: type[T], path: Path, what: str = "a dbt manifest") -> T:
    try:
        try:
            return msgspec.json.decode(text, type=type_)
        except msgspec.ValidationError:
            raise
        except (msgspec.DecodeError, RecursionError, UnicodeError):
            # The slower parser names the line, and takes the NaN that Python lets dbt write.
            values = [value for _, value in json_values(text, str(path))]
            return msgspec.convert(values[0] if len(values) == 1 else values, type_)
    except msgspec.ValidationError as error:
        raise BadInput(f"not {what}: {redact(str(error))}", file=path) from None


def _check_version(metadata: Metadata, path: Path) -> None:
    schema = _SCHEMA_URL.search(metadata.dbt_schema_version)
    if schema is None:
        raise BadInput("not a dbt manifest: it has no metadata.dbt_schema_version", file=path)
    if schema[1] != "manifest":
        raise BadInput(f"this is dbt's {schema[1]} file; give manifest.json", file=path)
    if NEWEST_VERSION < int(schema[2]) != _FUSION_VERSION:
        raise Unsupported(
            f"{path} is a manifest of version {schema[2]}, and this release reads up to "
            f"version {NEWEST_VERSION}. Nothing was changed."
        )
