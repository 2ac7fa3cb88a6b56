"""One run that wrote, or tried to write, one table."""

from enum import StrEnum
from typing import Any

from msgspec import Struct


class Outcome(StrEnum):
    SUCCEEDED = "succeeded"
    FAILED = "failed"


class RunInput(Struct, frozen=True, omit_defaults=True):
    """A Source or Dataset that a run read, and which version: a hash, or a `Version` id."""

    node: str
    name: str | None = None
    version: str | None = None


class Run(Struct, frozen=True, omit_defaults=True):
    """A finished run. A count that its engine did not report is None, never zero."""

    id: str
    dataset: str
    outcome: Outcome
    started_at: str
    finished_at: str
    by: str | None = None
    job: str | None = None
    pipeline_run_id: str | None = None
    inputs: tuple[RunInput, ...] = ()
    rows_read: int | None = None
    rows_written: int | None = None
    rows_quarantined: int | None = None
    rows_filtered: int | None = None
    rows_deduplicated: int | None = None
    rows_in_table: int | None = None
    rows_removed_by: dict[str, int] = {}  # the name of a rule or filter → its rows
    error: str | None = None
    details: dict[str, Any] = {}  # such as "schema_changes"
