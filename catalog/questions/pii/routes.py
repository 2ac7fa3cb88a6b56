"""Follows each PII value from the column where it starts to everywhere that it can be read."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from catalog.graph.column_edges import ColumnEdge, Part, Place
from catalog.graph.column_flow import ColumnFlow
from catalog.graph.subgraph import is_column, is_table
from catalog.model.graph import Edge, Node
from catalog.model.kinds import Direction
from catalog.model.masks import Mask, strength
from catalog.sql.relation import Reveals

_ONLY_TESTED = "the value is only tested, so the result may or may not give it away"


@dataclass(frozen=True, slots=True)
class AppliedMask:
    strategy: str
    column: str  # the id of the first column that holds the masked value


@dataclass(frozen=True, eq=False, slots=True)
class Trail:
    """How a value came to be at a node: by `edge`, from the end of the trail `before`."""

    node: str
    before: "Trail | None" = None
    edge: Edge | None = None
    mask: AppliedMask | None = None
    doubt: str | None = None
    length: int = 0

    @property
    def route(self) -> list[Edge]:
        edges, trail = [], self
        while trail.before and trail.edge:
            edges.append(Edge(trail.before.node, trail.edge.kind, trail.node, trail.edge.evidence))
            trail = trail.before
        return edges[::-1]

    @property
    def danger(self) -> tuple[int, bool]:
        """Orders the ways in which one value reaches one node: weakest mask, then certain."""
        return -strength(self.mask.strategy if self.mask else None), self.doubt is None


Arrival = tuple[Place, Trail]


class PiiRoutes:
    def __init__(self, flow: ColumnFlow) -> None:
        self._flow = flow
        subgraph = flow.subgraph
        self.nodes: dict[str, Node] = subgraph.view.nodes([*subgraph.holders, *subgraph.table_of])

    def is_flagged(self, node_id: str) -> bool:
        """A table's flag covers its columns, unless it only sums up flags that they carry."""
        if self._has_flag(node_id):
            return is_column(node_id) or node_id in self._flagged_as_a_whole
        return self._flow.subgraph.holder(node_id) in self._flagged_as_a_whole

    def from_each_origin(self) -> dict[str, list[Arrival]]:
        """An origin is a flagged table, or a flagged column not made from other PII alone."""
        flagged = sorted(each for each in self._flow.subgraph.table_of if self._has_flag(each))
        carrying = self._certain(self.spread(map(self._first, flagged)))
        origins = [each for each in flagged if not self._inputs(each) <= carrying]
        spreads = {each: self.spread([self._first(each)]) for each in origins}
        for table in sorted(self._flagged_as_a_whole):
            spreads[table] = self.spread([(Place(table, Part.ROWS), Trail(table))])
        # What is left has no known input, or only inputs that lie on a cycle with it.
        reached = set().union(*map(self._certain, spreads.values()))
        for each in sorted(flagged, key=lambda column: bool(self._inputs(column))):
            if each not in reached:
                spreads[each] = self.spread([self._first(each)])
                reached |= self._certain(spreads[each])
        return dict(sorted(spreads.items()))

    def spread(self, starts: Iterable[Arrival]) -> list[Arrival]:
        """Every place that the values reach, by the shortest trail of each degree of danger."""
        found: dict[tuple[Place, tuple[int, bool]], Arrival] = {}
        pending = deque(starts)
        while pending:
            place, trail = arrival = pending.popleft()
            if found.setdefault((place, trail.danger), arrival) is not arrival:
                continue
            for edge in self._carrying(place, Direction.DOWNSTREAM):
                onward = edge.end, self._extended(trail, edge)
                if edge.stored:
                    pending.append(onward)
                else:
                    pending.appendleft(onward)
        return list(found.values())

    def _extended(self, trail: Trail, edge: ColumnEdge) -> Trail:
        node = edge.end.node
        if edge.stored is None and edge.end.part is not Part.ITSELF:
            return trail
        mask = trail.mask or self._mask_at(node)
        if mask is None and edge.reveals is Reveals.HASH:
            mask = AppliedMask(Mask.HASH.value, node)
        doubt = (
            trail.doubt or edge.doubt or (_ONLY_TESTED if edge.reveals is Reveals.TEST else None)
        )
        if edge.stored is None:  # from a table to its column: the column takes the table's place
            return Trail(node, trail.before, trail.edge, mask, doubt, trail.length)
        return Trail(node, trail, edge.stored, mask, doubt, trail.length + 1)

    def _first(self, column: str) -> Arrival:
        return Place(column), Trail(column, mask=self._mask_at(column))

    def _mask_at(self, node_id: str) -> AppliedMask | None:
        """A strategy on a column that is not flagged masks nothing."""
        strategy = self.nodes[node_id].props.get("masking") if self._has_flag(node_id) else None
        return AppliedMask(strategy, node_id) if strategy else None

    def _carrying(self, place: Place, direction: Direction) -> Iterator[ColumnEdge]:
        edges = self._flow.edges(place, direction)
        return (edge for edge in edges if edge.reveals is not Reveals.NOTHING)

    def _inputs(self, column: str) -> set[str]:
        edges = self._carrying(Place(column), Direction.UPSTREAM)
        return {e.start.node for e in edges if e.stored and e.reveals is not Reveals.TEST}

    def _has_flag(self, node_id: str) -> bool:
        return node_id in self.nodes and self.nodes[node_id].props.get("pii", False)

    @cached_property
    def _flagged_as_a_whole(self) -> set[str]:
        subgraph = self._flow.subgraph
        return {
            table
            for table in filter(is_table, subgraph.holders)
            if self._has_flag(table) and not any(map(self._has_flag, subgraph.columns[table]))
        }

    @staticmethod
    def _certain(arrivals: list[Arrival]) -> set[str]:
        return {place.node for place, trail in arrivals if trail.doubt is None}
