"""Denying an edge by hand."""

from typing import Annotated

from catalog.graph.refs import find
from catalog.graph.view import View
from catalog.operations.arguments import Author, DryRun, Reason
from catalog.operations.correcting import Corrected, plan_correction
from catalog.operations.registry import change
from catalog.questions.corrections import check_deniable, is_implied
from catalog.sources.corrections.action import written
from catalog.sources.corrections.actions.unlink import Unlink
from catalog.store.protocol import Write


@change()
def unlink(
    view: View,
    start: Annotated[str, "Where the edge starts: a table, `table.column` or other node."],
    end: Annotated[str, "Where it ends."],
    *,
    reason: Reason,
    by: Author = None,
    dry_run: DryRun = False,
) -> tuple[Write, Corrected]:
    """Deny an edge that a source claims. Answers leave it out, and say so."""
    first, second = find(view, start), find(view, end)
    check_deniable(view, first, second)
    action = Unlink(written(first), written(second), is_implied(view, first, second))
    return plan_correction(view, action, by=by, reason=reason, dry_run=dry_run)
