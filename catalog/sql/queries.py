"""The lineage of a parsed query: its clauses, its tables and its set operations."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect

from catalog.model.ids import fold
from catalog.model.secrets import redact
from catalog.sql.expressions import Expressions
from catalog.sql.relation import Column, Derivation, Input, Relation, Rest, Untraceable, merged
from catalog.sql.scope import Scope

_TABLES = (exp.Table, exp.Subquery)
_GENERATORS = (exp.Explode, exp.Unnest, exp.Inline)
_UNTRACED_CLAUSES = {
    "pivots": "PIVOT or UNPIVOT",
    "match": "MATCH_RECOGNIZE",
    "connect": "CONNECT BY",
}


@dataclass
class Queries:
    """Traces queries over the tables that `read` supplies, given the parts of a table's name."""

    dialect: Dialect
    read: Callable[[Sequence[str]], Relation]
    doubts: list[str] = field(default_factory=list)  # why a result may be incomplete

    def trace(self, node: exp.Expr, outer: Scope | None = None) -> Relation:
        _refuse_untraced(node)
        scope = self.with_ctes(node, outer)
        match node:
            case exp.Select():
                return self._select(node, scope)
            case exp.SetOperation():
                relation = self._set_operation(node, scope)
            case exp.Subquery() if isinstance(node.this, _TABLES) and node.this.args.get("joins"):
                raise Untraceable("a join in brackets, with an alias of its own, is not traced")
            case exp.Subquery():
                relation = self.trace(node.this, scope)
            case exp.Values() | exp.Table():
                relation = self._table(node, scope)
            case _:
                raise Untraceable(f"{node.key.upper()} is not a query that can be traced")
        scope.tables.append(("", relation))
        return relation.where(self._top_rows(node, relation.columns, scope))

    def with_ctes(self, node: exp.Expr, outer: Scope | None = None) -> Scope:
        scope, clause = Scope(outer), node.args.get("with_")
        for cte in clause.expressions if clause else ():
            scope.ctes[fold(cte.alias)] = self._cte(cte, scope)
        return scope

    def within(self, scope: Scope) -> Expressions:
        return Expressions(scope, self.dialect, self.trace)

    def _cte(self, cte: exp.CTE, scope: Scope) -> Relation:
        body, name = cte.this, fold(cte.alias)
        recursive = cte.parent is not None and cte.parent.args.get("recursive")
        if not (recursive and isinstance(body, exp.SetOperation)):
            return _renamed(self.trace(body, scope), cte.alias_column_names)
        relation = _renamed(self.trace(body.this, scope), cte.alias_column_names)
        # Each round carries an input at least one column further.
        for _ in range(len(relation.columns) + 1):
            scope.ctes[name] = relation
            relation = _renamed(self.trace(body, scope), cte.alias_column_names)
        return relation

    def _select(self, select: exp.Select, scope: Scope) -> Relation:
        scope.windows = {fold(window.name): window for window in select.args.get("windows") or ()}
        conditions = self._from(select, scope)
        columns: list[Column] = []
        rest: list[Rest] = []
        for item in select.expressions:
            selected = self._selected(item, scope)
            columns += selected.columns
            rest += selected.rest
        relation = Relation(tuple(columns), tuple(rest))
        for clause in ("prewhere", "where", "having", "qualify"):
            if node := select.args.get(clause):
                conditions += self.within(scope).condition(node.this, Derivation.FILTERS)
        conditions += self._groups(select, relation, scope)
        return relation.where([*conditions, *self._top_rows(select, columns, scope)])

    def _selected(self, item: exp.Expr, scope: Scope) -> Relation:
        if item.is_star and isinstance(item, exp.Star | exp.Column):
            return self._star(item, scope)
        if isinstance(item.unalias(), exp.Columns) or _is_star_like(item):
            raise Untraceable("COLUMNS(…) and * LIKE pick their columns when they run")
        if isinstance(item, exp.Aliases):
            node, names = item.this, [alias.name for alias in item.aliases]
        else:
            named = isinstance(item, exp.Alias | exp.Column | exp.Dot)
            node = item.unalias()
            names = [item.output_name if named else redact(item.sql(self.dialect, comments=False))]
        columns = tuple(self.within(scope).column(node, name) for name in names)
        if not isinstance(item, exp.Column) and not (
            item.parent and item.parent.meta.get("assigns")
        ):
            scope.aliases.update((fold(column.name), column) for column in columns)
        # EXPLODE makes rows, so what it explodes bears on every column.
        if node.find(*_GENERATORS) and not node.find(exp.Query):
            scope.multipliers += columns[0].used(Derivation.JOINS, columns[0].formula)
            if node is item:  # the engine names its columns
                return Relation(rest=(Rest(None, inputs=columns[0].inputs),))
        return Relation(columns)

    def _star(self, item: exp.Star | exp.Column, scope: Scope) -> Relation:
        if isinstance(item, exp.Column):
            star, relation = item.this, scope.table(item.table)
            if relation is None:  # the fields of a struct
                struct = self.within(scope).column(exp.column(item.table), item.table)
                fields = struct.used(Derivation.COMPUTED, f"{item.table}.*")
                relation = Relation(rest=(Rest(None, inputs=tuple(fields)),))
        else:
            star, tables = item, [table.without(scope.shared) for _, table in scope.tables]
            relation = Relation(
                (*scope.shared.values(), *(each for table in tables for each in table.columns)),
                tuple(rest for table in tables for rest in table.rest),
            )
        expressions = self.within(scope)
        left_out = star.args.get("except_") or star.args.get("except") or ()
        renamed = star.args.get("rename") or ()
        changed = [*(star.args.get("replace") or ()), *renamed]
        return relation.without(
            [*(each.name for each in left_out), *(each.this.name for each in renamed)]
        ).with_columns(expressions.column(each.this, each.alias) for each in changed)

    def _from(self, select: exp.Select, scope: Scope) -> list[Input]:
        """Brings a query's tables into scope, and gives the inputs that pick and pair rows."""
        conditions: list[Input] = []
        if first := select.args.get("from_") or select.args.get("from"):
            conditions += self._enter(first.this, scope)
        # A lateral view may come before the joins that use it, or after those that it uses.
        later = [*(select.args.get("joins") or ()), *(select.args.get("laterals") or ())]
        for node in sorted(later, key=_position):
            is_join = isinstance(node, exp.Join)
            conditions += self._join(node, scope) if is_join else self._enter(node, scope)
        return conditions

    def _enter(self, node: exp.Expr, scope: Scope) -> list[Input]:
        if isinstance(node, exp.Subquery) and not node.alias and isinstance(node.this, _TABLES):
            conditions = self._enter(node.this, scope)  # joins in brackets
        else:
            relation = self._table(node, scope)
            scope.tables.append((fold(node.alias_or_name), relation))
            conditions = list(relation.conditions)
        for join in node.args.get("joins") or ():
            conditions += self._join(join, scope)
        return conditions

    def _join(self, join: exp.Join, scope: Scope) -> list[Input]:
        if join.kind == "ARRAY":
            raise Untraceable("ARRAY JOIN is not traced")
        left = replace(scope, outer=None, tables=list(scope.tables))
        conditions = self._enter(join.this, scope)
        right = Scope(tables=scope.tables[len(left.tables) :])
        for clause in ("on", "match_condition"):
            if node := join.args.get(clause):
                conditions += self.within(scope).condition(node, Derivation.JOINS)
        names = [name.name for name in join.args.get("using") or ()]
        for name in self._common_names(left, right) if join.method == "NATURAL" else names:
            ours, theirs = left.column(name), right.column(name)
            if ours is None or theirs is None:
                raise Untraceable(f"'{name}' is not a column on both sides of its join")
            both = merged([ours, theirs])
            conditions += both.used(Derivation.JOINS, f"USING ({name})")
            scope.shared[fold(name)] = {"LEFT": ours, "RIGHT": theirs}.get(join.side, both)
        if join.kind in ("SEMI", "ANTI"):
            scope.tables = left.tables
        return conditions

    def _common_names(self, left: Scope, right: Scope) -> list[str]:
        if any(table.rest for _, table in (*left.tables, *right.tables)):
            self.doubts.append("a NATURAL JOIN matches columns that the query does not name")
        names = [column.name for _, table in right.tables for column in table.columns]
        return [name for name in names if any(table.named(name) for _, table in left.tables)]

    def _table(self, node: exp.Expr, scope: Scope) -> Relation:
        _refuse_untraced(node)
        names = node.alias_column_names
        if isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier | exp.Dot):
            parts = [part.name for part in node.parts]
            cte = scope.cte(node.name) if len(parts) == 1 else None
            if len(parts) > 1 and (owner := scope.table(parts[0])) and owner.named(parts[1]):
                return self._generated(exp.column(parts[1], parts[0]), names, scope)
            return _renamed(cte or self.read(parts), names)
        if isinstance(node, exp.Lateral) and isinstance(node.this, exp.Query):
            return _renamed(self.trace(node.this, scope), names or node.this.alias_column_names)
        if isinstance(node, exp.Subquery):
            beside = Scope(scope.outer, scope.ctes)  # it cannot see the tables before it
            try:
                return _renamed(self.trace(node, beside), names)
            except Untraceable:  # except in DuckDB, where LATERAL is implied
                if not scope.tables:
                    raise
                return _renamed(self.trace(node, scope), names)
        if isinstance(node, exp.Values):
            rows = [row.expressions or [row] for row in node.expressions]
            columns = [
                merged([self.within(scope).column(cell, f"col{number}") for cell in cells])
                for number, cells in enumerate(zip(*rows, strict=False), start=1)
            ]
            return _renamed(Relation(tuple(columns)), names)
        if isinstance(node, exp.Table) and not isinstance(
            node.this, exp.GenerateSeries | exp.Explode
        ):
            raise Untraceable(
                f"it reads from the function {node.this.sql(self.dialect).split('(')[0]}"
            )
        return self._generated(node if isinstance(node, exp.Unnest) else node.this, names, scope)

    def _generated(self, call: exp.Expr, names: list[str], scope: Scope) -> Relation:
        """The rows that EXPLODE, UNNEST and their like make."""
        made = self.within(scope).column(call, "")
        if isinstance(offset := call.args.get("offset"), exp.Identifier):
            names = [*names, offset.name]
        return Relation(
            tuple(made._replace(name=name) for name in names),
            () if names else (Rest(None, inputs=made.inputs),),
            tuple(made.used(Derivation.JOINS, made.formula)),
        )

    def _groups(self, select: exp.Select, selected: Relation, scope: Scope) -> Iterator[Input]:
        yield from scope.multipliers
        group, unique = select.args.get("group"), select.args.get("distinct")
        keys = list(group.iter_expressions()) if group else []
        if group and group.args.get("all"):
            keys += [item.unalias() for item in select.expressions if not item.find(exp.AggFunc)]
        if unique and unique.args.get("on"):
            keys += unique.args["on"].expressions or [unique.args["on"]]
        elif unique:
            yield from _compared(selected, Derivation.GROUPS, "DISTINCT")
        for key in keys:
            yield from self._key(key, Derivation.GROUPS, selected.columns, scope)

    def _top_rows(
        self, node: exp.Expr, selected: Sequence[Column], scope: Scope
    ) -> Iterator[Input]:
        """An order matters only where it decides which rows are kept."""
        unique = node.args.get("distinct")
        picks_first = isinstance(unique, exp.Distinct) and unique.args.get("on")
        order, limit = node.args.get("order"), node.args.get("limit")
        for key in limit.expressions if limit else ():  # LIMIT 1 BY key
            yield from self._key(key, Derivation.GROUPS, selected, scope)
        if order and (picks_first or limit or node.args.get("offset")):
            for key in order.expressions:
                if key.this.name.upper() == "ALL":
                    yield from _compared(Relation(tuple(selected)), Derivation.FILTERS, "ALL")
                    continue
                for each in self._key(key.this, Derivation.FILTERS, selected, scope):
                    yield each._replace(expression=f"the top rows by {each.expression}")

    def _key(
        self, key: exp.Expr, derivation: Derivation, selected: Sequence[Column], scope: Scope
    ) -> list[Input]:
        if not key.is_int:
            return self.within(scope).condition(key, derivation)
        position, query = int(key.name), key.parent_select
        open_star = query and query.is_star and any(table.rest for _, table in scope.tables)
        if open_star or not 0 < position <= len(selected):
            raise Untraceable(f"the query does not say which column is number {position}")
        column = selected[position - 1]
        return column.used(derivation, column.formula)

    def _set_operation(self, node: exp.SetOperation, scope: Scope) -> Relation:
        chain = [node]  # hundreds of UNION ALLs nest to the left
        while type(first := chain[-1].this) is type(node) and not (
            first.ctes or first.args.get("limit")
        ):
            chain.append(first)
        relation = self.trace(first, scope)
        for step in reversed(chain):
            relation = self._combined(step, relation, self.trace(step.expression, scope))
        return relation

    def _combined(self, node: exp.SetOperation, left: Relation, right: Relation) -> Relation:
        word = node.key.upper()
        if not isinstance(node, exp.Union):
            compared = [
                each for side in (left, right) for each in _compared(side, Derivation.FILTERS, word)
            ]
            return left.where([*right.conditions, *compared])
        if node.args.get("by_name") or left.rest or right.rest:
            if not node.args.get("by_name"):
                self.doubts.append(
                    "a UNION pairs columns by position, and a star hides their order"
                )
            names = {fold(each.name): each.name for each in (*left.columns, *right.columns)}
            pairs = [_from_both(name, left, right) for name in names.values()]
        elif len(left.columns) == len(right.columns):
            pairs = [list(pair) for pair in zip(left.columns, right.columns, strict=True)]
        else:
            raise Untraceable("the sides of a UNION have different numbers of columns")
        union = Relation(tuple(map(merged, pairs)), (*left.rest, *right.rest), left.conditions)
        compared = _compared(union, Derivation.GROUPS, word) if node.args.get("distinct") else []
        return union.where([*right.conditions, *compared])


def _from_both(name: str, *sides: Relation) -> list[Column]:
    return [
        column
        for side in sides
        for column in side.named(name) or map(Column.as_candidate, side.unnamed(name))
    ]


def _compared(relation: Relation, derivation: Derivation, keyword: str) -> list[Input]:
    return [
        each
        for column in relation.everything()
        for each in column.used(derivation, f"{keyword} {column.formula}")
    ]


def _renamed(relation: Relation, names: Sequence[str]) -> Relation:
    return relation.renamed(names)


def _is_star_like(item: exp.Expr) -> bool:
    return isinstance(item, exp.Binary) and item.left.is_star


def _position(node: exp.Expr) -> int:
    return min((name.meta.get("start", 0) for name in node.find_all(exp.Identifier)), default=0)


def _refuse_untraced(node: exp.Expr) -> None:
    for clause, name in _UNTRACED_CLAUSES.items():
        if node.args.get(clause):
            raise Untraceable(f"{name} is not traced")
