"""Moving all that a person or team answers for."""

from typing import Annotated

from msgspec.structs import astuple

from catalog.graph.refs import PRINCIPALS, find
from catalog.graph.view import View
from catalog.model.errors import BadInput, Refused
from catalog.operations.arguments import Author, DryRun, Reason
from catalog.operations.correcting import Corrected, owner_named, plan_correction
from catalog.operations.registry import change
from catalog.questions.responsibility import responsibilities
from catalog.questions.stewardship import Mention, ties_of
from catalog.sources.corrections.action import written
from catalog.sources.corrections.actions.handover import Handover
from catalog.store.overlay import Overlay
from catalog.store.protocol import Write


class HandedOver(Corrected, frozen=True):
    """What a handover did or, in a dry run, would do."""

    moved: Annotated[list[str], "The ids of all that the old owner no longer answers for."]
    kept: Annotated[list[str], "The ids of all that they still answer for."]
    still_written: Annotated[list[Mention], "Where sources still name the old owner."]


@change()
def handover(
    view: View,
    old: Annotated[str, "Who answers now: a person's email or name, or a group's name."],
    new: Annotated[str, "Who takes over, known to the catalog or not."],
    *,
    reason: Reason,
    within: Annotated[str | None, "Only this domain, system or other node, and its parts."] = None,
    by: Author = None,
    dry_run: DryRun = False,
) -> tuple[Write, HandedOver]:
    """Move all that a person or team answers for to another."""
    principal, scope = find(view, old, kinds=PRINCIPALS), find(view, within) if within else None
    if principal.kind not in PRINCIPALS:
        raise BadInput(f"{principal.id} is neither a person nor a team")
    ties, mentions = ties_of(view, principal, scope)
    if not ties:
        where = f" within {scope.id}, unless as a member of a team" if scope else ""
        raise Refused(f"{principal.id} answers for nothing{where}.")
    part = written(scope) if scope else None
    action = Handover(principal.id, owner_named(view, new), tuple(ties), part)
    write, done = plan_correction(view, action, by=by, reason=reason, dry_run=dry_run)
    had, has = (
        {tie.node for tie in responsibilities(each, principal)}
        for each in (view, View(Overlay(view.reader, write)))
    )
    moved, kept = sorted(had - has), sorted(has)
    return write, HandedOver(*astuple(done), moved, kept, mentions)  # type: ignore[call-arg]
