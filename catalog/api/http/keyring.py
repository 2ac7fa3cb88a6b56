"""The server's cache of tokens, so that a request costs no round trip to the store."""

import asyncio
from concurrent.futures import Future, ThreadPoolExecutor
from time import monotonic

from catalog.model.access import Token, hashed
from catalog.model.errors import IncompatibleFormat, LineageError, Unauthenticated, Unavailable
from catalog.service.tokens import TOKENS
from catalog.store.protocol import Store

FRESH_SECONDS = 1.0  # how long a revoked token can still get in
TIMEOUT_SECONDS = 30  # Neo4j holds readers back while it applies a large sync.
_SCRAPE_SECONDS = 3
_NEVER = float("-inf")


class Keyring:
    def __init__(self, store: Store, *, needs_token: bool) -> None:
        self._store = store
        self._needs_token = needs_token
        self._tokens: dict[str, Token] = {}
        self._read_at = _NEVER
        self._thread = ThreadPoolExecutor(1)
        self._reading: Future[None] | None = None

    async def identify(self, authorization: str | None) -> Token | None:
        """The caller's token, or None for a caller who needs none."""
        arrived = monotonic()
        await self._read_since(arrived - FRESH_SECONDS)
        if authorization is not None and _digest(authorization) not in self._tokens:
            await self._read_since(arrived)  # It may be brand new.
        return self._known(authorization)

    async def identify_or_use_cached(self, authorization: str | None) -> Token | None:
        """Falls back on the cached tokens if the store is down, so metrics outlast an outage."""
        try:
            return await asyncio.wait_for(self.identify(authorization), _SCRAPE_SECONDS)
        except (Unavailable, TimeoutError):
            if self._read_at == _NEVER:
                raise Unavailable("The tokens have not been read yet.") from None
            return self._known(authorization)

    def _known(self, authorization: str | None) -> Token | None:
        if authorization is None:
            if self._needs_token:
                raise Unauthenticated(
                    "This server needs a token: send `Authorization: Bearer TOKEN`, or set "
                    "LINEAGE_TOKEN. Its operator makes one with `lineage token create`."
                )
            return None
        token = self._tokens.get(_digest(authorization))
        if token is None or not token.active:
            raise Unauthenticated("This token is unknown, revoked or expired.")
        return token

    async def _read_since(self, moment: float) -> None:
        """Requests share one read at a time, however many of them bring unknown tokens."""
        while self._read_at < moment:
            if self._reading is None or self._reading.done():
                self._reading = self._thread.submit(self._read)
            reading = asyncio.shield(asyncio.wrap_future(self._reading))
            try:
                await asyncio.wait_for(reading, TIMEOUT_SECONDS)
            except IncompatibleFormat:
                raise
            except (LineageError, TimeoutError) as error:
                # With no word on what is revoked, nobody gets in.
                raise Unavailable(f"The tokens cannot be read: {error!r}") from error

    def _read(self) -> None:
        started = monotonic()
        self._tokens = self._store.read(TOKENS.scan, TIMEOUT_SECONDS)
        self._needs_token |= bool(self._tokens)
        self._read_at = started


def _digest(authorization: str) -> str:
    scheme, _, secret = authorization.partition(" ")
    return hashed(secret.strip()) if scheme.lower() == "bearer" else ""
