"""The lineage of statements that may write: each one's target, tables read, and columns.

>>> [made] = trace_script("INSERT INTO a.totals (paid) SELECT SUM(fare) * 1.2 FROM trips", "spark")
>>> made.target, made.tables, made.relation.find("paid").formula
(('a', 'totals'), ('trips',), 'SUM(fare) * 1.2')

A statement that is no query is traced as the queries that give the values which it writes.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from sqlglot import exp

from catalog.model.ids import fold
from catalog.sql.parse import dialect_named, guarded, parse_one, split
from catalog.sql.queries import Queries
from catalog.sql.relation import Relation, Untraceable, merged
from catalog.sql.tables import dotted, is_named, qualified_names, tables_read
from catalog.sql.trace import KnownTables, as_relations

_MOVES_NO_DATA = (
    *(exp.Set, exp.Use, exp.Show, exp.Pragma, exp.Describe, exp.Comment, exp.Analyze, exp.Drop),
    *(exp.Transaction, exp.Commit, exp.Rollback, exp.Grant, exp.Revoke, exp.TruncateTable),
)
_LITERALS = (
    *(exp.Literal, exp.RawString, exp.ByteString, exp.UnicodeString, exp.National, exp.Heredoc),
    *(exp.HexString, exp.BitString, exp.JSONPath),
)


@dataclass(frozen=True)
class StatementLineage:
    """What one statement reads and writes."""

    kind: str  # select, insert, create, merge, update, delete, or the parser's word for another
    line: int = 1
    target: tuple[str, ...] | None = None  # the parts of the name of the table that it writes
    temporary: bool = False  # the target lasts only as long as the script
    tables: tuple[str, ...] = ()  # those read, named as in `Input.table`
    relation: Relation = field(default_factory=Relation)  # under the target's column names
    opaque: str | None = None  # why `tables` or `relation` may be incomplete


def trace_script(
    sql: str,
    dialect: str | None = None,
    tables: Mapping[str, Relation | Sequence[str]] | None = None,
    *,
    literals: bool = True,
) -> list[StatementLineage]:
    """The lineage of each statement. One that cannot be read is opaque, and nothing is raised.

    A statement that reads a temporary table of the script is traced through it.

    Args:
        sql: One statement, or several with semicolons between them.
        dialect: As sqlglot names it. None is plain SQL.
        tables: The columns of tables, targets included, as for `trace_query`.
        literals: If false, each string and number is `?` in every formula and name.
    """
    script = _Script(dialect, as_relations(tables), literals)
    return [replace(script.trace(text), line=line) for line, text in split(sql, dialect)]


@dataclass
class _Script:
    dialect: str | None
    known: dict[str, Relation]
    literals: bool
    temporary: dict[str, StatementLineage] = field(default_factory=dict)  # by folded name

    def trace(self, sql: str) -> StatementLineage:
        try:
            with guarded():
                statement = parse_one(sql, self.dialect)
                if isinstance(statement, exp.Command):
                    raise Untraceable("the parser does not know this kind of statement")
                traced = self._statement(
                    statement if self.literals else _scrubbed(statement.copy())
                )
        except Untraceable as reason:
            names = dict.fromkeys(map(".".join, qualified_names(sql, self.dialect)))
            return StatementLineage("unknown", tables=tuple(names), opaque=str(reason))
        if traced.target and traced.temporary:
            self._remember(fold(".".join(traced.target)), traced)
        return traced

    def _statement(self, statement: exp.Expr) -> StatementLineage:
        kind = "select" if isinstance(statement, exp.Query | exp.Values) else statement.key
        if isinstance(statement, exp.Drop):
            for table in statement.find_all(exp.Table):
                self.temporary.pop(fold(dotted(table)), None)
        if isinstance(statement, _MOVES_NO_DATA):
            return StatementLineage(kind)
        target = _target(statement)
        made = {name: each.relation for name, each in self.temporary.items()}
        known = KnownTables([*self.known.items(), *made.items()])
        read = [e for e in tables_read(statement) if e is not target and e is not statement.this]
        names = [known.name_of(dotted(each)) for each in read if is_named(each)]
        behind = [self.temporary[name] for name in names if name in made]
        queries = Queries(dialect_named(self.dialect), known.read)
        queries.notes.doubts += (each.opaque for each in behind if each.opaque)
        try:
            with guarded():
                relation = _Writer(statement, target, queries).written()
        except Untraceable as reason:
            relation, queries.notes.doubts = Relation(), [str(reason)]
        stored = [name for name in names if name not in made]
        return StatementLineage(
            kind,
            target=tuple(part.name for part in target.parts) if target else None,
            temporary=target is not None
            and (_is_temporary(statement, target) or fold(dotted(target)) in made),
            tables=tuple(dict.fromkeys([*stored, *(t for each in behind for t in each.tables)])),
            relation=relation,
            opaque="; ".join(dict.fromkeys(queries.notes.doubts)) or None,
        )

    def _remember(self, name: str, traced: StatementLineage) -> None:
        if traced.kind != "create" and (before := self.temporary.get(name)):
            traced = replace(
                traced,
                tables=tuple(dict.fromkeys([*before.tables, *traced.tables])),
                relation=_by_name([before.relation, traced.relation]),
                opaque=before.opaque or traced.opaque,
            )
        self.temporary[name] = traced


@dataclass(frozen=True)
class _Writer:
    statement: exp.Expr
    target: exp.Table | None
    queries: Queries

    def written(self) -> Relation:
        statement = self.statement
        match statement:
            case exp.Query() | exp.Values():
                return self.queries.trace(statement)
            case exp.Create():
                return self._created(statement)
            case exp.Insert():
                return self._inserted(statement)
            case exp.Update() | exp.Delete():
                return self._select(
                    _assigned(statement), self._joined(), statement.args.get("where")
                )
            case exp.Merge():
                return _by_name(map(self._merged, statement.args["whens"].expressions))
        raise Untraceable(f"{statement.key.upper()} is not traced")

    def _created(self, create: exp.Create) -> Relation:
        if create.kind in ("SCHEMA", "DATABASE", "INDEX", "SEQUENCE", "TYPE"):
            return Relation()
        if self.target is None:
            raise Untraceable(f"CREATE {create.kind} is not traced")
        listed = _listed(create.this)
        if clone := create.args.get("clone"):
            return self._select([exp.Star()], [clone.this])
        if create.expression is None:
            return Relation.of_constants(listed)
        return self._query(create.expression).renamed(listed)

    def _inserted(self, insert: exp.Insert) -> Relation:
        if self.target is None or insert.expression is None:
            raise Untraceable("this form of INSERT is not traced")
        rows = self._query(insert.expression)
        if not insert.args.get("by_name"):
            partition = self.target.args.get("partition") or insert.args.get("partition")
            parts = partition.expressions if partition else []
            fixed = {fold(each.this.name) for each in parts if isinstance(each, exp.EQ)}
            names = _listed(insert.this)
            names += [e.name for e in parts if names and e.name and e.name not in names]
            rows = self._positioned(rows, names, fixed)
        conflict = insert.args.get("conflict")
        if not (conflict and conflict.expressions):
            return rows
        read = self.queries.read
        upsert = replace(self.queries, read=lambda p: rows if p == ["excluded"] else read(p))
        tables = [self.target, exp.to_table("excluded")]
        updated = replace(self, queries=upsert)._select(
            _assigned(conflict), tables, conflict.args.get("where")
        )
        return _by_name([rows, updated])

    def _merged(self, when: exp.When) -> Relation:
        assert self.target is not None
        merge, action = self.statement, when.args["then"]
        source, names = merge.args["using"], None
        values: list[exp.Expr] = []
        if isinstance(action, exp.Insert) and isinstance(action.expression, exp.Tuple):
            values = action.expression.expressions
            names = [each.name for each in action.this.expressions] if action.this else []
        elif isinstance(action, exp.Update | exp.Insert):
            values = _assigned(action) or [exp.column(exp.Star(), source.alias_or_name)]
        using = merge.args.get("using_cond") or None
        join = exp.Join(this=source.copy(), on=merge.args.get("on") or None, using=using).copy()
        where = (test := when.args.get("condition")) and exp.Where(this=test.copy())
        rows = self._select(values, [self.target, join], where)
        if isinstance(action, exp.Insert):  # There is no matching row of the target to read.
            own = self._select(values, [source])
            rows = replace(own, conditions=rows.conditions)
        return rows if names is None else self._positioned(rows, names)

    def _positioned(
        self, rows: Relation, names: Sequence[str], fixed: Iterable[str] = ()
    ) -> Relation:
        """Values go to the listed columns, or else to all the target's, in order."""
        assert self.target is not None
        table = self.queries.read([part.name for part in self.target.parts]).without(fixed)
        names = names or ([] if table.rest else [each.name for each in table.columns])
        if names and not rows.rest:
            return rows.renamed(names)
        self.queries.notes.doubts.append(
            "it writes columns by position, and their order is not known"
        )
        found = map(rows.find_optional, names) if names else rows.columns
        return Relation(tuple(filter(None, found)), () if names else rows.rest, rows.conditions)

    def _joined(self) -> list[exp.Expr]:
        """The tables that an UPDATE or a DELETE sees."""
        args = self.statement.args
        others = [args["from_"].this] if args.get("from_") else args.get("using") or []
        own = self.statement.this
        return others if self.target is not own and others else [own, *others]

    def _select(
        self, items: list[exp.Expr], tables: Sequence[exp.Expr], where: exp.Expr | None = None
    ) -> Relation:
        first, *joins = (each.copy() for each in tables)
        select = exp.Select(
            expressions=[each.copy() for each in items],
            from_=exp.From(this=first),
            joins=[each if isinstance(each, exp.Join) else exp.Join(this=each) for each in joins],
            where=where.copy() if where else None,
        )
        select.meta["assigns"] = True  # `SET a = b, b = a` reads the old values
        return self._query(select)

    def _query(self, query: exp.Expr) -> Relation:
        return self.queries.trace(query, self.queries.with_ctes(self.statement))


