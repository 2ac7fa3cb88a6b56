"""Finds, without linking them whole, the units that looked up a changed name to no effect.

A reference is resolved from its own names and those that they lead to. So an edge links as it did
unless a name of one of its ends is connected with a changed one, and only those edges are tried.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from catalog.model import ids
from catalog.model.claims import ColumnRef, EdgeClaim, Ref
from catalog.model.kinds import NodeKind
from catalog.store.collections import StoredUnit
from catalog.sync.link import link_unit
from catalog.sync.names import ANY_SCHEMA, NameIndex, names_of, onward_names

_FEW_EDGES = 8
_UNCHARTED = (ANY_SCHEMA, NodeKind.CONSUMER.prefix)  # More is read from these than is loaded.


def disturbed(bystanders: Mapping[str, StoredUnit], names: NameIndex) -> dict[str, StoredUnit]:
    """Those that may now link in another way. What the others watch is brought up to date."""
    large = {key: each for key, each in bystanders.items() if len(each.unit.edges) > _FEW_EDGES}
    if not large:
        return dict(bystanders)
    graph, same = _Connections(names), set()
    for key, stored in large.items():
        if (edges := graph.edges_to_try(stored)) is None:
            continue
        part = replace(stored, unit=replace(stored.unit, edges=edges))
        old, new = link_unit(part, names.before), link_unit(part, names.after)
        is_alike = (old.nodes, old.edges, old.findings) == (new.nodes, new.edges, new.findings)
        if is_alike and old.consulted ^ new.consulted <= graph.near:
            names.rewatch(key, old.consulted, new.consulted)
            same.add(key)
    return {key: each for key, each in bystanders.items() if key not in same}


class _Connections:
    """Which names lead to which, before the sync or after it, taken in both directions."""

    def __init__(self, names: NameIndex) -> None:
        self._neighbours: defaultdict[str, set[str]] = defaultdict(set)
        later = {each: onward_names(names.after(each).providers) for each in names.changed}
        for name, others in (*names.onward.items(), *later.items()):
            for other in () if name.startswith(ANY_SCHEMA) else others:
                self._neighbours[name].add(other)
                self._neighbours[other].add(name)
        starred = (name for name in names.onward if names.before(name).has_stars)
        starring = (name for name in names.changed if names.after(name).has_stars)
        uncharted = (name for name in self._neighbours if name.startswith(_UNCHARTED))
        self._uncharted = self._connected([*starred, *starring, *uncharted])
        self.near = self._connected(names.changed)

    def edges_to_try(self, stored: StoredUnit) -> list[EdgeClaim] | None:
        """None if that would save little, or if the other edges might bear on these."""
        ends = [(edge, _tables(edge)) for edge in stored.unit.edges]
        named = {id(it): _names(it) for _, tables in ends for it in tables}
        every = set().union(*named.values())
        if any(name in self._uncharted or name.startswith(_UNCHARTED) for name in every):
            return None
        near = {each for each, names in named.items() if not self.near.isdisjoint(names)}
        tried = [(edge, tables) for edge, tables in ends if not near.isdisjoint(map(id, tables))]
        if 2 * len(tried) > len(ends):
            return None
        # What a unit knows of a table is the sum of all its references to it.
        spelt = {named[id(it)] for _, tables in tried for it in tables}
        reached = self._connected(set().union(*spelt))
        if any(each not in spelt and not reached.isdisjoint(each) for each in named.values()):
            return None
        return [edge for edge, _ in tried]

    def _connected(self, names: Iterable[str]) -> set[str]:
        found, frontier = set[str](), set(names)
        while frontier:
            found |= frontier
            frontier = {e for name in frontier for e in self._neighbours.get(name, ())} - found
        return found


def _tables(edge: EdgeClaim) -> list[str | Ref]:
    ends = filter(None, (edge.start, edge.end, edge.unless))
    return [end.table if isinstance(end, ColumnRef) else end for end in ends]


def _names(table: str | Ref) -> tuple[str, ...]:
    return (ids.dataset_of(table),) if isinstance(table, str) else tuple(names_of(table))
