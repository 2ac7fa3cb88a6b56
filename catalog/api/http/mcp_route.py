"""`/mcp`, behind the same gate as every other route."""

import asyncio
from dataclasses import dataclass
from functools import partial
from importlib import import_module

from starlette.types import Receive, Scope, Send

from catalog.api.http.replies import public_message, visit_of
from catalog.service.session import Session


@dataclass
class McpEndpoint:
    session: Session
    write: bool
    timeout: float

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # The SDK takes a second to import, which only a server that is asked should pay.
        await asyncio.to_thread(import_module, "catalog.mcp.server")
        from catalog.mcp.server import build_server, serve_request

        visit = visit_of(scope)
        server = build_server(
            self.session,
            write=self.write,
            token=visit.token,
            timeout=self.timeout,
            worded=partial(public_message, visit),
        )
        await serve_request(server, scope, receive, send)
