"""Follows the columns of a model's queries, without running them.

>>> queries = Queries({"Orders": '''let
...     Source = PostgreSQL.Database("db", "shop"){[Schema="public", Item="orders"]}[Data]
... in Table.RenameColumns(Source, {{"total", "Amount"}})'''})
>>> [(str(each.of), each.name) for each in queries.table("Orders").column("Amount").uses]
[('postgres://db/shop.public.orders', 'total')]
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from catalog.sources.power_bi.power_query import connectors, steps, syntax
from catalog.sources.power_bi.power_query.library import call_library, is_plain, operated
from catalog.sources.power_bi.power_query.values import (
    NULL,
    Data,
    Dynamic,
    Items,
    Known,
    Procedure,
    Table,
    Value,
    as_table,
    computed,
    guess,
    made_by,
    text_of,
    uses_of,
)
from catalog.sources.power_bi.uses import union

_MAX_CALLS = 5000  # of the functions that queries define, for one table


class _Scope:
    """Names, each evaluated once and only when asked for."""

    def __init__(self, outer: "_Scope | None", values: Mapping[str, Value] | None = None) -> None:
        self._outer = outer
        self._values = dict(values or {})
        self.pending: dict[str, Callable[[], Value]] = {}
        self._running: set[str] = set()

    def find(self, name: str) -> Value | None:
        if name in self._values:
            return self._values[name]
        if name not in self.pending:
            return self._outer.find(name) if self._outer else None
        if name in self._running:  # In its own definition, a name means the one further out.
            outer = self._outer.find(name) if self._outer else None
            return outer or guess([], f"'{name}' refers to itself")
        self._running.add(name)
        try:
            self._values[name] = self.pending[name]()
        finally:
            self._running.remove(name)
        return self._values[name]


class Queries:
    """
    Args:
        codes: The text of each query and parameter, by name.
        given: Values for names, which take the place of any query's.
    """

    def __init__(self, codes: Mapping[str, str], given: Mapping[str, Value] | None = None) -> None:
        self._shared = _Scope(None, given)
        self._shared.pending = {name: partial(self._query, each) for name, each in codes.items()}
        self._calls = 0
        self._called: set[syntax.Function] = set()

    def table(self, name: str) -> Table:
        return self._guarded(lambda: self._name(name, self._shared))

    def table_of(self, code: str) -> Table:
        return self._guarded(partial(self._query, code))

    def _guarded(self, evaluate: Callable[[], Value]) -> Table:
        self._calls = 0
        try:
            table = as_table(evaluate())
            _ = table.uses
        except RecursionError:
            return as_table(guess([], "its queries are nested too deeply to follow"))
        return table

    def _query(self, code: str) -> Value:
        try:
            return self._value(syntax.parse(code), self._shared)
        except syntax.Unparsable as fault:
            read = self._record(fault.steps, self._shared)[1]
            return guess(read.values(), f"its query cannot be parsed: {fault}")

    def _value(self, node: syntax.Expression, scope: _Scope) -> Value:
        match node:
            case syntax.Constant(value):
                return Known(value)
            case syntax.Name(name):
                return self._name(name, scope)
            case syntax.Let(named, body):
                return self._value(body, self._record(named, scope)[0])
            case syntax.RecordOf(fields):
                return Table(self._record(fields, scope)[1])
            case syntax.ListOf(items):
                values = Items([self._value(each, scope) for each in items])
                is_range = any(
                    isinstance(e, syntax.Operation) and e.operator == ".." for e in items
                )
                return computed([values]) if is_range else values
            case syntax.Function(parameters, _, text):
                call = partial(self._call, node, scope)
                return Procedure(call, text=_shown(text), arity=len(parameters))
            case syntax.Call(function, arguments):
                called, given = (
                    self._value(function, scope),
                    [self._value(e, scope) for e in arguments],
                )
                if isinstance(called, Procedure):
                    made = called.call(given)
                    return made_by(made, called.name, given) if called.name else made
                return guess([called, *given], "its query calls a function that is not known")
            case syntax.FieldOf(target, name):
                return _field(self._value(target, scope), name)
            case syntax.ItemOf(target, key):
                return _item(self._value(target, scope), self._value(key, scope))
            case syntax.Operation(operator, operands):
                given = [self._value(each, scope) for each in operands]
                return made_by(operated(operator, given), operator, given)
            case syntax.Type(name=name):
                return Data(logic=name)
        return Data()

    def _name(self, name: str, scope: _Scope) -> Value:
        if found := scope.find(name):
            return found
        if "." in name or (name.startswith("#") and name not in ("#shared", "#sections")):
            return Procedure(partial(call_library, name), name, name if is_plain(name) else None)
        return guess([], f"its query refers to '{name}', which the model does not have")

    def _record(
        self, fields: Mapping[str, syntax.Expression], outer: _Scope
    ) -> tuple[_Scope, dict[str, Value]]:
        """All are evaluated, in order, so that a long chain of steps is no deep recursion."""
        scope = _Scope(outer)
        scope.pending = {name: partial(self._value, each, scope) for name, each in fields.items()}
        return scope, {name: scope.find(name) or NULL for name in fields}

    def _call(self, function: syntax.Function, outer: _Scope, arguments: Sequence[Value]) -> Value:
        self._calls += 1
        if function in self._called or self._calls > _MAX_CALLS:
            return guess(
                arguments, "its query calls a function recursively, or too often to follow"
            )
        given = dict(zip(function.parameters, arguments, strict=False))
        scope = _Scope(outer, dict.fromkeys(function.parameters, NULL) | given)
        self._called.add(function)
        try:
            return self._value(function.body, scope)
        finally:
            self._called.remove(function)


def _shown(code: str) -> str:
    return syntax.shown(code, is_plain).removeprefix("each ")


def _field(target: Value, name: str) -> Value:
    table = target if isinstance(target, Table) else connectors.related_table(target)
    return steps.column_of(table, Known(name)) if table else computed([target])


def _item(target: Value, key: Value) -> Value:
    if isinstance(target, Items) and isinstance(key, Known) and isinstance(key.value, float):
        return target.items[int(key.value)] if 0 <= key.value < len(target.items) else NULL
    if not isinstance(target, Table):
        return computed([target, key])
    if not isinstance(key, Table):
        return target.where(union(target.order, key.uses))
    if not target.select:
        return target.where(uses_of([key, *map(target.column, key.columns)]))
    try:
        return target.select({n: text_of(each) for n, each in key.columns.items() if each != NULL})
    except Dynamic:
        return guess([target, key], "its query picks the table only when it runs")
