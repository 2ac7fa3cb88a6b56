"""The root field or mutation of each operation, derived from its declaration."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from types import GenericAlias
from typing import Annotated, Any, get_args, get_origin

import strawberry

from catalog.api.context import Info
from catalog.api.fields import After, Connection, First
from catalog.api.records import connection_of, converter, cut, graphql_type, page_of
from catalog.graph.paging import Page
from catalog.operations.arguments import REQUIRED, Argument, Hint
from catalog.operations.registry import Operation
from catalog.store.protocol import Prefetch


@dataclass(frozen=True)
class Root:
    """How an operation's field differs from the usual one. An argument is named as in Python."""

    name: str | None = None
    returns: Any = None
    renamed: Mapping[str, str] = field(default_factory=dict)
    retyped: Mapping[str, Any] = field(default_factory=dict)
    defaults: Mapping[str, Any] = field(default_factory=dict)
    prefetch: Callable[[Info], Prefetch] | None = None  # for its walk, from what is selected


ROOTS: dict[Operation[..., Any], Root] = {}


def root_field(operation: Operation[..., Any]) -> Any:
    """A question's list is paged. A mutation's result is null if it fails."""
    root, hint = ROOTS.get(operation, Root()), Hint.of(operation.result)
    is_list = hint.many and not operation.writes
    of_type = root.returns or (
        connection_of(hint.type) if is_list else graphql_type(operation.result)
    )
    parameters = [_parameter("info", Info, REQUIRED)]
    parameters += [_argument(each, root) for each in operation.arguments.values()]
    if get_origin(of_type) is Connection and "first" not in operation.arguments:
        parameters += [_parameter("first", First, 50), _parameter("after", After, None)]
    resolve = _resolver(operation, of_type, root)
    vars(resolve)["__signature__"] = inspect.Signature(parameters)
    return strawberry.field(
        resolve,
        name=root.name,
        description=operation.description,
        graphql_type=of_type | None if operation.writes else of_type,
    )


def _resolver(operation: Operation[..., Any], of_type: Any, root: Root) -> Callable[..., Any]:
    paged = get_origin(of_type) is Connection
    convert = None if paged else converter(of_type)

    def resolve(info: Info, **given: Any) -> Any:
        context, view = info.context, info.context.view
        arguments = {name: given[name] for name in operation.arguments}
        arguments = dict(operation.authorized(context.token, arguments))
        if operation.writes:
            found = context.write(info.path.key, operation, arguments)
        else:
            view.prefetch = root.prefetch(info) if root.prefetch else Prefetch()
            found = operation.ask(view, arguments)
        if not paged:
            return convert(view, [found])(found) if convert else found
        if not isinstance(found, Page):
            found = cut(view, operation.name, found, given["first"], given["after"])
        return page_of(get_args(of_type)[0], view, found)

    return resolve


def _argument(argument: Argument, root: Root) -> inspect.Parameter:
    hint, name = argument.hint, argument.name
    of_type = root.retyped.get(name) or graphql_type(argument.typed_as)
    default = root.defaults.get(name, argument.default)
    if hint.many:
        of_type, default = GenericAlias(list, of_type), REQUIRED if default is REQUIRED else None
    about = strawberry.argument(description=hint.description, name=root.renamed.get(name))
    return _parameter(
        name, Annotated[of_type | None if default is None else of_type, about], default
    )


def _parameter(name: str, annotation: Any, default: Any) -> inspect.Parameter:
    kind = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, kind, annotation=annotation, default=default)
