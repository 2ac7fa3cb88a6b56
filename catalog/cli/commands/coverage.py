"""`coverage`."""

from typing import Annotated

import typer

from catalog.cli.app import GOVERN
from catalog.cli.console import counted, print_table, say
from catalog.cli.derived import command
from catalog.cli.display import print_gaps
from catalog.model import ids
from catalog.operations.coverage import coverage
from catalog.questions.coverage import CoverageReport, Share

_ACTIONS = 5


@command(coverage, GOVERN)
def _print(
    report: CoverageReport,
    everything: Annotated[
        bool, typer.Option("--all", help="List every action, and each shortfall with its reason.")
    ] = False,
) -> None:
    if not (report.tables.total or report.fields.total):
        say("The catalog has no table. Start with `lineage init` and `lineage sync`.")
        print_gaps(report.gaps)
        return
    header = [
        "",
        "All",
        "Certain",
        "Uncertain",
        "No known input",
        "Certain, of derived",
        "Owned",
        "With a contact",
    ]
    fields = [_row("BI fields", report.fields)] if report.fields.total else []
    print_table(header, [_row("Tables", report.tables), _row("Columns", report.columns), *fields])
    actions = report.actions if everything else report.actions[:_ACTIONS]
    if actions:
        print_table(["Closes", "Action"], ((f"{a.closes:,}", a.message) for a in actions), "Next")
    if everything and report.shortfalls:
        rows = ((ids.key_of(it.node), it.reason.lower(), it.message) for it in report.shortfalls)
        print_table(["Table or column", "Reason", "Why"], rows, "Shortfalls")
    elif report.shortfalls:
        reasons = ", ".join(f"{count:,} {why.lower()}" for why, count in report.reasons.items())
        say(f"\n{counted(len(report.shortfalls), 'shortfall')}: {reasons}.")
        say(f"--all lists them, and all {counted(len(report.actions), 'action')}.")
    print_gaps(report.gaps)


def _row(name: str, it: Share) -> list[str]:
    certain = f"{it.certain:,} ({_percent(it.certain, it.total)})"
    derived = _percent(it.certain, it.total - it.without_input)
    owned = f"{it.owned:,} ({_percent(it.owned, it.total)})"
    counts = (f"{each:,}" for each in (it.uncertain, it.without_input))
    return [name, f"{it.total:,}", certain, *counts, derived, owned, f"{it.with_contact:,}"]


def _percent(part: int, whole: int) -> str:
    """Rounded down, so that 100% means all."""
    return f"{part * 1000 // whole / 10:g}%" if whole else "-"
