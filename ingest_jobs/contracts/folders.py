"""The Parquet folders behind the tables that Spark wrote. Each belongs to one run."""

import glob
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from catalog.model import ids
from ingest_jobs.entries import PARQUET, Entry
from ingest_jobs.sql import Table, literal

_ABANDONED_AFTER_SECONDS = 24 * 3600


def folder_for(table: Table, run_id: str) -> str:
    """Relative to the home folder, as the ledger records it."""
    return f"{PARQUET}/{quote(ids.key_of(table.id), safe='').replace('%', '~')}/{run_id}"


def published(entry: Entry | None) -> list[str]:
    """The folders that hold a table's rows. There are none if DuckDB wrote it last."""
    return list(entry.state.get("folders", [])) if entry else []


def view_over(table: Table, home: Path, folders: Iterable[str]) -> str:
    """The statement that shows these folders' rows as the table."""
    files = (file for folder in folders for file in sorted((home / folder).glob("*.parquet")))
    listed = ", ".join(literal(glob.escape(str(file))) for file in files)
    return (
        f"CREATE OR REPLACE VIEW {table.sql} AS "
        f"SELECT * FROM read_parquet([{listed}], hive_partitioning = false)"
    )


def all_of(home: Path, table: Table) -> list[str]:
    """Every folder that a run of a table has left, whether it holds the table's rows or not."""
    parent = Path(folder_for(table, "run")).parent
    return [(parent / each.name).as_posix() for each in (home / parent).glob("*")]


def tidy(home: Path, before: Entry | None, after: Entry) -> None:
    """Removes the folders that a commit has replaced, and those that killed runs left."""
    live = {home / folder for folder in published(after)}
    replaced = {home / folder for folder in published(before)}
    for folder in (home / folder_for(after.table, after.run_id)).parent.glob("*"):
        with suppress(OSError):
            abandoned = time.time() - folder.stat().st_mtime > _ABANDONED_AFTER_SECONDS
            if folder not in live and (abandoned or folder in replaced):
                shutil.rmtree(folder)
