"""The catalog as it was: today's, with every later revision undone."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import cache

from catalog.graph.refs import find
from catalog.graph.view import View
from catalog.model import time
from catalog.model.errors import UnknownRef
from catalog.model.findings import without
from catalog.model.graph import Edge, Link, Node
from catalog.model.matching import Matcher
from catalog.model.records import Changes, Mark, MarkAction
from catalog.model.resolve import Provider, true_id
from catalog.questions.history.moments import When, readable
from catalog.questions.history.reruns import with_reruns
from catalog.questions.history.revisions import (
    Point,
    changes_after,
    check_not_pruned,
    known_point_at,
    pruning,
)
from catalog.store import collections
from catalog.store.collections import Name, key
from catalog.store.cut import Cut, cut_of
from catalog.store.overlay import Overlay
from catalog.store.protocol import Reader, State, Write


class NotYetOrNoLonger(UnknownRef):
    """No node had this id or name at a past moment."""

    def __init__(self, ref: str, candidates: list[str], point: Point) -> None:
        super().__init__(ref, candidates)
        self.point = point

    def __str__(self) -> str:
        then = f"{readable(self.point.moment)} (revision {self.point.revision})"
        hint = f" Did you mean {' or '.join(self.candidates)}?" if self.candidates else ""
        return f"Nothing in the catalog was called '{self.ref}' at {then}.{hint}"


class NotSinceTheCut(UnknownRef):
    """No node has had this id or name in the history that is left."""

    def __init__(self, miss: UnknownRef, cut: Cut) -> None:
        super().__init__(miss.ref, miss.candidates)
        self.args = (f"{miss} {pruning(cut)}",)


class PastReader(Overlay):
    """The graph, findings, marks and runs of a past point. Sources' health is today's."""

    def __init__(self, base: Reader, point: Point) -> None:
        check_not_pruned(base, point)
        later = list(with_reruns(base, changes_after(base, point.revision), point))
        write = _graph_before(base, later)
        _restore_findings(base, write, later)
        _restore_marks(base, write, point.moment)
        super().__init__(base, write)
        self.point = point
        # A name of its own, so that no remembered result is shared with another point.
        self.state = State(f"{base.state.catalog}@{point}", point.revision, base.state.commit)

    def scan(
        self, low: str, high: str, limit: int | None = None, reverse: bool = False
    ) -> list[tuple[str, str]]:
        kept: list[tuple[str, str]] = []
        size = limit
        while True:
            found = super().scan(low, high, size, reverse)
            kept += (record for record in found if self._had_happened(record[0]))
            if limit is None or size is None or len(kept) >= limit or len(found) < size:
                return kept[:limit]
            low, high = (low, found[-1][0]) if reverse else (found[-1][0] + "\x01", high)
            size *= 4

    def _had_happened(self, stored_key: str) -> bool:
        match stored_key.split("\t"):
            case [collections.RUNS.name, _, at, *_] | [collections.MARK_EVENTS.name, at, *_]:
                return at <= self.point.moment
            case [collections.REVISIONS.name | collections.CHANGES.name, number, *_]:
                return int(number) <= self.point.revision
        return True


def now_in(view: View) -> str:
    """The current time, as far as a view knows."""
    if isinstance(view.reader, PastReader):
        return view.reader.point.moment
    return view.once("now", time.now)


def as_of(view: View, when: When) -> tuple[View, Point]:
    point = known_point_at(view.reader, when, now_in(view))
    return view.once(point, lambda: View(PastReader(view.reader, point))), point


def find_then(past: View, ref: str, column: str | None = None) -> Node:
    """As `find`, but the error names the time."""
    try:
        return find(past, ref, column)
    except UnknownRef as miss:
        point = Point(past.revision, now_in(past))
        raise NotYetOrNoLonger(miss.ref, miss.candidates, point) from None


def find_ever(view: View, ref: str, column: str | None = None) -> Node:
    """The node that has this name now or, failing that, a removed one as it last was."""
    try:
        return find(view, ref, column)
    except UnknownRef:
        cut = cut_of(view.reader)
        removed = {
            change.id: Node.merged(change.id, change.before)
            for changes in reversed(changes_after(view.reader, cut.revision).values())
            for change in changes.nodes
            if change.before and not change.after
        }
        back = view.nodes(removed)
        gone = {each: node for each, node in removed.items() if each not in back}
        write = Write(added_nodes=list(gone.values()))
        _rename(view.reader, write, gone)
    try:
        return find(View(Overlay(view.reader, write)), ref, column)
    except UnknownRef as miss:
        raise (NotSinceTheCut(miss, cut) if cut.before else miss) from None


def _graph_before(base: Reader, latest_first: Iterable[Changes]) -> Write:
    nodes: dict[str, Node | None] = {}
    edges: dict[Link, Edge | None] = {}
    for changes in latest_first:
        nodes |= {c.id: Node.merged(c.id, c.before) if c.before else None for c in changes.nodes}
        edges |= {change.link: change.before for change in changes.edges}
    write = Write(
        changed_nodes=[node for node in nodes.values() if node],
        removed_nodes=[node_id for node_id, node in nodes.items() if not node],
        changed_edges=[edge for edge in edges.values() if edge],
        removed_edges=[link for link, edge in edges.items() if not edge],
    )
    _rename(base, write, nodes)
    return write


def _rename(base: Reader, write: Write, replaced: Mapping[str, Node | None]) -> None:
    """Makes the index of ids and aliases lead to these nodes, in place of today's."""
    named = [each for each in replaced if not each.startswith("column:")]
    theirs = defaultdict(list)
    for node in filter(None, map(replaced.get, named)):
        for name in () if node.placeholder else {node.id, *node.aliases}:
            theirs[name].append(Provider(node.id, node.claims[0].precedence))
    todays = {alias for node in base.nodes(named).values() for alias in node.aliases}
    names = {*named, *todays, *theirs}
    stored = collections.NAMES.get(base, names)

    @cache
    def providers(name: str) -> Collection[Provider]:
        record = stored.get(name) if name in names else collections.NAMES.one(base, name)
        return [provider for provider, _ in record.providers] if record else []

    matcher = Matcher(providers, lambda _: ())
    for name in stored.keys() | theirs.keys():
        meant = (
            Provider(matcher.table(true_id(each, providers)).id, each.precedence)
            for each in providers(name)
        )
        answering = [*(each for each in meant if each.node not in replaced), *theirs[name]]
        collections.NAMES.put(write, name, Name([(each, 1) for each in answering]))


