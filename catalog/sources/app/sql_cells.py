"""Reads the SQL cells of one notebook, in order. Nothing here runs SQL or repeats its text."""

import re
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from typing import NamedTuple

from sqlglot import exp

from catalog.model.ids import fold
from catalog.sources.app.queries import UNKNOWN, QueryReader, Reading, TableName, table_name
from catalog.sql.parse import guarded, parse
from catalog.sql.relation import Relation, Untraceable
from catalog.sql.tables import qualified_names

MAX_CELL_LENGTH = 500_000
MAX_NAME_LENGTH = 150  # so that any column's id, however it is escaped, stays within the limit

DIALECT = "duckdb"
_NEAR = re.compile(r" near '.*',", re.DOTALL)
_QUERIES = (exp.Query, exp.Pivot, exp.Summarize, exp.Values)
_READS_NOTHING = (
    *(exp.Set, exp.Use, exp.Show, exp.Pragma, exp.Semicolon, exp.Install, exp.Detach),
    *(exp.Transaction, exp.Commit, exp.Comment),
)
_PATH_SETTINGS = {"search_path", "schema"}
_COMMANDS_THAT_READ_NOTHING = {"load", "show", "reset", "checkpoint", "explain", "vacuum"}


class Written(NamedTuple):
    """A table or view that outlives the notebook, and the stored tables that filled it."""

    inputs: frozenset[TableName]
    created: bool


