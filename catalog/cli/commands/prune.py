"""`prune`."""

from typing import TYPE_CHECKING, Annotated

import typer

from catalog.cli.app import OPERATE, app
from catalog.cli.console import Home, Json, counted, open_catalog, print_json, progress_bar, say
from catalog.cli.derived import Yes, confirm
from catalog.operations.shapes import fields

if TYPE_CHECKING:
    from catalog.service.prune.steps import Pruned


@app.command(rich_help_panel=OPERATE)
def prune(
    before: Annotated[
        str, typer.Option("--before", metavar="WHEN", help="Such as 90d, 2026-03-31 or r12.")
    ],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only preview it.")] = False,
    yes: Yes = False,
    as_json: Json = False,
    home: Home = None,
) -> None:
    """Remove old runs, revisions and staged files that today's answers do not rest on."""
    if dry_run or not yes:
        with open_catalog(home) as catalog:
            preview = catalog.prune(before, dry_run=True)
        _print(preview, as_json)
        if dry_run:
            return
        confirm(as_json)
        before = preview.before  # `90d` has moved on since.
    with open_catalog(home) as catalog, progress_bar("Pruning"):
        done = catalog.prune(before)
    _print(done, as_json)


def _print(it: "Pruned", as_json: bool) -> None:
    from rich.filesize import decimal

    from catalog.questions.history.moments import readable

    if as_json:
        print_json(fields(it))
        return
    say(
        (
            f"{'Would remove' if it.dry_run else 'Removed'}, from before {readable(it.before)}:",
            "bold",
        )
    )
    say("  ", counted(it.revisions, "revision"))
    say("  ", counted(it.runs, "run"))
    say("  ", counted(it.ledger_entries, "entry", "entries"), " of the warehouse's ledger")
    say("  ", counted(len(it.files), "staged file"), f" ({decimal(it.file_bytes)})")
    for note in it.notes:
        say((note, "yellow"))
    if it.dry_run:
        say("Only a backup can bring them back.")
