"""Interprets a script's statements one by one, on lineage in the place of data."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from sqlglot import exp

from catalog.model import ids
from catalog.model.address import Address
from catalog.sql.commands import (
    ChangeColumn,
    Command,
    Drop,
    Load,
    Rename,
    Unload,
    Use,
    commands_of,
    without_options,
    written_table,
)
from catalog.sql.compound import simple_statements
from catalog.sql.fingerprints import fingerprint_sql
from catalog.sql.namespace import Namespace, Table, is_system
from catalog.sql.parse import dialect_named, guarded, parse_anew
from catalog.sql.relation import (
    EVERY_COLUMN,
    Column,
    Derivation,
    Input,
    Relation,
    Rest,
    Untraceable,
    digest,
    distinct,
    merged,
)
from catalog.sql.session import SqlSession
from catalog.sql.split import Statement
from catalog.sql.statements import StatementLineage, StatementTracer, Variable, joined
from catalog.sql.tables import qualified_names
from catalog.sql.templates import LOGIC
from catalog.sql.writes import by_name

MAX_STATEMENT_CHARACTERS = 1 << 20

_IDENTIFIER = re.compile(r"""\bIDENTIFIER\s*\(\s*(?:'([\w."]+)'|[$:]?([\w.]+))\s*\)""", re.I)
_PACKAGE = re.compile(
    r"|pg_catalog|information_schema|sys|(dbms|utl)_\w+|safe|net|ml|ai|keys|aead|hll_count|cortex"
)
_METHOD = re.compile(r"value|query|exist|nodes|modify|tostring|st[a-z]+")
_A_NAME = re.compile(r"""SELECT '([\w."]+)'""")


class Executor:
    """Interprets statements. `view` takes the result of a plain query."""

    def __init__(self, session: SqlSession, names: Namespace, view: Address | None) -> None:
        self.session, self.names, self._view = session, names, view
        self.results: list[StatementLineage] = []
        self.variables: dict[str, Variable] = {}
        self.guards: tuple[StatementLineage, ...] = ()  # what decides whether a statement runs
        self.in_body = False
        self.trigger_table: Table | None = None
        self.unset: dict[str, int] = {}
        self._constants: dict[str, str] = {}  # the variables that hold a name

    def read_by(self, function: str) -> list[str] | None:
        """The tables that a routine reads, if it is known."""
        raise NotImplementedError

    def writes(self, function: str) -> bool:
        """Whether a routine is known to write a table."""
        raise NotImplementedError

    def returned_by(self, statement: Statement, function: str, arguments: str) -> Table | None:
        raise NotImplementedError

    def run(self, statement: Statement) -> None:
        count = len(self.results)
        try:
            with guarded():
                for command in self._commands(statement):
                    self.execute(command, statement)
        except Untraceable as reason:
            self._unreadable(statement, str(reason))
        if len(self.results) == count:
            self.results.append(StatementLineage("other", statement.line))
        while self.names.unset:
            self.unset.setdefault(self.names.unset.pop(), statement.line)

    def test(self, query: Statement) -> StatementLineage:
        """The inputs that decide a query's rows. Reading them makes nobody a reader."""
        self.run(replace(query, into=query.into or ("$test",)))
        self.variables.pop("$test", None)
        found = self.results[-1]
        tables = [e for e in found.tables if not is_system(self.names.tables[e].address)]
        inputs = [each for each in found.relation.conditions if each.table in tables]
        rows = Relation(conditions=tuple(inputs), row_logic=found.relation.row_logic)
        return replace(found, tables=tuple(tables), relation=rows, opaque=None)

    def execute(self, command: Command, statement: Statement) -> None:
        match command:
            case str():
                self._statement(command, statement)
            case Use():
                self.names.use(command)
            case Rename():
                self._rename(command, statement)
            case Drop():
                self._drop(self._table(command.name), command.only_rows, statement)
            case ChangeColumn():
                self._change(command, statement)
            case Load():
                self._load(command, statement)
            case Unload():
                self._statement(command.query, statement, self.names.file(command.location))

    def record(self, traced: StatementLineage, table: Table | None, statement: Statement) -> None:
        if LOGIC in statement.sql:
            reason = "a template chooses or repeats a part of it"
            traced = replace(traced, opaque=joined([traced.opaque, reason]))
        is_definition = traced.kind == "create" and not traced.tables
        if (table or statement.into) and not is_definition:
            traced = self._guarded(traced)
        if table:
            is_temporary = table.contents is not None
            target = tuple(table.address.names) or (table.key,)
            traced = replace(traced, target=target, key=table.key, temporary=is_temporary)
            table.history.add("written")
            if is_temporary:
                self._fill(table, traced)
            elif table.steps:
                traced = replace(traced, fingerprint=digest(table.steps, traced.fingerprint))
        elif statement.into:
            self._assign_all(statement, traced)
            traced = replace(traced, kind="assign")
        self.results.append(replace(traced, line=statement.line))

    def assign(self, name: str, query: StatementLineage, column: Column | None = None) -> None:
        """A variable's formula is its name, since its value may be a secret."""
        rows = query.relation
        columns = [column] if column else rows.everything()
        inputs = distinct([*(each for c in columns for each in c.inputs), *rows.conditions])
        logic = digest(rows.row_logic, *(each.logic for each in columns))
        value = Column(name, inputs, name, logic=logic, fields=None if column else rows)
        reads, opaque = query.tables, query.opaque
        if self.guards and (old := self.variables.get(name)):
            both = [each.fields for each in (old.column, value) if each.fields]
            value = merged([old.column, value])._replace(
                formula=name, definitions=(), fields=by_name(both) if both else None
            )
            reads, opaque = tuple(dict.fromkeys([*old.reads, *reads])), joined([old.opaque, opaque])
        self.variables[name] = Variable(value, reads, opaque)

    def _commands(self, statement: Statement) -> list[Command]:
        if statement.fault:
            raise Untraceable(statement.fault)
        if len(statement.sql) > MAX_STATEMENT_CHARACTERS:
            raise Untraceable("it is over the limit of 1 MiB for one statement")
        if "\ufffd" in "".join(statement.sql.split("'")[::2]):
            raise Untraceable("it is not UTF-8 text")
        sql = _IDENTIFIER.sub(self._identifier, statement.sql.replace(LOGIC, "")).strip()
        for name in map(ids.fold, statement.into):
            constant = None if self.guards else _A_NAME.fullmatch(sql)
            self._constants[name] = constant[1] if constant else ""
        return commands_of(sql, self.session.dialect, in_body=self.in_body) if sql else []

    def _identifier(self, call: re.Match[str]) -> str:
        """The name that `IDENTIFIER(…)` stands for, if that is a constant."""
        is_filled_in = call[2] and "." in call[2]
        known = call[2] if is_filled_in else self._constants.get(ids.fold(call[2] or ""))
        return call[1] or known or call[0]

    def _table(self, name: str) -> Table:
        return self.names.find(self.names.parts(name))

    def _parsed(self, sql: str) -> exp.Expr:
        dialect = self.session.dialect
        try:
            return parse_anew(sql, dialect)
        except Untraceable:
            if (simpler := without_options(sql, dialect)) is None:
                raise
        return parse_anew(simpler, dialect)

    def _statement(self, sql: str, statement: Statement, file: Table | None = None) -> None:
        tree = self._parsed(sql)
        statement = replace(statement, into=statement.into or _take_assignments(tree))
        if self._view and isinstance(tree, exp.Query) and not self.in_body:
            file = self.names.at(self._view)
        for simple in simple_statements(tree, returns=bool(statement.into)):
            tracer = StatementTracer(
                self.session,
                self.names,
                self.variables,
                self.in_body,
                partial(self.returned_by, statement),
            )
            traced, table = tracer.trace(simple)
            called = {ids.fold(each.name) for each in simple.find_all(exp.Anonymous)}
            hidden = tuple((key, f) for f in sorted(called) for key in self.read_by(f) or ())
            unfollowed = joined(self._unfollowed(simple, traced))
            traced = replace(traced, hidden=hidden, unfollowed=unfollowed)
            if file and not table:
                kind = "unload" if file.address.path else "create"
                traced, table = replace(traced, kind=kind, form="view"), file
            self.record(traced, table, statement)

    def _unfollowed(self, tree: exp.Expr, traced: StatementLineage) -> Iterator[str]:
        for call in tree.find_all(exp.Anonymous):
            name, dot = ids.fold(call.name), call.parent
            if self.read_by(name) is not None:
                if traced.tables and call.find(exp.Column) and self.writes(name):
                    yield f"the values that it passes to {name}, which writes, are not followed"
            elif isinstance(dot, exp.Dot) and call is dot.expression:
                schema = ids.fold(dot.this.name)
                if not (self.session.has_all_routines or self._is_built_in(schema, name)):
                    yield f"it calls {schema}.{name}, whose body is not known"

    def _is_built_in(self, qualifier: str, name: str) -> bool:
        """What stands before a function is no user's schema if it is a package or a value."""
        if self.session.dialect == "duckdb":
            return name.upper() in dialect_named("duckdb").parser_class.FUNCTIONS
        is_method = self.session.dialect == "tsql" and _METHOD.fullmatch(name)
        return bool(is_method or _PACKAGE.fullmatch(qualifier))

    def _guarded(self, traced: StatementLineage) -> StatementLineage:
        rows, tables = traced.relation, list(traced.tables)
        for guard in self.guards:
            if guard.tables:
                rows = rows.where(guard.relation.conditions, guard.relation.row_logic)
                tables += guard.tables
        whole = self._with_guards(traced.fingerprint)
        return replace(
            traced, relation=rows, tables=tuple(dict.fromkeys(tables)), fingerprint=whole
        )

    def _with_guards(self, fingerprint: str) -> str:
        tests = [each.fingerprint for each in self.guards if each.fingerprint]
        return digest(fingerprint, *tests) if tests else fingerprint

    def _assign_all(self, statement: Statement, query: StatementLineage) -> None:
        names, rows = [ids.fold(each) for each in statement.into], query.relation
        if statement.is_cursor:
            return self._fill(self.names.create(names, temporary=True), query)
        query = _with_hidden(query)
        rows = query.relation
        if len(names) == 1 and "." not in names[0]:
            return self.assign(names[0], query)
        everything = merged(rows.everything() or [Column("", (), "")])
        if rows.rest and len(names) > 1:
            query = replace(query, opaque=joined([query.opaque, "it sets variables from a `*`"]))
        for position, name in enumerate(names):
            column = everything if rows.rest else (*rows.columns[position:], everything)[0]
            record, _, field = name.partition(".")
            if not field:
                self.assign(name, query, column)
                continue
            changed = replace(query, relation=rows.only([column._replace(name=field)]))
            if record == "new" and self.trigger_table:
                update = replace(changed, kind="update")
                self.record(update, self.trigger_table, replace(statement, into=()))
            outside, self.guards = self.guards, (query,)  # The other fields stay as they are.
            self.assign(record, replace(changed, relation=by_column(changed.relation)))
            self.guards = outside
        return None

    def _fill(self, table: Table, traced: StatementLineage) -> None:
        traced = _with_hidden(traced)
        rows = by_column(traced.relation) if traced.kind == "update" else traced.relation
        if any(each.table == table.key for column in rows.columns for each in column.inputs):
            traced = replace(traced, opaque="a temporary table's generated columns are not traced")
        if traced.unplaced is not None:
            rows = rows.only(
                _from_any(name, rows) for name in traced.unplaced or table.columns or ()
            )
        if table.contents and (table.contents.columns or table.contents.rest):
            rows = by_name([table.contents, rows])
        if traced.opaque and table.columns is None:
            rows = replace(rows, rest=(*rows.rest, Rest(None)))
        if table.like and table.columns is None and not rows.rest:
            rows = replace(rows, rest=(Rest(None),))
        table.contents, table.steps = rows, digest(table.steps, traced.fingerprint)
        table.reads = tuple(dict.fromkeys([*table.reads, *traced.tables]))
        table.opaque = joined([table.opaque, traced.opaque])

    def _unreadable(self, statement: Statement, reason: str) -> None:
        """Its tables are guessed from its words."""
        sql, names = statement.sql[:MAX_STATEMENT_CHARACTERS], self.names
        table, reads = None, list[str]()
        try:
            with guarded():
                found = qualified_names(sql, self.session.dialect)
                reads = [each.key for each in map(names.find, found) if each.contents is None]
                if target := written_table(sql):
                    parts = names.parts(target[0])
                    table = names.create(parts, temporary=True) if target[1] else names.find(parts)
        except Untraceable:
            pass
        if statement.into:
            words = dict.fromkeys(re.findall(r"@?\w+", ids.fold(sql)))
            reads += (key for e in words if e in self.variables for key in self.variables[e].reads)
            if not reads and not {"from", "execute", "call"} & words.keys():  # It is a constant.
                return self.record(StatementLineage("select"), None, statement)
        tables, whole = tuple(dict.fromkeys(reads)), fingerprint_sql(sql, self.session.dialect)
        traced = StatementLineage("unknown", tables=tables, opaque=reason, fingerprint=whole)
        return self.record(traced, table, statement)

    def _load(self, load: Load, statement: Statement) -> None:
        table = self._table(load.table)
        file = self.names.file(load.location).key if load.location else None
        inputs = (Input(file, EVERY_COLUMN, Derivation.COMPUTED, "COPY"),) if file else ()
        listed = [each.strip() for each in load.columns[1:-1].split(",") if each.strip()]
        names = list(map(ids.unquoted, listed)) or table.columns
        rows = Relation(tuple(Column(name, inputs, name, logic="COPY") for name in names or ()))
        if not listed and (table.contents is None or not names):
            rows = Relation(rest=(Rest(None, inputs=inputs),))
        tables = (file,) if file else ()
        traced = StatementLineage("load", tables=tables, relation=rows, fingerprint=digest(*tables))
        self.record(traced, table, statement)

    def _drop(self, table: Table, only_rows: bool, statement: Statement) -> None:
        if not only_rows:
            self.names.forget(table)
            table.history.add("dropped")
            if table.contents is None:
                self.results.append(StatementLineage("drop", statement.line, key=table.key))
        elif table.contents is not None and not self.guards:
            emptied = Relation.of_constants(each.name for each in table.contents.columns)
            table.contents = replace(emptied, rest=(Rest(None),) if table.contents.rest else ())
            table.reads, table.opaque, table.steps = (), None, ""
        else:
            table.steps = digest(table.steps, self._with_guards("truncate"))

    def _change(self, change: ChangeColumn, statement: Statement) -> None:
        table = self._table(change.table)
        old, new = (each and self.names.column(each) for each in (change.old, change.new))
        if table.columns is not None:
            kept = (new if ids.fold(each) == ids.fold(old) else each for each in table.columns)
            table.columns = list(dict.fromkeys(filter(None, [*kept, new])))
        if (rows := table.contents) is None:
            change = change._replace(old=old, new=new)
            self.results.append(
                StatementLineage("alter", statement.line, key=table.key, change=change)
            )
        elif old:
            table.contents = rows.renaming({old: new}) if new else rows.without([old])
        else:
            table.contents = rows.with_columns(Relation.of_constants([new]).columns)

    def _rename(self, rename: Rename, statement: Statement) -> None:
        """What a script has built under one name and then renames was built for the new name."""
        names, table = self.names, self._table(rename.old)
        parts = names.parts(rename.new)
        if rename.how == "schema":
            parts = [*parts, names.parts(rename.old)[-1]]
        stays = rename.how in ("name", "swap") and self.session.dialect not in (
            "mysql",
            "snowflake",
        )
        address = table.address.table_named(parts) if stays else names.address(parts)
        if rename.how == "partition":
            names.merge(table, names.find(parts))
        elif rename.how == "swap":
            self._swap(table, names.at(address), statement)
        elif names.has_addresses and (
            "created" in table.history or ("written" in table.history and names.is_vacated(address))
        ):
            names.move(table, address)
        else:
            names.forget(table)
            self._copy(table, names.create_at(address), "create", statement)
            names.at(address).history.add("renamed")
            self.results.append(StatementLineage("drop", statement.line, key=table.key))

    def _swap(self, live: Table, staged: Table, statement: Statement) -> None:
        def is_new(table: Table) -> tuple[bool, bool]:
            return "created" in table.history, "written" in table.history

        if is_new(live) > is_new(staged):
            live, staged = staged, live
        if "written" in staged.history and self.names.has_addresses:
            self.names.move(staged, live.address)
        else:
            self._copy(staged, live, "insert", statement)

    def _copy(self, source: Table, target: Table, kind: str, statement: Statement) -> None:
        target.columns, rows = source.columns, source.relation
        traced = StatementLineage(
            kind,
            tables=(source.key,) if source.contents is None else source.reads,
            relation=rows,
            fingerprint=digest(source.key, source.steps),
            form="table",
            complete=not rows.rest,
        )
        self.record(traced, target, statement)


