"""What an answer cannot know."""

from collections.abc import Collection, Iterator
from enum import StrEnum
from functools import cache
from typing import Annotated

from msgspec import Struct

from catalog.graph.ambiguity import alternatives
from catalog.graph.denials import denied_flows
from catalog.graph.findings import findings_with
from catalog.graph.subgraph import holder_of, holders_of, is_column, is_dataset
from catalog.graph.view import View
from catalog.model.findings import FindingCode
from catalog.model.graph import Edge, Link
from catalog.model.kinds import TABLE_DATA_FLOW, TABLE_FLOW, Direction, NodeKind
from catalog.model.records import Health
from catalog.model.wording import first_few
from catalog.questions.impact import Reach
from catalog.store.collections import SOURCES
from catalog.store.protocol import LooseEnds, Prefetch, SavesRoundTrips
from catalog.store.summary.records import Listed, listed

_NAMED_IN_A_MESSAGE = 5
_OUTSIDE_THE_FLOW = {
    NodeKind.USER,
    NodeKind.GROUP,
    NodeKind.DOMAIN,
    NodeKind.SYSTEM,
    NodeKind.CONTRACT,
    NodeKind.JOB,
    NodeKind.RUN,
}


class GapCode(StrEnum):
    NONE_DECLARED = "NONE_DECLARED"
    DEPTH_LIMIT = "DEPTH_LIMIT"
    POSSIBLE_HITS = "POSSIBLE_HITS"
    PLACEHOLDER = "PLACEHOLDER"
    NO_DECLARED_CONSUMER = "NO_DECLARED_CONSUMER"
    NO_DECLARED_ORIGIN = "NO_DECLARED_ORIGIN"
    UNCERTAIN_REFERENCE = "UNCERTAIN_REFERENCE"
    ANALYSIS_WITHOUT_TABLE = "ANALYSIS_WITHOUT_TABLE"
    UNREADABLE_SQL = "UNREADABLE_SQL"
    NOT_VISIBLE = "NOT_VISIBLE"
    INCOMPLETE_HISTORY = "INCOMPLETE_HISTORY"
    SOURCE_FAILING = "SOURCE_FAILING"
    SOURCE_OVERDUE = "SOURCE_OVERDUE"
    NO_RUN = "NO_RUN"
    UNKNOWN_LOGIC = "UNKNOWN_LOGIC"
    PII_INPUT = "PII_INPUT"
    UNKNOWN_SLO = "UNKNOWN_SLO"
    DENIED_EDGE = "DENIED_EDGE"
    BEFORE_HISTORY = "BEFORE_HISTORY"
    NOT_COMPARED = "NOT_COMPARED"


# Each of these, met upstream, says that a node may have inputs that the catalog does not know.
HIDDEN_INPUTS = (GapCode.ANALYSIS_WITHOUT_TABLE, GapCode.UNREADABLE_SQL, GapCode.UNKNOWN_LOGIC)


class Gap(Struct, frozen=True):
    """`nodes` lists every node concerned; the message names only the first few."""

    code: Annotated[GapCode, "Which kind of gap."]
    message: Annotated[str, "The gap in words, naming the first few nodes."]
    nodes: Annotated[tuple[str, ...], "Every node concerned."] = ()


_DEAD_ENDS = {
    Direction.DOWNSTREAM: (
        GapCode.NO_DECLARED_CONSUMER,
        "Tables that declare no consumer, and so may have readers that the catalog does not know",
    ),
    Direction.UPSTREAM: (GapCode.NO_DECLARED_ORIGIN, "Tables that declare no origin"),
}
_BLIND_READERS = {
    FindingCode.ANALYSIS_WITHOUT_TABLE: (
        GapCode.ANALYSIS_WITHOUT_TABLE,
        "Analyses with no known table, which may read anything",
    ),
    FindingCode.UNREADABLE_SQL: (
        GapCode.UNREADABLE_SQL,
        "SQL that could not be read, and may use more tables, is in",
    ),
    FindingCode.NOT_VISIBLE: (
        GapCode.NOT_VISIBLE,
        "Tables and views that a database's login does not see in full",
    ),
}


def gaps_of(reach: Reach) -> list[Gap]:
    view, walk = reach.view, reach.walk
    met = {walk.start, *walk.depths}
    whole_walk = not (is_column(walk.start) or walk.cut_short or walk.narrowed or walk.widened)
    ends = walk.loose_ends if whole_walk else None
    can_survey = whole_walk and walk.kinds == TABLE_FLOW
    if can_survey and not ends and isinstance(view.reader, SavesRoundTrips):
        # Walking again costs less than sending the ids back.
        ends = view.reader.survey(walk.start, walk.direction, Prefetch(0, True)).loose_ends
    if ends:
        beyond = _beyond(view, met, ends, walk.direction, walk.start)
    else:
        beyond = node_gaps(view, met, walk.direction, walk.start)
    return [*_limits(reach), *beyond, *source_gaps(view)]


