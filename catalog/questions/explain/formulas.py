"""How the values that a node shows are made, column by column, back to their origins."""

from collections.abc import Iterator
from typing import Annotated

from msgspec import Struct

from catalog.graph.column_edges import ColumnEdge, Part, Place, gives_value, leaving
from catalog.graph.column_flow import ColumnFlow
from catalog.graph.subgraph import Subgraph, holder_of, is_column, is_table
from catalog.graph.view import View
from catalog.model.claims import Evidence
from catalog.model.graph import Node
from catalog.model.ids import fold
from catalog.model.kinds import Direction, EdgeKind, NodeKind
from catalog.sql.relation import Derivation, Reveals

_UP = Direction.UPSTREAM


class Formula(Struct, frozen=True):
    """How one column gets its value. With no expression and no input, the trail ends here."""

    column: Annotated[Node, "The column."]
    depth: Annotated[int, "0 for a column that the node asked about has, or reads."]
    expression: Annotated[str | None, "Null where the value is copied, or unknown."]
    inputs: Annotated[list[str], "Columns; or tables and files, where no column is known."]
    doubt: Annotated[str | None, "Why this is not the whole story."] = None
    file: Annotated[str | None, "The file that declares it."] = None
    line: Annotated[int | None, "The line of that file."] = None
    shortened: Annotated[bool, "The expression only names some of its parts."] = False
    definitions: Annotated[list[str], "Those parts, each as `name = formula`."] = []


class Derivations:
    """The column flow upstream of one node."""

    def __init__(self, view: View, start: Node) -> None:
        self._view = view
        self._start = start
        self.subgraph = Subgraph.beyond(view, {holder_of(start)}, _UP)
        self._flow = ColumnFlow(self.subgraph)

    def bearing(self) -> set[str]:
        """The columns that can bear on the node, and the tables of which any column can."""
        seen = {leaving(self._start.id, self.subgraph)}
        pending = list(seen)
        while pending:
            found = {edge.start for edge in self._flow.edges(pending.pop(), _UP)} - seen
            seen |= found
            pending += found
        return {place.node for place in seen if place.part is not Part.ROWS}

    def formulas(self) -> list[Formula]:
        """Each column once, the nearest first."""
        self._view.nodes(self.subgraph.table_of)
        depths = self._shown()
        formulas, pending = [], list(depths)
        for column in pending:
            formulas.append(self._formula(self._view.node(column), depths[column]))
            for each in formulas[-1].inputs:
                if is_column(each) and each not in depths:
                    depths[each] = depths[column] + 1
                    pending.append(each)
        return formulas

    def doubts(self) -> dict[str, str]:
        """The readers on the way whose columns are not known, and why."""
        return {edge.end.node: edge.doubt for edge in self._reads() if edge.doubt}

    def _shown(self) -> dict[str, int]:
        start = self._start.id
        if is_column(start):
            return {start: 0}
        if self._has_columns(start):
            return dict.fromkeys(self._columns_of(start), 0)
        shown: dict[str, int] = {}
        for edge in self._reads():
            if is_column(edge.start.node):
                shown[edge.start.node] = 0
            elif edge.start.part is Part.ANY and edge.reveals is not Reveals.NOTHING:
                shown |= dict.fromkeys(self._columns_of(edge.start.node), 0)
        return shown

    def _reads(self) -> Iterator[ColumnEdge]:
        """The edges into a reader, and into the readers that it is built on."""
        start = self._start.id
        readers = [] if is_column(start) or self._has_columns(start) else [start]
        seen = set(readers)
        for reader in readers:
            for edge in self._flow.edges(Place(reader), _UP):
                yield edge
                before = edge.start.node
                if not (is_column(before) or self._has_columns(before) or before in seen):
                    seen.add(before)
                    readers.append(before)

    def _has_columns(self, node_id: str) -> bool:
        return is_table(node_id) or self.subgraph.is_model(node_id)

    def _columns_of(self, table: str) -> list[str]:
        columns = self._view.nodes(self.subgraph.columns[table])
        return sorted(columns, key=lambda each: (columns[each].props.get("position", 2**31), each))

    def _formula(self, column: Node, depth: int) -> Formula:
        table = self.subgraph.holder(column.id)
        logic = self._view.node(table).props.get("logic", {})
        edges = [edge for edge in self._flow.edges(Place(column.id), _UP) if _carries_a_value(edge)]
        making = [each for edge in edges for each in _making(edge)]
        expressions = [
            each.expression
            for each in making
            if each.expression and each.derivation != Derivation.COPIED
        ]
        expression = " | ".join(dict.fromkeys(expressions)) or None
        expression = column.props.get("formula") or expression
        expression = expression or logic.get("formulas", {}).get(column.name)
        if not edges and not expression:
            edges = self._whole_inputs(table)
        doubt = logic.get("opaque") or next((edge.doubt for edge in edges if edge.doubt), None)
        if table.startswith(NodeKind.SOURCE.prefix):
            doubt = None  # The trail is not expected to go on beyond an origin.
        inputs = list(dict.fromkeys(edge.start.node for edge in edges))
        place = (
            making[0]
            if making
            else Evidence("", column.props.get("file"), column.props.get("line"))
        )
        parts = logic.get("definitions", {}).get(fold(column.name), [])
        return Formula(
            column, depth, expression, inputs, doubt, place.file, place.line, bool(parts), parts
        )

    def _whole_inputs(self, table: str) -> list[ColumnEdge]:
        """What a table was loaded from, or reads in an unknown way."""
        into_rows = self._flow.edges(Place(table, Part.ROWS), _UP)
        feeds = (edge for edge in into_rows if edge.stored and edge.stored.kind is EdgeKind.FEEDS)
        return [edge for edge in feeds if edge.start.part is Part.ANY]


def _carries_a_value(edge: ColumnEdge) -> bool:
    return edge.stored is not None and (
        edge.stored.kind is not EdgeKind.DERIVES or bool(_making(edge))
    )


def _making(edge: ColumnEdge) -> list[Evidence]:
    if edge.stored is None or edge.stored.kind is not EdgeKind.DERIVES:
        return []
    return list(filter(gives_value, edge.stored.evidence))
