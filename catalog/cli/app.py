"""The application that commands join."""

from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from catalog.cli.commands import COMMANDS_IN

# The panels of `lineage --help`, in their order.
ASK = "Ask"
KEEP = "Keep the catalog"
LOAD = "Load and run"
GOVERN = "Govern"
OPERATE = "Serve and operate"
_PANELS = (ASK, KEEP, LOAD, GOVERN, OPERATE)

DEFERRED: dict[str, Callable[[], object]] = {}
"""What adds each derived command. Typer is slow to build one, so only that typed is added."""


class _ByPanel(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        def panel_of(name: str) -> int:
            return _PANELS.index(getattr(self.commands[name], "rich_help_panel", OPERATE))

        listed = [name for names in COMMANDS_IN.values() for name in names if name in self.commands]
        return sorted(dict.fromkeys([*listed, *sorted(self.commands)]), key=panel_of)


class _FilesByDefault(TyperGroup):
    """`lineage ingest data.csv` means `lineage ingest files data.csv`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if args and args[0] not in (*self.commands, "--help"):
            args = ["files", *args]
        return super().parse_args(ctx, args)


app = typer.Typer(
    name="lineage",
    cls=_ByPanel,
    help="Where did this come from, what does it affect, and who answers for it?",
    no_args_is_help=True,
    add_completion=False,
)
ingest = typer.Typer(
    cls=_FilesByDefault,
    help="Load files, an API or an export into the warehouse, with every row stamped.",
    no_args_is_help=True,
)
app.add_typer(ingest, name="ingest", rich_help_panel=LOAD)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"lineage {version('lineage-catalog')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass
