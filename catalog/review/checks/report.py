"""What a check or a diff found, and whether that fails it."""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import Annotated

from msgspec import Struct

from catalog.model.findings import Finding, Severity
from catalog.review.checks.baseline import Entry, not_in


class Coverage(Struct, frozen=True):
    """What a folder was judged against."""

    revision: Annotated[int | None, "The catalog's, if there was a catalog."]
    stands_for: Annotated[list[str], "The sources whose place it took, wholly or in part."]
    notes: Annotated[list[str], "The same in words, and anything else that limits the answer."]


class CheckReport(Struct, frozen=True):
    findings: list[Finding]
    ignored: dict[str, int]  # by code
    baselined: int
    fixed: int  # entries of the baseline that match no finding
    elsewhere: int  # the catalog's findings that do not concern the folder
    coverage: Coverage

    def fails(self, threshold: Severity = Severity.WARNING) -> bool:
        return any_as_bad(self.findings, threshold)


def any_as_bad(findings: Iterable[Finding], threshold: Severity) -> bool:
    worst_first = list(Severity)
    failing = worst_first[: worst_first.index(threshold) + 1]
    return any(each.severity in failing for each in findings)


def sifted(
    findings: Collection[Finding],
    ignore: Collection[str],
    baseline: Counter[Entry],
    elsewhere: int,
    coverage: Coverage,
) -> CheckReport:
    ignored = Counter(each.code for each in findings if each.code in ignore)
    kept = not_in(baseline, (each for each in findings if each.code not in ignore))
    baselined = len(findings) - ignored.total() - len(kept)
    fixed = (baseline - Counter(map(Entry.of, findings))).total()
    return CheckReport(kept, dict(ignored), baselined, fixed, elsewhere, coverage)
