"""Which files of a home folder are its state, and how to lock them."""

from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path

from duckdb import DuckDBPyConnection

from catalog.model.errors import BadInput
from catalog.model.runs import Outcome
from catalog.service.backup import RESTORING
from ingest_jobs import salts, staging
from ingest_jobs.contracts import folders, stored
from ingest_jobs.entries import PARQUET
from ingest_jobs.ledger import Ledger
from ingest_jobs.sql import Table
from ingest_jobs.warehouse import FILE_NAME, Warehouse

PREFIX = "home/"  # of the home's files in an archive
WAREHOUSE_LOG = f"{FILE_NAME}.wal"  # which must never meet another warehouse
WAREHOUSE_PARTS = (WAREHOUSE_LOG, staging.FOLDER, PARQUET, salts.FILE_NAME, FILE_NAME)

# The embedded store travels as a graph; the rest is scratch space and locks.
_NOT_STATE = (
    *("catalog.sqlite", "catalog.sqlite-*", "work", staging.INCOMING, RESTORING),
    *("*.lock", "*.draft", "*.draft-*", "warehouse.new*", f"{FILE_NAME}.*.tmp", "lost+found"),
)


def is_state(name: str) -> bool:
    """`name` is relative to the home."""
    depth = name.count("/")
    return not any(each.count("/") == depth and fnmatchcase(name, each) for each in _NOT_STATE)


@contextmanager
def locked(home: Path) -> Iterator[DuckDBPyConnection | None]:
    """While this is open no run, of any process, can commit. None: there is no warehouse."""
    warehouse = Warehouse(home)
    if not warehouse.exists():
        yield None
        return
    with warehouse.sandbox() as db:
        yield db


def state_files(home: Path, db: DuckDBPyConnection | None) -> Iterator[str]:
    """Of Spark's folders, only those that a table reads: others come and go with their runs."""
    tops = sorted(path.name for path in home.glob("*") if path.name != PARQUET)
    parquet = [folder for each in spark_tables(db).values() for folder in each] if db else []
    for name in (*tops, *parquet):
        yield from _files_at(home, name)


def spark_tables(db: DuckDBPyConnection) -> dict[Table, list[str]]:
    """The tables that are views of Parquet folders, with those folders."""
    return {
        entry.table: folders.published(entry)
        for entry in Ledger(db).newest()
        if entry.outcome is Outcome.SUCCEEDED
        and folders.published(entry)
        and stored.is_view(db, entry.table)
    }


def point_views_at(home: Path, db: DuckDBPyConnection) -> None:
    """A view names its files by their whole path, which differs in another home."""
    for table, its_folders in spark_tables(db).items():
        db.execute(folders.view_over(table, home, its_folders))


def _files_at(home: Path, name: str) -> Iterator[str]:
    path = home / name
    if not is_state(name):
        return
    if path.is_file():
        yield name
    elif path.is_dir() and not path.parent.resolve().is_relative_to(path.resolve()):
        for child in sorted(path.iterdir()):
            yield from _files_at(home, f"{name}/{child.name}")
    else:
        raise BadInput("is missing, or neither a file nor a folder that can be saved", file=path)
