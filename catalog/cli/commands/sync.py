"""`sync`, whose flags are the settings of every kind of source."""

from collections.abc import Callable
from inspect import Parameter, signature
from typing import Annotated, Any, cast

import typer

from catalog.cli.app import KEEP, app
from catalog.cli.commands.sources import DryRun, print_reports
from catalog.cli.console import (
    Environment,
    Home,
    Json,
    Variables,
    open_catalog,
    progress_bar,
    variables_of,
)
from catalog.sources.registry import options


def _with_source_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Typer reads a command's flags from its signature, where these replace `**settings`."""
    flags = []
    for name, option in options().items():
        declare = typer.Argument if name == "mesh" else typer.Option
        parts = option.type | None, declare(help=option.help, metavar=option.metavar)
        annotation = cast(Any, Annotated)[parts]
        flags.append(Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation))
    *own, _ = signature(command).parameters.values()
    command.__signature__ = signature(command).replace(parameters=[*flags, *own])  # type: ignore[attr-defined]
    command.__annotations__ |= {each.name: each.annotation for each in flags}
    return command


@app.command(rich_help_panel=KEEP)
@_with_source_flags
def sync(
    *,
    name: Annotated[
        str | None, typer.Option(help="The source's name, the same from any checkout.")
    ] = None,
    environment: Environment = None,
    variables: Variables = None,
    force: Annotated[
        bool, typer.Option("--force", help="Allow removing most of a source's nodes.")
    ] = False,
    dry_run: DryRun = False,
    as_json: Json = False,
    home: Home = None,
    **settings: Any,
) -> None:
    """Sync what is given, or else what lineage.yaml names, and the run ledger."""
    with open_catalog(home) as catalog, progress_bar("Syncing") as progress:
        reports = catalog.sync(
            **settings,
            name=name,
            environment=environment,
            variables=variables_of(variables),
            force=force,
            dry_run=dry_run,
            progress=progress,
        )
        revision = reports[-1].revision if reports else catalog.revision
    print_reports(reports, revision, dry_run, as_json)
