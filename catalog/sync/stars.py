"""Expands `*`, and places values that are written by position, from the columns that are declared.

It is done as units are linked, so any source may be the one that knows them, in any order of syncs.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from catalog.model import ids
from catalog.model.claims import ColumnRef, EdgeClaim, Evidence, NodeClaim, Ref, Star, Unit
from catalog.model.coverage import ListedColumns
from catalog.model.kinds import EdgeKind
from catalog.sync.names import Meaning

_MAX_DEPTH = 80  # tables, each of which selects `*` from the next
_NO_ORDER = "it writes columns by position, and their order is not known"


class Columns(NamedTuple):
    names: Sequence[str] = ()
    complete: bool = False
    ordered: bool = False


class Stars:
    """Expands `*`. `table_id` resolves a reference, and `meanings` looks up all a table's ids."""

    def __init__(
        self,
        table_id: Callable[[str | Ref], str],
        meanings: Callable[[str], Collection[Meaning]],
    ) -> None:
        self._table_id, self._meanings = table_id, meanings
        self._known: dict[str, Columns] = {}
        self._ids: dict[str, set[str]] = {}
        self._depth = 0

    def columns(self, table: str) -> Columns:
        if table not in self._known:
            self._known[table] = Columns()  # for a table that selects from itself
            self._depth += 1
            if self._depth < _MAX_DEPTH:
                self._known[table] = self._columns(self._meanings(table))
            self._depth -= 1
        return self._known[table]

    def column_ids(self, table: str) -> tuple[set[str], bool]:
        """With those that are declared outright, and whether they are all."""
        if table not in self._ids:
            declared = (ids.column_part(e) for it in self._meanings(table) for e in it.columns)
            names = [*declared, *map(ids.part, self.columns(table).names)]
            self._ids[table] = {ids.column_at(table, each) for each in names}
        return self._ids[table], self.columns(table).complete

    def expand(self, unit: Unit) -> tuple[list[NodeClaim], list[EdgeClaim]]:
        claims = [
            e for node in unit.nodes for e in (self._claims(node) if _is_open(node) else [node])
        ]
        edges = [each for edge in unit.edges for each in self._edges(edge)]
        nodes = [each for each in claims if isinstance(each, NodeClaim)]
        return nodes, edges + [each for each in claims if isinstance(each, EdgeClaim)]

    def _claims(self, table: NodeClaim) -> Iterator[NodeClaim | EdgeClaim]:
        """The table with its `layout` filled in, and its columns."""
        columns, logic = self._expanded(table.layout), table.props.get("logic", {}).copy()
        if self.columns(self._table_id(table.id)).complete:
            logic.pop("keeps_undeclared", None)
        yield replace(table, props=table.props | {"logic": logic})
        evidence = Evidence("*", table.props.get("file"), table.props.get("line"))
        for position, name in enumerate(columns.names):
            column = NodeClaim(ids.column(table.id, name), name, {"dataset": table.id})
            if columns.ordered:
                column.props["position"] = position
            yield column
            if name not in table.layout:
                yield EdgeClaim(table.id, EdgeKind.HAS_COLUMN, column.id, evidence)

    def _edges(self, edge: EdgeClaim) -> Iterable[EdgeClaim]:
        """The edges that one stands for."""
        if edge.star:
            return self._copies(edge)
        if type(end := edge.end) is not ColumnRef or end.position is None:
            return (edge,)
        columns = self.columns(self._table_id(end.table))
        if columns.ordered and end.position < len(columns.names):
            return (replace(edge, end=ColumnRef(end.table, columns.names[end.position])),)
        return (_anywhere_in(end.table, edge),)

    def _copies(self, edge: EdgeClaim) -> Iterator[EdgeClaim]:
        start, end, star = edge.start, edge.end, edge.star
        if not star or isinstance(start, ColumnRef) or isinstance(end, ColumnRef):
            yield edge
            return
        source = self._selected(start, star.without)
        target = self.columns(self._table_id(end))
        if star.position is None:
            kept = set(map(ids.part, target.names))
            pairs = [(e, e) for e in source.names if ids.part(e) in kept or not target.complete]
        else:
            places = (star.listed or (target.names if target.ordered else ()))[star.position :]
            fits = source.ordered and len(places) >= len(source.names)
            pairs = list(zip(source.names, places, strict=False)) if fits else []
            if fits:
                edge = replace(edge, evidence=replace(edge.evidence, coverage=ListedColumns()))
        yield edge
        for old, new in pairs if self._table_id(start) != self._table_id(end) else ():
            evidence = replace(edge.evidence, coverage=None, derivation="copied", expression=old)
            yield EdgeClaim(ColumnRef(start, old), EdgeKind.DERIVES, ColumnRef(end, new), evidence)

    def _columns(self, meanings: Collection[Meaning]) -> Columns:
        declared = sorted({ids.default_name(each) for it in meanings for each in it.columns})
        layouts = [each for it in meanings for each in it.layouts]
        if not layouts:
            return Columns(declared, bool(declared) and any(each.complete for each in meanings))
        best = min(each.precedence.rank for each in layouts)
        found = [self._expanded(e.columns) for e in layouts if e.precedence.rank == best]
        first = min(found, key=lambda each: (not each.complete, each.names))
        agreed = all(
            list(map(ids.part, e.names)) == list(map(ids.part, first.names)) for e in found
        )
        if first.ordered and agreed:
            return first
        names = {ids.part(e): e for e in (*declared, *sorted(n for it in found for n in it.names))}
        return Columns(list(names.values()), first.complete)

    def _expanded(self, layout: Sequence[str | Star]) -> Columns:
        names: dict[str, str] = {}
        complete = ordered = True
        for item in layout:
            found = (
                Columns([item], True, True)
                if isinstance(item, str)
                else self._selected(item.table, item.without)
            )
            names |= {ids.part(each): each for each in found.names}
            complete, ordered = complete and found.complete, ordered and found.ordered
        return Columns(list(names.values()), complete, ordered)

    def _selected(self, table: str | Ref, left_out: Sequence[str]) -> Columns:
        columns, without = self.columns(self._table_id(table)), set(map(ids.part, left_out))
        return columns._replace(names=[e for e in columns.names if ids.part(e) not in without])


def _is_open(table: NodeClaim) -> bool:
    """It leaves its columns to what is declared elsewhere."""
    return bool(table.layout) or table.props.get("logic") == {"keeps_undeclared": True}


def _anywhere_in(table: str | Ref, edge: EdgeClaim) -> EdgeClaim:
    details = edge.evidence.details | {"doubt": _NO_ORDER}
    return replace(edge, end=table, evidence=replace(edge.evidence, inferred=True, details=details))
