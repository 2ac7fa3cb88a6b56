"""Adding an edge by hand."""

from typing import Annotated

from catalog.graph.refs import find
from catalog.graph.subgraph import holder_of
from catalog.graph.view import View
from catalog.operations.arguments import Author, DryRun, Reason
from catalog.operations.correcting import Corrected, plan_correction
from catalog.operations.registry import change
from catalog.questions.corrections import check_not_denied
from catalog.sources.corrections.action import written
from catalog.sources.corrections.actions.link import Link
from catalog.store.protocol import Write


@change()
def link(
    view: View,
    start: Annotated[str, "Where the data comes from: a table, `table.column` or other node."],
    end: Annotated[str, "Where it goes."],
    *,
    reason: Reason,
    by: Author = None,
    dry_run: DryRun = False,
) -> tuple[Write, Corrected]:
    """Add an edge that the sources do not know of, between tables or columns."""
    first, second = find(view, start), find(view, end)
    check_not_denied(view, first.id, second.id)
    check_not_denied(view, holder_of(first), holder_of(second))
    action = Link(written(first), written(second))
    return plan_correction(view, action, by=by, reason=reason, dry_run=dry_run)
