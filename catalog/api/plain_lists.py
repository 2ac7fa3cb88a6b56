"""A fast path through the GraphQL executor for lists whose selections are plain.

The executor spends about 20 µs on each field, on arguments, paths and coroutines, which is most
of the time of a long answer. A selection with no arguments and no directives needs none of that,
so it is compiled to functions, once a request. Anything else, errors included, takes the usual way.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache
from operator import attrgetter
from typing import Any, cast

from graphql import (
    FieldNode,
    FragmentSpreadNode,
    GraphQLEnumType,
    GraphQLInterfaceType,
    GraphQLList,
    GraphQLNonNull,
    GraphQLObjectType,
    GraphQLResolveInfo,
    GraphQLScalarType,
    InlineFragmentNode,
    SelectionSetNode,
    get_nullable_type,
)
from strawberry.schema.schema import StrawberryGraphQLCoreExecutionContext

from catalog.api.limits import Budget, budget_in_force
from catalog.model.errors import LineageError
from catalog.store.deadline import Deadline

Complete = Callable[[Any], Any]
# A field: its key, its resolver, the class of value that is complete as it is, and its completer.
_Step = tuple[str, Complete, type | None, Complete]


class _NotPlain(Exception):
    pass


class PlainListExecutor(StrawberryGraphQLCoreExecutionContext):
    def complete_list_value(self, *arguments: Any, **named: Any) -> Any:
        list_type, _, info, _, items, *_ = arguments
        try:
            return _Compiler(info).value(list_type, info.field_nodes)(items)
        except (_NotPlain, LineageError):
            return super().complete_list_value(*arguments, **named)


class _Compiler:
    def __init__(self, info: "GraphQLResolveInfo[Any]") -> None:
        self._schema = info.schema
        self._fragments = info.fragments

    def value(self, of_type: Any, fields: Sequence[FieldNode]) -> Complete:
        if leaf := _leaf(of_type):
            return leaf
        null, of_type = _null_of(of_type), get_nullable_type(of_type)
        if isinstance(of_type, GraphQLList):
            item = self.value(of_type.of_type, fields)
            return lambda items: null() if items is None else list(map(item, items))
        return self._object(of_type, fields, null)

    def _object(
        self, of_type: Any, fields: Sequence[FieldNode], null: Callable[[], None]
    ) -> Complete:
        plans: dict[type, list[_Step]] = {}

        def complete(source: Any) -> Any:
            if source is None:
                return null()
            if (plan := plans.get(type(source))) is None:
                plan = plans[type(source)] = self._plan(of_type, source, fields)
            result = {}
            for key, resolve, ready, finish in plan:
                value = resolve(source)
                result[key] = value if type(value) is ready else finish(value)
            return result

        return _once_each(complete) if of_type.name == "Edge" else complete

    def _plan(self, of_type: Any, source: Any, fields: Sequence[FieldNode]) -> list[_Step]:
        if not isinstance(of_type, GraphQLObjectType):
            of_type = self._schema.get_type(source.__strawberry_definition__.name)
        by_key: dict[str, list[FieldNode]] = {}
        spread: set[str] = set()
        for field in fields:
            for each in self._selected(of_type, field.selection_set, spread):
                by_key.setdefault((each.alias or each.name).value, []).append(each)
        plan: list[_Step] = []
        for key, same in by_key.items():
            if (name := same[0].name.value) == "__typename":
                plan.append((key, lambda _: of_type.name, str, str))
            else:
                finish = self.value(of_type.fields[name].type, same)
                plan.append((key, _resolver(of_type, name), _ready(of_type, name), finish))
        return plan

    def _selected(
        self, of_type: GraphQLObjectType, selections: SelectionSetNode | None, spread: set[str]
    ) -> Iterator[FieldNode]:
        for selection in selections.selections if selections else ():
            if selection.directives:
                raise _NotPlain
            if isinstance(selection, FieldNode):
                yield selection
                continue
            fragment = cast(InlineFragmentNode, selection)
            if isinstance(selection, FragmentSpreadNode):
                if selection.name.value in spread:
                    continue
                spread.add(selection.name.value)
                fragment = cast(InlineFragmentNode, self._fragments[selection.name.value])
            if self._applies(fragment, of_type):
                yield from self._selected(of_type, fragment.selection_set, spread)

    def _applies(self, fragment: InlineFragmentNode, of_type: GraphQLObjectType) -> bool:
        if fragment.type_condition is None:
            return True
        condition = self._schema.get_type(fragment.type_condition.name.value)
        if isinstance(condition, GraphQLInterfaceType):
            return condition in of_type.interfaces
        return condition is of_type


def _once_each(complete: Complete) -> Complete:
    """Paths share most of their edges. A repeat is completed once, but counts each time."""
    budget = budget_in_force.get() or Budget(Deadline(None), None)
    done: dict[int, tuple[object, Any, int]] = {}  # holds each source, so no id is reused

    def cached(source: Any) -> Any:
        if known := done.get(id(source)):
            for _ in range(known[2]):
                budget.spend_node()
            return known[1]
        spent, result = budget.spent, complete(source)
        done[id(source)] = source, result, budget.spent - spent
        return result

    return cached


@cache
def _leaf(declared: Any) -> Complete | None:
    null, of_type = _null_of(declared), get_nullable_type(declared)
    if not isinstance(of_type, GraphQLScalarType | GraphQLEnumType):
        return None
    coerce = of_type.coerce_output_value

    def leaf(value: Any) -> Any:
        return null() if value is None else coerce(value)

    repeats = isinstance(of_type, GraphQLEnumType) or of_type.name in ("Int", "Boolean")
    return lru_cache(typed=True)(leaf) if repeats else leaf


def _null_of(of_type: Any) -> Callable[[], None]:
    return _refuse_null if isinstance(of_type, GraphQLNonNull) else lambda: None


def _refuse_null() -> None:
    raise _NotPlain


@cache
def _ready(of_type: GraphQLObjectType, name: str) -> type | None:
    return str if str(of_type.fields[name].type).rstrip("!") in ("String", "ID") else None


@cache
def _resolver(of_type: GraphQLObjectType, name: str) -> Complete:
    declared = of_type.fields[name]
    field = declared.extensions.get("strawberry-definition")
    if field is None or declared.args or field.extensions:
        raise _NotPlain
    if field.base_resolver is None:
        return attrgetter(field.python_name)
    if len(field.base_resolver.signature.parameters) != 1:
        raise _NotPlain
    return cast(Complete, field.base_resolver.wrapped_func)
