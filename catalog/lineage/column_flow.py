"""How data moves between columns: the stored edges, and all that is implied where they are silent.

Impact, origins and PII all walk this one graph, so they cannot disagree. Besides its columns, a
table has three places in it, which keep a rule on one column from costing an edge to each other:

    ROWS ──► each column ──► ANY
      └────►    REST    ────►
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from enum import Enum
from typing import Any, NamedTuple

from catalog.lineage.region import Region, is_column, is_table
from catalog.model import ids
from catalog.model.claims import Evidence
from catalog.model.graph import Edge
from catalog.model.kinds import Direction, EdgeKind, NodeKind
from catalog.olc.columns.relation import Derivation, Reveals
from catalog.olc.columns.types import can_fail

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


class Hop(NamedTuple):
    """`edge` is the stored edge that implies it; a hop within one table has none."""

    start: Place
    end: Place
    edge: Edge | None = None
    doubt: str | None = None  # why data only possibly moves this way
    reveals: Reveals = Reveals.VALUE


class ColumnFlow:
    def __init__(self, region: Region) -> None:
        self.region = region
        self._hops: dict[Direction, defaultdict[Place, list[Hop]]] = {}
        self._all = list(_Builder(region).hops())

    def hops(self, place: Place, direction: Direction) -> list[Hop]:
        """The hops that lead on from a place."""
        if direction not in self._hops:
            index = self._hops[direction] = defaultdict(list)
            for hop in self._all:
                index[hop.start if direction is Direction.DOWNSTREAM else hop.end].append(hop)
        return self._hops[direction].get(place, [])


class _Builder:
    def __init__(self, region: Region) -> None:
        self._region = region
        self._view = region.view
        self._pairs: defaultdict[EdgeKind, set[tuple[str, str]]] = defaultdict(set)
        self._served_by: defaultdict[str, list[str]] = defaultdict(list)
        for edge in region.edges:
            self._pairs[edge.kind].add((region.holder(edge.start), region.holder(edge.end)))
            if edge.kind is EdgeKind.SERVES:
                self._served_by[edge.end].append(edge.start)
        self._derived = {(edge.start, edge.end) for edge in region.of_kind(EdgeKind.DERIVES)}
        used = (edge.start for edge in region.of_kind(EdgeKind.USED_BY))
        cast = (
            edge.start
            for edge in region.of_kind(EdgeKind.DERIVES)
            if any("cast" in evidence.details for evidence in edge.evidence)
        )
        self._nodes = self._view.nodes([*region.holders, *cast, *used])
        self._nested_uses = self._uses_by_nested_consumers()
        self._unknown_uses = self._uses_of_unknown_columns()

    def hops(self) -> Iterator[Hop]:
        for table in filter(is_table, self._region.holders):
            yield from self._within(table)
        for edge in self._region.edges:
            match edge.kind:
                case EdgeKind.DERIVES:
                    yield from self._derives(edge)
                case EdgeKind.USED_BY:
                    reveals = _most_revealed(edge.evidence)
                    yield Hop(_leaving(edge.start), _entering(edge.end), edge, None, reveals)
                case EdgeKind.FEEDS:
                    yield from self._feeds(edge)
                case EdgeKind.PRECEDES:
                    yield from self._precedes(edge)
                case EdgeKind.SERVES:
                    yield from self._serves(edge)
                case EdgeKind.ANALYZED_IN:
                    yield from self._analyzed_in(edge)
                case _:
                    yield Hop(_leaving(edge.start), _entering(edge.end), edge)

    def _within(self, table: str) -> Iterator[Hop]:
        rows, any_column = _entering(table), _leaving(table)
        for place in (*map(Place, self._region.columns[table]), Place(table, Part.REST)):
            yield Hop(rows, place)
            yield Hop(place, any_column)

    def _derives(self, edge: Edge) -> Iterator[Hop]:
        if evidence := tuple(each for each in edge.evidence if self._applies(each, edge.start)):
            reveals = _most_revealed(evidence)
            live = Edge(edge.start, edge.kind, edge.end, evidence)
            doubts = [each.details.get("doubt") for each in evidence]
            doubt = doubts[0] if all(doubts) else None
            yield Hop(_leaving(edge.start), _entering(edge.end), live, doubt, reveals)

    def _applies(self, evidence: Evidence, column: str) -> bool:
        """A cast can reject a row only if the column does not have that type already."""
        if "cast" not in evidence.details or column not in self._nodes:
            return True
        all_text = self._logic(self._region.holder(column)).get("all_text", False)
        declared = None if all_text else self._nodes[column].props.get("type")
        return can_fail(declared, evidence.details["cast"])

    def _feeds(self, edge: Edge) -> Iterator[Hop]:
        start, end = edge.start, edge.end
        logic = self._logic(end)
        reads = [read for read in logic.get("reads", ()) if _declares(edge, read)]
        reason = logic.get("opaque")
        opaque = reason and f"the logic of {self._name(end)} is opaque: {reason}"
        if opaque and not (reads and all(read.get("lists_columns") for read in reads)):
            yield _possibly(edge, opaque)
        elif reads or (start, end) in self._pairs[EdgeKind.DERIVES]:
            yield Hop(_entering(start), _entering(end), edge, opaque, Reveals.NOTHING)
        elif self._is_loaded_whole(edge):
            yield Hop(_leaving(start), _entering(end), edge)
        else:
            yield _possibly(edge, f"no column lineage leads from {self._name(start)}")
        for read in reads:
            yield from self._passed_by_name(edge, read)

    def _is_loaded_whole(self, edge: Edge) -> bool:
        """A file or an endpoint with no columns, whose rows are known to be in the table."""
        is_source = edge.start.startswith(NodeKind.SOURCE.prefix)
        by_a_run = any((each.row or "").startswith(NodeKind.RUN.prefix) for each in edge.evidence)
        is_hashed = edge.start in self._nodes and "sha256" in self._nodes[edge.start].props
        return is_source and (by_a_run or is_hashed) and not self._region.columns[edge.start]

    def _passed_by_name(self, edge: Edge, read: dict[str, Any]) -> Iterator[Hop]:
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
                yield Hop(Place(offered[name]), Place(column), edge)
            elif name not in offered and offers_rest:
                yield Hop(rest_offered, Place(column), edge, held)
        if keeps_rest:
            unclaimed = [Place(column) for name, column in offered.items() if name not in wanted]
            for place in [*unclaimed, rest_offered] if offers_rest else unclaimed:
                yield Hop(place, rest_kept, edge, kept)

    def _precedes(self, edge: Edge) -> Iterator[Hop]:
        pair = edge.start, edge.end
        if pair not in self._pairs[EdgeKind.FEEDS] and pair not in self._pairs[EdgeKind.DERIVES]:
            doubt = f"{self._name(edge.end)} is only scheduled after {self._name(edge.start)}"
            yield _possibly(edge, doubt)._replace(reveals=Reveals.NOTHING)

    def _serves(self, edge: Edge) -> Iterator[Hop]:
        consumer = self._name(edge.end)
        if name := self._unknown_uses.get((edge.start, edge.end)):
            table = self._name(edge.start)
            yield _possibly(edge, f"{consumer} lists '{name}', which {table} does not declare")
        if (edge.start, edge.end) in self._pairs[EdgeKind.USED_BY]:
            return
        uses = self._nested_uses.get(edge.end)
        if is_table(edge.start) or not uses:
            yield _possibly(edge, f"{consumer} does not list its columns_used")
        elif any(self._view.node(column).placeholder for column in uses):
            doubt = f"{consumer} lists columns that {self._name(edge.start)} may compute"
            yield _possibly(edge, doubt)
        else:
            yield from self._namesakes(edge, {_column_name(column) for column in uses})

    def _namesakes(self, edge: Edge, names: set[str]) -> Iterator[Hop]:
        """A nested consumer is listed under one table, but its parent may combine several."""
        doubt = f"{self._name(edge.end)} uses a column of this name from {self._name(edge.start)}"
        upstream = [edge.start]
        for node_id in upstream:
            upstream += [each for each in self._served_by[node_id] if each not in upstream]
        for table in filter(is_table, upstream):
            if (table, edge.end) not in self._pairs[EdgeKind.USED_BY]:
                for name, column in self._by_name(table).items():
                    if name in names:
                        yield Hop(Place(column), Place(edge.end), edge, doubt)

    def _analyzed_in(self, edge: Edge) -> Iterator[Hop]:
        table, analysis = edge.start, Place(edge.end)
        details = [evidence.details for evidence in edge.evidence]
        yield Hop(_entering(table), analysis, edge, None, Reveals.NOTHING)
        if stars := [each for each in details if each.get("columns") == "all"]:
            left_out = set.intersection(*(set(map(ids.part, s.get("except", ()))) for s in stars))
            columns = [each for name, each in self._by_name(table).items() if name not in left_out]
            for place in (*map(Place, columns), Place(table, Part.REST)):
                yield Hop(place, analysis, edge)
        if not details or any(each.get("columns") not in ("all", "listed") for each in details):
            yield _possibly(edge, f"the columns that {self._name(edge.end)} reads are unknown")

    def _uses_by_nested_consumers(self) -> dict[str, list[str]]:
        nested = [
            consumer
            for consumer, parents in self._served_by.items()
            if any(parent.startswith(NodeKind.CONSUMER.prefix) for parent in parents)
        ]
        uses = defaultdict(list)
        for link in self._view.reader.links(nested, [EdgeKind.USED_BY], Direction.UPSTREAM):
            if is_column(link.start):
                uses[link.end].append(link.start)
        self._view.nodes(column for columns in uses.values() for column in columns)
        return uses

    def _uses_of_unknown_columns(self) -> dict[tuple[str, str], str]:
        """By table and consumer, a name that may be a slip for any column, or a formula of them."""
        region, unknown = self._region, {}
        for edge in region.of_kind(EdgeKind.USED_BY):
            if (column := self._nodes.get(edge.start)) and column.placeholder:
                unknown[region.holder(edge.start), edge.end] = column.name
        columns = self._view.nodes(each for table, _ in unknown for each in region.columns[table])
        declaring = {region.holder(each) for each, node in columns.items() if not node.placeholder}
        return {pair: name for pair, name in unknown.items() if pair[0] in declaring}

    def _by_name(self, table: str) -> dict[str, str]:
        return {_column_name(column): column for column in self._region.columns[table]}

    def _logic(self, table: str) -> dict[str, Any]:
        return self._nodes[table].props.get("logic", {}) if table in self._nodes else {}

    def _name(self, node_id: str) -> str:
        return self._nodes[node_id].name if node_id in self._nodes else ids.default_name(node_id)


def _leaving(node_id: str) -> Place:
    return Place(node_id, Part.ANY if is_table(node_id) else Part.ITSELF)


def _entering(node_id: str) -> Place:
    return Place(node_id, Part.ROWS if is_table(node_id) else Part.ITSELF)


def _possibly(edge: Edge, doubt: str) -> Hop:
    return Hop(_leaving(edge.start), _entering(edge.end), edge, doubt)


def _most_revealed(evidence: Iterable[Evidence]) -> Reveals:
    return min(map(_revealed, evidence), key=_MOST_FIRST.index, default=Reveals.VALUE)


def _revealed(evidence: Evidence) -> Reveals:
    if evidence.derivation in _INDIRECT:
        return Reveals.NOTHING
    return Reveals(evidence.details["reveals"]) if "reveals" in evidence.details else Reveals.VALUE


def _declares(edge: Edge, read: dict[str, Any]) -> bool:
    """Whether a contract's `source`, a link or a name in its SQL is among an edge's evidence."""
    fields = (e.field for e in edge.evidence if e.details.get("named") == read.get("named"))
    return any(each == read["field"] or each.startswith(f"{read['field']}.") for each in fields)


def _column_name(column_id: str) -> str:
    return column_id.rpartition("#")[2]
