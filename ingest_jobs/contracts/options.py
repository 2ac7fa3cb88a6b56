"""What a caller may choose for a contract's run, and what it gets back."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ingest_jobs.entries import Counts, Entry
from ingest_jobs.sql import Table

EngineName = Literal["duckdb", "spark"]
OUTDATED = "The contract has changed under its earlier rows; --full-refresh rebuilds them."


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    engine: EngineName = "duckdb"
    input: Path | None = None  # a file, folder or glob to read instead of the contract's source
    landing_root: Path | None = None  # a local folder that stands for `storage.landing_root`
    full_refresh: bool = False  # read everything, and replace the table and its quarantine
    pipeline_run_id: str | None = None
    by: str | None = None


@dataclass(frozen=True, kw_only=True)
class RunResult:
    """A run that did not fail. If `skipped` gives a reason, it wrote nothing and has no entry."""

    table: Table
    run_id: str
    counts: Counts
    entry: Entry | None = None
    skipped: str | None = None
    outdated: bool = False  # whether it has rows that an earlier version of the contract made
    quarantine: Table | None = None  # where this run's rejected rows are
    failed_dataset_rules: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    @property
    def changed(self) -> bool:
        """Whether the table's content differs from what it was."""
        return self.entry is not None and self.entry.changed