@dataclass
class SqlSession:
    """A notebook's SQL session: the tables and views that it has made, and its search path."""

    written: dict[TableName, Written] = field(default_factory=dict)
    _made: dict[TableName, Relation] = field(default_factory=dict)
    _inputs: dict[TableName, frozenset[TableName]] = field(default_factory=dict)  # of each made
    _temporary: frozenset[TableName] = frozenset()
    _attached: frozenset[str] = frozenset()
    _schemas: tuple[str, ...] = ()
    _sought_in: dict[TableName, tuple[str, ...]] = field(default_factory=dict)

    def copy(self) -> "SqlSession":
        made, inputs = dict(self._made), dict(self._inputs)
        return replace(self, written=dict(self.written), _made=made, _inputs=inputs)

    def read(self, sql: str) -> Reading:
        if len(sql) > MAX_CELL_LENGTH:
            return Reading(problems=[f"is longer than the limit of {MAX_CELL_LENGTH:,} characters"])
        reading, written = Reading(), dict(self.written)
        try:
            with guarded():
                for statement in parse(sql, DIALECT):
                    self._read_statement(statement, reading)
        except Untraceable as reason:
            reading.problems.append(_NEAR.sub("", str(reason)).removeprefix("the SQL "))
        names = [".".join(table) for table in reading.tables]
        names += [use.column for use in reading.uses | reading.named]
        names += [".".join(table) for table in self.written]
        names += self._schemas
        if any(len(name) > MAX_NAME_LENGTH for name in names):
            self.written, self._schemas = written, ()
            return Reading(problems=[f"has a name of more than {MAX_NAME_LENGTH} characters"])
        return reading

    def guess_tables(self, sql: str) -> dict[TableName, str]:
        """Each `schema.table` after FROM or JOIN, in SQL that we could not follow."""
        guesses = {
            tuple(map(fold, parts)): text
            for parts in qualified_names(sql[:MAX_CELL_LENGTH], DIALECT)
            if len(text := ".".join(parts)) <= MAX_NAME_LENGTH
        }
        return {name: text for name, text in guesses.items() if name not in self._made}

    def _read_statement(self, statement: exp.Expr, reading: Reading) -> None:
        reader = QueryReader(reading, self._made, self._attached)
        self._follow(statement, reader, reading)
        for name in reader.met:
            if len(name) == 1 and name in reading.tables:
                reading.schemas[name] = self._sought_in.setdefault(name, self._schemas)
                if reading.schemas[name] != self._schemas:
                    reading.problems.append("uses one name in different schemas")

    def _follow(self, statement: exp.Expr, reader: QueryReader, reading: Reading) -> None:
        if (schemas := _search_path(statement)) is not None:
            self._schemas = schemas
        match statement:
            case _ if isinstance(statement, _QUERIES):
                reader.show(reader.trace(statement))
            case exp.Describe():
                reader.trace(statement.this)
            case exp.Create(kind="TABLE" | "VIEW"):
                self._create(statement, reader)
            case exp.Insert(expression=exp.Query() | exp.Values() as query):
                if ctes := statement.args.get("with_"):
                    query = exp.select("*").from_(exp.Subquery(this=query.copy()))
                    query.set("with_", ctes.copy())
                reader.show(reader.trace(query))
                self._insert(statement, reader)
            case exp.Copy() if not statement.args.get("kind"):  # COPY … TO
                reader.show(reader.trace(statement.this))
            case exp.Drop():
                for table in statement.find_all(exp.Table):
                    self._drop(table_name(table))
            case exp.Rollback():
                # What it undoes is not tracked, so a name may mean a stored table again.
                self._made, self._temporary = {}, frozenset()
            case exp.Attach():
                self._attached |= {fold(statement.this.alias or _stem(statement.this.name))}
            case exp.Create(kind="SCHEMA" | "INDEX" | "SEQUENCE" | "TYPE"):
                pass
            case exp.Command() if statement.name.lower() in _COMMANDS_THAT_READ_NOTHING:
                pass
            case _ if statement.find(exp.Query) or not isinstance(statement, _READS_NOTHING):
                reading.problems.append("has a statement that is not a query")

    def _create(self, statement: exp.Create, reader: QueryReader) -> None:
        query = statement.expression
        relation = reader.trace(query) if query else UNKNOWN
        target = statement.this
        is_temporary = statement.find(exp.TemporaryProperty) is not None
        # What is kept can be read from outside, and renamed columns are not followed further.
        if not is_temporary or isinstance(target, exp.Schema):
            reader.show(relation)
        if isinstance(target, exp.Schema):
            target, relation = target.this, UNKNOWN
        name, inputs = table_name(target), self._stored(reader.met)
        # With IF NOT EXISTS, the name may well go on meaning a table that was there before.
        if is_temporary or not statement.args.get("exists"):
            self._made[name] = relation
        self._inputs[name] = inputs
        self._temporary = self._temporary | {name} if is_temporary else self._temporary - {name}
        if not is_temporary:
            self.written[self._qualified(name)] = Written(inputs, created=True)

    def _insert(self, statement: exp.Insert, reader: QueryReader) -> None:
        target = statement.this.this if isinstance(statement.this, exp.Schema) else statement.this
        if not isinstance(target, exp.Table):
            return
        name, inputs = table_name(target), self._stored(reader.met)
        self._inputs[name] = self._inputs.get(name, frozenset()) | inputs
        if name not in self._temporary:
            name = self._qualified(name)
            before = self.written.get(name, Written(frozenset(), created=False))
            self.written[name] = before._replace(inputs=before.inputs | inputs)

    def _drop(self, name: TableName) -> None:
        bare = name[-1:] if name[0] in ("temp", "main", *self._schemas) else name
        if bare not in self._temporary:
            self.written.pop(self._qualified(name), None)
        self._temporary -= {bare}
        for each in (name, bare, self._qualified(name)):
            self._made.pop(each, None)

    def _stored(self, names: set[TableName]) -> frozenset[TableName]:
        """The stored tables behind these names."""
        made = names & self._made.keys()
        return frozenset(names - made).union(*(self._inputs[each] for each in made))

    def _qualified(self, name: TableName) -> TableName:
        return name if len(name) > 1 else ((*self._schemas, "main")[0], *name)


def _search_path(statement: exp.Expr) -> tuple[str, ...] | None:
    """The schemas that a statement puts before `main`, if it is one that sets them."""
    match statement:
        case exp.Use():
            return (fold(statement.this.name),)
        case exp.Set() | exp.Pragma():
            for setting in statement.find_all(exp.EQ):
                if fold(setting.this.name) in _PATH_SETTINGS:
                    entries = fold(setting.expression.name).split(",")
                    return tuple(filter(None, (e.rpartition(".")[2].strip(' "') for e in entries)))
        case exp.Command() if statement.name.lower() == "reset":
            if _PATH_SETTINGS.intersection(fold(statement.text("expression")).split()):
                return ()
    return None


def _stem(path: str) -> str:
    return PurePosixPath(path).name.partition(".")[0]
