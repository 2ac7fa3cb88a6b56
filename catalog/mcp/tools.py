"""Which operations are tools, what they take, and how one is called."""

from collections.abc import Mapping
from enum import Enum
from typing import Any, Literal, get_args, get_origin

from msgspec import ValidationError, convert, json
from msgspec.structs import asdict

from catalog.graph.paging import check_size
from catalog.mcp.pages import CURSOR_PREFIX, page_of
from catalog.model.access import Token
from catalog.model.errors import BadInput
from catalog.operations.arguments import REQUIRED, Argument, is_a
from catalog.operations.registry import Operation, all_operations
from catalog.operations.shapes import Shape
from catalog.service.session import Session

PAGE_SIZE = 25

_TYPES = {bool: "boolean", int: "integer", float: "number"}
_PAGING = {
    "first": {"type": "integer", "description": f"Items of each list; by default {PAGE_SIZE}."},
    "after": {"type": "string", "description": "A cursor, with the same other arguments."},
}


def tools(*, write: bool) -> dict[str, Operation[..., Any]]:
    """By their commands' names. Like GraphQL, it has none that opens a path or a URL."""
    served = (each for each in all_operations().values() if each.graphql and not each.local)
    return {each.command: each for each in served if each.command and (write or not each.writes)}


def input_schema(operation: Operation[..., Any]) -> Shape:
    own = operation.arguments
    return {
        "type": "object",
        "properties": {name: _schema(each) for name, each in own.items()}
        | ({} if operation.writes else _PAGING),
        "required": [name for name, each in own.items() if each.default is REQUIRED],
        "additionalProperties": False,
    }


def call(
    session: Session,
    operation: Operation[..., Any],
    given: Mapping[str, Any],
    token: Token | None,
    timeout: float | None,
) -> Shape:
    """What `--json` prints, in pages. A write is not paged, as asking again would repeat it."""
    try:
        size = convert(given.get("first"), int | None) or PAGE_SIZE
        after = convert(given.get("after"), str | None)
        own = {key: given[key] for key in given.keys() - _PAGING.keys()}
        arguments = asdict(convert(own, operation.message))
    except ValidationError as error:
        raise BadInput(f"the arguments do not fit: {str(error)[:300]}") from None
    check_size("first", size)
    outer = None
    if "after" in arguments:
        # A list within one of its own pages needs that page again.
        outer, _, inner = (after or "").partition(CURSOR_PREFIX)
        arguments |= {"first": size, "after": outer or None}
        after = CURSOR_PREFIX + inner if inner else None
    answer = session.perform(operation, operation.authorized(token, arguments), timeout)
    found = page_of(json.decode(json.encode(operation.json(answer))), size, after)
    for part in found.get("partial", ()):
        if operation.writes:
            del part["after"]
        elif outer and "after" in part:
            part["after"] = outer + part["after"]
    return found | {"whole": False} if outer else found


def _schema(argument: Argument) -> Shape:
    hint, schema = argument.hint, dict[str, Any](type=_TYPES.get(argument.hint.type, "string"))
    if is_a(hint.type, Enum):
        schema["enum"] = [each.value for each in hint.type]
    elif get_origin(hint.type) is Literal:
        schema["enum"] = list(get_args(hint.type))
    schema = {"type": "array", "items": schema} if hint.many else schema
    return schema | {"description": hint.description or ""}
