"""JSON responses. Every error leaves through here, where what is internal is taken out."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from fastapi import Response
from msgspec import json
from starlette.types import Scope

from catalog.api.failures import failure
from catalog.model import errors
from catalog.model.access import Token
from catalog.model.errors import LineageError

log = logging.getLogger(__name__)

_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
_STATUS = {
    errors.Unauthenticated.code: 401,
    errors.Forbidden.code: 403,
    errors.Refused.code: 409,
    errors.BodyTooLarge.code: 413,
    errors.LimitExceeded.code: 413,
    "UNSUPPORTED_MEDIA_TYPE": 415,
    "INTERNAL": 500,
    errors.Unavailable.code: 503,
    errors.IncompatibleFormat.code: 503,
    errors.TimedOut.code: 504,
}
# The store's own messages name its file or its URI.
_IN_PUBLIC = {
    errors.Unavailable.code: (
        "The catalog's store is not available. A change is made in full or not at all, so it is "
        "safe to try again. The server's log has the details."
    ),
    errors.IncompatibleFormat.code: "The catalog was written by a newer release than the server's.",
}


@dataclass
class Visit:
    """The state of one request, shared by the middleware, the handler and the log."""

    id: str
    token: Token | None = None  # None on a server that asks for none
    codes: list[str] = field(default_factory=list)


def visit_of(scope: Scope) -> Visit:
    visit: Visit = scope["lineage.visit"]
    return visit


def reply(body: object, status: int = 200) -> Response:
    return Response(json.encode(body), status, _HEADERS, "application/json")


def refusal(scope: Scope, error: LineageError, status: int | None = None) -> Response:
    response = with_errors(scope, failure(error), status or _STATUS.get(error.code, 400))
    if response.status_code == 401:
        response.headers["WWW-Authenticate"] = 'Bearer realm="lineage"'
    return response


def with_errors(scope: Scope, body: Mapping[str, Any], status: int) -> Response:
    for error in body["errors"]:
        code = error["extensions"]["code"]
        error["message"] = public_message(visit_of(scope), code, error["message"])
    return reply(body, status)


def public_message(visit: Visit, code: str, message: str) -> str:
    """Notes an error for the log, and gives what the caller may see of it."""
    if code not in visit.codes:
        visit.codes.append(code)
    if code in _IN_PUBLIC:
        log.error(message, extra={"fields": {"request": visit.id}})
    return _IN_PUBLIC.get(code, message)


def graphql_reply(scope: Scope, body: Mapping[str, Any]) -> Response:
    """As is GraphQL's custom, a query's own errors come with status 200."""
    if "errors" not in body:
        return reply(body)
    status = _STATUS.get(body["errors"][0]["extensions"]["code"])
    return with_errors(scope, body, status if status in (403, 500, 503) else 200)
