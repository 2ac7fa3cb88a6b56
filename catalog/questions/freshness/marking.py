"""Plans the writes that set and clear stale marks."""

from collections import defaultdict
from collections.abc import Collection
from uuid import uuid4

from catalog.graph.refs import find
from catalog.graph.view import View
from catalog.model import ids, time
from catalog.model.errors import BadInput, LimitExceeded, Refused, UnknownRef
from catalog.model.records import Mark, MarkAction, MarkEvent
from catalog.model.secrets import redact
from catalog.model.wording import first_few
from catalog.questions.freshness.marks import flagged_by, flags, open_marks
from catalog.questions.freshness.outdated import Outdated, all_outdated, outdated_by
from catalog.questions.history.revisions import opening_at
from catalog.store.collections import ACCEPTED, LEFT_FLAGGED, MARK_EVENTS, MARKS, key
from catalog.store.overlay import Overlay
from catalog.store.protocol import Reader, Write
from catalog.sync import outbox

MAX_REASON_LENGTH = 2_000
_NAMED = 10


def plan_mark(
    view: View, ref: str, reason: str, by: str, column: str | None = None, since: str | None = None
) -> tuple[Write, Mark]:
    """Idempotent: the same mark twice is one mark, so that a job can safely retry."""
    if not (reason := _checked(reason)):
        raise BadInput("a stale mark needs a reason")
    node, write = find(view, ref, column), Write()
    began = None if since is None else opening_at(view.reader, since, time.now()).moment
    for earlier in open_marks(view).get(node.id, []):
        # A retry of `--since 3h` names a later moment. Only an earlier one is news.
        is_covered = began is None or (earlier.since or earlier.at) <= began
        if (earlier.by, earlier.reason) == (by, reason) and is_covered:
            return write, earlier
    mark = Mark(uuid4().hex[:12], node.id, by, time.now(), reason, began)
    MARKS.put(write, key(mark.node, mark.id), mark)
    event = MarkEvent(MarkAction.MARKED, node.id, by, mark.at, reason, mark.id, since=began)
    _log(view, write, [event])
    return write, mark


def plan_resolve(
    view: View,
    ref: str,
    by: str,
    reason: str | None = None,
    column: str | None = None,
    mark_id: str | None = None,
) -> tuple[Write, list[MarkEvent]]:
    """Clears a node's marks or, if it has none, accepts the changes that outdate it."""
    reason = _checked(reason or "") or None
    marks, write, now = open_marks(view), Write(), time.now()
    node_id = _meant(view, ref, column, marks.keys())

    events = []
    for mark in marks.get(node_id, []):
        if mark_id in (None, mark.id):
            MARKS.remove(write, key(mark.node, mark.id))
            LEFT_FLAGGED.remove(write, mark.id)
            events.append(MarkEvent(MarkAction.RESOLVED, node_id, by, now, reason, mark.id))
    if not events and mark_id is not None:
        raise Refused(f"{node_id} has no open mark with the id '{mark_id}'.")
    if not events:
        for cause in _changes_to_accept(view, node_id):
            event = MarkEvent(
                MarkAction.ACCEPTED, node_id, by, now, reason, None, cause.table, cause.version
            )
            ACCEPTED.put(write, key(node_id, cause.table), event)
            events.append(event)
    if not events:
        raise _nothing_to_resolve(view, node_id)
    _log(view, write, events)
    return write, events


def keep_flags(reader: Reader, write: Write) -> list[str]:
    """Adds to a planned sync, and returns notes on the marks that it affects.

    What was built from a marked node holds the same data after that node has left the catalog,
    so it stays flagged. A node that now reads something else loses the flag.
    """
    if not (write.removed_nodes or write.removed_edges) or not MARKS.scan(reader, limit=1):
        return []
    before, after = View(reader), View(Overlay(reader, write))
    was, now = _flagged_by_mark(before), _flagged_by_mark(after)
    notes = []
    for node_id, marks in open_marks(after).items():
        gone = not after.nodes([node_id])
        for mark in marks:
            lost = sorted(after.nodes(was[mark.id] - now[mark.id] - {node_id}))
            about = f"The mark on {node_id} ({mark.reason})"
            if gone and before.nodes([node_id]):
                LEFT_FLAGGED.put(write, mark.id, lost)
                kept = f" It still flags {_listed(lost)}." if lost else ""
                notes.append(f"{about} is open, and its node has left the catalog.{kept}")
            elif lost:
                notes.append(f"{about} no longer flags {_listed(lost)}.")
    return notes


def _flagged_by_mark(view: View) -> defaultdict[str, set[str]]:
    marks, flagged = open_marks(view), defaultdict(set)
    for node_id, causes in flags(view).items():
        for mark in (mark for cause in causes for mark in marks[cause]):
            flagged[mark.id].add(node_id)
    return flagged


def _listed(node_ids: list[str]) -> str:
    return first_few(node_ids, _NAMED)


def _meant(view: View, ref: str, column: str | None, marked: Collection[str]) -> str:
    """A mark outlives its node, and can still be cleared by that node's id or name."""
    name = ids.fold(ref)
    if column is None and name in marked:
        return name
    try:
        return find(view, ref, column).id
    except UnknownRef:
        gone = [each for each in marked if name in (ids.key_of(each), ids.default_name(each))]
        if column is None and len(gone) == 1:
            return gone[0]
        raise


def _changes_to_accept(view: View, node_id: str) -> list[Outdated]:
    """What outdates the node or, failing that, its own change, if that outdates others."""
    if node_id.startswith("column:"):
        return []
    if causes := outdated_by(view, [node_id])[node_id]:
        return causes
    return list({c for each in all_outdated(view).values() for c in each if c.table == node_id})


def _nothing_to_resolve(view: View, node_id: str) -> Refused:
    message = f"{node_id} has no mark of its own and no change to accept."
    if causes := sorted({mark.node for mark in flagged_by(view, [node_id])[node_id]}):
        message += f" It is flagged by a mark upstream; resolve {' and '.join(causes)}."
    return Refused(message)


def _checked(reason: str) -> str:
    if len(reason) > MAX_REASON_LENGTH:
        raise LimitExceeded(f"A reason may have at most {MAX_REASON_LENGTH} characters.")
    return redact(reason.strip())


def _log(view: View, write: Write, events: list[MarkEvent]) -> None:
    for number, event in enumerate(events):
        MARK_EVENTS.put(write, key(event.at, view.reader.state.commit, number), event)
    if events[0].action is not MarkAction.ACCEPTED:
        outbox.queue(view.reader, write, outbox.Event(events[0].at, marks=tuple(events)))
