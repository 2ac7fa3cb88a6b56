"""`slos`."""

from collections import defaultdict
from collections.abc import Sequence

from catalog.cli.app import GOVERN
from catalog.cli.console import counted, print_table, say, text
from catalog.cli.derived import command
from catalog.cli.display import label, print_gaps, whom_to_ask
from catalog.operations.slos import slos
from catalog.questions.freshness.slos import SloReport, TableSlo

_STYLES = {"breached": "bold red", "warning": "yellow", "unknown": "blue", "met": "green"}


@command(slos, GOVERN)
def _print(report: SloReport) -> None:
    """Freshness, volume and availability, judged by the runs. Exits 1 on a breach."""
    # The whole catalog is too long to read check by check, but for what is missed.
    in_full = [each for each in report.tables if report.start or each.state.missed]
    for each in in_full:
        _print_table(each, report)
    if not report.start:
        _print_in_brief(report.tables[len(in_full) :])
    states = ", ".join(f"{count:,} {state}" for state, count in report.counts.items() if count)
    summary = f"{counted(len(report.tables), 'table')} with service levels"
    summary = f"{summary}: {states}" if states else "No service level is declared"
    without = f"  ({counted(len(report.without_slo), 'table')} with none)"
    say((summary, "bold"), (without if report.without_slo else "", "dim"))
    print_gaps(report.gaps)


def _print_table(slo: TableSlo, report: SloReport) -> None:
    say(label(slo.table), "  ", (slo.state, _STYLES[slo.state]))
    for check in slo.checks:
        level = (f"  set by the {check.level}" if check.level else "", "dim")
        state = (f"  {check.state:9}", _STYLES[check.state])
        say(state, (f"{check.objective}: ", "bold"), check.message, level)
    if slo.state.missed:
        say(("  Ask      ", "bold"), whom_to_ask(report.owners[slo.table.id]))
        for node in slo.at_risk:
            say(("  At risk  ", "bold"), label(node), "  ", whom_to_ask(report.owners[node.id]))
        if not slo.at_risk:
            say(("  At risk  ", "bold"), "no consumer or insight is declared downstream")
    say()


def _print_in_brief(tables: Sequence[TableSlo]) -> None:
    def objectives(slo: TableSlo) -> str:
        by_reason = defaultdict(list)
        for check in slo.checks:
            reason = "met" if check.state == "met" and not check.reaches_the_cut else check.message
            by_reason[reason].append(check.objective)
        return "; ".join(f"{', '.join(dict.fromkeys(o))}: {why}" for why, o in by_reason.items())

    if tables:
        rows = ((label(t.table), text((t.state, _STYLES[t.state])), objectives(t)) for t in tables)
        print_table(["Table", "State", "Objectives"], rows)
        say()
