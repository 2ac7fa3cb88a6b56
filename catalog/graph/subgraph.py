"""A part of the catalog with its columns, and the terms for what holds or reads columns."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec import Struct, field

from catalog.graph.view import View
from catalog.model.graph import Edge, Node
from catalog.model.kinds import FLOW, TABLE_FLOW, Direction, EdgeKind, NodeKind
from catalog.store.bfs import links_beyond

TABLE_KINDS = (NodeKind.DATASET, NodeKind.SOURCE)
READER_KINDS = (NodeKind.CONSUMER, NodeKind.ANALYSIS, NodeKind.INSIGHT, NodeKind.PAGE)

_TABLE_PREFIXES = tuple(kind.prefix for kind in TABLE_KINDS)
_DATASET = NodeKind.DATASET.prefix
_CONSUMER = NodeKind.CONSUMER.prefix
_COLUMN = NodeKind.COLUMN.prefix


def is_table(node_id: str) -> bool:
    return node_id.startswith(_TABLE_PREFIXES)


def is_dataset(node_id: str) -> bool:
    return node_id.startswith(_DATASET)


def is_consumer(node_id: str) -> bool:
    return node_id.startswith(_CONSUMER)


def can_have_columns(node_id: str) -> bool:
    """A table, or a consumer, whose columns are the fields of a BI tool's model."""
    return is_table(node_id) or is_consumer(node_id)


def is_column(node_id: str) -> bool:
    return node_id.startswith(_COLUMN)


def holder_of(node: Node) -> str:
    """A column's table, or any other node itself."""
    return node.props.get("dataset", node.id) if is_column(node.id) else node.id


def is_field(node: Node) -> bool:
    """Whether it is a column of a BI tool's model."""
    return is_consumer(node.props.get("dataset", ""))


def holders_of(view: View, node_ids: Iterable[str]) -> dict[str, str]:
    """`holder_of` by id, which fetches only the columns."""
    holders = {each: each for each in node_ids}
    columns = view.nodes(filter(is_column, holders))
    return holders | {each: holder_of(node) for each, node in columns.items()}


def with_all_beyond(
    view: View, holders: set[str], direction: Direction, *, denied: bool = False
) -> set[str]:
    """These tables and readers, and all that are reachable from them in one direction."""
    kinds = TABLE_FLOW | {EdgeKind.DENIED} if denied else TABLE_FLOW
    if len(holders) == 1:
        return holders.union(*view.reader.walk(holders, kinds, direction).values())
    # A walk from each would pass the same nodes many times.
    links = links_beyond(view.reader, holders, kinds, direction)
    return holders | {link.far(direction) for link in links}


class Subgraph(Struct, dict=True):
    """Tables and their readers, and the flow edges that lead on from them and their columns.

    `columns` and `table_of` also cover the tables at the far ends of those edges.
    """

    view: View
    denied: bool = False  # whether it also has the edges that corrections deny
    holders: set[str] = field(default_factory=set)  # every node but the columns
    columns: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    table_of: dict[str, str] = field(default_factory=dict)
    edges: list[Edge] = field(default_factory=list)
    denials: dict[tuple[str, str], Edge] = field(default_factory=dict)  # each DENIED, by its ends
    _listed: set[str] = field(default_factory=set)  # the tables whose columns are known

    @classmethod
    def beyond(
        cls, view: View, holders: set[str], direction: Direction, *, denied: bool = False
    ) -> "Subgraph":
        """The subgraph of these tables and readers, and of all in one direction from them."""
        subgraph, frontier = cls(view, denied), holders
        # One round, unless a column's edge leads to a table that no table's edge does.
        while frontier:
            edges = subgraph.add(
                with_all_beyond(view, frontier, direction, denied=denied), direction
            )
            frontier = subgraph._holders_of(_far_ends(edges, direction)) - subgraph.holders
        return subgraph

    @classmethod
    def whole(cls, view: View, *, denied: bool = False) -> "Subgraph":
        subgraph = cls(view, denied)
        kinds = (*TABLE_KINDS, *READER_KINDS)
        subgraph.add((each for kind in kinds for each in view.reader.ids(kind)), Direction.UPSTREAM)
        return subgraph

    def merge(self, other: "Subgraph") -> None:
        known = {edge.link for edge in self.edges}
        self.holders |= other.holders
        self.denials |= other.denials
        self.columns |= {table: each for table, each in other.columns.items() if each}
        self.table_of |= other.table_of
        self.edges += (edge for edge in other.edges if edge.link not in known)

    def holder(self, node_id: str) -> str:
        return self.table_of.get(node_id, node_id)

    def is_model(self, node_id: str) -> bool:
        return is_consumer(node_id) and bool(self.columns.get(node_id))

    def add(self, node_ids: Iterable[str], direction: Direction) -> list[Edge]:
        """Adds these nodes, or a column's whole table, and returns the edges that are new.

        Downstream, a table brings its consumers at any depth, as a nested one can use its columns.
        """
        added: list[Edge] = []
        new = self._holders_of(node_ids)
        while new := new - self.holders:
            self.holders |= new
            self.list_columns(new)
            ends = [*new, *(column for each in new for column in self.columns.get(each, ()))]
            edges = sorted(self._edges_at(ends, direction), key=_order)
            added += edges
            new = {edge.end for edge in edges if edge.kind is EdgeKind.SERVES}
        return self._keep(added, direction)

    def add_edges(self, ends: list[str], direction: Direction) -> list[Edge]:
        """Adds the edges at just these nodes, and not those of the rest of their tables."""
        return self._keep(sorted(self._edges_at(ends, direction), key=_order), direction)

    def _keep(self, added: list[Edge], direction: Direction) -> list[Edge]:
        far_ends = _far_ends(added, direction)
        self.list_columns(far_ends)
        self.list_columns(self._holders_of(far_ends))
        self.edges += added
        return added

    def _edges_at(self, ends: list[str], direction: Direction) -> Iterator[Edge]:
        for edge in self.view.reader.edges(ends, FLOW | {EdgeKind.DENIED}, direction):
            if edge.kind is not EdgeKind.DENIED:
                yield edge
                continue
            self.denials[edge.start, edge.end] = edge
            yield from edge.hidden_flows if self.denied else ()

    def _holders_of(self, node_ids: Iterable[str]) -> set[str]:
        return set(holders_of(self.view, map(self.holder, node_ids)).values())

    def list_columns(self, node_ids: set[str]) -> None:
        if tables := set(filter(can_have_columns, node_ids - self._listed)):
            self._listed |= tables
            links = self.view.reader.links(tables, [EdgeKind.HAS_COLUMN], Direction.DOWNSTREAM)
            for table, _, column in sorted(links):
                self.columns[table].append(column)
                self.table_of[column] = table


def _far_ends(edges: list[Edge], direction: Direction) -> set[str]:
    downstream = direction is Direction.DOWNSTREAM
    return {edge.end if downstream else edge.start for edge in edges}


def _order(edge: Edge) -> tuple[str, str, str]:
    return edge.start, edge.end, edge.kind
