"""From what has been counted to claims, and to the usage that is kept beside them."""

import re
from collections import defaultdict
from collections.abc import Collection
from datetime import UTC, datetime, timedelta
from typing import Any

from msgspec.structs import replace

from catalog.model import ids, platforms
from catalog.model.claims import ColumnRef, EdgeClaim, NodeClaim, Ref, Unit
from catalog.model.coverage import ListedColumns
from catalog.model.findings import Finding, FindingCode, Severity
from catalog.model.props import Props
from catalog.model.usage import Observation, Read, Table, Usage
from catalog.sources.query_history.tables import Exists, Tables, still_relevant
from catalog.sources.query_history.tally import Count, State
from catalog.sources.query_history.traces import READER, Trace, address_of, table_of

LAPSES_AFTER = timedelta(days=35)  # so that a monthly job stays certain

# Our own sessions, and backups.
_NO_READERS = {"lineage", "pg_dump", "pg_dumpall", "pg_restore", "pg_basebackup", "pgbackrest"}
_NO_READERS |= {"mysqldump", "mariadb-dump", "mysqlpump", "mydumper", "barman", "wal-g"}
# These say how a client connects, not who it is.
_DRIVERS = re.compile(r"psql$|pgcli$|mysql$|.*\b(?:driver|[jo]dbc|connector)\b|\[unknown\]", re.I)
_VERSION = re.compile(r"[\s/_-]+v?\d+\.\d.*|\s*[\[(<].*|\s+-\s.*", re.DOTALL)
_LONGEST_NAME = 200


def claims_of(
    state: State, host: str | None, ignored: Collection[str], exists: Exists | None = None
) -> tuple[dict[str, Unit], Usage]:
    """
    Args:
        state: What has been counted.
        host: The server that it was run on.
        ignored: The logins and applications whose reads do not count.
        exists: What a server says of its tables now. Without it, history declares those it saw.
    """
    names = filter(None, [*ignored, state.own_login])
    return _Builder(state, host, set(map(ids.fold, names)), exists).build()


