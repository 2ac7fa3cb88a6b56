"""The part of the catalog that says which PII some tables hold, without reading all the rest."""

from collections.abc import Collection

from catalog.graph.column_edges import column_name
from catalog.graph.subgraph import (
    Subgraph,
    can_have_columns,
    holders_of,
    is_column,
    is_table,
    with_all_beyond,
)
from catalog.graph.view import View
from catalog.model.coverage import ByName
from catalog.model.kinds import Direction, EdgeKind
from catalog.store.summary.records import Listed, listed


def flags_near(view: View, holders: set[str]) -> dict[str, str]:
    """Each flagged column or table that shares an upstream table with these, and its table."""
    above = with_all_beyond(view, holders, Direction.UPSTREAM, denied=True)
    below = with_all_beyond(view, above, Direction.DOWNSTREAM, denied=True)
    tables = set(filter(can_have_columns, below))
    links = view.reader.links(tables, [EdgeKind.HAS_COLUMN], Direction.DOWNSTREAM)
    table_of = {link.end: link.start for link in links}
    flagged = view.reader.having([*tables, *table_of], {"pii": [True]})
    return {each: table_of.get(each, each) for each in flagged}


def sources_of_pii(view: View, holders: set[str], flags: dict[str, str]) -> Subgraph:
    """All that is upstream of `holders`, and how each of `flags` may be copied from there."""
    whole = set(filter(is_table, flags))
    subgraph = Subgraph.beyond(view, holders | whole, Direction.UPSTREAM, denied=True)
    others = [each for each, table in flags.items() if table not in subgraph.holders]
    subgraph.merge(_inputs_of(view, others, flags, subgraph.holders))
    return subgraph


def with_destinations(view: View, holder: str) -> Subgraph:
    """As `sources_of_pii`, with wherever the PII of one table or reader can be read."""
    flags, roots = flags_near(view, {holder}), {holder}
    subgraph = sources_of_pii(view, roots, flags)
    # A flagged value is also in the other copies of the column that it was copied from.
    if holder in flags:
        roots = with_all_beyond(view, roots, Direction.UPSTREAM, denied=True)
    elif own := [each for each, table in flags.items() if table == holder]:
        roots = roots.union(_inputs_of(view, own, flags).columns)
    subgraph.merge(Subgraph.beyond(view, roots, Direction.DOWNSTREAM, denied=True))
    return subgraph


def around_all_flags(view: View) -> Subgraph:
    """All that is upstream of any flag, and all that is downstream of that."""
    flagged = set(holders_of(view, listed(view.reader, Listed.PII)).values())
    subgraph = Subgraph.beyond(view, flagged, Direction.UPSTREAM, denied=True)
    subgraph.merge(Subgraph.beyond(view, set(subgraph.holders), Direction.DOWNSTREAM, denied=True))
    return subgraph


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
            elif any(isinstance(each.coverage, ByName) for each in edge.evidence):
                by_name[subgraph.holder(edge.end)].append(edge.start)
        wanted = inputs | {(above, name) for table, name in wanted for above in by_name[table]}
    return subgraph
