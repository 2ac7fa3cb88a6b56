"""The catalog as it would be after a write that is never made."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

from catalog.model.graph import Edge, Link, Node
from catalog.model.kinds import Direction, EdgeKind, NodeKind
from catalog.store import encoding
from catalog.store.bfs import distances
from catalog.store.protocol import EVERY, Matches, Reader, State, Where, Write
from catalog.store.search import Place, Query, search_text
from catalog.store.summary import records as summary
from catalog.store.summary.update import summarized


class Overlay:
    """A `Reader` that answers as `base` would once `write` was committed. Overlays can be stacked.

    Its state is the one that the commit would have, which a real commit may later take too. So a
    View of an overlay must not share the catalog's ResultCache.
    """

    def __init__(self, base: Reader, write: Write) -> None:
        self._base = base
        self._nodes: dict[str, Node] = {}
        self._edges: dict[Link, Edge] = {}
        self._records: dict[str, str | None] = {}
        # Whatever `base` says of these no longer holds.
        self._hidden_nodes: set[str] = set()
        self._hidden_edges: set[Link] = set()
        self.state = State(base.state.catalog, base.state.revision, base.state.commit + 1)
        self.add(write)

    def add(self, write: Write) -> None:
        """Takes in a further write of the same commit."""
        for node_id in write.removed_nodes:
            self._nodes.pop(node_id, None)
        for link in write.removed_edges:
            self._edges.pop(link, None)
        nodes = {node.id: node for node in write.added_nodes + write.changed_nodes}
        edges = {edge.link: edge for edge in write.added_edges + write.changed_edges}
        self._nodes |= nodes
        self._edges |= edges
        self._records |= write.records
        self._hidden_nodes.update(nodes, write.removed_nodes)
        self._hidden_edges.update(edges, write.removed_edges)
        if write.revision is not None:
            self.state = State(self.state.catalog, write.revision, self.state.commit)
        for derived in ("_with_summary", "_by_near_end"):
            vars(self).pop(derived, None)

    def net_write(self) -> Write:
        """Its writes as one, which says truly what it adds to `base` and what it changes."""
        nodes = self._base.nodes(self._hidden_nodes)
        new = self._hidden_nodes - nodes.keys()
        edges = self._base.edges_at([e for e in self._hidden_edges if new.isdisjoint(e[::2])])
        return Write(
            added_nodes=[node for node in self._nodes.values() if node.id not in nodes],
            changed_nodes=[node for node in self._nodes.values() if node.id in nodes],
            removed_nodes=[each for each in nodes if each not in self._nodes],
            added_edges=[edge for link, edge in self._edges.items() if link not in edges],
            changed_edges=[edge for link, edge in self._edges.items() if link in edges],
            removed_edges=[link for link in edges if link not in self._edges],
            records=self._records,
            revision=self.state.revision,
        )

    def nodes(self, ids: Collection[str]) -> dict[str, Node]:
        own = {each: self._nodes[each] for each in ids if each in self._nodes}
        return self._base.nodes(self._showing(ids)) | own

    def ids(self, kind: NodeKind) -> list[str]:
        own = [each for each in self._nodes if each.startswith(kind.prefix)]
        return self._showing(self._base.ids(kind)) + own

    def count(self, kind: NodeKind, where: Where = EVERY) -> int:
        hidden = self._base.having(self._hidden(kind), where)
        return self._base.count(kind, where) - len(hidden) + len(self._own(kind, where))

    def find(
        self, kind: NodeKind, where: Where = EVERY, after: str = "", limit: int | None = None
    ) -> list[str]:
        enough = None if limit is None else limit + len(self._hidden(kind))
        own = [node.id for node in self._own(kind, where) if node.id > after]
        return sorted(self._showing(self._base.find(kind, where, after, enough)) + own)[:limit]

    def named(self, name: str) -> list[str]:
        wanted = encoding.name_key(name)
        own = [node.id for node in self._nodes.values() if encoding.name_key(node.name) == wanted]
        return self._showing(self._base.named(name)) + own

    def having(self, ids: Collection[str], where: Where) -> list[str]:
        own = [each for each in self._nodes.keys() & ids if _has(self._nodes[each], where)]
        return self._base.having(self._showing(ids), where) + own

    def links(
        self, ids: Collection[str], kinds: Collection[EdgeKind], direction: Direction
    ) -> list[Link]:
        stored = self._base.links(ids, kinds, direction)
        own = [edge.link for edge in self._leading_on(ids, kinds, direction)]
        return [link for link in stored if link not in self._hidden_edges] + own

    def edges(
        self, ids: Collection[str], kinds: Collection[EdgeKind], direction: Direction
    ) -> list[Edge]:
        stored = self._base.edges(ids, kinds, direction)
        own = list(self._leading_on(ids, kinds, direction))
        return [edge for edge in stored if edge.link not in self._hidden_edges] + own

    def edges_at(self, links: Collection[Link]) -> dict[Link, Edge]:
        stored = self._base.edges_at([link for link in links if link not in self._hidden_edges])
        return stored | {link: self._edges[link] for link in links if link in self._edges}

    def dead_ends(
        self, ids: Collection[str], kinds: Collection[EdgeKind], direction: Direction
    ) -> list[str]:
        leading_on = {link.near(direction) for link in self.links(ids, kinds, direction)}
        return self.having(set(ids) - leading_on, {})

    def walk(
        self, starts: Collection[str], kinds: Collection[EdgeKind], direction: Direction
    ) -> dict[str, dict[str, int]]:
        return {start: distances(self, start, kinds, direction) for start in starts}

    def search(self, text: str, kinds: Sequence[NodeKind], offset: int, limit: int) -> Matches:
        query = Query(text, kinds)
        reranked = self._hidden_nodes | {link.start for link in self._hidden_edges}
        hidden = sum(map(query.matches, self._base.nodes(reranked).values()))
        stored = self._base.search(text, kinds, 0, offset + limit + hidden)
        own = list(filter(query.matches, self.nodes(reranked).values()))
        found = [*self._base.nodes(set(stored.ids) - reranked).values(), *own]
        page = query.ranked(self, found)[offset : offset + limit]
        return Matches(stored.total - hidden + len(own), page)

    def mentioning(self, kind: NodeKind, word: str, in_name: bool, limit: int) -> list[str]:
        stored = self._base.mentioning(kind, word, in_name, limit + len(self._hidden(kind)))
        place = Place.IN_NAME if in_name else Place.ELSEWHERE
        own = [
            node.id
            for node in self._own(kind, EVERY)
            if word in search_text(node) and Place.of(word, encoding.name_key(node.name)) is place
        ]
        return sorted(self._showing(stored) + own)[:limit]

    def records(self, keys: Collection[str]) -> dict[str, str]:
        summed_up = any(key.startswith(summary.LOW) for key in keys)
        written = self._with_summary if summed_up else self._records
        stored = self._base.records([key for key in keys if key not in written])
        return stored | {key: own for key in keys if (own := written.get(key)) is not None}

    def scan(
        self, low: str, high: str, limit: int | None = None, reverse: bool = False
    ) -> list[tuple[str, str]]:
        written = self._with_summary if low < summary.HIGH and high > summary.LOW else self._records
        own = {key: value for key, value in written.items() if low <= key < high}
        enough = None if limit is None else limit + len(own)  # Each of ours may hide one.
        merged = dict(self._base.scan(low, high, enough, reverse)) | own
        kept = [(key, value) for key, value in merged.items() if value is not None]
        return sorted(kept, reverse=reverse)[:limit]

    @cached_property
    def _with_summary(self) -> dict[str, str | None]:
        return self._records | summarized(self._base, self.net_write())

    def _own(self, kind: NodeKind, where: Where) -> list[Node]:
        return [node for node in self._nodes.values() if node.kind is kind and _has(node, where)]

    def _hidden(self, kind: NodeKind) -> list[str]:
        return [each for each in self._hidden_nodes if each.startswith(kind.prefix)]

    def _showing(self, ids: Collection[str]) -> list[str]:
        return [each for each in ids if each not in self._hidden_nodes]

    def _leading_on(
        self, ids: Collection[str], kinds: Collection[EdgeKind], direction: Direction
    ) -> Iterator[Edge]:
        for node_id in set(ids):
            edges = self._by_near_end.get((direction, node_id), ())
            yield from (edge for edge in edges if edge.kind in kinds)

    @cached_property
    def _by_near_end(self) -> dict[tuple[Direction, str], list[Edge]]:
        index = defaultdict(list)
        for edge in self._edges.values():
            index[Direction.DOWNSTREAM, edge.start].append(edge)
            index[Direction.UPSTREAM, edge.end].append(edge)
        return index


def _has(node: Node, where: Where) -> bool:
    props = encoding.plain_props(node)
    return all(props.get(key) in values for key, values in where.items())
