"""Column-level edges: those that are stored, and those that an edge's coverage implies.

Besides its columns, a table has three virtual nodes, so that a filter on one column costs one edge
and not one to each other column:

    ROWS ──► each column ──► ANY
      └────►    REST    ────►

So has a BI tool's model, whose columns are its fields. It is a reader too, of its joins' keys.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from enum import Enum
from typing import NamedTuple

from catalog.graph.subgraph import Subgraph, holder_of, is_column, is_table
from catalog.graph.view import View
from catalog.model import ids
from catalog.model.claims import Evidence
from catalog.model.coverage import AllColumns, ByName, ColumnCoverage, ListedColumns, UnknownColumns
from catalog.model.graph import Edge, Node
from catalog.model.kinds import TABLE_DATA_FLOW, Direction, EdgeKind
from catalog.model.props import Logic
from catalog.olc.columns.types import can_fail
from catalog.sql.relation import Derivation, Reveals
from catalog.store.bfs import links_beyond

_INDIRECT = frozenset(each.value for each in Derivation if not each.gives_value)
_MOST_FIRST = tuple(Reveals)


class Part(Enum):
    ITSELF = "itself"  # a column or a reader
    ROWS = "rows"  # what arrives here bears on every column of the table
    REST = "rest"  # the columns that a table keeps without declaring them
    ANY = "any"  # what leaves from here depends on every column

    __hash__ = object.__hash__  # Enum's own is written in Python, and walks hash every place.


class Place(NamedTuple):
    node: str
    part: Part = Part.ITSELF


class ColumnEdge(NamedTuple):
    """A column-level edge. `stored` is the edge that implies it, or None within a table."""

    start: Place
    end: Place
    stored: Edge | None = None
    doubt: str | None = None  # why data only possibly moves this way
    reveals: Reveals = Reveals.VALUE

    @property
    def only_orders(self) -> bool:
        return self.stored is not None and self.stored.kind is EdgeKind.PRECEDES

    def far(self, direction: Direction) -> Place:
        return self.end if direction is Direction.DOWNSTREAM else self.start


def leaving(node_id: str, subgraph: Subgraph | None = None) -> Place:
    """The subgraph tells whether a consumer is a model."""
    has_parts = is_table(node_id) or (subgraph and subgraph.is_model(node_id))
    return Place(node_id, Part.ANY if has_parts else Part.ITSELF)


def entering(node_id: str, subgraph: Subgraph | None = None) -> Place:
    has_parts = is_table(node_id) or (subgraph and subgraph.is_model(node_id))
    return Place(node_id, Part.ROWS if has_parts else Part.ITSELF)


def column_name(column_id: str) -> str:
    """As its id spells it."""
    return column_id.rpartition("#")[2]


def gives_value(evidence: Evidence) -> bool:
    """False where the input only filters, joins or groups rows."""
    return evidence.derivation not in _INDIRECT


def column_edges_along(subgraph: Subgraph, edges: list[Edge]) -> Iterator[ColumnEdge]:
    """Between any two tables or readers, `edges` must have all the edges or none."""
    built = map(_doubted_as_stored, _Builder(subgraph, edges).build())
    return _without_denied(subgraph, built) if subgraph.denials else built


def _doubted_as_stored(edge: ColumnEdge) -> ColumnEdge:
    doubt = None if edge.doubt or not edge.stored else edge.stored.doubt
    return edge._replace(doubt=doubt) if doubt else edge


def _without_denied(subgraph: Subgraph, edges: Iterable[ColumnEdge]) -> Iterator[ColumnEdge]:
    """To deny the flow between two tables denies it between their columns. PII only doubts it."""
    for edge in edges:
        assert edge.stored
        start, end = edge.stored.start, edge.stored.end
        denial = subgraph.denials.get((subgraph.holder(start), subgraph.holder(end)))
        by_tables = denial and any(each.kind in TABLE_DATA_FLOW for each in denial.evidence)
        if not (by_tables or any(each.kind for each in edge.stored.evidence)):
            yield edge
        elif subgraph.denied:
            yield edge._replace(doubt=f"a correction denies the edge from {start}")


class _Builder:
    def __init__(self, subgraph: Subgraph, edges: list[Edge]) -> None:
        self._subgraph = subgraph
        self._view = subgraph.view
        self._edges = edges
        self._of_kind: defaultdict[EdgeKind, list[Edge]] = defaultdict(list)
        self._pairs: defaultdict[EdgeKind, set[tuple[str, str]]] = defaultdict(set)
        for edge in edges:
            self._of_kind[edge.kind].append(edge)
            self._pairs[edge.kind].add((subgraph.holder(edge.start), subgraph.holder(edge.end)))
        # What a source has traced is the same, whichever edges corrections add or deny.
        hidden = [each for edge in subgraph.denials.values() for each in edge.hidden_flows]
        self._uses_listed_by = {
            (subgraph.holder(edge.start), edge.end, evidence.source)
            for edge in (*self._of_kind[EdgeKind.USED_BY], *hidden)
            if edge.kind is EdgeKind.USED_BY
            for evidence in edge.evidence
        }
        self._traced = {
            (subgraph.holder(edge.start), subgraph.holder(edge.end))
            for edge in (*self._of_kind[EdgeKind.DERIVES], *hidden)
            if edge.kind is EdgeKind.DERIVES and not all(each.by for each in edge.evidence)
        }
        self._derived = {(it.start, it.end) for it in (*self._of_kind[EdgeKind.DERIVES], *hidden)}
        holders = (each for pairs in self._pairs.values() for pair in pairs for each in pair)
        used = (edge.start for edge in self._of_kind[EdgeKind.USED_BY])
        cast = (
            edge.start
            for edge in self._of_kind[EdgeKind.DERIVES]
            if any(evidence.cast for evidence in edge.evidence)
        )
        self._nodes = self._view.nodes([*holders, *cast, *used])
        self._nested = _NestedConsumers(self._view, self._of_kind[EdgeKind.SERVES])
        self._unknown_uses = self._uses_of_unknown_columns()

    def build(self) -> Iterator[ColumnEdge]:
        for edge in self._edges:
            match edge.kind:
                case EdgeKind.DERIVES | EdgeKind.USED_BY:
                    yield from self._listed(edge)
                case EdgeKind.FEEDS:
                    yield from self._feeds(edge)
                case EdgeKind.PRECEDES:
                    yield from self._precedes(edge)
                case EdgeKind.SERVES:
                    yield from self._serves(edge)
                case EdgeKind.ANALYZED_IN:
                    coverages = [each.coverage or UnknownColumns() for each in edge.evidence]
                    yield from self._read(edge, coverages or [UnknownColumns()])
                case _:
                    yield self._whole(edge)

    def _listed(self, edge: Edge) -> Iterator[ColumnEdge]:
        subgraph = self._subgraph
        end = entering(edge.end, subgraph if edge.kind is EdgeKind.DERIVES else None)
        applying = [each for each in edge.evidence if self._applies(each, edge.start)]
        for rows_only in (False,) if is_column(edge.start) else (False, True):
            if evidence := tuple(each for each in applying if each.rows_only is rows_only):
                start = (entering if rows_only else leaving)(edge.start, subgraph)
                live = Edge(edge.start, edge.kind, edge.end, evidence)
                yield ColumnEdge(start, end, live, live.doubt, _most_revealed(evidence))

    def _whole(self, edge: Edge, doubt: str | None = None) -> ColumnEdge:
        """From any column of its start to every column of its end."""
        start, end = leaving(edge.start, self._subgraph), entering(edge.end, self._subgraph)
        return ColumnEdge(start, end, edge, doubt)

    def _applies(self, evidence: Evidence, column: str) -> bool:
        """A cast can reject a row only if the column does not have that type already."""
        if not (cast := evidence.cast) or column not in self._nodes:
            return True
        all_text = self._logic(self._subgraph.holder(column)).get("all_text", False)
        return can_fail(None if all_text else self._nodes[column].props.get("type"), cast)

    def _feeds(self, edge: Edge) -> Iterator[ColumnEdge]:
        """The union over all sources, so that none can hide a flow that another claims."""
        start, end = edge.start, edge.end
        reason = self._logic(end).get("opaque")
        opaque = reason and f"the logic of {self._name(end)} is opaque: {reason}"
        traced = (start, end) in self._traced
        assumed = ListedColumns() if traced and not opaque else UnknownColumns()
        for coverage, source in (self._coverage_into_table(edge) or {assumed: None}).items():
            match coverage:
                case UnknownColumns():
                    silent = f"{source} reports no column lineage" if traced else None
                    untraced = silent or f"no column lineage leads from {self._name(start)}"
                    yield self._whole(edge, coverage.reason or opaque or untraced)
                case AllColumns():
                    yield ColumnEdge(leaving(start), entering(end), edge, opaque)
                case ListedColumns():
                    yield ColumnEdge(entering(start), entering(end), edge, opaque, Reveals.NOTHING)
                    yield from self._left_untraced(edge, coverage)
                case ByName():
                    yield ColumnEdge(entering(start), entering(end), edge, opaque, Reveals.NOTHING)
                    yield from self._passed_by_name(edge, coverage)

    def _coverage_into_table(self, edge: Edge) -> dict[ColumnCoverage, str | None]:
        """Each coverage that counts, with a source that claims it."""
        # That all of several columns are read does not tell where any one of them goes.
        has_columns = bool(self._subgraph.columns[edge.start])
        # A steward who links two columns says nothing of the others that a source's edge carries.
        by_columns_alone = all(each.by and each.coverage for each in edge.evidence)
        claimed = {
            coverage: evidence.source
            for evidence in reversed(edge.evidence)
            if (coverage := evidence.coverage)
            and (by_columns_alone or not evidence.by)
            and not (has_columns and isinstance(coverage, AllColumns))
        }
        return {each: source for each, source in claimed.items() if not each.observed} or claimed

    def _left_untraced(self, edge: Edge, coverage: ListedColumns) -> Iterator[ColumnEdge]:
        if coverage.only is None:
            return
        start, traced = leaving(edge.start), set(map(ids.part, coverage.only))
        for name, column in self._by_name(edge.end).items():
            if name not in traced:
                doubt = f"the job reports no column lineage for '{self._name(column)}'"
                yield ColumnEdge(start, Place(column), edge, doubt)
        doubt = f"the job reports no schema for {self._name(edge.end)}, which may have more columns"
        yield ColumnEdge(start, Place(edge.end, Part.REST), edge, doubt)

    def _passed_by_name(self, edge: Edge, coverage: ByName) -> Iterator[ColumnEdge]:
        """Same-name pass-through of the columns that one of the two tables does not declare."""
        offered, wanted = (self._by_name(each, coverage.without) for each in (edge.start, edge.end))
        offers_rest, keeps_rest = (
            self._logic(table).get("keeps_undeclared", False) for table in (edge.start, edge.end)
        )
        rest_offered, rest_kept = Place(edge.start, Part.REST), Place(edge.end, Part.REST)
        kept, held = (
            f"{self._name(table)} keeps columns that it does not declare"
            for table in (edge.end, edge.start)
        )
        for name, column in wanted.items():
            if name not in offered:
                if offers_rest:
                    yield ColumnEdge(rest_offered, Place(column), edge, held)
            elif (offered[name], column) not in self._derived:
                yield ColumnEdge(Place(offered[name]), Place(column), edge)
        if keeps_rest:
            unclaimed = [Place(column) for name, column in offered.items() if name not in wanted]
            for place in [*unclaimed, rest_offered] if offers_rest else unclaimed:
                yield ColumnEdge(place, rest_kept, edge, kept)

    def _precedes(self, edge: Edge) -> Iterator[ColumnEdge]:
        pair = edge.start, edge.end
        if pair not in self._pairs[EdgeKind.FEEDS] and pair not in self._pairs[EdgeKind.DERIVES]:
            doubt = f"{self._name(edge.end)} is only scheduled after {self._name(edge.start)}"
            yield self._whole(edge, doubt)._replace(reveals=Reveals.NOTHING)

    def _serves(self, edge: Edge) -> Iterator[ColumnEdge]:
        consumer = self._name(edge.end)
        is_traced = self._is_traced_better(edge)
        if not is_traced and (name := self._unknown_uses.get((edge.start, edge.end))):
            table = self._name(edge.start)
            yield self._whole(edge, f"{consumer} lists '{name}', which {table} does not declare")
        if coverages := [each.coverage for each in edge.evidence if each.coverage]:
            yield from self._read(edge, coverages)
        # One source's list of columns does not speak for another source that gives none.
        if is_traced or all(
            each.coverage or (edge.start, edge.end, each.source) in self._uses_listed_by
            for each in edge.evidence
        ):
            return
        uses = self._nested.columns_used(edge.end)
        if is_table(edge.start) or not uses:
            yield self._whole(edge, f"{consumer} does not list its columns_used")
        elif any(column.placeholder for column in uses):
            doubt = f"{consumer} lists columns that {self._name(edge.start)} may compute"
            yield self._whole(edge, doubt)
        else:
            doubt = f"{consumer} uses a column of this name from {self._name(edge.start)}"
            for column in self._nested.namesakes(edge):
                yield ColumnEdge(Place(column), Place(edge.end), edge, doubt)

    def _is_traced_better(self, edge: Edge) -> bool:
        """Whether the consumer's own tool says by which fields it reads the edge's start."""
        if not (edge.end in self._nodes and self._nodes[edge.end].props.get("traced")):
            return False
        if any(each.by and not each.coverage for each in edge.evidence):
            return False  # A steward knows of a read that the tool does not.
        if any(each.coverage for each in edge.evidence):
            return True

        def above() -> set[str]:
            reader, up = self._view.reader, Direction.UPSTREAM
            edges = reader.edges([edge.end], [EdgeKind.SERVES], up)
            starts = {it.start for it in edges if any(each.coverage for each in it.evidence)}
            return starts.union(*reader.walk(starts, TABLE_DATA_FLOW, up).values())

        return edge.start in self._view.once(("traced from", edge.end), above)

    def _read(self, edge: Edge, coverages: list[ColumnCoverage]) -> Iterator[ColumnEdge]:
        """What a consumer or an analysis reads besides its USED_BY edges."""
        table, reader = edge.start, Place(edge.end)
        if not self._subgraph.is_model(edge.end):  # Its fields say whose rows they have.
            yield ColumnEdge(entering(table, self._subgraph), reader, edge, None, Reveals.NOTHING)
        if self._subgraph.is_model(table) and any("joins" in e.details for e in edge.evidence):
            doubt = f"it is not known which joins of {self._name(table)} a report elsewhere needs"
            yield ColumnEdge(Place(table), reader, edge, doubt, Reveals.NOTHING)
        for coverage in dict.fromkeys(coverages):
            match coverage:
                case AllColumns() | ByName() if is_table(table):
                    columns = self._by_name(table, coverage.without).values()
                    for place in (*map(Place, columns), Place(table, Part.REST)):
                        yield ColumnEdge(place, reader, edge)
                case AllColumns() | ByName():
                    yield ColumnEdge(Place(table), reader, edge)
                case UnknownColumns():
                    unknown = f"the columns that {self._name(edge.end)} reads are unknown"
                    yield self._whole(edge, coverage.reason or unknown)

    def _uses_of_unknown_columns(self) -> dict[tuple[str, str], str]:
        """By table and consumer, a name that may be a slip for any column, or a formula of them."""
        subgraph, unknown = self._subgraph, {}
        for edge in self._of_kind[EdgeKind.USED_BY]:
            if (column := self._nodes.get(edge.start)) and column.placeholder:
                unknown[subgraph.holder(edge.start), edge.end] = column.name
        columns = self._view.nodes(each for table, _ in unknown for each in subgraph.columns[table])
        declaring = {
            subgraph.holder(each) for each, node in columns.items() if not node.placeholder
        }
        return {pair: name for pair, name in unknown.items() if pair[0] in declaring}

    def _by_name(self, table: str, without: Iterable[str] = ()) -> dict[str, str]:
        left_out = set(map(ids.part, without))
        named = ((column_name(column), column) for column in self._subgraph.columns[table])
        return {name: column for name, column in named if name not in left_out}

    def _logic(self, table: str) -> Logic:
        return self._nodes[table].props.get("logic", {}) if table in self._nodes else {}

    def _name(self, node_id: str) -> str:
        return self._nodes[node_id].name if node_id in self._nodes else ids.default_name(node_id)


class _NestedConsumers:
    """A consumer of a consumer is listed under one table, but its parent may combine several."""

    def __init__(self, view: View, serves: list[Edge]) -> None:
        reader, declared = (
            view.reader,
            (e for e in serves if not all(it.coverage for it in e.evidence)),
        )
        nested = [edge for edge in declared if not is_table(edge.start)]
        links = reader.links({edge.end for edge in nested}, [EdgeKind.USED_BY], Direction.UPSTREAM)
        used = view.nodes(link.start for link in links)
        self._uses: defaultdict[str, list[Node]] = defaultdict(list)
        for link in links:
            self._uses[link.end].append(used[link.start])

        parents = {edge.start for edge in nested if edge.end in self._uses}
        self._served_by: defaultdict[str, list[str]] = defaultdict(list)
        for link in sorted(links_beyond(reader, parents, [EdgeKind.SERVES], Direction.UPSTREAM)):
            self._served_by[link.end].append(link.start)
        tables = {each for above in self._served_by.values() for each in above if is_table(each)}
        self._columns: defaultdict[str, list[str]] = defaultdict(list)
        for link in sorted(reader.links(tables, [EdgeKind.HAS_COLUMN], Direction.DOWNSTREAM)):
            self._columns[link.start].append(link.end)

    def columns_used(self, consumer: str) -> list[Node]:
        return [each for each in self._uses.get(consumer, ()) if is_column(each.id)]

    def namesakes(self, edge: Edge) -> Iterator[str]:
        """The columns of the parent's other tables that are named like those the child lists."""
        names = {column_name(column.id) for column in self.columns_used(edge.end)}
        listed_under = set(map(holder_of, self._uses[edge.end]))
        above = [edge.start]
        for node_id in above:
            above += [each for each in self._served_by[node_id] if each not in above]
            if node_id not in listed_under:
                yield from (each for each in self._columns[node_id] if column_name(each) in names)


def _most_revealed(evidence: Iterable[Evidence]) -> Reveals:
    return min(map(_revealed, evidence), key=_MOST_FIRST.index, default=Reveals.VALUE)


def _revealed(evidence: Evidence) -> Reveals:
    if not gives_value(evidence):
        return Reveals.NOTHING
    return Reveals(evidence.reveals)
