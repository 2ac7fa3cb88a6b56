"""The web application."""

import asyncio
from collections.abc import Awaitable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

from fastapi import FastAPI, Request, Response
from msgspec import Struct
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.routing import Route

from catalog import Catalog
from catalog.api.execute import execute
from catalog.api.failures import failure
from catalog.api.http.bodies import decoded
from catalog.api.http.cli_routes import CliEndpoints, check_source
from catalog.api.http.exposure import Exposure
from catalog.api.http.gate import CALLBACK, SIGN_IN, SIGN_OUT, Gate
from catalog.api.http.keyring import Keyring
from catalog.api.http.mcp_route import McpEndpoint
from catalog.api.http.metrics import Metrics
from catalog.api.http.recorder import Recorder
from catalog.api.http.replies import graphql_reply, refusal, reply, visit_of
from catalog.api.http.sessions import Sessions
from catalog.api.http.turns import Turns
from catalog.api.openlineage import openlineage_routes
from catalog.model.errors import LineageError, TimedOut
from catalog.remote.calls import PREFIX
from catalog.service.events import Receiver
from catalog.web.routes import router as map_router

T = TypeVar("T")

DEFAULT_TIMEOUT_SECONDS = 30.0

_READY_SECONDS = 3.0
_GRACE_SECONDS = 1.0
_ROUTES = ["/", "/static", "/graphql", "/api/v1/lineage", "/healthz", "/readyz", "/metrics"]
_ROUTES += ["/api/v1/lineage/batch", "/mcp", SIGN_IN, CALLBACK, SIGN_OUT]


class Extensions(Struct, rename="camel"):
    as_of: str | None = None


class GraphQLRequest(Struct, rename="camel"):
    query: str
    variables: dict[str, Any] | None = None
    operation_name: str | None = None
    extensions: Extensions | None = None


def create_app(
    catalog: Catalog,
    *,
    timeout: float = DEFAULT_TIMEOUT_SECONDS,
    exposure: Exposure | None = None,
    mcp_write: bool = False,
) -> FastAPI:
    exposure = exposure or Exposure()
    metrics = Metrics(catalog)
    # Probes have a thread of their own, so that they neither wait for queries nor pile up.
    queries, probes = Turns(), ThreadPoolExecutor(1)
    # FastAPI's own documentation pages load from a CDN, so they are off.
    app = FastAPI(title="lineage", openapi_url=None, redirect_slashes=False)

    async def graphql(request: Request) -> Response:
        asked, token = decoded(await request.body(), GraphQLRequest), visit_of(request.scope).token
        work = partial(
            execute,
            catalog,
            asked.query,
            asked.variables,
            asked.operation_name,
            token=token,
            timeout=timeout,
            limited=True,
            at=asked.extensions.as_of if asked.extensions else None,
        )
        try:
            return graphql_reply(request.scope, await _within(timeout, queries.run(work)))
        except TimedOut as error:
            return graphql_reply(request.scope, failure(error))

    async def alive(_: Request) -> Response:
        return reply({"status": "ok"})

    async def ready(_: Request) -> Response:
        ask = partial(catalog.read, lambda view: view.revision, _READY_SECONDS)
        asking = asyncio.wrap_future(probes.submit(ask))
        try:
            return reply({"status": "ok", "revision": await _within(_READY_SECONDS, asking)})
        except LineageError as error:
            return reply({"status": "unavailable", "code": error.code}, 503)

    def scrape(_: Request) -> Response:
        return Response(metrics.exposition(), media_type=CONTENT_TYPE_LATEST)

    @app.exception_handler(LineageError)
    async def refuse(request: Request, error: LineageError) -> Response:
        return refusal(request.scope, error)

    app.add_route("/graphql", graphql, ["POST"])
    app.router.routes.append(
        Route("/mcp", McpEndpoint(catalog, mcp_write, timeout), methods=["POST"])
    )
    app.add_route("/healthz", alive)
    app.add_route("/readyz", ready)
    app.add_route("/metrics", scrape)
    receiver = Receiver(catalog)
    app.router.routes += openlineage_routes(receiver, _authorize)
    endpoints = CliEndpoints(catalog, receiver, timeout)
    app.include_router(endpoints.router())
    app.include_router(map_router)
    sessions = None
    if (sign_in := catalog.config.sign_in) and (url := catalog.config.url):
        from catalog.api.http.sign_in import SignInFlow

        exposure, sessions = exposure.known_as(url), Sessions(catalog.store, sign_in, url)
        app.include_router(SignInFlow(sign_in, url, sessions).router())
    keyring = Keyring(catalog.store, needs_token=exposure.needs_token)
    app.add_middleware(Gate, exposure, keyring, sessions)
    app.add_middleware(Recorder, metrics, [*_ROUTES, *(f"{PREFIX}/{n}" for n in endpoints.routes)])
    return app


def _authorize(request: Request, source: str) -> None:
    check_source(visit_of(request.scope).token, source)


async def _within(seconds: float, work: Awaitable[T]) -> T:
    """An outer timeout for a full queue or a hung store. The work has its own time limit too."""
    try:
        async with asyncio.timeout(seconds + _GRACE_SECONDS):
            return await work
    except TimeoutError:
        raise TimedOut(seconds) from None
