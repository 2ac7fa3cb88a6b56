"""Compares two versions of a folder, each as if it had been synced."""

from collections import Counter
from collections.abc import Collection

from msgspec.structs import replace

from catalog.graph.view import View
from catalog.model.findings import Finding, reading_order
from catalog.review.checks.baseline import Entry, not_in
from catalog.review.checks.findings import all_findings
from catalog.review.diff.blast_radius import BlastRadius, DiffReport
from catalog.review.diff.changes import Change
from catalog.review.diff.contracts import Contracts
from catalog.review.diff.declarations import Declarations
from catalog.review.preview import Draft, Preview
from catalog.store.protocol import Reader


def diff_drafts(
    preview: Preview,
    old: Draft,
    new: Draft,
    edited: tuple[Contracts, Contracts],
    changes: list[Change],
    ignore: Collection[str],
) -> DiffReport:
    first = preview.lay(old)
    second = preview.lay(new, over=first.reader)
    before, after = View(first.reader), View(second.reader)
    came_or_went = old.tables() ^ new.tables()
    declarations = Declarations(before, after, second.write, preview.source, came_or_went, edited)
    changes = [each for each in changes if not each.if_named or before.nodes([each.node])]
    changes += declarations.changes()
    introduced = _introduced(first.reader, second.reader)

    damage = BlastRadius(before, after)
    assessed = [damage.assess(each) for each in changes if each.code not in ignore]
    assessed = [replace(each, finding=preview.located(each.finding)) for each in assessed]
    codes = [*(each.code.value for each in changes), *(each.code for each in introduced)]
    return DiffReport(
        sorted(assessed, key=lambda each: reading_order(each.finding)),
        [preview.located(each) for each in introduced if each.code not in ignore],
        dict(Counter(code for code in codes if code in ignore)),
        damage.whom_to_tell(each for each in assessed if each.breaking),
        damage.gaps(),
        preview.coverage,
    )


def _introduced(before: Reader, after: Reader) -> list[Finding]:
    """The old findings serve as a baseline, so that one which has only moved is not new."""
    known = Counter(map(Entry.of, all_findings(View(before))))
    return not_in(known, all_findings(View(after)))
