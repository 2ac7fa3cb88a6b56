"""Sessions as the browser holds them, in a cookie, and the server's cache of them."""

import asyncio
from time import monotonic
from typing import Literal

from starlette.requests import HTTPConnection
from starlette.responses import Response

from catalog.api.http.keyring import FRESH_SECONDS, TIMEOUT_SECONDS
from catalog.model.access import Token, hashed
from catalog.model.errors import Unauthenticated
from catalog.service import sign_ins
from catalog.service.config import SignInConfig
from catalog.service.sign_ins import SIGN_INS, SignIn
from catalog.store.protocol import Reader, Store, Write

SESSION = "session"


class Cookies:
    """No script reads these. With TLS, the prefix keeps sibling hosts from setting them."""

    def __init__(self, url: str) -> None:
        self._secure = url.startswith("https://")
        self._prefix = "__Host-lineage-" if self._secure else "lineage-"

    def get(self, request: HTTPConnection, name: str) -> str | None:
        return request.cookies.get(self._prefix + name)

    def set(
        self,
        response: Response,
        name: str,
        value: str,
        seconds: float,
        same_site: Literal["strict", "lax"] = "strict",
    ) -> None:
        response.set_cookie(
            self._prefix + name,
            value,
            int(seconds),
            secure=self._secure,
            httponly=True,
            samesite=same_site,
        )

    def remove(self, response: Response, name: str) -> None:
        self.set(response, name, "", 0)


class Sessions:
    def __init__(self, store: Store, config: SignInConfig, url: str) -> None:
        self.cookies = Cookies(url)
        self._store = store
        self._config = config
        self._recent: dict[str, SignIn] = {}
        self._recent_since = monotonic()

    async def identify(self, secret: str) -> Token:
        """The person as a token, with the role that their groups have now."""
        found = await self._find(hashed(secret))
        role = found and self._config.role_of(found.groups)
        if not (found and role and (token := found.as_token(role)).active):
            raise Unauthenticated("This session has ended. Sign in again.")
        return token

    async def start(self, response: Response, name: str, groups: set[str], nonce: str) -> None:
        lifetime = self._config.lifetime
        secret = await asyncio.to_thread(sign_ins.start, self._store, name, groups, nonce, lifetime)
        self.cookies.set(response, SESSION, secret, lifetime.total_seconds())

    async def end(self, response: Response, session_id: str) -> None:
        def plan(reader: Reader) -> tuple[Write, object]:
            return (write := Write(counted=False)), sign_ins.end(reader, write, session_id)

        await asyncio.to_thread(self._store.write, plan)
        self._recent = {}
        self.cookies.remove(response, SESSION)

    async def _find(self, digest: str) -> SignIn | None:
        if monotonic() - self._recent_since > FRESH_SECONDS:
            self._recent, self._recent_since = {}, monotonic()
        recent = self._recent  # A slow read must not fill a later cache.
        if digest not in recent:
            recent |= await asyncio.to_thread(
                self._store.read, lambda reader: SIGN_INS.get(reader, [digest]), TIMEOUT_SECONDS
            )
        return recent.get(digest)
