"""Limits on a GraphQL query: static checks of its text, and a run-time budget."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from graphql import (
    DocumentNode,
    FieldNode,
    FragmentDefinitionNode,
    FragmentSpreadNode,
    GraphQLError,
    GraphQLField,
    GraphQLNamedType,
    GraphQLSchema,
    InlineFragmentNode,
    IntValueNode,
    OperationDefinitionNode,
    SchemaMetaFieldDef,
    SelectionNode,
    SelectionSetNode,
    TokenKind,
    TypeMetaFieldDef,
    ValueNode,
    VariableNode,
    get_named_type,
    get_nullable_type,
    get_operation_ast,
    is_list_type,
    parse,
    validate,
)
from strawberry.extensions import MaxAliasesLimiter, QueryDepthLimiter

from catalog.graph.paging import MAX_PAGE_SIZE, check_size
from catalog.model.errors import (
    AnswerTooLarge,
    LineageError,
    QueryTooCostly,
    QueryTooDeep,
    QueryTooLong,
    TooManyAliases,
)
from catalog.store.deadline import Deadline

MAX_CHARACTERS = 50_000
MAX_TOKENS = 2_000
MAX_REPEATS = 100  # of one name: validation compares each pair of fields that share a name
MAX_DEPTH = 15
MAX_ALIASES = 30
MAX_COST = 1_000_000
MAX_NODES = 100_000

ASSUMED_LENGTH = 10  # of a list that no argument bounds
_SIZE_ARGUMENTS = ("first", "limit", "maxNodes")
_META_FIELDS = {"__schema": SchemaMetaFieldDef, "__type": TypeMetaFieldDef}
_CACHED_QUERIES = 256
# Strawberry's depth leaves out the last field. Its rules run here, and not as extensions of the
# schema, so that each has its own error code and none binds `lineage query`.
_LIMITERS = (
    (QueryDepthLimiter(MAX_DEPTH - 1).validation_rules, QueryTooDeep),
    (MaxAliasesLimiter(MAX_ALIASES).validation_rules, TooManyAliases),
)


class InvalidQuery(LineageError):
    code = "INVALID_QUERY"


class _Overrun(BaseException):
    """Not an Exception, since the executor would note that against one field and carry on."""

    def __init__(self, error: LineageError) -> None:
        self.error = error


@dataclass
class Budget:
    """Ends an answer that outgrows its estimate. Every cycle in the schema passes a node."""

    deadline: Deadline
    max_nodes: int | None
    spent: int = 0

    @contextmanager
    def in_force(self) -> Iterator[None]:
        earlier = budget_in_force.set(self)
        try:
            yield
        except _Overrun as overrun:
            raise overrun.error from None
        finally:
            budget_in_force.reset(earlier)

    def spend_node(self) -> None:
        self.spent += 1
        if self.max_nodes is not None and self.spent > self.max_nodes:
            raise _Overrun(
                AnswerTooLarge(
                    f"The answer would name more than {self.max_nodes:,} nodes, counting repeats. "
                    "Ask for smaller pages, or nest fewer lists."
                )
            )
        if self.spent % 256 == 0 and self.deadline.passed():
            raise _Overrun(self.deadline.error())


# Not kept on the View, since a question about the past makes Views of its own.
budget_in_force: ContextVar[Budget | None] = ContextVar("budget", default=None)


def check_query(
    schema: GraphQLSchema, query: str, operation: str | None, variables: Mapping[str, Any]
) -> None:
    """Refuses a query past a limit. One that is merely wrong is left for validation to explain."""
    if len(query) > MAX_CHARACTERS:
        raise QueryTooLong(f"A query may have at most {MAX_CHARACTERS:,} characters.")
    numbers = tuple(
        (name, value)
        for name, value in variables.items()
        if isinstance(value, int | float) and name in _words_of(query)
    )
    _check(schema, query, operation, numbers)


@lru_cache(_CACHED_QUERIES)
def _words_of(query: str) -> frozenset[str]:
    """Keeps unused variables out of the key of the cache of checks."""
    return frozenset(re.findall(r"\w+", query))


@lru_cache(_CACHED_QUERIES)
def _check(
    schema: GraphQLSchema, query: str, name: str | None, numbers: tuple[tuple[str, float], ...]
) -> None:
    try:
        document = parse(query, max_tokens=MAX_TOKENS)
        for rules, error in _LIMITERS:
            for found in validate(schema, document, rules, max_errors=1):
                raise error(found.message)
    except RecursionError:
        raise QueryTooDeep(f"The query is nested more deeply than {MAX_DEPTH} fields.") from None
    except ValueError:  # Strawberry cannot measure it.
        raise InvalidQuery("A selection must have at least one field.") from None
    except GraphQLError as error:
        if "Parsing aborted" in error.message:
            raise (QueryTooLong if "token" in error.message else QueryTooDeep)(
                error.message
            ) from None
        return
    _check_repeats(document)
    if (operation := get_operation_ast(document, name)) is None:
        return
    if (cost := _Estimator(schema, document, operation, dict(numbers)).of_operation()) > MAX_COST:
        raise QueryTooCostly(
            f"The answer could hold {cost:,} values, and the limit is {MAX_COST:,}. "
            "Ask for smaller pages, or nest fewer lists."
        )


def _check_repeats(document: DocumentNode) -> None:
    names: Counter[str | None] = Counter()
    token = document.loc.start_token if document.loc else None
    while token := token and token.next:
        names[token.value] += token.kind is TokenKind.NAME
    for name, count in names.most_common(1):
        if count > MAX_REPEATS:
            raise QueryTooLong(f"`{name}` is written {count} times; the limit is {MAX_REPEATS}.")


class _Estimator:
    """Estimates an answer's size, counting fragments without expanding them."""

    def __init__(
        self,
        schema: GraphQLSchema,
        document: DocumentNode,
        operation: OperationDefinitionNode,
        numbers: Mapping[str, float],
    ) -> None:
        self._schema = schema
        self._operation = operation
        self._numbers = numbers
        self._defaults = {
            each.variable.name.value: each.default_value
            for each in operation.variable_definitions or ()
        }
        self._fragments = {
            each.name.value: each
            for each in document.definitions
            if isinstance(each, FragmentDefinitionNode)
        }
        self._sized: dict[tuple[str, int], int] = {}

    def of_operation(self) -> int:
        root = self._schema.get_root_type(self._operation.operation)
        return self._all(self._operation.selection_set, root, ASSUMED_LENGTH)

    def _all(
        self, selections: SelectionSetNode | None, parent: GraphQLNamedType | None, length: int
    ) -> int:
        """`length` is that of the lists among these selections."""
        return sum(self._one(e, parent, length) for e in getattr(selections, "selections", ()))

    def _one(self, selection: SelectionNode, parent: GraphQLNamedType | None, length: int) -> int:
        if isinstance(selection, FieldNode):
            return self._field(selection, parent, length)
        if isinstance(selection, InlineFragmentNode):
            condition = selection.type_condition
            narrowed = self._schema.get_type(condition.name.value) if condition else parent
            return self._all(selection.selection_set, narrowed, length)
        assert isinstance(selection, FragmentSpreadNode)
        key = (selection.name.value, length)
        if key not in self._sized:
            self._sized[key] = 0  # A fragment that spreads itself fails validation.
            if fragment := self._fragments.get(selection.name.value):
                narrowed = self._schema.get_type(fragment.type_condition.name.value)
                self._sized[key] = self._all(fragment.selection_set, narrowed, length)
        return self._sized[key]

    def _field(self, node: FieldNode, parent: GraphQLNamedType | None, length: int) -> int:
        name = node.name.value
        field = _META_FIELDS.get(name) or getattr(parent, "fields", {}).get(name)
        if not isinstance(field, GraphQLField):
            return 1
        page, of_type = self._page_size(node, field), get_named_type(field.type)
        if is_list_type(get_nullable_type(field.type)):
            times, inner = page or length, self._all(node.selection_set, of_type, ASSUMED_LENGTH)
        else:
            times, inner = 1, self._all(node.selection_set, of_type, page or ASSUMED_LENGTH)
        return 1 + times * inner

    def _page_size(self, node: FieldNode, field: GraphQLField) -> int | None:
        name = next((each for each in _SIZE_ARGUMENTS if each in field.args), None)
        if name is None:
            return None
        given = next((each.value for each in node.arguments or () if each.name.value == name), None)
        size = self._number(given)
        if size is None:
            default = field.args[name].extensions["strawberry-definition"].default
            size = default if isinstance(default, int) else MAX_PAGE_SIZE
        if name == "first":
            check_size(name, size)
        return min(max(size, 1), MAX_PAGE_SIZE)

    def _number(self, value: ValueNode | None) -> int | None:
        if isinstance(value, VariableNode):
            if value.name.value in self._numbers:
                return int(self._numbers[value.name.value])
            value = self._defaults.get(value.name.value)
        return int(value.value[:18]) if isinstance(value, IntValueNode) else None