class _Builder:
    def __init__(
        self, state: State, host: str | None, ignored: set[str], exists: Exists | None
    ) -> None:
        self._state, self._ignored, self._exists = state, ignored, exists
        self._tables = Tables(state, host)
        self._edges = [self._tables.renamed(each) for each in state.edges]
        if exists:
            self._edges = still_relevant(self._edges, exists)
        self._units: defaultdict[str, Unit] = defaultdict(Unit)
        self._last: dict[tuple[int, str], datetime] = {}  # by edge and reader
        self._lapsed_before = datetime.now(UTC) - LAPSES_AFTER

    def build(self) -> tuple[dict[str, Unit], Usage]:
        state, observed = self._state, dict[tuple[Any, ...], Observation]()
        for count in state.counts:
            if it := self._observe(count, state.traces[count.trace]):
                key = it.login, it.application, it.consumer, it.reads, it.writes
                if other := observed.get(key):
                    first, last = min(it.first, other.first), max(it.last, other.last)
                    it = replace(it, count=it.count + other.count, first=first, last=last)
                observed[key] = it
        edges = [(self._edges[at], reader, last) for (at, reader), last in self._last.items()]
        self._add_edges([*edges, *self._tables.swaps()])
        if state.damage:
            self._units["damage"].findings += state.damage.values()
        partial = None
        if state.only_slow:
            partial = "the log seems to hold only slow statements"
        elif not any(each.consumer and each.reads for each in observed.values()):
            partial = "history holds no query, so may record only writes"
        return dict(self._units), Usage(list(observed.values()), state.seen.periods, partial)

    def _observe(self, count: Count, trace: Trace) -> Observation | None:
        application = _application(count.application)
        edges = {at: edge for at in trace.edges if (edge := self._edges[at])}
        gap = trace.gap
        names = {ids.fold(each) for each in (count.login, application, count.application)}
        if names & self._ignored or ids.fold(application) in _NO_READERS:
            edges = {at: edge for at, edge in edges.items() if edge.end != READER}
            gap = gap if trace.writes else None
        writes = [self._tables.current(each) for each in trace.writes]
        writes = [each for each in writes if not self._exists or self._exists(address_of(each))]
        for table in writes:
            self._declare(table)
        reader = ""
        if any(each.end == READER for each in edges.values()) or (gap and not writes):
            reader = self._consumer(count, application)
        for at, edge in edges.items():
            key = at, reader if edge.end == READER else ""
            self._last[key] = max(count.last, self._last.get(key, count.last))
        if gap:
            self._report(gap, writes[0].otherwise.id if writes else reader, count)
        reads = () if trace.defines_view else _reads(edges.values())
        if not (reads or writes):
            return None
        who = count.login or None, application or None, reader or None
        written = tuple(map(_names, writes))
        return Observation(max(count.count, 1), count.first, count.last, *who, reads, written)

    def _consumer(self, count: Count, application: str) -> str:
        type_, name = ("application", application) if application else ("login", count.login)
        platform, name = (
            platforms.canonical(count.platform),
            name[:_LONGEST_NAME] or "unknown login",
        )
        node = ids.consumer(platform, type_, name)
        if node not in self._units:
            self._units[node].nodes.append(
                NodeClaim(node, name, {"platform": platform, "type": type_})
            )
        return node

    def _declare(self, table: Ref) -> None:
        """A statement that ran proves its tables, unless a search path leaves open which."""
        address = address_of(table)
        if self._exists and self._exists(address) is not False:
            return
        unit = self._units[table.otherwise.id]
        if not unit.nodes and not table.search_path:
            gone: Props = {"status": "dropped", "logic": {"keeps_undeclared": True}}
            props = gone if self._exists else self._tables.props(address)
            unit.nodes.append(NodeClaim.at(address, props))

    def _report(self, reason: str, node: str, count: Count) -> None:
        message = f"A statement in the query history could not be traced whole: {reason}"
        findings = self._units[node].findings
        if all(each.message != message for each in findings):
            place = node, count.file, count.line
            findings.append(Finding(FindingCode.UNREADABLE_SQL, Severity.WARNING, message, *place))

    def _add_edges(self, edges: list[tuple[EdgeClaim | None, str, datetime]]) -> None:
        tables: dict[Table, Ref] = {}
        lapsed: dict[str, datetime] = {}
        for edge, reader, last in edges:
            if edge is None:
                continue
            ends = list(filter(None, map(table_of, (edge.start, edge.end))))
            tables |= {_names(each): each for each in ends}
            node, evidence = reader or ends[-1].otherwise.id, edge.evidence
            if last < self._lapsed_before:
                doubt = {"unseen": f"last seen in query history on {last:%Y-%m-%d}"}
                evidence = replace(evidence, details=evidence.details | doubt)
                lapsed[node] = max(last, lapsed.get(node, last))
            self._units[node].edges.append(replace(edge, end=reader or edge.end, evidence=evidence))
        for table in tables.values():
            self._declare(table)
        for node, last in lapsed.items():
            message = f"Some of its inputs are only possible: none was seen after {last:%Y-%m-%d}"
            finding = Finding(FindingCode.POSSIBLE_EDGE, Severity.INFO, message, node)
            self._units[node].findings.append(finding)


def _application(name: str) -> str:
    """Without its version, or the name of a window or a connection."""
    return "" if _DRIVERS.match(name) else _VERSION.sub("", name[:_LONGEST_NAME]).strip()


def _names(table: Ref) -> Table:
    return tuple(dict.fromkeys((*(each.id for each in table.search_path), table.otherwise.id)))


def _reads(edges: Collection[EdgeClaim]) -> tuple[Read, ...]:
    columns: defaultdict[Table, set[str]] = defaultdict(set)
    whole = set()
    for edge in edges:
        if table := table_of(edge.start):
            named = columns[_names(table)]
            if isinstance(edge.start, ColumnRef):
                named.add(edge.start.column)
            elif not isinstance(edge.evidence.coverage, ListedColumns):
                whole.add(_names(table))
    found = sorted(columns.items())
    return tuple(Read(table, None if table in whole else tuple(sorted(it))) for table, it in found)
