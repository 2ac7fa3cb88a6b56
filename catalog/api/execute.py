"""Runs one GraphQL request against one revision of the catalog."""

import logging
from collections.abc import Mapping
from typing import Any

from graphql import GraphQLError
from strawberry.exceptions import MissingQueryError
from strawberry.schema.exceptions import CannotGetOperationTypeError, InvalidOperationTypeError
from strawberry.types.graphql import OperationType

from catalog import Catalog
from catalog.api.context import Context, WriteWanted
from catalog.api.schema import schema
from catalog.lineage.view import View
from catalog.model.errors import BadInput, LineageError, TimedOut

log = logging.getLogger(__name__)

Response = dict[str, Any]


def execute(
    catalog: Catalog,
    query: str,
    variables: Mapping[str, Any] | None = None,
    operation_name: str | None = None,
    *,
    author: str | None = None,
    read_only: bool = False,
    timeout: float | None = None,
) -> Response:
    """The standard `{"data": …, "errors": […]}`. Each error has a code in its `extensions`."""
    written: dict[str | int, object] = {}
    allowed = [OperationType.QUERY] if read_only else [OperationType.QUERY, OperationType.MUTATION]

    def answer(view: View) -> Response:
        result = schema.execute_sync(
            query,
            dict(variables or {}),
            Context(view, author, written),
            operation_name=operation_name,
            allowed_operation_types=allowed,
        )
        errors = [_formatted(error) for error in result.errors or ()]
        return {"data": result.data, "errors": errors} if errors else {"data": result.data}

    try:
        while True:
            try:
                return catalog.read(answer, timeout)
            except WriteWanted as wanted:
                written[wanted.field] = _carry_out(wanted, catalog)
    except InvalidOperationTypeError:
        return failure(BadInput("send mutations by POST; there are no subscriptions"))
    except (MissingQueryError, CannotGetOperationTypeError):
        return failure(BadInput("the request has no such operation"))
    except LineageError as error:
        return failure(error)
    except Exception:
        log.exception("A GraphQL request failed")
        message = "Internal error. The server's log has the details."
        return {"data": None, "errors": [{"message": message, "extensions": {"code": "INTERNAL"}}]}


def failure(error: LineageError) -> Response:
    return {"data": None, "errors": [{"message": str(error), "extensions": _extensions(error)}]}


def _carry_out(wanted: WriteWanted, catalog: Catalog) -> object:
    try:
        return wanted.write(catalog)
    except LineageError as error:
        return error


def _formatted(error: GraphQLError) -> dict[str, Any]:
    cause = error.original_error
    if isinstance(cause, LineageError) and not isinstance(cause, TimedOut):
        return {**error.formatted, "extensions": _extensions(cause)}
    if error.path is None or cause is None:
        return {**error.formatted, "extensions": {"code": "INVALID_QUERY"}}
    # The store must see its own failures, and none of them may leave half an answer.
    raise cause


def _extensions(error: LineageError) -> dict[str, Any]:
    candidates = getattr(error, "candidates", None)
    return {"code": error.code, "candidates": candidates} if candidates else {"code": error.code}
