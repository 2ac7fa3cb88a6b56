"""The embedded store. In WAL mode, one process syncs while others read a snapshot."""

import re
import sqlite3
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from itertools import starmap
from pathlib import Path
from typing import Any, TypeVar
from uuid import uuid4

from msgspec import json
from msgspec.structs import astuple

from catalog.model.errors import BadInput, Unavailable
from catalog.model.graph import Edge, Link, Node
from catalog.model.home import make_private
from catalog.model.kinds import Direction, EdgeKind, NodeKind
from catalog.store import encoding
from catalog.store.deadline import Deadline
from catalog.store.encoding import Decoder, to_json
from catalog.store.protocol import FORMAT, LINKER, Matches, Reader, State, Where, Write
from catalog.store.upkeep import Condition, Outdated, Rewrite, Versions, check_versions

T = TypeVar("T")

_OLDEST_SUPPORTED = "3.31"
_WRITER_WAIT_SECONDS = 600
_SCHEMA = f"""
    PRAGMA journal_mode = WAL;
    CREATE TABLE catalog (
        id TEXT NOT NULL, revision INTEGER NOT NULL, commits INTEGER NOT NULL, linker INTEGER);
    CREATE TABLE nodes (
        id TEXT PRIMARY KEY, name_key TEXT, search TEXT, props TEXT, claims TEXT NOT NULL);
    CREATE INDEX nodes_by_name ON nodes (name_key);
    CREATE TABLE edges (
        start TEXT, kind TEXT, end TEXT, evidence TEXT NOT NULL, PRIMARY KEY (start, kind, end));
    CREATE INDEX edges_by_end ON edges (end, kind, start);
    CREATE TABLE records (key TEXT PRIMARY KEY, value TEXT NOT NULL);
    INSERT INTO catalog VALUES (lower(hex(randomblob(16))), 0, 0, {LINKER});
    PRAGMA user_version = {FORMAT};
"""
_EACH = "(SELECT value FROM json_each(?))"
_NEAR_END = {Direction.DOWNSTREAM: "start", Direction.UPSTREAM: "end"}


