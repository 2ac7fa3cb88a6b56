"""Rewrites a statement that writes several tables as statements that each write one."""

from collections.abc import Iterator

from sqlglot import exp

from catalog.model.ids import fold
from catalog.sql.relation import Untraceable
from catalog.sql.writes import WRITES, selecting, target_of


def simple_statements(statement: exp.Expr, *, returns: bool = False) -> Iterator[exp.Expr]:
    """The tree is changed. With `returns`, the last is a query of what RETURNING gives."""
    ctes = clause.expressions if (clause := statement.args.get("with_")) else []
    for cte in ctes:
        if isinstance(write := cte.this, WRITES):
            cte.set("this", _returned(write))
            own = [*ctes[: cte.index], *(write.args.get("with_") or exp.With()).expressions]
            write.set("with_", exp.With(expressions=[each.copy() for each in own]))
            write.parent = None
            yield write
    if isinstance(statement, exp.MultitableInserts):
        yield from _each_insert(statement)
    elif isinstance(statement, exp.Update) and statement.this.args.get("joins"):
        yield from _each_update(statement)
    elif isinstance(statement, exp.Create) and (to := statement.find(exp.ToTableProperty)):
        yield exp.Insert(this=to.this.copy(), expression=statement.expression, by_name=True)
    elif isinstance(statement, exp.Delete) and len(statement.args.get("tables") or ()) > 1:
        for table in statement.args["tables"]:
            (one := statement.copy()).set("tables", [table.copy()])
            yield one
    else:
        rows = [_returned(statement)] if returns and statement.args.get("returning") else []
        yield from (statement, *rows)


def _returned(write: exp.Expr) -> exp.Expr:
    """The rows that a statement has written are rows of its target."""
    if (target := target_of(write)) is None:
        raise Untraceable("this form of RETURNING is not traced")
    returning, own = write.args.get("returning"), target.copy()
    items = [each.copy() for each in returning.expressions] if returning else [exp.Null()]
    write.set("returning", None)
    for column in (column for each in items for column in each.find_all(exp.Column)):
        if fold(column.table) in ("inserted", "deleted", "new", "old"):
            column.set("table", exp.to_identifier(target.alias_or_name))
    if isinstance(write, exp.Insert | exp.Merge):
        if alias := own.args.get("alias"):
            alias.set("columns", None)
        return selecting(items, [own])
    others = (
        [write.args["from_"].this] if write.args.get("from_") else write.args.get("using") or []
    )
    tables = others if others and target is not write.this else [write.this, *others]
    return selecting(items, tables, write.args.get("where"))


def _each_insert(inserts: exp.MultitableInserts) -> Iterator[exp.Expr]:
    source = inserts.args["source"]
    rows = source.subquery("source") if isinstance(source, exp.Query) else source
    seen: list[exp.Expr] = []
    is_first = inserts.text("kind").upper() == "FIRST"
    for each in inserts.expressions:
        insert = (each.this if isinstance(each, exp.ConditionalInsert) else each).copy()
        seen += (
            [each.expression] if isinstance(each, exp.ConditionalInsert) and each.expression else []
        )
        # Whether a row comes here depends on the tests before, unless every branch may take it.
        tests = seen if is_first or each.args.get("else_") else seen[-1:]
        if isinstance(query := insert.expression, exp.Select):
            query.set("from_", exp.From(this=rows.copy()))
        else:
            values = query.expressions[0].expressions if query else [exp.Star()]
            where = exp.Where(this=exp.and_(*tests)) if tests else None
            insert.set("expression", selecting(values, [rows], where))
        yield insert


def _each_update(update: exp.Update) -> Iterator[exp.Expr]:
    """MySQL's `UPDATE a JOIN b … SET a.x = …, b.y = …`."""
    settings: dict[str, list[exp.Expr]] = {}
    for each in update.expressions:
        table = each.this.text("table") or update.this.alias_or_name
        settings.setdefault(table, []).append(each.copy())
    for table, own in settings.items():
        one = update.copy()
        one.set("from_", exp.From(this=one.this))
        one.set("this", exp.table_(table))
        one.set("expressions", own)
        yield one
