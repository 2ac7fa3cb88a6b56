"""What a name in an expression stands for: a column, an alias, a whole row, or a struct's field."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from sqlglot import exp

from catalog.model.ids import fold
from catalog.sql.dialects import NameRules
from catalog.sql.relation import (
    Column,
    Derivation,
    Input,
    Relation,
    digest,
    distinct,
    merged,
    one_of,
    unless,
)
from catalog.sql.scope import Notes, Scope

_TAKES_NO_ROW = (
    *(exp.Predicate, exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Sum, exp.Avg),
    *(exp.Lower, exp.Upper, exp.Trim, exp.Group, exp.Ordered, exp.Window),
)
_DATE_PARTS = ("year", "quarter", "month", "week", "day", "hour", "minute", "second")


class Resolved(NamedTuple):
    column: Column
    whole: bool = True  # False for a field of the column that cannot be told from the others


@dataclass
class Names:
    """Resolves names in one clause, by sqlglot's word for it, of one query."""

    scope: Scope
    rules: NameRules
    notes: Notes
    clause: str

    def resolve(self, node: exp.Column) -> Resolved:
        # A script marks its variables with their path.
        names = node.meta.get("path") or [part.name for part in node.parts if not part.is_star]
        is_sequence = len(names) > 1 and fold(names[-1]) in ("nextval", "currval")
        if is_sequence or _is_loop_variable(node, names[0]):
            return Resolved(Column(names[0], (), names[0]), len(names) == 1)
        column, path = self._qualified(names) or (self._bare(node, names[0]), names[1:])
        while path and (inner := column.field(path[0])):
            column, path = inner, path[1:]
        if column.fields is None:  # A whole row names none of its columns.
            self.notes.named.update(column.inputs)
        return Resolved(column, not path)

    def later_alias(self, node: exp.Column) -> exp.Expr | None:
        """The item of the select list that a join's condition names, as Snowflake allows."""
        if not self.rules.lateral_aliases or node.table:
            return None
        if not isinstance(join := node.find_ancestor(exp.Join, exp.Select), exp.Join):
            return None
        if not isinstance(join.parent, exp.Select) or self.scope.column(node.name):
            return None
        items = (each for each in join.parent.expressions if fold(each.alias) == fold(node.name))
        return next((each.this for each in items), None)

    def _qualified(self, names: list[str]) -> tuple[Column, list[str]] | None:
        for position in reversed(range(len(names) - 1)):
            if table := self.scope.table(names[position]):
                name = names[position + 1]
                known = table.named(name)
                if not known and table.columns and table.columns[0].function:
                    return table.columns[0], names[position + 1 :]  # a field of its elements
                column = merged(self._exact(known, name)) if known else table.find(name)
                return column or self._missing(name, [table]), names[position + 2 :]
        return None

    def _bare(self, node: exp.Column, name: str) -> Column:
        scope = self.scope
        if fold(name) in self.rules.pseudocolumns and not node.parts[0].args.get("quoted"):
            found = scope.known(name) or ([each] if (each := scope.aliases.get(fold(name))) else [])
            return merged(found) if found else Column(name, (), name)
        if (table := scope.table(name)) and (row := self._row(node, name, table)):
            return row
        if (alias := scope.aliases.get(fold(name))) and (meant := self._alias(node, alias)):
            return meant
        if known := scope.known(name):
            column = merged(self._exact(known, name, bool(node.parts[0].args.get("quoted"))))
            # Engines differ on whether a later clause means the alias, so both are its logic.
            is_late = alias and self.clause not in ("select", "where")
            return (
                column._replace(logic=digest(column.logic, alias.logic))
                if alias and is_late
                else column
            )
        return (
            scope.column(name, correlated=not _is_selected_alone(node))
            or alias
            or _outer_alias(scope, name)
            or _date_part(node)
            or self._missing(name, [table for _, table in scope.tables])
        )

    def _exact(self, known: list[Column], name: str, quoted: bool = True) -> list[Column]:
        """PostgreSQL distinguishes "Total" from total."""
        stored = name.lower() if self.rules.lower_case and not quoted else name
        exact = [each for each in known if each.name == stored]
        return exact if exact and self.rules.lower_case else known

    def _alias(self, node: exp.Column, alias: Column) -> Column | None:
        """What a name means that the select list has defined, unless that is a table's column."""
        is_early, name = self.clause in ("select", "where"), alias.name
        if is_early and not self.rules.lateral_aliases:
            return None
        around = node.find_ancestor(exp.AggFunc, exp.Select)
        if isinstance(around, exp.Grouping | exp.GroupingId) and not self.scope.known(name):
            return alias  # Its arguments are keys of GROUP BY.
        in_aggregate = isinstance(around, exp.AggFunc)
        is_total = any(each.derivation is Derivation.AGGREGATED for each in alias.inputs)
        wins = self.clause in self.rules.alias_wins or (self.clause == "having" and is_total)
        if wins and not in_aggregate:
            return alias
        if self.scope.known(name):
            return None
        possible = self.scope.possible(name)
        competing = {
            (each.table, fold(each.column)) for column in possible for each in column.inputs
        }
        shown = (
            (e.table, fold(e.column)) for e in self.notes.named if not (e.candidate or e.doubt)
        )
        if competing and (in_aggregate or not competing.isdisjoint(shown)):
            return None  # As after `LOWER(email) AS email`, which shows that the table has it.
        if not competing or self.clause in ("group", "having", "order"):
            return alias
        return unless(alias, possible, f"'{name}' may mean the alias, or a column of that name")

    def _row(self, node: exp.Column, name: str, table: Relation) -> Column | None:
        """The whole row that a table's name means, as in `TO_JSON(t)` or `ARRAY_AGG(t)`."""
        columns = table.everything()
        inputs = distinct(each for c in columns for each in c.used(Derivation.COMPUTED, name))
        logic = digest(*(f"{fold(each.name)} {each.logic}" for each in columns))
        row = Column(name, inputs, name, logic=logic, fields=replace(table, conditions=()))
        if self.rules.row_wins:
            return row
        if self.scope.known(name) or fold(name) in self.scope.aliases:
            return None
        possible = self.scope.possible(name)
        if not possible or _is_json(node.parent) or (self.rules.row_values and _is_an_alias(node)):
            return row
        if not self.rules.row_values or isinstance(node.parent, _TAKES_NO_ROW):
            return None
        doubt = f"'{name}' is the whole row, unless the table has a column of that name"
        return unless(row, possible, doubt)

    def _missing(self, name: str, tables: list[Relation]) -> Column:
        """A name that no table has. The query would fail, but its other columns can be traced."""
        stored = list(dict.fromkeys(each for table in tables for each in table.starred))
        if len(stored) != 1:
            self.notes.missing.append(name)
        if not stored:
            self.notes.doubts.append(f"'{name}' is not a column of what it reads")
        found = one_of([Column(name, (Input(each, name),), name) for each in stored])
        return (found or Column(name, (), name))._replace(logic=fold(name))


