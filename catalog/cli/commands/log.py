"""`log`."""

from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Annotated, Any

import typer

from catalog.cli.app import ASK, app
from catalog.cli.console import Column, Home, Json, counted, open_catalog, print_json, say

if TYPE_CHECKING:
    from catalog.model.records import Revision
    from catalog.questions.history.entries import Entry
    from catalog.questions.history.log import Log

WHEN = "2026-03-31, 2026-03-31T14:00+02:00, tuesday, 3d or r12. UTC unless it has an offset."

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
}


@app.command(rich_help_panel=ASK)
def log(
    ref: Annotated[
        str | None, typer.Argument(metavar="[REF]", help="A node, even a removed one; else all.")
    ] = None,
    column: Column = None,
    upstream: Annotated[
        bool, typer.Option("--upstream", help="Also all that was upstream of it in the period.")
    ] = False,
    since: Annotated[str | None, typer.Option(metavar="WHEN", help=WHEN)] = None,
    until: Annotated[str | None, typer.Option(metavar="WHEN", help="A day counts whole.")] = None,
    show_all: Annotated[
        bool, typer.Option("--all", help=f"Print every entry, not the latest {_SHOWN_BY_DEFAULT}.")
    ] = False,
    as_json: Json = False,
    home: Home = None,
) -> None:
    """What was added, changed, removed, marked and resolved, the latest first."""
    from catalog.cli.display import print_gaps

    with open_catalog(home) as catalog:
        found = catalog.history.log(ref, column=column, upstream=upstream, since=since, until=until)
    if as_json:
        print_json(_shape(found))
        return
    shown = found.entries if show_all else found.entries[:_SHOWN_BY_DEFAULT]
    _print_heading(found)
    _print_entries(shown)
    total = counted(len(found.entries), "entry", "entries") if shown else "No change is recorded"
    hidden = len(found.entries) - len(shown)
    rest = f", of which {hidden:,} are not shown. Add --all, or narrow it with --since."
    say("\n", (total, "bold"), (rest if hidden else "", "yellow"))
    print_gaps(found.gaps)


def _shape(found: "Log") -> dict[str, Any]:
    from catalog.cli import shapes

    def revision(it: "Revision") -> dict[str, Any]:
        return {"number": it.number, "source": it.source, "gitCommit": it.git_commit}

    def entry(it: "Entry") -> dict[str, Any]:
        link = it.link
        return {
            "at": it.at,
            "action": it.action,
            "nodeId": it.node,
            "message": it.message,
            "fields": it.fields,
            "edge": link and {"fromId": link.start, "kind": link.kind, "toId": link.end},
            "revision": revision(it.revision) if it.revision else None,
            "by": it.by,
            "shapesTheData": it.shapes_the_data,
            "noLongerUpstream": it.no_longer_upstream,
        }

    return {
        "start": shapes.node(found.start) if found.start else None,
        "since": found.since,
        "until": found.until,
        "revision": found.revision,
        "total": len(found.entries),
        "entries": [entry(each) for each in found.entries],
        "gaps": [shapes.camel(gap) for gap in found.gaps],
    }


def _print_heading(found: "Log") -> None:
    from catalog.cli.display import label
    from catalog.questions.history.moments import readable

    if found.start:
        say(label(found.start))
    where = "in the catalog" if found.start is None else "to it"
    period = [
        *([f"since {readable(found.since)}"] if found.since else []),
        *([f"until {readable(found.until)}"] if found.until else []),
    ]
    what = f"Changes {where}{' and upstream of it' if found.upstream else ''}"
    say((", ".join([what, *period]), "bold"))


def _print_entries(entries: Sequence["Entry"]) -> None:
    from catalog.questions.history.moments import readable

    for (at, revision), group in groupby(entries, key=lambda each: (each.at, each.revision)):
        origin = f"  r{revision.number}, synced from {revision.source}" if revision else ""
        if revision and revision.git_commit:
            origin += f" at commit {revision.git_commit[:12]}"
        say("\n", (readable(at), "bold"), (origin, "dim"))
        for each in group:
            gone = ("  [no longer upstream]" if each.no_longer_upstream else "", "yellow")
            say("  ", _SIGNS[each.action], " ", each.message, gone)