def node_gaps(
    view: View, met: set[str], direction: Direction, start: str | None = None
) -> Iterator[Gap]:
    """Where the graph may go on beyond these nodes, which a walk from `start` has met."""
    holders = set(holders_of(view, met).values())
    placeholders = view.reader.having(holders, {"placeholder": [True]})
    tables = set(filter(is_dataset, holders)).difference(placeholders)
    ends = LooseEnds(placeholders, view.reader.dead_ends(tables, TABLE_DATA_FLOW, direction))
    return _beyond(view, met | holders, ends, direction, start)


def tables_with_unknown_inputs(view: View) -> set[str]:
    """Some tables, which have every gap of a placeholder or in `HIDDEN_INPUTS` that all have."""
    codes = (*_BLIND_READERS, FindingCode.UNDECLARED_READS)
    reported = (each.node for code in codes for each in findings_with(view, code) if each.node)
    return {
        *view.nodes(filter(is_dataset, reported)),
        *listed(view.reader, Listed.UNDECLARED),
        *filter(is_dataset, listed(view.reader, Listed.OPAQUE)),
        *view.reader.find(NodeKind.DATASET, limit=1),  # Some gaps concern any table.
    }


def _beyond(
    view: View, met: set[str], ends: LooseEnds, direction: Direction, start: str | None
) -> Iterator[Gap]:
    yield from gap_about(
        GapCode.PLACEHOLDER, "Referred to, but declared by no source", ends.placeholders
    )
    yield from gap_about(*_DEAD_ENDS[direction], ends.tables)
    yield from _uncertain_references(view, met)
    for code, (gap_code, text) in _BLIND_READERS.items():
        blind = {finding.node for finding in findings_with(view, code) if finding.node}
        # Upstream, only those on the way matter. Downstream, any of them may read a table met.
        if direction is Direction.UPSTREAM:
            yield from gap_about(gap_code, text, blind & met)
        elif any(map(is_dataset, met)):
            yield from gap_about(gap_code, text, blind)
    hidden = [each for each in findings_with(view, FindingCode.NOT_VISIBLE) if not each.node]
    if hidden and any(map(is_dataset, met)):
        first = max(each.message for each in hidden)
        more = " (`lineage findings` has more)" * (len(hidden) > 1)
        text = "Lineage may be missing or out of date"
        yield Gap(GapCode.NOT_VISIBLE, f"{text}: {first}{more}.")
    if any(map(is_dataset, met)):
        yield from _damaged_logs(view)
    if any(map(is_dataset, met)):
        yield from _unread_statements(view, met, direction)
    if direction is Direction.UPSTREAM:
        yield from _untraced_logic(view, met)
    elif any(map(is_dataset, met)):
        yield from _undeclared_readers(view, met, start)
    yield from _denied_edges(view, met, direction)


def _damaged_logs(view: View) -> Iterator[Gap]:
    places = [f"{e.file}:{e.line}" for e in findings_with(view, FindingCode.INCOMPLETE_HISTORY)]
    text = "Query history has lines that could not be read, which may use any table, from"
    for gap in gap_about(GapCode.INCOMPLETE_HISTORY, text, places):
        yield Gap(gap.code, gap.message)


def _unread_statements(view: View, met: set[str], direction: Direction) -> Iterator[Gap]:
    """A statement whose target is not known may write any table, so bears on every answer."""
    places = sorted(
        {
            (each.file, each.line)
            for each in findings_with(view, FindingCode.UNREADABLE_SQL)
            if each.file and each.line
            if direction is Direction.DOWNSTREAM or each.node is None or each.node in met
        }
    )
    if places:
        named = ", ".join(f"{file}:{line}" for file, line in places[:_NAMED_IN_A_MESSAGE])
        more = len(places) - _NAMED_IN_A_MESSAGE
        rest = f" and {more} more (`lineage findings` lists them)" if more > 0 else ""
        text = "Statements that could not be read in full, and may read or write more"
        yield Gap(GapCode.UNREADABLE_SQL, f"{text}: {named}{rest}.")


def _untraced_logic(view: View, met: set[str]) -> Iterator[Gap]:
    """Code outside a contract, such as `external_logic`, can read what it likes."""
    reported = {finding.node for finding in findings_with(view, FindingCode.UNREADABLE_SQL)}
    tables = view.nodes(each for each in met if is_dataset(each) and each not in reported)
    opaque = {each for each, table in tables.items() if "opaque" in table.props.get("logic", {})}
    yield from gap_about(
        GapCode.UNKNOWN_LOGIC,
        "Tables whose logic cannot be traced, and may read more than they declare",
        opaque | (_with_undeclared_reads(view) & met),
    )


