"""Deprecating a table or a column."""

from datetime import date
from typing import Annotated

from msgspec.structs import astuple

from catalog.graph.refs import find
from catalog.graph.subgraph import holder_of
from catalog.graph.view import View
from catalog.model.errors import BadInput
from catalog.operations.arguments import Author, Column, DryRun, Reason, Ref
from catalog.operations.correcting import Corrected, plan_correction
from catalog.operations.registry import change
from catalog.questions.deprecations import Migration, migration_of
from catalog.sources.corrections.action import written
from catalog.sources.corrections.actions.deprecate import Deprecate
from catalog.store.overlay import Overlay
from catalog.store.protocol import Write


class Deprecated(Corrected, frozen=True):
    """What a deprecation did or, in a dry run, would do."""

    migration: Annotated[Migration, "Who must move, and who still reads it."]


@change()
def deprecate(
    view: View,
    ref: Ref,
    *,
    on: Annotated[str, "The day from which it should not be used, such as 2027-03-31."],
    reason: Reason,
    use: Annotated[str | None, "The table or `table.column` to use in its place."] = None,
    column: Column = None,
    by: Author = None,
    dry_run: DryRun = False,
) -> tuple[Write, Deprecated]:
    """Deprecate a table or column: tell all that is downstream, and refuse new readers."""
    try:
        day = date.fromisoformat(str(on).strip())
    except ValueError:
        raise BadInput(f"{on[:80]!r} is not a day; write one as 2027-03-31") from None
    node, other = find(view, ref, column), find(view, use) if use else None
    if other and node.id in (other.id, holder_of(other)):
        raise BadInput(f"{other.id} cannot take the place of {node.id}, as it is deprecated too")
    replacement = written(other) if other else "" if node.props.get("replacement") else None
    action = Deprecate(written(node), day, replacement)
    write, done = plan_correction(view, action, by=by, reason=reason, dry_run=dry_run)
    after = View(Overlay(view.reader, write))
    migration = migration_of(after, after.node(node.id))
    return write, Deprecated(*astuple(done), migration)  # type: ignore[call-arg]
