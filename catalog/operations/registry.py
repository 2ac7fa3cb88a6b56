"""`@question` and `@change`, which declare an operation for every interface at once.

    @question()
    def widest(view: View, *, limit: Annotated[int, "How many."] = 10) -> list[Width]:
        '''The tables with the most columns.'''

Saved as `catalog/operations/widest.py`, this is `Catalog.widest`, `lineage widest [--json]` and the
GraphQL field `widest`, and works through a server.
"""

import inspect
from collections.abc import Callable, Mapping
from functools import cached_property
from importlib import import_module
from importlib.util import find_spec
from typing import (
    Any,
    Concatenate,
    Generic,
    ParamSpec,
    Protocol,
    TypedDict,
    TypeVar,
    Unpack,
    cast,
    get_args,
)

from msgspec import defstruct

from catalog import operations
from catalog.graph.view import View
from catalog.model.access import Role, Token
from catalog.operations.arguments import Argument, Author, Hint, arguments_of, checked_author
from catalog.operations.shapes import Shape, default_json
from catalog.store.protocol import Write

P = ParamSpec("P")
R = TypeVar("R")
Lazy = TypeVar("Lazy")
Arguments = Mapping[str, Any]

_DECLARED: dict[str, "Operation[..., Any]"] = {}


class Options(TypedDict, total=False):
    """What a declaration may say."""

    role: Role  # the least that a server asks for: by default a viewer, or a steward for a write
    authorize: Callable[[Token, Arguments], Arguments]  # a further check; it may set arguments
    graphql: bool  # whether it is a GraphQL field; by default it is
    command: str | None  # by default its name; None for no command
    route: str  # the last part of its path on a server; by default its name
    json: Callable[[Any], Shape]  # what `--json` prints
    fails: Callable[[Any], object]  # whether its command exits 1, given the answer
    confirm: bool  # whether its command previews and asks; by default, if it takes `dry_run`


class Performer(Protocol):
    def perform(self, operation: "Operation[..., R]", arguments: Arguments) -> R: ...


