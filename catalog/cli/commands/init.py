"""`init`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from catalog.cli.app import KEEP
from catalog.cli.console import counted, say
from catalog.cli.derived import Call, command
from catalog.operations.init import InitReport, init


@command(init, KEEP)
def _run(
    call: Call[InitReport],
    folder: Annotated[
        Path | None, typer.Argument(help="The repository; this folder if not given.")
    ] = None,
) -> None:
    call.arguments["folder"] = folder
    call.show(_print)


def _print(report: InitReport) -> None:
    say(report.text)
    for path in report.unreadable:
        say(("warning: ", "yellow"), f"{path} could not be read, so may hold more")
    ready = sum(each.needs is None for each in report.sources)
    waiting = len(report.sources) - ready
    said = f"Wrote {report.file}" if report.written else "Nothing was written. Found"
    say(
        (f"{said}: {counted(ready, 'source')} ready", "bold"),
        f", {waiting} commented out." if waiting else ".",
    )
    if report.written and ready:
        folder = Path(report.file).parent
        there = "" if folder.resolve() == Path.cwd() else f"cd {shlex.quote(str(folder))} && "
        say(f"Next: {there}lineage sync && lineage coverage")
