"""A statement that writes, traced as the queries that give the values which it writes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from sqlglot import exp

from catalog.model.ids import fold
from catalog.sql.dialects import stored_name
from catalog.sql.queries import Queries
from catalog.sql.relation import Column, Relation, Untraceable, merged
from catalog.sql.scope import Scope
from catalog.sql.tables import is_named

BY_POSITION = "it writes columns by position, and their order is not known"
WRITES = (exp.Insert, exp.Update, exp.Delete, exp.Merge)
_FILLS_A_COLUMN = (
    *(exp.DefaultColumnConstraint, exp.ComputedColumnConstraint),
    exp.GeneratedAsIdentityColumnConstraint,
)


@dataclass
class Writer:
    """Traces a write. `table` is what is known of the target's columns."""

    statement: exp.Expr
    target: exp.Table | None
    table: Relation
    queries: Queries
    variables: Scope
    # Set if values go to columns whose order is not known: the names that are listed, if any.
    unplaced: tuple[str, ...] | None = None

    def written(self) -> Relation:
        statement = self.statement
        match statement:
            case exp.Query() | exp.Values() | exp.Pivot():
                return self.queries.trace(statement, self.variables)
            case exp.Create():
                return self._created(statement)
            case exp.Insert():
                return self._inserted(statement)
            case exp.Update() | exp.Delete():
                where = statement.args.get("where")
                return self._select(_assigned(statement), self._joined(), where)
            case exp.Merge():
                return by_name(map(self._merged, statement.args["whens"].expressions))
            case exp.Alias() | exp.Condition():  # such as a word by itself
                raise Untraceable("the SQL cannot be parsed")
        raise Untraceable(f"{statement.key.upper()} is not traced")

    def _created(self, create: exp.Create) -> Relation:
        if self.target is None:
            raise Untraceable(f"CREATE {create.kind} is not traced")
        listed = self._listed(create.this)
        if clone := create.args.get("clone"):
            return self._select([exp.Star()], [clone.this])
        if create.expression is None:
            return Relation.of_constants(listed).with_columns(self._generated(create, listed))
        rows = self._query(create.expression)
        return self._positioned(rows, listed) if listed else rows

    def _generated(self, create: exp.Create, listed: list[str]) -> Iterator[Column]:
        """The columns that have a default, or are computed from the others."""
        assert self.target is not None
        own = Relation.of_table(self.target.meta["key"], listed, complete=False)
        within = self.queries.within(Scope(tables=[(fold(self.target.name), own)]))
        for rule in create.find_all(*_FILLS_A_COLUMN):
            column, value = rule.find_ancestor(exp.ColumnDef), rule.expression or rule.this
            if column and isinstance(value, exp.Expr):
                yield within.column(value, stored_name(column.this, self.queries.dialect))

    def _inserted(self, insert: exp.Insert) -> Relation:
        if self.target is not None and insert.args.get("default"):
            return Relation()
        query = insert.expression or insert.args.get("source")
        if self.target is None or not query:
            raise Untraceable("this form of INSERT is not traced")
        rows = self._query(query)
        if not insert.args.get("by_name"):
            partition = self.target.args.get("partition") or insert.args.get("partition")
            parts = partition.expressions if isinstance(partition, exp.Expr) else []
            fixed = {fold(each.this.name) for each in parts if isinstance(each, exp.EQ)}
            names = self._listed(insert.this) or self.target.alias_column_names
            names += [e.name for e in parts if names and e.name and e.name not in names]
            rows = self._positioned(rows, names, fixed)
        conflict = insert.args.get("conflict")
        if not (conflict and conflict.expressions):
            return rows
        self._require_places()
        read, proposed = self.queries.read, replace(rows, conditions=())
        upsert = replace(self.queries, read=lambda p: proposed if p == ["excluded"] else read(p))
        own, assigned = self.target.copy(), _assigned(conflict)
        if alias := own.args.get("alias"):
            alias.set("columns", None)
        # MySQL's ON DUPLICATE KEY also sees what the query reads; the others must say `excluded.`.
        sources = _sources(query) if conflict.args.get("duplicate") else []
        for each in assigned:
            _qualify(each, None if sources else own.alias_or_name, query.alias)
        beside = Scope(self.variables, tables=[("excluded", proposed)])
        updated = replace(self, queries=upsert, variables=beside)._select(
            assigned, [own, *sources], conflict.args.get("where")
        )
        return by_name([rows, updated])

    def _merged(self, when: exp.When) -> Relation:
        if self.target is None:
            raise Untraceable("this form of MERGE is not traced")
        merge, action = self.statement, when.args["then"]
        source, names = merge.args["using"], None
        values: list[exp.Expr] = []
        if isinstance(action, exp.Insert) and isinstance(action.expression, exp.Tuple):
            values = action.expression.expressions
            listed = action.this.expressions if action.this else []
            names = [stored_name(each.this, self.queries.dialect) for each in listed]
        elif isinstance(action, exp.Update | exp.Insert):
            values = _assigned(action) or [exp.column(exp.Star(), source.alias_or_name)]
        using = merge.args.get("using_cond") or None
        join = exp.Join(this=source.copy(), on=merge.args.get("on") or None, using=using).copy()
        where = (test := when.args.get("condition")) and exp.Where(this=test.copy())
        is_insert = isinstance(action, exp.Insert)
        rows = self._select([] if is_insert else values, [self.target, join], where)
        if is_insert:  # There is no matching row of the target to read.
            rows = replace(self._select(values, [source]), conditions=rows.conditions).where(
                (), rows.row_logic
            )
        rows = rows if names is None else self._positioned(rows, names)
        self._require_places()
        return rows

    def _positioned(
        self, rows: Relation, names: Sequence[str], fixed: Iterable[str] = ()
    ) -> Relation:
        """Values go to the listed columns, or else to all the target's, in order."""
        table = self.table.without(fixed)
        names = names or ([] if table.rest else [each.name for each in table.columns])
        if names and not rows.rest:
            return rows.renamed(names)
        self.unplaced = tuple(names)
        if fixed:
            self._require_places()
        return rows

    def _require_places(self) -> None:
        if self.unplaced is not None:
            self.queries.notes.doubts.append(BY_POSITION)

    def _listed(self, target: exp.Expr) -> list[str]:
        named = target.expressions if isinstance(target, exp.Schema) else []
        names = (each.this if isinstance(each, exp.ColumnDef) else each for each in named)
        dialect = self.queries.dialect
        return [stored_name(e, dialect) for e in names if isinstance(e, exp.Identifier)]

    def _joined(self) -> list[exp.Expr]:
        """The tables that an UPDATE or a DELETE sees."""
        args = self.statement.args
        others = [args["from_"].this] if args.get("from_") else args.get("using") or []
        own = self.statement.this
        return others if self.target is not own and others else [own, *others]

    def _select(
        self, items: list[exp.Expr], tables: Sequence[exp.Expr], where: exp.Expr | None = None
    ) -> Relation:
        select = selecting(items, tables, where)
        select.meta["assigns"] = True  # `SET a = b, b = a` reads the old values
        return self._query(select)

    def _query(self, query: exp.Expr) -> Relation:
        return self.queries.trace(query, self.queries.with_ctes(self.statement, self.variables))


