"""Dismissing a proposed rename."""

from typing import Annotated

from catalog.graph.refs import find
from catalog.graph.view import View
from catalog.model.errors import Refused
from catalog.model.findings import FindingCode
from catalog.operations.arguments import Author, DryRun, Reason
from catalog.operations.correcting import Corrected, plan_correction
from catalog.operations.registry import change
from catalog.sources.corrections.actions.dismiss import Dismiss
from catalog.store.collections import FINDINGS
from catalog.store.protocol import Write


@change()
def dismiss(
    view: View,
    ref: Annotated[str, "The table or `table.column` that a `likely-rename` finding is about."],
    *,
    reason: Reason,
    by: Author = None,
    dry_run: DryRun = False,
) -> tuple[Write, Corrected]:
    """Say that a likely rename was none, which clears its finding."""
    node = find(view, ref)
    if not FINDINGS.scan(view.reader, FindingCode.LIKELY_RENAME, node.id):
        raise Refused(f"No rename to {node.id} is proposed.")
    return plan_correction(view, Dismiss(node.id), by=by, reason=reason, dry_run=dry_run)
