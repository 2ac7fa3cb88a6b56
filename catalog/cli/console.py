"""The options that commands share, and printing in which users' text stays text."""

import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from msgspec import json

from catalog.model.errors import BadInput

if TYPE_CHECKING:
    from rich.console import Console, RenderableType
    from rich.text import Text

    from catalog import Catalog
    from catalog.service.session import Session

Home = Annotated[
    Path | None,
    typer.Option("--home", help="The folder for local state: LINEAGE_HOME, or ./.lineage."),
]
Json = Annotated[bool, typer.Option("--json", help="Print the whole answer as JSON.")]
Column = Annotated[str | None, typer.Option("--column", help="One column of the table.")]
Environment = Annotated[
    str | None, typer.Option("--env", help="The mesh's environment; `dev` if not given.")
]
Variables = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Fill ${NAME} or {NAME}. May be repeated."),
]

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_WIDTH_OF_A_PIPE = 100_000  # Wrapping is for screens; in a log it would break grep.


def open_catalog(home: Path | None) -> "Catalog":
    from catalog import Catalog

    return Catalog(home, upgrade_progress=_upgrade_bar)


def open_session(home: Path | None) -> "Session":
    """All that one operation needs, and quicker to import than a Catalog."""
    from catalog.service.session import Session

    return Session(home, upgrade_progress=_upgrade_bar)


def _upgrade_bar() -> AbstractContextManager[Callable[[str, int, int], None]]:
    return progress_bar("Upgrading the catalog's")


def variables_of(assignments: Sequence[str] | None) -> dict[str, str]:
    pairs = [assignment.partition("=") for assignment in assignments or ()]
    if not all(name and equals for name, equals, _ in pairs):
        raise BadInput("--set takes NAME=VALUE")
    return {name: value for name, _, value in pairs}


def console(*, stderr: bool = False) -> "Console":
    """Markup and emoji codes are off, so a name such as `[red]` prints as it is."""
    from rich.console import Console

    stream = sys.stderr if stderr else sys.stdout
    width = None if stream.isatty() else _WIDTH_OF_A_PIPE
    return Console(file=stream, markup=False, emoji=False, highlight=False, width=width)


def text(*parts: "str | tuple[str, str] | Text") -> "Text":
    """Join plain and (text, style) parts. Control characters cannot reach the terminal."""
    from rich.text import Text

    joined = Text.assemble(*parts)
    joined.plain = _printable(joined.plain)
    return joined


def _printable(words: str) -> str:
    return _CONTROL_CHARACTERS.sub("\N{REPLACEMENT CHARACTER}", words)


def say(*parts: "str | tuple[str, str] | Text", stderr: bool = False) -> None:
    stream = sys.stderr if stderr else sys.stdout
    if stream.isatty() or "FORCE_COLOR" in os.environ:
        console(stderr=stderr).print(text(*parts))
    else:  # A pipe takes no styles, and a short command would spend a tenth of its time on rich.
        words = "".join(part[0] if isinstance(part, tuple) else str(part) for part in parts)
        print(_printable(words), file=stream, flush=True)


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None
) -> None:
    """A cell that is too wide wraps; nothing is cut off."""
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False, header_style="bold dim")
    for name in header:
        table.add_column(text(name), overflow="fold")
    for row in rows:
        table.add_row(
            *(text(c if isinstance(c, Text) else "" if c is None else str(c)) for c in row)
        )
    if title:
        say("\n", (title, "bold"))
    show(table)


def show(renderable: "RenderableType") -> None:
    console().print(renderable)


def print_json(value: object) -> None:
    print(json.format(json.encode(value), indent=2).decode())


def print_error(message: str) -> None:
    say(("error: ", "bold red"), message, stderr=True)


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[str, int, int], None]]:
    """A spinner on a terminal, which becomes a bar when called with (what, done, total)."""
    if not sys.stderr.isatty():
        yield lambda what, done, total: None
        return
    from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = (SpinnerColumn(), TextColumn("{task.description}", markup=False), BarColumn())
    bar = Progress(*columns, TimeElapsedColumn(), console=console(stderr=True), transient=True)
    task = bar.add_task(label, total=None)

    def update(what: str, done: int, total: int) -> None:
        # One step is always left, as the work goes on after the last item.
        description = f"{label} {what}: {done:,} of {total:,}"
        bar.update(task, description=description, completed=done, total=total + 1)

    with bar:
        yield update
