"""`areas` and `contents`."""

from typing import Annotated

import typer

from catalog.cli.app import ASK
from catalog.cli.console import counted, print_table, say
from catalog.cli.derived import Call, Flag, command
from catalog.cli.display import label
from catalog.graph.paging import Page
from catalog.model.graph import Node
from catalog.operations.areas import areas, contents
from catalog.questions.areas import Area, Areas


@command(areas, ASK, first=Flag("--limit", min=1))
def _areas(
    call: Call[Areas],
    within: Annotated[str | None, typer.Argument(help="An area's id or name; else all.")] = None,
) -> None:
    call.arguments["within"] = within
    call.show(_print_areas)


def _print_areas(found: Areas) -> None:
    if found.areas.items:
        rows = (
            (it.id, *(f"{n:,}" for n in (it.total, it.edges_in, it.edges_out, it.findings)))
            for it in found.areas.items
        )
        print_table(["Area", "Nodes", "Edges in", "Edges out", "Findings"], rows)
    if found.flows:
        say()
        print_table(
            ["From", "To", "Edges"], ((f.start, f.end, f"{f.edges:,}") for f in found.flows)
        )
    _print_total(found.areas, "area")
    if found.within and not found.within.parts:
        say(f"`lineage contents` lists its {counted(found.total, 'node')}.")


@command(contents, ASK, first=Flag("--limit", min=1))
def _print_contents(page: Page[Node]) -> None:
    print_table(["Name", "Id"], ((label(node), node.id) for node in page.items))
    _print_total(page, "node")


def _print_total(page: Page[Area] | Page[Node], noun: str) -> None:
    say((f"{len(page.items):,} of {counted(page.total, noun)}", "bold"))
    if page.has_next:
        say(f"For the next page, add --after {page.end_cursor}")
