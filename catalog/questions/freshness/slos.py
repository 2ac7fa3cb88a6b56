"""The service levels of some tables, and whom each breach puts at risk."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Annotated

from msgspec import Struct

from catalog.graph.paging import Listing
from catalog.graph.refs import PRINCIPALS
from catalog.graph.reports import through_fields
from catalog.graph.subgraph import READER_KINDS, holder_of, with_all_beyond
from catalog.graph.view import View
from catalog.graph.walks import Walk
from catalog.model import ids
from catalog.model.areas import CATALOG
from catalog.model.graph import Node
from catalog.model.kinds import TABLE_DATA_FLOW, TABLE_FLOW, Direction, EdgeKind, NodeKind
from catalog.questions.freshness.slo_checks import SloCheck, SloState, checks_of, counts_runs
from catalog.questions.gaps import Gap, node_gaps, source_gaps
from catalog.questions.history.past import now_in
from catalog.questions.responsibility import Owner, owners_with_contacts, responsibilities
from catalog.questions.runs import recent_runs
from catalog.store.bfs import levels
from catalog.store.cut import all_runs_since
from catalog.store.summary.records import Listed, among, listed, tally

_AT_RISK = (NodeKind.CONSUMER.prefix, NodeKind.INSIGHT.prefix)
_BATCH = 500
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
        return _counts(each.state for each in self.tables)


class Verdicts(Struct, frozen=True):
    """How each table stands, from which a whole report or one page of it is made."""

    start: Node | None
    revision: Annotated[int, "The revision that this answer comes from."]
    at: Annotated[str, "When they were judged, in ISO 8601 and UTC."]
    states: dict[str, SloState]  # the worst first
    without_slo: Annotated[Sequence[str], "The tables that promise nothing."]

    @property
    def counts(self) -> dict[SloState, int]:
        return _counts(self.states.values())


def verdicts(view: View, start: Node | None = None, *, upstream: bool = False) -> Verdicts:
    reader, now = view.reader, now_in(view)
    without: Sequence[str]
    if start is None:
        promising = listed(reader, Listed.WITH_SLO)
        without = _other_tables(view, set(promising))
    else:
        meant = _tables_meant(view, start, upstream)
        promising = among(reader, Listed.WITH_SLO, meant)
        without = sorted(meant.difference(promising))
    ranks = {}
    for first in range(0, len(promising), _BATCH):
        # The last batch's runs stay cached in `view`; those of the others would fill the memory.
        batch, is_last = promising[first : first + _BATCH], first + _BATCH >= len(promising)
        for table, checks in table_checks(view if is_last else View(reader), batch, now).items():
            ranks[table] = min(_WORST_FIRST.index(check.state) for check in checks)
    states = {table: _WORST_FIRST[ranks[table]] for table in sorted(ranks, key=ranks.__getitem__)}
    return Verdicts(start, view.revision, now, states, without)


def slo_report(view: View, found: Verdicts) -> SloReport:
    tables = table_slos(view, found.states)
    concerned = [*found.states, *{node.id for each in tables for node in each.at_risk}]
    return SloReport(
        start=found.start,
        revision=found.revision,
        at=found.at,
        tables=tables,
        without_slo=list(found.without_slo),
        owners=owners_with_contacts(view, concerned),
        gaps=slo_gaps(view, found),
    )


def table_slos(view: View, states: Mapping[str, SloState]) -> list[TableSlo]:
    checks = table_checks(view, states)
    below = view.reader.walk(_missed(states), TABLE_FLOW, Direction.DOWNSTREAM)
    for table, depths in below.items():
        walk = Walk(table, Direction.DOWNSTREAM, TABLE_FLOW, depths)
        below[table] = through_fields(view, walk).depths
    at_risk = view.nodes(each for each in set().union(*below.values()) if each.startswith(_AT_RISK))

    def judged(table: str) -> TableSlo:
        readers = sorted(each for each in below.get(table, ()) if each in at_risk)
        return TableSlo(view.node(table), states[table], checks[table], [*map(view.node, readers)])

    return list(map(judged, states))


def slo_gaps(view: View, found: Verdicts) -> list[Gap]:
    reached = with_all_beyond(view, _missed(found.states), Direction.DOWNSTREAM)
    return [
        *(node_gaps(view, reached, Direction.DOWNSTREAM) if reached else ()),
        *source_gaps(view),
    ]


def table_checks(
    view: View, table_ids: Collection[str], now: str | None = None
) -> dict[str, list[SloCheck]]:
    """The checks of those of the tables that have service levels."""
    tables = {each: it.props for each, it in view.nodes(table_ids).items() if it.props.get("slo")}
    runs = recent_runs(view, tables)
    cuts = all_runs_since(view.reader, [t for t, it in tables.items() if counts_runs(it["slo"])])
    now = now or now_in(view)
    return {
        each: checks_of(props["slo"], runs[each], now, props.get("freshness"), cuts.get(each, ""))
        for each, props in tables.items()
    }


def _counts(states: Iterable[SloState]) -> dict[SloState, int]:
    counts = Counter(states)
    return {state: counts[state] for state in SloState}


def _missed(states: Mapping[str, SloState]) -> set[str]:
    return {table for table, state in states.items() if state.missed}


def _other_tables(view: View, tables: set[str]) -> Listing[str]:
    def head(count: int) -> list[str]:
        found = view.reader.find(NodeKind.DATASET, limit=count + len(tables))
        return [each for each in found if each not in tables][:count]

    return Listing(tally(view.reader, CATALOG).kinds.get(NodeKind.DATASET, 0) - len(tables), head)


def _tables_meant(view: View, start: Node, upstream: bool) -> set[str]:
    reader = view.reader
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
