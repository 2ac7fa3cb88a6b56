"""`stale` and `resolve`."""

from typing import Annotated

import typer

from catalog import Catalog
from catalog.cli import display
from catalog.cli.app import KEEP
from catalog.cli.console import counted, open_catalog, print_json, print_table, say
from catalog.cli.derived import Call, command
from catalog.model.errors import BadInput
from catalog.model.records import Mark, MarkAction, MarkEvent
from catalog.operations.shapes import as_json
from catalog.operations.staleness import mark_stale, resolve


@command(mark_stale, KEEP)
def _stale(
    call: Call[Mark],
    ref: Annotated[str | None, typer.Argument(metavar="[REF]", help="The node to mark.")] = None,
    reason: Annotated[str | None, typer.Option(help="Why it cannot be trusted.")] = None,
) -> None:
    """Mark a node stale, which flags all that is downstream. With no REF, list what is stale."""
    if (ref is None) != (reason is None) or (ref is None and call.arguments["since"]):
        raise BadInput("to mark a node stale, give both REF and --reason")
    with open_catalog(call.home) as catalog:
        if ref is None or reason is None:
            _list_stale(catalog, call.as_json)
            return
        mark = catalog.mark_stale(ref, reason, **call.arguments)
        flagged = catalog.impact(mark.node)
    if call.as_json:
        print_json(as_json({"mark": mark, "flagged": flagged}))
    else:
        say(f"Marked {mark.node} stale. This flags {counted(flagged.total, 'node')}.\n")
        display.print_lineage(flagged, with_evidence=False)


@command(resolve, KEEP)
def _print_resolved(events: list[MarkEvent]) -> None:
    for event in events:
        if event.action is MarkAction.RESOLVED:
            say(f"Cleared the mark {event.mark} on {event.node}.")
        else:
            say(f"Accepted version {event.version} of {event.table} for {event.node}.")


def _list_stale(catalog: Catalog, in_json: bool) -> None:
    marks, outdated = catalog.marks(), catalog.outdated()
    if in_json:
        behind = [{"node": node, "outdatedBy": causes} for node, causes in outdated.items()]
        print_json(as_json({"marks": marks, "outdated": behind}))
        return
    if marks:
        rows = ((mark.node, mark.reason, mark.by, mark.since or mark.at, mark.id) for mark in marks)
        print_table(["Node", "Reason", "By", "Since", "Mark"], rows, "Marked stale")
    if outdated:
        causes = ((node, c.table, c.changed_at) for node, each in outdated.items() for c in each)
        print_table(["Node", "Changed table", "Changed at"], causes, "Outdated")
    if not marks and not outdated:
        say("Nothing is marked stale or outdated.")
