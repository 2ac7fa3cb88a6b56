"""One run that wrote, or tried to write, one table."""

from enum import StrEnum
from typing import Annotated, Any

from msgspec import Struct


class Outcome(StrEnum):
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    RUNNING = "running"  # a stream, whose `finished_at` is when it was last heard from


class RunInput(Struct, frozen=True, omit_defaults=True):
    """A Source or Dataset that a run read, and which version: a hash, or a `Version` id."""

    node: str
    name: str | None = None
    version: str | None = None


class Run(Struct, frozen=True, omit_defaults=True):
    """A finished run. A count that its engine did not report is None, never zero."""

    id: Annotated[str, "The id stamped on its rows."]
    dataset: str
    outcome: Annotated[Outcome, "How it ended."]
    started_at: Annotated[str, "In ISO 8601 and UTC."]
    finished_at: Annotated[str, "In ISO 8601 and UTC."]
    by: Annotated[str | None, "Who ran it."] = None
    job: Annotated[str | None, "The job that it is a run of."] = None
    pipeline_run_id: Annotated[str | None, "Shared by the runs of one pipeline."] = None
    inputs: Annotated[tuple[RunInput, ...], "What it read: `node`, `name` and `version`."] = ()
    rows_read: Annotated[int | None, "Rows in."] = None
    rows_written: Annotated[int | None, "Rows written."] = None
    rows_quarantined: Annotated[int | None, "Rows that failed a rule."] = None
    rows_filtered: Annotated[int | None, "Rows that a filter removed."] = None
    rows_deduplicated: Annotated[int | None, "Rows removed as duplicates."] = None
    rows_in_table: Annotated[int | None, "Rows in the table afterwards."] = None
    rows_removed_by: Annotated[dict[str, int], "The rows that each rule or filter removed."] = {}
    error: Annotated[str | None, "Why it failed."] = None
    details: Annotated[dict[str, Any], "Whatever else it recorded, such as schema changes."] = {}
