"""Plans the writes that make and undo a correction."""

from typing import Annotated
from uuid import uuid4

from msgspec import Struct
from msgspec.structs import replace

from catalog.graph.refs import PRINCIPALS, find
from catalog.graph.view import View
from catalog.model import time
from catalog.model.claims import Claims, Correction, Unit
from catalog.model.errors import Refused, UnknownRef
from catalog.model.findings import Finding
from catalog.model.kinds import BY_HAND, Precedence
from catalog.operations.syncs import Sync
from catalog.questions.corrections import all_corrections
from catalog.questions.history.entries import Action as Logged
from catalog.questions.history.entries import EntryBuilder
from catalog.questions.history.revisions import changes_after
from catalog.questions.history.steps import steps_back
from catalog.sources.corrections.action import Action, checked_author, checked_reason, unit_of
from catalog.store.collections import MANIFESTS
from catalog.store.overlay import Overlay
from catalog.store.protocol import Write
from catalog.sync.corrections import Signature
from catalog.sync.plan import SyncRequest
from catalog.sync.units import Units
from ingest_jobs.user import current_user


class Corrected(Struct, frozen=True):
    """What making or undoing a correction did or, in a dry run, would do."""

    correction: Annotated[Correction, "The correction. A dry run's id is not kept."]
    dry_run: Annotated[bool, "It is a preview, and nothing was written."]
    revision: Annotated[int, "The revision that it makes."]
    changes: Annotated[list[str], "Each change to the graph, in the words of `log`."]
    new_findings: Annotated[list[Finding], "Such as a cycle that it closes."]
    notes: Annotated[list[str], "What else follows, such as a mark that flags less."]


def plan_correction(
    view: View, action: Action, *, by: str | None, reason: str, dry_run: bool
) -> tuple[Write, Corrected]:
    """Adds one unit to the source of the corrections that are made by hand."""
    unit = unit_of(action, uuid4().hex[:8], _author(by), reason, time.now())
    assert unit.correction
    correction = replace(unit.correction, source=BY_HAND)
    return _plan(view, correction, unit, Signature(correction.by, correction.reason), dry_run)


def plan_undo(
    view: View, correction_id: str, *, by: str | None, reason: str | None, dry_run: bool
) -> tuple[Write, Corrected]:
    signature = Signature(checked_author(_author(by)), reason and checked_reason(reason))
    known = [each for each in all_corrections(view) if each.id == correction_id.strip()]
    if not known:
        raise UnknownRef(correction_id)
    if not (own := [each for each in known if each.source == BY_HAND]):
        place = f"{known[0].file}:{known[0].line} of the source '{known[0].source}'"
        raise Refused(f"The correction {known[0].id} is in {place}. Remove it there, and sync.")
    write, done = _plan(view, own[0], None, signature, dry_run)
    copies = [f"{e.file}:{e.line} has it too, so it still holds." for e in known if e not in own]
    return write, replace(done, notes=done.notes + copies)


def owner_named(view: View, text: str) -> str:
    """The id of the person or team that the catalog knows by this name, or else the name."""
    try:
        found = find(view, text, kinds=PRINCIPALS)
    except UnknownRef:
        return text
    # One that only a correction declares would be left undeclared when that is undone.
    is_known = found.kind in PRINCIPALS and found.sources != [BY_HAND]
    return found.id if is_known else text


def _author(by: str | None) -> str:
    return current_user() if by is None else by


def _plan(
    view: View, correction: Correction, unit: Unit | None, signature: Signature, dry_run: bool
) -> tuple[Write, Corrected]:
    claims = Claims(
        BY_HAND, {correction.id: unit} if unit else {}, precedence=Precedence.CORRECTION
    )
    units = Units(claims, parallel=False)
    others = MANIFESTS.one(view.reader, BY_HAND) or {}
    units.fingerprints |= {name: each for name, each in others.items() if name != correction.id}
    request = SyncRequest(BY_HAND, claims, units, force=True, signature=signature)
    write, report = Sync(request)(view.reader)
    changes = _in_words(View(Overlay(view.reader, write)), view.revision)
    done = Corrected(
        correction, dry_run, report.revision, changes, report.new_findings, report.notes
    )
    return write, done


def _in_words(after: View, since: int) -> list[str]:
    return [
        entry.message
        for step in steps_back(after, changes_after(after.reader, since))
        for entry in EntryBuilder(step, lambda _: True).entries()
        if entry.action is not Logged.FINDING_RAISED
    ]
