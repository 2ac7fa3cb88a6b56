"""`pii`."""

from itertools import groupby
from typing import TYPE_CHECKING, Annotated, Any

import typer

from catalog.cli.app import GOVERN, app
from catalog.cli.console import (
    Column,
    Home,
    Json,
    counted,
    open_catalog,
    print_json,
    print_table,
    say,
    text,
)
from catalog.model.errors import BadInput

if TYPE_CHECKING:
    from rich.text import Text

    from catalog.questions.pii.audit import PiiAudit
    from catalog.questions.pii.report import Sighting


@app.command(rich_help_panel=GOVERN)
def pii(
    ref: Annotated[
        str | None,
        typer.Argument(metavar="[REF]", help="A table, column, consumer or insight; else all."),
    ] = None,
    column: Column = None,
    csv: Annotated[
        bool, typer.Option("--csv", help="Print the audit: a row for each field at each node.")
    ] = False,
    as_json: Json = False,
    home: Home = None,
) -> None:
    """Where PII goes, and which consumers and insights can see it unmasked."""
    from catalog.cli import display
    from catalog.questions.pii.audit import audit_csv

    if csv and as_json:
        raise BadInput("--json and --csv both print the answer; choose one")
    if column and not ref:
        raise BadInput("--column needs the table: lineage pii TABLE --column NAME")

    with open_catalog(home) as catalog:
        audit = catalog.monitoring.pii(ref, column=column)
    if as_json:
        print_json(_shape(audit))
        return
    if csv:
        print(audit_csv(audit), end="")
    else:
        _print(audit)
    display.print_gaps(audit.report.gaps, stderr=csv)


def _shape(audit: "PiiAudit") -> dict[str, Any]:
    from catalog.cli import shapes

    def owners(node_id: str) -> list[dict[str, Any]]:
        return [
            {"principal": shapes.principal(owner.principal), "contacts": owner.contacts}
            for owner in audit.owners[node_id]
        ]

    def sighting(it: "Sighting") -> dict[str, Any]:
        return {
            "field": shapes.node(it.field) | {"owners": owners(it.field.id)},
            "node": shapes.node(it.node) | {"owners": owners(it.node.id)},
            "exposed": it.exposed,
            "masked": it.masking is not None,
            "masking": it.masking,
            "maskedAt": it.masked_at,
            "flagged": it.flagged,
            "certain": it.certain,
            "doubt": it.doubt,
            "classification": it.classification,
            "retention": it.retention,
            "compliance": it.compliance,
            "route": [shapes.edge(edge) for edge in it.route],
        }

    report = audit.report
    return {
        "start": shapes.node(report.start) if report.start else None,
        "revision": report.revision,
        "total": len(report.sightings),
        "exposedCount": len(report.exposures),
        "sightings": [sighting(each) for each in report.sightings],
        "gaps": [shapes.camel(gap) for gap in report.gaps],
    }


def _print(audit: "PiiAudit") -> None:
    from catalog.cli.display import label
    from catalog.questions.pii.report import qualified

    report = audit.report
    for field, sightings in groupby(report.sightings, key=lambda each: each.field):
        rows = (
            (
                label(each.node),
                _state(each),
                ", ".join(owner.principal.name for owner in audit.owners[each.node.id]),
            )
            for each in sightings
        )
        print_table(["Where", "State", "Owners"], rows, f"PII from {qualified(field)}")
    if not report.sightings:
        where = f"to reach {qualified(report.start)}" if report.start else "in the catalog"
        say(f"No PII is declared {where}.")
        return
    fields = counted(len({each.field.id for each in report.sightings}), "PII field")
    readers = {each.node.id for each in report.exposures}
    possibly = readers - {each.node.id for each in report.exposures if each.certain}
    seen = f"seen unmasked by {counted(len(readers), 'declared reader')}"
    say(
        "\n", (f"{fields}, {seen}" + (f" ({len(possibly):,} possibly)" if possibly else ""), "bold")
    )


def _state(sighting: "Sighting") -> "Text":
    from catalog.graph.subgraph import is_column

    state = (f"masked ({sighting.masking})", "green")
    if sighting.masking is None:
        state = ("unmasked", "bold red" if sighting.exposed else "yellow")
    unflagged = is_column(sighting.node.id) and sighting.certain and not sighting.flagged
    return text(
        state,
        (", not flagged" if unflagged else "", "yellow"),
        (f", possibly: {sighting.doubt}" if sighting.doubt else "", "dim"),
    )
