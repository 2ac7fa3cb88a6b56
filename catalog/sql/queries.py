"""The lineage of a parsed query: its CTEs, its clauses and its set operations."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect

from catalog.model.ids import fold
from catalog.sql.dialects import numbered, output_name, rules_of, stored_name
from catalog.sql.expressions import Expressions
from catalog.sql.fingerprints import fingerprint
from catalog.sql.from_clause import FromClause, column_aliases
from catalog.sql.relation import (
    Column,
    Derivation,
    Input,
    Relation,
    Rest,
    Untraceable,
    digest,
    merged,
)
from catalog.sql.scope import Notes, Scope
from catalog.sql.tables import is_recursive

_GENERATORS = (exp.Explode, exp.Unnest, exp.Inline, exp.ExplodingGenerateSeries)
_UNTRACED_CLAUSES = {"match": "MATCH_RECOGNIZE", "connect": "CONNECT BY"}
# These have fingerprints of their own. The other clauses are compared as they are written.
_TRACED_PARTS = (
    *("with_", "expressions", "from_", "joins", "laterals", "where"),
    *("this", "expression", "alias", "pivots", "into"),
)


@dataclass
class Queries:
    """Traces queries over the tables that `read` supplies, given the parts of a table's name."""

    dialect: Dialect
    read: Callable[[Sequence[str]], Relation]
    notes: Notes = field(default_factory=Notes)

    def trace(self, node: exp.Expr, outer: Scope | None = None) -> Relation:
        for clause, name in _UNTRACED_CLAUSES.items():
            if node.args.get(clause):
                raise Untraceable(f"{name} is not traced")
        scope = self.with_ctes(node, outer)
        match node:
            case exp.Select():
                return self._select(node, scope)
            case exp.SetOperation():
                relation = self._set_operation(node, scope)
            case exp.Subquery():
                relation = self.trace(node.this, scope)
            case exp.Values() | exp.Table():
                relation = self._from(scope).table(node)
            case exp.Pivot():
                table = self._from(scope).table(node.this)
                return self._from(scope).pivot(table, node, node.this.alias_or_name)
            case _:
                raise Untraceable(f"{node.key.upper()} is not a query that can be traced")
        scope.add("", relation)
        missing = list(self.notes.missing)
        self._top_rows(node, relation.columns, scope)
        self.notes.missing = missing  # Some engines order a UNION by a name from inside it.
        return self._with_rows(relation, node, scope)

    def with_ctes(self, node: exp.Expr, outer: Scope | None = None) -> Scope:
        scope, clause = Scope(outer), node.args.get("with_")
        for cte in clause.expressions if clause else ():
            scope.ctes[fold(cte.alias)] = self._cte(cte, scope)
        return scope

    def within(self, scope: Scope, clause: str = "select") -> Expressions:
        return Expressions(scope, self.dialect, self.trace, self.notes, clause)

    def _from(self, scope: Scope) -> FromClause:
        return FromClause(scope, self.dialect, self.notes, self.read, self.trace)

    def _cte(self, cte: exp.CTE, scope: Scope) -> Relation:
        body, names = cte.this, column_aliases(cte, self.dialect)
        if not is_recursive(cte):
            return self.trace(body, scope).renamed(names)
        anchor = body
        while isinstance(anchor, exp.SetOperation):
            anchor = anchor.this
        relation = self.trace(anchor, scope).renamed(names)
        # Each round carries an input at least one column further.
        for _ in range(len(relation.columns) + 1):
            scope.ctes[fold(cte.alias)] = relation
            relation = self.trace(body, scope).renamed(names)
        return relation

    def _select(self, select: exp.Select, scope: Scope) -> Relation:
        if select.args.get("pivots"):
            raise Untraceable("a PIVOT after a join is not traced")
        scope.windows = {fold(window.name): window for window in select.args.get("windows") or ()}
        self._from(scope).enter_all(select)
        relation = self._select_list(select, scope)
        for clause in ("prewhere", "where", "having", "qualify"):
            if node := select.args.get(clause):
                expressions = self.within(scope, clause.removeprefix("pre"))
                expressions.condition(node.this, Derivation.FILTERS)
        self._groups(select, relation, scope)
        self._top_rows(select, relation.columns, scope)
        return self._with_rows(relation, select, scope)

    def _with_rows(self, relation: Relation, query: exp.Expr, scope: Scope) -> Relation:
        logic = scope.row_logic
        is_clause = (value and key not in _TRACED_PARTS for key, value in query.args.items())
        if not isinstance(query, exp.Values) and any(is_clause):
            logic.append(fingerprint(query, self.dialect, _TRACED_PARTS))
        # A query that only selects from one table has that table's rows.
        rows = logic[0] if len(logic) == 1 else digest(*logic)
        return replace(relation, conditions=tuple(dict.fromkeys(scope.conditions)), row_logic=rows)

    def _select_list(self, select: exp.Select, scope: Scope) -> Relation:
        columns: list[Column] = []
        rest: list[Rest] = []
        starred: list[str] = []
        unnamed = count()
        for item in select.expressions:
            selected = self._selected(item, len(columns), unnamed, scope)
            rest += (each._replace(at=each.at + len(columns)) for each in selected.rest)
            columns += selected.columns
            starred += selected.starred
            if not isinstance(item, exp.Column | exp.Star) and not select.meta.get("assigns"):
                scope.aliases.update((fold(each.name), each) for each in selected.columns)
        if not select.args.get("group") and aggregates(select):
            scope.row_logic.append("one row")
        if rules_of(self.dialect).numbers_duplicates:
            columns = numbered(columns)
        return Relation(tuple(columns), tuple(rest), starred=tuple(starred))

    def _selected(
        self, item: exp.Expr, position: int, unnamed: Iterator[int], scope: Scope
    ) -> Relation:
        node = item.this if isinstance(item, exp.Alias | exp.Aliases) else item
        if isinstance(item, exp.Star | exp.Column | exp.Dot) and item.is_star:
            return self._star(item, scope)
        is_star_like = isinstance(item, exp.Binary) and isinstance(item.left, exp.Star)
        unusual = list(item.find_all(exp.Columns, *_GENERATORS))
        patterns = (each for each in unusual if isinstance(each, exp.Columns))
        if is_star_like or any(not each.args.get("unpack") for each in patterns):
            raise Untraceable("COLUMNS(…) and * LIKE pick their columns when they run")
        if isinstance(item, exp.Aliases):
            names = [alias.name for alias in item.aliases]
        else:
            names = [output_name(item, position, unnamed, self.dialect)]
        made = self.within(scope).column(node, names[0])
        # EXPLODE makes rows, so what it explodes bears on every column.
        if any(isinstance(e, _GENERATORS) and e.parent_select is item.parent for e in unusual):
            scope.conditions += made.used(Derivation.JOINS, made.formula)
            scope.row_logic.append(made.logic)
            if node is item and rules_of(self.dialect).unaliased != "postgres":
                # The engine names its columns, by the type of the value.
                return Relation(rest=(Rest(None, inputs=made.inputs, logic=made.logic),))
        if len(names) == 1:
            return Relation((made,))
        parts = enumerate(names)
        return Relation(tuple(made._replace(name=e, logic=f"{n}:{made.logic}") for n, e in parts))

    def _star(self, item: exp.Star | exp.Column | exp.Dot, scope: Scope) -> Relation:
        if isinstance(item, exp.Star):
            star, relation = item, self._from(scope).star()
        else:
            star = item.expression if isinstance(item, exp.Dot) else item.this
            relation = self.within(scope).expanded(item)
            scope.conditions += relation.conditions
        expressions = self.within(scope)
        left_out = star.args.get("except_") or ()
        for each in left_out:
            self.notes.named.update(
                c for found in [relation.find(each.name)] if found for c in found.inputs
            )
        replaced = [expressions.column(e.this, e.alias) for e in star.args.get("replace") or ()]
        renamed = {
            e.this.name: stored_name(e.args["alias"], self.dialect)
            for e in star.args.get("rename") or ()
        }
        if star.args.get("ilike"):
            raise Untraceable("* ILIKE picks its columns when it runs")
        relation = relation.without(each.name for each in left_out).with_columns(replaced)
        if unlisted := [each.name for each in replaced if relation.unnamed(each.name)]:
            rest = (each.excluding(unlisted) for each in relation.rest)
            relation = replace(relation, rest=tuple(rest))
        return relation.renaming(renamed)

    def _groups(self, select: exp.Select, selected: Relation, scope: Scope) -> None:
        group, unique = select.args.get("group"), select.args.get("distinct")
        for key in group.iter_expressions() if group else ():
            self._key(key, Derivation.GROUPS, selected.columns, scope, "group")
        if group and group.args.get("all"):
            for item in select.expressions:
                if item.is_star:
                    _compare(self._selected(item, 0, count(), scope), Derivation.GROUPS, "", scope)
                elif not item.find(exp.AggFunc):
                    self.within(scope).condition(item.unalias(), Derivation.GROUPS)
        if unique and (on := unique.args.get("on")):
            for key in on.expressions or [on]:
                self._key(key, Derivation.GROUPS, selected.columns, scope, "order")
        elif unique:
            _compare(selected, Derivation.GROUPS, "DISTINCT", scope)

    def _top_rows(self, node: exp.Expr, selected: Sequence[Column], scope: Scope) -> None:
        """An order matters only where it decides which rows are kept."""
        unique = node.args.get("distinct")
        picks_first = isinstance(unique, exp.Distinct) and unique.args.get("on")
        order, limit = node.args.get("order"), node.args.get("limit")
        for key in limit.expressions if limit else ():  # LIMIT 1 BY key
            self._key(key, Derivation.GROUPS, selected, scope, "order")
        picks = bool(picks_first or limit or node.args.get("offset"))
        ordering = replace(scope, conditions=[])
        for key in order.expressions if order else ():
            if key.this.name.upper() == "ALL":
                _compare(Relation(tuple(selected)), Derivation.FILTERS, "ALL", ordering)
            elif picks or not key.this.is_int:
                self._key(key.this, Derivation.FILTERS, selected, ordering, "order")
        scope.conditions += (
            each._replace(expression=f"the top rows by {each.expression}")
            for each in ordering.conditions
            if picks
        )

    def _key(
        self,
        key: exp.Expr,
        derivation: Derivation,
        selected: Sequence[Column],
        scope: Scope,
        clause: str,
    ) -> None:
        """A key of GROUP BY or ORDER BY, which may be an output's number or name."""
        found = []
        if key.is_int:
            position, query = int(key.name), key.parent_select
            open_star = query and query.is_star and any(table.rest for _, table in scope.tables)
            if open_star or not 0 < position <= len(selected):
                raise Untraceable(f"the query does not say which column is number {position}")
            found = [selected[position - 1]]
        elif clause == "order" and isinstance(key, exp.Column) and not key.table:
            found = [each for each in selected if fold(each.name) == fold(key.name)][:1]
        elif isinstance(key, exp.Rollup | exp.Cube | exp.GroupingSets | exp.Tuple) and any(
            each.is_int for each in key.expressions
        ):
            for each in key.expressions:
                self._key(each, derivation, selected, scope, clause)
            return
        if not found:
            self.within(scope, clause).condition(key, derivation)
        for column in found:
            scope.conditions += column.used(derivation, column.formula)
            scope.row_logic.append(column.logic)

    def _set_operation(self, node: exp.SetOperation, scope: Scope) -> Relation:
        chain = [node]  # hundreds of UNION ALLs nest to the left
        while type(first := chain[-1].this) is type(node) and not (
            first.ctes or first.args.get("limit")
        ):
            chain.append(first)
        relation = self.trace(first, scope)
        for step in reversed(chain):
            right = self.trace(step.expression, scope)
            how = fingerprint(step, self.dialect, _TRACED_PARTS)
            relation = self._combined(step, relation, right).where(
                right.conditions, how, right.row_logic
            )
        return relation

    def _combined(self, node: exp.SetOperation, left: Relation, right: Relation) -> Relation:
        word = node.key.upper()
        if not isinstance(node, exp.Union):
            compared = [*left.everything(), *right.everything()]
            return left.where(_used(compared, Derivation.FILTERS, word)).decided_by(compared)
        rest = (*left.rest, *right.rest)
        if not node.args.get("by_name") and _are_aligned(left, right):
            pairs = [list(pair) for pair in zip(left.columns, right.columns, strict=True)]
            both = zip(left.rest, right.rest, strict=True)
            rest = tuple(a._replace(logic=digest(a.logic, b.logic)) for a, b in both)
        elif node.args.get("by_name") or rest:
            if not node.args.get("by_name"):
                self.notes.doubts.append(
                    "a UNION pairs columns by position, and a star hides their order"
                )
            names = {fold(each.name): each.name for each in (*right.columns, *left.columns)}
            order = dict.fromkeys(fold(each.name) for each in (*left.columns, *right.columns))
            pairs = [_from_both(names[name], left, right) for name in order]
        else:
            raise Untraceable("the sides of a UNION have different numbers of columns")
        union = replace(left, columns=tuple(map(merged, pairs)), rest=rest)
        compared = union.everything() if node.args.get("distinct") else []
        return union.where(_used(compared, Derivation.GROUPS, word)).decided_by(compared)


