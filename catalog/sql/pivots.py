"""The lineage of PIVOT and UNPIVOT, in the standard's form and in DuckDB's short one."""

from itertools import cycle

from sqlglot import exp

from catalog.sql.expressions import Expressions
from catalog.sql.fingerprints import fingerprint
from catalog.sql.relation import (
    Column,
    Derivation,
    Relation,
    Rest,
    Untraceable,
    computed,
    digest,
    distinct,
)


def pivoted(table: Relation, pivot: exp.Pivot, expressions: Expressions) -> Relation:
    """`expressions` traces in a scope that holds only `table`."""
    if pivot.find(exp.Columns) or any(each.is_star for each in pivot.expressions):
        raise Untraceable("COLUMNS(…) and * pick a pivot's columns when it runs")
    how = fingerprint(pivot, expressions.dialect, without=("this", "alias", "with_"))
    make = _unpivot if pivot.unpivot else _pivot
    return make(table, pivot, expressions, how).renamed(pivot.alias_column_names)


def _unpivot(table: Relation, pivot: exp.Pivot, expressions: Expressions, how: str) -> Relation:
    if pivot.fields:
        key, listed = pivot.fields[0].this.name, pivot.fields[0].expressions
        names = [each.name for value in pivot.expressions for each in _members(value)]
    else:
        into, listed = pivot.args.get("into"), pivot.expressions
        key = into.this.name if into else "name"
        names = [n.name for each in into.expressions for n in _members(each)] if into else ["value"]
    groups = [_members(each.unalias()) for each in listed]
    values = []
    for name, members in zip(names, zip(*groups, strict=True), strict=True):
        columns = [expressions.column(each, each.name) for each in members]
        formula = f"UNPIVOT({', '.join(each.short_formula for each in columns)})"
        values.append(computed(name, formula, columns, how))
    used = [each.name for node in listed for each in node.find_all(exp.Column)]
    label = Column(key, (), f"the name of one of {', '.join(used)}", logic=how)
    made = [*values, label] if pivot.args.get("value_columns_first") else [label, *values]
    nulls = [] if pivot.args.get("include_nulls") else values
    return (
        table.without(used)
        .with_columns(made)
        .where((each for c in nulls for each in c.used(Derivation.FILTERS, c.formula)), how)
        .decided_by(nulls)
    )


def _pivot(table: Relation, pivot: exp.Pivot, expressions: Expressions, how: str) -> Relation:
    is_short = not pivot.fields
    on = pivot.expressions if is_short else pivot.fields
    keys = [each.this if isinstance(each, exp.In) else each for each in on]
    measures = (pivot.args.get("using") or []) if is_short else pivot.expressions
    chosen = [expressions.column(each.unalias(), "") for each in keys]
    totals = []
    for total in [expressions.column(e.unalias(), "") for e in measures] or [
        Column("", (), "COUNT(*)")
    ]:
        picks = (each for key in chosen for each in key.used(Derivation.FILTERS, total.formula))
        logic = digest(how, total.logic, *(key.logic for key in chosen))
        totals.append(total._replace(inputs=distinct([*total.inputs, *picks]), logic=logic))
    if group := pivot.args.get("group"):
        kept = Relation(tuple(expressions.column(each, each.name) for each in group.expressions))
    else:
        kept = table.without(
            c.name for each in (*keys, *measures) for c in each.find_all(exp.Column)
        )
    groups = [each for c in kept.everything() for each in c.used(Derivation.GROUPS, c.formula)]
    is_listed = all(
        isinstance(each, exp.In) and each.expressions and not each.find(exp.PivotAny, exp.Query)
        for each in on
    )
    names = [each.name for each in pivot.args.get("columns") or ()] if is_listed else []
    made = [total._replace(name=name) for name, total in zip(names, cycle(totals))]
    # With no list, the key's values become the names of columns, so can be read.
    shown = (each for key in chosen for each in key.used(Derivation.COMPUTED, key.formula))
    inputs = distinct([*shown, *(each for total in totals for each in total.inputs)])
    unnamed = [] if made else [Rest(None, inputs=inputs, logic=digest(*(t.logic for t in totals)))]
    result = Relation(
        (*kept.columns, *made), (*kept.rest, *unnamed), table.conditions, table.row_logic
    )
    return result.where(groups, how).decided_by(kept.everything())


def _members(node: exp.Expr) -> list[exp.Expr]:
    return node.expressions if isinstance(node, exp.Tuple) else [node.unnest()]
