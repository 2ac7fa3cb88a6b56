"""The graph before and after one write, and the differences that it makes to the summary."""

from collections import Counter
from collections.abc import Collection, Iterable

from msgspec import json

from catalog.model.areas import MEMBER_KINDS, area_of
from catalog.model.graph import Link, Node
from catalog.model.kinds import COLUMN_FLOW, Direction, EdgeKind, NodeKind
from catalog.store.collections import key
from catalog.store.protocol import Reader, Write
from catalog.store.summary.records import TALLIES, Tally

Records = dict[str, str | None]

BEFORE, AFTER = SIDES = -1, 1  # each is also the sign with which that side's contributions count
_SUMMED_UP = set(EdgeKind) - COLUMN_FLOW - {EdgeKind.HAS_COLUMN}  # Most edges are those of columns.
COLUMN = NodeKind.COLUMN.prefix
MEMBERS = tuple(kind.prefix for kind in MEMBER_KINDS)


class Change:
    def __init__(self, reader: Reader, write: Write) -> None:
        self.reader = reader
        self.write = write
        self.added_links = [edge.link for edge in write.added_edges if edge.kind in _SUMMED_UP]
        self.removed_links = set(write.removed_edges)
        replaced = [*write.removed_nodes, *(node.id for node in write.changed_nodes)]
        self.written = {
            BEFORE: reader.nodes(replaced) if replaced else {},
            AFTER: {node.id: node for node in (*write.added_nodes, *write.changed_nodes)},
        }
        self.new = self.written[AFTER].keys() - self.written[BEFORE].keys()
        self.areas = {side: _areas(self.written[side].values()) for side in SIDES}
        self._untouched: dict[str, Node] = {}

        self.tallies: Counter[tuple[str, str, str]] = Counter()  # area, field of Tally, name
        self.counters: Counter[str] = Counter()  # by key; a record that reaches 0 goes
        self.entries: Counter[str] = Counter()  # the same, where it is 0 or 1 and need not be read
        self.out = Write()

    def untouched(self, node_ids: set[str]) -> dict[str, Node]:
        """Those of the nodes that the write leaves as they are."""
        wanted = node_ids.difference(*self.written.values())
        if missing := wanted.difference(self._untouched):
            self._untouched |= self.reader.nodes(missing)
        return {each: self._untouched[each] for each in wanted & self._untouched.keys()}

    def areas_with(self, node_ids: set[str]) -> dict[int, dict[str, str]]:
        """On each side, the areas of these nodes and of those that are written."""
        same = _areas(self.untouched(node_ids).values())
        return {side: same | self.areas[side] for side in SIDES}

    def stored_links(
        self,
        node_ids: Iterable[str],
        kinds: Collection[EdgeKind],
        direction: Direction = Direction.DOWNSTREAM,
    ) -> list[Link]:
        existing = set(node_ids) - self.new
        return self.reader.links(existing, kinds, direction) if existing else []

    def links_at(self, changed: set[str], kinds: Collection[EdgeKind]) -> dict[int, list[Link]]:
        """On each side, the edges at these nodes, and those that the write removes or adds."""
        stored = {link for way in Direction for link in self.stored_links(changed, kinds, way)}
        sides = {
            BEFORE: [*stored | self.removed_links],
            AFTER: [*stored - self.removed_links, *self.added_links],
        }
        return {side: [link for link in sides[side] if link.kind in kinds] for side in SIDES}

    def records(self) -> Records:
        counters = {each: step for each, step in self.counters.items() if step}
        tallies = {each: step for each, step in self.tallies.items() if step}
        keys = {area: key(TALLIES.name, area) for area, _, _ in tallies}
        stored = self.reader.records([*counters, *keys.values()]) if counters or keys else {}

        records = self.out.records
        records |= {each: "1" if step > 0 else None for each, step in self.entries.items() if step}
        for each, step in counters.items():
            count = int(stored.get(each, 0)) + step
            records[each] = str(count) if count else None
        areas = {area: json.decode(stored.get(keys[area], "{}"), type=Tally) for area in keys}
        for (area, field, name), step in tallies.items():
            counts = getattr(areas[area], field)
            counts[name] = counts.get(name, 0) + step
            if not counts[name]:
                del counts[name]
        for area, it in areas.items():
            # Sorted, so that equal counts are equal records whatever their history.
            encoded = json.encode(it, order="sorted").decode()
            records[keys[area]] = None if it == Tally() else encoded
        return records


def _areas(nodes: Iterable[Node]) -> dict[str, str]:
    """A domain, a system or a contract is no member of its area, but its findings count there."""
    return {
        node.id: area_of(node.id, node.props)
        for node in nodes
        if node.id.startswith(MEMBERS)
        or ("domain" in node.props and not node.id.startswith(COLUMN))
    }
