"""The nodes that have no owner, and inherit from nothing that has one."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from catalog.model import ids
from catalog.model.areas import CATALOG
from catalog.model.graph import Link
from catalog.model.kinds import Direction, EdgeKind, NodeKind
from catalog.store.summary.change import AFTER, BEFORE, MEMBERS, Change
from catalog.store.summary.records import Listed, entry

_TO_OWNER = (EdgeKind.OWNED_BY, EdgeKind.CREATED_BY)


def list_unowned(change: Change) -> None:
    affected = {child for child, _ in _ties((*change.added_links, *change.removed_links))}
    frontier = affected - change.new
    while frontier:
        links = change.stored_links(frontier, [EdgeKind.PART_OF], Direction.UPSTREAM)
        links += change.stored_links(_of(NodeKind.ANALYSIS, frontier), [EdgeKind.PRODUCED])
        frontier = {child for child, _ in _ties(links)} - affected
        affected |= frontier
    gone = change.written[BEFORE].keys() - change.written[AFTER].keys()
    members = {each for each in affected | change.new | gone if each.startswith(MEMBERS)}
    if not members:
        return
    entries = {each: entry(Listed.UNOWNED, ids.kind_of(each), each) for each in members}
    were = change.reader.records([entries[each] for each in members - change.new])
    are = members - gone - _owned(change, members - gone)
    for each, key in entries.items():
        if step := (each in are) - (key in were):
            change.entries[key] += step
            change.tallies[CATALOG, "unowned", ids.kind_of(each).value] += step


def _owned(change: Change, node_ids: set[str]) -> set[str]:
    added = defaultdict(list)
    for child, parent in _ties(change.added_links):
        added[child].append(parent)
    heirs: defaultdict[str | None, list[str]] = defaultdict(list)
    seen, frontier = set(node_ids), node_ids
    while frontier:
        links = change.stored_links(frontier, [*_TO_OWNER, EdgeKind.PART_OF])
        insights = _of(NodeKind.INSIGHT, frontier)
        links += change.stored_links(insights, [EdgeKind.PRODUCED], Direction.UPSTREAM)
        ties = [*_ties(link for link in links if link not in change.removed_links)]
        ties += ((child, parent) for child in frontier for parent in added[child])
        for child, parent in ties:
            heirs[parent].append(child)
        frontier = {parent for _, parent in ties if parent} - seen
        seen |= frontier
    owned: set[str] = set()
    frontier = set(heirs[None])
    while frontier:
        owned |= frontier
        frontier = {child for each in frontier for child in heirs[each]} - owned
    return owned


def _ties(links: Iterable[Link]) -> Iterator[tuple[str, str | None]]:
    """Each node with what it inherits owners from, or with None if the link gives it one."""
    for start, kind, end in links:
        if kind in _TO_OWNER:
            yield start, None
        elif kind is EdgeKind.PART_OF:
            yield start, end
        elif kind is EdgeKind.PRODUCED:
            yield end, start


def _of(kind: NodeKind, node_ids: Iterable[str]) -> list[str]:
    return [each for each in node_ids if each.startswith(kind.prefix)]
