"""A contract's inputs and readers, against what writes and reads its table."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime

from msgspec.structs import replace

from catalog.graph.subgraph import holder_of, is_dataset
from catalog.model import ids
from catalog.model.claims import Evidence
from catalog.model.findings import Finding, Severity
from catalog.model.graph import Edge, Node
from catalog.model.kinds import Direction, EdgeKind, NodeKind, Precedence
from catalog.questions.pii.report import Sighting, pii_report, qualified
from catalog.questions.usage import Observed, history_of
from catalog.review.drift.evidence import (
    DECLARING,
    OBSERVING,
    DriftCode,
    Sides,
    claimed,
    finding,
    is_any_view,
)

_KINDS = (EdgeKind.FEEDS, EdgeKind.SERVES)
_FOUND = (*OBSERVING, Precedence.SCRIPT, Precedence.APPLICATION)


class Flows:
    """Compares flows. An edge is never observed only if history covers all since `since`."""

    def __init__(self, sides: Sides, since: datetime) -> None:
        self._sides, self._view, self._since = sides, sides.view, since
        self._history = history_of(sides.view)
        self._into = self._edges(sides.governed, Direction.UPSTREAM)
        self._out_of = self._edges(sides.governed, Direction.DOWNSTREAM)
        self._writes: defaultdict[str, list[Observed]] = defaultdict(list)
        self._logins: defaultdict[str | None, set[str]] = defaultdict(set)
        for each in self._history.observed:
            self._logins[each.consumer].add(ids.fold(each.login or ""))
            for table in each.writes:
                self._writes[table].append(each)
        self.watched = [each for each in sides.governed.values() if self._history.covers(each)]

    def findings(self) -> Iterator[Finding]:
        for table in self._sides.governed.values():
            if not self._history.covers(table):
                why = "Tables with no query history, whose real writers and readers are unknown"
                self._sides.unknown[why].add(table.id)
            yield from self._writers(table)
            yield from self._readers(table)
            yield from self._never_observed(table)
        for sighting in pii_report(self._view).sightings:
            if sighting.masking is None and (message := self._exposure(sighting)):
                holder = self._view.node(holder_of(sighting.node))
                is_shown = sighting.is_reader or is_any_view(holder)  # and not only stored
                severity = Severity.ERROR if sighting.certain and is_shown else Severity.WARNING
                at = finding(DriftCode.PII_EXPOSED, severity, message, sighting.field)
                yield replace(at, candidates=(sighting.node.id,))

    def _writers(self, table: Node) -> Iterator[Finding]:
        declared = [each for each in self._into[table.id] if self._sides.said(each, DECLARING)]
        # A contract that names no input has not said that these are wrong.
        severity = Severity.ERROR if declared else Severity.WARNING
        for edge in self._undeclared(self._into[table.id]):
            start = self._view.node(edge.start)
            if edge.start == table.id or not is_dataset(edge.start):
                continue
            if not any(each.start in self._observed_inputs(start.id) for each in declared):
                message = (
                    f"{table.name} is written from {start.name}, which no contract declares "
                    f"({self._seen_by(edge)})"
                )
                weight = Severity.WARNING if edge.doubt else severity
                yield finding(DriftCode.UNDECLARED_WRITER, weight, message, table, start.id)
        is_derived = any(is_dataset(each.start) for each in declared)
        builders = {each.client for each in self._writes[table.id] if each.reads}
        direct = {
            each.client
            for each in self._writes[table.id]
            if each.client not in builders and not _may(table, "write", {each.login or ""})
        }
        for client in sorted(direct):
            message = f"{client} writes {table.name} directly, which no contract declares"
            weight = Severity.WARNING if is_derived or _roles(table, "write") else Severity.INFO
            yield finding(DriftCode.UNDECLARED_WRITER, weight, message, table)

    def _readers(self, table: Node) -> Iterator[Finding]:
        for edge in self._undeclared(self._out_of[table.id]):
            reader = self._view.node(edge.end)
            if reader.id not in self._sides.governed and not self._is_declared(reader, table):
                message = (
                    f"{reader.name} reads {table.name}, which no contract declares "
                    f"({self._seen_by(edge)})"
                )
                yield finding(DriftCode.UNDECLARED_READER, Severity.INFO, message, table, reader.id)

    def _never_observed(self, table: Node) -> Iterator[Finding]:
        inputs = self._observed_inputs(table.id)
        for edge in (*self._into[table.id], *self._out_of[table.id]):
            said = self._sides.said(edge, [Precedence.CONTRACT])
            is_input = edge.end == table.id
            if not said or self._sides.said(edge, OBSERVING) or not is_dataset(edge.start):
                continue
            start, end = self._view.node(edge.start), self._view.node(edge.end)
            if is_input and start.id not in inputs:
                proof = self._proof_against_input(start, table)
            elif edge.kind is EdgeKind.SERVES and not self._has_been_seen(end, table):
                is_unread = table.id not in self._history.uses and self._is_whole(table)
                proof = "nothing has read that table" if is_unread else None
            else:
                continue
            if proof:
                message = f"{end.name} is declared to read {start.name}, but {proof}"
                at = finding(DriftCode.NEVER_OBSERVED, Severity.WARNING, message, end, start.id)
                yield replace(at, file=said[0].file, line=said[0].line, source=said[0].source)
            else:
                why = "Declared to read a table, which history could not have seen or ruled out"
                self._sides.unknown[why].add(end.id)

    def _proof_against_input(self, start: Node, table: Node) -> str | None:
        definition = (claimed(table, Precedence.DATABASE) or {}).get("logic")
        if is_any_view(table) and definition and "opaque" not in definition:
            return "its definition in the database does not"
        if not (self._is_whole(table) and self._history.covers(start)):
            return None
        writes = self._writes[table.id]
        # A client may fetch rows itself, and then write them.
        loaders = {each.client for each in writes}
        if any(it.client in loaders and start.id in it.touches for it in self._history.observed):
            return None
        since = f"since {self._since:%Y-%m-%d}"
        return f"no write {since} has done so" if writes else f"it has not been written {since}"

    def _observed_inputs(self, table: str) -> set[str]:
        """Also through views and staging tables, which have no contract of their own."""
        found, frontier = set[str](), {table}
        while frontier:
            edges = self._view.reader.edges(frontier, [EdgeKind.FEEDS], Direction.UPSTREAM)
            starts = {each.start for each in edges if self._sides.said(each, OBSERVING)} - found
            found |= starts
            frontier = starts - self._sides.governed.keys()
        return found

    def _exposure(self, sighting: Sighting) -> str | None:
        node, field = sighting.node, qualified(sighting.field)
        holder = self._view.node(holder_of(node))
        if is_any_view(holder) and not sighting.flagged and not node.placeholder:
            who, verb = f"the view {holder.name}", "expose"
        elif is_dataset(holder.id) and not sighting.flagged and self._is_undeclared_copy(sighting):
            who, verb = f"the undeclared copy {holder.name}", "hold"
        elif node.kind is NodeKind.CONSUMER and sighting.route:
            last = sighting.route[-1]
            tables = self._view.nodes(map(ids.dataset_of, (last.start, sighting.field.id)))
            if any(claim.precedence in DECLARING for claim in node.claims) or any(
                self._is_declared(node, each) for each in tables.values()
            ):
                return None
            who, verb = f"the undeclared reader {node.name}", "read"
        else:
            return None
        named = f" as {node.name}" if node is not holder else ""
        if sighting.certain:
            return f"{who} {verb}s the PII field {field} unmasked{named}"
        return f"{who} may {verb} the PII field {field} unmasked{named}: {sighting.doubt}"

    def _is_undeclared_copy(self, sighting: Sighting) -> bool:
        last = None if sighting.trail.upstream else sighting.trail.edge
        return last is not None and any(self._undeclared([last]))

    def _is_declared(self, reader: Node, table: Node) -> bool:
        """A client is a declared consumer if it has that one's name or platform, or a role."""
        if reader.kind is not NodeKind.CONSUMER:
            # A contract's run fills its quarantine from the inputs that it declares.
            return "quarantine_of" in reader.props.get("details", {})
        logins = self._logins.get(reader.id, {reader.name})
        consumers = (e.end for e in self._out_of[table.id] if self._sides.said(e, DECLARING))
        return _may(table, "read", logins) or any(
            _is_same(reader, each) for each in self._view.nodes(consumers).values()
        )

    def _has_been_seen(self, consumer: Node, table: Node) -> bool:
        readers = self._view.nodes(each.end for each in self._undeclared(self._out_of[table.id]))
        return any(_is_same(each, consumer) for each in readers.values())

    def _is_whole(self, table: Node) -> bool:
        return self._history.blind_spot(table, self._since) is None

    def _undeclared(self, edges: Iterable[Edge]) -> Iterator[Edge]:
        said = self._sides.said
        return (each for each in edges if said(each, _FOUND) and not said(each, DECLARING))

    def _seen_by(self, edge: Edge) -> str:
        writes = (each for each in self._writes[edge.end] if edge.start in each.touches)
        clients = sorted({f"run by {each.client}" for each in writes})
        return ", ".join([*dict.fromkeys(map(_place, self._sides.said(edge, _FOUND))), *clients])

    def _edges(self, tables: Iterable[str], direction: Direction) -> defaultdict[str, list[Edge]]:
        edges = self._view.reader.edges(list(tables), _KINDS, direction)
        self._view.nodes(each.link.far(direction) for each in edges)  # in one round trip
        found = defaultdict(list)
        for edge in edges:
            found[edge.link.near(direction)].append(edge)
        return found


def _place(evidence: Evidence) -> str:
    where = f"{evidence.file}:{evidence.line}" if evidence.file else evidence.field
    return f"{evidence.source}: {where}"


def _roles(table: Node, access: str) -> set[str]:
    roles = table.props.get("details", {}).get("roles", {})
    return {ids.fold(role) for role, has in roles.items() if access == "read" or access in has}


def _may(table: Node, access: str, logins: set[str]) -> bool:
    return set(map(ids.fold, logins)) <= _roles(table, access)


def _is_same(client: Node, consumer: Node) -> bool:
    names = (consumer.name, consumer.props.get("platform", ""))
    return ids.fold(client.name) in map(ids.fold, names)
