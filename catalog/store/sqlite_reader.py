"""The reads of the store protocol, in SQL."""

import sqlite3
from collections.abc import Collection, Sequence
from itertools import starmap
from typing import Any

from msgspec import json

from catalog.model.graph import Edge, Link, Node
from catalog.model.kinds import DATA_FLOW, Direction, EdgeKind, NodeKind
from catalog.store import encoding
from catalog.store.deadline import Deadline
from catalog.store.encoding import Decoder, to_json
from catalog.store.protocol import (
    EVERY,
    Matches,
    State,
    Where,
)
from catalog.store.search import Query

_DATA_FLOW = tuple(sorted(kind.value for kind in DATA_FLOW))
_MOST_TRIGRAMS = 50  # More would hardly narrow the candidates.
_EACH = "(SELECT value FROM json_each(?))"
_EACH_NODE = "json_each(?) CROSS JOIN nodes ON nodes.id = value"  # `IN` would build a table first.
# No kind's name is a part of another's. With `IN`, SQLite would build a table, or seek for each.
_OF_KINDS = "instr(?, kind)"
_NEAR_END = {Direction.DOWNSTREAM: "start", Direction.UPSTREAM: "end"}

_links = json.Decoder(list[Link]).decode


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
        rows = self._rows(f"SELECT value, claims FROM {_EACH_NODE}", _distinct(ids))
        return {node_id: self._decoder.node(node_id, claims) for node_id, claims in rows}

    def ids(self, kind: NodeKind) -> list[str]:
        return self._column("SELECT id FROM nodes WHERE id GLOB ?", f"{kind.prefix}*")

    def count(self, kind: NodeKind, where: Where = EVERY) -> int:
        tests, values = _matching(where)
        sql = f"SELECT count(*) FROM nodes WHERE id GLOB ?{tests}"
        return int(self._rows(sql, f"{kind.prefix}*", *values)[0][0])

    def find(
        self, kind: NodeKind, where: Where = EVERY, after: str = "", limit: int | None = None
    ) -> list[str]:
        tests, values = _matching(where)
        return self._column(
            f"SELECT id FROM nodes WHERE id > ? AND id < ?{tests} ORDER BY id LIMIT ?",
            *encoding.id_range(kind, after),
            *values,
            -1 if limit is None else limit,
        )

    def named(self, name: str) -> list[str]:
        return self._column("SELECT id FROM nodes WHERE name_key = ?", encoding.name_key(name))

    def having(self, ids: Collection[str], where: Where) -> list[str]:
        tests, values = _matching(where)
        return self._column(f"SELECT value FROM {_EACH_NODE}{tests}", _distinct(ids), *values)

    def links(
        self, ids: Collection[str], kinds: Collection[EdgeKind], direction: Direction
    ) -> list[Link]:
        # One value is fetched faster than many rows.
        links = "json_group_array(json_array(start, kind, end))"
        return _links(self._leading_on(links, ids, kinds, direction)[0][0])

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
            f"""SELECT id FROM nodes WHERE id IN (SELECT value FROM json_each(?) WHERE NOT EXISTS (
                SELECT 1 FROM edges WHERE {_NEAR_END[direction]} = value AND {_OF_KINDS}))""",
            _distinct(ids),
            " ".join(kinds),
        )

    def walk(
        self, starts: Collection[str], kinds: Collection[EdgeKind], direction: Direction
    ) -> dict[str, dict[str, int]]:
        far_ends = f"json_group_array({_NEAR_END[direction.opposite]})"

        def distances(start: str) -> dict[str, int]:
            depths, frontier, depth = {start: 0}, {start}, 0
            while frontier:
                depth += 1
                [(reached,)] = self._leading_on(far_ends, frontier, kinds, direction)
                frontier = set(json.decode(reached)).difference(depths)
                depths |= dict.fromkeys(frontier, depth)
            del depths[start]
            return depths

        return {start: distances(start) for start in starts}

    def search(self, text: str, kinds: Sequence[NodeKind], offset: int, limit: int) -> Matches:
        query = Query(text, kinds)
        runs = (word[at : at + 3] for word in query.words for at in range(len(word) - 2))
        trigrams = " ".join(f'"{each}"' for each in [*dict.fromkeys(runs)][:_MOST_TRIGRAMS])
        prefixes = "".join(kind.prefix for kind in kinds)
        # Words too short for the index are looked for in every node of the kinds.
        candidates = (
            "trigrams CROSS JOIN nodes ON number = trigrams.rowid AND trigrams MATCH ?1"
            if trigrams
            else "json_each(?1) AS kind CROSS JOIN nodes "
            "ON nodes.id > kind.value AND nodes.id < replace(kind.value, ':', ';')"
        )
        matches = f"""
            SELECT nodes.id, name_key,
                   instr(?2, substr(nodes.id, 1, instr(nodes.id, ':'))) AS kind_order
            FROM {candidates}
            WHERE kind_order AND instr(nodes.search, ?3) AND (?4 = '[]' OR NOT EXISTS (
                SELECT 1 FROM json_each(?4) WHERE NOT instr(nodes.search, value)))"""
        looked_for = trigrams or _array([kind.prefix for kind in kinds])
        wanted = (looked_for, prefixes, query.words[0], _array(query.words[1:]))
        page = self._column(
            f"""SELECT id FROM ({matches})
                ORDER BY NOT (name_key = ?5 OR (?6 IS NOT NULL AND ?6 = substr(
                             replace(replace(replace(id, '#', '.'), '/', '.'), ':', '.'),
                             -length(?6)))),
                         NOT instr(name_key, ?3), kind_order,
                         -(SELECT count(*) FROM edges WHERE start = id AND +kind IN {_DATA_FLOW}),
                         instr(name_key, ?5) != 1, id
                LIMIT ?7 OFFSET ?8""",
            *(*wanted, query.phrase, query.ending, limit, offset),
        )
        if offset == 0 and len(page) < limit:
            return Matches(len(page), page)
        return Matches(self._rows(f"SELECT count(*) FROM ({matches})", *wanted)[0][0], page)

    def mentioning(self, kind: NodeKind, word: str, in_name: bool, limit: int) -> list[str]:
        return self._column(
            """SELECT id FROM nodes WHERE id > ?1 AND id < ?2 AND instr(search, ?3)
               AND name_key != ?3 AND (instr(name_key, ?3) > 0) = ?4 ORDER BY id LIMIT ?5""",
            *(*encoding.id_range(kind, ""), word, in_name, limit),
        )

    def records(self, keys: Collection[str]) -> dict[str, str]:
        select = "SELECT key, value FROM records WHERE key"
        with_nul = {each for each in keys if "\0" in each}  # json_each would stop there.
        rest = set(keys) - with_nul if with_nul else keys
        rows = self._rows(f"{select} IN {_EACH}", _array(rest))
        return dict(rows + [row for each in with_nul for row in self._rows(f"{select} = ?", each)])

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
        return self._rows(
            f"SELECT {columns} FROM json_each(?) "
            f"CROSS JOIN edges ON {_NEAR_END[direction]} = value WHERE {_OF_KINDS}",
            _distinct(ids),
            " ".join(kinds),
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


def _matching(where: Where) -> tuple[str, list[str]]:
    """Conditions to append to a WHERE clause, and their parameters."""
    values = [each for key in where for each in (f"$.{key}", _array(where[key]))]
    return f" AND json_extract(props, ?) IN {_EACH}" * len(where), values


def _array(values: Collection[object]) -> str:
    return to_json(list(values))


def _distinct(ids: Collection[str]) -> str:
    """In the order of the indexes, in which they are found fastest."""
    return to_json(sorted(set(ids)))
