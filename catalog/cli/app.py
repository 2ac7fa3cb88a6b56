"""The application that commands join, and the one place where errors become exit codes."""

from collections.abc import Sequence
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from catalog.cli.commands import COMMANDS_IN
from catalog.model.errors import BadInput, LineageError

# The panels of `lineage --help`, in their order.
ASK = "Ask"
KEEP = "Keep the catalog"
LOAD = "Load and run"
GOVERN = "Govern"
OPERATE = "Serve and operate"
_PANELS = (ASK, KEEP, LOAD, GOVERN, OPERATE)


class _ByPanel(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        def panel_of(name: str) -> int:
            return _PANELS.index(getattr(self.commands[name], "rich_help_panel", OPERATE))

        listed = dict.fromkeys(name for names in COMMANDS_IN.values() for name in names)
        return sorted((name for name in listed if name in self.commands), key=panel_of)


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


def load_commands(wanted: str | None = None) -> typer.Typer:
    """With the wanted command or, if there is none such, with all: for help and "did you mean"."""
    modules = [module for module, names in COMMANDS_IN.items() if wanted in names]
    for module in modules or COMMANDS_IN:
        import_module(f"catalog.cli.commands.{module}")
    return app


def run(arguments: Sequence[str]) -> int:
    """Run one command, and return its exit code."""
    arguments = _home_last(list(arguments))
    try:
        command = typer.main.get_command(load_commands(next(iter(arguments), None)))
        command.main(list(arguments), prog_name="lineage")
    except SystemExit as stop:
        return int(stop.code or 0)
    except LineageError as error:
        return _report(error, as_json="--json" in arguments)
    except OSError as error:
        cause = BadInput(error.strerror or str(error), file=error.filename)
        return _report(cause, as_json="--json" in arguments)
    except UnicodeEncodeError as error:
        # Such bytes may name a file, so they are refused only once something needs them as text.
        garbled = [each for each in arguments if error.object[error.start] in each]
        if not garbled:
            raise
        cause = BadInput(f"the argument {garbled[0]!a} is not valid text in {error.encoding}")
        return _report(cause, as_json="--json" in arguments)
    return 0


def _home_last(arguments: list[str]) -> list[str]:
    """`--home` is an option of every command, but people also put it before the command."""
    first = arguments[0] if arguments else ""
    length = 2 if first == "--home" else 1 if first.startswith("--home=") else 0
    return arguments[length:] + arguments[:length]


def _report(error: LineageError, *, as_json: bool) -> int:
    from catalog.cli.console import print_error, print_json

    print_error(str(error))
    if as_json:
        print_json({"error": {"code": error.code, "message": str(error)}})
    return error.exit_code