def _undeclared_readers(view: View, met: set[str], start: str | None) -> Iterator[Gap]:
    """Leaves out the hits, and what is upstream, since reading the start would be a cycle."""
    code = _with_undeclared_reads(view) - met
    if code and start:
        table = holder_of(view.node(start))
        code -= view.reader.walk([table], TABLE_DATA_FLOW, Direction.UPSTREAM)[table].keys()
    text = "Built by code that can read tables which it does not declare, and so may be affected"
    return gap_about(GapCode.UNKNOWN_LOGIC, text, code)


def _with_undeclared_reads(view: View) -> set[str]:
    return {
        finding.node
        for finding in findings_with(view, FindingCode.UNDECLARED_READS)
        if finding.node
    }


def _denied_edges(view: View, met: set[str], direction: Direction) -> Iterator[Gap]:
    """Those that lead out of what was met. One between tables may also cut off columns."""
    of_columns = cache(lambda: any(map(is_column, met)))

    def shortens(link: Link) -> bool:
        near, far = link.near(direction), link.far(direction)
        return near in met and (far not in met or (not is_column(near) and of_columns()))

    return denial_gap(denied_flows(view, shortens), direction)


def denial_gap(edges: list[Edge], direction: Direction) -> Iterator[Gap]:
    denials = {f"{e.row} by {e.by}" for edge in edges for e in edge.evidence if e.denies and e.by}
    text = f"{len(edges):,} denied {'edge leads' if len(edges) == 1 else 'edges lead'} on"
    text += f" (correction {first_few(sorted(denials), _NAMED_IN_A_MESSAGE)})" if denials else ""
    cut_off = {edge.link.far(direction) for edge in edges}
    return gap_about(GapCode.DENIED_EDGE, f"{text}. Left out, with all beyond them", cut_off)


def source_gaps(view: View) -> Iterator[Gap]:
    """Any source may have edges to add, so an unhealthy one casts doubt on every answer."""
    for source in view.per_commit("sources", lambda: SOURCES.scan(view.reader)).values():
        since = f"last synced {source.last_success}" if source.last_success else "never synced"
        if source.health is Health.FAILING:
            message = f"The source '{source.name}' is failing ({since}): {source.error}"
            yield Gap(GapCode.SOURCE_FAILING, message)
        elif source.health is Health.OVERDUE:
            yield Gap(GapCode.SOURCE_OVERDUE, f"The source '{source.name}' is overdue ({since}).")


def _limits(reach: Reach) -> Iterator[Gap]:
    if not reach.walk.depths:
        message = f"Nothing is declared {reach.direction} of {reach.start.id}. There may be more."
        if reach.start.kind in _OUTSIDE_THE_FLOW:
            message = f"A {reach.start.kind} is no step of a walk. Ask about one of its tables."
        yield Gap(GapCode.NONE_DECLARED, message, (reach.start.id,))
    if reach.walk.cut_short:
        yield Gap(GapCode.DEPTH_LIMIT, f"More lies beyond the depth limit of {reach.max_depth}.")
    text = "Possibly reached, and left out as only certain hits were asked for"
    yield from gap_about(GapCode.POSSIBLE_HITS, text, reach.possible_left_out)


def _uncertain_references(view: View, met: set[str]) -> Iterator[Gap]:
    for code in (
        FindingCode.AMBIGUOUS_REFERENCE,
        FindingCode.DANGLING_CONSUMED_BY,
        FindingCode.UNORDERED_TABLES,
    ):
        for finding in findings_with(view, code):
            if meant := met.intersection(finding.candidates):
                place = ":".join(map(str, filter(None, (finding.file, finding.line))))
                message = f"An edge may be missing here. {place and f'{place}: '}{finding.message}"
                yield Gap(GapCode.UNCERTAIN_REFERENCE, message, tuple(sorted(meant)))
    in_doubt = (t for t, others in alternatives(view).items() if not met.isdisjoint((t, *others)))
    text = "Tables whose name fits several others, so that edges are only possible or missing"
    yield from gap_about(GapCode.UNCERTAIN_REFERENCE, text, set(in_doubt))


def gap_about(code: GapCode, text: str, nodes: Collection[str]) -> Iterator[Gap]:
    if nodes:
        ordered = tuple(sorted(nodes))
        yield Gap(code, f"{text}: {first_few(ordered, _NAMED_IN_A_MESSAGE)}.", ordered)
