"""Sign-in with OpenID Connect: the code flow with PKCE, and sign-out."""

import logging
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from authlib.common.errors import AuthlibBaseError
from authlib.integrations.starlette_client import OAuth
from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse, RedirectResponse
from httpx2 import HTTPError
from msgspec import Struct, json

from catalog.api.http.gate import CALLBACK, SIGN_IN, SIGN_OUT
from catalog.api.http.replies import reply, visit_of
from catalog.api.http.sessions import Sessions
from catalog.model import ids
from catalog.model.errors import Forbidden, LineageError, Unauthenticated
from catalog.service.config import SignInConfig

log = logging.getLogger(__name__)

_PENDING_SECONDS = 600
_MAX_VIEW_LENGTH = 2000  # A cookie holds 4 kB.
_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}


class _Pending(Struct, array_like=True):
    """What binds the provider's answer to the browser that asked. It waits in a cookie."""

    nonce: str
    verifier: str
    view: str  # the part of the map's address after the #


class SignInFlow:
    def __init__(self, config: SignInConfig, url: str, sessions: Sessions) -> None:
        self._config = config
        self._url = url
        self._sessions = sessions
        self._provider = OAuth().register(
            "provider",
            client_id=config.client_id,
            client_secret=config.client_secret(),
            server_metadata_url=f"{config.issuer}/.well-known/openid-configuration",
            client_kwargs={
                "scope": " ".join(dict.fromkeys(["openid", *config.scopes])),
                "code_challenge_method": "S256",
                "timeout": 10,
            },
        )

    def router(self) -> APIRouter:
        router = APIRouter()
        router.add_api_route(SIGN_IN, self._step)
        router.add_api_route(CALLBACK, self._step)
        router.add_api_route(SIGN_OUT, self._sign_out, methods=["POST"])
        return router

    async def _step(self, request: Request) -> Response:
        """A person reads these failures, so they are plain text and not JSON."""
        try:
            return await (self._begin if request.scope["path"] == SIGN_IN else self._end)(request)
        except (Unauthenticated, Forbidden) as error:
            status, cause = 403, str(error)
        except (AuthlibBaseError, HTTPError, LineageError, ValueError) as error:
            log.warning("A sign-in failed: %r", error)
            status = 403 if isinstance(error, AuthlibBaseError) else 503
            cause = "The sign-in could not be completed. The server's log has the details."
        return PlainTextResponse(f"{cause}\n\nStart again at {self._url}/\n", status, _HEADERS)

    async def _begin(self, request: Request) -> Response:
        asked = await self._provider.create_authorization_url(self._url + CALLBACK)
        view = quote(request.query_params.get("view", ""), safe="/?&=%+:,@")
        view = view if len(view) <= _MAX_VIEW_LENGTH else ""
        pending = json.encode(_Pending(asked["nonce"], asked["code_verifier"], view))
        response = RedirectResponse(asked["url"], 303, _HEADERS)
        # Named by its state, so that two tabs can sign in at once.
        name, value = f"pending-{asked['state']}", urlsafe_b64encode(pending).decode()
        self._sessions.cookies.set(response, name, value, _PENDING_SECONDS, "lax")
        return response

    async def _end(self, request: Request) -> Response:
        cookies, given = self._sessions.cookies, request.query_params
        name = f"pending-{given.get('state')}"
        if not (cookie := cookies.get(request, name)):
            raise Unauthenticated("This sign-in has expired, or did not start in this browser.")
        if "code" not in given:
            log.warning("The provider refused a sign-in: %r", given.get("error", "")[:100])
            raise Unauthenticated("The identity provider did not sign you in.")
        pending = json.decode(urlsafe_b64decode(cookie), type=_Pending)
        person, groups = self._person(await self._claims(given["code"], pending))
        response = RedirectResponse(f"{self._url}/#{pending.view}", 303, _HEADERS)
        await self._sessions.start(response, person, groups, pending.nonce)
        cookies.remove(response, name)
        return response

    async def _claims(self, code: str, pending: _Pending) -> Mapping[str, Any]:
        token = await self._provider.fetch_access_token(
            self._url + CALLBACK, code=code, code_verifier=pending.verifier
        )
        claims = token["userinfo"] = await self._provider.parse_id_token(token, pending.nonce)
        if not claims or claims.get("nonce") != pending.nonce:
            raise Unauthenticated("The identity provider sent no ID token for this sign-in.")
        wanted = self._config.email_claim, self._config.groups_claim
        is_whole = all(_claim(claims, each) is not None for each in wanted)
        if is_whole or "userinfo_endpoint" not in self._provider.server_metadata:
            return dict(claims)
        return {**await self._provider.userinfo(token=token), **claims}

    def _person(self, claims: Mapping[str, Any]) -> tuple[str, set[str]]:
        """Their address, which makes them the catalog's User, and their groups that have a role."""
        config = self._config
        email, groups = _claim(claims, config.email_claim), _claim(claims, config.groups_claim)
        if not (isinstance(email, str) and email.isprintable() and ids.is_email(email)):
            raise Forbidden(f"The provider gave no email address in `{config.email_claim}`.")
        if config.email_claim == "email" and claims.get("email_verified") in (False, "false"):
            raise Forbidden(f"The provider has not verified that {email} is yours.")
        if groups is None:
            raise Forbidden(f"The provider gave no groups in `{config.groups_claim}` for {email}.")
        listed = map(str, groups if isinstance(groups, list) else [groups])
        if not (mapped := {each for each in listed if config.role_of([each])}):
            raise Forbidden(f"{email} is in no group that has access to this catalog.")
        return email.lower(), mapped

    async def _sign_out(self, request: Request) -> Response:
        response, token = reply({}), visit_of(request.scope).token
        await self._sessions.end(response, token.id if token else "")
        return response


def _claim(claims: Any, name: str) -> Any:
    """By its whole name, which may be a URL, or else by a path such as `realm_access.roles`."""
    if not isinstance(claims, Mapping):
        return None
    outer, dot, inner = name.partition(".")
    return _claim(claims.get(outer), inner) if dot and name not in claims else claims.get(name)