def selecting(
    items: Iterable[exp.Expr], tables: Sequence[exp.Expr], where: exp.Expr | None = None
) -> exp.Select:
    first, *joins = (each.copy() for each in tables)
    return exp.Select(
        expressions=[each.copy() for each in items],
        from_=exp.From(this=first),
        joins=[each if isinstance(each, exp.Join) else exp.Join(this=each) for each in joins],
        where=where.copy() if where else None,
    )


def target_of(statement: exp.Expr) -> exp.Table | None:
    if isinstance(statement, exp.Create) and statement.kind not in ("TABLE", "VIEW"):
        return None
    writes = isinstance(statement, (exp.Create, *WRITES))
    first = statement
    while isinstance(first, exp.SetOperation):
        first = first.this
    holder = statement if writes else first.args.get("into")
    table = (statement.args.get("tables") or [holder and holder.this])[0]
    table = table.this if isinstance(table, exp.Schema) else table
    if not isinstance(table, exp.Table) or not is_named(table):
        return None
    # `UPDATE x SET … FROM t AS x`, and `DELETE x FROM t AS x`
    source = statement.this if statement.args.get("tables") else statement.args.get("from_")
    others = source.find_all(exp.Table) if writes and source and not table.alias else ()
    same = (
        each
        for each in others
        if not each.parent_select
        and fold(table.name) in (fold(each.alias), fold(each.name))
        and fold(table.db) in ("", fold(each.db))
    )
    return next(same, table)


def by_name(relations: Iterable[Relation]) -> Relation:
    """A table that each of these writes to."""
    relations = list(relations)
    names = {fold(column.name): column.name for each in relations for column in each.columns}
    columns = (
        merged([c for each in relations for c in each.named(name) or each.unnamed(name)])
        for name in names.values()
    )
    rest = dict.fromkeys(rest for each in relations for rest in each.rest)
    conditions = (c for each in relations for c in each.conditions)
    return Relation(tuple(columns), tuple(rest)).where(
        conditions, *(e.row_logic for e in relations)
    )


def _assigned(clause: exp.Expr) -> list[exp.Expr]:
    """`SET a = b` as the select list `b AS a`."""

    def pairs(each: exp.EQ) -> Iterator[tuple[exp.Expr, exp.Expr]]:
        if not isinstance(each.left, exp.Tuple):
            yield each.left.unnest(), each.right
        elif isinstance(each.right, exp.Tuple):
            yield from zip(each.left.expressions, each.right.expressions, strict=True)
        else:
            for position, name in enumerate(each.left.expressions):
                query = each.right.unnest().copy()
                if isinstance(query, exp.Select) and not query.is_star:
                    query.set("expressions", [query.expressions[position]])
                yield name, exp.Subquery(this=query)

    settings = (each for each in clause.expressions if isinstance(each, exp.EQ))
    return [
        exp.Alias(this=value.copy(), alias=(name.find(exp.Column) or name).this.copy())
        for each in settings
        for name, value in pairs(each)
    ]


def _sources(query: exp.Expr) -> list[exp.Expr]:
    first = query.args.get("from_")
    return [first.this, *(query.args.get("joins") or ())] if first else []


def _qualify(assignment: exp.Expr, table: str | None, row_alias: str) -> None:
    """In an upsert, `VALUES(a)` is the proposed value, and a bare name the stored one."""
    for call in list(assignment.find_all(exp.Anonymous)):
        if fold(call.name) == "values" and call.expressions:
            call.replace(exp.column(call.expressions[0].name, "excluded"))
    for column in assignment.find_all(exp.Column):
        if row_alias and column.table == row_alias:
            column.set("table", exp.to_identifier("excluded"))
        elif table and not (column.table or column.parent_select):
            column.set("table", exp.to_identifier(table))
