"""The warehouse: one DuckDB file with its ledger, and the staged files beside it."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from os import PathLike
from pathlib import Path

from duckdb import DuckDBPyConnection

from catalog.model.errors import BadInput
from ingest_jobs.database import Database, Notify
from ingest_jobs.entries import Entry, FileInput, Input
from ingest_jobs.ledger import Ledger
from ingest_jobs.run import WarehouseRun
from ingest_jobs.sql import Table
from ingest_jobs.staging import StagedFile

FILE_NAME = "warehouse.duckdb"
_TIMEOUT_VARIABLE = "LINEAGE_LOCK_TIMEOUT"


class Warehouse:
    """A home folder's warehouse. It is thread-safe, and holds nothing open between calls.

    While another process has the file, a call waits and says so through `notify`: without limit,
    or for `lock_timeout` seconds (by default, those in `LINEAGE_LOCK_TIMEOUT`).
    `on_recorded` is called for each run that has reached the ledger, in the run's own thread.
    """

    def __init__(
        self,
        home: str | PathLike[str],
        *,
        notify: Notify | None = None,
        lock_timeout: float | None = None,
        on_recorded: Callable[[WarehouseRun], None] | None = None,
    ) -> None:
        self.home = Path(home).resolve()
        self.path = self.home / FILE_NAME
        self.notify = notify or _to_stderr
        self.on_recorded = on_recorded
        self.database = Database.at(self.path)
        self._timeout = _timeout_from_environment() if lock_timeout is None else lock_timeout

    def exists(self) -> bool:
        return self.path.exists()

    def run(
        self,
        table: str | Table,
        *,
        kind: str,
        inputs: Iterable[Input | StagedFile] = (),
        by: str | None = None,
        pipeline_run_id: str | None = None,
    ) -> WarehouseRun:
        """A run that writes `table`, and any others in its schema. Use it in a `with` block."""
        return WarehouseRun(self, Table.parse(table), kind, inputs, by, pipeline_run_id)

    def stage(self, path: str | PathLike[str], format: str | None = None) -> StagedFile:
        """Starts to stage a file that several runs will read. Use it in a `with` block."""
        return StagedFile(self.home, Path(path), format)

    def read(self) -> AbstractContextManager[DuckDBPyConnection]:
        """A connection that sees one state of the warehouse, and no other file."""
        return _snapshot(self.database.connect("read", self.notify, self._timeout))

    def sandbox(self) -> AbstractContextManager[DuckDBPyConnection]:
        """As `read`, for SQL that a user wrote. Waits until no run of this process is writing."""
        return _snapshot(self.database.connect("sandbox", self.notify, self._timeout))

    def write(self) -> AbstractContextManager[DuckDBPyConnection]:
        """A connection outside any run. Holding one keeps the file open across several runs."""
        return self.database.connect("write", self.notify, self._timeout)

    def finish_erasing(self) -> None:
        """Removes what a run that added a mask would have, had it not been killed."""
        if self.exists() and self.is_erasing():
            with self.write():
                pass  # closing the warehouse does it

    def is_erasing(self) -> bool:
        with self.read() as db:
            return bool(Ledger(db).due_erasures())

    def latest(self, table: str | Table) -> Entry | None:
        """A table's last successful run, with its `version`, `columns` and `state`."""
        if not self.exists():
            return None
        with self.read() as db:
            return Ledger(db).latest(Table.parse(table))

    def history(self, table: str | Table) -> list[Entry]:
        """Every run of a table, failed ones too, oldest first."""
        if not self.exists():
            return []
        with self.read() as db:
            return Ledger(db).history(Table.parse(table))

    def live_files(self, table: str | Table) -> dict[str, FileInput]:
        """The files whose rows are in a table now, by hash."""
        if not self.exists():
            return {}
        with self.read() as db:
            return Ledger(db).live_files(Table.parse(table))


@contextmanager
def _snapshot(
    connection: AbstractContextManager[DuckDBPyConnection],
) -> Iterator[DuckDBPyConnection]:
    with connection as db:
        yield db.execute("BEGIN TRANSACTION READ ONLY")


def _to_stderr(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def _timeout_from_environment() -> float | None:
    text = os.environ.get(_TIMEOUT_VARIABLE, "").strip()
    try:
        return float(text) if text else None
    except ValueError:
        raise BadInput(f"{_TIMEOUT_VARIABLE} must be a number of seconds, not '{text}'.") from None
