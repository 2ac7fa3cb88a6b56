"""Follows each PII value from where it is flagged to everywhere that it can be read."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache

from catalog.graph.column_edges import ColumnEdge, Part, Place, column_name
from catalog.graph.column_flow import ColumnFlow
from catalog.graph.subgraph import is_column
from catalog.model.kinds import Direction
from catalog.model.masks import Mask
from catalog.questions.pii.flags import Flags
from catalog.questions.pii.trails import AppliedMask, Arrival, Trail
from catalog.questions.pii.upstream import originals_of
from catalog.sql.relation import Reveals

_ONLY_TESTED = "the value is only tested, so the result may or may not give it away"
_IN_PLAIN = Trail("").danger


class PiiRoutes:
    """`arrivals` has every place that holds a value, by the PII field where it starts."""

    def __init__(self, flow: ColumnFlow) -> None:
        self._flow = flow
        self._onward = cache(lambda place: list(self._with_values(place, Direction.DOWNSTREAM)))
        self.flags = Flags(flow.subgraph)
        flagged = sorted(self.flags.columns)
        from_flags = self.spread(map(self._first, flagged))
        self._carrying = _certain(from_flags)

        # By field, the unflagged places upstream of it whose values no other flag accounts for.
        self._originals: dict[str, list[Arrival]] = {}
        self.unfollowed: dict[str, set[str]] = {}
        for each in (*flagged, *self.flags.whole_tables):
            found = originals_of(flow, self.flags, each)
            self._originals[each] = [a for a in found.arrivals if a[0].node not in self._carrying]
            self.unfollowed[each] = found.unfollowed - self._carrying
        self._copied_to = {(p, field) for field, each in self._originals.items() for p, _ in each}
        self.arrivals = self._from_each_field(flagged)

    def _from_each_field(self, flagged: list[str]) -> dict[str, list[Arrival]]:
        """A field is a flagged table, or a flagged column not made from other PII alone."""
        fields = [c for c in flagged if self._originals[c] or not self._inputs(c) <= self._carrying]
        spreads = {each: self._around(each) for each in (*fields, *self.flags.whole_tables)}
        # What is left has no known input, or only inputs that lie on a cycle with it.
        reached = set().union(*map(_certain, spreads.values()))
        for each in sorted(flagged, key=lambda column: bool(self._inputs(column))):
            if each not in reached:
                spreads[each] = self._around(each)
                reached |= _certain(spreads[each])
        # One source's word that a column's input is masked does not undo another's flag on it.
        in_plain = {p.node for a in spreads.values() for p, trail in a if trail.danger == _IN_PLAIN}
        for each in flagged:
            if each not in in_plain and not self.flags.mask_at(each) and self._is_disputed(each):
                spreads[each] = self._around(each)
        return dict(sorted(spreads.items()))

    def _around(self, field: str) -> list[Arrival]:
        downstream = self.spread([self._first(field)])
        return downstream + self._sideways(self._originals[field])

    def _sideways(self, originals: list[Arrival]) -> list[Arrival]:
        """Down the other branches, as far as a field that is itself a copy of the original."""
        holder = self._flow.subgraph.holder
        # The walk upstream came through these tables, so which column has the value is known.
        traced = {holder(trail.before.node) for _, trail in originals if trail.before}

        def into_own_field(edge: ColumnEdge) -> bool:
            if edge.start.part is Part.ANY and edge.doubt and edge.end.node in traced:
                return True
            fields = (edge.end.node, holder(edge.end.node))
            return any((edge.start, field) in self._copied_to for field in fields)

        return self.spread(originals, into_own_field)

    def through(self, field: str, node_id: str) -> list[Arrival]:
        """Where a field's value goes from one node, or from the columns of one table."""
        holder = self._flow.subgraph.holder
        if node_id in (field, holder(field)):
            return self.arrivals[field]
        held = [
            (place, trail)
            for place, trail in self.arrivals[field]
            if node_id in (place.node, holder(place.node)) and place.part is not Part.ANY
        ]
        originals = [each for each in held if each[1].upstream]
        onward = [each for each in held if not each[1].upstream]
        first = [self._first(field)] if originals else []
        return self.spread(first + onward) + self._sideways(originals)

    def spread(
        self, starts: Iterable[Arrival], stop: Callable[[ColumnEdge], bool] | None = None
    ) -> list[Arrival]:
        """Every place that the values reach, by the shortest trail at each level of exposure."""
        found: dict[object, Arrival] = {}
        pending = deque(starts)
        while pending:
            place, trail = arrival = pending.popleft()
            if found.setdefault((place, trail.danger, trail.undeclared), arrival) is not arrival:
                continue
            for edge in self._onward(place):
                if edge.stored is None:
                    pending.appendleft((edge.end, self._extended(trail, edge)))
                elif not (_is_other_column(edge, trail) or (stop and stop(edge))):
                    pending.append((edge.end, self._extended(trail, edge)))
        return list(found.values())

    def _extended(self, trail: Trail, edge: ColumnEdge) -> Trail:
        node = edge.end.node
        if edge.stored is None and edge.end.part is not Part.ITSELF:
            return trail
        mask = trail.mask or self.flags.mask_at(node, edge.stored or trail.edge)
        if mask is None and edge.reveals is Reveals.HASH:
            mask = AppliedMask(Mask.HASH.value, node)
        tested = _ONLY_TESTED if edge.reveals is Reveals.TEST else None
        doubt = trail.doubt or edge.doubt or tested
        if edge.stored is None:  # from a table to its column: the column takes the table's place
            return replace(trail, node=node, mask=mask, doubt=doubt)
        name = _undeclared_name(edge, trail)
        return Trail(node, trail, edge.stored, mask, doubt, trail.length + 1, undeclared=name)

    def _first(self, field: str) -> Arrival:
        if field in self.flags.whole_tables:
            return Place(field, Part.ROWS), Trail(field)
        return Place(field), Trail(field, mask=self.flags.mask_at(field))

    def _with_values(self, place: Place, direction: Direction) -> Iterator[ColumnEdge]:
        edges = self._flow.edges(place, direction)
        return (edge for edge in edges if edge.reveals is not Reveals.NOTHING)

    def _inputs(self, column: str) -> set[str]:
        edges = self._with_values(Place(column), Direction.UPSTREAM)
        return {e.start.node for e in edges if e.stored and e.reveals is not Reveals.TEST}

    def _is_disputed(self, column: str) -> bool:
        """Whether a source flags the column without saying where its values come from."""
        edges = self._with_values(Place(column), Direction.UPSTREAM)
        tracing = {each.source for e in edges if e.stored for each in e.stored.evidence}
        return not self.flags.sources(column) <= tracing


def _certain(arrivals: list[Arrival]) -> set[str]:
    return {place.node for place, trail in arrivals if trail.doubt is None}


def _undeclared_name(edge: ColumnEdge, trail: Trail) -> str | None:
    """A column that passes by name into a table that does not declare it keeps that name."""
    if edge.end.part is not Part.REST or edge.start.part is Part.ANY:
        return None
    return trail.undeclared if edge.start.part is Part.REST else column_name(edge.start.node)


def _is_other_column(edge: ColumnEdge, trail: Trail) -> bool:
    by_name = edge.start.part is Part.REST and is_column(edge.end.node)
    return by_name and trail.undeclared not in (None, column_name(edge.end.node))