class Operation(Generic[P, R]):
    """A question or a write. As an attribute of a `Performer`, it is a method."""

    def __init__(
        self,
        function: Callable[..., Any],
        options: Options,
        *,
        writes: bool = False,
        complete: Callable[[View, Any], R] | None = None,
    ) -> None:
        self.function = function
        self.writes = writes
        self.complete = complete
        self.name = function.__name__
        self.description = " ".join((function.__doc__ or "").split())
        self.role = options.get("role", Role.STEWARD if writes else Role.VIEWER)
        self._authorize = options.get("authorize", lambda _, arguments: arguments)
        self.uses_token = "authorize" in options
        self.graphql = options.get("graphql", True)
        self.command = options.get("command", self.name.replace("_", "-"))
        self.route = options.get("route", self.name)
        self.json = options.get("json", default_json)
        self.fails = options.get("fails", lambda _: False)
        self.confirm = options.get("confirm", True)
        if self.name in _DECLARED:
            raise TypeError(f"the operation {self.name} is declared twice")
        _DECLARED[self.name] = self

    @cached_property
    def arguments(self) -> dict[str, Argument]:
        return {each.name: each for each in arguments_of(self.function)}

    @cached_property
    def result(self) -> Any:
        """The type of what `ask` gives, or of what a write gives once it is committed."""
        returned = self._signature.return_annotation
        return get_args(returned)[1] if self.writes else returned

    @property
    def whole_result(self) -> Any:
        return self.complete.__annotations__["return"] if self.complete else self.result

    @cached_property
    def message(self) -> Any:
        """The Struct as which a server decodes its arguments. It refuses any that it lacks."""
        fields = [each.as_field() for each in self.arguments.values()]
        return defstruct(self.name, fields, kw_only=True, forbid_unknown_fields=True)

    @property
    def local(self) -> bool:
        """It takes a path or a URL, and so runs only where it is typed."""
        return any(each.names_a_place for each in self.arguments.values())

    @property
    def previews(self) -> bool:
        """It is a write that takes `dry_run`, with which it is planned and not committed."""
        return self.writes and "dry_run" in self.arguments

    @property
    def runs_on_server(self) -> bool:
        """Any other runs on the client, which reads the server's store."""
        return self.writes or self.role is not Role.VIEWER

    @cached_property
    def author(self) -> str | None:
        """The argument that names who acts."""
        parameters = self._signature.parameters.values()
        return next((each.name for each in parameters if each.annotation == Author), None)

    def authorized(self, token: Token | None, arguments: Arguments) -> Arguments:
        """The arguments, signed by the token, which is None on a server that asks for none."""
        if token is None:
            return arguments
        token.check_role(self.role, self.name)
        arguments = self._authorize(token, arguments)
        return {**arguments, self.author: token.name} if self.author else arguments

    def checked(self, arguments: Arguments) -> dict[str, Any]:
        """On every interface, None stands for an argument that was not given."""
        given = ((name, value) for name, value in arguments.items() if value is not None)
        found = {name: self.arguments[name].checked(value) for name, value in given}
        if self.author in found:
            found[self.author] = checked_author(found[self.author])
        return found

    def ask(self, view: View, arguments: Arguments) -> Any:
        """What the function returns: a lazy answer, a whole one, or a write and its result."""
        given = self.checked(arguments)
        for name, struct in self._groups.items():
            fields = {each: given.pop(each) for each in struct.__struct_fields__ if each in given}
            given[name] = struct(**fields)
        return self.function(view, **given)

    def answer(self, view: View, arguments: Arguments) -> R:
        found = self.ask(view, arguments)
        return self.complete(view, found) if self.complete else cast(R, found)

    def __get__(self, performer: Performer | None, owner: type | None = None) -> Callable[P, R]:
        return cast(Callable[P, R], self._method.__get__(performer, owner))

    @cached_property
    def _signature(self) -> inspect.Signature:
        return inspect.signature(self.function)

    @cached_property
    def _groups(self) -> dict[str, Any]:
        names = {each.group for each in self.arguments.values() if each.group}
        return {name: Hint.of(self._signature.parameters[name].annotation).type for name in names}

    @cached_property
    def _method(self) -> Any:
        def method(performer: Performer, /, *positional: Any, **named: Any) -> R:
            _, *given = self._signature.bind(None, *positional, **named).arguments.items()
            arguments = dict(given)
            for struct in (arguments.pop(name, None) for name in self._groups):
                fields = struct.__struct_fields__ if struct else ()
                arguments |= {each: getattr(struct, each) for each in fields}
            return performer.perform(self, arguments)

        first, *rest = self._signature.parameters.values()
        lines = [f"\n    {each.name}: {Hint.of(each.annotation).description}" for each in rest]
        receiver = inspect.Parameter("self", first.kind)
        vars(method)["__signature__"] = inspect.Signature(
            [receiver, *rest], return_annotation=self.whole_result
        )
        method.__name__ = method.__qualname__ = self.name
        method.__doc__ = "".join([self.description, "\n\nArgs:" if rest else "", *lines])
        return method


def question(
    **options: Unpack[Options],
) -> Callable[[Callable[Concatenate[View, P], R]], Operation[P, R]]:
    """Declares a function of one revision. It may be called more than once for one answer."""
    return lambda function: Operation(function, options)


def lazy_question(
    complete: Callable[[View, Lazy], R], **options: Unpack[Options]
) -> Callable[[Callable[Concatenate[View, P], Lazy]], Operation[P, R]]:
    """Declares a question of which GraphQL works out only the parts that are asked for.

    Args:
        complete: Makes the whole answer, which every other interface gives.
    """
    return lambda function: Operation(function, options, complete=complete)


def change(
    **options: Unpack[Options],
) -> Callable[[Callable[Concatenate[View, P], tuple[Write, R]]], Operation[P, R]]:
    """Declares a function that plans a write. Unless it names a role, it needs a steward."""
    return lambda function: Operation(function, options, writes=True)


def all_operations() -> dict[str, Operation[..., Any]]:
    from pkgutil import iter_modules

    for module in iter_modules(operations.__path__):
        import_module(f"{operations.__name__}.{module.name}")
    return dict(sorted(_DECLARED.items()))


def find_operation(name: str) -> Operation[..., Any] | None:
    """Imports only the file of that name if it has the operation, which keeps start-up short."""
    module = f"{operations.__name__}.{name}"
    if name not in _DECLARED and name.isidentifier() and find_spec(module):
        import_module(module)
    return _DECLARED.get(name) or all_operations().get(name)
