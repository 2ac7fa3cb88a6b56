"""Reads the SQL cells of one notebook, in order. Nothing here runs SQL or repeats its text."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import sqlglot
from sqlglot import TokenType, exp
from sqlglot.errors import ParseError, SqlglotError

from catalog.model.ids import fold
from catalog.olc.columns.relation import Relation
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
_BEFORE_A_TABLE = {TokenType.FROM, TokenType.JOIN, TokenType.UPDATE, TokenType.USING}


class SqlSession:
    """Remembers the tables and views that a notebook makes, so as to see through them."""

    def __init__(self) -> None:
        self._made: dict[TableName, Relation] = {}

    def read(self, sql: str) -> Reading:
        if len(sql) > MAX_CELL_LENGTH:
            return Reading(problems=[f"is longer than the limit of {MAX_CELL_LENGTH:,} characters"])
        reading = Reading()
        try:
            for statement in _parse(sql):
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
        try:
            tokens = sqlglot.tokenize(sql[:MAX_CELL_LENGTH], _DIALECT)
        except SqlglotError:
            return {}
        kinds = [token.token_type for token in tokens] + [None] * 2
        guesses = {}
        for start in (at + 1 for at, kind in enumerate(kinds) if kind in _BEFORE_A_TABLE):
            end = start
            while end + 2 < len(tokens) and kinds[end + 1] is TokenType.DOT:
                end += 2
            parts = [token.text for token in tokens[start : end + 1 : 2]]
            is_name = TokenType.STRING not in kinds[start : end + 1] and len(parts) in (2, 3)
            if is_name and len(".".join(parts)) <= MAX_NAME_LENGTH:
                guesses[tuple(map(fold, parts))] = ".".join(parts)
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


def _parse(sql: str) -> list[exp.Expr]:
    with _parser_silenced():
        return [statement for statement in sqlglot.parse(sql, _DIALECT) if statement]


@contextmanager
def _parser_silenced() -> Iterator[None]:
    """sqlglot logs the text of a statement that it does not know, such as CREATE SECRET."""

    def drop(_: logging.LogRecord) -> bool:
        return False

    logger = logging.getLogger("sqlglot")
    logger.addFilter(drop)
    try:
        yield
    finally:
        logger.removeFilter(drop)


def _place(error: SqlglotError) -> str:
    if isinstance(error, ParseError) and error.errors and error.errors[0].get("line"):
        return f" (line {error.errors[0]['line']}, column {error.errors[0]['col']})"
    return ""
