"""The lineage of one SQL expression."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from sqlglot import ErrorLevel, exp
from sqlglot.dialects.dialect import Dialect

from catalog.model.ids import fold
from catalog.sql.relation import Column, Derivation, Input, Relation, Reveals, Untraceable, distinct
from catalog.sql.scope import Scope

_RUN_ON_DUCKDB = ("DuckDB", "Spark")
_HAVE_ROW_VALUES = (*_RUN_ON_DUCKDB, "BigQuery", "Postgres")
_COUNTS = (exp.Count, exp.CountIf, exp.ApproxDistinct)
_HASHES = (exp.MD5, exp.MD5Digest, exp.SHA, exp.SHA2)
_OPERATORS = (exp.Binary, exp.Unary, exp.Predicate)
_NEVER_TEXT = (
    *(exp.Add, exp.Sub, exp.Mul, exp.Div, exp.IntDiv, exp.Mod, exp.Neg, exp.Pow),
    *(exp.Abs, exp.Round, exp.Floor, exp.Ceil, exp.Ln, exp.Log, exp.Sqrt, exp.Length),
    *(exp.Sum, exp.Avg, exp.Stddev, exp.Variance, exp.RowNumber, exp.Rank, exp.DenseRank),
    *(exp.Date, exp.TsOrDsToDate, exp.StrToDate, exp.StrToTime, exp.DateAdd, exp.DateDiff),
    *(exp.DateTrunc, exp.TimestampTrunc, exp.Extract, exp.Year, exp.Month, exp.Day),
    *(exp.Predicate, exp.Connector, exp.Not, exp.Boolean, exp.Null, *_COUNTS),
)
_KEEPS_TYPE = (
    *(exp.Paren, exp.Window, exp.Filter, exp.IgnoreNulls, exp.Nullif, exp.Min, exp.Max),
    *(exp.AnyValue, exp.First, exp.Last, exp.FirstValue, exp.LastValue, exp.Lag, exp.Lead),
)


class _Use(NamedTuple):
    """How the part of an expression that is being visited bears on the whole."""

    derivation: Derivation = Derivation.COMPUTED
    reveals: Reveals = Reveals.VALUE

    def unless_indirect(self, derivation: Derivation) -> "_Use":
        return self._replace(derivation=derivation) if self.derivation.gives_value else self

    def at_most(self, reveals: Reveals) -> "_Use":
        return self._replace(reveals=max(self.reveals, reveals, key=list(Reveals).index))


@dataclass(frozen=True)
class Expressions:
    """Traces expressions in one scope. `subquery` traces a query that one of them contains."""

    scope: Scope
    dialect: Dialect
    subquery: Callable[[exp.Expr, Scope], Relation]

    def column(self, node: exp.Expr, name: str) -> Column:
        """The column that selecting this expression makes."""
        while isinstance(node, exp.Paren):
            node = node.this
        if isinstance(node, exp.Column) and not node.is_star and not self._whole_row(node):
            column, whole = self._resolve(node)
            if whole:
                return column._replace(name=name)
        formula = self.text(node)
        inputs = distinct(self._inputs(node, _Use(), formula))
        return Column(name, inputs, formula, _is_operation(node), self._is_typed(node))

    def condition(self, node: exp.Expr, derivation: Derivation) -> list[Input]:
        """The inputs of an expression that filters, joins or groups, each with its own clause."""
        clauses = node.flatten() if isinstance(node, exp.And) else [node]
        return [
            each
            for clause in clauses
            for each in self._inputs(clause, _Use(derivation), self.text(clause))
        ]

    def text(self, node: exp.Expr) -> str:
        """An expression as SQL, with the formulas of the columns that it uses written in."""
        copy = exp.Paren(this=node.copy())
        for used, twin in list(
            zip(_outside_queries(node), _outside_queries(copy.this), strict=True)
        ):
            if isinstance(used, exp.Column) and not used.is_star:
                twin.replace(exp.Var(this=self._operand(used, alone=used is node)))
        for negation in list(copy.find_all(exp.Not)):  # or it would read `NOT x IS NULL`
            if isinstance(test := negation.this, exp.Is):
                negation.replace(exp.Is(this=test.this, expression=exp.Not(this=test.expression)))
        writer = self.dialect.generator(comments=False, unsupported_level=ErrorLevel.IGNORE)
        return writer.generate(copy.this, copy=False)

    def _operand(self, node: exp.Column, *, alone: bool) -> str:
        column, whole = self._resolve(node)
        if not whole:
            return ".".join(part.name for part in node.parts)
        if column.short_formula != column.formula:
            return node.name
        if node.table and column.formula == node.name and len(self.scope.tables) > 1:
            return f"{node.table}.{node.name}"
        bracketed = column.compound and not alone and _is_operation(node.parent)
        return f"({column.formula})" if bracketed else column.formula

    def _inputs(self, node: exp.Expr, use: _Use, formula: str) -> Iterator[Input]:
        pending = [(node, use)]  # no recursion: a generated `a OR b OR …` nests very deeply
        while pending:
            node, use = pending.pop()
            if isinstance(node, exp.Query):
                relation = self.subquery(node, self.scope)
                yield from relation.conditions
                columns = [] if isinstance(node.parent, exp.Exists) else relation.everything()
            elif isinstance(node, exp.Column | exp.Star | exp.Columns | exp.PositionalColumn):
                columns = self._columns(node)
            elif isinstance(node, exp.Anonymous) and fold(node.name) == "identifier":
                raise Untraceable("IDENTIFIER(…) names a column only when it runs")
            else:
                pending.extend(reversed(list(self._parts(node, use))))
                columns = self._receivers(node)
            for column in columns:
                for each in column.inputs:
                    yield each.through(use.derivation, formula, use.reveals)

    def _parts(self, node: exp.Expr, use: _Use) -> Iterator[tuple[exp.Expr, _Use]]:
        """A node's children, and how each bears on the whole expression."""
        if isinstance(node, exp.AggFunc | exp.WithinGroup) and not isinstance(
            node, exp.Lag | exp.Lead
        ):
            use = use.unless_indirect(Derivation.AGGREGATED)
        use = use.at_most(_revealed_by(node))
        for child in node.iter_expressions():
            yield child, _use_of(child, node, use)
        if isinstance(node, exp.Window):
            for window in self._named_windows(node):
                for child in window.iter_expressions():
                    yield child, use.unless_indirect(Derivation.GROUPS)

    def _receivers(self, node: exp.Expr) -> list[Column]:
        """DuckDB reads `email.upper()` as `upper(email)`, unless `email` is a schema."""
        is_call = isinstance(node, exp.Dot) and isinstance(node.expression, exp.Func)
        if not (is_call and type(self.dialect).__name__ in _RUN_ON_DUCKDB):
            return []
        names = node.this.flatten() if isinstance(node.this, exp.Dot) else [node.this]
        found = (self.scope.column(n.name) for n in names if isinstance(n, exp.Identifier))
        return [column.as_candidate() for column in found if column]

    def _named_windows(self, window: exp.Window) -> Iterator[exp.Window]:
        unused = dict(self.scope.windows)
        while named := unused.pop(fold(window.alias), None):
            yield (window := named)

    def _columns(self, node: exp.Expr) -> list[Column]:
        if isinstance(node, exp.Column) and not node.is_star:
            row = self._whole_row(node)
            return row.everything() if row else [self._resolve(node)[0]]
        if isinstance(node.parent, exp.Count):
            return []
        if isinstance(node, exp.Column) and (table := self.scope.table(node.table)):
            return table.everything()
        return [column for _, table in self.scope.tables for column in table.everything()]

    def _whole_row(self, node: exp.Column) -> Relation | None:
        """The table that a bare name means, as in `TO_JSON(t)` or `ARRAY_AGG(t)`."""
        table = None if node.table else self.scope.table(node.name)
        if table is None or table.named(node.name):
            return None
        call = node.parent
        to_json = isinstance(call, exp.JSONFormat) or (
            isinstance(call, exp.Anonymous) and "to_json" in call.name.lower()
        )
        is_row = to_json or (type(self.dialect).__name__ in _HAVE_ROW_VALUES and _is_an_alias(node))
        return table if is_row or self.scope.column(node.name) is None else None

    def _resolve(self, node: exp.Column) -> tuple[Column, bool]:
        """The column that a name means, and whether it is the whole value or a field of it."""
        names = [part.name for part in node.parts]
        for position in reversed(range(len(names) - 1)):
            if table := self.scope.table(names[position]):
                column, whole = table.find(names[position + 1]), position + 2 == len(names)
                break
        else:
            column = self.scope.column(names[0], correlated=not _is_selected_alone(node))
            whole = len(names) == 1
            if column is None and self.scope.table(names[0]):
                column, whole = Column(names[0], (), names[0]), False
        if column is None:
            raise Untraceable(f"'{'.'.join(names)}' is not a column of what it reads")
        return column, whole

    def _is_typed(self, node: exp.Expr | None) -> bool:
        match node:
            case None:
                return True
            case exp.Column() if not node.is_star:
                column, whole = self._resolve(node)
                return whole and column.typed
            case exp.Literal():
                return not node.is_string
            case exp.Cast():
                return not node.is_type(*exp.DataType.TEXT_TYPES)
            case exp.Case():
                return all(map(self._is_typed, [*node.args["ifs"], node.args.get("default")]))
            case exp.If():
                return all(self._is_typed(node.args.get(branch)) for branch in ("true", "false"))
            case exp.Coalesce() | exp.Greatest() | exp.Least():
                return all(map(self._is_typed, node.iter_expressions()))
        if isinstance(node, _KEEPS_TYPE):
            return self._is_typed(node.this)
        return isinstance(node, _NEVER_TEXT)


