"""A write, in SQL.

Each statement takes a batch of rows. With `executemany`, SQLite would wait for Python's lock after
every row whenever another thread is busy.
"""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from itertools import chain, takewhile
from queue import SimpleQueue
from threading import Event

from msgspec.structs import replace

from catalog.model.graph import Edge, Node
from catalog.store.contents import batches
from catalog.store.deadline import Deadline
from catalog.store.encoding import name_key, plain_props, to_json
from catalog.store.protocol import Reader, Write
from catalog.store.search import search_text
from catalog.store.sqlite_reader import SqliteReader
from catalog.store.sqlite_schema import EDGES_BY_END
from catalog.store.summary.update import summarized

Statement = tuple[str, list[object]]

_BULK = 20_000  # edges
_BATCH = 4_096  # rows; a statement takes 32,766 values
_EACH = "(SELECT value FROM json_each(?))"
_REMOVE_EDGES = """DELETE FROM edges WHERE (start, kind, end) IN (
    SELECT json_extract(value, '$[0]'), json_extract(value, '$[1]'), json_extract(value, '$[2]')
    FROM json_each(?))"""
_PUT_EDGES = "REPLACE INTO edges VALUES {}"
_REMOVE_NODES = f"DELETE FROM nodes WHERE id IN {_EACH}"
_PUT_NODES = """INSERT INTO nodes (id, name_key, search, props, claims) VALUES {}
    ON CONFLICT (id) DO UPDATE SET name_key = excluded.name_key, search = excluded.search,
                                   props = excluded.props, claims = excluded.claims"""
# Not by triggers, which would flush the index for every row.
_INDEX, _UNINDEX = (
    f"""INSERT INTO trigrams (trigrams, rowid, search)
        SELECT {command}, number, search FROM nodes WHERE id IN {_EACH} ORDER BY number"""
    for command in ("NULL", "'delete'")
)
_REMOVE_RECORDS = "DELETE FROM records WHERE key IN (VALUES {})"  # json_each would stop at a NUL.
# In place: REPLACE would append the row, and leave a hole among the records that stay.
_PUT_RECORDS = """INSERT INTO records VALUES {}
    ON CONFLICT (key) DO UPDATE SET value = excluded.value"""


def is_large(write: Write) -> bool:
    return len(write.added_edges) > _BULK


def apply(connection: sqlite3.Connection, write: Write, reader: Reader) -> None:
    """With its summary, which has the last word on a record that both have."""
    write = _with_search_texts(write)
    planned = [*_statements(connection, write), *_of_records(summarized(reader, write))]
    _execute(connection, planned)


def apply_large(connection: sqlite3.Connection, write: Write, before: sqlite3.Connection) -> None:
    """As `apply`. SQLite writes in a thread, while the summary is worked out from `before`."""
    write = _with_search_texts(write)
    queue, stop = SimpleQueue[Statement | None](), Event()
    statements = takewhile(lambda _: not stop.is_set(), iter(queue.get, None))
    connection.set_progress_handler(None, 0)  # Each call would wait for Python's lock.
    with ThreadPoolExecutor(1) as thread:
        # One task, so that nothing runs after a statement that fails and may have rolled back.
        writing = thread.submit(_execute, connection, statements)
        try:
            for each in _statements(before, write):
                queue.put(each)
            summary = summarized(SqliteReader(before, Deadline(None)), write)
            queue.put(None)
            writing.result()
        finally:
            stop.set()
            queue.put(None)
            while not writing.done():  # A statement after the caller's rollback would commit.
                with suppress(KeyboardInterrupt):
                    wait([writing])
    _execute(connection, _of_records(summary))


def apply_unindexed(connection: sqlite3.Connection, write: Write) -> None:
    """Leaves the summary and the index of trigrams to the caller."""
    _execute(connection, _statements(connection, _with_search_texts(write), indexed=False))


def _with_search_texts(write: Write) -> Write:
    nodes = write.added_nodes + write.changed_nodes
    return replace(write, search_texts={node.id: search_text(node) for node in nodes})


def _statements(
    before: sqlite3.Connection, write: Write, *, indexed: bool = True
) -> Iterator[Statement]:
    """`before` sees the catalog without the write."""
    # Sorting once is cheaper than keeping the index in order, if most of its rows are new.
    is_bulk = is_large(write) and len(write.added_edges) > _edges_at_most(before)
    yield from _for_all(_REMOVE_EDGES, write.removed_edges)
    if is_bulk:
        yield "DROP INDEX IF EXISTS edges_by_end", []
    yield from _with_rows(_PUT_EDGES, map(_edge_row, write.added_edges + write.changed_edges))
    if is_bulk:
        yield EDGES_BY_END, []
    yield from _of_records(write.records)

    texts, nodes = write.search_texts, write.added_nodes + write.changed_nodes
    changed = [to_json([node.id for node in write.changed_nodes])]
    stored = before.execute(f"SELECT id, search FROM nodes WHERE id IN {_EACH}", changed)
    reworded = [each for each, text in stored.fetchall() if text != texts[each]]
    if indexed:
        yield from _for_all(_UNINDEX, write.removed_nodes + reworded)
    yield from _for_all(_REMOVE_NODES, write.removed_nodes)
    yield from _with_rows(_PUT_NODES, (_node_row(node, texts[node.id]) for node in nodes))
    if indexed:
        yield from _for_all(_INDEX, [node.id for node in write.added_nodes] + reworded)


def _of_records(records: Mapping[str, str | None]) -> Iterator[Statement]:
    yield from _with_rows(_REMOVE_RECORDS, ([key] for key in records if records[key] is None))
    yield from _with_rows(_PUT_RECORDS, (each for each in records.items() if each[1] is not None))


def _execute(connection: sqlite3.Connection, statements: Iterable[Statement]) -> None:
    for sql, parameters in statements:
        connection.execute(sql, parameters)


def _for_all(sql: str, keys: Sequence[object]) -> list[Statement]:
    return [(sql, [to_json(keys)])] if keys else []


def _with_rows(sql: str, rows: Iterable[Sequence[object]]) -> Iterator[Statement]:
    for batch in batches(rows, _BATCH):
        places = f"({', '.join('?' * len(batch[0]))})"
        while batch:  # In powers of two, so that few statements are prepared and cached.
            size = 1 << len(batch).bit_length() - 1
            yield sql.format(", ".join([places] * size)), [*chain.from_iterable(batch[:size])]
            del batch[:size]


def _edge_row(edge: Edge) -> tuple[str, ...]:
    return edge.start, str(edge.kind), edge.end, to_json(edge.evidence)  # An enum is slow to bind.


def _node_row(node: Node, searched: str) -> tuple[str, ...]:
    return node.id, name_key(node.name), searched, to_json(plain_props(node)), to_json(node.claims)


def _edges_at_most(connection: sqlite3.Connection) -> int:
    return int(connection.execute("SELECT coalesce(max(rowid), 0) FROM edges").fetchall()[0][0])
