"""The lineage of one SQL expression."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from sqlglot import ErrorLevel, exp
from sqlglot.dialects.dialect import Dialect

from catalog.model.ids import fold
from catalog.sql.dialects import rules_of
from catalog.sql.fingerprints import fingerprint
from catalog.sql.names import Names, Resolved
from catalog.sql.relation import (
    Column,
    Derivation,
    Input,
    Relation,
    Rest,
    Reveals,
    Untraceable,
    definitions,
    digest,
    distinct,
)
from catalog.sql.scope import Notes, Scope

_COUNTS = (exp.Count, exp.CountIf, exp.ApproxDistinct)
_REFERENCES = (exp.Column, exp.Dot, exp.Bracket)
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
# Each gives one of its subject's values or elements, or an array of them, so a struct stays whole.
_KEEPS_FIELDS = (
    *(exp.Paren, exp.Window, exp.Filter, exp.IgnoreNulls, exp.Order, exp.Limit, exp.Bracket),
    *(exp.AnyValue, exp.First, exp.Last, exp.FirstValue, exp.LastValue, exp.ArgMax, exp.ArgMin),
    *(exp.ArrayAgg, exp.Array, exp.Explode, exp.Unnest),
)


class _Use(NamedTuple):
    """How the part of an expression that is being visited bears on the whole."""

    derivation: Derivation = Derivation.COMPUTED
    reveals: Reveals = Reveals.VALUE

    def unless_indirect(self, derivation: Derivation) -> "_Use":
        return _Use(derivation, self.reveals) if self.derivation.gives_value else self

    def at_most(self, reveals: Reveals) -> "_Use":
        if reveals is Reveals.VALUE:
            return self
        return _Use(self.derivation, max(self.reveals, reveals, key=list(Reveals).index))


@dataclass
class _Reading:
    """What the walk of one expression meets."""

    inputs: list[Input] = field(default_factory=list)
    columns: list[Column] = field(default_factory=list)
    logic: list[str] = field(default_factory=list)


@dataclass
class Expressions:
    """Traces expressions in one scope. `subquery` traces a query that one of them contains."""

    scope: Scope
    dialect: Dialect
    subquery: Callable[[exp.Expr, Scope], Relation]
    notes: Notes
    clause: str = "select"
    _resolved: dict[int, tuple[exp.Expr, Resolved | None]] = field(default_factory=dict)

    def column(self, node: exp.Expr, name: str) -> Column:
        """The column that selecting this expression makes."""
        while isinstance(node, exp.Paren):
            node = node.this
        if (found := self._resolve(node)) and found.whole:
            return found.column._replace(name=name, function="")
        formula = self.text(node)
        read = self._read(node, _Use(), formula)
        return Column(
            name,
            distinct(read.inputs),
            formula,
            compound=_is_operation(node),
            typed=self._is_typed(node),
            logic=digest(*read.logic),
            definitions=definitions(formula, read.columns),
            fields=self._fields(node),
        )

    def condition(self, node: exp.Expr, derivation: Derivation) -> None:
        """Adds to the scope an expression that filters, joins or groups, clause by clause."""
        for clause in node.flatten() if isinstance(node, exp.And) else [node]:
            read = self._read(clause, _Use(derivation), self.text(clause))
            self.scope.conditions += read.inputs
            self.scope.row_logic.append(digest(derivation, *read.logic))

    def expanded(self, star: exp.Column | exp.Dot) -> Relation:
        """The columns of `t.*`, or the fields of `address.*`."""
        if isinstance(star, exp.Column) and (table := self.scope.table(star.table)):
            return replace(table, conditions=())
        if isinstance(star, exp.Dot):
            struct = self.column(star.this, "")
        else:
            struct = self._names.resolve(star).column
        if struct.fields is not None:
            return struct.fields.tagged(struct.logic)
        doubt = f"the fields of {struct.name or 'a struct'} are not known"
        used = struct.used(Derivation.COMPUTED, f"{struct.short_formula}.*")
        # Each field comes from a stored struct, but from only some of a computed one's inputs.
        inputs = used if len(used) == 1 else [each._replace(doubt=doubt) for each in used]
        return Relation(rest=(Rest(None, inputs=tuple(inputs), logic=struct.logic),))

    def text(self, node: exp.Expr) -> str:
        """An expression as SQL, with the formulas of the columns that it uses written in."""
        if isinstance(node, exp.Column) and not node.is_star:
            return self._operand(node, alone=True)
        copy, negations = self._inlined(node)
        for negation in negations:  # or it would read `NOT x IS NULL`
            if isinstance(test := negation.this, exp.Is):
                negation.replace(exp.Is(this=test.this, expression=exp.Not(this=test.expression)))
        writer = self.dialect.generator(comments=False, unsupported_level=ErrorLevel.IGNORE)
        return writer.generate(copy.this, copy=False)

    def _inlined(self, root: exp.Expr) -> tuple[exp.Paren, list[exp.Not]]:
        """A copy with text in place of each column, and its NOTs. Twice as fast as `copy()`."""
        pending: list[tuple[exp.Expr, exp.Expr]] = []
        negations: list[exp.Not] = []

        def twin(node: object) -> object:
            if not isinstance(node, exp.Expr):
                return node
            if isinstance(node, exp.Column) and not node.is_star:
                return exp.Var(this=self._operand(node, alone=False))
            if isinstance(node, exp.Query):
                negations.extend((query := node.copy()).find_all(exp.Not))
                return query
            pending.append((node, copy := type(node)()))
            return copy

        whole = exp.Paren(this=twin(root))
        for node, copy in pending:
            copy._type, copy._meta = node._type, node._meta and dict(node._meta)
            for key, value in node.args.items():
                copy.set(key, list(map(twin, value)) if isinstance(value, list) else twin(value))
            if isinstance(copy, exp.Not):
                negations.append(copy)
        return whole, negations

    def _operand(self, node: exp.Column, *, alone: bool) -> str:
        column, whole = self._resolve_name(node)
        if not whole:
            return ".".join(part.name for part in node.parts)
        if column.short_formula != column.formula:
            return node.name
        if node.table and column.formula == node.name and len(self.scope.tables) > 1:
            return f"{node.table}.{node.name}"
        bracketed = column.compound and not alone and _is_operation(node.parent)
        return f"({column.formula})" if bracketed else column.formula

    def _read(self, node: exp.Expr, use: _Use, formula: str) -> _Reading:
        read = _Reading(logic=[fingerprint(node, self.dialect)])
        pending = [(node, use)]  # no recursion: a generated `a OR b OR …` nests very deeply
        while pending:
            node, use = pending.pop()
            if isinstance(node, exp.Query):
                relation = self.subquery(node, self.scope)
                read.inputs += relation.conditions
                read.logic.append(relation.row_logic)
                columns = [] if isinstance(node.parent, exp.Exists) else relation.everything()
            elif found := self._resolve(node):
                columns = [found.column]
            elif isinstance(node, exp.Column | exp.Star | exp.Columns | exp.PositionalColumn):
                columns = self._all_columns(node)
            elif isinstance(node, exp.Parameter) and node.name.isdigit():
                is_position = rules_of(self.dialect).dollar_positions
                columns = self._all_columns(node) if is_position else []
            elif isinstance(node, exp.Anonymous) and fold(node.name) == "identifier":
                raise Untraceable("IDENTIFIER(…) names a column only when it runs")
            else:
                pending.extend(reversed(list(self._parts(node, use))))
                columns = self._receivers(node)
                if isinstance(node, exp.Window):
                    read.logic += (fingerprint(w, self.dialect) for w in self._named_windows(node))
            for column in columns:
                read.inputs += (
                    e.through(use.derivation, formula, use.reveals) for e in column.inputs
                )
                read.logic.append(f"{fold(column.name)} {column.logic}")
            read.columns += columns
        return read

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
        if not (is_call and rules_of(self.dialect).method_calls):
            return []
        names = node.this.flatten() if isinstance(node.this, exp.Dot) else [node.this]
        found = (self.scope.column(n.name) for n in names if isinstance(n, exp.Identifier))
        return [column.as_candidate() for column in found if column]

    def _named_windows(self, window: exp.Window) -> Iterator[exp.Window]:
        unused = dict(self.scope.windows)
        while named := unused.pop(fold(window.alias), None):
            yield (window := named)

    def _all_columns(self, star: exp.Expr) -> list[Column]:
        """What a star stands for inside an expression, as in `HASH(*)`."""
        if isinstance(star.parent, exp.Count) and isinstance(star, exp.Star):
            return []
        if isinstance(star.parent, exp.Dot):  # `(t).*`, whose left side is visited too
            return []
        if isinstance(star, exp.Column):
            return self.expanded(star).everything()
        columns = [column for _, table in self.scope.tables for column in table.everything()]
        if isinstance(star, exp.Star):
            return columns
        doubt = "the SQL picks a column by its position, or by a pattern"
        return [
            c._replace(inputs=tuple(e._replace(doubt=doubt) for e in c.inputs)) for c in columns
        ]

    @property
    def _names(self) -> Names:
        return Names(self.scope, rules_of(self.dialect), self.notes, self.clause)

    def _resolve_name(self, node: exp.Column) -> Resolved:
        found = self._resolve(node)
        assert found is not None
        return found

    def _resolve(self, node: exp.Expr) -> Resolved | None:
        """The column or the known field that a node refers to, if it is such a reference."""
        if known := self._resolved.get(id(node)):
            return known[1]
        if not isinstance(node, _REFERENCES) or node.is_star:
            return None
        found = None
        if isinstance(node, exp.Column):
            names = self._names
            aliased = names.later_alias(node)
            found = Resolved(self.column(aliased, node.name)) if aliased else names.resolve(node)
        elif (name := _field_name(node)) and self._fields(node.this) is not None:
            inner = self.column(node.this, "").field(name)
            found = inner and Resolved(inner)
            self.notes.named.update(inner.inputs if inner else ())
        self._resolved[id(node)] = node, found  # Keeping the node keeps its id its own.
        return found

    def _fields(self, node: exp.Expr) -> Relation | None:
        """The fields of a struct, with the inputs that choose it as conditions."""
        if found := self._resolve(node):
            return found.column.fields if found.whole else None
        if isinstance(node, exp.Struct):
            return self._struct(node)
        if isinstance(node, exp.Query):
            return self._selected_struct(node)
        if not isinstance(node, _KEEPS_FIELDS) or _field_name(node):
            return None
        subjects = node.expressions if isinstance(node, exp.Unnest | exp.Array) else [node.this]
        if len(subjects) != 1 or not subjects[0] or (fields := self._fields(subjects[0])) is None:
            return None
        others = (each for each, _ in self._parts(node, _Use()) if each is not subjects[0])
        use = _Use(Derivation.GROUPS)
        return fields.where(i for e in others for i in self._read(e, use, self.text(e)).inputs)

    def _selected_struct(self, query: exp.Query) -> Relation | None:
        """The row or struct that a scalar subquery gives."""
        item = query.selects[0].unalias() if len(query.selects) == 1 else None
        names = {fold(each.alias_or_name) for each in query.find_all(exp.Table, exp.Subquery)}
        is_row = isinstance(item, exp.Column) and fold(item.name) in names
        if not (is_row or isinstance(item, exp.Struct)):  # which spares tracing it twice
            return None
        rows = self.subquery(query, self.scope)
        fields = rows.columns[0].fields if rows.columns else None
        return fields and fields.where(rows.conditions)

    def _struct(self, struct: exp.Struct) -> Relation | None:
        fields = []
        for member in struct.expressions:
            if isinstance(member, exp.PropertyEQ):
                fields.append(self.column(member.expression, member.this.name))
            elif isinstance(member, exp.Alias | exp.Column) and not member.is_star:
                fields.append(self.column(member.unalias(), member.output_name))
            else:
                return None
        return Relation(tuple(fields))

    def _is_typed(self, node: exp.Expr | None) -> bool:
        match node:
            case None:
                return True
            case exp.Column() if not node.is_star:
                column, whole = self._resolve_name(node)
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


def _field_name(node: exp.Expr) -> str | None:
    """The `city` of `(address).city` or of `address['city']`."""
    if isinstance(node, exp.Dot) and isinstance(node.expression, exp.Identifier):
        return node.expression.name
    keys = node.expressions if isinstance(node, exp.Bracket) else []
    return keys[0].name if len(keys) == 1 and keys[0].is_string else None


def _is_operation(node: exp.Expr | None) -> bool:
    return isinstance(node, _OPERATORS) and not isinstance(node, exp.Paren)
