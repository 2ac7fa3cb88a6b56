"""The tables and columns that query history shows nothing to read."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from typing import Annotated

from msgspec import Struct

from catalog.graph.column_edges import Place, entering
from catalog.graph.column_flow import ColumnFlow
from catalog.graph.subgraph import Subgraph
from catalog.graph.view import View
from catalog.model import time
from catalog.model.errors import BadInput
from catalog.model.graph import Node
from catalog.model.kinds import Direction, NodeKind
from catalog.model.usage import OBSERVED
from catalog.questions.gaps import Gap, GapCode, gap_about, node_gaps, source_gaps
from catalog.questions.usage import history_of, is_view

_MOST_DAYS = 36_500


class Verdict(StrEnum):
    """Whether history proves that nothing reads it."""

    UNUSED = "unused"
    UNKNOWN = "unknown"


class Unread(Struct, frozen=True):
    """A table or a column that was not seen to be read in the period."""

    node: Annotated[Node, "The table or the column."]
    state: Annotated[Verdict, "`unused`, or `unknown` if it may have been read unseen."]
    reason: Annotated[str | None, "Why it is unknown."]
    last_used: Annotated[str | None, "When it was last seen to be read, in ISO 8601 and UTC."]


class Unused(Struct, frozen=True):
    """The answer to `unused`."""

    days: Annotated[int, "The length of the period."]
    since: Annotated[str, "When the period began, in ISO 8601 and UTC."]
    tables: Annotated[list[Unread], "The tables that were not read, the unused first."]
    columns: Annotated[list[Unread], "The columns that were not read, of tables that were."]
    gaps: Annotated[list[Gap], "What this answer cannot know."]


def unused_in(view: View, days: int) -> Unused:
    if not 1 <= days <= _MOST_DAYS:
        raise BadInput(f"the period must be from 1 to {_MOST_DAYS:,} days")
    since, history = datetime.now(UTC) - timedelta(days=days), history_of(view)
    last_used = {node_id: use.last_used for node_id, use in history.uses.items()}
    read = {each for each, last in last_used.items() if last and last >= time.stamp(since)}
    every = view.nodes(view.reader.ids(NodeKind.DATASET)).values()
    tables = [each for each in every if not (each.placeholder or _is_dropped(each))]
    flow = ColumnFlow(Subgraph(view))
    flow.grow([each.id for each in tables if history.covers(each)], Direction.DOWNSTREAM)
    view.nodes({flow.subgraph.holder(edge.end) for edge in flow.subgraph.edges})  # in one batch
    view.nodes(flow.subgraph.table_of)

    found, with_columns = defaultdict(list), set()
    for table in tables:
        blind_spot = history.blind_spot(table, since)
        nodes = view.nodes(flow.subgraph.columns[table.id] if table.id in read else [table.id])
        for node in (each for each in nodes.values() if not each.placeholder):
            with_columns.add(table.id)
            if node.id not in read:
                reason = blind_spot or _declared_reader(flow, node)
                state = Verdict.UNKNOWN if reason else Verdict.UNUSED
                found[node.kind].append(Unread(node, state, reason, last_used.get(node.id)))
    unread_tables, unread_columns = (
        sorted(found[kind], key=lambda each: (each.state is Verdict.UNKNOWN, each.node.id))
        for kind in (NodeKind.DATASET, NodeKind.COLUMN)
    )
    beyond = node_gaps(view, {each.id for each in tables}, Direction.DOWNSTREAM)
    gaps = [e for e in (*beyond, *source_gaps(view)) if e.code is not GapCode.NO_DECLARED_CONSUMER]
    bare = [each.id for each in tables if each.id in read and each.id not in with_columns]
    gaps += gap_about(GapCode.PLACEHOLDER, "Tables whose columns no source declares", bare)
    return Unused(days, time.stamp(since), unread_tables, unread_columns, gaps)


def _is_dropped(table: Node) -> bool:
    return all(c.placeholder or c.props.get("status") == "dropped" for c in table.claims)


def _declared_reader(flow: ColumnFlow, node: Node) -> str | None:
    """History does not show what procedures, triggers, refreshes and readers of files read."""
    subgraph = flow.subgraph
    if not (readers := sorted(set(_hidden_readers(flow, node)))):
        return None
    name = subgraph.view.node(readers[0]).name
    more = f" and {len(readers) - 1} more" if readers[1:] else ""
    return f"it is declared to be read by {name}{more}, which history may not show"


def _hidden_readers(flow: ColumnFlow, node: Node) -> Iterator[str]:
    """Those of a view are those of what lies behind it."""
    subgraph = flow.subgraph
    places = [Place(node.id) if node.kind is NodeKind.COLUMN else entering(node.id)]
    seen = set(places)
    for place in places:
        for edge in flow.edges(place, Direction.DOWNSTREAM):
            far = subgraph.holder(edge.end.node)
            if edge.stored is None or is_view(subgraph.view.node(far)):
                if edge.end not in seen:
                    seen.add(edge.end)
                    places.append(edge.end)
            elif far != subgraph.holder(place.node) and not edge.only_orders:
                yield from (far for each in edge.stored.evidence if each.field != OBSERVED)
