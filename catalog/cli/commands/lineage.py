"""`impact` and `origins`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from catalog.cli.app import ASK
from catalog.cli.console import open_catalog, print_json, say
from catalog.cli.derived import Call, Flag, command
from catalog.graph.view import View
from catalog.model.errors import BadInput
from catalog.operations import lineage
from catalog.questions.answers import Lineage
from catalog.questions.gaps import Gap, gaps_of

_FLAGS = {
    "max_depth": Flag("--depth"),
    "published": Flag("--published/--unpublished"),
    "verified": Flag("--verified/--unverified"),
}


class Drawing(StrEnum):
    MERMAID = "mermaid"
    DOT = "dot"


@command(lineage.origins, ASK, **_FLAGS)
@command(lineage.impact, ASK, **_FLAGS)
def _reach(
    call: Call[Lineage],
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
) -> None:
    csv_to_stdout = csv == Path("-")
    if csv_to_stdout and call.as_json:
        raise BadInput("--json and `--csv -` both print the answer; choose one")
    if drawing and (call.as_json or csv or paths):
        raise BadInput("--format draws the answer, and cannot go with --json, --csv or --paths")
    if drawing:
        _draw(call, drawing)
        return
    answer = call.answer()
    if csv:
        _write_csv(answer, None if csv_to_stdout else csv)
    if call.as_json:
        print_json(lineage.with_paths(answer) if paths else call.operation.json(answer))
        return
    from catalog.cli import display

    if csv_to_stdout:
        display.print_gaps(answer.gaps, stderr=True)
    else:
        reordered = call.arguments["order"] != "depth"
        display.print_lineage(answer, with_evidence=paths, as_list=reordered)


def _write_csv(answer: Lineage, file: Path | None) -> None:
    from catalog.questions.spreadsheet import lineage_csv

    if file:
        file.write_text(lineage_csv(answer), encoding="utf-8", newline="")
    else:
        print(lineage_csv(answer), end="")


def _draw(call: Call[Lineage], drawing: Drawing) -> None:
    """The picture goes to stdout, and what it cannot show to stderr."""
    from catalog.cli import display
    from catalog.pipeline.pictures import Picture

    def question(view: View) -> tuple[Picture, list[Gap]]:
        reach = call.operation.ask(view, call.arguments)
        return Picture.of_reach(reach), gaps_of(reach)

    with open_catalog(call.home) as catalog:
        picture, gaps = catalog.read(question)
    print(picture.dot() if drawing is Drawing.DOT else picture.mermaid(), end="")
    for warning in picture.mermaid_warnings() if drawing is Drawing.MERMAID else ():
        say(("warning: ", "yellow"), warning, stderr=True)
    display.print_gaps(gaps, stderr=True)