def by_column(rows: Relation) -> Relation:
    """What picks the rows of an UPDATE bears only on the columns that it sets."""
    columns = (
        each._replace(
            inputs=distinct([*each.inputs, *rows.conditions]),
            logic=digest(each.logic, rows.row_logic),
        )
        for each in rows.columns
    )
    return Relation(tuple(columns), rows.rest)


def _from_any(name: str, rows: Relation) -> Column:
    return merged(rows.everything() or [Column(name, (), name)])._replace(name=name)


def _with_hidden(traced: StatementLineage) -> StatementLineage:
    if not traced.hidden:
        return traced
    reasons = (f"the function {function} reads tables" for _, function in traced.hidden)
    tables = dict.fromkeys([*traced.tables, *(key for key, _ in traced.hidden)])
    return replace(traced, tables=tuple(tables), opaque=joined([traced.opaque, *reasons]))


def _take_assignments(tree: exp.Expr) -> tuple[str, ...]:
    """Makes T-SQL's `SELECT @a = x, @b = y` a plain query, and returns its variables."""
    items = tree.expressions if isinstance(tree, exp.Select) else []
    if not all(isinstance(e, exp.EQ) and isinstance(e.left, exp.Parameter) for e in items):
        return ()
    names = tuple(f"@{each.this.name}" for each in items)
    for each in list(items):
        each.replace(each.expression)
    return names
