"""The warehouse's file. It is open only while in use; threads share it, and processes wait."""

import glob
import os
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import ClassVar, Literal

import duckdb
from duckdb import DuckDBPyConnection
from filelock import FileLock

from catalog.model.errors import BadInput, Refused, Unavailable
from catalog.model.home import make_private
from ingest_jobs import erasure
from ingest_jobs.entries import PARQUET
from ingest_jobs.ledger import Ledger
from ingest_jobs.scratch import Scratch
from ingest_jobs.sql import DATABASE, first_line, literal, quote

# `read` shares the file however it is open. `sandbox` runs a user's SQL, and so insists on the
# connection that can neither write nor reach any file but the tables' own.
Access = Literal["write", "read", "sandbox"]
Notify = Callable[[str], None]

_LOCK_MESSAGES = ("Could not set lock", "being used by another process", "already open in")
_COPY = "_warehouse_copy"
_POLL_SECONDS = 0.05
_QUIET_WAIT_SECONDS = 0.5  # a wait shorter than this is not worth a message
# Half of DuckDB's own, and written one at a time: a CSV file then loads in about a tenth less time
# and a fifth less memory. Sizes that do not divide DuckDB's 122,880 were far slower.
_ROW_GROUP_SIZE = 61_440


class WarehouseBusy(Unavailable):
    """Another process held the file's lock for longer than the caller's timeout."""


