"""`slos`."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from catalog.cli.app import GOVERN, app
from catalog.cli.console import (
    Home,
    Json,
    counted,
    open_catalog,
    print_json,
    print_table,
    say,
    text,
)

if TYPE_CHECKING:
    from rich.text import Text

    from catalog.model.graph import Node
    from catalog.questions.freshness.slos import SloReport, TableSlo
    from catalog.questions.responsibility import Owner

_STYLES = {"breached": "bold red", "warning": "yellow", "unknown": "blue", "met": "green"}


@app.command(rich_help_panel=GOVERN)
def slos(
    ref: Annotated[
        str | None,
        typer.Argument(metavar="[REF]", help="A table, reader, system, domain or owner; else all."),
    ] = None,
    upstream: Annotated[
        bool, typer.Option("--upstream", help="Also the tables that those come from.")
    ] = False,
    as_json: Json = False,
    home: Home = None,
) -> None:
    """Freshness, volume and availability, judged by the runs. Exits 1 on a breach."""
    with open_catalog(home) as catalog:
        report = catalog.monitoring.slos(ref, upstream=upstream)
    if as_json:
        print_json(_shape(report))
    else:
        _print(report)
    if report.breached:
        raise typer.Exit(1)


def owner_shapes(owners: Sequence["Owner"]) -> list[dict[str, Any]]:
    from catalog.cli import shapes

    return [{"principal": shapes.principal(o.principal), "contacts": o.contacts} for o in owners]


def whom_to_ask(owners: Sequence["Owner"]) -> "Text":
    """The owners' names, then each address that reaches any of them, once."""
    if not owners:
        return text(("no owner", "yellow"))
    names = [owner.principal.name for owner in owners]
    emails = sorted({email for owner in owners for email in owner.contacts})
    others = ", ".join(email for email in emails if email not in names)
    return text(
        ", ".join(names),
        (f" ({others})" if others else "", "dim"),
        ("" if emails else " (no contact)", "yellow"),
    )


def _shape(report: "SloReport") -> dict[str, Any]:
    from catalog.cli import shapes

    def owned(node: "Node") -> dict[str, Any]:
        return shapes.node(node) | {"owners": owner_shapes(report.owners[node.id])}

    return {
        "start": shapes.node(report.start) if report.start else None,
        "revision": report.revision,
        "at": report.at,
        "counts": report.counts,
        "tables": [
            {
                "table": owned(each.table),
                "state": each.state,
                "checks": [shapes.camel(check) for check in each.checks],
                "atRisk": [owned(node) for node in each.at_risk],
            }
            for each in report.tables
        ],
        "withoutSlo": report.without_slo,
        "gaps": [shapes.camel(gap) for gap in report.gaps],
    }


def _print(report: "SloReport") -> None:
    from catalog.cli.display import print_gaps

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


def _print_table(slo: "TableSlo", report: "SloReport") -> None:
    from catalog.cli.display import label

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


def _print_in_brief(tables: Sequence["TableSlo"]) -> None:
    from catalog.cli.display import label

    def objectives(slo: "TableSlo") -> str:
        by_reason = defaultdict(list)
        for check in slo.checks:
            reason = "met" if check.state == "met" else check.message
            by_reason[reason].append(check.objective)
        return "; ".join(f"{', '.join(dict.fromkeys(o))}: {why}" for why, o in by_reason.items())

    if tables:
        rows = ((label(t.table), text((t.state, _STYLES[t.state])), objectives(t)) for t in tables)
        print_table(["Table", "State", "Objectives"], rows)
        say()
