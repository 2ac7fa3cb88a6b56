"""Correcting a node's description, owners, tags or PII flag."""

from collections.abc import Sequence
from typing import Annotated

from catalog.graph.refs import find
from catalog.graph.view import View
from catalog.operations.arguments import Author, Column, DryRun, Reason, Ref
from catalog.operations.correcting import Corrected, owner_named, plan_correction
from catalog.operations.registry import change
from catalog.sources.corrections.action import written
from catalog.sources.corrections.actions.edit import Edit
from catalog.store.protocol import Write


@change()
def edit(
    view: View,
    ref: Ref,
    *,
    reason: Reason,
    column: Column = None,
    description: Annotated[str | None, "In place of the sources' description."] = None,
    owners: Annotated[Sequence[str], "An email address or a team, in place of its owners."] = (),
    tags: Annotated[Sequence[str], "A tag to add."] = (),
    remove_tags: Annotated[Sequence[str], "A tag to take off."] = (),
    pii: Annotated[bool | None, "Flag it as PII; or lift the flag, or dismiss a proposal."] = None,
    by: Author = None,
    dry_run: DryRun = False,
) -> tuple[Write, Corrected]:
    """Correct the description, owners, tags or PII flag of a node or column."""
    node = find(view, ref, column)
    named = tuple(owner_named(view, each) for each in owners)
    action = Edit(
        written(node),
        description=description,
        owners=named,
        tags=tuple(tags),
        remove_tags=tuple(remove_tags),
        pii=pii,
    )
    return plan_correction(view, action, by=by, reason=reason, dry_run=dry_run)
