"""Checks a folder of contracts as if it had been synced."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from catalog.graph.view import View
from catalog.model.errors import BadInput
from catalog.model.findings import Finding, reading_order
from catalog.olc.layout import is_odcs
from catalog.olc.yaml_file import TextFile, parse
from catalog.questions.gaps import source_gaps
from catalog.review.checks.deprecated_inputs import new_readers
from catalog.review.checks.findings import Concern, all_findings, gist
from catalog.review.checks.report import Coverage
from catalog.review.match_source import Folder
from catalog.review.preview import Draft, Preview, shown
from catalog.store.protocol import Reader


@dataclass(frozen=True)
class Checked:
    findings: list[Finding]
    elsewhere: int
    coverage: Coverage


def strict_violations(draft: Draft) -> list[Finding]:
    from catalog.olc.strict import strict_findings

    def violations(file: TextFile) -> Iterable[Finding]:
        if not is_odcs(file):
            return strict_findings(parse(file))
        from catalog.olc.odcs import standard

        return standard.strict_findings(parse(file))

    files = {each.file.path: each.file for each in draft.files}
    found = (
        replace(finding, file=shown(path))
        for path, file in files.items()
        for finding in violations(file)
    )
    return sorted(found, key=reading_order)


def explains(violations: Sequence[Finding], error: BadInput) -> bool:
    broken = Path(error.file or "").resolve()
    return any(Path(each.file or "").resolve() == broken for each in violations)


def check_draft(
    catalog: Reader, folder: Folder, name: str | None, draft: Draft, everything: bool
) -> Checked:
    preview = Preview(catalog, folder, name)
    laid = preview.lay(draft)
    view = View(laid.reader)
    concern, findings = Concern(view, preview.source, draft.tables()), all_findings(view)
    kept = findings
    if not everything and not all(each in concern for each in findings):
        # What the folder causes in another team's files concerns it too.
        known = set(map(gist, all_findings(View(catalog))))
        kept = [each for each in findings if each in concern or gist(each) not in known]
    refused = new_readers(View(catalog), view)
    located = list(dict.fromkeys(map(preview.located, [*kept, *refused])))
    notes = [*preview.coverage.notes, *(gap.message for gap in source_gaps(view))]
    return Checked(located, len(findings) - len(kept), replace(preview.coverage, notes=notes))
