"""Taking a correction back."""

from typing import Annotated

from catalog.graph.view import View
from catalog.operations.arguments import Author, DryRun
from catalog.operations.correcting import Corrected, plan_undo
from catalog.operations.registry import change
from catalog.store.protocol import Write


@change(confirm=False)
def undo(
    view: View,
    id: Annotated[str, "An id that `corrections` lists."],
    *,
    reason: Annotated[str | None, "Why it no longer holds."] = None,
    by: Author = None,
    dry_run: DryRun = False,
) -> tuple[Write, Corrected]:
    """Take a correction back, so that what the sources say counts again."""
    return plan_undo(view, id, by=by, reason=reason, dry_run=dry_run)
