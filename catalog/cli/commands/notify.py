"""`notify`, `watch` and `unwatch`."""

from typing import Annotated

import typer
from msgspec import to_builtins

from catalog.cli.app import KEEP, OPERATE, app
from catalog.cli.console import Home, Json, counted, open_catalog, print_json, say
from catalog.cli.derived import command
from catalog.model import ids
from catalog.model.records import Watch
from catalog.notify.records import Delivery
from catalog.operations.shapes import Shape, fields
from catalog.operations.watch import unwatch, watch


@app.command(rich_help_panel=OPERATE)
def notify(
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show who would get what, and send nothing.")
    ] = False,
    as_json: Json = False,
    home: Home = None,
) -> None:
    """Send what is queued, and look for breaches. A server does this by itself."""
    from catalog.notify.text import body_of, inert, subject_of

    with open_catalog(home) as catalog:
        report, has_routes = catalog.notify(dry_run=dry_run), bool(catalog.config.notify)
    if as_json:
        lists = {"sent": [*map(_shape, report.sent)], "failed": [*map(_shape, report.failed)]}
        print_json({"dryRun": dry_run} | lists | fields(report, *lists))
    elif not has_routes:
        say("Nothing is sent, as there is no `notify:` in lineage.yaml.")
    else:
        for each in (*report.sent, *report.failed):
            say((f"To {each.to} by {each.via}: ", "bold"), subject_of(each.message))
            if dry_run:
                say(body_of(each.message, each.id), "\n")
            elif each.error:
                say(("  failed: ", "red"), each.error)
        for lost in report.undelivered:
            nodes = f" of {counted(lost.node_count, 'node')}" if lost.node_count else ""
            say(("not told: ", "yellow"), f"{inert(lost.title)}: {lost.reason}{nodes}")
        left = len(report.failed) + report.waiting
        verb, rest = "Would send" if dry_run else "Sent", f"; {left:,} left to retry" * bool(left)
        say(f"{verb} {counted(len(report.sent), 'message')}{rest}.")
    if report.failed:
        raise typer.Exit(1)


def _shape(it: Delivery) -> Shape:
    about = {"id": it.id, "via": it.via, "to": it.to, "attempts": it.attempts, "error": it.error}
    return about | {"message": to_builtins(it.message)}


@command(watch, KEEP)
def _print_watch(it: Watch) -> None:
    say(f"{it.by} watches {it.node}.")
    if not ids.is_email(it.by):
        say("That is no email address, so mail arrives only if the catalog has one for the name.")


@command(unwatch, KEEP)
def _print_unwatch(it: Watch) -> None:
    say(f"{it.by} no longer watches {it.node}.")
