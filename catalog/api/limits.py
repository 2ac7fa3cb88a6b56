"""Limits on a GraphQL query: those that its text shows, and a budget for while it runs."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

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
    Source,
    TokenKind,
    TypeMetaFieldDef,
    ValueNode,
    VariableNode,
    get_named_type,
    get_nullable_type,
    get_operation_ast,
    is_list_type,
    parse,
)
from graphql.language import Lexer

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
_MAX_BRACKETS = 50  # keeps the parser, which recurses, far from the end of the stack
_SIZE_ARGUMENTS = ("first", "limit", "maxNodes")
_META_FIELDS = {"__schema": SchemaMetaFieldDef, "__type": TypeMetaFieldDef}
_OPENING = (TokenKind.BRACE_L, TokenKind.BRACKET_L)
_CLOSING = (TokenKind.BRACE_R, TokenKind.BRACKET_R)
_CACHED_QUERIES = 256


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
    """Keeps the variables that a query does not use from swelling the cache of checks."""
    return frozenset(re.findall(r"\w+", query))


@lru_cache(_CACHED_QUERIES)
def _check(
    schema: GraphQLSchema, query: str, name: str | None, numbers: tuple[tuple[str, float], ...]
) -> None:
    try:
        _check_tokens(query)
        document = parse(query, no_location=True)
    except GraphQLError:
        return
    if (operation := get_operation_ast(document, name)) is None:
        return
    size = _Estimator(schema, document, operation, dict(numbers)).of_operation()
    if size.depth > MAX_DEPTH:
        raise QueryTooDeep(f"The query is {size.depth} fields deep, and the limit is {MAX_DEPTH}.")
    if size.aliases > MAX_ALIASES:
        raise TooManyAliases(
            f"The query has {size.aliases:,} aliases, and the limit is {MAX_ALIASES}."
        )
    if size.cost > MAX_COST:
        raise QueryTooCostly(
            f"The answer could hold {size.cost:,} values, and the limit is {MAX_COST:,}. "
            "Ask for smaller pages, or nest fewer lists."
        )


def _check_tokens(query: str) -> None:
    lexer, open_brackets = Lexer(Source(query)), 0
    names: Counter[str | None] = Counter()
    for _ in range(MAX_TOKENS + 1):
        token = lexer.advance()
        if token.kind is TokenKind.EOF:
            break
        open_brackets += (token.kind in _OPENING) - (token.kind in _CLOSING)
        if open_brackets > _MAX_BRACKETS:
            raise QueryTooDeep(f"The query is nested more deeply than the limit of {MAX_DEPTH}.")
        if token.kind is TokenKind.NAME:
            names[token.value] += 1
    else:
        raise QueryTooLong(f"A query may have at most {MAX_TOKENS:,} names, values and signs.")
    for name, count in names.most_common(1):
        if count > MAX_REPEATS:
            raise QueryTooLong(f"`{name}` is written {count} times; the limit is {MAX_REPEATS}.")


class _Size(NamedTuple):
    cost: int = 0
    depth: int = 0
    aliases: int = 0


class _Estimator:
    """Sizes an operation as if its fragments were written out, without writing them out."""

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
        self._sized: dict[tuple[str, int], _Size] = {}

    def of_operation(self) -> _Size:
        root = self._schema.get_root_type(self._operation.operation)
        return self._all(self._operation.selection_set, root, ASSUMED_LENGTH)

    def _all(
        self, selections: SelectionSetNode | None, parent: GraphQLNamedType | None, length: int
    ) -> _Size:
        """`length` is that of the lists among these selections."""
        sizes = [self._one(each, parent, length) for each in getattr(selections, "selections", ())]
        costs, depths, aliases = zip(_Size(), *sizes, strict=True)
        return _Size(sum(costs), max(depths), sum(aliases))

    def _one(self, selection: SelectionNode, parent: GraphQLNamedType | None, length: int) -> _Size:
        if isinstance(selection, FieldNode):
            return self._field(selection, parent, length)
        if isinstance(selection, InlineFragmentNode):
            condition = selection.type_condition
            narrowed = self._schema.get_type(condition.name.value) if condition else parent
            return self._all(selection.selection_set, narrowed, length)
        assert isinstance(selection, FragmentSpreadNode)
        key = (selection.name.value, length)
        if key not in self._sized:
            self._sized[key] = _Size()  # A fragment that spreads itself fails validation.
            if fragment := self._fragments.get(selection.name.value):
                narrowed = self._schema.get_type(fragment.type_condition.name.value)
                self._sized[key] = self._all(fragment.selection_set, narrowed, length)
        return self._sized[key]

    def _field(self, node: FieldNode, parent: GraphQLNamedType | None, length: int) -> _Size:
        name = node.name.value
        field = _META_FIELDS.get(name) or getattr(parent, "fields", {}).get(name)
        if not isinstance(field, GraphQLField):
            return _Size(1, 1, node.alias is not None)
        page, of_type = self._page_size(node, field), get_named_type(field.type)
        if is_list_type(get_nullable_type(field.type)):
            times, inner = page or length, self._all(node.selection_set, of_type, ASSUMED_LENGTH)
        else:
            times, inner = 1, self._all(node.selection_set, of_type, page or ASSUMED_LENGTH)
        # Introspection unwraps a type with a long chain of `ofType`, which never branches.
        depth = inner.depth + (name != "ofType")
        return _Size(1 + times * inner.cost, depth, inner.aliases + (node.alias is not None))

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
