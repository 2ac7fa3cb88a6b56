"""`impact`, `origins` and `path`."""

from collections.abc import Callable
from enum import StrEnum
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from catalog.cli.app import ASK, app
from catalog.cli.console import Column, Home, Json, RefArgument, open_catalog, print_json, say
from catalog.model.errors import BadInput
from catalog.model.kinds import Direction, NodeKind

if TYPE_CHECKING:
    from catalog.graph.view import View
    from catalog.questions.impact import Reach

Kinds = Annotated[
    list[NodeKind] | None,
    typer.Option("--kind", case_sensitive=False, metavar="KIND", help="Only nodes of this kind."),
]
DataOnly = Annotated[
    bool, typer.Option("--data-only", help="Leave out what is only scheduled before or after.")
]


class Drawing(StrEnum):
    MERMAID = "mermaid"
    DOT = "dot"


def _reach_command(direction: Direction) -> Callable[..., None]:
    def command(
        ref: RefArgument,
        column: Column = None,
        data_only: DataOnly = False,
        depth: Annotated[int | None, typer.Option(help="Go at most this many steps.")] = None,
        kind: Kinds = None,
        domain: Annotated[
            list[str] | None, typer.Option(help="Only this domain's tables, and their readers.")
        ] = None,
        layer: Annotated[
            list[str] | None, typer.Option(help="Only this layer's tables, and their readers.")
        ] = None,
        published: Annotated[
            bool | None, typer.Option("--published/--unpublished", help="Only such insights.")
        ] = None,
        verified: Annotated[
            bool | None, typer.Option("--verified/--unverified", help="Only such insights.")
        ] = None,
        decision: Annotated[
            bool | None, typer.Option("--decision/--no-decision", help="Only such insights.")
        ] = None,
        paths: Annotated[
            bool, typer.Option("--paths", help="Show each hit's path with every edge's evidence.")
        ] = False,
        csv: Annotated[
            Path | None, typer.Option(metavar="FILE", help="Write every hit as CSV; - prints it.")
        ] = None,
        drawing: Annotated[
            Drawing | None,
            typer.Option("--format", case_sensitive=False, help="Print the answer as a picture."),
        ] = None,
        as_json: Json = False,
        home: Home = None,
    ) -> None:
        from catalog.cli import shapes
        from catalog.graph.refs import find
        from catalog.questions.impact import Filter, Reach
        from catalog.questions.spreadsheet import lineage_csv

        csv_to_stdout = csv == Path("-")
        if csv_to_stdout and as_json:
            raise BadInput("--json and `--csv -` both print the answer; choose one")
        if drawing and (as_json or csv or paths):
            raise BadInput("--format draws the answer, and cannot go with --json, --csv or --paths")
        only = Filter(
            tuple(kind or ()),
            tuple(domain or ()),
            tuple(layer or ()),
            published,
            verified,
            decision,
        )
        if drawing:

            def reach(view: "View") -> Reach:
                start = find(view, ref, column)
                return Reach(view, start, direction, only, data_only=data_only, max_depth=depth)

            _draw(reach, drawing, home)
            return
        with open_catalog(home) as catalog:
            ask = catalog.impact if direction is Direction.DOWNSTREAM else catalog.origins
            answer = ask(ref, column=column, only=only, data_only=data_only, max_depth=depth)
        if csv and not csv_to_stdout:
            csv.write_text(lineage_csv(answer), encoding="utf-8", newline="")
        if as_json:
            print_json(shapes.lineage(answer, with_paths=paths))
            return

        from catalog.cli import display

        if csv_to_stdout:
            print(lineage_csv(answer), end="")
            display.print_gaps(answer.gaps, stderr=True)
        else:
            display.print_lineage(answer, with_evidence=paths)

    return command


def _draw(ask: Callable[["View"], "Reach"], drawing: Drawing, home: Path | None) -> None:
    """The picture goes to stdout, and what it cannot show to stderr."""
    from catalog.cli import display
    from catalog.pipeline.pictures import Picture
    from catalog.questions.gaps import Gap, gaps_of

    def question(view: "View") -> tuple[Picture, list[Gap]]:
        reach = ask(view)
        return Picture.of_reach(reach), gaps_of(reach)

    with open_catalog(home) as catalog:
        picture, gaps = catalog.read(question)
    print(picture.dot() if drawing is Drawing.DOT else picture.mermaid(), end="")
    for warning in picture.mermaid_warnings() if drawing is Drawing.MERMAID else ():
        say(("warning: ", "yellow"), warning, stderr=True)
    display.print_gaps(gaps, stderr=True)


app.command("impact", help="What does this affect, and whom should I tell?", rich_help_panel=ASK)(
    _reach_command(Direction.DOWNSTREAM)
)
app.command("origins", help="Where did this come from?", rich_help_panel=ASK)(
    _reach_command(Direction.UPSTREAM)
)


@app.command(rich_help_panel=ASK)
def path(
    start: Annotated[str, typer.Argument(metavar="A", help="One node.")],
    end: Annotated[str, typer.Argument(metavar="B", help="The other.")],
    limit: Annotated[int, typer.Option(min=1, help="How many paths to show.")] = 5,
    data_only: DataOnly = False,
    as_json: Json = False,
    home: Home = None,
) -> None:
    """The routes between two nodes, shortest first, with each edge's evidence."""
    from catalog.cli import display, shapes
    from catalog.cli.console import counted

    with open_catalog(home) as catalog:
        found = catalog.paths(start, end, limit=limit, data_only=data_only)
    if as_json:
        routes = [
            {
                "length": each.length,
                "certain": each.doubt is None,
                "nodes": [shapes.node(node) for node in each.nodes],
                "edges": [shapes.edge(edge) for edge in each.edges],
            }
            for each in found.paths
        ]
        gaps = [shapes.camel(gap) for gap in found.gaps]
        print_json(shapes.camel(found) | {"paths": routes, "gaps": gaps})
        return
    if found.reversed:
        say(f"Data flows the other way, from {end} to {start}.\n")
    for number, route in enumerate(found.paths, 1):
        possibly = ("  [possibly]" if route.doubt else "", "yellow")
        say((f"Path {number}: {counted(route.length, 'step')}", "bold"), possibly)
        say(display.label(route.nodes[0]))
        steps = groupby(route.edges, key=lambda edge: edge.end)
        for node, (_, edges) in zip(route.nodes[1:], steps, strict=True):
            for edge in edges:
                say((f"  ↓ {edge.kind}: {display.citations(edge)}", "dim"))
            say(display.label(node))
        say()
    if not found.paths:
        say("No path is declared, in either direction.")
    elif found.has_more:
        say(("There are more paths; raise --limit to see them.", "yellow"))
    display.print_gaps(found.gaps)
