"""`serve` and `query`."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from msgspec import DecodeError, json

from catalog.cli.app import ASK, OPERATE, app
from catalog.cli.console import Home, Json, open_catalog, print_json
from catalog.model.errors import BadInput

Host = Annotated[str, typer.Option(help="The address to listen on.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="The port; 0 picks a free one.")]


class LogLevel(StrEnum):
    DEBUG = "debug"
    INFO = "info"
    WARNING = "warning"


@app.command(rich_help_panel=OPERATE)
def serve(
    host: Host = "127.0.0.1",
    port: Port = 8000,
    workers: Annotated[int, typer.Option(min=1, max=64, help="How many processes answer.")] = 1,
    timeout: Annotated[float, typer.Option(min=0.001, help="Seconds allowed for a query.")] = 30,
    allow_host: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A name by which a proxy reaches it. May be repeated."),
    ] = None,
    require_token: Annotated[
        bool, typer.Option("--require-token", help="Ask for a token even before one is made.")
    ] = False,
    cert: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="Serve https with this PEM certificate."),
    ] = None,
    key: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="Its key, if that is in a file of its own."),
    ] = None,
    mcp_write: Annotated[
        bool, typer.Option("--mcp-write", help="Let a steward's assistant write through /mcp.")
    ] = False,
    log_level: Annotated[
        LogLevel | None,
        typer.Option(help="`info` logs each request, and is the default except on a terminal."),
    ] = None,
    home: Home = None,
) -> None:
    """Serve the map at /, GraphQL at /graphql and MCP at /mcp."""
    from catalog.api import serve as server

    with open_catalog(home) as catalog:
        server.serve(
            catalog,
            host,
            port,
            workers=workers,
            timeout=timeout,
            allowed_hosts=allow_host or (),
            require_token=require_token,
            certificate=cert,
            key=key,
            mcp_write=mcp_write,
            log_level=log_level or (LogLevel.WARNING if sys.stderr.isatty() else LogLevel.INFO),
        )


@app.command(rich_help_panel=ASK)
def query(
    graphql: Annotated[str, typer.Argument(help="A GraphQL query; - reads it from the input.")],
    variables: Annotated[str, typer.Option(metavar="JSON", help="The query's variables.")] = "{}",
    _: Json = True,
    home: Home = None,
) -> None:
    """Run a GraphQL query, with no server."""
    from catalog.api.execute import execute

    try:
        values = json.decode(variables, type=dict[str, Any])
    except DecodeError as error:
        raise BadInput(f"--variables takes a JSON object: {error}") from None
    with open_catalog(home) as catalog:
        response = execute(catalog, sys.stdin.read() if graphql == "-" else graphql, values)
    print_json(response)
    if "errors" in response:
        raise typer.Exit(2)
