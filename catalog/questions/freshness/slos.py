"""The service levels of some tables, and whom each breach puts at risk."""

from collections import Counter
from collections.abc import Collection
from typing import Annotated

from msgspec import Struct

from catalog.graph.refs import PRINCIPALS
from catalog.graph.subgraph import READER_KINDS, holder_of
from catalog.graph.view import View
from catalog.model import ids
from catalog.model.graph import Node
from catalog.model.kinds import TABLE_DATA_FLOW, TABLE_FLOW, Direction, EdgeKind, NodeKind
from catalog.questions.freshness.slo_checks import SloCheck, SloState, checks_of
from catalog.questions.gaps import Gap, node_gaps, source_gaps
from catalog.questions.history.past import now_in
from catalog.questions.responsibility import Owner, owners_with_contacts, responsibilities
from catalog.questions.runs import recent_runs
from catalog.store.bfs import levels

_AT_RISK = (NodeKind.CONSUMER.prefix, NodeKind.INSIGHT.prefix)
_WORST_FIRST = list(SloState)
_TO_ITS_TABLES = (EdgeKind.FEEDS, EdgeKind.GOVERNS, EdgeKind.WROTE)


class TableSlo(Struct, frozen=True):
    table: Annotated[Node, "The table."]
    state: Annotated[SloState, "That of its worst check."]
    checks: Annotated[list[SloCheck], "Each thing that it promises."]
    at_risk: Annotated[list[Node], "The consumers and insights downstream, if a check is missed."]


class SloReport(Struct, frozen=True):
    start: Node | None
    revision: Annotated[int, "The revision that this answer comes from."]
    at: Annotated[str, "When they were judged, in ISO 8601 and UTC."]
    tables: Annotated[list[TableSlo], "The tables that promise anything, the worst first."]
    without_slo: Annotated[list[str], "The tables that promise nothing."]
    owners: dict[str, list[Owner]]  # of the tables, and of all that is at risk
    gaps: Annotated[list[Gap], "What this answer cannot know."]

    @property
    def breached(self) -> list[TableSlo]:
        return [each for each in self.tables if each.state is SloState.BREACHED]

    @property
    def counts(self) -> dict[SloState, int]:
        counts = Counter(each.state for each in self.tables)
        return {state: counts[state] for state in SloState}


def slo_report(view: View, start: Node | None = None, *, upstream: bool = False) -> SloReport:
    table_ids = _tables_meant(view, start, upstream)
    checks = table_checks(view, table_ids)
    states = {
        table: min((check.state for check in each), key=_WORST_FIRST.index)
        for table, each in checks.items()
    }
    missed = [table for table, state in states.items() if state.missed]
    below = view.reader.walk(missed, TABLE_FLOW, Direction.DOWNSTREAM)
    reached = set(missed).union(*below.values())
    at_risk = view.nodes(each for each in reached if each.startswith(_AT_RISK))

    def judged(table: str) -> TableSlo:
        readers = sorted(each for each in below.get(table, ()) if each in at_risk)
        return TableSlo(view.node(table), states[table], checks[table], [*map(view.node, readers)])

    worst_first = sorted(states, key=lambda table: (_WORST_FIRST.index(states[table]), table))
    return SloReport(
        start=start,
        revision=view.revision,
        at=now_in(view),
        tables=list(map(judged, worst_first)),
        without_slo=sorted(table_ids - checks.keys()),
        owners=owners_with_contacts(view, [*checks, *at_risk]),
        gaps=[
            *(node_gaps(view, reached, Direction.DOWNSTREAM) if missed else ()),
            *source_gaps(view),
        ],
    )


def table_checks(view: View, table_ids: Collection[str]) -> dict[str, list[SloCheck]]:
    """The checks of those of the tables that have service levels."""
    tables = {each: it.props for each, it in view.nodes(table_ids).items() if it.props.get("slo")}
    runs = recent_runs(view, tables)
    return {
        each: checks_of(props["slo"], runs[each], now_in(view), props.get("freshness"))
        for each, props in tables.items()
    }


def _tables_meant(view: View, start: Node | None, upstream: bool) -> set[str]:
    reader = view.reader
    if start is None:
        return set(reader.ids(NodeKind.DATASET))
    meant = {holder_of(start)}
    if start.kind in (NodeKind.DOMAIN, NodeKind.SYSTEM):
        parts = levels(reader, meant, [EdgeKind.PART_OF], Direction.UPSTREAM)
        meant = {link.start for level in parts for link in level}
    elif start.kind in PRINCIPALS:
        meant = {tie.node for tie in responsibilities(view, start)}
    elif start.kind in READER_KINDS:
        upstream = True
    elif ids.kind_of(holder_of(start)) is not NodeKind.DATASET:
        meant = {link.end for link in reader.links(meant, _TO_ITS_TABLES, Direction.DOWNSTREAM)}
    if upstream:
        above = levels(reader, meant, TABLE_DATA_FLOW, Direction.UPSTREAM)
        meant = meant | {link.start for level in above for link in level}
    return {each for each in meant if each.startswith(NodeKind.DATASET.prefix)}
