"""The part of the catalog that says which PII some tables hold, without reading all the rest."""

from collections.abc import Collection

from catalog.graph.column_edges import Place, column_name
from catalog.graph.column_flow import ColumnFlow
from catalog.graph.subgraph import (
    Subgraph,
    can_have_columns,
    holder_of,
    holders_of,
    is_column,
    is_table,
    with_all_beyond,
)
from catalog.graph.view import View
from catalog.model.coverage import ByName
from catalog.model.graph import Edge, Node
from catalog.model.kinds import Direction, EdgeKind
from catalog.sql.relation import Reveals
from catalog.store.summary.records import Listed, listed


def sources_of_pii(view: View, holders: set[str]) -> Subgraph | None:
    """All upstream of `holders`, and how flagged columns are copied from there. None if none is."""
    above = with_all_beyond(view, holders, Direction.UPSTREAM, denied=True)
    if not (flags := _flags_in(view, _with_copies(view, above | _columns(view, above).keys()))):
        return None
    return _with_flags(Subgraph.beyond(view, above, Direction.UPSTREAM, denied=True), flags)


def with_destinations(view: View, start: Node) -> Subgraph:
    """As `sources_of_pii`, with wherever the PII of one table, column or reader can be read."""
    holder = holder_of(start)
    above = Subgraph.beyond(view, {holder}, Direction.UPSTREAM, denied=True)
    roots, own = {holder}, _flags_in(view, {holder})
    # A flagged value is also in the other copies of the column that it was copied from.
    if holder in own:
        roots = set(above.holders)
    elif own:
        roots.update(_inputs_of(view, list(own), own).columns)
    below = Subgraph.beyond(view, roots, Direction.DOWNSTREAM, denied=True)
    giving = (
        _giving_value(above, start.id) if is_column(start.id) else {*above.holders, *above.table_of}
    )
    near = above.holders | below.holders | _with_copies(view, giving)
    subgraph = _with_flags(above, _flags_in(view, near))
    subgraph.merge(below)
    return subgraph


def around_all_flags(view: View) -> Subgraph:
    """All that is upstream of any flag, and all that is downstream of that."""
    flagged = set(holders_of(view, listed(view.reader, Listed.PII)).values())
    subgraph = Subgraph.beyond(view, flagged, Direction.UPSTREAM, denied=True)
    subgraph.merge(Subgraph.beyond(view, set(subgraph.holders), Direction.DOWNSTREAM, denied=True))
    return subgraph


def _giving_value(above: Subgraph, column: str) -> set[str]:
    """The columns and tables from which any of a column's value may come, and itself."""
    flow, places, seen = ColumnFlow(above), [Place(column)], {Place(column)}
    for place in places:
        edges = flow.edges(place, Direction.UPSTREAM)
        found = {edge.start for edge in edges if edge.reveals is not Reveals.NOTHING} - seen
        places += found
        seen |= found
    return {place.node for place in places}


def _with_copies(view: View, starts: set[str]) -> set[str]:
    """The tables that have these columns, or may have copies of them.

    A flag says something of what its column was copied from, but of nothing beyond an edge whose
    columns are unknown. So this need not read all that a calendar, say, feeds.
    """
    reader, down = view.reader, Direction.DOWNSTREAM
    tables, seen, frontier = set[str](), set[str](), starts
    while frontier := frontier - seen:
        seen |= frontier
        columns = set(filter(is_column, frontier))
        holders = reader.links(columns, [EdgeKind.HAS_COLUMN], Direction.UPSTREAM)
        new = (frontier - columns).union(link.start for link in holders) - tables
        tables |= new
        feeds = reader.edges(new, [EdgeKind.FEEDS, EdgeKind.DENIED], down)
        by_name = {edge.end for edge in feeds if _passes_by_name(edge)}
        derived = reader.links(columns, [EdgeKind.DERIVES, EdgeKind.DENIED], down)
        frontier = by_name.union(_columns(view, by_name), (link.end for link in derived))
    return tables


def _passes_by_name(edge: Edge) -> bool:
    return any(isinstance(each.coverage, ByName) for each in edge.evidence)


def _columns(view: View, holders: set[str]) -> dict[str, str]:
    """Each with its table."""
    tables = set(filter(can_have_columns, holders))
    links = view.reader.links(tables, [EdgeKind.HAS_COLUMN], Direction.DOWNSTREAM)
    return {link.end: link.start for link in links}


def _flags_in(view: View, holders: set[str]) -> dict[str, str]:
    """Each flagged column or table among these, and its table."""
    table_of = _columns(view, holders)
    flagged = view.reader.having([*filter(can_have_columns, holders), *table_of], {"pii": [True]})
    return {each: table_of.get(each, each) for each in flagged}


def _with_flags(above: Subgraph, flags: dict[str, str]) -> Subgraph:
    """Adds how each of the flags may be copied from an upstream subgraph."""
    view = above.view
    if whole := set(filter(is_table, flags)) - above.holders:
        above = Subgraph.beyond(view, above.holders | whole, Direction.UPSTREAM, denied=True)
    others = [each for each, table in flags.items() if table not in above.holders]
    above.merge(_inputs_of(view, others, flags, above.holders))
    return above


def _inputs_of(
    view: View, columns: list[str], table_of: dict[str, str], known: Collection[str] = ()
) -> Subgraph:
    """Only the edges that lead to these columns, back to the `known` tables."""
    subgraph, seen = Subgraph(view, denied=True), set[tuple[str, str]]()
    by_name: dict[str, list[str]] = {}  # the tables whose columns each table copies by name
    wanted = {(table_of[each], column_name(each)) for each in columns}
    while wanted := {each for each in wanted - seen if each[0] not in known}:
        seen |= wanted
        tables = {table for table, _ in wanted} - by_name.keys()
        subgraph.list_columns(tables)
        by_name |= {table: [] for table in tables}
        ends = [c for t, name in wanted for c in subgraph.columns[t] if column_name(c) == name]
        inputs = set()
        for edge in subgraph.add_edges([*tables, *ends], Direction.UPSTREAM):
            if is_column(edge.start) and is_column(edge.end):
                inputs.add((subgraph.holder(edge.start), column_name(edge.start)))
            elif _passes_by_name(edge):
                by_name[subgraph.holder(edge.end)].append(edge.start)
        wanted = inputs | {(above, name) for table, name in wanted for above in by_name[table]}
    return subgraph
