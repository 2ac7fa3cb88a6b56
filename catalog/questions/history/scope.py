"""Which changes concern a node, over a period in which its neighbours came and went."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from catalog.graph.refs import PRINCIPALS
from catalog.graph.subgraph import holder_of, is_column
from catalog.model import ids
from catalog.model.graph import Link, Node
from catalog.model.kinds import COLUMN_FLOW, TABLE_FLOW, Direction, EdgeKind, NodeKind
from catalog.model.records import Changes
from catalog.questions.history.steps import table_of
from catalog.store.protocol import Reader

_Onward = defaultdict[str, set[Link]]

_UP, _DOWN = Direction.UPSTREAM, Direction.DOWNSTREAM
_ABOUT_ITS_START = (
    EdgeKind.PART_OF,
    EdgeKind.OWNED_BY,
    EdgeKind.CREATED_BY,
    EdgeKind.VERIFIED_BY,
    EdgeKind.MEMBER_OF,
    EdgeKind.REFERENCES,
)


def subject_of(link: Link) -> str:
    """The node that an edge is reported under: what reads, is written, or is owned."""
    return link.start if link.kind in _ABOUT_ITS_START else link.end


@dataclass(frozen=True)
class Scope:
    start: Node
    upstream: bool
    members: set[str]  # at some time in the period; their columns and contracts count too
    members_now: set[str]
    parents: set[str]  # from which members inherit their owners
    source_of: Mapping[str, str]  # the key of each member that is a Source → its id
    tables: set[str]  # the ids that the start's table has had

    def has(self, node_id: str) -> bool:
        if is_column(self.start.id) and self._holder(node_id) in self.tables:
            names = map(ids.column_part, (self.start.id, *self.start.aliases))
            return not is_column(node_id) or ids.column_part(node_id) in names
        return self._holder(node_id) in self.members

    def has_link(self, link: Link) -> bool:
        if self.has(subject_of(link)):
            return True
        if link.kind in (EdgeKind.OWNED_BY, EdgeKind.PART_OF) and link.start in self.parents:
            return True
        if self.start.kind in PRINCIPALS:
            return link.end == self.start.id
        leads_on = link.kind in (COLUMN_FLOW if is_column(self.start.id) else TABLE_FLOW)
        return leads_on and link.start == self.start.id and not self.upstream

    def has_left(self, node_id: str) -> bool:
        """It was upstream in the period, and is not now."""
        holder = self._holder(node_id)
        return self.upstream and holder in self.members and holder not in self.members_now

    def narrowed(self, later: Mapping[int, Changes]) -> dict[int, Changes]:
        """The changes that concern it, and all those to the far ends of its edges."""
        links = set(filter(self.has_link, {c.link for it in later.values() for c in it.edges}))
        nodes = set(filter(self.has, {c.id for it in later.values() for c in it.nodes}))
        nodes.update(end for link in links for end in (link.start, link.end))

        def left(changes: Changes) -> Changes:
            return Changes(
                tuple(each for each in changes.nodes if each.id in nodes),
                tuple(each for each in changes.edges if each.link in links),
                tuple(each for each in changes.raised if each.node and self.has(each.node)),
                tuple(each for each in changes.cleared if each.node and self.has(each.node)),
            )

        near = {number for number, it in later.items() for each in it.nodes if each.id in nodes}
        near.update(number for number, it in later.items() if it.edges or it.raised or it.cleared)
        kept = {number: left(it) for number, it in later.items() if number in near}
        return {number: it for number, it in kept.items() if it != Changes()}

    def _holder(self, node_id: str) -> str:
        if node_id.startswith(NodeKind.CONTRACT.prefix):
            return NodeKind.DATASET.prefix + ids.key_of(node_id)
        table = table_of(node_id, None)
        return self.source_of.get(ids.key_of(table), table) if table else node_id


def scope_of(
    reader: Reader,
    start: Node,
    later: Mapping[int, Changes],
    last: int,
    former: Collection[str] = (),
    *,
    upstream: bool,
) -> Scope:
    """`later` holds every revision since the period began, and `last` is the period's last.

    `former` are the ids that its table had before it was renamed.
    """
    past = _Past(reader, later, last)
    own = holder_of(start)
    if start.kind is NodeKind.CONTRACT:
        own = NodeKind.DATASET.prefix + ids.key_of(own)
    # A table's earlier history may be under the id of the placeholder that stood for it.
    members = now = {own, *start.aliases, *former}
    if start.kind in (NodeKind.DOMAIN, NodeKind.SYSTEM):
        members, now = past.reach(members, [EdgeKind.PART_OF], _UP)
    if upstream:
        members, now = past.reach(members, TABLE_FLOW, _UP)
    insights = [each for each in members if each.startswith(NodeKind.INSIGHT.prefix)]
    analyses, _ = past.reach(insights, [EdgeKind.PRODUCED], _UP)
    parents, _ = past.reach(members | analyses, [EdgeKind.PART_OF], _DOWN)
    sources = {ids.key_of(each): each for each in members if each.startswith("source:")}
    return Scope(start, upstream, members, now, parents, sources, {own, *former})


class _Past:
    def __init__(self, reader: Reader, later: Mapping[int, Changes], last: int) -> None:
        self._reader = reader
        self._later = later
        self._last = last

    def reach(
        self, starts: Collection[str], kinds: Collection[EdgeKind], direction: Direction
    ) -> tuple[set[str], set[str]]:
        """What was reached at any revision of the period, and what is reached now.

        Each revision is walked by itself: two edges that never existed together make no path.
        """
        onward = self._todays_links(starts, kinds, direction)
        now = reached = _closure(starts, onward, direction)
        ever: set[str] = set()
        counted = False
        for number, changes in self._later.items():
            if number <= self._last and not counted:
                ever, counted = ever | reached, True
            moved = False
            for change in changes.edges:
                link = change.link
                if link.kind in kinds and change.after is None:
                    near = link.near(direction)
                    (onward[near].add if change.before else onward[near].discard)(link)
                    moved |= near in reached
            if moved:
                reached, counted = _closure(starts, onward, direction), False
        return ever | reached, now

    def _todays_links(
        self, starts: Collection[str], kinds: Collection[EdgeKind], direction: Direction
    ) -> _Onward:
        """Those that leave any node which a removed edge, too, could have led to."""
        removed: _Onward = defaultdict(set)
        for changes in self._later.values():
            for change in changes.edges:
                if change.link.kind in kinds and change.before and not change.after:
                    removed[change.link.near(direction)].add(change.link)
        onward: _Onward = defaultdict(set)
        seen, frontier = set(starts), set(starts)
        while frontier:
            links = self._reader.links(frontier, kinds, direction)
            for link in links:
                onward[link.near(direction)].add(link)
            links += (link for each in frontier for link in removed.get(each, ()))
            frontier = {link.far(direction) for link in links} - seen
            seen |= frontier
        return onward


def _closure(starts: Iterable[str], onward: _Onward, direction: Direction) -> set[str]:
    reached, frontier = set(starts), set(starts)
    while frontier:
        links = (link for each in frontier for link in onward.get(each, ()))
        frontier = {link.far(direction) for link in links} - reached
        reached |= frontier
    return reached
