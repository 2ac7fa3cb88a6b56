"""Columns that look like PII and that nobody has flagged, and what stewards have said of PII."""

from collections.abc import Collection, Iterable
from typing import Annotated

from msgspec import Struct

from catalog.graph.subgraph import holder_of, is_column, is_table
from catalog.graph.view import View
from catalog.model.claims import Correction, Evidence
from catalog.model.graph import Node
from catalog.model.kinds import TABLE_DATA_FLOW, Direction, EdgeKind
from catalog.model.pii_names import suggested_pii
from catalog.questions.corrections import all_corrections
from catalog.store.summary.records import Listed, listed


class PiiProposal(Struct, frozen=True):
    """A column whose name and type suggest PII. `edit` flags it, or dismisses the proposal."""

    column: Annotated[Node, "The column."]
    looks_like: Annotated[str, "Such as `an email address`."]


def proposals(view: View, start: Node | None, known: Collection[str]) -> list[PiiProposal]:
    """Of a table or column, the tables that a reader reads, or all. `known` ones are left out."""
    if start is None:
        candidates = listed(view.reader, Listed.LIKE_PII)
    else:
        candidates = [start.id] if is_column(start.id) else _columns(view, _read_by(view, start.id))
    named = sorted(each for each in candidates if suggested_pii(each) and each not in known)
    columns = view.nodes(named).values()
    flagged = set(view.reader.having(set(map(holder_of, columns)), {"pii": [True]}))
    return [
        PiiProposal(each, looks_like)
        for each in columns
        if not (each.props.get("pii") or holder_of(each) in flagged or _is_decided(each))
        if (looks_like := suggested_pii(each.id, each.props.get("type")))
    ]


def pii_corrections(
    view: View, tables: Collection[str] | None, on_routes: Iterable[Evidence]
) -> list[Correction]:
    """Those that set or lift a flag in these tables, or in any, and those that add a route."""
    if not (known := all_corrections(view)):
        return []
    bearing = {(each.source, each.row) for each in on_routes if each.by}
    flagging = {(each.source, each.id) for each in known if "pii" in each.what}
    if flagging and tables is not None:
        said = view.reader.having([*tables, *_columns(view, tables)], {"pii": [True, False]})
        flagging &= {(e.source, e.row) for n in view.nodes(said).values() for e in n.corrected}
    bearing |= flagging
    return [each for each in known if (each.source, each.id) in bearing]


def _is_decided(column: Node) -> bool:
    return any("pii" in each.overrides for each in column.claims)


def _read_by(view: View, node_id: str) -> set[str]:
    """A table itself; a reader, and all that is upstream of it as far as the first tables."""
    found, frontier = {node_id}, {node_id}
    while readers := [each for each in frontier if not is_table(each)]:
        links = view.reader.links(readers, TABLE_DATA_FLOW, Direction.UPSTREAM)
        frontier = {each.start for each in links} - found
        found |= frontier
    return found


def _columns(view: View, tables: Collection[str]) -> list[str]:
    return [e.end for e in view.reader.links(tables, [EdgeKind.HAS_COLUMN], Direction.DOWNSTREAM)]
