"""Starts the web server, in this process or as several workers."""

import os
import socket
import ssl
from collections.abc import Callable, Collection
from contextlib import ExitStack, suppress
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
from catalog.model.errors import BadInput, LineageError, Refused, Unavailable
from catalog.model.kinds import NodeKind
from catalog.service.environment import is_remote
from catalog.service.notifying import sending_in_background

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
    certificate: Path | None = None,
    key: Path | None = None,
    mcp_write: bool = False,
) -> None:
    """Serve until interrupted. Several workers each open the store that the environment names."""
    exposure = Exposure.of(host, allowed_hosts, require_token=require_token)
    if is_remote(catalog.store):
        raise Refused("A server needs the store itself, not another server. Unset LINEAGE_URL.")
    # Read now, so that the operator sees a fault in the settings, and not a caller.
    if sign_in := catalog.config.sign_in:
        sign_in.client_secret()
    elif exposure.needs_token and not require_token:
        _refuse_without_a_token(catalog)
    _check_tls(certificate, key)
    configured = partial(
        uvicorn.Config,
        factory=True,
        workers=workers,
        log_config=log_config(log_level),
        access_log=False,
        server_header=False,
        ws="none",
        timeout_worker_healthcheck=60,  # A worker that is busy is not dead.
        ssl_certfile=certificate,
        ssl_keyfile=key,
    )
    with _listen(host, port) as listener, ExitStack() as stack:
        _warm_up(catalog)
        address = f"[{host}]" if ":" in host else host
        scheme = "https" if certificate else "http"
        url = f"{scheme}://{address}:{listener.getsockname()[1]}"
        stack.enter_context(sending_in_background(catalog, url))
        print(f"Serving on {url}/", flush=True)
        app_of = partial(create_app, timeout=timeout, exposure=exposure, mcp_write=mcp_write)
        if workers == 1:
            make_app = partial(app_of, catalog)
            with suppress(KeyboardInterrupt):
                uvicorn.Server(configured(make_app)).run([listener])
            return
        make_app = partial(_worker_app, app_of, catalog.home)
        with TemporaryDirectory(prefix="lineage-metrics-") as folder:
            os.environ[SHARED_FOLDER] = folder
            Multiprocess(configured(make_app), [listener]).run()


def _refuse_without_a_token(catalog: Catalog) -> None:
    if not any(token.active for token in catalog.tokens.all()):
        raise Refused(
            "Other machines could reach this server, so it needs authentication, and there is no "
            "token in use. Make one with `lineage token create NAME --role admin`, or pass "
            "--require-token to start now and let nobody in until then."
        )


def _worker_app(app_of: Callable[[Catalog], FastAPI], home: Path) -> FastAPI:
    return app_of(Catalog(home))


def _check_tls(certificate: Path | None, key: Path | None) -> None:
    if certificate is None:
        if key:
            raise BadInput("--key needs --cert")
        return
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key, password="")
    except OSError as error:
        raise BadInput(
            f"--cert and --key take a PEM certificate and its key, with no passphrase: {error}",
            file=certificate,
        ) from None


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
        for table in catalog.read(lambda view: view.reader.find(NodeKind.DATASET, limit=1)):
            execute(catalog, _WARM_UP, {"ref": table}, timeout=10)
