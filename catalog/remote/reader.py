"""A `Reader` whose calls a server answers."""

from collections.abc import Collection, Sequence
from typing import Any, cast

from msgspec import Raw, json

from catalog.model.errors import IncompatibleFormat, Unavailable
from catalog.model.graph import Edge, Link, Node
from catalog.model.kinds import Direction, EdgeKind, NodeKind
from catalog.remote.calls import MAX_CALLS, SIGNATURES, Calls, Results
from catalog.remote.client import Client
from catalog.store.deadline import Deadline
from catalog.store.protocol import EVERY, FORMAT, Matches, Where

Call = tuple[str, bytes]


class RemoteReader:
    """Prefetches the `expected` calls in one batch, and fetches any other on demand.

    If a later call is answered from another state, the reader is `overtaken`: it goes on
    answering, so as to learn what the question asks, but the question's answer must be dropped.
    """

    def __init__(self, client: Client, expected: Sequence[Call], deadline: Deadline) -> None:
        self._client = client
        self._deadline = deadline
        self.made: dict[Call, None] = {}
        self.overtaken = False
        expected = expected[:MAX_CALLS]
        found = self._fetch(expected)
        self.state = found.state
        self._results = dict(zip(expected, found.results, strict=True))

    def nodes(self, ids: Collection[str]) -> dict[str, Node]:
        return cast(dict[str, Node], self._call("nodes", sorted(ids))) if ids else {}

    def ids(self, kind: NodeKind) -> list[str]:
        return cast(list[str], self._call("ids", kind))

    def count(self, kind: NodeKind, where: Where = EVERY) -> int:
        return cast(int, self._call("count", kind, dict(where)))

    def find(
        self, kind: NodeKind, where: Where = EVERY, after: str = "", limit: int | None = None
    ) -> list[str]:
        return cast(list[str], self._call("find", kind, dict(where), after, limit))

    def named(self, name: str) -> list[str]:
        return cast(list[str], self._call("named", name))

    def having(self, ids: Collection[str], where: Where) -> list[str]:
        return cast(list[str], self._call("having", sorted(ids), dict(where))) if ids else []

    def links(
        self, ids: Collection[str], kinds: Collection[EdgeKind], direction: Direction
    ) -> list[Link]:
        return self._step("links", ids, kinds, direction)

    def edges(
        self, ids: Collection[str], kinds: Collection[EdgeKind], direction: Direction
    ) -> list[Edge]:
        return self._step("edges", ids, kinds, direction)

    def edges_at(self, links: Collection[Link]) -> dict[Link, Edge]:
        return {edge.link: edge for edge in self._call("edges_at", sorted(links))} if links else {}

    def dead_ends(
        self, ids: Collection[str], kinds: Collection[EdgeKind], direction: Direction
    ) -> list[str]:
        return self._step("dead_ends", ids, kinds, direction)

    def walk(
        self, starts: Collection[str], kinds: Collection[EdgeKind], direction: Direction
    ) -> dict[str, dict[str, int]]:
        found = self._call("walk", sorted(starts), sorted(kinds), direction) if starts else {}
        return {start: found[start] for start in starts}

    def search(self, text: str, kinds: Sequence[NodeKind], offset: int, limit: int) -> Matches:
        return cast(Matches, self._call("search", text, list(kinds), offset, limit))

    def mentioning(self, kind: NodeKind, word: str, in_name: bool, limit: int) -> list[str]:
        return cast(list[str], self._call("mentioning", kind, word, in_name, limit))

    def records(self, keys: Collection[str]) -> dict[str, str]:
        return cast(dict[str, str], self._call("records", sorted(keys))) if keys else {}

    def scan(
        self, low: str, high: str, limit: int | None = None, reverse: bool = False
    ) -> list[tuple[str, str]]:
        return cast(list[tuple[str, str]], self._call("scan", low, high, limit, reverse))

    def _step(
        self, method: str, ids: Collection[str], kinds: Collection[EdgeKind], direction: Direction
    ) -> list[Any]:
        return list(self._call(method, sorted(ids), sorted(kinds), direction)) if ids else []

    def _call(self, method: str, *arguments: object) -> Any:
        """Sets are sorted, so that the same call always has the same cache key."""
        call = (method, json.encode(arguments))
        self.made[call] = None
        if call not in self._results:
            found = self._fetch([call])
            self.overtaken |= found.state != self.state
            (self._results[call],) = found.results
        return json.decode(self._results[call], type=SIGNATURES[method].result)

    def _fetch(self, calls: Sequence[Call]) -> Results:
        self._deadline.remaining()
        message = Calls([(method, Raw(arguments)) for method, arguments in calls])
        found = self._client.post("read", message, Results)
        if found.format > FORMAT:
            raise IncompatibleFormat(f"The catalog at {self._client.url}", found.format, FORMAT)
        if found.format < FORMAT:
            raise Unavailable(f"The server at {self._client.url} is older than this client.")
        return found