def _target(statement: exp.Expr) -> exp.Table | None:
    if isinstance(statement, exp.Create) and statement.kind not in ("TABLE", "VIEW"):
        return None
    writes = isinstance(statement, exp.Create | exp.Insert | exp.Update | exp.Delete | exp.Merge)
    holder = statement if writes else statement.args.get("into")
    table = holder and holder.this
    table = table.this if isinstance(table, exp.Schema) else table
    if not isinstance(table, exp.Table) or not is_named(table):
        return None
    # T-SQL's `UPDATE x SET … FROM t AS x`
    source = statement.args.get("from_") if writes and not (table.db or table.alias) else None
    others = source.find_all(exp.Table) if source else ()
    same = (e for e in others if not e.parent_select and fold(e.alias_or_name) == fold(table.name))
    return next(same, table)


def _is_temporary(statement: exp.Expr, target: exp.Table) -> bool:
    marked = (statement.args.get("into"), target.this)
    return statement.find(exp.TemporaryProperty) is not None or any(
        each and each.args.get("temporary") for each in marked
    )


def _listed(target: exp.Expr) -> list[str]:
    named = target.expressions if isinstance(target, exp.Schema) else []
    return [each.name for each in named if isinstance(each, exp.Identifier | exp.ColumnDef)]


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
        exp.Alias(this=value.copy(), alias=name.this.copy())
        for each in settings
        for name, value in pairs(each)
    ]


def _by_name(relations: Iterable[Relation]) -> Relation:
    """A table that each of these writes to."""
    relations = list(relations)
    names = {fold(column.name): column.name for each in relations for column in each.columns}
    columns = (
        merged([c for each in relations for c in each.named(name) or each.unnamed(name)])
        for name in names.values()
    )
    rest = dict.fromkeys(rest for each in relations for rest in each.rest)
    return Relation(tuple(columns), tuple(rest)).where(c for e in relations for c in e.conditions)


def _scrubbed(statement: exp.Expr) -> exp.Expr:
    for node in list(statement.find_all(*_LITERALS)):
        key = node.parent if isinstance(node.parent, exp.Ordered) else node
        is_position = node.is_int and isinstance(key.parent, exp.Group | exp.Order)
        if not is_position and not isinstance(node.parent, exp.DataTypeParam):
            node.replace(exp.Var(this="?"))
    return statement
