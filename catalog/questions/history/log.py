"""What happened in a period: in the whole catalog, to one node, or upstream of it."""

from collections.abc import Iterator
from heapq import merge
from typing import Annotated

from msgspec import Struct
from msgspec.structs import replace

from catalog.graph.view import View
from catalog.model import ids
from catalog.model.errors import BadInput
from catalog.model.graph import Node
from catalog.questions.gaps import Gap, GapCode, source_gaps
from catalog.questions.history.entries import Entry, EntryBuilder, correction_entry, mark_entry
from catalog.questions.history.moments import When, readable
from catalog.questions.history.names import Names
from catalog.questions.history.past import now_in
from catalog.questions.history.reruns import rerun_entries
from catalog.questions.history.revisions import (
    Point,
    beginning,
    changes_after,
    opening_at,
    point_at,
    pruning,
)
from catalog.questions.history.scope import Scope, scope_of
from catalog.questions.history.steps import steps_back
from catalog.questions.pii.report import qualified
from catalog.store.collections import CORRECTION_EVENTS, MARK_EVENTS, REVISIONS, key
from catalog.store.cut import cut_of


class Log(Struct, frozen=True):
    start: Node | None
    upstream: bool
    since: Annotated[str | None, "The period's first moment, as it was understood."]
    until: Annotated[str | None, "Its last moment."]
    revision: Annotated[int, "The revision that this answer comes from."]
    entries: Annotated[list[Entry], "The latest first."]
    gaps: Annotated[list[Gap], "What this answer cannot know."]


def log_of(
    view: View,
    start: Node | None = None,
    *,
    upstream: bool = False,
    since: When | None = None,
    until: When | None = None,
) -> Log:
    """The log of a period. Days are inclusive at both ends; since a revision means after it."""
    if upstream and start is None:
        raise BadInput("name the node whose upstream changes are wanted")
    opening = None if since is None else opening_at(view.reader, since, now_in(view))
    closing = None if until is None else point_at(view.reader, until, now_in(view))
    if opening and closing and opening.moment > closing.moment:
        period = f"{readable(opening.moment)}, after it ends at {readable(closing.moment)}"
        raise BadInput(f"The period begins at {period}.")

    first, last = opening.revision if opening else 0, closing.revision if closing else view.revision
    cut = cut_of(view.reader)
    oldest = max(first, cut.revision)
    asked = ("log", start and start.id, upstream, oldest, last)
    synced = view.per_revision(asked, lambda: _Synced(view, start, upstream, oldest, last))
    by_people = _mark_entries(view, synced.scope, opening, closing)
    corrected = _correction_entries(view, synced.scope, first, last)
    earliest = Point(oldest, max(opening.moment if opening else "", cut.before))
    ran = rerun_entries(view, earliest, closing, synced.scope)
    parts = (by_people, corrected, (_placed(each, synced.scope) for each in ran), synced.entries)
    entries = list(merge(*parts, key=lambda e: e.at, reverse=True))
    if start:
        names = Names(view, start)
        entries = [e for e in entries if not (e.node and names.meant_another(e.node, e.at))]
    gaps = list(source_gaps(view))
    if (opening.moment if opening else "") < cut.before:
        gaps.insert(0, Gap(GapCode.BEFORE_HISTORY, pruning(cut)))
    elif first == 0 and (opening or last == 0):
        gaps.insert(0, Gap(GapCode.BEFORE_HISTORY, beginning(view.reader)))
    moments = (opening.moment if opening else None, closing.moment if closing else None)
    return Log(start, upstream, *moments, view.revision, entries, gaps)


def changes_to_data(view: View, start: Node, first: int) -> list[Entry]:
    """The entries after a revision that can alter the data of a node or of what is upstream now.

    From before a cut it has those that pruning keeps: changes that a table has not run with.
    """

    def find() -> list[Entry]:
        names = Names(view, start)
        return [
            each
            for each in _Synced(view, start, True, first, view.revision).entries
            if each.shapes_the_data and not each.no_longer_upstream
            if not (each.node and names.meant_another(each.node, each.at))
        ]

    return view.per_revision(("changes to data", start.id, first, cut_of(view.reader)), find)


class _Synced:
    """What the revisions after `first`, up to `last`, did. It holds no reader."""

    def __init__(self, view: View, start: Node | None, upstream: bool, first: int, last: int):
        later = changes_after(view.reader, first)
        scope = None
        if start:
            former = Names(view, start).former
            scope = scope_of(view.reader, start, later, last, former, upstream=upstream)
        self.scope = scope
        if scope:
            later = scope.narrowed(later)
        concerns = scope.has if scope else lambda _: True
        self.entries = [
            _placed(entry, scope)
            for step in steps_back(view, later)
            if step.revision.number <= last
            for entry in EntryBuilder(step, concerns).entries()
        ]

    def __len__(self) -> int:
        return len(self.entries) + (len(self.scope.members) if self.scope else 0)


def _mark_entries(
    view: View, scope: Scope | None, opening: Point | None, closing: Point | None
) -> Iterator[Entry]:
    events = [
        event
        for event in MARK_EVENTS.scan(view.reader, after=opening and opening.moment).values()
        if (closing is None or event.at <= closing.moment) and (not scope or scope.has(event.node))
    ]
    nodes = view.nodes(each for event in events for each in (event.node, event.table) if each)

    def name(node_id: str) -> str:
        return qualified(nodes[node_id]) if node_id in nodes else ids.key_of(node_id)

    return (_placed(mark_entry(event, name), scope) for event in reversed(events))


def _correction_entries(view: View, scope: Scope | None, first: int, last: int) -> Iterator[Entry]:
    later = CORRECTION_EVENTS.scan(view.reader, after=key(first + 1)).values()
    events = [each for each in later if each.revision <= last]
    revisions = REVISIONS.get(view.reader, {key(each.revision) for each in events})
    for event in reversed(events):
        nodes = [each for each in event.nodes if not scope or scope.has(each)]
        if nodes or not scope:
            revision = revisions[key(event.revision)]
            yield _placed(correction_entry(event, revision, next(iter(nodes), None)), scope)


def _placed(entry: Entry, scope: Scope | None) -> Entry:
    has_left = scope and entry.node and scope.has_left(entry.node)
    return replace(entry, no_longer_upstream=True) if has_left else entry
