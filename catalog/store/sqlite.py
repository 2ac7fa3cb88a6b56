"""The embedded store. In WAL mode, one process syncs while others read a snapshot."""

import re
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import TypeVar
from uuid import uuid4

from msgspec.structs import astuple, replace

from catalog.model.errors import BadInput, Unavailable
from catalog.model.graph import Edge, Node
from catalog.model.home import make_private
from catalog.store import encoding
from catalog.store.deadline import Deadline
from catalog.store.encoding import Decoder, to_json
from catalog.store.protocol import (
    FORMAT,
    LINKER,
    Reader,
    State,
    Write,
)
from catalog.store.search import search_text
from catalog.store.sqlite_reader import SqliteReader
from catalog.store.summary.update import with_summary
from catalog.store.upkeep import Condition, Outdated, Rewrite, Versions, check_versions

T = TypeVar("T")

_OLDEST_SUPPORTED = "3.34"  # the first that indexes trigrams
_WRITER_WAIT_SECONDS = 600
_EACH = "(SELECT value FROM json_each(?))"
# The index of trigrams refers to `number`, as a VACUUM may change a rowid that is no column.
_NODES = """
    CREATE TABLE nodes (
        id TEXT NOT NULL UNIQUE, name_key TEXT, search TEXT, props TEXT, claims TEXT NOT NULL,
        number INTEGER PRIMARY KEY);
    CREATE INDEX nodes_by_name ON nodes (name_key);
    CREATE VIRTUAL TABLE trigrams USING fts5 (
        search, content = nodes, content_rowid = number,
        tokenize = 'trigram case_sensitive 1', detail = none, columnsize = 0)
"""
_NUMBER_THE_NODES = f"""
    ALTER TABLE nodes RENAME TO unnumbered; DROP INDEX IF EXISTS nodes_by_name; {_NODES};
    INSERT INTO nodes SELECT *, NULL FROM unnumbered; DROP TABLE unnumbered
"""
_EDGES_BY_END = "CREATE INDEX edges_by_end ON edges (end, kind, start)"
_BULK = 20_000  # edges
_SCHEMA = f"""
    PRAGMA journal_mode = WAL;
    CREATE TABLE catalog (
        id TEXT NOT NULL, revision INTEGER NOT NULL, commits INTEGER NOT NULL, linker INTEGER);
    {_NODES};
    CREATE TABLE edges (
        start TEXT, kind TEXT, end TEXT, evidence TEXT NOT NULL, PRIMARY KEY (start, kind, end));
    {_EDGES_BY_END};
    CREATE TABLE records (key TEXT PRIMARY KEY, value TEXT NOT NULL);
    INSERT INTO catalog VALUES (lower(hex(randomblob(16))), 0, 0, {LINKER});
    PRAGMA user_version = {FORMAT};
"""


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
        no_limit = Deadline(None)
        with self._transaction("BEGIN IMMEDIATE", no_limit) as connection:
            make_private(self._path.parent)  # an earlier release left it open
            reader = SqliteReader(connection, no_limit)
            write, result = plan(reader)
            _apply(connection, with_summary(reader, _with_search_texts(write)))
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
        needed = re.findall(r"CREATE INDEX (\w+)", _SCHEMA)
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
                connection.executescript(_SCHEMA)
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
        empty.executescript(_SCHEMA)
        reader = SqliteReader(empty, Deadline(None))
        reader.state = state or reader.state
        yield reader


def _versions(connection: sqlite3.Connection) -> Versions:
    (found,) = connection.execute("PRAGMA user_version").fetchone()
    if found != FORMAT:
        return Versions(found, 0)
    return Versions(found, *connection.execute("SELECT linker FROM catalog").fetchone())


def _commit(connection: sqlite3.Connection, rewrite: Rewrite) -> None:
    if not connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'trigrams'").fetchone():
        for statement in _NUMBER_THE_NODES.split(";"):  # A script would commit.
            connection.execute(statement)
    for write in rewrite.writes:
        _apply(connection, _with_search_texts(write), indexed=False)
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


def _with_search_texts(write: Write) -> Write:
    nodes = write.added_nodes + write.changed_nodes
    return replace(write, search_texts={node.id: search_text(node) for node in nodes})


def _apply(connection: sqlite3.Connection, write: Write, *, indexed: bool = True) -> None:
    run = connection.executemany
    run("DELETE FROM edges WHERE start = ? AND kind = ? AND end = ?", write.removed_edges)
    _apply_nodes(connection, write, indexed)
    # Sorting once is cheaper than keeping the index in order, if most of its rows are new.
    is_bulk = len(write.added_edges) > _BULK and len(write.added_edges) > _edges_at_most(connection)
    if is_bulk:
        connection.execute("DROP INDEX IF EXISTS edges_by_end")
    edges = write.added_edges + write.changed_edges
    run("REPLACE INTO edges VALUES (?, ?, ?, ?)", map(_edge_row, edges))
    if is_bulk:
        connection.execute(_EDGES_BY_END)
    records = write.records.items()
    run("DELETE FROM records WHERE key = ?", ((key,) for key, value in records if value is None))
    # In place: REPLACE would append the row, and leave a hole among the records that stay.
    run(
        "INSERT INTO records VALUES (?1, ?2) ON CONFLICT (key) DO UPDATE SET value = ?2",
        (each for each in records if each[1] is not None),
    )


def _edges_at_most(connection: sqlite3.Connection) -> int:
    return int(connection.execute("SELECT coalesce(max(rowid), 0) FROM edges").fetchall()[0][0])


def _apply_nodes(connection: sqlite3.Connection, write: Write, indexed: bool) -> None:
    def index(command: str | None, node_ids: list[str]) -> None:
        """In one statement, as triggers would flush the index for every row."""
        if indexed and node_ids:
            connection.execute(
                f"""INSERT INTO trigrams (trigrams, rowid, search) SELECT ?, number, search
                    FROM nodes WHERE id IN {_EACH} ORDER BY number""",
                (command, to_json(node_ids)),
            )

    texts, changed = write.search_texts, [node.id for node in write.changed_nodes]
    stored = connection.execute(
        f"SELECT id, search FROM nodes WHERE id IN {_EACH}", [to_json(changed)]
    )
    reworded = [each for each, text in stored if text != texts[each]]
    index("delete", write.removed_nodes + reworded)
    connection.executemany("DELETE FROM nodes WHERE id = ?", zip(write.removed_nodes))
    connection.executemany(
        """INSERT INTO nodes VALUES (?1, ?2, ?3, ?4, ?5, NULL) ON CONFLICT (id)
           DO UPDATE SET name_key = ?2, search = ?3, props = ?4, claims = ?5""",
        (_node_row(node, texts[node.id]) for node in write.added_nodes + write.changed_nodes),
    )
    index(None, [node.id for node in write.added_nodes] + reworded)


def _edge_row(edge: Edge) -> tuple[str, ...]:
    return edge.start, str(edge.kind), edge.end, to_json(edge.evidence)  # An enum is slow to bind.


def _node_row(node: Node, searched: str) -> tuple[str, ...]:
    return (
        node.id,
        encoding.name_key(node.name),
        searched,
        to_json(encoding.plain_props(node)),
        to_json(node.claims),
    )
