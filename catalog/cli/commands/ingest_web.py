"""`lineage ingest wfs`, `rest` and `sheet`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from catalog.cli.app import ingest
from catalog.cli.console import Home, Json, open_catalog, print_table, progress_bar
from catalog.cli.loads import print_load
from catalog.model.errors import BadInput

if TYPE_CHECKING:
    from ingest_jobs.report import LoadReport
    from ingest_jobs.web.auth import Auth

_AUTH = "Credentials (give a variable's name, never its value)"
_PAGING = "Paging"
_READING = "Reading the values"

TableName = Annotated[
    str | None, typer.Option("--table", metavar="s_NAME.TABLE", help="The table to load.")
]
Replace = Annotated[
    bool, typer.Option("--replace", help="Take over a table that was loaded from elsewhere.")
]
ShowLog = Annotated[
    bool, typer.Option("--show-log", help="Print which JSON path became which table and column.")
]
Bearer = Annotated[
    str | None, typer.Option(metavar="VAR", help="Holds a bearer token.", rich_help_panel=_AUTH)
]
Basic = Annotated[
    str | None, typer.Option(metavar="VAR", help="Holds user:password.", rich_help_panel=_AUTH)
]
HeaderSecrets = Annotated[
    list[str] | None,
    typer.Option(metavar="HEADER=VAR", help="Holds a header's value.", rich_help_panel=_AUTH),
]
QuerySecrets = Annotated[
    list[str] | None,
    typer.Option(metavar="PARAM=VAR", help="Holds a parameter's value.", rich_help_panel=_AUTH),
]
Retries = Annotated[int, typer.Option(help="How often a failed request is tried again.")]
MaxWait = Annotated[float, typer.Option(help="The longest wait before a retry, in seconds.")]
Timeout = Annotated[float, typer.Option(help="How long a server may be silent, in seconds.")]


def _paging_option(help: str, metavar: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(
        help=help, metavar=metavar, rich_help_panel=_PAGING
    )
    return option


@ingest.command()
def wfs(
    url: Annotated[str, typer.Argument(help="The service's endpoint.")],
    layer: Annotated[
        str | None, typer.Option(help="The layer; not needed if there is only one.")
    ] = None,
    table: TableName = None,
    version: Annotated[
        str | None, typer.Option("--wfs-version", help="1.1.0 or 2.0.0; by default the newer.")
    ] = None,
    crs: Annotated[str | None, typer.Option(help="Ask for this CRS, such as EPSG:4326.")] = None,
    sort_by: Annotated[str | None, typer.Option(help="A property that orders the pages.")] = None,
    page_size: Annotated[int, typer.Option(help="Features to ask for at a time.")] = 1000,
    bearer_env: Bearer = None,
    basic_env: Basic = None,
    header_env: HeaderSecrets = None,
    query_env: QuerySecrets = None,
    retries: Retries = 4,
    max_wait: MaxWait = 120,
    timeout: Timeout = 60,
    replace: Replace = False,
    show_log: ShowLog = False,
    home: Home = None,
    as_json: Json = False,
) -> None:
    """Load a layer of a WFS 1.1 or 2.0, with its geometry."""
    from ingest_jobs.web.client import RetryPolicy

    with open_catalog(home) as catalog, progress_bar("Fetching features"):
        report = catalog.connectors.wfs(
            url,
            layer,
            table=table,
            version=version,
            crs=crs,
            sort_by=sort_by,
            page_size=page_size,
            auth=_auth(bearer_env, basic_env, header_env, query_env),
            retry=RetryPolicy(retries, max_wait, timeout),
            replace=replace,
        )
    _print(report, show_log=show_log, as_json=as_json)


@ingest.command()
def rest(
    url: Annotated[str, typer.Argument(help="The first page's URL.")],
    table: TableName = None,
    records: Annotated[
        str | None, typer.Option(metavar="PATH", help="Where a reply has its list of records.")
    ] = None,
    keep_json: Annotated[
        list[str] | None, typer.Option(metavar="PATH", help="Keep this field whole, as JSON.")
    ] = None,
    header: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="A header that is no secret.")
    ] = None,
    paging: Annotated[
        str, _paging_option("auto, page, offset, cursor, link or none.", "STYLE")
    ] = "auto",
    page_param: Annotated[
        str | None, _paging_option("The parameter for the page, offset or cursor.", "NAME")
    ] = None,
    start: Annotated[int | None, _paging_option("The first page number or offset.", "N")] = None,
    page_size: Annotated[int | None, _paging_option("Records to ask for at a time.", "N")] = None,
    size_param: Annotated[str, _paging_option("The parameter for that size.", "NAME")] = "limit",
    next: Annotated[
        str | None, _paging_option("Where a reply has the next cursor or URL.", "PATH")
    ] = None,
    total: Annotated[
        str | None, _paging_option("Where a reply has the number of records.", "PATH")
    ] = None,
    stop_at_empty: Annotated[
        bool,
        typer.Option(
            "--stop-at-empty",
            help="End at the first empty page, though it offers another.",
            rich_help_panel=_PAGING,
        ),
    ] = False,
    bearer_env: Bearer = None,
    basic_env: Basic = None,
    header_env: HeaderSecrets = None,
    query_env: QuerySecrets = None,
    retries: Retries = 4,
    max_wait: MaxWait = 120,
    timeout: Timeout = 60,
    replace: Replace = False,
    show_log: ShowLog = False,
    home: Home = None,
    as_json: Json = False,
) -> None:
    """Load every page of a JSON API. Nested lists become child tables."""
    from ingest_jobs.web.client import RetryPolicy
    from ingest_jobs.web.rest import Paging

    with open_catalog(home) as catalog, progress_bar("Fetching pages"):
        report = catalog.connectors.rest(
            url,
            table=table,
            records=records,
            paging=Paging(
                paging, page_param, start, page_size, size_param, next, total, stop_at_empty
            ),
            keep_json=keep_json or (),
            headers=_pairs("--header", header),
            auth=_auth(bearer_env, basic_env, header_env, query_env),
            retry=RetryPolicy(retries, max_wait, timeout),
            replace=replace,
        )
    _print(report, show_log=show_log, as_json=as_json)


@ingest.command()
def sheet(
    link: Annotated[str, typer.Argument(help="The sheet's link or id.")],
    table: TableName = None,
    gid: Annotated[str | None, typer.Option(help="The tab, if the link does not name it.")] = None,
    all_text: Annotated[
        bool,
        typer.Option("--all-text", help="Load every column as text.", rich_help_panel=_READING),
    ] = False,
    header_row: Annotated[
        int | None, typer.Option(help="The header's row; 0 if none.", rich_help_panel=_READING)
    ] = None,
    decimal: Annotated[
        str | None, typer.Option(help="The decimal mark: . or ,", rich_help_panel=_READING)
    ] = None,
    date_order: Annotated[
        str | None,
        typer.Option(help="How to read 01/02/2026: dmy or mdy.", rich_help_panel=_READING),
    ] = None,
    ragged: Annotated[
        bool, typer.Option("--ragged", help="Accept overlong rows.", rich_help_panel=_READING)
    ] = False,
    bearer_env: Bearer = None,
    retries: Retries = 4,
    max_wait: MaxWait = 120,
    timeout: Timeout = 60,
    replace: Replace = False,
    home: Home = None,
    as_json: Json = False,
) -> None:
    """Load a tab of a Google Sheet."""
    from ingest_jobs.files import DateOrder, ReadOptions
    from ingest_jobs.web.client import RetryPolicy

    if date_order not in (None, *DateOrder):
        raise BadInput(f"--date-order takes {' or '.join(DateOrder)}.")
    order = DateOrder(date_order) if date_order else None
    options = ReadOptions(
        all_text=all_text, header_row=header_row, decimal=decimal, date_order=order, ragged=ragged
    )
    with open_catalog(home) as catalog:
        report = catalog.connectors.sheet(
            link,
            table=table,
            gid=gid,
            options=options,
            auth=_auth(bearer_env),
            retry=RetryPolicy(retries, max_wait, timeout),
            replace=replace,
        )
    print_load(report.entries, as_json=as_json, notes=report.notes)


def _auth(
    bearer: str | None,
    basic: str | None = None,
    headers: Sequence[str] | None = None,
    query: Sequence[str] | None = None,
) -> "Auth":
    from ingest_jobs.web.auth import Auth

    return Auth(bearer, basic, _pairs("--header-env", headers), _pairs("--query-env", query))


def _pairs(flag: str, assignments: Sequence[str] | None) -> dict[str, str]:
    pairs = [assignment.partition("=") for assignment in assignments or ()]
    if not all(name and equals for name, equals, _ in pairs):
        raise BadInput(f"{flag} takes a name, an equals sign and a value.")
    return {name: value for name, _, value in pairs}


def _print(report: "LoadReport", *, show_log: bool, as_json: bool) -> None:
    log = report.flattening_log
    print_load(report.entries, as_json=as_json, notes=report.notes, extra={"flatteningLog": log})
    if show_log and not as_json:
        fields = ("path", "table", "column", "type")
        print_table(fields, ([line[f] for f in fields] for line in log), title="Flattening log")