def _outer_alias(scope: Scope, name: str) -> Column | None:
    if (outer := scope.outer) is None:
        return None
    return outer.aliases.get(fold(name)) or _outer_alias(outer, name)


def _date_part(node: exp.Column) -> Column | None:
    """The `day` of `DATEADD(day, …)`, where the parser does not know the function."""
    is_part = isinstance(node.parent, exp.Func) and fold(node.name).rstrip("s") in _DATE_PARTS
    return (
        Column(node.name, (), node.name)
        if is_part and isinstance(node.parent, exp.Anonymous)
        else None
    )


def _is_loop_variable(node: exp.Column, name: str) -> bool:
    """The `x` of `[x + 1 FOR x IN list]` is parsed as a column, which it is not."""
    inner: exp.Expr = node
    while (outer := inner.parent) and not isinstance(outer, exp.Select):
        is_loop = isinstance(outer, exp.Comprehension) and inner.arg_key != "iterator"
        if is_loop and fold(outer.expression.name) == fold(name):
            return True
        inner = outer
    return False


def _is_json(call: exp.Expr | None) -> bool:
    return isinstance(call, exp.JSONFormat) or (
        isinstance(call, exp.Anonymous) and "to_json" in call.name.lower()
    )


def _is_an_alias(node: exp.Column) -> bool:
    """A table's own name is as likely to be a column's, as in `SELECT source FROM source`."""
    select, name = node.parent_select, fold(node.parts[0].name)
    tables = select.find_all(exp.Table, exp.Subquery) if select else ()
    return any(fold(each.alias) == name != fold(each.name) for each in tables)


def _is_selected_alone(node: exp.Column) -> bool:
    """Whether a subquery selects nothing else: then this is its own column, not an outer one."""
    item: exp.Expr = node
    while item.parent is not None and not isinstance(item.parent, exp.Select):
        item = item.parent
    if item.parent is None or item.arg_key != "expressions" or not item.parent.parent_select:
        return False
    return all(other.name == node.name for other in item.find_all(exp.Column))
