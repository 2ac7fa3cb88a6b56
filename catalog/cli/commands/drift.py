"""`drift`."""

from collections import Counter

from catalog.cli.app import GOVERN
from catalog.cli.console import counted, say
from catalog.cli.derived import command
from catalog.cli.display import print_findings, print_gaps, whom_to_ask
from catalog.model.findings import Severity
from catalog.operations.drift import drift
from catalog.review.drift.report import DriftReport


@command(drift, GOVERN)
def _print(report: DriftReport) -> None:
    """Where databases, jobs and query history differ from the contracts. Exits 1 on an error."""
    for finding in report.findings:
        print_findings([finding])
        say(("    Ask ", "dim"), whom_to_ask(finding.owners))
    counts = Counter(each.severity for each in report.findings)
    summary = ", ".join(f"{counts[each]:,} {each}" for each in Severity if counts[each])
    if counts:
        say("\n", (f"{counted(len(report.findings), 'finding')}: {summary}", "bold"))
    elif report.with_database or report.with_history:
        say(("No drift" + " in what could be compared" * bool(report.gaps), "bold"))
    else:
        say(("Nothing could be compared.", "bold yellow"), " Sync contracts and their database.")
    say(
        f"Of {counted(report.contracts, 'contract')}, {report.with_database:,} compared with a "
        f"database, and {report.with_history:,} with query history."
    )
    print_gaps(report.gaps)
