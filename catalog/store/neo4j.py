"""The Neo4j store.

Neo4j shows a commit to readers while it is still being applied, so one transaction does not make
a sync atomic to them. Locks are held until a commit is complete, though. A writer therefore
counts up the catalog node as its last step, and a reader takes that node's lock for a moment
before and after it reads: if the count is the same, no commit overlapped the read. Readers wait
only while a commit is being applied, and a killed writer leaves nothing to clean up.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from time import monotonic, sleep
from typing import Any, LiteralString, TypeVar
from uuid import uuid4

import neo4j
from msgspec.structs import asdict, replace
from neo4j import exceptions

from catalog.model.errors import BadInput, Unavailable
from catalog.model.secrets import redact
from catalog.store import encoding
from catalog.store.collections import MARKS
from catalog.store.contents import is_empty
from catalog.store.deadline import Deadline
from catalog.store.encoding import Decoder
from catalog.store.neo4j_reader import Neo4jReader, RunStatement, link_row
from catalog.store.neo4j_rows import edge_rows, mark_row, node_row
from catalog.store.protocol import Reader, State, Write
from catalog.store.sqlite import empty_reader
from catalog.store.statements import names_in, statement, then_state
from catalog.store.summary.update import summarized
from catalog.store.upkeep import (
    CURRENT_VERSIONS,
    Condition,
    Outdated,
    Rewrite,
    Versions,
    check_versions,
)

T = TypeVar("T")

_OLDEST_SUPPORTED = "5.26"  # the first with labels and types as parameters
_INDEX_NAME = re.compile(r"(\w+) IF NOT EXISTS")
_BATCH = 10_000
_MARK = f"{MARKS.name}\t"
_UNLOCKED_ATTEMPTS = 3
_OFTEN_LAST = ("read/nodes", "read/edges_", "read/survey_")
_RETRY_DELAYS = (0.05, 0.2, 0.5, 1, 2, 4, 8, 8)  # seconds; enough for a cluster to elect a leader
_RETRY_SECONDS = 30
_BUSY_SECONDS = 0.25
_NO_LIMIT = Deadline(None)
_CONNECTION_LOST = (exceptions.ServiceUnavailable, exceptions.SessionExpired)


class Neo4jStore:
    """Touches only nodes with a label that starts with `Lineage`, and the edges between them."""

    def __init__(
        self, uri: str, username: str, password: str | None, database: str | None = None
    ) -> None:
        self._where = redact(uri)
        self._database = database
        self.when_outdated: Callable[[], None] = lambda: None
        self._last_state: State | None = None
        self._settled_at: float | None = None  # when two looks in a row last agreed
        self._readers: set[object] = set()  # one for each read under way
        try:
            if not uri.startswith(("bolt", "neo4j")):
                raise ValueError
            self._driver = neo4j.GraphDatabase.driver(
                uri,
                auth=(username, password) if password else None,
                connection_timeout=10,
                notifications_min_severity="OFF",
                telemetry_disabled=True,
            )
        except (exceptions.ConfigurationError, ValueError):
            cause = f"NEO4J_URI should look like bolt://host:7687, not '{self._where}'"
            raise BadInput(cause) from None

    def read(self, question: Callable[[Reader], T], timeout: float | None = None) -> T:
        deadline = Deadline(timeout)
        self._readers.add(reader := object())
        try:
            return self._retried(partial(self._read, question, deadline), deadline)
        finally:
            self._readers.remove(reader)

    def write(self, plan: Callable[[Reader], tuple[Write, T]]) -> T:
        def work(run: RunStatement, _: Versions, state: State) -> T:
            with _reader_for_writing(run, state) as reader:
                write, result = plan(reader)
                write = replace(write, records=write.records | summarized(reader, write))
            _apply(run, write)
            if write.counted:
                run("write/finish", revision=write.revision)
            return result

        return self._retried(partial(self._as_only_writer, work))

    def read_once(self, question: Callable[[Reader], T]) -> T:
        def work(run: RunStatement, _: Versions, state: State) -> T:
            with self._errors_explained(_NO_LIMIT):  # Explained, it is not retried.
                return question(Neo4jReader(run, state))

        return self._retried(partial(self._as_only_writer, work))

    def rewrite(
        self, plan: Callable[[Versions, Callable[[Decoder], Reader]], Rewrite | None]
    ) -> None:
        def work(run: RunStatement, versions: Versions, state: State) -> None:
            if rewrite := plan(versions, partial(Neo4jReader, run, state)):
                _finish(run, rewrite)

        self._retried(partial(self._as_only_writer, work, or_older=True))

    def replace(self, contents: Callable[[Reader], Rewrite]) -> None:
        def work(run: RunStatement, _: Versions, state: State) -> None:
            rewrite = contents(Neo4jReader(run, state))
            (ids,) = run("admin/clear_edges", kinds=list(encoding.EDGE_KINDS))
            run("admin/clear_records")
            _apply(run, Write(removed_nodes=ids))
            _finish(run, rewrite)

        self._retried(partial(self._as_only_writer, work, or_older=True))

    def condition(self, *, deep: bool = False) -> Condition:
        return self._retried(self._condition)

    def close(self) -> None:
        self._driver.close()

    def _read(
        self, question: Callable[[Reader], T], deadline: Deadline, session: neo4j.Session
    ) -> T:
        run = _auto_commit(session, deadline)
        state = self._probable_state() or self._open(run)
        for _ in range(_UNLOCKED_ATTEMPTS):
            before, watched = state, _Watched(self, session, deadline, state)
            try:
                answer = question(Neo4jReader(watched, before))
            except _Overtaken:
                state = self._open(run, watched.last_look)
            except Exception:
                # A read that a commit overlapped can fail in any way.
                if (state := self._open(run)) == before:
                    raise
            else:
                if (state := self._open(run, watched.last_look)) == before:
                    return answer
        # Writers keep overtaking this question, so hold their commits back for its length.
        with session.begin_transaction(timeout=deadline.remaining()) as transaction:
            run = _within(transaction, deadline)
            return question(Neo4jReader(run, self._state(run)))

    def _as_only_writer(
        self,
        work: Callable[[RunStatement, Versions, State], T],
        session: neo4j.Session,
        *,
        or_older: bool = False,
    ) -> T:
        """Does the work in one transaction, which no other writer overlaps."""
        self._open(_auto_commit(session, _NO_LIMIT), or_older=or_older)
        with session.begin_transaction() as transaction:
            run = _within(transaction, _NO_LIMIT)
            found = run("write/begin")
            result = work(run, Versions(*found[:2]), self._checked(found, or_older))
            self._settled_at = None
            transaction.commit()
            return result

    def _condition(self, session: neo4j.Session) -> Condition:
        run = _auto_commit(session, _NO_LIMIT)
        self._open(run)
        version, edition = run("admin/version")
        (present,) = run("admin/indexes")
        stored_format = run("read/state")[0]
        needed = _INDEX_NAME.findall("".join(map(statement, names_in("schema"))))
        missing = [name for name in needed if name not in present]
        return Condition(
            f"Neo4j {edition}", version, _OLDEST_SUPPORTED, self._where, stored_format, missing
        )

    def _open(
        self, run: RunStatement, found: Sequence[Any] | None = None, *, or_older: bool = False
    ) -> State:
        """The current state, after setting up or upgrading a catalog that needs it."""
        found = found or run("read/state")
        if found is None:
            for name in names_in("schema"):
                _create(run, name)
            run("write/create_catalog", catalog=uuid4().hex, **CURRENT_VERSIONS._asdict())
            return self._state(run)
        try:
            state = self._checked(found, or_older)
        except Outdated:
            self.when_outdated()
            state = self._state(run)
        self._settled_at = monotonic() if state == self._last_state else None
        self._last_state = state
        return state

    def _probable_state(self) -> State | None:
        """An optimistic read: assumes the last state read, which is checked afterwards."""
        settled_at = self._settled_at
        return self._last_state if settled_at and monotonic() - settled_at < _BUSY_SECONDS else None

    def _state(self, run: RunStatement) -> State:
        return self._checked(run("read/state"))

    def _checked(self, found: Sequence[Any], or_older: bool = False) -> State:
        check_versions(f"The catalog at {self._where}", Versions(*found[:2]), or_older=or_older)
        return State(*found[2:])

    def _retried(self, work: Callable[[neo4j.Session], T], deadline: Deadline = _NO_LIMIT) -> T:
        """Retries work that a deadlock or a change of leader has rolled back.

        The driver does so only in managed transactions, which would cost a read two more round
        trips, and would take half a minute to say that a server is down.
        """
        give_up_at = monotonic() + _RETRY_SECONDS
        with self._errors_explained(deadline):
            for attempt, delay in enumerate(_RETRY_DELAYS):
                try:
                    with self._driver.session(database=self._database) as session:
                        return work(session)
                except (exceptions.Neo4jError, exceptions.DriverError) as error:
                    if not _may_pass(error, attempt) or monotonic() > give_up_at:
                        raise
                sleep(min(delay, deadline.remaining() or delay))
            with self._driver.session(database=self._database) as session:
                return work(session)

    @contextmanager
    def _errors_explained(self, deadline: Deadline) -> Iterator[None]:
        where = f"Neo4j at {self._where}"
        try:
            yield
        except exceptions.AuthError as error:
            raise Unavailable(
                f"{where} refused the login. Check NEO4J_USERNAME and NEO4J_PASSWORD."
            ) from error
        except exceptions.IncompleteCommit as error:
            raise Unavailable(
                f"The connection to {where} broke during a commit. The change was made in full "
                "or not at all; it is safe to run the command again."
            ) from error
        except _CONNECTION_LOST as error:
            raise Unavailable(
                f"{where} cannot be reached. Check that it is running, and NEO4J_URI. "
                "Nothing was changed."
            ) from error
        except (exceptions.Neo4jError, exceptions.DriverError) as error:
            if deadline.passed():
                raise deadline.error() from error
            from_server = isinstance(error, exceptions.Neo4jError) and error.message
            cause = redact(from_server or str(error))
            raise Unavailable(f"{where} failed: {cause} Nothing was changed.") from error


class _Overtaken(BaseException):
    """Not an Exception, which GraphQL would note against one field before it carried on."""


class _Watched:
    """Stops a question as soon as a commit is known to have overtaken it.

    A reader that is alone fetches the state along with the reads that most questions end with,
    which saves a round trip if no statement follows. Several would only queue for its lock.
    """

    def __init__(
        self, store: Neo4jStore, session: neo4j.Session, deadline: Deadline, assumed: State
    ) -> None:
        self._store = store
        self._run = _auto_commit(session, deadline)
        self._run_and_look = _auto_commit(session, deadline, then_state)
        self._assumed = assumed
        self.last_look: Sequence[Any] | None = None

    def __call__(self, name: str, /, **parameters: Any) -> Any:
        self.last_look = None
        if (latest := self._store._last_state) and latest.commit > self._assumed.commit:
            raise _Overtaken
        if len(self._store._readers) > 1 or not name.startswith(_OFTEN_LAST):
            return self._run(name, **parameters)
        if (found := self._run_and_look(name, **parameters)) is None:
            raise _Overtaken  # The catalog was removed.
        self.last_look = found[1:]
        if State(*found[3:]) != self._assumed:
            raise _Overtaken
        return found[:1]


def _reader_for_writing(run: RunStatement, state: State) -> AbstractContextManager[Reader]:
    """A first sync looks up every name and id that it has, which an empty server is spared."""
    reader = Neo4jReader(run, state)
    return empty_reader(state) if state.commit == 0 and is_empty(reader) else nullcontext(reader)


def _may_pass(error: exceptions.Neo4jError | exceptions.DriverError, attempt: int) -> bool:
    if isinstance(error, exceptions.ServiceUnavailable):
        return error.is_retryable() and attempt == 0  # A pooled connection may predate a restart.
    # Not so a commit whose outcome is unknown. Nor will the same work need less memory.
    return error.is_retryable() and "OutOfMemory" not in (getattr(error, "code", None) or "")


def _auto_commit(
    session: neo4j.Session, deadline: Deadline, text: Callable[[str], LiteralString] = statement
) -> RunStatement:
    def run(name: str, /, **parameters: Any) -> Any:
        query = neo4j.Query(text(name), timeout=deadline.remaining())
        return _only_record(session.run(query, parameters))

    return run


def _within(transaction: neo4j.Transaction, deadline: Deadline) -> RunStatement:
    def run(name: str, /, **parameters: Any) -> Any:
        deadline.remaining()
        return _only_record(transaction.run(statement(name), parameters))

    return run


def _only_record(result: neo4j.Result) -> tuple[Any, ...] | None:
    records = list(result)
    return tuple(records[0]) if records else None


def _create(run: RunStatement, name: str) -> None:
    """Two first syncs may race to create the same index; the loser finds it there next time."""
    try:
        run(name)
    except (exceptions.TransientError, exceptions.ClientError):
        run(name)


def _finish(run: RunStatement, rewrite: Rewrite) -> None:
    for write in rewrite.writes:
        _apply(run, write)
    run("admin/finish_rewrite", **rewrite.versions._asdict(), **asdict(rewrite.state))


def _one_ahead(encode: Callable[[T], object], batches: Sequence[T]) -> Iterator[object]:
    """Encodes the next batch while the server writes this one."""
    if len(batches) < 2:
        yield from map(encode, batches)
        return
    with ThreadPoolExecutor(1) as thread:
        encoded = encode(batches[0])
        for batch in batches[1:]:
            coming = thread.submit(encode, batch)
            yield encoded
            encoded = coming.result()
    yield encoded


def _apply(run: RunStatement, write: Write) -> None:
    def each_batch(name: str, items: Sequence[T], rows: Callable[[Sequence[T]], object]) -> None:
        batches = [items[first : first + _BATCH] for first in range(0, len(items), _BATCH)]
        for batch in _one_ahead(rows, batches):
            run(f"write/{name}", rows=batch)

    def each(row: Callable[[T], object]) -> Callable[[Sequence[T]], object]:
        return lambda batch: list(map(row, batch))

    kept = [(key, value) for key, value in write.records.items() if value is not None]
    each_batch("remove_edges", write.removed_edges, each(link_row))
    each_batch("remove_nodes", write.removed_nodes, list)
    each_batch("add_nodes", write.added_nodes, each(node_row))
    each_batch("change_nodes", write.changed_nodes, each(node_row))
    each_batch("add_edges", write.added_edges, edge_rows)
    each_batch("change_edges", write.changed_edges, edge_rows)
    each_batch(
        "remove_records", [key for key, value in write.records.items() if value is None], list
    )
    each_batch("put_records", kept, list)
    each_batch("show_marks", [mark_row(*row) for row in kept if row[0].startswith(_MARK)], list)
