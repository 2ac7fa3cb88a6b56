"""`stale` and `resolve`."""

from typing import TYPE_CHECKING, Annotated

import typer

from catalog.cli.app import KEEP, app
from catalog.cli.console import (
    Column,
    Home,
    Json,
    RefArgument,
    counted,
    open_catalog,
    print_json,
    print_table,
    say,
)
from catalog.model.errors import BadInput
from catalog.model.records import MarkAction

if TYPE_CHECKING:
    from catalog import Catalog

Author = Annotated[
    str | None, typer.Option("--by", help="Who says so: LINEAGE_USER, or your login name.")
]


@app.command(rich_help_panel=KEEP)
def stale(
    ref: Annotated[str | None, typer.Argument(metavar="[REF]", help="The node to mark.")] = None,
    reason: Annotated[str | None, typer.Option(help="Why it cannot be trusted.")] = None,
    column: Column = None,
    by: Author = None,
    as_json: Json = False,
    home: Home = None,
) -> None:
    """Mark a node stale, which flags all that is downstream. With no REF, list what is stale."""
    from catalog.cli import display, shapes

    if (ref is None) != (reason is None):
        raise BadInput("to mark a node stale, give both REF and --reason")
    with open_catalog(home) as catalog:
        if ref is None or reason is None:
            _list_stale(catalog, as_json)
            return
        mark = catalog.mark_stale(ref, reason, by=by, column=column)
        flagged = catalog.impact(mark.node)
    if as_json:
        print_json({"mark": shapes.camel(mark), "flagged": shapes.lineage(flagged)})
    else:
        say(f"Marked {mark.node} stale. This flags {counted(flagged.total, 'node')}.\n")
        display.print_lineage(flagged, with_evidence=False)


@app.command(rich_help_panel=KEEP)
def resolve(
    ref: RefArgument,
    reason: Annotated[str | None, typer.Option(help="What was done about it.")] = None,
    mark: Annotated[str | None, typer.Option(help="Clear only the mark with this id.")] = None,
    column: Column = None,
    by: Author = None,
    as_json: Json = False,
    home: Home = None,
) -> None:
    """Clear a node's stale marks. If it has none, accept the changes that outdate it."""
    from catalog.cli import shapes

    with open_catalog(home) as catalog:
        events = catalog.resolve(ref, by=by, reason=reason, column=column, mark=mark)
    if as_json:
        print_json({"events": [shapes.camel(event) for event in events]})
        return
    for event in events:
        if event.action is MarkAction.RESOLVED:
            say(f"Cleared the mark {event.mark} on {event.node}.")
        else:
            say(f"Accepted version {event.version} of {event.table} for {event.node}.")


def _list_stale(catalog: "Catalog", as_json: bool) -> None:
    from catalog.cli import shapes

    marks, outdated = catalog.marks(), catalog.outdated()
    if as_json:
        behind = [
            {"node": node, "outdatedBy": [shapes.camel(cause) for cause in causes]}
            for node, causes in outdated.items()
        ]
        print_json({"marks": [shapes.camel(mark) for mark in marks], "outdated": behind})
        return
    if marks:
        rows = ((mark.node, mark.reason, mark.by, mark.at, mark.id) for mark in marks)
        print_table(["Node", "Reason", "By", "Since", "Mark"], rows, "Marked stale")
    if outdated:
        causes = ((node, c.table, c.changed_at) for node, each in outdated.items() for c in each)
        print_table(["Node", "Changed table", "Changed at"], causes, "Outdated")
    if not marks and not outdated:
        say("Nothing is marked stale or outdated.")
