"""`lineage ingest FILE…`"""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from catalog.cli.app import ingest
from catalog.cli.console import Home, Json, counted, open_catalog, say
from catalog.cli.loads import print_load
from catalog.model.errors import BadInput

if TYPE_CHECKING:
    from ingest_jobs.files import FileResult


def _reading(flag: str, help: str, metavar: str | None = None) -> Any:
    return typer.Option(flag, help=help, metavar=metavar, rich_help_panel="Reading a file")


@ingest.command("files")
def files(
    paths: Annotated[
        list[str], typer.Argument(metavar="FILE…", help="Files, folders or patterns (quoted).")
    ],
    table: Annotated[
        str | None,
        typer.Option(metavar="s_NAME.TABLE", help="One table for all; else s_files.<file name>."),
    ] = None,
    append: Annotated[
        bool, typer.Option("--append", help="Keep the rows of a changed file's earlier version.")
    ] = False,
    reload: Annotated[
        bool, typer.Option("--reload", help="Read files again even if they are already loaded.")
    ] = False,
    replace: Annotated[
        bool, typer.Option("--replace", help="Replace the whole table with these files.")
    ] = False,
    format: Annotated[
        str | None, _reading("--format", "csv, tsv, xlsx, parquet, json, jsonl, geojson or gpx.")
    ] = None,
    delimiter: Annotated[str | None, _reading("--delimiter", "One character, or 'tab'.")] = None,
    encoding: Annotated[str | None, _reading("--encoding", "Such as cp1251 or shift_jis.")] = None,
    header_row: Annotated[
        int | None, _reading("--header-row", "The header's line, or 0 for none.", "N")
    ] = None,
    decimal: Annotated[str | None, _reading("--decimal", "The decimal mark: '.' or ','.")] = None,
    date_order: Annotated[
        str | None, _reading("--date-order", "How to read 01/02/2024: dmy or mdy.")
    ] = None,
    null: Annotated[
        list[str] | None, _reading("--null", "A spelling of NULL, such as n/a. May be repeated.")
    ] = None,
    text: Annotated[
        list[str] | None, _reading("--text", "Keep a column as text. May be repeated.", "COLUMN")
    ] = None,
    all_text: Annotated[bool, _reading("--all-text", "Keep every column as text.")] = False,
    ragged: Annotated[
        bool, _reading("--ragged", "Accept overlong rows, and a short last row.")
    ] = False,
    sheet: Annotated[str | None, _reading("--sheet", "Only this sheet of a workbook.")] = None,
    records: Annotated[
        str | None, _reading("--records", "The member of a JSON object that has the rows.", "KEY")
    ] = None,
    home: Home = None,
    as_json: Json = False,
) -> None:
    """Load CSV, TSV, XLSX, Parquet, JSON, GeoJSON or GPX files. The word `files` is optional."""
    from ingest_jobs.files import ReadOptions

    flags = {"append": append, "reload": reload, "replace": replace}
    modes = [mode for mode, is_given in flags.items() if is_given] or ["update"]
    if len(modes) > 1:
        raise BadInput("Give only one of --append, --reload and --replace.")
    options = ReadOptions(
        format=format and format.lower(),
        all_text=all_text,
        text_columns=tuple(text or ()),
        delimiter="\t" if delimiter in ("tab", r"\t") else delimiter,
        encoding=encoding,
        header_row=header_row,
        decimal=decimal,
        date_order=date_order and date_order.lower(),
        nulls=tuple(null or ()),
        ragged=ragged,
        sheet=sheet,
        records=records,
    )
    with open_catalog(home) as catalog:
        done = catalog.warehouse.ingest(paths, table=table, options=options, mode=modes[0])
    if not as_json:
        for file in done.files:
            say(_describe(file))
    extra = {"files": [_shape(file) for file in done.files]}
    print_load(done.entries, as_json=as_json, notes=done.notes, extra=extra)


def _describe(file: "FileResult") -> str:
    name = file.path if file.sheet is None else f"{file.path}!{file.sheet}"
    if file.status == "loaded":
        outcome = f"{counted(file.rows_written, 'row')} into {file.table}"
    else:
        outcome = f"already in {file.table}, from {file.same_as} (--reload reads it again)"
    if file.rows_replaced:
        outcome += f", in place of {counted(file.rows_replaced, 'row')} loaded earlier"
    return f"{name} (sha256 {file.sha256[:12]}): {outcome}"


def _shape(file: "FileResult") -> dict[str, object]:
    return {
        "path": file.path,
        "sheet": file.sheet,
        "sha256": file.sha256,
        "table": str(file.table),
        "status": file.status,
        "rowsWritten": file.rows_written,
        "emptyRows": file.empty_rows,
        "rowsReplaced": file.rows_replaced,
        "sameAs": file.same_as,
    }
