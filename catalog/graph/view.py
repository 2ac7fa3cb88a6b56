"""One request's reader with its node cache, and the result cache that requests share."""

from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sized
from threading import Lock
from typing import Any, TypeVar, cast

from catalog.model.graph import Node
from catalog.store.protocol import Prefetch, Reader

T = TypeVar("T")

_ABSENT = object()


class ResultCache:
    """Recent results, so that the second page of a long answer does not walk again.

    Keys carry the state that a result was read from, so none is ever out of date. `capacity`
    bounds the sum of the results' lengths.
    """

    def __init__(self, capacity: int = 1_500_000) -> None:
        self._capacity = capacity
        self._entries: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
        self._weight = 0
        self._lock = Lock()

    def get(self, key: Hashable, default: object) -> Any:
        with self._lock:
            if key not in self._entries:
                return default
            self._entries.move_to_end(key)
            return self._entries[key][0]

    def keep(self, results: Mapping[Hashable, object]) -> None:
        with self._lock:
            for key, value in results.items():
                if key not in self._entries:
                    weight = 100 + (len(value) if isinstance(value, Sized) else 0)
                    self._entries[key] = (value, weight)
                    self._weight += weight
            while self._weight > self._capacity:
                self._weight -= self._entries.popitem(last=False)[1][1]


class View:
    """Reads one state of the catalog, and fetches no node twice."""

    def __init__(self, reader: Reader, cache: ResultCache | None = None) -> None:
        self.reader = reader
        self.prefetch = Prefetch()
        self.names: dict[str, str] = {}  # of nodes that a walk has met, so need not be fetched
        self._cache = cache or ResultCache()
        self._nodes: dict[str, Node | None] = {}
        self._local: dict[Hashable, Any] = {}
        self._shareable: dict[Hashable, Any] = {}

    @property
    def revision(self) -> int:
        return self.reader.state.revision

    def nodes(self, ids: Iterable[str]) -> dict[str, Node]:
        """Those of the nodes that exist, in the order given."""
        wanted = dict.fromkeys(ids)
        if missing := set(wanted).difference(self._nodes):
            self._nodes |= dict.fromkeys(missing) | self.reader.nodes(missing)
        return {each: node for each in wanted if (node := self._nodes[each])}

    def node(self, node_id: str) -> Node:
        """A node that is known to exist."""
        return self._nodes.get(node_id) or self.nodes([node_id])[node_id]

    def load_common(self, ids: Iterable[str]) -> None:
        """Loads nodes that many requests want together, such as a system and its owners."""
        wanted = frozenset(ids)
        self._nodes |= self.per_commit(("nodes", wanted), lambda: self.nodes(wanted))

    def once(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Cached for this request."""
        if key not in self._local:
            self._local[key] = compute()
        return cast(T, self._local[key])

    def per_revision(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Cached across requests until the graph changes."""
        return self._shared((self.reader.state.catalog, self.revision, key), compute)

    def per_commit(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Cached across requests until anything is written, a mark or a run included."""
        return self._shared((self.reader.state, key), compute)

    def share(self) -> None:
        """Adds this request's results to the shared cache, once the read is known to be valid."""
        self._cache.keep(self._shareable)

    def _shared(self, key: Hashable, compute: Callable[[], T]) -> T:
        if key not in self._shareable:
            kept = self._cache.get(key, _ABSENT)
            self._shareable[key] = compute() if kept is _ABSENT else kept
        return cast(T, self._shareable[key])
