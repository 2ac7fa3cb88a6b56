"""Loads the command that was typed, runs it, and turns errors into exit codes."""

from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec

import typer

from catalog.cli.app import DEFERRED, app
from catalog.cli.commands import COMMANDS_IN
from catalog.model.errors import BadInput, LineageError

_COMMANDS = "catalog.cli.commands"


def load_commands(wanted: str | None = None) -> typer.Typer:
    """With the wanted command or, if there is none such, with all: for help and "did you mean"."""
    modules = [module for module, names in COMMANDS_IN.items() if wanted in names]
    is_known = bool(modules) or _load_operations(wanted)
    for module in modules if is_known else COMMANDS_IN:
        import_module(f"{_COMMANDS}.{module}")
    for name in [each for each in DEFERRED if each == wanted or not is_known]:
        DEFERRED.pop(name)()
    return app


def _load_operations(wanted: str | None) -> bool:
    """Adds the commands that COMMANDS_IN lacks, and says whether the wanted one is among them."""
    from catalog.cli.derived import add_plain_command
    from catalog.operations.registry import all_operations, find_operation

    named = find_operation((wanted or "").replace("-", "_"))
    found = named is not None and named.command == wanted
    listed = {name for names in COMMANDS_IN.values() for name in names}
    for operation in [named] if named and found else all_operations().values():
        if operation.command is None or operation.command in listed:
            continue
        if find_spec(rendering := f"{_COMMANDS}.{operation.name}"):
            import_module(rendering)
        if operation.command not in (*DEFERRED, *(each.name for each in app.registered_commands)):
            add_plain_command(operation)
    return found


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
