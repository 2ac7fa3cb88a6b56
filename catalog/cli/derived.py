"""Commands derived from operations: their arguments, help, `--json` and exit code."""

import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from types import GenericAlias
from typing import Annotated, Any, Generic, TypeVar, get_origin

import typer
from msgspec import Struct

from catalog.cli.app import ASK, DEFERRED, KEEP, app
from catalog.cli.console import Home, Json, open_session, print_json, say
from catalog.model.errors import Refused
from catalog.operations.arguments import REQUIRED, Argument
from catalog.operations.registry import Operation

R = TypeVar("R")
Function = TypeVar("Function", bound=Callable[..., None])

_KEYWORD = inspect.Parameter.KEYWORD_ONLY
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not preview it and ask first.")]


class Flag(Struct, frozen=True):
    """How an argument differs on the command line. Usually `data_only` is `--data-only`."""

    spelling: str | None = None  # for a positional argument, the word that stands for it
    default: Any = REQUIRED
    min: int | None = None
    metavar: str | None = None


class Call(Generic[R]):
    """An operation as it was typed."""

    def __init__(
        self,
        operation: Operation[..., R],
        arguments: dict[str, Any],
        as_json: bool,
        home: Path | None,
        yes: bool = False,
    ) -> None:
        self.operation = operation
        self.arguments = arguments
        self.as_json = as_json
        self.home = home
        self.yes = yes

    def answer(self, **changed: Any) -> R:
        with open_session(self.home) as session:
            return session.perform(self.operation, self.arguments | changed)

    def show(self, render: Callable[[R], None]) -> None:
        asks = self.operation.previews and self.operation.confirm
        if asks and not (self.yes or self.arguments["dry_run"]):
            self._print(self.answer(dry_run=True), render)
            confirm(self.as_json)
        answer = self.answer()
        self._print(answer, render)
        if self.operation.fails(answer):
            raise typer.Exit(1)

    def _print(self, answer: R, render: Callable[[R], None]) -> None:
        if self.as_json:
            print_json(self.operation.json(answer))
        else:
            render(answer)


def confirm(as_json: bool) -> None:
    """Exits unless the user agrees. With `--json` nobody is asked: the output is one document."""
    if as_json or not (sys.stdin.isatty() and sys.stdout.isatty()):
        say("Nothing was written. To make this change, add --yes.", stderr=True)
    elif typer.confirm("Make this change?"):
        return
    else:
        say("Nothing was written.", stderr=True)
    raise typer.Exit(Refused.exit_code)


def command(
    operation: Operation[..., Any], panel: str, **flags: Flag
) -> Callable[[Function], Function]:
    """Declares how an operation's answer looks in a terminal.

    The function prints the answer, which is its first argument; if that is typed as a `Call`, it
    also does the asking. Its other arguments are further options, or replace those of their name.
    """

    def declare(function: Function) -> Function:
        about = function.__doc__ or operation.description
        add = app.command(operation.command, help=about, rich_help_panel=panel)
        DEFERRED[str(operation.command)] = lambda: add(_for_typer(operation, function, flags))
        return function

    return declare


def add_plain_command(operation: Operation[..., Any]) -> None:
    """For an operation that has no rendering of its own."""
    from catalog.cli.plain import print_plain

    def render(answer: object) -> None:
        print_plain(operation.json(answer))

    command(operation, KEEP if operation.writes else ASK)(render)


def _for_typer(
    operation: Operation[..., Any], function: Callable[..., None], flags: dict[str, Flag]
) -> Callable[..., None]:
    first, *options = inspect.signature(function).parameters.values()
    own = {each.name: each.replace(kind=_KEYWORD) for each in options}
    derived = {
        name: _parameter(each, flags.get(name, Flag()))
        for name, each in operation.arguments.items()
    }
    shared = [
        inspect.Parameter("as_json", _KEYWORD, annotation=Json, default=False),
        inspect.Parameter("home", _KEYWORD, annotation=Home, default=None),
    ]
    if operation.previews:
        shared.insert(0, inspect.Parameter("yes", _KEYWORD, annotation=Yes, default=False))

    def run(as_json: bool, home: Path | None, yes: bool = False, **given: Any) -> None:
        extra = {name: given.pop(name) for name in own}
        call = Call(operation, given, as_json, home, yes)
        if get_origin(first.annotation) is Call:
            function(call, **extra)
        else:
            call.show(lambda answer: function(answer, **extra))

    parameters = [*(derived | own).values(), *shared]
    vars(run).update(__signature__=inspect.Signature(parameters))
    run.__module__ = function.__module__
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run


def _parameter(argument: Argument, flag: Flag) -> inspect.Parameter:
    """Before the `*`, a `ref` and what is required are positional. A list's option may repeat."""
    hint, name = argument.hint, argument.name
    default = argument.default if flag.default is REQUIRED else flag.default
    of_type = argument.typed_as
    if hint.many:
        name = name.removesuffix("ies") + "y" if name.endswith("ies") else name.removesuffix("s")
        of_type, default = GenericAlias(list, of_type), REQUIRED if default is REQUIRED else None
    about: Any = {"help": hint.description, "min": flag.min, "case_sensitive": False}
    if not argument.keyword_only and (default is REQUIRED or name == "ref"):
        word = flag.spelling or name.upper()
        about = typer.Argument(metavar=word if default is REQUIRED else f"[{word}]", **about)
    else:
        spelling = flag.spelling or f"--{name.replace('_', '-')}"
        if of_type is bool and default is not False and not flag.spelling:
            spelling += f"/--no-{spelling[2:]}"
        word = spelling.removeprefix("--").upper()
        metavar = None if of_type is bool else flag.metavar or word
        about = typer.Option(spelling, metavar=metavar, **about)
    annotation = Annotated[of_type | None if default is None else of_type, about]  # type: ignore[valid-type]
    return inspect.Parameter(argument.name, _KEYWORD, annotation=annotation, default=default)
