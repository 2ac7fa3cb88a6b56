"""The embedded store. In WAL mode, one process syncs while others read a snapshot."""

import re
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import TypeVar
from uuid import uuid4

from msgspec.structs import astuple

from catalog.model.errors import BadInput, Unavailable
from catalog.model.home import make_private
from catalog.store.deadline import Deadline
from catalog.store.encoding import Decoder
from catalog.store.protocol import (
    FORMAT,
    Reader,
    State,
    Write,
)
from catalog.store.sqlite_reader import SqliteReader
from catalog.store.sqlite_schema import NUMBER_THE_NODES, SCHEMA
from catalog.store.upkeep import Condition, Outdated, Rewrite, Versions, check_versions

T = TypeVar("T")

_OLDEST_SUPPORTED = "3.34"  # the first that indexes trigrams
_WRITER_WAIT_SECONDS = 600


class SqliteStore:
    """The embedded store. The first write creates its file; until then it reads as empty."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._idle: list[sqlite3.Connection] = []
        self.when_outdated: Callable[[], None] = lambda: None

    def read(self, question: Callable[[Reader], T], timeout: float | None = None) -> T:
        deadline = Deadline(timeout)
        if not self._path.exists():
            with empty_reader() as empty:
                return question(empty)
        with self._transaction("BEGIN", deadline) as connection:
            return question(SqliteReader(connection, deadline))

    def write(self, plan: Callable[[Reader], tuple[Write, T]]) -> T:
        from catalog.store import sqlite_writes as writes  # A question need not import it.

        no_limit = Deadline(None)
        with self._transaction("BEGIN IMMEDIATE", no_limit) as connection:
            make_private(self._path.parent)  # an earlier release left it open
            reader = SqliteReader(connection, no_limit)
            write, result = plan(reader)
            if writes.is_large(write) and _is_in_wal_mode(connection):
                with self._transaction("BEGIN", no_limit) as before:
                    writes.apply_large(connection, write, before)
            else:
                writes.apply(connection, write, reader)
            connection.execute(
                "UPDATE catalog SET commits = commits + ?, revision = coalesce(?, revision)",
                [write.counted, write.revision],
            )
            connection.execute("COMMIT")
            return result

    def read_once(self, question: Callable[[Reader], T]) -> T:
        return self.read(question)

    def rewrite(
        self, plan: Callable[[Versions, Callable[[Decoder], Reader]], Rewrite | None]
    ) -> None:
        no_limit = Deadline(None)
        with self._transaction("BEGIN IMMEDIATE", no_limit, or_older=True) as connection:
            if rewrite := plan(_versions(connection), partial(SqliteReader, connection, no_limit)):
                _commit(connection, rewrite)

    def replace(self, contents: Callable[[Reader], Rewrite]) -> None:
        no_limit = Deadline(None)
        with self._transaction("BEGIN IMMEDIATE", no_limit, or_older=True) as connection:
            rewrite = contents(SqliteReader(connection, no_limit))
            for table in ("nodes", "edges", "records"):
                connection.execute(f"DELETE FROM {table}")
            _commit(connection, rewrite)

    def condition(self, *, deep: bool = False) -> Condition:
        about = ("SQLite", sqlite3.sqlite_version, _OLDEST_SUPPORTED, str(self._path))
        if not self._path.exists():
            return Condition(*about, FORMAT, [])
        with self._transaction("BEGIN", Deadline(None)) as connection:
            (stored_format,) = connection.execute("PRAGMA user_version").fetchone()
            present = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
            faults = connection.execute("PRAGMA integrity_check(5)").fetchall() if deep else []
        needed = re.findall(r"CREATE INDEX (\w+)", SCHEMA)
        missing = [name for name in needed if name not in present]
        return Condition(*about, stored_format, missing, [f for (f,) in faults if f != "ok"])

    def vacuum(self) -> None:
        """Rewrites the file, so that nothing deleted is left in its free pages or its log."""
        with self._transaction("BEGIN", Deadline(None)) as connection:
            connection.executescript(
                f"{_to_index('optimize')}; VACUUM; PRAGMA wal_checkpoint(TRUNCATE)"
            )

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    @contextmanager
    def _transaction(
        self, begin: str, deadline: Deadline, *, or_older: bool = False
    ) -> Iterator[sqlite3.Connection]:
        with self._errors_explained():
            connection = self._connection()
            try:
                try:
                    self._begin(connection, begin, or_older)
                except Outdated:
                    connection.rollback()
                    self.when_outdated()
                    self._begin(connection, begin, or_older)
                connection.set_progress_handler(deadline.passed, 100_000)
                yield connection
            finally:
                connection.set_progress_handler(None, 0)
                connection.rollback()
                self._idle.append(connection)

    def _connection(self) -> sqlite3.Connection:
        try:
            return self._idle.pop()
        except IndexError:
            if not self._path.exists():
                self._create()
        connection = sqlite3.connect(
            self._path, _WRITER_WAIT_SECONDS, isolation_level=None, check_same_thread=False
        )
        connection.execute("PRAGMA cache_size = -65536")  # KiB
        return connection

    def _create(self) -> None:
        """Built aside and linked into place, so that no process ever sees half a schema."""
        make_private(self._path.parent)
        draft = self._path.with_name(f".{uuid4().hex}.draft")
        try:
            with closing(sqlite3.connect(draft)) as connection:
                connection.executescript(SCHEMA)
            self._path.hardlink_to(draft)
        except FileExistsError:
            pass  # Another process was first.
        except OSError:
            draft.replace(self._path)  # This file system has no hard links.
        finally:
            draft.unlink(missing_ok=True)

    def _begin(self, connection: sqlite3.Connection, begin: str, or_older: bool) -> None:
        connection.execute(begin)
        if not (found := _versions(connection)).format:
            raise BadInput("this is not a lineage catalog", file=self._path)
        check_versions(str(self._path), found, or_older=or_older)

    @contextmanager
    def _errors_explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.DatabaseError, OSError) as error:
            if isinstance(error, sqlite3.ProgrammingError | sqlite3.IntegrityError):
                raise
            raise Unavailable(
                f"The catalog in {self._path} cannot be used: {error}. Nothing was changed."
            ) from error


@contextmanager
def empty_reader(state: State | None = None) -> Iterator[Reader]:
    with closing(sqlite3.connect(":memory:")) as empty:
        empty.executescript(SCHEMA)
        reader = SqliteReader(empty, Deadline(None))
        reader.state = state or reader.state
        yield reader


def _is_in_wal_mode(connection: sqlite3.Connection) -> bool:
    """A copy made by `VACUUM INTO` is not, so that a second connection would block the writer."""
    return connection.execute("PRAGMA journal_mode").fetchall() == [("wal",)]


def _versions(connection: sqlite3.Connection) -> Versions:
    (found,) = connection.execute("PRAGMA user_version").fetchone()
    if found != FORMAT:
        return Versions(found, 0)
    return Versions(found, *connection.execute("SELECT linker FROM catalog").fetchone())


def _commit(connection: sqlite3.Connection, rewrite: Rewrite) -> None:
    from catalog.store.sqlite_writes import apply_unindexed

    if not connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'trigrams'").fetchone():
        for statement in NUMBER_THE_NODES.split(";"):  # A script would commit.
            connection.execute(statement)
    for write in rewrite.writes:
        apply_unindexed(connection, write)
    connection.execute(_to_index("rebuild"))  # It may be what was damaged.
    if _versions(connection).format == 1:
        connection.execute("ALTER TABLE catalog ADD COLUMN linker INTEGER")
    connection.execute(
        "UPDATE catalog SET id = ?, revision = ?, commits = ?, linker = ?",
        (*astuple(rewrite.state), rewrite.versions.linker),
    )
    connection.execute(f"PRAGMA user_version = {rewrite.versions.format}")
    connection.execute("COMMIT")


def _to_index(command: str) -> str:
    return f"INSERT INTO trigrams (trigrams) VALUES ('{command}')"
