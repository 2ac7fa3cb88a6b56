"""The incidents in queued revisions: breaking changes, deprecations, failed tests, exposed PII."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from functools import cached_property

from catalog.graph.refs import by_id
from catalog.graph.view import View
from catalog.model import ids, time
from catalog.model.graph import Node
from catalog.model.kinds import NodeKind, Precedence
from catalog.model.masks import strength
from catalog.model.props import DataTest, Props
from catalog.model.records import Changes
from catalog.notify.incidents import Cause, Incident, cause_at
from catalog.notify.routes import Topic
from catalog.questions.history.past import PastReader
from catalog.questions.history.revisions import Point
from catalog.questions.pii.report import pii_report
from catalog.review.diff.blast_radius import BlastRadius
from catalog.review.diff.changes import Change, ChangeCode
from catalog.review.diff.claims import claim_changes
from catalog.store.collections import CHANGES, REVISIONS, key
from catalog.store.protocol import Write
from catalog.sync.outbox import Event

Exposures = dict[tuple[str, str], str | None]  # a field and a reader → the doubt

# What these sources say of logic and inputs varies with what they happen to see.
_OBSERVING = (Precedence.RUNTIME, Precedence.QUERY_LOG, Precedence.LEDGER)
_OBSERVED_BREAKS = (ChangeCode.COLUMN_REMOVED, ChangeCode.COLUMN_RENAMED, ChangeCode.TYPE_CHANGED)
_CONTRACT = Precedence.CONTRACT
_FAILING = ("failed", "error")


class Revisions:
    """Examines a batch of revisions, which share the past views of the catalog."""

    def __init__(self, view: View, numbers: Collection[int], topics: Collection[Topic]) -> None:
        self._view, self._numbers, self._topics = view, numbers, topics
        self._views = {view.revision: view}
        self._exposures: dict[int, Exposures] = {}

    def incidents(self, number: int, incident_key: str, event: Event) -> Iterator[Incident]:
        reader = self._view.reader
        revision = REVISIONS.get(reader, [key(number)])[key(number)]
        parts = [] if event.is_first_sync else [*CHANGES.scan(reader, number).values()]
        before, after = self._at(number - 1), self._at(number)
        changed = after.nodes(change.id for part in parts for change in part.nodes).values()
        old = before.nodes(each for node in changed for each in (node.id, *node.formerly))
        pairs = [(_props_before(before, old, node), node) for node in changed]
        finders: dict[Topic, Callable[[], Iterator[Cause]]] = {
            Topic.BREAKING: lambda: _breaking(revision.source, before, after, parts),
            Topic.DEPRECATED: lambda: _deprecations(self._view, pairs),
            Topic.FAILED: lambda: _failed_tests(self._view, pairs),
            Topic.PII: lambda: self._exposed_by(number, event.is_first_sync),
        }
        for topic, causes in finders.items():
            if topic in self._topics and not (event.is_correction and topic is Topic.BREAKING):
                yield Incident(incident_key, topic, revision.at, [*causes()], earlier=(before,))

    def _at(self, number: int) -> View:
        if number not in self._views:
            self._views[number] = View(PastReader(self._view.reader, Point(number, time.now())))
        return self._views[number]

    def _exposed_by(self, number: int, is_first_sync: bool) -> Iterator[Cause]:
        """Between a new source's own nodes, it is how things stood, and no news."""
        if not self._exposed_by_any:
            return
        readers: defaultdict[str, dict[str, str | None]] = defaultdict(dict)
        for (field, reader), doubt in sorted(self._newly_exposed(number - 1, number).items()):
            if not is_first_sync or self._at(number - 1).nodes([field, reader]):
                readers[field][reader] = doubt
        for field, reached in readers.items():
            yield Cause(field, "this PII is newly visible, unmasked", reached)

    @cached_property
    def _exposed_by_any(self) -> bool:
        """Following all PII is slow, and most batches expose none."""
        return bool(self._newly_exposed(min(self._numbers) - 1, max(self._numbers)))

    def _newly_exposed(self, first: int, last: int) -> Exposures:
        after = self._exposures_at(last)
        before = self._exposures_at(first) if after else {}
        # A rename exposes nothing, and neither does undoing one.
        renamed = {_named_in(self._at(last), it): before[it] for it in before.keys() - after.keys()}
        known, found = renamed | before, {}
        for pair, doubt in after.items():
            was = pair if pair in known else _named_in(self._at(first), pair)
            if was not in known or (known[was] and not doubt):
                found[pair] = doubt
        return found

    def _exposures_at(self, number: int) -> Exposures:
        if number not in self._exposures:
            view = self._at(number)
            kinds = (NodeKind.COLUMN, NodeKind.DATASET, NodeKind.SOURCE)
            has_pii = any(view.reader.find(kind, {"pii": [True]}, limit=1) for kind in kinds)
            found = pii_report(view).exposures if has_pii else []
            self._exposures[number] = {(it.field.id, it.node.id): it.doubt for it in found}
        return self._exposures[number]