def aggregates(select: exp.Select) -> bool:
    """Whether a SELECT makes one row of several."""
    if select.args.get("group") or select.args.get("having"):
        return True
    return any(
        each.parent_select is select and not _is_windowed(each)
        for item in select.expressions
        for each in item.find_all(exp.AggFunc)
    )


def _is_windowed(function: exp.Expr) -> bool:
    while isinstance(function.parent, exp.Filter | exp.IgnoreNulls | exp.RespectNulls):
        function = function.parent
    return isinstance(function.parent, exp.Window) and function.arg_key == "this"


def _are_aligned(left: Relation, right: Relation) -> bool:
    """Whether columns pair by position: stars do, if they are in one place and over one table."""
    stars = [[(each.table, each.without, each.at) for each in side.rest] for side in (left, right)]
    if stars[0] != stars[1] or len(left.columns) != len(right.columns):
        return False
    # Where a listed column of a starred table lies among the others is not known.
    hidden = {name for each in left.rest for name in each.without}
    pairs = [(fold(a.name), fold(b.name)) for a, b in zip(left.columns, right.columns, strict=True)]
    return all(each.table for each in left.rest) and all(
        a == b or hidden.isdisjoint((a, b)) for a, b in pairs
    )


def _from_both(name: str, left: Relation, right: Relation) -> list[Column]:
    return [
        column._replace(logic=f"{position}:{column.logic}")
        for position, side in enumerate((left, right))
        for column in side.named(name) or map(Column.as_candidate, side.unnamed(name))
    ]


def _used(columns: list[Column], derivation: Derivation, keyword: str) -> list[Input]:
    return [
        each
        for column in columns
        for each in column.used(derivation, f"{keyword} {column.formula}".lstrip())
    ]


def _compare(relation: Relation, derivation: Derivation, keyword: str, scope: Scope) -> None:
    columns = relation.everything()
    scope.conditions += _used(columns, derivation, keyword)
    scope.row_logic += (each.logic for each in columns)
