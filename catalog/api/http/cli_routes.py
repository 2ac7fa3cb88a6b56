"""The endpoints through which the command line works when it has `LINEAGE_URL`."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from msgspec import Raw, json
from msgspec.structs import replace

from catalog import Catalog
from catalog.api.http.bodies import decoded
from catalog.api.http.replies import reply, visit_of
from catalog.model.access import ONLY_STEWARDS, Token
from catalog.model.errors import AnswerTooLarge, BadInput, Forbidden
from catalog.operations.syncs import NoteFailure, Sync
from catalog.operations.writes import Forget, MarkStale, Resolve
from catalog.remote.calls import PREFIX, SIGNATURES, Calls, Results
from catalog.remote.uploads import Upload
from catalog.service.events import receive
from catalog.service.tokens import TOKENS
from catalog.sources.openlineage.reader import parse_events
from catalog.store.deadline import Deadline
from catalog.store.protocol import FORMAT, Reader

Authored = TypeVar("Authored", MarkStale, Resolve)
Endpoint = Callable[[bytes, Token | None], object]

MAX_RESULT_BYTES = 256 << 20
_TOKENS_LOW, _TOKENS_HIGH = f"{TOKENS.name}\t", f"{TOKENS.name}\n"


class CliEndpoints:
    """Each takes a body and the caller's token, which is None on a server that asks for none."""

    NAMES = ("read", "mark", "resolve", "sync", "events", "forget", "failure")

    def __init__(self, catalog: Catalog, timeout: float) -> None:
        self._catalog = catalog
        self._store = catalog.store
        self._timeout = timeout

    def router(self) -> APIRouter:
        router = APIRouter(prefix=PREFIX)
        for name in self.NAMES:
            router.add_api_route(f"/{name}", _handler(getattr(self, name)), methods=["POST"])
        return router

    def read(self, body: bytes, _: Token | None) -> object:
        calls = [_checked(method, raw) for method, raw in decoded(body, Calls).calls]
        deadline = Deadline(self._timeout)
        return self._store.read(
            lambda reader: Results(FORMAT, reader.state, list(_results(reader, calls, deadline))),
            self._timeout,
        )

    def mark(self, body: bytes, token: Token | None) -> object:
        return self._store.write(_signed(decoded(body, MarkStale), token))

    def resolve(self, body: bytes, token: Token | None) -> object:
        return self._store.write(_signed(decoded(body, Resolve), token))

    def sync(self, body: bytes, token: Token | None) -> object:
        upload = decoded(body, Upload)
        check_source(token, upload.source)
        return self._store.write(Sync(upload.request(by_steward=token is None or token.may_mark)))

    def events(self, body: bytes, token: Token | None) -> object:
        events = parse_events(body)
        for source in sorted({event.source for event in events}):
            check_source(token, source)
        return receive(self._store, self._catalog.config, events)

    def forget(self, body: bytes, token: Token | None) -> object:
        change = decoded(body, Forget)
        check_source(token, change.source)
        return self._store.write(replace(change, by_steward=token is None or token.may_mark))

    def failure(self, body: bytes, token: Token | None) -> None:
        change = decoded(body, NoteFailure)
        check_source(token, change.source)
        self._store.write(change)


def check_source(token: Token | None, source: str) -> None:
    if token is not None:
        token.check_source(source)


def _handler(endpoint: Endpoint) -> Callable[[Request], Any]:
    async def handle(request: Request) -> Response:
        body, token = await request.body(), visit_of(request.scope).token
        return await run_in_threadpool(lambda: reply(endpoint(body, token)))

    return handle


def _signed(change: Authored, token: Token | None) -> Authored:
    if token is None:
        return change
    if not token.may_mark:
        raise Forbidden(ONLY_STEWARDS)
    return replace(change, by=token.name)


def _checked(method: str, raw: Raw) -> tuple[str, tuple[Any, ...]]:
    if method not in SIGNATURES:
        raise BadInput(f"a store has no call named {method[:80]!r}")
    arguments = decoded(bytes(raw), SIGNATURES[method].arguments)
    if _touches_tokens(method, arguments):
        raise Forbidden("Tokens cannot be read through a server. Use the store, not LINEAGE_URL.")
    return method, arguments


def _touches_tokens(method: str, arguments: tuple[Any, ...]) -> bool:
    if method == "records":
        return any(_TOKENS_LOW <= key < _TOKENS_HIGH for key in arguments[0])
    return method == "scan" and arguments[0] < _TOKENS_HIGH and arguments[1] > _TOKENS_LOW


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
