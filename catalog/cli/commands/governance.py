"""`check` and `diff`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from catalog.cli.app import GOVERN, app
from catalog.cli.console import Home, Json, Variables, open_catalog, print_json, variables_of
from catalog.model.findings import Severity


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"
    MARKDOWN = "markdown"


class Threshold(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    INFO = "info"
    NEVER = "never"


FailOn = Annotated[
    Threshold, typer.Option(case_sensitive=False, help="The mildest severity that exits 1.")
]
Ignore = Annotated[
    list[str] | None,
    typer.Option(metavar="CODE", help="Count this code, and neither list it nor fail on it."),
]
Name = Annotated[
    str | None, typer.Option(help="The source that the folder is, if that cannot be told.")
]
Environment = Annotated[
    str | None, typer.Option("--env", help="The mesh's environment; the catalog's if not given.")
]
Kind = Annotated[
    str | None,
    typer.Option(help="mesh, dbt, sql or another kind of source, if that cannot be told."),
]
Dialect = Annotated[str | None, typer.Option(help="The dialect of a folder of SQL scripts.")]
Alone = Annotated[bool, typer.Option("--no-catalog", help="Judge the folder by itself.")]


@app.command(rich_help_panel=GOVERN)
def check(
    mesh: Annotated[
        Path | None,
        typer.Argument(help="Contracts, a dbt target or SQL scripts; lineage.yaml's by default."),
    ] = None,
    strict: Annotated[
        bool, typer.Option("--strict", help="Also validate as the format's schema does.")
    ] = False,
    fail_on: FailOn = Threshold.WARNING,
    ignore: Ignore = None,
    baseline: Annotated[
        Path | None, typer.Option(help="A file of findings that are accepted for now.")
    ] = None,
    update_baseline: Annotated[
        bool, typer.Option("--update-baseline", help="Accept today's findings, in that file.")
    ] = False,
    everything: Annotated[
        bool, typer.Option("--all", help="Also list the findings in the rest of the catalog.")
    ] = False,
    name: Name = None,
    environment: Environment = None,
    variables: Variables = None,
    alone: Alone = False,
    kind: Kind = None,
    dialect: Dialect = None,
    as_json: Json = False,
    home: Home = None,
) -> None:
    """Find what is wrong in contracts, a dbt target or SQL, before a sync."""
    from catalog.cli import verdicts

    with open_catalog(home) as catalog:
        report = catalog.governance.check(
            mesh,
            strict=strict,
            everything=everything,
            ignore=_codes(ignore),
            baseline=baseline,
            update_baseline=update_baseline,
            name=name,
            environment=environment,
            variables=variables_of(variables),
            alone=alone,
            kind=kind,
            dialect=dialect,
        )
    failed = fail_on is not Threshold.NEVER and report.fails(Severity(fail_on))
    if as_json:
        print_json(verdicts.check_shape(report, failed=failed))
    else:
        verdicts.print_check(report)
    raise typer.Exit(int(failed))


@app.command(rich_help_panel=GOVERN)
def diff(
    old: Annotated[str, typer.Argument(help="A folder, a git ref, or REF:FOLDER.")],
    new: Annotated[str, typer.Argument(help="The same, for the version that is proposed.")],
    path: Annotated[
        Path | None, typer.Option(help="The folder, for a git ref that names none.")
    ] = None,
    format_: Annotated[
        Format, typer.Option("--format", case_sensitive=False, help="Markdown suits a comment.")
    ] = Format.TEXT,
    fail_on: FailOn = Threshold.ERROR,
    ignore: Ignore = None,
    name: Name = None,
    environment: Environment = None,
    variables: Variables = None,
    alone: Alone = False,
    kind: Kind = None,
    dialect: Dialect = None,
    as_json: Json = False,
    home: Home = None,
) -> None:
    """Say what a change to contracts, dbt models or SQL breaks, and whom to tell."""
    from catalog.cli import comment, verdicts

    with open_catalog(home) as catalog:
        report = catalog.governance.diff(
            old,
            new,
            path=path,
            ignore=_codes(ignore),
            name=name,
            environment=environment,
            variables=variables_of(variables),
            alone=alone,
            kind=kind,
            dialect=dialect,
        )
    failed = fail_on is not Threshold.NEVER and report.fails(Severity(fail_on))
    if as_json or format_ is Format.JSON:
        print_json(verdicts.diff_shape(report, failed=failed))
    elif format_ is Format.MARKDOWN:
        print(comment.markdown(report))
    else:
        verdicts.print_diff(report)
    raise typer.Exit(int(failed))


def _codes(given: list[str] | None) -> list[str]:
    return [code for each in given or () for code in each.split(",")]