def _restore_findings(base: Reader, write: Write, latest_first: list[Changes]) -> None:
    if not any(changes.raised or changes.cleared for changes in latest_first):
        return
    todays = collections.FINDINGS.scan(base)
    open_then = tuple(todays.values())
    for changes in latest_first:
        if changes.raised:
            open_then = without(open_then, changes.raised)
        open_then += changes.cleared
    for own_key in todays:
        collections.FINDINGS.remove(write, own_key)
    for number, finding in enumerate(open_then):
        collections.FINDINGS.put(write, key(finding.code, finding.node or "", number), finding)


def _restore_marks(base: Reader, write: Write, moment: str) -> None:
    for collection in (collections.MARKS, collections.ACCEPTED):
        for own_key in collection.scan(base):
            collection.remove(write, own_key)
    marks: dict[str | None, Mark] = {}
    for event in collections.MARK_EVENTS.scan(base).values():
        if event.at > moment:
            break
        if event.action is MarkAction.MARKED:
            reason = event.reason or ""
            marks[event.mark] = Mark(
                event.mark or "", event.node, event.by, event.at, reason, event.since
            )
        elif event.action is MarkAction.RESOLVED:
            marks.pop(event.mark, None)
        else:
            collections.ACCEPTED.put(write, key(event.node, event.table or ""), event)
    for mark in marks.values():
        collections.MARKS.put(write, key(mark.node, mark.id), mark)
