"""`sql`, `trace`, `verify`, `salts` and `purge`."""

from collections import Counter
from dataclasses import asdict, astuple
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from msgspec import structs

from catalog.cli.app import ASK, GOVERN, LOAD, app
from catalog.cli.console import (
    Home,
    Json,
    counted,
    open_catalog,
    print_json,
    print_table,
    say,
    text,
)
from catalog.model.wording import first_few

if TYPE_CHECKING:
    from ingest_jobs.trace.answer import Origin, Trace

_ROWS_SHOWN = 1_000
_PARTS_SHOWN = 5
_STATUSES = {"intact": "green", "altered": "bold red", "unavailable": "yellow"}
_VERDICTS = {
    "exact": ("Exact: the rows came from these.", "green"),
    "aggregated": ("Aggregated rows: these contributed to them.", "yellow"),
    "superset": ("A superset: the rows came from some of these.", "yellow"),
    "unknown": ("Incomplete: the origin of some rows is unknown.", "red"),
}


@app.command(rich_help_panel=LOAD)
def sql(
    query: Annotated[str, typer.Argument(metavar="QUERY", help="One query, in DuckDB's SQL.")],
    as_json: Json = False,
    home: Home = None,
) -> None:
    """Run a read-only query on the warehouse."""
    with open_catalog(home) as catalog:
        result = catalog.warehouse.sql(query)
    if as_json:
        print(result.to_json())
        return
    shown = result.rows[:_ROWS_SHOWN]
    print_table(result.columns, (["NULL" if v is None else v for v in row] for row in shown))
    cut = f"; the first {len(shown):,} are shown, and --json gives all"
    say((counted(len(result.rows), "row") + (cut if len(shown) < len(result.rows) else ""), "dim"))


@app.command(rich_help_panel=ASK)
def trace(
    table: Annotated[str, typer.Argument(metavar="TABLE", help="A table of the warehouse.")],
    where: Annotated[
        str | None, typer.Option(metavar="SQL", help="Which rows; all of them if not given.")
    ] = None,
    as_json: Json = False,
    home: Home = None,
) -> None:
    """Take rows back through each run to the file that they came from, and its hash."""
    with open_catalog(home) as catalog:
        answer = catalog.warehouse.trace(table, where)
    if as_json:
        print_json(answer)
    elif answer.rows:
        _print_trace(answer)
    else:
        say(f"No row of {answer.table} matches." if where else f"{answer.table} has no rows.")


@app.command(rich_help_panel=GOVERN)
def verify(
    ref: Annotated[
        str | None,
        typer.Argument(metavar="[REF]", help="A file, or a node whose files to check; or all."),
    ] = None,
    uploads: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            envvar="LINEAGE_UPLOADS",
            help="The app's folder of uploads, if it is not `uploads` in the home folder.",
        ),
    ] = None,
    as_json: Json = False,
    home: Home = None,
) -> None:
    """Hash loaded files again: intact, altered or unavailable. Exits 1 if any is altered."""
    with open_catalog(home) as catalog:
        results = catalog.warehouse.verify(ref, uploads=uploads)
    found = Counter[str](each.status for each in results)
    totals = {status: found[status] for status in _STATUSES}
    if as_json:
        print_json(totals | {"files": [structs.asdict(each) for each in results]})
    elif results:
        rows = (
            (
                text((each.status, _STATUSES[each.status])),
                each.name,
                each.sha256,
                f"{each.path} now hashes to {each.found}"
                if each.found
                else each.reason or ("" if each.kept else f"no copy is kept; hashed {each.path}"),
            )
            for each in results
        )
        print_table(("status", "file", "sha256", ""), rows)
        say(", ".join(f"{number:,} {status}" for status, number in totals.items()))
    else:
        say(f"No file with a hash is known{f' behind {ref}' if ref else ''}; nothing was checked.")
    if found["altered"]:
        raise typer.Exit(1)


@app.command(rich_help_panel=GOVERN)
def salts(
    adopt: Annotated[
        bool,
        typer.Option(
            "--adopt",
            help="Record that unrecorded hashes have the salt in LAKELOGIC_PII_SALT, or none.",
        ),
    ] = False,
    as_json: Json = False,
    home: Home = None,
) -> None:
    """List the hashed columns, each with the id of its salt. Equal ids can be joined."""
    with open_catalog(home) as catalog:
        columns = catalog.warehouse.salts(adopt=adopt)
    if as_json:
        print_json({"columns": [asdict(each) for each in columns]})
    elif columns:
        print_table(("table", "column", "salt"), map(astuple, columns))
    else:
        say("No contract has hashed a column.")


@app.command(rich_help_panel=GOVERN)
def purge(
    yes: Annotated[bool, typer.Option("--yes", help="Remove them. Otherwise, list them.")] = False,
    as_json: Json = False,
    home: Home = None,
) -> None:
    """Remove the kept copies of files that contracts mask, and what deleted rows left behind."""
    with open_catalog(home) as catalog:
        files = catalog.warehouse.purge(dry_run=not yes)
    if as_json:
        print_json({"removed": yes, "files": [structs.asdict(each) for each in files]})
        return
    if files:
        print_table(("file", "copy"), ((each.name, each.staged) for each in files))
    number = counted(len(files), "kept file")
    say(f"Removed {number}." if yes else f"--yes removes {number}, and what deleted rows left.")


def _print_trace(answer: "Trace") -> None:
    say((f"{counted(answer.rows, 'row')} of {answer.table}", "bold"))
    steps = (
        (
            "  " * step.depth + step.table,
            "not followed" if step.rows is None else f"{step.rows:,}",
            step.run_id,
            step.finished_at[:19] + "Z",
            step.by,
        )
        for step in answer.steps
    )
    if answer.steps:
        print_table(("table", "rows", "run", "finished", "by"), steps, "Runs")
    say("\n", _VERDICTS[answer.certainty])
    for origin in answer.origins:
        _print_origin(origin)
    for note in answer.notes:
        say(("note: ", "yellow"), note)


def _print_origin(origin: "Origin") -> None:
    how = f"{origin.certainty}{', joined' if origin.joined else ''}"
    say("  ", (origin.name, "bold"), f" → {origin.table} ", (f"({how})", "dim"))
    parts = first_few(origin.parts, _PARTS_SHOWN)
    staged = origin.staged or (origin.sha256 and "no copy is kept, because a contract masks it")
    facts = {"sha256": origin.sha256, "from": origin.source, "in": parts, "staged": staged}
    for label, value in facts.items():
        if value:
            say((f"    {label:<7}", "dim"), value)
