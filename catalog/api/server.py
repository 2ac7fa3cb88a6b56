"""The web application."""

from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from msgspec import DecodeError, Struct, json

from catalog import Catalog
from catalog.api.execute import execute, failure
from catalog.model.errors import BadInput, LineageError

DEFAULT_TIMEOUT_SECONDS = 30.0


class GraphQLRequest(Struct, rename="camel"):
    query: str
    variables: dict[str, Any] | None = None
    operation_name: str | None = None


def create_app(catalog: Catalog, *, timeout: float = DEFAULT_TIMEOUT_SECONDS) -> FastAPI:
    # FastAPI's own documentation pages load from a CDN, so they are off.
    app = FastAPI(title="lineage", openapi_url=None)

    @app.post("/graphql")
    async def graphql(request: Request) -> Response:
        try:
            if request.headers.get("content-type", "").partition(";")[0] != "application/json":
                raise DecodeError("the Content-Type must be application/json")
            asked = json.decode(await request.body(), type=GraphQLRequest)
        except DecodeError as error:
            return _json(failure(BadInput(f"not a GraphQL request: {error}")), 400)
        answer = await run_in_threadpool(
            execute, catalog, asked.query, asked.variables, asked.operation_name, timeout=timeout
        )
        return _json(answer)

    @app.get("/healthz")
    async def alive() -> Response:
        return _json({"status": "ok"})

    @app.get("/readyz")
    def ready() -> Response:
        try:
            return _json({"status": "ok", "revision": catalog.revision})
        except LineageError as error:
            return _json({"status": "unavailable", "code": error.code}, 503)

    return app


def _json(body: object, status: int = 200) -> Response:
    return Response(json.encode(body), status, media_type="application/json")
