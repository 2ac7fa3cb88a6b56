"""Compares two versions of a folder, each as if it had been synced."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator

from msgspec.structs import replace

from catalog.graph.view import View
from catalog.model.findings import Finding, reading_order
from catalog.olc.registry import DEFAULT_ENVIRONMENT
from catalog.review.checks.baseline import Entry, not_in
from catalog.review.checks.deprecated_inputs import new_readers
from catalog.review.checks.findings import all_findings
from catalog.review.diff.blast_radius import BlastRadius, DiffReport
from catalog.review.diff.changes import Change
from catalog.review.diff.contracts import contract_changes, differing, registry_changes
from catalog.review.diff.declarations import Declarations
from catalog.review.preview import Draft, Preview
from catalog.store.protocol import Reader, Write

Comparison = Callable[[str, View, View, Write], Iterable[Change]]
"""Takes the source's name, both graphs, and what turns the first into the second."""


def mesh_comparison(old: Draft, new: Draft) -> Comparison:
    """Contracts say more than their claims do, so they are compared themselves, and at once."""
    edited = differing(old.files, new.files), differing(new.files, old.files)
    changes = list(contract_changes(*edited))
    if old.layout and new.layout:
        environment = next((each.home.environment for each in new.files), DEFAULT_ENVIRONMENT)
        changes += registry_changes(old.layout, new.layout, environment)
    came_or_went = old.tables() ^ new.tables()

    def compare(source: str, before: View, after: View, write: Write) -> Iterator[Change]:
        yield from (each for each in changes if not each.if_named or before.nodes([each.node]))
        yield from Declarations(before, after, write, source, came_or_went, edited).changes()

    return compare


def diff_drafts(
    preview: Preview,
    old: Draft,
    new: Draft,
    compare: Comparison,
    ignore: Collection[str],
) -> DiffReport:
    first = preview.lay(old)
    second = preview.lay(new, over=first.reader)
    before, after = View(first.reader), View(second.reader)
    changes = list(compare(preview.source, before, after, second.write))
    introduced = [*new_readers(before, after), *_introduced(first.reader, second.reader)]

    radius = BlastRadius(before, after)
    assessed = [radius.assess(each) for each in changes if each.code not in ignore]
    assessed = [replace(each, finding=preview.located(each.finding)) for each in assessed]
    codes = [*(each.code.value for each in changes), *(each.code for each in introduced)]
    return DiffReport(
        sorted(assessed, key=lambda each: reading_order(each.finding)),
        [preview.located(each) for each in introduced if each.code not in ignore],
        dict(Counter(code for code in codes if code in ignore)),
        radius.whom_to_notify(each for each in assessed if each.breaking),
        radius.gaps(),
        preview.coverage,
    )


def _introduced(before: Reader, after: Reader) -> list[Finding]:
    """The old findings serve as a baseline, so that one which has only moved is not new."""
    known = Counter(map(Entry.of, all_findings(View(before))))
    return not_in(known, all_findings(View(after)))
