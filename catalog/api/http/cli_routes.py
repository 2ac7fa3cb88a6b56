"""The endpoints through which the command line works when it has `LINEAGE_URL`."""

from collections.abc import Callable, Iterator
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from msgspec import Raw, json
from msgspec.structs import asdict

from catalog import Catalog
from catalog.api.http.bodies import decoded
from catalog.api.http.replies import reply, visit_of
from catalog.model.access import Token
from catalog.model.errors import AnswerTooLarge, BadInput, Forbidden
from catalog.operations.registry import Operation, all_operations
from catalog.operations.syncs import NoteFailure, Sync
from catalog.remote.calls import PREFIX, SIGNATURES, Calls, Results
from catalog.remote.uploads import Upload
from catalog.service.events import Receiver
from catalog.sources.openlineage.reader import parse_events
from catalog.store.collections import is_readable
from catalog.store.deadline import Deadline
from catalog.store.protocol import FORMAT, Reader

Endpoint = Callable[[bytes, Token | None], object]

MAX_RESULT_BYTES = 256 << 20


class CliEndpoints:
    """The command line's endpoints. Each takes a body and a token, None if none is needed."""

    def __init__(self, catalog: Catalog, receiver: Receiver, timeout: float) -> None:
        self._receiver = receiver
        self._catalog = catalog
        self._store = catalog.store
        self._timeout = timeout
        own = (self.read, self.sync, self.events, self.failure, self.token)
        self.routes: dict[str, Endpoint] = {each.__name__: each for each in own}
        for operation in all_operations().values():
            if operation.runs_on_server and not operation.local:
                self.routes[operation.route] = self._endpoint_of(operation)

    def router(self) -> APIRouter:
        router = APIRouter(prefix=PREFIX)
        for name, endpoint in self.routes.items():
            router.add_api_route(f"/{name}", _handler(endpoint), methods=["POST"])
        return router

    def read(self, body: bytes, _: Token | None) -> object:
        calls = [_checked(method, raw) for method, raw in decoded(body, Calls).calls]
        deadline = Deadline(self._timeout)
        return self._store.read(
            lambda reader: Results(FORMAT, reader.state, list(_results(reader, calls, deadline))),
            self._timeout,
        )

    def sync(self, body: bytes, token: Token | None) -> object:
        upload = decoded(body, Upload)
        check_source(token, upload.source)
        return self._store.write(Sync(upload.request(by_steward=token is None or token.may_mark)))

    def events(self, body: bytes, token: Token | None) -> object:
        events = parse_events(body)
        for source in sorted({event.source for event in events}):
            check_source(token, source)
        return self._receiver.receive(events)

    def failure(self, body: bytes, token: Token | None) -> None:
        change = decoded(body, NoteFailure)
        check_source(token, change.source)
        self._store.write(change)

    def token(self, _: bytes, token: Token | None) -> Token | None:
        """The caller's own."""
        return token

    def _endpoint_of(self, operation: Operation[..., Any]) -> Endpoint:
        def endpoint(body: bytes, token: Token | None) -> object:
            arguments = asdict(decoded(body, operation.message))
            return self._catalog.perform(operation, operation.authorized(token, arguments))

        return endpoint


def check_source(token: Token | None, source: str) -> None:
    if token is not None:
        token.check_source(source)


def _handler(endpoint: Endpoint) -> Callable[[Request], Any]:
    async def handle(request: Request) -> Response:
        body, token = await request.body(), visit_of(request.scope).token
        return await run_in_threadpool(lambda: reply(endpoint(body, token)))

    return handle


def _checked(method: str, raw: Raw) -> tuple[str, tuple[Any, ...]]:
    if method not in SIGNATURES:
        raise BadInput(f"a store has no call named {method[:80]!r}")
    arguments = decoded(bytes(raw), SIGNATURES[method].arguments)
    if _reads_private(method, arguments):
        raise Forbidden("Those records are private to the server. Use the store, not LINEAGE_URL.")
    return method, arguments


def _reads_private(method: str, arguments: tuple[Any, ...]) -> bool:
    if method == "records":
        return not all(map(is_readable, arguments[0]))
    return method == "scan" and not is_readable(*arguments[:2])


def _results(
    reader: Reader, calls: list[tuple[str, tuple[Any, ...]]], deadline: Deadline
) -> Iterator[Raw]:
    size = 0
    for method, arguments in calls:
        deadline.remaining()
        result = getattr(reader, method)(*arguments)
        encoded = json.encode(list(result.values()) if method == "edges_at" else result)
        if (size := size + len(encoded)) > MAX_RESULT_BYTES:
            raise AnswerTooLarge(f"The answer is over the limit of {MAX_RESULT_BYTES >> 20} MiB.")
        yield Raw(encoded)
