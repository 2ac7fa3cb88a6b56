"""`mcp`."""

from typing import Annotated

import typer

from catalog.cli.app import OPERATE, app
from catalog.cli.console import Home, open_session


@app.command(rich_help_panel=OPERATE)
def mcp(
    write: Annotated[
        bool, typer.Option("--write", help="Also let it mark, correct, rename and so on.")
    ] = False,
    home: Home = None,
) -> None:
    """Serve the catalog to an assistant, by the Model Context Protocol on standard input."""
    import asyncio

    from catalog.mcp.server import build_server, serve_stdio

    with open_session(home) as session:
        asyncio.run(serve_stdio(build_server(session, write=write)))