class SqliteStore:
    """The file is made by the first write; until then the catalog reads as empty."""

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
            write, result = plan(SqliteReader(connection, no_limit))
            _apply(connection, write)
            connection.execute(
                "UPDATE catalog SET commits = commits + 1, revision = coalesce(?, revision)",
                [write.revision],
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


class SqliteReader:
    def __init__(
        self,
        connection: sqlite3.Connection,
        deadline: Deadline,
        decoder: Decoder = encoding.CURRENT,
    ) -> None:
        self._decoder = decoder
        self._connection = connection
        self._deadline = deadline
        self.state = State(*self._rows("SELECT id, revision, commits FROM catalog")[0])

    def nodes(self, ids: Collection[str]) -> dict[str, Node]:
        rows = self._rows(f"SELECT id, claims FROM nodes WHERE id IN {_EACH}", _array(ids))
        return {node_id: self._decoder.node(node_id, claims) for node_id, claims in rows}

    def ids(self, kind: NodeKind) -> list[str]:
        return self._column("SELECT id FROM nodes WHERE id GLOB ?", f"{kind.prefix}*")

    def named(self, name: str) -> list[str]:
        return self._column("SELECT id FROM nodes WHERE name_key = ?", encoding.name_key(name))

    def having(self, ids: Collection[str], where: Where) -> list[str]:
        tests = f" AND json_extract(props, ?) IN {_EACH}" * len(where)
        values = [each for key in where for each in (f"$.{key}", _array(where[key]))]
        return self._column(
            f"SELECT id FROM nodes WHERE id IN {_EACH}{tests}", _array(ids), *values
        )

    def links(
        self, ids: Collection[str], kinds: Collection[EdgeKind], direction: Direction
    ) -> list[Link]:
        return encoding.links(self._leading_on("start, kind, end", ids, kinds, direction))

    def edges(
        self, ids: Collection[str], kinds: Collection[EdgeKind], direction: Direction
    ) -> list[Edge]:
        rows = self._leading_on("start, kind, end, evidence", ids, kinds, direction)
        return list(starmap(self._decoder.edge, rows))

    def edges_at(self, links: Collection[Link]) -> dict[Link, Edge]:
        rows = self._rows(
            """SELECT start, kind, end, evidence FROM json_each(?) AS link CROSS JOIN edges
               ON start = json_extract(link.value, '$[0]')
               AND kind = json_extract(link.value, '$[1]')
               AND end = json_extract(link.value, '$[2]')""",
            _array(links),
        )
        return {edge.link: edge for edge in starmap(self._decoder.edge, rows)}

    def dead_ends(
        self, ids: Collection[str], kinds: Collection[EdgeKind], direction: Direction
    ) -> list[str]:
        return self._column(
            f"""SELECT id FROM nodes WHERE id IN {_EACH} AND NOT EXISTS (
                SELECT 1 FROM edges WHERE {_NEAR_END[direction]} = id AND +kind IN {_EACH})""",
            _array(ids),
            _array(kinds),
        )

    def walk(
        self, starts: Collection[str], kinds: Collection[EdgeKind], direction: Direction
    ) -> dict[str, dict[str, int]]:
        near, far = _NEAR_END[direction], _NEAR_END[direction.opposite]
        step = (
            f"SELECT json_group_array({far}) FROM edges "
            f"WHERE {near} IN {_EACH} AND +kind IN {_EACH}"
        )
        wanted = _array(kinds)

        def distances(start: str) -> dict[str, int]:
            depths, frontier, depth = {start: 0}, {start}, 0
            while frontier:
                depth += 1
                (reached,) = self._column(step, _array(frontier), wanted)
                frontier = set(json.decode(reached)).difference(depths)
                depths |= dict.fromkeys(frontier, depth)
            del depths[start]
            return depths

        return {start: distances(start) for start in starts}

    def search(self, text: str, kinds: Sequence[NodeKind], offset: int, limit: int) -> Matches:
        words = encoding.search_words(text)
        ranked = self._column(
            """SELECT id FROM (
                    SELECT id, name_key, instr(?1, substr(id, 1, instr(id, ':'))) AS kind_order
                    FROM nodes WHERE instr(search, ?3) AND NOT EXISTS (
                        SELECT 1 FROM json_each(?4) WHERE NOT instr(search, value)))
                WHERE kind_order
                ORDER BY name_key != ?2, NOT instr(name_key, ?3), kind_order,
                         instr(name_key, ?2) != 1, id""",
            "".join(kind.prefix for kind in kinds),
            encoding.name_key(text.strip()),
            words[0],
            _array(words),
        )
        return Matches(len(ranked), ranked[offset : offset + limit])

    def records(self, keys: Collection[str]) -> dict[str, str]:
        return dict(
            self._rows(f"SELECT key, value FROM records WHERE key IN {_EACH}", _array(keys))
        )

    def scan(
        self, low: str, high: str, limit: int | None = None, reverse: bool = False
    ) -> list[tuple[str, str]]:
        order = "DESC" if reverse else "ASC"
        return self._rows(
            "SELECT key, value FROM records WHERE key >= ? AND key < ? "
            f"ORDER BY key {order} LIMIT ?",
            low,
            high,
            -1 if limit is None else limit,
        )

    def _leading_on(
        self, columns: str, ids: Collection[str], kinds: Collection[EdgeKind], direction: Direction
    ) -> list[Any]:
        # The plus keeps SQLite from seeking once for every pair of node and kind.
        return self._rows(
            f"SELECT {columns} FROM edges WHERE {_NEAR_END[direction]} IN {_EACH} "
            f"AND +kind IN {_EACH}",
            _array(ids),
            _array(kinds),
        )

    def _column(self, sql: str, *parameters: object) -> list[str]:
        return [value for (value,) in self._rows(sql, *parameters)]

    def _rows(self, sql: str, *parameters: object) -> list[Any]:
        self._deadline.remaining()
        try:
            return self._connection.execute(sql, parameters).fetchall()
        except sqlite3.OperationalError:
            self._deadline.remaining()  # An interrupted statement is a timeout, not an outage.
            raise


@contextmanager
def empty_reader() -> Iterator[Reader]:
    with closing(sqlite3.connect(":memory:")) as empty:
        empty.executescript(_SCHEMA)
        yield SqliteReader(empty, Deadline(None))


def _array(values: Collection[object]) -> str:
    return to_json(list(values))


def _versions(connection: sqlite3.Connection) -> Versions:
    (found,) = connection.execute("PRAGMA user_version").fetchone()
    if found != FORMAT:
        return Versions(found, 0)
    return Versions(found, *connection.execute("SELECT linker FROM catalog").fetchone())


def _commit(connection: sqlite3.Connection, rewrite: Rewrite) -> None:
    for write in rewrite.writes:
        _apply(connection, write)
    if _versions(connection).format == 1:
        connection.execute("ALTER TABLE catalog ADD COLUMN linker INTEGER")
    connection.execute(
        "UPDATE catalog SET id = ?, revision = ?, commits = ?, linker = ?",
        (*astuple(rewrite.state), rewrite.versions.linker),
    )
    connection.execute(f"PRAGMA user_version = {rewrite.versions.format}")
    connection.execute("COMMIT")


def _apply(connection: sqlite3.Connection, write: Write) -> None:
    run = connection.executemany
    run("DELETE FROM edges WHERE start = ? AND kind = ? AND end = ?", write.removed_edges)
    run("DELETE FROM nodes WHERE id = ?", zip(write.removed_nodes))
    run(
        "REPLACE INTO nodes VALUES (?, ?, ?, ?, ?)",
        map(_node_row, write.added_nodes + write.changed_nodes),
    )
    run(
        "REPLACE INTO edges VALUES (?, ?, ?, ?)",
        ((*edge.link, to_json(edge.evidence)) for edge in write.added_edges + write.changed_edges),
    )
    records = write.records.items()
    run("DELETE FROM records WHERE key = ?", ((key,) for key, value in records if value is None))
    run("REPLACE INTO records VALUES (?, ?)", (each for each in records if each[1] is not None))


def _node_row(node: Node) -> tuple[str, ...]:
    return (
        node.id,
        encoding.name_key(node.name),
        encoding.search_text(node),
        to_json(encoding.plain_props(node)),
        to_json(node.claims),
    )
