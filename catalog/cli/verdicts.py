"""The reports of `check` and `diff`, as text and as JSON."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from catalog.cli import display
from catalog.cli.console import counted, say
from catalog.graph.subgraph import holder_of, is_field
from catalog.model import ids
from catalog.model.findings import Finding, Severity
from catalog.model.graph import Node
from catalog.model.kinds import NodeKind
from catalog.operations import shapes
from catalog.operations.what_if import what_if
from catalog.questions.owners import email_of
from catalog.review.checks.report import CheckReport
from catalog.review.diff.blast_radius import Affected, Assessed, DiffReport

HEADINGS = {Severity.ERROR: "Breaking", Severity.WARNING: "To review", Severity.INFO: "Harmless"}
INTRODUCED = "New findings"

_DATASET = NodeKind.DATASET.lower()
_MODEL = "model"


class AffectedNode(NamedTuple):
    """A reader, or a table with those of its columns that are affected alike."""

    name: str
    kind: str
    columns: list[str]
    doubt: str | None
    owners: list[str]


def check_shape(report: CheckReport, *, failed: bool) -> shapes.Shape:
    return shapes.fields(report) | {"failed": failed}


def diff_shape(report: DiffReport, *, failed: bool) -> shapes.Shape:
    changes = (shapes.fields(it.finding) | {"message": _with_readers(it)} for it in report.changes)
    findings = [*changes, *map(shapes.fields, report.introduced)]
    return {"findings": findings} | what_if.json(report) | {"failed": failed}


def print_check(report: CheckReport) -> None:
    _print_findings(report.findings)
    counts = Counter(each.severity for each in report.findings)
    by_severity = ", ".join(f"{counts[each]:,} {each}" for each in Severity if counts[each])
    total = counted(len(report.findings), "finding")
    say("\n" * bool(counts), (f"{total}: {by_severity}" if counts else "No findings", "bold"))
    remarks = [
        ignored_in_words(report.ignored),
        report.baselined and f"{report.baselined:,} more in the baseline.",
        report.fixed
        and f"{report.fixed:,} in the baseline no longer found; see --update-baseline.",
        report.elsewhere and f"{report.elsewhere:,} elsewhere in the catalog; see --all.",
        *report.coverage.notes,
    ]
    say("\n".join(str(each) for each in remarks if each))


def print_diff(report: DiffReport) -> None:
    for severity, heading in HEADINGS.items():
        if changes := with_severity(report, severity):
            say((f"{heading} ({len(changes):,})", "bold"))
            for change in changes:
                _print_change(change)
            say()
    if report.introduced:
        say((f"{INTRODUCED} ({len(report.introduced):,})", "bold"))
        _print_findings(report.introduced)
        say()
    say((summary(report), "bold"))
    say("\n".join(filter(None, [ignored_in_words(report.ignored), *report.coverage.notes])))
    display.print_notification(report.notify, "Owners to tell")
    display.print_gaps(report.gaps)


def with_severity(report: DiffReport, severity: Severity) -> list[Assessed]:
    return [change for change in report.changes if change.finding.severity is severity]


def summary(report: DiffReport) -> str:
    breaking, to_review, harmless = (len(with_severity(report, each)) for each in Severity)
    parts = [
        counted(breaking, "breaking change") if breaking else "No breaking change",
        to_review and f"{to_review:,} to review",
        harmless and f"{harmless:,} harmless",
        report.introduced and counted(len(report.introduced), "new finding"),
    ]
    if not (report.findings or report.ignored):
        return "No changes"
    return ", ".join(str(each) for each in parts if each)


def ignored_in_words(ignored: Mapping[str, int]) -> str:
    listed = ", ".join(f"{count:,} {code}" for code, count in sorted(ignored.items()))
    return f"Ignored: {listed}." if listed else ""


def affected_by(change: Assessed) -> Iterator[AffectedNode]:
    """Reports and insights first, then tables; within each, the certain ones first."""
    groups: defaultdict[tuple[str, bool, str | None], list[Affected]] = defaultdict(list)
    for each in sorted(change.affected, key=lambda it: (_is_stored(it.node), not it.certain)):
        groups[holder_of(each.node), is_field(each.node), each.doubt].append(each)
    for (holder, are_fields, doubt), members in groups.items():
        node, owners = members[0].node, [_principal(each) for each in members[0].owners]
        if are_fields:
            names = [each.node.name for each in members]
            model = node.props.get("details", {}).get("model") or ids.default_name(holder)
            yield AffectedNode(model, _MODEL, names, doubt, owners)
        elif _is_stored(node):
            columns = [each.node.name for each in members if each.node.kind is NodeKind.COLUMN]
            yield AffectedNode(ids.key_of(holder), _DATASET, columns, doubt, owners)
        else:
            kind = node.props.get("type") if node.kind is NodeKind.CONSUMER else None
            yield AffectedNode(node.name, kind or node.kind.lower(), [], doubt, owners)


def place_of(finding: Finding) -> str:
    """A file that is not on this machine is named with the source that has it."""
    place = ":".join(str(part) for part in (finding.file, finding.line) if part)
    return f"{place} (source {finding.source})" if place and finding.source else place


def _print_findings(findings: Sequence[Finding]) -> None:
    for finding in findings:
        if finding.file and finding.source:
            finding = Finding(
                finding.code, finding.severity, finding.message, file=place_of(finding)
            )
        display.print_findings([finding])


def _print_change(change: Assessed) -> None:
    display.print_findings([change.finding])
    for name, kind, columns, doubt, owners in affected_by(change):
        say(
            ("    possibly ", "yellow") if doubt else ("    affects  ", "red"),
            (name, "bold"),
            f": {', '.join(columns)}" if columns else "",
            (f"  {kind}; {', '.join(owners) or 'no owner'}", "dim"),
            (f"  [{doubt}]" if doubt else "", "yellow"),
        )
    if change.breaking and not change.affected:
        say(("    Nothing is declared downstream of it. There may be readers all the same.", "dim"))


def _with_readers(change: Assessed) -> str:
    """A message that stands alone, for tools that show nothing but findings."""
    readers = (
        f"; {'may affect' if doubt else 'affects'} {name} ({', '.join(owners) or 'no owner'})"
        for name, kind, _, doubt, owners in affected_by(change)
        if kind != _DATASET
    )
    return change.finding.message + "".join(readers)


def _is_stored(node: Node) -> bool:
    return node.kind in (NodeKind.DATASET, NodeKind.COLUMN)


def _principal(node: Node) -> str:
    return email_of(node) or node.name
