"""Runs one GraphQL request against one revision of the catalog."""

import logging
import re
from collections.abc import Mapping
from typing import Any

from graphql import GraphQLEnumType, GraphQLError
from strawberry.exceptions import MissingQueryError
from strawberry.schema.exceptions import CannotGetOperationTypeError, InvalidOperationTypeError
from strawberry.types.graphql import OperationType

from catalog import Catalog
from catalog.api.context import Context, WriteRequested
from catalog.api.failures import Internal, Response, extensions, failure
from catalog.api.limits import MAX_NODES, Budget, check_query
from catalog.api.schema import schema
from catalog.graph.view import View
from catalog.model.access import Token
from catalog.model.errors import BadInput, Forbidden, LineageError, Refused, TimedOut
from catalog.questions.history.past import as_of
from catalog.store.deadline import Deadline

log = logging.getLogger(__name__)


def execute(
    catalog: Catalog,
    query: str,
    variables: Mapping[str, Any] | None = None,
    operation_name: str | None = None,
    *,
    token: Token | None = None,
    timeout: float | None = None,
    limited: bool = False,
    at: str | None = None,
) -> Response:
    """The standard `{"data": …, "errors": […]}`. Each error has a code in its `extensions`.

    A server sets `limited`. Whoever holds the store itself may ask what they like. With `at`, all
    is answered as it was then, and nothing can be written.
    """
    written: dict[str | int, object] = {}
    deadline = Deadline(timeout)

    def answer(view: View) -> Response:
        with Budget(deadline, MAX_NODES if limited else None).in_force():
            result = schema.execute_sync(
                query,
                dict(variables or {}),
                Context(view if at is None else as_of(view, at)[0], token, written),
                operation_name=operation_name,
                allowed_operation_types=(OperationType.QUERY, OperationType.MUTATION),
            )
        errors = [_formatted(error) for error in result.errors or ()]
        if errors and errors[0]["extensions"]["code"] == Forbidden.code and not written:
            return {"data": None, "errors": errors}
        return {"data": result.data, "errors": errors} if errors else {"data": result.data}

    try:
        token = token or catalog.remote_token()
        if limited:
            check_query(schema._schema, query, operation_name, variables or {})
        while True:
            try:
                return catalog.read(answer, deadline.remaining())
            except WriteRequested as wanted:
                if at is not None:
                    raise Refused("The past cannot be changed.") from None
                written[wanted.field] = _carry_out(wanted, catalog)
    except InvalidOperationTypeError:
        return failure(BadInput("there are no subscriptions"))
    except (MissingQueryError, CannotGetOperationTypeError):
        return failure(BadInput("the request has no such operation"))
    except TimedOut:
        return failure(deadline.error())  # The store knew only of the time that was left.
    except LineageError as error:
        return failure(error)
    except Exception:
        log.exception("A GraphQL request failed")
        return failure(Internal())


def _carry_out(wanted: WriteRequested, catalog: Catalog) -> object:
    try:
        return catalog.perform(wanted.operation, wanted.arguments)
    except LineageError as error:
        return error


def _formatted(error: GraphQLError) -> dict[str, Any]:
    cause = error.original_error
    if isinstance(cause, LineageError) and not isinstance(cause, TimedOut):
        return {**error.formatted, "extensions": extensions(cause)}
    if cause is None or (error.path is None and isinstance(cause, GraphQLError)):
        message = _with_valid_values(error.message)
        return {**error.formatted, "message": message, "extensions": {"code": "INVALID_QUERY"}}
    # The store must see its own failures, and none of them may leave half an answer.
    raise cause


def _with_valid_values(message: str) -> str:
    """graphql-core names an enum's values only where one is close to what was given."""
    named = re.search(r"'(\w+)' enum\.|^Enum '(\w+)'", message)
    of_type = named and schema._schema.get_type(named[1] or named[2])
    if isinstance(of_type, GraphQLEnumType):
        return f"{message} The valid ones are: {', '.join(of_type.values)}."
    return message
