"""The incidents in queued revisions: breaking changes, deprecations, failed tests, exposed PII."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from functools import cached_property

from catalog.graph.view import View
from catalog.model import time
from catalog.model.graph import Node
from catalog.model.kinds import NodeKind, Precedence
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

Exposures = dict[tuple[str, str], str | None]  # a field and a reader → the doubt

# What these sources say of logic and inputs varies with what they happen to see.
_OBSERVING = (Precedence.RUNTIME, Precedence.QUERY_LOG, Precedence.LEDGER)
_OBSERVED_BREAKS = (ChangeCode.COLUMN_REMOVED, ChangeCode.COLUMN_RENAMED, ChangeCode.TYPE_CHANGED)
_FAILING = ("failed", "error")


class Revisions:
    """Examines a batch of revisions, which share the past views of the catalog."""

    def __init__(self, view: View, numbers: Collection[int], topics: Collection[Topic]) -> None:
        self._view, self._numbers, self._topics = view, numbers, topics
        self._views = {view.revision: view}
        self._exposures: dict[int, Exposures] = {}

    def incidents(
        self, number: int, incident_key: str, *, is_correction: bool
    ) -> Iterator[Incident]:
        reader = self._view.reader
        revision = REVISIONS.get(reader, [key(number)])[key(number)]
        parts = CHANGES.scan(reader, number).values()
        before, after = self._at(number - 1), self._at(number)
        changed = after.nodes(change.id for part in parts for change in part.nodes).values()
        old = {each: it.props for each, it in before.nodes(it.id for it in changed).items()}
        pairs = [(old.get(node.id, Props()), node) for node in changed]
        finders: dict[Topic, Callable[[], Iterator[Cause]]] = {
            Topic.BREAKING: lambda: _breaking(revision.source, before, after, parts),
            Topic.DEPRECATED: lambda: _deprecations(self._view, pairs),
            Topic.FAILED: lambda: _failed_tests(self._view, pairs),
            Topic.PII: lambda: self._exposed_by(number),
        }
        for topic, causes in finders.items():
            if topic in self._topics and not (is_correction and topic is Topic.BREAKING):
                yield Incident(incident_key, topic, revision.at, [*causes()], earlier=(before,))

    def _at(self, number: int) -> View:
        if number not in self._views:
            self._views[number] = View(PastReader(self._view.reader, Point(number, time.now())))
        return self._views[number]

    def _exposed_by(self, number: int) -> Iterator[Cause]:
        if not self._exposed_by_any:
            return
        readers: defaultdict[str, dict[str, str | None]] = defaultdict(dict)
        for (field, reader), doubt in sorted(self._newly_exposed(number - 1, number).items()):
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
        return {
            pair: doubt
            for pair, doubt in after.items()
            if pair not in before or (before[pair] and not doubt)
        }

    def _exposures_at(self, number: int) -> Exposures:
        if number not in self._exposures:
            view = self._at(number)
            kinds = (NodeKind.COLUMN, NodeKind.DATASET, NodeKind.SOURCE)
            has_pii = any(view.reader.find(kind, {"pii": [True]}, limit=1) for kind in kinds)
            found = pii_report(view).exposures if has_pii else []
            self._exposures[number] = {(it.field.id, it.node.id): it.doubt for it in found}
        return self._exposures[number]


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
        was, now = (each.props.get("enabled", True) for each in (old[node.id], node))
        if was and not now and node.kind is NodeKind.DATASET:
            changes.append(Change(ChangeCode.DATASET_DISABLED, node.id, "disabled", None, None))
    for change in changes:
        if _counts(change, source, before) and (assessed := radius.assess(change)).breaking:
            what = change.message.partition(": ")[2] or change.message
            reached = {each.node.id: each.doubt for each in assessed.affected}
            yield Cause(change.node, f"{what} (by a sync of {source})", reached)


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
