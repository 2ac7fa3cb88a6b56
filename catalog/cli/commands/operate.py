"""`backup`, `restore` and `doctor`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from catalog.cli.app import OPERATE, app
from catalog.cli.console import Home, Json, counted, open_catalog, print_json, progress_bar, say

if TYPE_CHECKING:
    from catalog.service.backup.archive import Backup

_STYLES = {"ok": "green", "warning": "yellow", "fault": "bold red", "skipped": "dim"}


@app.command(rich_help_panel=OPERATE)
def backup(
    file: Annotated[Path, typer.Argument(help="The archive to write, such as lineage.zip.")],
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
    as_json: Json = False,
    home: Home = None,
) -> None:
    """Save the graph, its marks and history, the warehouse and its files in one archive."""
    from catalog.service.backup.save import back_up

    with open_catalog(home) as catalog, progress_bar("Backing up"):
        saved = back_up(catalog, file, force=force)
    _print_backup("Saved", file, saved, as_json)


@app.command(rich_help_panel=OPERATE)
def restore(
    file: Annotated[Path, typer.Argument(help="An archive that `lineage backup` wrote.")],
    force: Annotated[
        bool, typer.Option("--force", help="Replace a catalog that is not empty.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only check that the archive is sound.")
    ] = False,
    as_json: Json = False,
    home: Home = None,
) -> None:
    """Bring back a backup, into any home and into either kind of store."""
    from catalog.service.backup.restore import restore as restore_backup

    with open_catalog(home) as catalog, progress_bar("Restoring"):
        saved = restore_backup(catalog, file, force=force, dry_run=dry_run)
    _print_backup("Checked" if dry_run else "Restored", file, saved, as_json)


@app.command(rich_help_panel=OPERATE)
def doctor(
    deep: Annotated[
        bool, typer.Option("--deep", help="Also compare the graph with a fresh linking. Slow.")
    ] = False,
    rebuild: Annotated[
        bool, typer.Option("--rebuild", help="Build the graph again from the stored claims.")
    ] = False,
    as_json: Json = False,
    home: Home = None,
) -> None:
    """Check the store, the sources, the warehouse and the settings. Exits 1 on a fault."""
    from catalog.service.doctor.checks import Status, examine

    with open_catalog(home) as catalog, progress_bar("Checking") as progress:
        checks = examine(catalog, deep=deep, rebuild=rebuild, progress=progress)
    faults = sum(check.status is Status.FAULT for check in checks)
    if as_json:
        print_json({"ok": not faults, "checks": checks})
    else:
        for check in checks:
            status = (f"{check.status:9}", _STYLES[check.status])
            say(status, (f"{check.name:11}", "bold"), check.message)
            if check.remedy:
                say(" " * 20, (check.remedy, "cyan"))
        say("\n", (f"{counted(faults, 'fault')}." if faults else "No faults.", "bold"))
    if faults:
        raise typer.Exit(1)


def _print_backup(verb: str, file: Path, saved: "Backup", as_json: bool) -> None:
    from catalog.operations.shapes import fields

    if as_json:
        print_json({"file": str(file), **fields(saved)})
        return
    counts = {
        "node": saved.nodes,
        "edge": saved.edges,
        "record": saved.records,
        "file": saved.files,
    }
    contents = ", ".join(counted(count, noun) for noun, count in counts.items())
    say(f"{verb} {file}: revision {saved.revision} as of {saved.created_at}, {contents}.")
