"""`pii`."""

from itertools import groupby
from typing import TYPE_CHECKING, Annotated

import typer

from catalog.cli.app import GOVERN
from catalog.cli.console import counted, print_table, say, text
from catalog.cli.corrected import print_corrections
from catalog.cli.derived import Call, command
from catalog.cli.display import label, print_gaps
from catalog.graph.subgraph import is_column
from catalog.model.errors import BadInput
from catalog.operations.pii import pii
from catalog.questions.pii.audit import PiiAudit, audit_csv
from catalog.questions.pii.proposals import PiiProposal
from catalog.questions.pii.report import Sighting, qualified

if TYPE_CHECKING:
    from rich.text import Text


@command(pii, GOVERN)
def _pii(
    call: Call[PiiAudit],
    csv: Annotated[
        bool, typer.Option("--csv", help="Print the audit: a row for each field at each node.")
    ] = False,
) -> None:
    if csv and call.as_json:
        raise BadInput("--json and --csv both print the answer; choose one")

    def render(audit: PiiAudit) -> None:
        if csv:
            print(audit_csv(audit), end="")
            if count := len(audit.report.proposals):
                say(
                    f"Not listed: {counted(count, 'unflagged column')} that may be PII.",
                    stderr=True,
                )
        else:
            _print(audit)
            _print_proposals(audit.report.proposals)
            if audit.report.corrections:
                print_corrections(audit.report.corrections, "Corrections")
        print_gaps(audit.report.gaps, stderr=csv)

    call.show(render)


def _print(audit: PiiAudit) -> None:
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


def _print_proposals(proposals: list[PiiProposal]) -> None:
    if proposals:
        rows = ((label(e.column), e.looks_like, e.column.id) for e in proposals)
        print_table(["Column", "Looks like", "Id"], rows, "Not flagged, but may be PII")
        say("Flag one with `lineage edit ID --pii`, or dismiss it with --no-pii.")


def _state(sighting: Sighting) -> "Text":
    state = (f"masked ({sighting.masking})", "green")
    if sighting.masking is None:
        state = ("unmasked", "bold red" if sighting.exposed else "yellow")
    unflagged = is_column(sighting.node.id) and sighting.certain and not sighting.flagged
    return text(
        state,
        (", not flagged" if unflagged else "", "yellow"),
        (f", possibly: {sighting.doubt}" if sighting.doubt else "", "dim"),
    )