def _revealed_by(node: exp.Expr) -> Reveals:
    if isinstance(node, _COUNTS) or (
        isinstance(node, exp.Is) and isinstance(node.expression, exp.Null)
    ):
        return Reveals.NOTHING
    if isinstance(node, _HASHES):
        return Reveals.HASH
    return Reveals.TEST if isinstance(node, exp.Predicate) else Reveals.VALUE


def _use_of(child: exp.Expr, parent: exp.Expr, use: _Use) -> _Use:
    is_subject = child.arg_key == "this"
    match parent:
        case exp.Filter() if not is_subject:
            return use.unless_indirect(Derivation.FILTERS)
        case exp.Window() if not is_subject:
            return use.unless_indirect(Derivation.GROUPS)
        # WITHIN GROUP (ORDER BY x) is how a percentile names its value.
        case exp.Order() if not is_subject and not isinstance(parent.parent, exp.WithinGroup):
            return use.unless_indirect(Derivation.GROUPS)
        case exp.ArgMax() | exp.ArgMin() if not is_subject:
            return use.unless_indirect(Derivation.GROUPS)
        case exp.If() | exp.Case() if is_subject:
            return use.at_most(Reveals.TEST)
    return use


def _is_an_alias(node: exp.Column) -> bool:
    """A table's own name is as likely to be a column's, as in `SELECT source FROM source`."""
    select = node.parent_select
    tables = select.find_all(exp.Table, exp.Subquery) if select else ()
    return any(fold(each.alias) == fold(node.name) != fold(each.name) for each in tables)


def _outside_queries(node: exp.Expr) -> Iterator[exp.Expr]:
    return node.walk(prune=lambda part: isinstance(part, exp.Query))


def _is_operation(node: exp.Expr | None) -> bool:
    return isinstance(node, _OPERATORS) and not isinstance(node, exp.Paren)


def _is_selected_alone(node: exp.Column) -> bool:
    """Whether a subquery selects nothing else: then this is its own column, not an outer one."""
    item: exp.Expr = node
    while item.parent is not None and not isinstance(item.parent, exp.Select):
        item = item.parent
    if item.parent is None or item.arg_key != "expressions":
        return False
    return all(other.name == node.name for other in item.find_all(exp.Column))
