"""`lineage ingest spotify`, `apple-health`, `linkedin` and `substack`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from catalog.cli.app import ingest
from catalog.cli.console import Home, Json, counted, open_catalog, progress_bar, say
from catalog.cli.loads import print_load
from ingest_jobs.exports.rules import Evolution, EvolutionRule

if TYPE_CHECKING:
    from ingest_jobs.report import LoadReport

_COMMANDS = {
    "spotify": "Load Spotify's extended streaming history or account data.",
    "apple-health": "Load Apple Health's records, workouts, routes and activity.",
    "linkedin": "Load LinkedIn's data archive, or a workbook of content analytics.",
    "substack": "Load a Substack publication's posts, subscribers, deliveries and opens.",
}
_RULES = "Schema evolution (each rule stays as set until it is set again)"


def ingest_export(
    context: typer.Context,
    export: Annotated[
        Path, typer.Argument(help="The zip as downloaded, its unpacked folder, or one file of it.")
    ],
    tables: Annotated[
        EvolutionRule | None,
        typer.Option(help="What to do with a new table.", rich_help_panel=_RULES),
    ] = None,
    columns: Annotated[
        EvolutionRule | None,
        typer.Option(help="What to do with a new column.", rich_help_panel=_RULES),
    ] = None,
    data_type: Annotated[
        EvolutionRule | None,
        typer.Option(help="What to do with a value of another type.", rich_help_panel=_RULES),
    ] = None,
    skip: Annotated[
        list[str] | None,
        typer.Option(metavar="GLOB", help="Leave out these files of the export. May be repeated."),
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Drop earlier exports' rows from the tables loaded.")
    ] = False,
    home: Home = None,
    as_json: Json = False,
) -> None:
    evolution = Evolution(tables, columns, data_type)
    with open_catalog(home) as catalog, progress_bar(f"Loading {export.name}"):
        load = getattr(catalog.exports, str(context.info_name).replace("-", "_"))
        report = load(export, evolution=evolution, skip=skip or (), replace=replace)
    _print(report, as_json=as_json)


def _print(report: "LoadReport", *, as_json: bool) -> None:
    rules = report.entries[0].schema_evolution if report.entries else {}
    extra = {
        "schemaEvolution": rules,
        "notLoaded": [{"file": file, "reason": why} for file, why in report.not_loaded.items()],
    }
    print_load(report.entries, as_json=as_json, notes=report.notes, extra=extra)
    if as_json:
        return
    if strict := [
        f"{subject}: {rule}" for subject, rule in rules.items() if rule != EvolutionRule.EVOLVE
    ]:
        say(f"Schema-evolution rules in force: {', '.join(strict)}")
    if report.not_loaded:
        say(f"{counted(len(report.not_loaded), 'file')} not loaded:")
    for file, reason in report.not_loaded.items():
        say(f"  {file}: {reason}")


for _name, _help in _COMMANDS.items():
    ingest.command(_name, help=_help)(ingest_export)