class Database:
    """One DuckDB file, as this process holds it."""

    _known: ClassVar[dict[Path, "Database"]] = {}

    @classmethod
    def at(cls, path: Path) -> "Database":
        return cls._known.setdefault(path, cls(path))

    def __init__(self, path: Path) -> None:
        self.path = path
        self.commit_lock = threading.Lock()  # gives entries their sequence in commit order
        self._state = threading.Condition()
        self._root: DuckDBPyConnection | None = None
        self._writable = False
        self._spill = ExitStack()
        self._users: Counter[int] = Counter()
        self._new_schemas: set[str] = set()
        self._table_locks: defaultdict[str, threading.RLock] = defaultdict(threading.RLock)

    @contextmanager
    def connect(
        self, access: Access, notify: Notify, timeout: float | None
    ) -> Iterator[DuckDBPyConnection]:
        thread = threading.get_ident()
        with self._state:
            while self._root and access != "read" and self._writable != (access == "write"):
                if self._users[thread]:
                    raise Refused("The warehouse is in use by a run or a query in this thread.")
                self._state.wait()
            if self._root is None:
                self._writable = access == "write"
                self._root = self._open_when_free(notify, timeout)
            self._users[thread] += 1
        try:
            with self.cursor() as db:
                yield db
        finally:
            self._leave(thread, notify)

    def cursor(self) -> DuckDBPyConnection:
        """Another connection, with a transaction of its own, for a caller that holds one."""
        with self._state:
            assert self._root is not None
            return self._root.cursor().execute(f"USE {DATABASE}")

    def table_lock(self, table_id: str) -> "threading.RLock":
        with self._state:
            return self._table_locks[table_id]

    def create_schema(self, schema: str) -> None:
        """Commits at once, since two open transactions cannot both create one schema."""
        with self._state, self.cursor() as db, suppress(duckdb.CatalogException):
            db.execute(f"CREATE SCHEMA {quote(schema)}")
            self._new_schemas.add(schema)

    def _leave(self, thread: int, notify: Notify) -> None:
        with self._state:
            self._users[thread] -= 1
            if self._root is None or self._users.total():
                return
            root, self._root = self._root, None
            self._users.clear()
            self._state.notify_all()
            with self._spill, root:
                while self._new_schemas:
                    # Succeeds only for the empty schemas that failed runs left behind.
                    with suppress(duckdb.Error):
                        root.execute(f"DROP SCHEMA {quote(self._new_schemas.pop())}")
                try:
                    if self._writable and Ledger(root).due_erasures():
                        erasure.remove_files(self.path, Ledger(root))
                        self._compact(root)
                except (OSError, duckdb.Error) as error:
                    notify(f"Old plain values may remain; run `lineage purge`. {first_line(error)}")

    def _compact(self, root: DuckDBPyConnection) -> None:
        """Replaces the file by a copy, which has none of its free blocks and deleted rows."""
        draft = self._draft()
        try:
            root.execute("CHECKPOINT")
            _attach(root, draft, writable=True, name=_COPY)
            root.execute(f"COPY FROM DATABASE {DATABASE} TO {_COPY}")
            Ledger(root).finish_erasures()
            root.execute("CHECKPOINT")
            # Both stay locked until the old one is closed, so nobody else can write either.
            draft.replace(self.path)
            root.execute(f"DETACH {DATABASE}")
        finally:
            self._draft()

    def _draft(self) -> Path:
        """Where to build a new file, cleared of an earlier attempt."""
        draft = self.path.with_suffix(".new")
        for leftover in (draft, Path(f"{draft}.wal")):
            leftover.unlink(missing_ok=True)
        return draft

    def _open_when_free(self, notify: Notify, timeout: float | None) -> DuckDBPyConnection:
        if not self._writable and not self.path.exists():
            raise Unavailable(f"There is no warehouse at {self.path}. Ingest something first.")
        if self._writable:
            # A run's rows may spill before they are masked, so not into the home folder.
            spill = self._spill.enter_context(Scratch()) / "spill"
        else:
            spill = Path(f"{self.path}.{os.getpid()}.tmp")
        root = _engine(spill)
        try:
            if not self.path.exists():
                self._create(root)
            self._attach_when_free(root, notify, timeout)
            self._prepare(root)
        except BaseException as error:
            root.close()
            self._spill.close()
            if isinstance(error, duckdb.Error):
                raise Unavailable(f"Cannot open {self.path}: {first_line(error)}") from error
            raise
        return root

    def _attach_when_free(
        self, root: DuckDBPyConnection, notify: Notify, timeout: float | None
    ) -> None:
        started, announced = time.monotonic(), False
        while True:
            try:
                file = self.path.stat().st_ino
                _attach(root, self.path, writable=self._writable)
                if self.path.stat().st_ino == file:
                    return
                root.execute(f"USE memory; DETACH {DATABASE}")  # it was replaced meanwhile
            except duckdb.Error as error:
                if not any(message in str(error) for message in _LOCK_MESSAGES):
                    raise
            waited = time.monotonic() - started
            if timeout is not None and waited >= timeout:
                raise WarehouseBusy(f"Another process still holds {self.path} after {timeout:g} s.")
            if waited > _QUIET_WAIT_SECONDS and not announced:
                notify(f"Waiting for another process to release {self.path}")
                announced = True
            time.sleep(_POLL_SECONDS)

    def _prepare(self, root: DuckDBPyConnection) -> None:
        if not Ledger(root).check_format(str(self.path)):
            if not self._writable:
                raise Unavailable(f"{self.path} has no ledger: no run has written to it.")
            Ledger(root).create()
        if self._writable:
            make_private(self.path.parent)
            Ledger(root).migrate()
        else:
            # A view of Parquet files names them as patterns, with any `[` or `*` escaped.
            tables = str(self.path.parent / PARQUET)
            root.execute(
                f"SET allowed_directories = [{literal(tables)}, {literal(glob.escape(tables))}];"
                "SET enable_external_access = false; SET lock_configuration = true"
            )

    def _create(self, root: DuckDBPyConnection) -> None:
        """Builds the file aside, so that neither a kill nor another process finds half of one."""
        try:
            make_private(self.path.parent)
            with FileLock(self.path.with_suffix(".lock")):
                if self.path.exists():
                    return
                draft = self._draft()
                Path(f"{self.path}.wal").unlink(missing_ok=True)
                _attach(root, draft, writable=True)
                Ledger(root).create()
                # Detaching makes a checkpoint too, but keeps quiet if the disk is full.
                root.execute(f"CHECKPOINT; USE memory; DETACH {DATABASE}")
                draft.replace(self.path)
        except (OSError, duckdb.Error) as error:
            raise BadInput(f"cannot create the warehouse: {error}", file=self.path) from error


def _engine(spill: Path) -> DuckDBPyConnection:
    return duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "python_enable_replacements": False,
            "temp_directory": str(spill),
            "write_buffer_row_group_count": 1,
        }
    )


def _attach(db: DuckDBPyConnection, path: Path, *, writable: bool, name: str = DATABASE) -> None:
    access = f"ROW_GROUP_SIZE {_ROW_GROUP_SIZE}" if writable else "READ_ONLY"
    db.execute(
        f"ATTACH {literal(str(path))} AS {name} (TYPE duckdb, {access}); USE {name};"
        "SET GLOBAL TimeZone = 'UTC'"
    )
