"""Brings the tables of a FROM clause into scope: stored ones, subqueries, functions and joins."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect

from catalog.model.ids import fold
from catalog.sql.dialects import function_name, numbered, rules_of, stored_name
from catalog.sql.expressions import Expressions
from catalog.sql.fingerprints import fingerprint
from catalog.sql.pivots import pivoted
from catalog.sql.relation import Column, Derivation, Relation, Rest, Untraceable, merged
from catalog.sql.scope import Notes, Scope
from catalog.sql.tables import is_named, makes_rows

_TABLES = (exp.Table, exp.Subquery)
_NOT_ITS_OWN = ("this", "alias", "joins", "pivots", "db", "catalog")
_ARRAYS_OF_SCALARS = (
    *(exp.GenerateSeries, exp.GenerateDateArray, exp.GenerateTimestampArray, exp.Split),
    *(exp.RegexpExtractAll, exp.JSONExtractArray, exp.JSONValueArray),
)
_POSTGRES_OUTPUTS = {"_each": ["key", "value"], "_array_elements": ["value"]}


@dataclass(frozen=True)
class FromClause:
    scope: Scope
    dialect: Dialect
    notes: Notes
    read: Callable[[Sequence[str]], Relation]
    subquery: Callable[[exp.Expr, Scope], Relation]

    def enter_all(self, select: exp.Select) -> None:
        if first := select.args.get("from_"):
            self._enter(first.this)
        # A lateral view may come before the joins that use it, or after those that it uses.
        later = [*(select.args.get("joins") or ()), *(select.args.get("laterals") or ())]
        for node in sorted(later, key=_position) if select.args.get("laterals") else later:
            if isinstance(node, exp.Join):
                self._join(node)
            else:
                self._enter(node)

    def star(self) -> Relation:
        """All the columns in scope, in the order of `*`."""
        scope, in_place = self.scope, rules_of(self.dialect).using_in_place
        shared = dict(scope.shared)
        columns = [] if in_place else [shared.pop(name) for name in list(shared)]
        rest: list[Rest] = []
        for position, (_, table) in enumerate(scope.tables):
            joined = [name for name, count in scope.sharers.items() if position < count]
            rest += (e._replace(at=e.at + len(columns)) for e in table.without(joined).rest)
            for column in table.columns:
                if (name := fold(column.name)) not in joined:
                    columns.append(column)
                elif name in shared:
                    columns.append(shared.pop(name))
        starred = tuple(each for _, table in scope.tables for each in table.starred)
        return Relation((*shared.values(), *columns), tuple(rest), starred=starred)

    def table(self, node: exp.Expr) -> Relation:
        relation = self._unpivoted(node)
        if rules_of(self.dialect).numbers_duplicates:
            relation = replace(relation, columns=tuple(numbered(list(relation.columns))))
        for pivot in node.args.get("pivots") or ():
            relation = self.pivot(relation, pivot, node.alias_or_name)
        return relation

    def pivot(self, relation: Relation, pivot: exp.Pivot, alias: str) -> Relation:
        inner = replace(self, scope=Scope(self.scope, tables=[(fold(alias), relation)]))
        return pivoted(relation, pivot, inner._expressions())

    def _expressions(self) -> Expressions:
        return Expressions(self.scope, self.dialect, self.subquery, self.notes)

    def _enter(self, node: exp.Expr) -> None:
        if _is_bracketed_join(node) and not node.alias:
            self._enter(node.this)
        else:
            pivots, table = node.args.get("pivots"), self.table(node)
            names = column_aliases(node, self.dialect) if isinstance(node, exp.Unnest) else []
            struct = next((each for each in names if not table.named(each)), "")
            self.scope.add((pivots and pivots[-1].alias) or _alias(node) or struct, table)
            if any(value for key, value in node.args.items() if key not in _NOT_ITS_OWN):
                # Such as a sample, or a time to travel to.
                self.scope.row_logic.append(fingerprint(node, self.dialect, _NOT_ITS_OWN))
        for join in node.args.get("joins") or ():
            self._join(join)

    def _join(self, join: exp.Join) -> None:
        if join.kind == "ARRAY":
            raise Untraceable("ARRAY JOIN is not traced")
        scope = self.scope
        left = Scope(tables=list(scope.tables), shared=dict(scope.shared))
        self._enter(join.this)
        right = Scope(tables=scope.tables[len(left.tables) :])
        scope.row_logic.append(fingerprint(join, self.dialect, without=("this", "on")))
        for clause in ("on", "match_condition"):
            if node := join.args.get(clause):
                self._expressions().condition(node, Derivation.JOINS)
        names = [name.name for name in join.args.get("using") or ()]
        for name in self._common_names(left, right) if join.method == "NATURAL" else names:
            ours, theirs = (
                replace(self, scope=side)._expressions().column(exp.column(name), name)
                for side in (left, right)
            )
            both = merged([ours, theirs])
            scope.conditions += both.used(Derivation.JOINS, f"USING ({name})")
            scope.row_logic.append(both.logic)
            scope.shared[fold(name)] = {"LEFT": ours, "RIGHT": theirs}.get(join.side, both)
            scope.sharers[fold(name)] = len(scope.tables)
        if join.kind in ("SEMI", "ANTI"):
            scope.tables, scope.shared = left.tables, left.shared
            scope.sharers = {name: scope.sharers[name] for name in left.shared}

    def _common_names(self, left: Scope, right: Scope) -> list[str]:
        if any(table.rest for _, table in (*left.tables, *right.tables)):
            self.notes.doubts.append("a NATURAL JOIN matches columns that the query does not name")
        names = (column.name for _, table in left.tables for column in table.columns)
        return [name for name in dict.fromkeys(names) if right.known(name)]

    def _unpivoted(self, node: exp.Expr) -> Relation:
        scope, names = self.scope, column_aliases(node, self.dialect)
        if isinstance(node, exp.Table) and is_named(node):
            if key := node.meta.get("key"):  # A script has already said which table it is.
                return self.read([key]).renamed(names)
            parts = [part.name for part in node.parts]
            if len(parts) > 1 and (owner := scope.table(parts[0])) and owner.named(parts[1]):
                return self._generated(exp.column(parts[1], parts[0]), node)
            if len(parts) == 1 and (cte := scope.cte(node.name)):
                return cte.renamed(names)
            return self.read(parts).renamed(names)
        if isinstance(node, exp.Lateral) and isinstance(node.this, exp.Query):
            names = names or column_aliases(node.this, self.dialect)
            return self.subquery(node.this, scope).renamed(names)
        if _is_bracketed_join(node):
            inner = replace(self, scope=Scope(scope.outer, scope.ctes))
            inner._enter(node.this)
            joined = inner.star().where(inner.scope.conditions, *inner.scope.row_logic)
            return joined.renamed(names)
        if isinstance(node, exp.Subquery):
            return self.subquery(node, Scope(scope.outer, scope.ctes, beside=scope)).renamed(names)
        if isinstance(node, exp.Values):
            return self._values(node).renamed(names)
        if isinstance(node, exp.Table) and not makes_rows(node.this):
            raise Untraceable(
                f"it reads from the function {node.this.sql(self.dialect).split('(')[0]}"
            )
        return self._generated(node if isinstance(node, exp.Unnest) else node.this, node)

    def _values(self, values: exp.Values) -> Relation:
        rows = [
            row.expressions if isinstance(row, exp.Tuple) else [row] for row in values.expressions
        ]
        prefix, first = rules_of(self.dialect).values_column
        columns = (
            merged([self._expressions().column(cell, f"{prefix}{number}") for cell in cells])
            for number, cells in enumerate(zip(*rows, strict=False), start=first)
        )
        return Relation(tuple(columns), row_logic=f"{len(rows)} rows")

    def _generated(self, call: exp.Expr, node: exp.Expr) -> Relation:
        """The rows that EXPLODE, UNNEST and their like make."""
        made = self._expressions().column(call, "")
        declared = call.find_all(exp.ColumnDef, exp.JSONColumnDef, bfs=False)  # as XMLTABLE's are
        names = column_aliases(node, self.dialect)
        if not (names := names or [stored_name(e.this, self.dialect) for e in declared if e.name]):
            function = (
                "unnest" if isinstance(call, exp.Unnest) else function_name(call, self.dialect)
            )
            names = self._default_names(call, function, node.alias)
            if len(names) == 1:
                whole = f"{names[0]} = {made.formula}"
                made = made._replace(function=function, definitions=(whole, *made.definitions))
        arrays = call.expressions if isinstance(call, exp.Unnest) else []
        each = [self._expressions().column(exp.Unnest(expressions=[a.copy()]), "") for a in arrays]
        values = each if len(each) == len(names) > 1 else [made] * len(names)
        columns = [value._replace(name=name) for value, name in zip(values, names, strict=True)]
        if made.function:
            columns = [each._replace(formula=each.name, compound=False) for each in columns]
        if len(columns) > 1:  # Which of them holds the struct is not known.
            columns = [
                column._replace(fields=None, logic=f"{n}:{column.logic}")
                for n, column in enumerate(columns)
            ]
        rest: tuple[Rest, ...] = (
            () if names else (Rest(None, inputs=made.inputs, logic=made.logic),)
        )
        if arrays and rules_of(self.dialect).element_fields:
            columns, rest = _elements(arrays[0], made, columns)
        offset = call.args.get("offset") or node.args.get("ordinality")
        if isinstance(offset, exp.Identifier) or (
            offset and not column_aliases(node, self.dialect)
        ):
            name = offset.name if isinstance(offset, exp.Identifier) else "ordinality"
            columns.append(
                made._replace(name=name, fields=None, function="", logic=f"#{made.logic}")
            )
        multiplies = made.used(Derivation.JOINS, made.formula)
        return Relation(tuple(columns), rest).where(multiplies, made.logic)

    def _default_names(self, call: exp.Expr, function: str, alias: str) -> list[str]:
        """Empty where the engine names the columns by the type of the value."""
        style = rules_of(self.dialect).unaliased
        if style == "duckdb" and function in ("unnest", "range", "generate_series"):
            return [alias or function]
        if style != "postgres" or not (makes_rows(call) and "record" not in function):
            return []
        fixed = (names for part, names in _POSTGRES_OUTPUTS.items() if part in function)
        return next(fixed, [alias or function])


def column_aliases(node: exp.Expr, dialect: Dialect) -> list[str]:
    """The names in `AS t (a, b)`."""
    alias = node.args.get("alias")
    listed = alias.columns if isinstance(alias, exp.TableAlias) else []
    return [stored_name(e.this if isinstance(e, exp.ColumnDef) else e, dialect) for e in listed]


def _elements(
    array: exp.Expr, made: Column, named: list[Column]
) -> tuple[list[Column], tuple[Rest, ...]]:
    """The columns of BigQuery's UNNEST: the fields of structs, or else the element by its alias."""
    if made.fields is not None:
        fields = (made.field(each.name) for each in made.fields.columns)
        return list(filter(None, fields)), made.fields.rest
    if named and (isinstance(array, _ARRAYS_OF_SCALARS) or not made.inputs):
        return named, ()
    return named, (Rest(None, inputs=made.inputs, logic=made.logic),)


def _alias(node: exp.Expr) -> str:
    inner = node.this.alias if isinstance(node, exp.Lateral) else ""
    return node.alias_or_name or inner


def _is_bracketed_join(node: exp.Expr) -> bool:
    if not (isinstance(node, exp.Subquery) and isinstance(node.this, _TABLES)):
        return False
    return bool(node.this.args.get("joins")) or not (node.alias or node.args.get("pivots"))


def _position(node: exp.Expr) -> int:
    return min((name.meta.get("start", 0) for name in node.find_all(exp.Identifier)), default=0)
