"""`log`."""

from collections.abc import Sequence
from itertools import groupby
from typing import Annotated

import typer

from catalog.cli.app import ASK
from catalog.cli.console import counted, say
from catalog.cli.derived import Flag, command
from catalog.cli.display import label, print_gaps
from catalog.model.kinds import BY_HAND
from catalog.operations.history import log
from catalog.questions.history.entries import Entry
from catalog.questions.history.log import Log
from catalog.questions.history.moments import readable

_SHOWN_BY_DEFAULT = 100
_SIGNS = {
    "added": ("+", "green"),
    "changed": ("~", "yellow"),
    "removed": ("-", "red"),
    "ran": (">", "blue"),
    "finding_raised": ("!", "yellow"),
    "finding_cleared": ("=", "green"),
    "marked": ("!", "bold red"),
    "resolved": ("=", "green"),
    "accepted": ("=", "green"),
    "corrected": ("*", "bold cyan"),
    "undone": ("*", "cyan"),
}


@command(log, ASK, since=Flag(metavar="WHEN"), until=Flag(metavar="WHEN"))
def _print(
    found: Log,
    show_all: Annotated[
        bool, typer.Option("--all", help=f"Print every entry, not the latest {_SHOWN_BY_DEFAULT}.")
    ] = False,
) -> None:
    shown = found.entries if show_all else found.entries[:_SHOWN_BY_DEFAULT]
    _print_heading(found)
    _print_entries(shown)
    total = counted(len(found.entries), "entry", "entries") if shown else "No change is recorded"
    hidden = len(found.entries) - len(shown)
    rest = f", of which {hidden:,} are not shown. Add --all, or narrow it with --since."
    say("\n", (total, "bold"), (rest if hidden else "", "yellow"))
    print_gaps(found.gaps)


def _print_heading(found: Log) -> None:
    if found.start:
        say(label(found.start))
    where = "in the catalog" if found.start is None else "to it"
    period = [
        *([f"since {readable(found.since)}"] if found.since else []),
        *([f"until {readable(found.until)}"] if found.until else []),
    ]
    what = f"Changes {where}{' and upstream of it' if found.upstream else ''}"
    say((", ".join([what, *period]), "bold"))


def _print_entries(entries: Sequence[Entry]) -> None:
    for (at, revision), group in groupby(entries, key=lambda each: (each.at, each.revision)):
        origin = f"  r{revision.number}, synced from {revision.source}" if revision else ""
        if revision and revision.source == BY_HAND:
            origin = f"  r{revision.number}, by hand"
        if revision and revision.git_commit:
            origin += f" at commit {revision.git_commit[:12]}"
        say("\n", (readable(at), "bold"), (origin, "dim"))
        for each in group:
            gone = ("  [no longer upstream]" if each.no_longer_upstream else "", "yellow")
            say("  ", _SIGNS[each.action], " ", each.message, gone)
