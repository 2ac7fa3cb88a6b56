"""What changed."""

from typing import Annotated

from catalog.graph.paging import Page
from catalog.graph.view import View
from catalog.model.errors import BadInput
from catalog.model.records import Revision
from catalog.operations.arguments import WHEN, After, Column, First
from catalog.operations.registry import question
from catalog.operations.shapes import Shape, fields, shape
from catalog.questions.history import revisions as past_syncs
from catalog.questions.history.entries import Entry
from catalog.questions.history.log import Log, log_of
from catalog.questions.history.moments import When
from catalog.questions.history.past import find_ever


@question()
def log(
    view: View,
    ref: Annotated[str | None, "A node, even a removed one; else all."] = None,
    *,
    column: Column = None,
    upstream: Annotated[bool, "Also all that was upstream of it in the period."] = False,
    since: Annotated[When | None, WHEN] = None,
    until: Annotated[When | None, "The same. A day counts whole."] = None,
) -> Log:
    """What was added, changed, removed, marked and resolved, the latest first."""
    if column and not ref:
        raise BadInput("a column needs its table")
    start = find_ever(view, ref, column) if ref else None
    return log_of(view, start, upstream=upstream, since=since, until=until)


@question(command=None)
def revisions(view: View, *, first: First = 50, after: After = None) -> Page[Revision]:
    """The syncs that changed something, the latest first, back to any `prunedBefore`."""
    return past_syncs.revisions(view, first, after)


@shape(Log)
def _log(it: Log) -> Shape:
    return {"total": len(it.entries)} | fields(it, "upstream")


@shape(Entry)
def _entry(it: Entry) -> Shape:
    return fields(it, "node", "link", "revision") | {
        "nodeId": it.node,
        "edge": it.link and {"fromId": it.link.start, "kind": it.link.kind, "toId": it.link.end},
        "revision": it.revision and fields(it.revision, "at", "nodes", "edges"),
    }
