"""How a map differs from what it was at an earlier time, by the same reading as `log`."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from catalog.graph.subgraph import is_column
from catalog.graph.view import View
from catalog.model import ids
from catalog.model.areas import MEMBER_KINDS
from catalog.model.graph import Link, Node
from catalog.model.kinds import TABLE_FLOW, EdgeKind, NodeKind
from catalog.model.records import Counts
from catalog.questions.history.entries import Action, Entry
from catalog.questions.history.log import log_of
from catalog.questions.history.past import PastReader, now_in
from catalog.questions.history.revisions import Point, changes_after, check_not_pruned, opening_at
from catalog.questions.history.steps import table_of
from catalog.store.overlay import Overlay
from catalog.store.protocol import Write

_OF_THE_GRAPH = (Action.ADDED, Action.CHANGED, Action.REMOVED)
_DRAWN_EDGES = TABLE_FLOW | {EdgeKind.DENIED}


class MapChange(StrEnum):
    """What has happened to a node or an edge in a period."""

    ADDED = "added"
    CHANGED = "changed"
    REMOVED = "removed"


@dataclass(frozen=True)
class Difference:
    nodes: dict[str, MapChange]  # those that can have a card
    columns: dict[str, MapChange]
    edges: dict[tuple[str, str], MapChange]  # by their ends: all kinds between two are one line
    short_lived: int  # nodes that came and went within the period
    removed: Write  # brings back what is gone

    def __len__(self) -> int:
        return len(self.nodes) + len(self.columns) + len(self.edges)

    @property
    def touched(self) -> dict[str, None]:
        """The nodes that changed, and then the ends of the edges that did."""
        return dict.fromkeys([*self.nodes, *(end for pair in self.edges for end in pair)])

    def with_removed(self, view: View) -> View:
        """To draw from. It has routes that never existed at one time, so it answers no question."""
        if not (self.removed.added_nodes or self.removed.added_edges):
            return view
        return view.once(id(self), lambda: View(Overlay(view.reader, self.removed)))


UNCHANGED = Difference({}, {}, {}, 0, Write())


def difference_since(view: View, since: str) -> tuple[Difference, Point]:
    opening = opening_at(view.reader, since, now_in(view))
    check_not_pruned(view.reader, opening)

    def compare() -> Difference:
        before = View(PastReader(view.reader, opening))
        return _compared(before, view, log_of(view, since=since).entries)

    return view.per_revision(("map difference", opening.revision), compare), opening


def counted(changes: Iterable[MapChange | None]) -> Counts:
    return Counts(**Counter(change.value for change in changes if change))


def _compared(before: View, after: View, entries: list[Entry]) -> Difference:
    period = changes_after(after.reader, before.revision).values()
    logged = [each for each in entries if each.action in _OF_THE_GRAPH]
    subjects = {e.node for e in logged if e.node and not (e.link and e.link.kind in _DRAWN_EDGES)}
    mentioned = subjects | {change.id for changes in period for change in changes.nodes}
    known = before.nodes(mentioned) | after.nodes(mentioned)
    subjects |= {_card_of(each, known.get(each)) for each in subjects}
    drawn = sorted(each for each in mentioned | subjects if is_column(each) or _has_card(each))
    old, new = before.nodes(drawn), after.nodes(drawn)
    nodes = {each: _change(old.get(each), new.get(each), each in subjects) for each in drawn}

    links = {change.link for changes in period for change in changes.edges}
    pairs = sorted({(each.start, each.end) for each in links if each.kind in TABLE_FLOW})
    links = {each for each in links if each.kind is EdgeKind.HAS_COLUMN}
    links |= {Link(start, kind, end) for start, end in pairs for kind in TABLE_FLOW}
    had, has = before.reader.edges_at(links), after.reader.edges_at(links)
    altered = {each.link for each in logged if each.action is Action.CHANGED}

    def change_of(start: str, end: str) -> MapChange | None:
        between = {Link(start, kind, end) for kind in TABLE_FLOW}
        was, now = between & had.keys(), between & has.keys()
        if not (was and now):
            return MapChange.ADDED if now else MapChange.REMOVED if was else None
        return MapChange.CHANGED if was != now or now & altered else None

    return Difference(
        nodes={each: change for each, change in nodes.items() if change and _has_card(each)},
        columns={each: change for each, change in nodes.items() if change and is_column(each)},
        edges={pair: change for pair in pairs if (change := change_of(*pair))},
        short_lived=sum(_has_card(each) for each in drawn if each not in old and each not in new),
        removed=Write(
            added_nodes=[node for each, node in old.items() if each not in new],
            added_edges=[edge for link, edge in had.items() if link not in has],
        ),
    )


def _change(old: Node | None, new: Node | None, is_logged: bool) -> MapChange | None:
    """A node that is still referred to, but no longer declared, counts as removed."""
    if old is None or new is None:
        return MapChange.ADDED if new else MapChange.REMOVED if old else None
    if old.placeholder != new.placeholder:
        return MapChange.REMOVED if new.placeholder else MapChange.ADDED
    return MapChange.CHANGED if is_logged else None


def _card_of(node_id: str, node: Node | None) -> str:
    if node_id.startswith(NodeKind.CONTRACT.prefix):
        return NodeKind.DATASET.prefix + ids.key_of(node_id)
    return table_of(node_id, node) or node_id


def _has_card(node_id: str) -> bool:
    return ids.kind_of(node_id) in MEMBER_KINDS
