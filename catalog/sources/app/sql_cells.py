"""Reads the SQL cells of one notebook, in order. Nothing here runs SQL or repeats its text."""

from collections.abc import Mapping

from sqlglot import exp
from sqlglot.errors import ParseError, SqlglotError

from catalog.model.ids import fold
from catalog.olc.columns.relation import Relation
from catalog.olc.columns.tables import parse_quietly, qualified_names
from catalog.sources.app.queries import UNKNOWN, QueryReader, Reading, TableName, table_name

MAX_CELL_LENGTH = 500_000
MAX_NAME_LENGTH = 150  # so that any column's id, however it is escaped, stays within the limit

_DIALECT = "duckdb"
_QUERIES = (exp.Query, exp.Pivot, exp.Summarize, exp.Values)
_READS_NOTHING = (
    *(exp.Set, exp.Use, exp.Show, exp.Pragma, exp.Semicolon, exp.Install, exp.Attach, exp.Detach),
    *(exp.Transaction, exp.Commit, exp.Rollback, exp.Comment),
)
_COMMANDS_THAT_READ_NOTHING = {"load", "show", "reset", "checkpoint", "explain", "vacuum"}


class SqlSession:
    """Remembers the tables and views that a notebook makes, so as to see through them."""

    def __init__(self, made: Mapping[TableName, Relation] | None = None) -> None:
        self._made = dict(made or {})

    def copy(self) -> "SqlSession":
        return SqlSession(self._made)

    def read(self, sql: str) -> Reading:
        if len(sql) > MAX_CELL_LENGTH:
            return Reading(problems=[f"is longer than the limit of {MAX_CELL_LENGTH:,} characters"])
        reading = Reading()
        try:
            for statement in parse_quietly(sql, _DIALECT):
                self._read_statement(statement, reading)
        except SqlglotError as error:
            reading.problems.append(f"cannot be parsed{_place(error)}")
        except RecursionError:
            reading.problems.append("is nested too deeply")
        names = [".".join(table) for table in reading.tables]
        names += [use.column for use in reading.uses | reading.named]
        if any(len(name) > MAX_NAME_LENGTH for name in names):
            return Reading(problems=[f"has a name of more than {MAX_NAME_LENGTH} characters"])
        return reading

    def guess_tables(self, sql: str) -> dict[TableName, str]:
        """Each `schema.table` after FROM or JOIN, in SQL that we could not follow."""
        guesses = {
            tuple(map(fold, parts)): text
            for parts in qualified_names(sql[:MAX_CELL_LENGTH], _DIALECT)
            if len(text := ".".join(parts)) <= MAX_NAME_LENGTH
        }
        return {name: text for name, text in guesses.items() if name not in self._made}

    def _read_statement(self, statement: exp.Expr, reading: Reading) -> None:
        reader = QueryReader(reading, self._made)
        match statement:
            case _ if isinstance(statement, _QUERIES):
                reader.show(reader.trace(statement))
            case exp.Describe():
                reader.trace(statement.this)
            case exp.Create(kind="TABLE" | "VIEW"):
                self._create(statement, reader)
            case exp.Insert(expression=exp.Query() | exp.Values() as query):
                if ctes := statement.args.get("with_"):
                    query = exp.select("*").from_(exp.Subquery(this=query))
                    query.set("with_", ctes)
                reader.show(reader.trace(query))
            case exp.Copy() if not statement.args.get("kind"):  # COPY … TO
                reader.show(reader.trace(statement.this))
            case exp.Drop():
                for table in statement.find_all(exp.Table):
                    self._made.pop(table_name(table), None)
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
        # With IF NOT EXISTS, the name may well go on meaning a table that was there before.
        if is_temporary or not statement.args.get("exists"):
            self._made[table_name(target)] = relation


def _place(error: SqlglotError) -> str:
    if isinstance(error, ParseError) and error.errors and error.errors[0].get("line"):
        return f" (line {error.errors[0]['line']}, column {error.errors[0]['col']})"
    return ""
