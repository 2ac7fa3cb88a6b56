"""Where and how a contract's rows are written, and what becomes of the rejected ones."""

from collections.abc import Mapping
from typing import Any, ClassVar

from catalog.olc.block import Block, Keyword, Many, spelled


class UnknownMember(Block):
    shorthand = "enabled"

    enabled: bool = True
    surrogate_key_value: str = "-1"
    default_values: Mapping[str, Any] = {}


class Scd2(Block):
    """A slowly changing dimension. A column whose name is set to "" is not written."""

    surrogate_key: str = "_sk"
    surrogate_key_strategy: Keyword = "hash"
    timestamp_field: str | None = None
    change_date_field: str | None = None
    track_columns: Many[str] = ()
    effective_from_field: str = "effective_from"
    effective_to_field: str = "effective_to"
    current_flag_field: str = "is_current"
    version_column: str = "_version"
    change_reason_column: str = "_change_reason"
    effective_from_default: str = spelled(
        "effective_from_default",
        "start_date_default",
        "default_effective_from",
        default="1900-01-01",
    )
    effective_to_default: str = spelled(
        "effective_to_default", "end_date_default", default="9999-12-31"
    )
    unknown_member: UnknownMember | None = None
    merge_dedup_guard: bool = False


class Fact(Block):
    type: Keyword
    milestone_dates: Many[str] = ()


class Materialization(Block):
    choices: ClassVar = {"strategy": ("append", "overwrite", "merge", "scd2")}

    strategy: Keyword = "append"
    partition_by: Many[str] = ()
    cluster_by: Many[str] = ()
    reprocess_policy: Keyword = "overwrite_partition"
    reprocess_date_column: str | None = None
    target_path: str | None = None
    format: Keyword | None = None
    location: str | None = None
    scd2: Scd2 | None = None
    fact: Fact | None = None
    soft_delete_column: str | None = None
    soft_delete_value: Any = True
    soft_delete_time_column: str | None = None
    soft_delete_reason_column: str | None = None
    table_properties: Mapping[str, Any] = {}
    compaction: Mapping[str, Any] = {}
    unknown_member: UnknownMember | None = None
    merge_dedup_guard: bool = False


class SchemaPolicy(Block):
    choices: ClassVar = {
        "evolution": ("strict", "append", "merge", "overwrite", "compatible", "allow", "all"),
        "unknown_fields": ("quarantine", "drop", "allow"),
    }

    evolution: Keyword = "allow"
    unknown_fields: Keyword = "allow"


class PostIngestion(Block):
    choices: ClassVar = {"action": ("retain", "delete", "archive")}

    action: Keyword = "retain"
    cleanup_is_blocking: bool = False
    archive_path: str | None = None
    retry_orphaned_files: bool | None = None


class Server(Block):
    choices: ClassVar = {"mode": ("validate", "ingest")}

    type: Keyword | None = None
    path: str | None = None
    format: Keyword = "parquet"
    mode: Keyword = "validate"
    cast_to_string: bool = False
    schema_policy: SchemaPolicy | None = None
    post_ingestion: PostIngestion | None = None


class Environment(Block):
    """What one environment changes in a contract's `server`."""

    path: str | None = None
    format: Keyword | None = None


class Quarantine(Block):
    enabled: bool = True
    target: str | None = None
    table: str | None = None
    location: str | None = None
    include_error_reason: bool = True
    fail_on_quarantine: bool = False
    format: Keyword | None = None
    write_mode: Keyword = spelled("write_mode", "mode", default="append")
    notifications: Many[Mapping[str, Any]] = ()
    notifications_enabled: bool = True
    strict_notifications: bool = True
