"""The tables that dlt leaves in the scratch folder."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from duckdb import DuckDBPyConnection

from ingest_jobs.files.extract import path_literal


@dataclass(frozen=True)
class ScratchTable:
    name: str
    files: Sequence[Path]

    @property
    def sql(self) -> str:
        files = ", ".join(map(path_literal, self.files))
        return f"read_parquet([{files}], union_by_name = true, hive_partitioning = false)"

    def columns(self, db: DuckDBPyConnection) -> dict[str, str]:
        described = db.execute(f"DESCRIBE FROM {self.sql}").fetchall()
        return {name: type_ for name, type_, *_ in described}


def parent_of(table: str, tables: Iterable[str]) -> str | None:
    """dlt names a child table after its parent, as `playlists__items`."""
    return max((each for each in tables if table.startswith(f"{each}__")), key=len, default=None)


def root_of(table: str) -> str:
    return table.partition("__")[0]


def own_columns(columns: dict[str, str]) -> dict[str, str]:
    """The columns that came from the export. All that we and dlt add start with `_`."""
    return {name: type_ for name, type_ in columns.items() if not name.startswith("_")}
