"""A part of the catalog with its columns, read in a fixed number of round trips."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from catalog.lineage.view import View
from catalog.model.graph import Edge, Node
from catalog.model.kinds import COLUMN_FLOW, TABLE_FLOW, Direction, EdgeKind, NodeKind

TABLE_KINDS = (NodeKind.DATASET, NodeKind.SOURCE)
READER_KINDS = (NodeKind.CONSUMER, NodeKind.ANALYSIS, NodeKind.INSIGHT, NodeKind.PAGE)

_TABLE_PREFIXES = tuple(kind.prefix for kind in TABLE_KINDS)


def is_table(node_id: str) -> bool:
    """Whether a node can have columns."""
    return node_id.startswith(_TABLE_PREFIXES)


def is_column(node_id: str) -> bool:
    return node_id.startswith(NodeKind.COLUMN.prefix)


def holder_of(node: Node) -> str:
    """A column's table; any other node stands for itself."""
    return node.props.get("dataset", node.id) if is_column(node.id) else node.id


@dataclass
class Region:
    """Tables and their readers, the tables' columns, and the flow edges among all these."""

    view: View
    holders: set[str] = field(default_factory=set)  # every node but the columns
    columns: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    table_of: dict[str, str] = field(default_factory=dict)
    edges: list[Edge] = field(default_factory=list)

    @classmethod
    def around(cls, view: View, node: Node, *directions: Direction) -> "Region":
        """All that lies in these directions from a node's table."""
        region, *others = (cls._towards(view, node, direction) for direction in directions)
        for other in others:
            known = {edge.link for edge in region.edges}
            region.holders |= other.holders
            region.columns |= other.columns
            region.table_of |= other.table_of
            region.edges += (edge for edge in other.edges if edge.link not in known)
        return region

    @classmethod
    def _towards(cls, view: View, node: Node, direction: Direction) -> "Region":
        region, frontier = cls(view), {holder_of(node)}
        downstream = direction is Direction.DOWNSTREAM
        # One round, unless a column's edge leads to a table that no table's edge does.
        while frontier:
            walks = view.reader.walk(frontier, TABLE_FLOW, direction)
            edges = region._add(frontier.union(*walks.values()), direction)
            ends = {edge.end if downstream else edge.start for edge in edges}
            beyond = view.nodes(ends - region.table_of.keys() - region.holders)
            frontier = set(map(holder_of, beyond.values())) - region.holders
        return region

    @classmethod
    def whole(cls, view: View) -> "Region":
        region = cls(view)
        kinds = (*TABLE_KINDS, *READER_KINDS)
        region._add({each for kind in kinds for each in view.reader.ids(kind)}, Direction.UPSTREAM)
        return region

    def holder(self, node_id: str) -> str:
        return self.table_of.get(node_id, node_id)

    def of_kind(self, *kinds: EdgeKind) -> Iterable[Edge]:
        return (edge for edge in self.edges if edge.kind in kinds)

    def _add(self, holders: Collection[str], direction: Direction) -> list[Edge]:
        reader, new = self.view.reader, set(holders) - self.holders
        self.holders |= new
        tables = [each for each in new if is_table(each)]
        links = sorted(reader.links(tables, [EdgeKind.HAS_COLUMN], Direction.DOWNSTREAM))
        for table, _, column in links:
            self.columns[table].append(column)
            self.table_of[column] = table
        ends = [*new, *(link.end for link in links)]
        edges = sorted(reader.edges(ends, TABLE_FLOW | COLUMN_FLOW, direction), key=_order)
        self.edges += edges
        return edges


def _order(edge: Edge) -> tuple[str, str, str]:
    return edge.start, edge.end, edge.kind
