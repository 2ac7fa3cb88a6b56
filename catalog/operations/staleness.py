"""What is stale, and the writes that set and clear marks."""

from typing import Annotated

from catalog.graph.view import View
from catalog.model.records import Mark, MarkEvent
from catalog.operations.arguments import WHEN, Author, Column, Ref
from catalog.operations.registry import change, question
from catalog.operations.shapes import as_json
from catalog.questions.freshness.marks import open_marks
from catalog.questions.freshness.outdated import Outdated, all_outdated
from catalog.store.protocol import Write
from ingest_jobs.user import current_user


@question(command=None)
def marks(view: View) -> list[Mark]:
    """Every open stale mark, those whose node has left the catalog included."""
    return [mark for each in open_marks(view).values() for mark in each]


@question(command=None)
def outdated(view: View) -> dict[str, list[Outdated]]:
    """Every node built from content that has since changed."""
    return all_outdated(view)


@change(command="stale", route="mark")
def mark_stale(
    view: View,
    ref: Ref,
    reason: Annotated[str, "Why it cannot be trusted."],
    *,
    by: Author = None,
    column: Column = None,
    since: Annotated[str | None, f"When the data went bad: {WHEN}"] = None,
) -> tuple[Write, Mark]:
    """Mark a node stale, which flags everything downstream."""
    from catalog.questions.freshness.marking import plan_mark

    return plan_mark(view, ref, reason, by or current_user(), column, since)


@change(json=lambda events: {"events": as_json(events)})
def resolve(
    view: View,
    ref: Ref,
    *,
    by: Author = None,
    reason: Annotated[str | None, "What was done about it."] = None,
    column: Column = None,
    mark: Annotated[str | None, "Clear only the mark with this id."] = None,
) -> tuple[Write, list[MarkEvent]]:
    """Clear a node's stale marks. If it has none, accept the changes that outdate it."""
    from catalog.questions.freshness.marking import plan_resolve

    return plan_resolve(view, ref, by or current_user(), reason, column, mark)
