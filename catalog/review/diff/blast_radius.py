"""What each change reaches, down to reports and insights, and whom to notify."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Annotated

from msgspec import Struct
from msgspec.structs import replace

from catalog.graph.denials import without_denials
from catalog.graph.view import View
from catalog.model.findings import Finding, Severity
from catalog.model.graph import Node
from catalog.model.kinds import Direction
from catalog.questions.gaps import Gap, GapCode, node_gaps, source_gaps
from catalog.questions.impact import Reach
from catalog.questions.owners import contacts_of, owners_of
from catalog.questions.responsibility import Notification, Recipient
from catalog.review.checks.report import Coverage, any_as_bad
from catalog.review.diff.changes import Change, ChangeCode, Weight

_ORDERING_ONLY = "it is only scheduled after the table"
_DENIED = "a correction denies an edge on the way"


class Affected(Struct, frozen=True):
    node: Annotated[Node, "What the change reaches."]
    depth: Annotated[int, "How many steps downstream it is."]
    doubt: Annotated[str | None, "Why it is only possibly affected."]
    owners: Annotated[list[Node], "Who answers for it."]

    @property
    def certain(self) -> bool:
        return self.doubt is None


class Assessed(Struct, frozen=True):
    """A change, as a finding, with all that lies downstream of it."""

    finding: Annotated[Finding, "The change. It breaks something if it is an error."]
    affected: Annotated[list[Affected], "The nearest first."]

    @property
    def breaking(self) -> bool:
        return self.finding.severity is Severity.ERROR


class DiffReport(Struct, frozen=True):
    changes: Annotated[list[Assessed], "The worst first."]
    introduced: Annotated[list[Finding], "What a sync finds in the new version alone."]
    ignored: Annotated[dict[str, int], "How many were left out, by code."]
    notify: Annotated[Notification, "Whom to tell of the breaking changes."]
    gaps: Annotated[list[Gap], "What this answer cannot know."]
    coverage: Annotated[Coverage, "What it was judged against."]

    @property
    def findings(self) -> list[Finding]:
        return [*(change.finding for change in self.changes), *self.introduced]

    def fails(self, threshold: Severity = Severity.ERROR) -> bool:
        return any_as_bad(self.findings, threshold)


class BlastRadius:
    """Finds what changes reach: readers of removed columns in the old graph, others in the new."""

    def __init__(self, before: View, after: View) -> None:
        self._views = (before, after)
        self._reached: dict[str, list[Affected]] = {}
        self._met: tuple[set[str], set[str]] = (set(), set())

    def assess(self, change: Change) -> Assessed:
        weight = change.code.weight
        # Where only a declaration went, the data is as it was; the catalog just knows less.
        same_data = weight is Weight.HARMLESS or change.code is ChangeCode.DECLARATION_REMOVED
        affected = [] if same_data else self._affected(change)
        severity = weight.severity(reaches_something=bool(affected))
        place = change.file, change.line
        finding = Finding(change.code.value, severity, change.message, change.node, *place)
        return Assessed(finding, affected)

    def gaps(self) -> list[Gap]:
        """Of the changes assessed so far."""
        before, after = self._views
        old, new = self._met
        gaps = [
            *(node_gaps(before, old, Direction.DOWNSTREAM) if old else ()),
            *(node_gaps(after, new - old, Direction.DOWNSTREAM) if new - old else ()),
            *source_gaps(after),
        ]
        return [each for each in gaps if each.code is not GapCode.DENIED_EDGE]  # It follows those.

    def whom_to_notify(self, changes: Iterable[Assessed]) -> Notification:
        affected = {each.node.id: each for change in changes for each in change.affected}
        principals = {owner.id: owner for each in affected.values() for owner in each.owners}
        theirs: dict[str, list[str]] = {each: [] for each in principals}
        for each in affected.values():
            for owner in each.owners:
                theirs[owner.id].append(each.node.id)
        old, new = (contacts_of(view, principals.keys()) for view in self._views)
        recipients = [
            Recipient(principals[each], new.get(each) or old.get(each, []), theirs[each])
            for each in sorted(theirs, key=lambda each: (-len(theirs[each]), each))
        ]
        return Notification(recipients, [key for key, each in affected.items() if not each.owners])

    def _affected(self, change: Change) -> list[Affected]:
        starts = {change.node: change.doubt}
        if change.table and change.rejects_rows:
            starts[change.table] = "the table may lose rows"
        elif change.table and not any(view.nodes([change.node]) for view in self._views):
            starts[change.table] = "the columns that it reads are unknown"
        surest: dict[str, Affected] = {}
        if change.unasked:
            view = self._views[1]
            ties = owners_of(view, [change.node])[change.node]
            principals = {tie.principal.id: tie.principal for tie in ties}
            surest[change.node] = Affected(view.node(change.node), 0, None, [*principals.values()])
        for start, doubt in starts.items():
            for hit in self._downstream_of(start):
                known = surest.get(hit.node.id)
                if known is None or (hit.certain and not known.certain and not doubt):
                    surest[hit.node.id] = replace(hit, doubt=hit.doubt or doubt)
        return sorted(surest.values(), key=lambda each: (each.depth, each.node.id))

    def _downstream_of(self, start: str) -> list[Affected]:
        """The new graph's hits come first, since its owners are the ones to notify."""
        if start not in self._reached:
            self._reached[start] = []
            for view, met in reversed(list(zip(self._views, self._met, strict=True))):
                for node in view.nodes([start]).values():
                    reach = Reach(view, node, Direction.DOWNSTREAM)
                    self._reached[start] += _hits(reach)
                    met.update([start], reach.hits)
                    if whole := view.once("undenied", partial(without_denials, view)):
                        behind = _hits(Reach(whole, node, Direction.DOWNSTREAM))
                        self._reached[start] += (replace(each, doubt=_DENIED) for each in behind)
        return self._reached[start]


def _hits(reach: Reach) -> Iterator[Affected]:
    walk, owners = reach.walk, owners_of(reach.view, reach.hits)
    ordering_only = reach.ordering_only(reach.hits)
    for node_id, node in reach.view.nodes(reach.hits).items():
        doubt = walk.doubts.get(node_id) or (_ORDERING_ONLY if node_id in ordering_only else None)
        principals = {tie.principal.id: tie.principal for tie in owners[node_id]}
        yield Affected(node, walk.depths[node_id], doubt, list(principals.values()))
