"""`plan`, `run` and `export`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from catalog.cli.app import LOAD, app
from catalog.cli.console import (
    Environment,
    Home,
    Json,
    Variables,
    open_catalog,
    print_json,
    say,
    variables_of,
)
from catalog.model.errors import BadInput


class Engine(StrEnum):
    DUCKDB = "duckdb"
    SPARK = "spark"


class Target(StrEnum):
    AIRFLOW = "airflow"
    COMPOSER = "composer"
    DAGSTER = "dagster"
    MERMAID = "mermaid"
    DOT = "dot"


Mesh = Annotated[
    Path, typer.Argument(metavar="MESH", help="A mesh, a domain, a system or one contract.")
]
Select = Annotated[
    list[str] | None,
    typer.Option(
        "--select",
        "-s",
        metavar="SELECTOR",
        help="name, +name, name+, domain:D, system:S, layer:L or tag:T. May be repeated.",
    ),
]
Exclude = Annotated[
    list[str] | None, typer.Option("--exclude", metavar="SELECTOR", help="Leave these out.")
]
Outdated = Annotated[
    bool, typer.Option("--outdated", help="Only what is out of date, and what follows from it.")
]
LandingRoot = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="A local folder that stands for the mesh's landing zone."),
]
Force = Annotated[bool, typer.Option("--force", help="Run what is up to date too.")]
EngineOption = Annotated[
    Engine, typer.Option("--engine", case_sensitive=False, help="What runs the SQL.")
]


@app.command(rich_help_panel=LOAD)
def plan(
    mesh: Mesh,
    select: Select = None,
    exclude: Exclude = None,
    outdated: Outdated = False,
    landing_root: LandingRoot = None,
    environment: Environment = None,
    variables: Variables = None,
    as_json: Json = False,
    home: Home = None,
) -> None:
    """The order in which contracts run: waves, the critical path, and each edge's reason."""
    from catalog.cli import plans

    with open_catalog(home) as catalog:
        planned = catalog.pipeline.plan(
            mesh,
            select=select or (),
            exclude=exclude or (),
            outdated=outdated,
            environment=environment,
            variables=variables_of(variables),
            landing_root=landing_root,
        )
    if as_json:
        print_json(plans.plan_shape(planned))
    else:
        plans.print_plan(planned)


@app.command(rich_help_panel=LOAD)
def run(
    mesh: Mesh,
    select: Select = None,
    exclude: Exclude = None,
    outdated: Outdated = False,
    input: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Read this instead of the one contract's source."),
    ] = None,
    landing_root: LandingRoot = None,
    environment: Environment = None,
    variables: Variables = None,
    jobs: Annotated[
        int, typer.Option("--jobs", "-j", min=1, help="How many contracts may run at once.")
    ] = 4,
    engine: EngineOption = Engine.DUCKDB,
    force: Force = False,
    full_refresh: Annotated[
        bool, typer.Option("--full-refresh", help="Read everything again, and replace each table.")
    ] = False,
    pipeline_run_id: Annotated[
        str | None,
        typer.Option(
            metavar="ID",
            envvar="LINEAGE_PIPELINE_RUN_ID",
            help="The id that the runs share; a new one if not given.",
        ),
    ] = None,
    as_json: Json = False,
    home: Home = None,
) -> None:
    """Build contracts' tables, each as soon as its parents are built. A rerun resumes."""
    from catalog.cli import runs

    with open_catalog(home) as catalog, runs.LiveProgress(stderr=as_json) as progress:
        report = catalog.pipeline.run(
            mesh,
            select=select or (),
            exclude=exclude or (),
            outdated=outdated,
            environment=environment,
            variables=variables_of(variables),
            landing_root=landing_root,
            input=input,
            engine=engine.value,
            jobs=jobs,
            force=force,
            full_refresh=full_refresh,
            pipeline_run_id=pipeline_run_id,
            watcher=progress,
        )
    if as_json:
        print_json(runs.report_shape(report))
    else:
        runs.print_summary(report)
    if not report.ok:
        raise typer.Exit(1)


@app.command(rich_help_panel=LOAD)
def export(
    target: Annotated[Target, typer.Argument(case_sensitive=False, help="What to write.")],
    mesh: Mesh,
    out: Annotated[
        Path | None,
        typer.Option("--out", "--output", "-o", help="A file or a folder; printed if not given."),
    ] = None,
    select: Select = None,
    exclude: Exclude = None,
    name: Annotated[str | None, typer.Option(help="The name of the DAG or the job.")] = None,
    schedule: Annotated[
        str | None,
        typer.Option(metavar="CRON", help="In UTC, or @daily, or none. Else the contracts' own."),
    ] = None,
    retries: Annotated[int, typer.Option(min=0, help="How often a task is tried again.")] = 2,
    retry_delay: Annotated[
        int, typer.Option(min=0, metavar="SECONDS", help="The wait before each retry.")
    ] = 300,
    command: Annotated[
        str,
        typer.Option(
            help="What a task runs in place of `lineage`, as in `ssh etl lineage {quoted}`."
        ),
    ] = "lineage",
    mesh_path: Annotated[
        str | None, typer.Option(metavar="PATH", help="Where that command finds the mesh.")
    ] = None,
    landing_root: LandingRoot = None,
    environment: Environment = None,
    variables: Variables = None,
    engine: EngineOption = Engine.DUCKDB,
    force: Force = False,
    as_json: Json = False,
    home: Home = None,
) -> None:
    """Write the plan for Airflow, Cloud Composer or Dagster, or draw it."""
    from catalog.pipeline.export import Scheduling

    if target is Target.COMPOSER and out is None:
        raise BadInput("Composer takes several files; name a folder for them with --out")
    scheduling = Scheduling(
        name=name,
        schedule=schedule,
        retries=retries,
        retry_delay_seconds=retry_delay,
        command=command,
        mesh_path=mesh_path,
        home=home,
        landing_root=landing_root,
        engine=engine.value,
        force=force,
    )
    with open_catalog(home) as catalog:
        exported = catalog.pipeline.export(
            target.value,
            mesh,
            scheduling,
            select=select or (),
            exclude=exclude or (),
            environment=environment,
            variables=variables_of(variables),
        )
    written = [str(path) for path in exported.write(out)] if out else []
    for warning in exported.warnings:
        say(("warning: ", "yellow"), warning, stderr=True)
    if as_json:
        print_json({"text": exported.text, "files": written, "warnings": exported.warnings})
    elif written:
        more = f" and {len(written) - 1} more files under {out}" if written[1:] else ""
        say(f"Wrote {written[0]}{more}.")
    else:
        print(exported.text, end="")
