"""Starts the web server, in this process or as several workers."""

import os
import socket
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import uvicorn
from fastapi import FastAPI
from uvicorn.supervisors import Multiprocess

from catalog import Catalog
from catalog.api.execute import execute
from catalog.api.http.exposure import Exposure
from catalog.api.http.logs import log_config
from catalog.api.http.metrics import SHARED_FOLDER
from catalog.api.server import DEFAULT_TIMEOUT_SECONDS, create_app
from catalog.model.errors import LineageError, Refused, Unavailable
from catalog.model.kinds import NodeKind
from catalog.service.environment import is_remote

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


def serve(
    catalog: Catalog,
    host: str = "127.0.0.1",
    port: int = 8000,
    *,
    workers: int = 1,
    timeout: float = DEFAULT_TIMEOUT_SECONDS,
    allowed_hosts: Collection[str] = (),
    require_token: bool = False,
    log_level: str = "warning",
) -> None:
    """Serve until interrupted. Several workers each open the store that the environment names."""
    exposure = Exposure.of(host, allowed_hosts, require_token=require_token)
    if is_remote(catalog.store):
        raise Refused("A server needs the store itself, not another server. Unset LINEAGE_URL.")
    if exposure.needs_token and not require_token:
        _refuse_without_a_token(catalog)
    _read_config(catalog)
    with _listen(host, port) as listener:
        _warm_up(catalog)
        address = f"[{host}]" if ":" in host else host
        print(f"Serving on http://{address}:{listener.getsockname()[1]}/", flush=True)
        if workers == 1:
            make_app = partial(create_app, catalog, timeout=timeout, exposure=exposure)
            with suppress(KeyboardInterrupt):
                uvicorn.Server(_config(make_app, workers, log_level)).run([listener])
            return
        make_app = partial(_worker_app, catalog.home, timeout, exposure)
        with TemporaryDirectory(prefix="lineage-metrics-") as folder:
            os.environ[SHARED_FOLDER] = folder
            Multiprocess(_config(make_app, workers, log_level), [listener]).run()


def _refuse_without_a_token(catalog: Catalog) -> None:
    if not any(token.active for token in catalog.tokens.all()):
        raise Refused(
            "Other machines could reach this server, so it needs authentication, and there is no "
            "token in use. Make one with `lineage token create NAME --role admin`, or pass "
            "--require-token to start now and let nobody in until then."
        )


def _worker_app(home: Path, timeout: float, exposure: Exposure) -> FastAPI:
    catalog = Catalog(home)
    _read_config(catalog)
    return create_app(catalog, timeout=timeout, exposure=exposure)


def _read_config(catalog: Catalog) -> None:
    """Reads it at start-up, so that the operator sees a fault in lineage.yaml, not a caller."""
    _ = catalog.config


def _config(make_app: Callable[[], FastAPI], workers: int, log_level: str) -> uvicorn.Config:
    return uvicorn.Config(
        make_app,
        factory=True,
        workers=workers,
        log_config=log_config(log_level),
        access_log=False,
        server_header=False,
        ws="none",
        timeout_worker_healthcheck=60,  # A worker that is busy is not dead.
    )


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
