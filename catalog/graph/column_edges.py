"""How data moves along edges: as they say, and as is implied where they are silent.

Besides its columns, a table has three places in it, which keep a rule on one column from costing a
hop to each other:

    ROWS ──► each column ──► ANY
      └────►    REST    ────►
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from enum import Enum
from typing import Any, NamedTuple

from catalog.graph.subgraph import Subgraph, holder_of, is_column, is_table
from catalog.graph.view import View
from catalog.model import ids
from catalog.model.claims import Evidence
from catalog.model.graph import Edge, Node
from catalog.model.kinds import Direction, EdgeKind, NodeKind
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


class Place(NamedTuple):
    node: str
    part: Part = Part.ITSELF


class ColumnEdge(NamedTuple):
    """`edge` is the stored edge that implies it; a hop within one table has none."""

    start: Place
    end: Place
    edge: Edge | None = None
    doubt: str | None = None  # why data only possibly moves this way
    reveals: Reveals = Reveals.VALUE

    @property
    def only_orders(self) -> bool:
        return self.edge is not None and self.edge.kind is EdgeKind.PRECEDES

    def far(self, direction: Direction) -> Place:
        return self.end if direction is Direction.DOWNSTREAM else self.start


def leaving(node_id: str) -> Place:
    return Place(node_id, Part.ANY if is_table(node_id) else Part.ITSELF)


def entering(node_id: str) -> Place:
    return Place(node_id, Part.ROWS if is_table(node_id) else Part.ITSELF)


def gives_value(evidence: Evidence) -> bool:
    """False where the input only filters, joins or groups rows."""
    return evidence.derivation not in _INDIRECT


def hops_along(subgraph: Subgraph, edges: list[Edge]) -> Iterator[ColumnEdge]:
    """Between any two tables or readers, `edges` must have all the edges or none."""
    return _Builder(subgraph, edges).hops()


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
        self._traced_by = {
            (subgraph.holder(edge.start), subgraph.holder(edge.end), evidence.source)
            for edge in self._of_kind[EdgeKind.DERIVES]
            for evidence in edge.evidence
        }
        self._derived = {(edge.start, edge.end) for edge in self._of_kind[EdgeKind.DERIVES]}
        holders = (each for pairs in self._pairs.values() for pair in pairs for each in pair)
        used = (edge.start for edge in self._of_kind[EdgeKind.USED_BY])
        cast = (
            edge.start
            for edge in self._of_kind[EdgeKind.DERIVES]
            if any("cast" in evidence.details for evidence in edge.evidence)
        )
        self._nodes = self._view.nodes([*holders, *cast, *used])
        self._nested = _NestedConsumers(self._view, self._of_kind[EdgeKind.SERVES])
        self._unknown_uses = self._uses_of_unknown_columns()

    def hops(self) -> Iterator[ColumnEdge]:
        for edge in self._edges:
            match edge.kind:
                case EdgeKind.DERIVES:
                    yield from self._derives(edge)
                case EdgeKind.USED_BY:
                    reveals = _most_revealed(edge.evidence)
                    yield ColumnEdge(leaving(edge.start), entering(edge.end), edge, None, reveals)
                case EdgeKind.FEEDS:
                    yield from self._feeds(edge)
                case EdgeKind.PRECEDES:
                    yield from self._precedes(edge)
                case EdgeKind.SERVES:
                    yield from self._serves(edge)
                case EdgeKind.ANALYZED_IN:
                    yield from self._analyzed_in(edge)
                case _:
                    yield ColumnEdge(leaving(edge.start), entering(edge.end), edge)

    def _derives(self, edge: Edge) -> Iterator[ColumnEdge]:
        if evidence := tuple(each for each in edge.evidence if self._applies(each, edge.start)):
            reveals = _most_revealed(evidence)
            live = Edge(edge.start, edge.kind, edge.end, evidence)
            doubts = [each.details.get("doubt") for each in evidence]
            doubt = doubts[0] if all(doubts) else None
            yield ColumnEdge(leaving(edge.start), entering(edge.end), live, doubt, reveals)

    def _applies(self, evidence: Evidence, column: str) -> bool:
        """A cast can reject a row only if the column does not have that type already."""
        if "cast" not in evidence.details or column not in self._nodes:
            return True
        all_text = self._logic(self._subgraph.holder(column)).get("all_text", False)
        declared = None if all_text else self._nodes[column].props.get("type")
        return can_fail(declared, evidence.details["cast"])

    def _feeds(self, edge: Edge) -> Iterator[ColumnEdge]:
        start, end = edge.start, edge.end
        logic = self._logic(end)
        reads = [read for read in logic.get("reads", ()) if _declares(edge, read)]
        reason = logic.get("opaque")
        opaque = reason and f"the logic of {self._name(end)} is opaque: {reason}"
        if opaque and not (reads and all(read.get("lists_columns") for read in reads)):
            yield _possibly(edge, opaque)
        elif reads or (start, end) in self._pairs[EdgeKind.DERIVES]:
            yield ColumnEdge(entering(start), entering(end), edge, opaque, Reveals.NOTHING)
            yield from () if reads else self._left_untraced(edge)
        elif self._is_loaded_whole(edge):
            yield ColumnEdge(leaving(start), entering(end), edge)
        else:
            yield _possibly(edge, f"no column lineage leads from {self._name(start)}")
        for read in reads:
            yield from self._passed_by_name(edge, read)

    def _left_untraced(self, edge: Edge) -> Iterator[ColumnEdge]:
        """What a job leaves unsaid, although some column lineage joins its two tables."""
        for job in filter(_is_job, (evidence.source for evidence in edge.evidence)):
            if (edge.start, edge.end, job) not in self._traced_by:
                yield _possibly(edge, f"{job} reports no column lineage")
        details = (evidence.details for evidence in edge.evidence)
        if not (lists := [set(each["traces_only"]) for each in details if "traces_only" in each]):
            return
        start, traced = leaving(edge.start), set.intersection(*lists)
        for name, column in self._by_name(edge.end).items():
            if name not in traced:
                doubt = f"the job reports no column lineage for '{self._name(column)}'"
                yield ColumnEdge(start, Place(column), edge, doubt)
        doubt = f"the job reports no schema for {self._name(edge.end)}, which may have more columns"
        yield ColumnEdge(start, Place(edge.end, Part.REST), edge, doubt)

    def _is_loaded_whole(self, edge: Edge) -> bool:
        """A file or an endpoint with no columns, whose rows are known to be in the table."""
        is_source = edge.start.startswith(NodeKind.SOURCE.prefix)
        by_a_run = any((each.row or "").startswith(NodeKind.RUN.prefix) for each in edge.evidence)
        is_hashed = edge.start in self._nodes and "sha256" in self._nodes[edge.start].props
        return is_source and (by_a_run or is_hashed) and not self._subgraph.columns[edge.start]

    def _passed_by_name(self, edge: Edge, read: dict[str, Any]) -> Iterator[ColumnEdge]:
        """Same-name pass-through of the columns that one of the two tables does not declare."""
        if "passes_all_but" not in read:
            return
        left_out = {ids.part(name) for name in read["passes_all_but"]}
        offered, wanted = (
            {name: column for name, column in self._by_name(table).items() if name not in left_out}
            for table in (edge.start, edge.end)
        )
        offers_rest, keeps_rest = (
            self._logic(table).get("keeps_undeclared", False) for table in (edge.start, edge.end)
        )
        rest_offered, rest_kept = Place(edge.start, Part.REST), Place(edge.end, Part.REST)
        kept, held = (
            f"{self._name(table)} keeps columns that it does not declare"
            for table in (edge.end, edge.start)
        )
        for name, column in wanted.items():
            if name in offered and (offered[name], column) not in self._derived:
                yield ColumnEdge(Place(offered[name]), Place(column), edge)
            elif name not in offered and offers_rest:
                yield ColumnEdge(rest_offered, Place(column), edge, held)
        if keeps_rest:
            unclaimed = [Place(column) for name, column in offered.items() if name not in wanted]
            for place in [*unclaimed, rest_offered] if offers_rest else unclaimed:
                yield ColumnEdge(place, rest_kept, edge, kept)

    def _precedes(self, edge: Edge) -> Iterator[ColumnEdge]:
        pair = edge.start, edge.end
        if pair not in self._pairs[EdgeKind.FEEDS] and pair not in self._pairs[EdgeKind.DERIVES]:
            doubt = f"{self._name(edge.end)} is only scheduled after {self._name(edge.start)}"
            yield _possibly(edge, doubt)._replace(reveals=Reveals.NOTHING)

    def _serves(self, edge: Edge) -> Iterator[ColumnEdge]:
        consumer = self._name(edge.end)
        if name := self._unknown_uses.get((edge.start, edge.end)):
            table = self._name(edge.start)
            yield _possibly(edge, f"{consumer} lists '{name}', which {table} does not declare")
        if (edge.start, edge.end) in self._pairs[EdgeKind.USED_BY]:
            return
        uses = self._nested.columns_used(edge.end)
        if is_table(edge.start) or not uses:
            yield _possibly(edge, f"{consumer} does not list its columns_used")
        elif any(column.placeholder for column in uses):
            doubt = f"{consumer} lists columns that {self._name(edge.start)} may compute"
            yield _possibly(edge, doubt)
        else:
            doubt = f"{consumer} uses a column of this name from {self._name(edge.start)}"
            for column in self._nested.namesakes(edge):
                yield ColumnEdge(Place(column), Place(edge.end), edge, doubt)

    def _analyzed_in(self, edge: Edge) -> Iterator[ColumnEdge]:
        table, analysis = edge.start, Place(edge.end)
        details = [evidence.details for evidence in edge.evidence]
        yield ColumnEdge(entering(table), analysis, edge, None, Reveals.NOTHING)
        if stars := [each for each in details if each.get("columns") == "all"]:
            left_out = set.intersection(*(set(map(ids.part, s.get("except", ()))) for s in stars))
            columns = [each for name, each in self._by_name(table).items() if name not in left_out]
            for place in (*map(Place, columns), Place(table, Part.REST)):
                yield ColumnEdge(place, analysis, edge)
        if not details or any(each.get("columns") not in ("all", "listed") for each in details):
            yield _possibly(edge, f"the columns that {self._name(edge.end)} reads are unknown")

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

    def _by_name(self, table: str) -> dict[str, str]:
        return {_column_name(column): column for column in self._subgraph.columns[table]}

    def _logic(self, table: str) -> dict[str, Any]:
        return self._nodes[table].props.get("logic", {}) if table in self._nodes else {}

    def _name(self, node_id: str) -> str:
        return self._nodes[node_id].name if node_id in self._nodes else ids.default_name(node_id)


class _NestedConsumers:
    """A consumer of a consumer is listed under one table, but its parent may combine several."""

    def __init__(self, view: View, serves: list[Edge]) -> None:
        reader, nested = view.reader, [edge for edge in serves if not is_table(edge.start)]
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
        names = {_column_name(column.id) for column in self.columns_used(edge.end)}
        listed_under = set(map(holder_of, self._uses[edge.end]))
        above = [edge.start]
        for node_id in above:
            above += [each for each in self._served_by[node_id] if each not in above]
            if node_id not in listed_under:
                yield from (each for each in self._columns[node_id] if _column_name(each) in names)


def _is_job(source: str | None) -> bool:
    return (source or "").startswith(NodeKind.JOB.prefix)


def _possibly(edge: Edge, doubt: str) -> ColumnEdge:
    return ColumnEdge(leaving(edge.start), entering(edge.end), edge, doubt)


def _most_revealed(evidence: Iterable[Evidence]) -> Reveals:
    return min(map(_revealed, evidence), key=_MOST_FIRST.index, default=Reveals.VALUE)


def _revealed(evidence: Evidence) -> Reveals:
    if not gives_value(evidence):
        return Reveals.NOTHING
    return Reveals(evidence.details["reveals"]) if "reveals" in evidence.details else Reveals.VALUE


def _declares(edge: Edge, read: dict[str, Any]) -> bool:
    """Whether a contract's `source`, a link or a name in its SQL is among an edge's evidence."""
    fields = (e.field for e in edge.evidence if e.details.get("named") == read.get("named"))
    return any(each == read["field"] or each.startswith(f"{read['field']}.") for each in fields)


def _column_name(column_id: str) -> str:
    return column_id.rpartition("#")[2]
