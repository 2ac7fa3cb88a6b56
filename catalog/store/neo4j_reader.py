"""The reads of the store protocol, each as one statement of `cypher/read/`.

A record is slow in the driver, so every statement returns one record of lists.
"""

from collections.abc import Collection, Sequence
from itertools import starmap
from typing import Any, NamedTuple, Protocol

from msgspec import convert
from msgspec.structs import replace

from catalog.model.graph import Edge, Link, Node
from catalog.model.kinds import TABLE_FLOW, Direction, EdgeKind, NodeKind
from catalog.store import encoding
from catalog.store.encoding import Decoder
from catalog.store.protocol import EVERY, LooseEnds, Matches, Prefetch, State, Survey, Where
from catalog.store.search import Query

_NO_LIMIT = 2**31 - 2
_MOST_WITH_EDGES = 200  # nodes


class RunStatement(Protocol):
    def __call__(self, name: str, /, **parameters: Any) -> Any:
        """Run the named statement, and return the values of its one record."""


class _Edges(NamedTuple):
    """The rows of all the edges of some kinds that lead on from some nodes."""

    ids: set[str]
    kinds: set[EdgeKind]
    direction: Direction
    rows: list[Any]

    def at(self, ids: set[str], kinds: set[EdgeKind], direction: Direction) -> list[Any] | None:
        """None unless it has all of them."""
        if not (direction is self.direction and ids <= self.ids and kinds <= self.kinds):
            return None
        near = 0 if direction is Direction.DOWNSTREAM else 2
        return [row for row in self.rows if row[near] in ids and row[1] in kinds]


class Neo4jReader:
    def __init__(
        self, run: RunStatement, state: State, decoder: Decoder = encoding.CURRENT
    ) -> None:
        self._decoder = decoder
        self._run = run
        self._prefetched: list[_Edges] = []
        self.state = state

    def nodes(self, ids: Collection[str]) -> dict[str, Node]:
        rows = self._list("read/nodes", ids)
        return {node_id: self._decoder.node(node_id, claims) for node_id, claims in rows}

    def ids(self, kind: NodeKind) -> list[str]:
        return list(self._run("read/ids", prefix=kind.prefix)[0])

    def count(self, kind: NodeKind, where: Where = EVERY) -> int:
        return int(self._run("read/count", prefix=kind.prefix, where=_lists(where))[0])

    def find(
        self, kind: NodeKind, where: Where = EVERY, after: str = "", limit: int | None = None
    ) -> list[str]:
        low, high = encoding.id_range(kind, after)
        limit = _NO_LIMIT if limit is None else limit
        return list(self._run("read/find", low=low, high=high, where=_lists(where), limit=limit)[0])

    def named(self, name: str) -> list[str]:
        return list(self._run("read/named", name=encoding.name_key(name))[0])

    def having(self, ids: Collection[str], where: Where) -> list[str]:
        return self._list("read/having", ids, where=_lists(where))

    def links(
        self, ids: Collection[str], kinds: Collection[EdgeKind], direction: Direction
    ) -> list[Link]:
        return convert(self._list(f"read/links_{direction}", ids, kinds=_names(kinds)), list[Link])

    def edges(
        self, ids: Collection[str], kinds: Collection[EdgeKind], direction: Direction
    ) -> list[Edge]:
        for known in self._prefetched:
            if (rows := known.at(set(ids), set(kinds), direction)) is not None:
                break
        else:
            rows = self._list(f"read/edges_{direction}", ids, kinds=_names(kinds))
        return list(starmap(self._decoder.edge, rows))

    def edges_at(self, links: Collection[Link]) -> dict[Link, Edge]:
        if not links:
            return {}
        (rows,) = self._run("read/edges_at", links=[link_row(link) for link in set(links)])
        return {edge.link: edge for edge in starmap(self._decoder.edge, rows)}

    def dead_ends(
        self, ids: Collection[str], kinds: Collection[EdgeKind], direction: Direction
    ) -> list[str]:
        return self._list(f"read/dead_ends_{direction}", ids, kinds=_names(kinds))

    def walk(
        self, starts: Collection[str], kinds: Collection[EdgeKind], direction: Direction
    ) -> dict[str, dict[str, int]]:
        reached: dict[str, dict[str, int]] = {start: {} for start in starts}
        for start, ids, depths in self._list(f"read/walk_{direction}", starts, kinds=_names(kinds)):
            reached[start] = dict(zip(ids, depths, strict=True))
            reached[start].pop(start, None)
        return reached

    def survey(self, start: str, direction: Direction, prefetch: Prefetch) -> Survey:
        wanted = min(max(prefetch.names, 0), _NO_LIMIT)  # A page's size is checked only later.
        if wanted > _MOST_WITH_EDGES:
            prefetch = replace(prefetch, paths=False, leaving=())
        ((ids, depths, places, names, arriving, leaving, *ends),) = self._run(
            f"read/survey_{direction}",
            start=start,
            kinds=_names(TABLE_FLOW),
            named=wanted + 1,  # The start comes first.
            ends=prefetch.loose_ends,
            paths=prefetch.paths,
            leaving=_names(prefetch.leaving),
        )
        near, arrivals = [ids[place] for place in places], set(TABLE_FLOW if prefetch.paths else ())
        self._prefetched = [
            _Edges({*near[1:]}, arrivals, direction.opposite, arriving),
            _Edges({*near}, {*prefetch.leaving}, Direction.DOWNSTREAM, leaving),
        ]
        reached = dict(zip(ids, depths, strict=True))
        reached.pop(start, None)
        named = dict(zip(near, names, strict=True))
        return Survey(reached, named, LooseEnds(*ends) if prefetch.loose_ends else None)

    def search(self, text: str, kinds: Sequence[NodeKind], offset: int, limit: int) -> Matches:
        query = Query(text, kinds)
        total, ids = self._run(
            "read/search",
            phrase=query.phrase,
            ending=query.ending,
            longest=query.words[0],
            words=query.words,
            order={kind.value.lower(): place for place, kind in enumerate(kinds)},
            offset=offset,
            limit=limit,
        )
        return Matches(total, ids)

    def mentioning(self, kind: NodeKind, word: str, in_name: bool, limit: int) -> list[str]:
        low, high = encoding.id_range(kind, "")
        (ids,) = self._run(
            "read/mentioning", low=low, high=high, word=word, in_name=in_name, limit=limit
        )
        return list(ids)

    def records(self, keys: Collection[str]) -> dict[str, str]:
        return dict(self._run("read/records", keys=list(keys))[0]) if keys else {}

    def scan(
        self, low: str, high: str, limit: int | None = None, reverse: bool = False
    ) -> list[tuple[str, str]]:
        name = "read/scan_backward" if reverse else "read/scan_forward"
        (rows,) = self._run(name, low=low, high=high, limit=_NO_LIMIT if limit is None else limit)
        return [(key, value) for key, value in rows]

    def scan_each(self, ranges: Sequence[tuple[str, str]]) -> list[tuple[str, str]]:
        (rows,) = self._run("read/scan_each", ranges=list(map(list, ranges)))
        return [(key, value) for key, value in rows]

    def _list(self, name: str, ids: Collection[str], **parameters: Any) -> list[Any]:
        return list(self._run(name, ids=list(set(ids)), **parameters)[0]) if ids else []


def link_row(link: Link) -> list[str]:
    return [link.start, link.kind.value, link.end]


def _lists(where: Where) -> dict[str, list[str | bool]]:
    return {key: list(values) for key, values in where.items()}


def _names(kinds: Collection[EdgeKind]) -> list[str]:
    return [kind.value for kind in kinds]
