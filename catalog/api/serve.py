"""Starts the web server."""

import socket
from contextlib import suppress

import uvicorn

from catalog import Catalog
from catalog.api.execute import execute
from catalog.api.server import create_app
from catalog.model.errors import LineageError, Unavailable
from catalog.model.kinds import NodeKind

# Neo4j takes up to a second to plan a statement the first time that it sees it.
_WARM_UP = """
    query ($ref: String!) {
      impact(ref: $ref) { ...answer }
      origins(ref: $ref) { ...answer }
    }
    fragment answer on Lineage {
      hits(first: 1) { nodes { path { kind } node { name owners { role } } } }
      gaps { code }
    }
"""


def serve(catalog: Catalog, host: str = "127.0.0.1", port: int = 8000) -> None:
    """Serve until interrupted."""
    with _listen(host, port) as listener:
        _warm_up(catalog)
        address = f"[{host}]" if ":" in host else host
        print(f"Serving on http://{address}:{listener.getsockname()[1]}/", flush=True)
        server = uvicorn.Server(uvicorn.Config(create_app(catalog), log_level="warning"))
        with suppress(KeyboardInterrupt):
            server.run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except (OSError, OverflowError) as error:
        raise Unavailable(
            f"Cannot listen on {host}:{port}: {error}. Try another --port."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _warm_up(catalog: Catalog) -> None:
    with suppress(LineageError):  # The store may come up later; /readyz tells.
        for table in catalog.search("", kinds=[NodeKind.DATASET], first=1).items:
            execute(catalog, _WARM_UP, {"ref": table.id}, timeout=10)
