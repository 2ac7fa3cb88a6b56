"""The store behind `LINEAGE_URL`. Questions run here, and changes are planned by the server."""

from collections.abc import Callable
from typing import TypeVar, cast

from catalog.model.access import Token
from catalog.model.errors import Refused, Unavailable
from catalog.operations.registry import Arguments, Operation
from catalog.remote.client import Client
from catalog.remote.reader import Call, RemoteReader
from catalog.store.deadline import Deadline
from catalog.store.protocol import Reader, Write
from ingest_jobs.user import current_user

T = TypeVar("T")

_ATTEMPTS = 12


class RemoteStore:
    remote = True

    def __init__(self, url: str, token: str | None = None, *, allow_http: bool = False) -> None:
        self.client = Client(url, token, allow_http=allow_http)

    def read(self, question: Callable[[Reader], T], timeout: float | None = None) -> T:
        return self._read(question, Deadline(timeout))

    def write(self, plan: Callable[[Reader], tuple[Write, T]]) -> T:
        from catalog.remote.sending import send  # A question needs none of this.

        return cast(T, send(self, self.client, plan))

    def perform(self, operation: Operation[..., T], arguments: Arguments) -> T:
        """Has the server run an operation. A server with tokens replaces the author."""
        if operation.local:
            raise Refused(f"`{operation.name}` takes a path or a URL; run it without LINEAGE_URL.")
        author = {operation.author: current_user()} if operation.author else {}
        message = author | operation.checked(arguments)
        return cast(T, self.client.post(operation.route, message, operation.whole_result))

    def token(self) -> Token | None:
        """Ours, as the server knows it. None if it asks for none."""
        return self.client.post("token", {}, cast(type[Token | None], Token | None))

    def close(self) -> None:
        self.client.close()

    def _read(self, question: Callable[[Reader], T], deadline: Deadline) -> T:
        """An optimistic read: the server is stateless, so a write can land between two requests.

        The next attempt then sends all of the question's calls as one request, which no write can
        split. So steady writes starve only a question whose calls they keep changing.
        """
        expected: list[Call] = []
        for _ in range(_ATTEMPTS):
            reader = RemoteReader(self.client, expected, deadline)
            try:
                answer = question(reader)
            except Exception:
                if not reader.overtaken:  # A mix of two states can fail in any way.
                    raise
            else:
                if not reader.overtaken:
                    return answer
            expected = list(reader.made)
        raise Unavailable(
            f"What this question reads changed during each of {_ATTEMPTS} attempts, so there is "
            "no answer from one revision. Try again, or send it to the server as GraphQL."
        )