def _named_in(view: View, pair: tuple[str, str]) -> tuple[str, str]:
    field, reader = (next(iter(by_id(view, each)), each) for each in pair)
    return field, reader


def _props_before(before: View, old: dict[str, Node], node: Node) -> Props:
    """Under whichever name it had."""
    known = [each for each in (node.id, *node.formerly) if each in old] or by_id(before, node.id)
    return before.node(known[0]).props if known else Props()


def _breaking(
    source: str, before: View, after: View, parts: Collection[Changes]
) -> Iterator[Cause]:
    """What `diff` would have called an error, had it compared the source's claims."""
    nodes = [change for part in parts for change in part.nodes]
    links = [change.link for part in parts for change in part.edges]
    touched = Write(removed_nodes=[each.id for each in nodes], removed_edges=links)
    radius = BlastRadius(before, after)
    changes = [*claim_changes(source, before, after, touched)]
    old = before.nodes(each.id for each in nodes)
    for node in after.nodes(old).values():
        table = ids.dataset_of(node.id) if node.kind is NodeKind.COLUMN else None
        for code, what in _broken_settings(source, old[node.id], node):
            changes.append(Change(code, node.id, f"{node.name}: {what}", None, None, table))
    for change in changes:
        if _counts(change, source, before) and (assessed := radius.assess(change)).breaking:
            what = change.message.partition(": ")[2] or change.message
            reached = {each.node.id: each.doubt for each in assessed.affected}
            yield Cause(change.node, f"{what} (by a sync of {source})", reached)


def _broken_settings(source: str, old: Node, new: Node) -> Iterator[tuple[ChangeCode, str]]:
    """What `diff` finds in a contract's file, and not in its claims."""
    was, now = old.props, new.props
    if strength(mask := now.get("masking")) < strength(was.get("masking")) and not new.placeholder:
        yield ChangeCode.MASKING_LOOSENED, f"masking was {was['masking']}, is {mask or 'none'}"
    if new.kind is not NodeKind.DATASET:
        return
    if was.get("enabled", True) and not now.get("enabled", True):
        yield ChangeCode.DATASET_DISABLED, "disabled"
    places = now.get("addresses", [])
    lost = set(map(ids.fold, was.get("addresses", ()))).difference(map(ids.fold, places))
    if lost and any(it.source == source and it.precedence is _CONTRACT for it in new.claims):
        before, after = ", ".join(was["addresses"]), ", ".join(places) or "no given place"
        yield ChangeCode.ADDRESS_CHANGED, f"was stored at {before}, is at {after}"


def _counts(change: Change, source: str, before: View) -> bool:
    nodes = before.nodes([change.table or change.node]).values()
    ranks = {claim.precedence for node in nodes for claim in node.claims if claim.source == source}
    return change.code in _OBSERVED_BREAKS or ranks.isdisjoint(_OBSERVING)


def _deprecations(view: View, pairs: list[tuple[Props, Node]]) -> Iterator[Cause]:
    for old, node in pairs:
        if (day := node.props.get("deprecation_date")) and day != old.get("deprecation_date"):
            new = node.props.get("replacement", "").removeprefix("dataset:")
            use = f"; use {new}" if new else ""
            yield cause_at(view, node.id, f"deprecated, and not to be used from {day[:10]}{use}")


def _failed_tests(view: View, pairs: list[tuple[Props, Node]]) -> Iterator[Cause]:
    for old, node in pairs:
        known = {test["name"] for test in _failing(old)}
        if new := [test for test in _failing(node.props) if test["name"] not in known]:
            cause = cause_at(view, node.id, "")
            for test in new:
                how = "failed" if test["status"] == "failed" else "could not be run"
                rows = f" on {test['failures']:,} rows" if test.get("failures") else ""
                text = f"the test {test['name']} {how}{rows}"
                yield Cause(cause.node, text, cause.reached)


def _failing(props: Props) -> list[DataTest]:
    return [test for test in props.get("tests", ()) if test.get("status") in _FAILING]
