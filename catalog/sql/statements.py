"""The lineage of one parsed statement, whose names are tables and variables of a script."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from sqlglot import exp

from catalog.model.ids import fold
from catalog.sql.commands import ChangeColumn
from catalog.sql.dialects import stored_name
from catalog.sql.fingerprints import fingerprint
from catalog.sql.namespace import Namespace, Table
from catalog.sql.parse import dialect_named, guarded
from catalog.sql.queries import Queries
from catalog.sql.relation import Column, Relation, Untraceable, digest, distinct
from catalog.sql.scope import Scope
from catalog.sql.session import SqlSession
from catalog.sql.tables import cte_of, is_named
from catalog.sql.templates import UNSET
from catalog.sql.writes import BY_POSITION, Writer, target_of

_LITERALS = (
    *(exp.Literal, exp.RawString, exp.ByteString, exp.UnicodeString, exp.National, exp.Heredoc),
    *(exp.HexString, exp.BitString, exp.JSONPath),
)
_TAKES_A_VALUE = (exp.Binary, exp.Between, exp.In, exp.Cast, exp.Limit, exp.Interval, exp.Alias)
_READS_FILES = re.compile(r"read_?(csv|parquet|n?d?json|xlsx)\w*|(parquet|delta|iceberg)_scan")
_FILE_NAME = re.compile(r".*(/.*|\.(csv|tsv|parquet|n?d?jsonl?|gz|xlsx))", re.IGNORECASE)
_NO_COLUMNS_NAME = re.compile(r"[\W\d_]|[pv]_")  # how people keep the two apart
_VARIABLES = "$"  # the alias under which a query sees them


@dataclass(frozen=True)
class StatementLineage:
    """What one statement reads and writes."""

    # select, assign, insert, create, merge, update, delete, load, unload, call, drop, alter,
    # other (it moves no data), or unknown
    kind: str
    line: int = 1
    target: tuple[str, ...] | None = None  # the parts of the name of the table that it writes
    temporary: bool = False  # the target lasts only as long as the script
    tables: tuple[str, ...] = ()  # those read, named as in `Input.table`
    relation: Relation = field(default_factory=Relation)  # under the target's column names
    opaque: str | None = None  # why `tables` or `relation` may be incomplete
    key: str | None = None  # the target, named as `tables` are
    # Set if `relation` is written by position to columns that are not known: those it lists.
    unplaced: tuple[str, ...] | None = None
    hidden: tuple[tuple[str, str], ...] = ()  # each table that a function reads, and that function
    unfollowed: str | None = None  # a call that may read or write more; the rest is still certain
    fingerprint: str = ""
    form: str = ""  # of CREATE: table, view or materialized view
    types: tuple[tuple[str, str], ...] = ()  # of CREATE: its columns' declared types
    complete: bool = False  # of CREATE: the table has no columns but those of `relation`
    change: ChangeColumn | None = None
    routine: str = ""  # the signature of the one that it is in


class Variable(NamedTuple):
    column: Column
    reads: tuple[str, ...] = ()
    opaque: str | None = None

    @classmethod
    def constant(cls, name: str) -> "Variable":
        return cls(Column(name, (), name, logic=name))


@dataclass
class StatementTracer:
    """Traces one statement, and marks on its tree what each name means."""

    session: SqlSession
    names: Namespace
    variables: dict[str, Variable]  # by folded name
    in_body: bool
    returned_by: Callable[[str, str], Table | None]  # a function's rows, given its arguments
    read: dict[str, Table] = field(default_factory=dict)
    used: dict[str, Variable] = field(default_factory=dict)
    doubts: list[str] = field(default_factory=list)

    def trace(self, statement: exp.Expr) -> tuple[StatementLineage, Table | None]:
        """With the table that it writes. Raises Untraceable, or what `guarded` catches."""
        dialect = dialect_named(self.session.dialect)
        if not self.session.literals:
            _scrub(statement)
        whole = fingerprint(statement, dialect)
        for node in list(statement.find_all(exp.Table)):
            self._name(node)
        target = target_of(statement)
        self._bind_tables(statement, target)
        self._bind_variables(statement)
        table = self._written(statement, target) if target else None
        creates = target is not None and isinstance(statement, exp.Create | exp.Query)
        relations = {key: each.relation for key, each in self.read.items()}
        if table and target:
            target.meta["key"] = table.key
            relations.setdefault(table.key, table.relation)
        queries = Queries(dialect, lambda parts: relations[parts[0]])
        outer = Scope(tables=[(_VARIABLES, Relation(tuple(e.column for e in self.used.values())))])
        writer = Writer(statement, target, table.relation if table else Relation(), queries, outer)
        try:
            with guarded():
                relation = writer.written()
        except Untraceable as reason:
            relation, queries.notes.doubts, writer.unplaced = Relation(), [str(reason)], None
        unplaced = self._unplaced(writer, relation, table)
        doubts = [*self.doubts, *queries.notes.doubts]
        sources: list[Table | Variable] = [*self.read.values(), *self.used.values()]
        doubts += (each.opaque for each in sources if each.opaque)
        reads = tuple(dict.fromkeys(key for each in sources for key in _stored_behind(each)))
        behind = [each.steps for each in self.read.values() if each.contents is not None]
        behind += (each.column.logic for each in self.used.values())
        is_query = isinstance(statement, exp.Query | exp.Values | exp.Pivot)
        traced = StatementLineage(
            "create" if creates else "select" if is_query else statement.key,
            tables=reads,
            relation=relation,
            opaque=joined(doubts),
            unplaced=unplaced,
            fingerprint=digest(whole, *reads, *behind),
        )
        return (self._defined(statement, traced, table) if creates and table else traced), table

    def _name(self, node: exp.Table) -> None:
        """Gives a name to a table that is written as a variable, a file or a call."""
        this = node.this
        if isinstance(this, exp.Parameter):
            node.set("this", exp.to_identifier(f"@{this.name}", quoted=False))
        elif isinstance(this, exp.Anonymous) and (rows := self._returned(this)):
            node.set("this", exp.to_identifier(this.name, quoted=False))
            node.set("db", None)
            node.meta["key"] = key = f"{rows.key}{len(self.read)}"
            self.read[key] = rows
        elif location := self._location(node):
            node.set("this", exp.to_identifier("file"))
            node.set("db", None)
            node.meta["file"] = location

    def _returned(self, call: exp.Anonymous) -> Table | None:
        are_known = all(fold(each.name) in self.variables for each in call.find_all(exp.Column))
        arguments = ", ".join(each.sql(self.session.dialect) for each in call.expressions)
        rows = self.returned_by(fold(call.name), arguments if are_known else "")
        if rows and not are_known:
            self.doubts.append(f"the columns that it passes to {call.name} are not followed")
        return rows

    def _location(self, node: exp.Table) -> str | None:
        this, dialect = node.this, self.session.dialect
        if isinstance(this, exp.Var) and this.name.startswith("@"):
            return this.name
        if isinstance(this, exp.Identifier):
            may_be_a_file = this.quoted and dialect in ("duckdb", "spark", "databricks")
            is_file = may_be_a_file and self.session.literals and _FILE_NAME.fullmatch(this.name)
            return this.name if is_file else None
        if not isinstance(this, exp.Func):
            return None
        name = this.name if isinstance(this, exp.Anonymous) else this.key
        first = next(this.iter_expressions(), None)
        return first.name if first and first.is_string and _READS_FILES.match(fold(name)) else None

    def _bind_tables(self, statement: exp.Expr, target: exp.Table | None) -> None:
        own = (target, statement.this, *(statement.args.get("tables") or ()))
        for node in statement.find_all(exp.Table, bfs=False):
            is_own = any(node is each for each in own) and not (
                target is not node
                and isinstance(statement, exp.Delete | exp.Pivot)
                and node is own[1]
            )
            if is_own or not is_named(node) or "key" in node.meta or cte_of(node):
                continue
            if node.find_ancestor(exp.Property, exp.Reference, exp.Lock) or _is_a_field(node):
                continue
            file = node.meta.get("file")
            table = self.names.file(file) if file else self.names.find(self._parts(node))
            table.history.add("read")
            node.meta["key"], self.read[table.key] = table.key, table

    def _parts(self, node: exp.Table) -> list[str]:
        dialect, parts = self.session.dialect, node.parts
        names = [each.sql() if each.args.get("quoted") else each.name for each in parts]
        marks = parts[-1].args
        if dialect == "tsql" and (marks.get("temporary") or marks.get("global_")):
            return ["#" * (1 + bool(marks.get("global_"))) + parts[-1].name]
        return [names[0], "", names[1]] if node.catalog and not node.db else names

    def _bind_variables(self, statement: exp.Expr) -> None:
        tables = list(statement.find_all(exp.Table, exp.TableAlias))
        aliases = {fold(each.alias_or_name) for each in tables}
        # These languages mark their variables where a column could be meant.
        bare = not (self.read and self.session.dialect in ("tsql", "snowflake"))
        for node in list(statement.find_all(exp.Column, exp.Parameter, exp.Placeholder)):
            if not isinstance(node, exp.Column):
                name = fold(node.name)
                if known := next((e for e in (f"@{name}", name) if e in self.variables), None):
                    column = exp.column(known, quoted=False)
                    self._bind(column, [known])
                    node.replace(column)
                continue
            path = [fold(each.name) for each in node.parts if not each.is_star]
            if unset := UNSET.search(node.name):
                if not isinstance(node.parent, _TAKES_A_VALUE) or unset[0] != node.name:
                    self.doubts.append(f"the placeholder '{unset[1]}' has no value")
                self._bind(node, [unset[1]])
            elif path == ["default"] and not node.this.args.get("quoted"):
                self._bind(node, path)
            elif not path or (len(node.parts) > 1 and path[0] in aliases):
                continue
            elif (self.in_body and not tables) or (
                path[0] in self.variables
                and (len(node.parts) > 1 or (bare and not self._is_a_column(path[0])))
            ):
                self._bind(node, path)
                if bare and len(node.parts) == 1:
                    self._or_a_column(path[0])

    def _or_a_column(self, name: str) -> None:
        """A table whose columns are not known may have one of the variable's name, which wins."""
        if self.session.dialect == "mysql" or _NO_COLUMNS_NAME.match(name):
            return
        doubt = f"'{name}' is a variable, unless the table has such a column"
        columns = (column for each in self.read.values() for column in each.relation.unnamed(name))
        maybe = (e._replace(candidate=True, doubt=doubt) for it in columns for e in it.inputs)
        variable = self.used[name]
        column = variable.column._replace(inputs=distinct([*variable.column.inputs, *maybe]))
        self.used[name] = variable._replace(column=column)

    def _is_a_column(self, name: str) -> bool:
        wins = self.session.dialect != "mysql"
        return wins and any(each.relation.named(name) for each in self.read.values())

    def _bind(self, node: exp.Column, path: list[str]) -> None:
        self.used[path[0]] = self.variables.get(path[0]) or Variable.constant(path[0])
        node.meta["path"] = [_VARIABLES, *path]

    def _written(self, statement: exp.Expr, target: exp.Table) -> Table:
        parts = self._parts(target)
        if not isinstance(statement, exp.Create | exp.Query):
            return self.names.find(parts)
        into = target.find_ancestor(exp.Into)
        marked = statement.find(exp.TemporaryProperty, exp.VolatileProperty, exp.StabilityProperty)
        is_temporary = bool(marked or (into and into.args.get("temporary")))
        table = self.names.create(parts, temporary=is_temporary)
        if like := statement.find(exp.LikeProperty):
            table.like = self.names.find(self._parts(like.this))
        return table

    def _unplaced(
        self, writer: Writer, relation: Relation, table: Table | None
    ) -> tuple[str, ...] | None:
        """A table that is made LIKE another takes that one's `*` by name."""
        if writer.unplaced is None or table is None:
            return None
        stars = [(each.table, each.without) for each in relation.rest]
        twins = [each.address.id for each in (table, table.like) if each]
        if len(stars) == 1 and not (writer.unplaced or relation.columns or stars[0][1]):
            source = self.names.tables.get(stars[0][0] or "")
            if source and source.address.id in twins:
                return None
        if table.contents is not None or not self.names.has_addresses:
            self.doubts.append(BY_POSITION)
        return writer.unplaced

    def _defined(
        self, statement: exp.Expr, traced: StatementLineage, table: Table
    ) -> StatementLineage:
        dialect, relation = dialect_named(self.session.dialect), traced.relation
        schema = statement.this if isinstance(statement.this, exp.Schema) else exp.Schema()
        types = tuple(
            (stored_name(each.this, dialect), each.kind.sql(dialect))
            for each in schema.expressions
            if isinstance(each, exp.ColumnDef) and each.kind
        )
        borrows = statement.find(exp.LikeProperty, exp.InheritsProperty) is not None
        if table.like and not (known := table.like.relation).rest:
            copied = Relation.of_constants(each.name for each in known.columns)
            relation, borrows = copied.with_columns(relation.columns), False
        if traced.unplaced:
            names = list(traced.unplaced)
        else:
            names = [each.name for each in relation.columns]
        complete = bool(names) and not (borrows or traced.opaque)
        complete = complete and bool(traced.unplaced or not relation.rest)
        table.columns = names if complete else None
        form = "view" if statement.text("kind").upper() == "VIEW" else "table"
        if statement.find(exp.MaterializedProperty):
            form = "materialized view"
        return replace(traced, relation=relation, form=form, types=types, complete=complete)


def joined(doubts: Iterable[str | None]) -> str | None:
    reasons = (reason for each in doubts if each for reason in each.split("; "))
    return "; ".join(dict.fromkeys(reasons)) or None


def _stored_behind(source: Table | Variable) -> tuple[str, ...]:
    is_stored = isinstance(source, Table) and source.contents is None
    return (source.key,) if isinstance(source, Table) and is_stored else source.reads


def _is_a_field(node: exp.Table) -> bool:
    """BigQuery's and Redshift's `FROM orders o, o.items`."""
    select = node.parent_select
    if not (node.db and select and isinstance(node.parent, exp.Join)) or node.parent.args.get("on"):
        return False
    first = fold(node.parts[0].name)
    return any(fold(e.alias) == first for e in select.find_all(exp.Table) if e is not node)


def _scrub(statement: exp.Expr) -> None:
    for node in list(statement.find_all(*_LITERALS)):
        key = node.parent if isinstance(node.parent, exp.Ordered) else node
        is_position = node.is_int and isinstance(key.parent, exp.Group | exp.Order)
        if not is_position and not isinstance(node.parent, exp.DataTypeParam | exp.Parameter):
            node.replace(exp.Var(this="?"))
