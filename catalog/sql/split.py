"""Splits a script into statements, and into the blocks and routines that hold them.

>>> [(each.line, each.sql) for each in split("SELECT ';';\\n-- next\\nSELEC (;", None)]
[(1, "SELECT ';'"), (3, 'SELEC (')]

Whatever sets a variable becomes a query, with the variable as its `into`.
"""

import re
from bisect import bisect_left
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from catalog.sql.boundaries import Tokens
from catalog.sql.lexer import Kind, unquoted
from catalog.sql.templates import LOGIC

MAX_DEPTH = 60

_ROUTINES = ("PROCEDURE", "PROC", "FUNCTION", "TRIGGER", "TASK", "EVENT", "PIPE")
_CLOSERS = ("END", "ELSE", "ELSIF", "ELSEIF", "WHEN", "EXCEPTION", "UNTIL")
_CLOSED = ("IF", "LOOP", "WHILE", "FOR", "CASE", "REPEAT", "TRY", "CATCH")
_NO_BLOCK = (";", "", "TRAN", "TRANSACTION", "WORK", "ISOLATION", "DISTRIBUTED", "READ", "NAME")
_NO_BLOCK_IN_SQLITE = ("IMMEDIATE", "EXCLUSIVE", "DEFERRED")
_BODY_STARTS = ("BEGIN", "RETURN", "INSERT", "UPDATE", "DELETE", "SELECT", "CALL", "IF", "REPLACE")
_STATEMENT = re.compile(r"(?i)(?!CASE\b|NOT\b)[a-z]+\s+[\w*(\"'@$]|SELECT|RETURN|COMMIT|\Z")
_LABELLED = ("BEGIN", "LOOP", "WHILE", "REPEAT", "FOR")
_MODES = ("IN", "OUT", "INOUT", "VARIADIC")


@dataclass(frozen=True)
class Statement:
    line: int
    sql: str  # without comments
    into: tuple[str, ...] = ()  # the variables that take its result
    is_cursor: bool = False  # `into` is a cursor, whose rows are those of the query
    fault: str | None = None  # why it cannot be read


@dataclass(frozen=True)
class Block:
    """Statements that may not run: a branch, a loop or a handler."""

    body: tuple["Part", ...]
    tests: tuple[Statement, ...] = ()  # queries of what decides whether they do
    loops: bool = False


@dataclass(frozen=True)
class Routine:
    """A procedure, a function, a trigger or a task."""

    line: int
    kind: str
    name: str
    body: tuple["Part", ...]
    parameters: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()  # the names of the columns that it returns
    table: str = ""  # of a trigger
    is_for_triggers: bool = False  # a function that `RETURNS trigger`


Part = Statement | Block | Routine


def split(sql: str, dialect: str | None, *, body: bool = False, line: int = 1) -> list[Part]:
    """Splits SQL, skipping only a bad statement. With `body`, it is the inside of a routine."""
    return _Splitter(sql, dialect, line, 0).parts(body=body)


class _TooDeep(Exception):
    pass


class _Splitter(Tokens):
    def __init__(self, sql: str, dialect: str | None, line: int, depth: int) -> None:
        super().__init__(sql, dialect)
        self._first_line, self._depth = line, depth
        self._line_ends = [each.start() for each in re.finditer("\n", sql)]
        self._in_body = False

    def parts(self, *, body: bool) -> list[Part]:
        found: list[Part] = []
        self._in_body = body
        while self.at < len(self.tokens):
            start, depth = self.at, self._depth
            try:
                found += self._part()
            except _TooDeep:
                found.append(Statement(self._line(start), "", fault="it is nested too deeply"))
                self.at, self._depth, self._in_body = self.batch_end(start), depth, body
            self.at = max(self.at, start + 1)
        return found

    def _line(self, at: int) -> int:
        token = self.tokens[min(at, len(self.tokens) - 1)]
        return self._first_line + bisect_left(self._line_ends, token.start)

    def _until(self, closers: Collection[str] = _CLOSERS) -> tuple[Part, ...]:
        found: list[Part] = []
        outside, self._in_body = self._in_body, True
        while self.kind() is not Kind.BATCH and self.key() not in closers:
            start = self.at
            found += self._part()
            self.at = max(self.at, start + 1)
        self._in_body = outside
        return tuple(found)

    def _part(self) -> list[Part]:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise _TooDeep
        found = list(self._construct())
        self._depth -= 1
        return found

    def _construct(self) -> Iterator[Part]:
        start, key, after = self.at, self.key(), self.key(1)
        if self.kind() in (Kind.END, Kind.BATCH):
            return
        if key == LOGIC.upper():  # Between statements, it chooses among those that are all read.
            self.at += 1
        elif self.kind() is Kind.CLIENT:
            yield Statement(self._line(start), self.text(start, start + 1).rstrip("; \t\r"))
            self.at += 1
        elif key == "#VARIABLE_CONFLICT":
            self.at += 2
        elif key == "<<" or (after == ":" and (self.is_tsql or self.key(2) in _LABELLED)):
            self.at += 3 if key == "<<" else 2
        elif key == "BEGIN" and after not in (*_NO_BLOCK, *_NO_BLOCK_IN_SQLITE):
            yield from self._begin()
        elif key == "IF" and self.is_tsql:
            yield from self._if_in_tsql()
        elif key in ("IF", "CASE"):
            yield from self._branches()
        elif key in ("WHILE", "FOR", "FOREACH", "LOOP", "REPEAT"):
            yield self._loop()
        elif key == "DECLARE":
            yield from self._declare()
        elif key in ("CREATE", "ALTER") and (word := self._routine_word()):
            yield self._routine(word)
        elif (quoted := self._quoted_block()) is not None:
            yield from self._inside(quoted)
            self.at = self.statement_end()
        else:
            yield from self._simple(start, self.statement_end())

    def _begin(self) -> Iterator[Part]:
        is_handler = self.key(1) == "CATCH"
        self.at += 1
        self.skip("TRY", "CATCH", "ATOMIC")
        body = self._until(("END", "EXCEPTION"))
        yield from [Block(body)] if is_handler else body
        self.skip("EXCEPTION")
        while self.key() == "WHEN":
            self.at = self.find(("THEN",)) + 1
            yield Block(self._until(("END", "WHEN")))
        self._close()

    def _close(self) -> None:
        if self.skip("END"):
            self.skip(*(("TRY", "CATCH") if self.is_tsql else _CLOSED))
            if not self.is_tsql and self.kind() is Kind.WORD and self.key(1) in (";", ""):
                self.at += 1  # its label

    def _test(self, end: int) -> Statement:
        """The condition from here to `end`."""
        start, self.at = self.at, end
        return Statement(self._line(start), f"SELECT 1 WHERE {self.text(start, end)}")

    def _if_in_tsql(self) -> Iterator[Part]:
        self.at += 1
        tests = (self._test(self.condition_end()),)
        yield Block(tuple(self._part()), tests)
        self.at += self.key() == ";" and self.key(1) == "ELSE"
        if self.skip("ELSE"):
            yield Block(tuple(self._part()), tests)

    def _branches(self) -> Iterator[Part]:
        start, tests = self.at, list[Statement]()
        if self.key(self.find(("THEN",), self.at + 1) - self.at) != "THEN":
            yield from self._simple(start, self.statement_end())
            return
        if self.skip("CASE") and self.key() != "WHEN":
            tests.append(self._test(self.find(("WHEN",))))
        while self.skip("IF", "ELSIF", "ELSEIF", "WHEN"):
            tests.append(self._test(self.find(("THEN",))))
            self.skip("THEN")
            yield Block(self._until(), tuple(tests))
        if self.skip("ELSE"):
            yield Block(self._until(), tuple(tests))
        self._close()

    def _loop(self) -> Block:
        key, tests = self.key(), list[Statement]()
        self.at += 1
        if key == "WHILE" and self.is_tsql:
            test = self._test(self.condition_end())
            return Block(tuple(self._part()), (test,), loops=True)
        if key not in ("LOOP", "REPEAT"):
            is_while = key == "WHILE"
            tests += [self._test(self.find(("LOOP", "DO"))) if is_while else self._loop_variables()]
            self.skip("LOOP", "DO")
        body = self._until(("END", "UNTIL"))
        if self.skip("UNTIL"):
            tests.append(self._test(self.find(("END",))))
        self._close()
        return Block(body, tuple(tests), loops=True)

    def _loop_variables(self) -> Statement:
        start, rows = self.at, self.find(("IN", "AS"))
        names = tuple(self.text(a, a + 1) for a, _ in self.items(start, rows)) or ("_",)
        self.at = rows + (self.key(rows - self.at) in ("IN", "AS"))
        self.skip("REVERSE", "ARRAY")
        first, self.at = self.at, self.find(("LOOP", "DO"))
        sql = self.text(first, self.at)
        if self.at - first == 1:
            sql = f"FETCH {sql}"
        elif not re.match(r"[(\s]*(SELECT|WITH|EXECUTE|VALUES|UPDATE|INSERT|DELETE)\b", sql, re.I):
            sql = "SELECT " + re.sub(r"\.\.|\b(?:TO|BY)\b", " + ", sql, flags=re.IGNORECASE)
        return Statement(self._line(start), sql, names)

    def _declare(self) -> Iterator[Part]:
        self.at += 1
        if self.key(1) == "HANDLER":
            self.at = self.find(("SET", *_BODY_STARTS))
            yield Block(tuple(self._part()))
        elif self.dialect in ("tsql", "mysql", "bigquery", "spark", "databricks") or (
            not self._in_body and self.dialect not in ("snowflake", "oracle")
        ):
            start = self.at
            end = self.at = self.statement_end(start - 1)
            is_list = self.is_tsql and self.key(start - end).startswith("@")
            for first, last in self.items(start, end) if is_list else [(start, end)]:
                yield from self._declaration(first, last)
        else:
            yield from self._declarations()

    def _declarations(self) -> Iterator[Part]:
        while self.kind() is not Kind.BATCH and self.key() != "BEGIN":
            self.skip("DECLARE")
            start, self.at = self.at, self.find(("BEGIN",))
            yield from self._declaration(start, self.at)
            self.at += self.kind() in (Kind.END, Kind.CLIENT)

    def _declaration(self, start: int, end: int) -> Iterator[Statement]:
        if start >= end:
            return
        line, keys = self._line(start), [each.key for each in self.tokens[start:end]]
        if "CURSOR" in keys[:4] and (query := self.find(("FOR", "IS"), start, end)) < end:
            name = self.text(at := start + (keys[0] == "CURSOR"), at + 1)
            yield Statement(line, self.text(query + 1, end), (name,), is_cursor=True)
        elif "TABLE" in keys[1:3] and self.is_tsql:
            columns = self.text(start + keys.index("TABLE") + 1, end)
            yield Statement(line, f"CREATE TABLE {self.text(start, start + 1)} {columns}")
        else:
            value = self.find((":=", "=", "DEFAULT"), start, end)
            for first, _ in self.items(start, value):
                yield self._assignment(first, first + 1, value + 1, end)

    def _assignment(self, start: int, stop: int, value: int, end: int) -> Statement:
        names = (self.text(a, b).lstrip(":") for a, b in self.items(*self.unbracketed(start, stop)))
        into, sql = tuple(names), self.text(value, end) or "NULL"
        if len(into) > 1:
            sql = self.text(*self.unbracketed(value, end))
        if not re.match(r"(?i)SELECT\b|WITH\b|\(?\s*(EXECUTE|CALL)\b", sql):
            sql = f"SELECT {sql}"
        return Statement(self._line(start), sql, into)

    def _simple(self, start: int, end: int) -> Iterator[Part]:
        key, line, self.at = self.tokens[start].key, self._line(start), end
        name_end = self.name_end(start)
        follows = self.key(name_end - end) if name_end < end else ""
        if follows == ":=" or (follows == "=" and self._in_body):
            yield self._assignment(start, name_end, name_end + 1, end)
        elif key == "LET":
            yield from self._declaration(start + 1, end)
        elif key == "SET" and (assignments := list(self._settings(start + 1, end))):
            yield from assignments
        elif key == "OPEN" and (query := self.find(("FOR",), start, end)) < end:
            name = self.text(start + 1, start + 2)
            yield Statement(line, self.text(query + 1, end), (name,), is_cursor=True)
        else:
            yield self._with_into(start, end)

    def _settings(self, start: int, end: int) -> Iterator[Statement]:
        if self.dialect in ("postgres", "redshift") or (
            self.dialect in ("duckdb", None) and self.key(start - self.at) != "VARIABLE"
        ):
            return
        start += self.key(start - self.at) in ("VARIABLE", "VAR")
        for first, last in self.items(start, end):
            if (sign := self.find(("=", ":="), first, last)) < last:
                adds = self.tokens[sign - 1].key in ("+", "-", "*", "/")
                found = self._assignment(first, sign - adds, sign + 1, last)
                whole = f"SELECT {self.text(first, sign)} {self.text(sign + 1, last)}"
                if found.sql.upper().startswith("SELECT CURSOR"):
                    query = self.text(self.find(("FOR",), first, last) + 1, last)
                    found = replace(found, sql=query, is_cursor=True)
                yield replace(found, sql=whole) if adds else found

    def _with_into(self, start: int, end: int) -> Statement:
        """`SELECT … INTO a, b` sets variables in a routine, and elsewhere makes a table."""
        whole = Statement(self._line(start), self.text(start, self.without_rows(start, end)))
        verb = self.find(("SELECT", "FETCH", "RETURNING", "EXECUTE", "INSERT", "MERGE"), start, end)
        if verb < end and self.tokens[verb].key in ("INSERT", "MERGE"):
            verb = self.find(("RETURNING",), verb, end)
        if (into := self.find(("INTO",), verb, end)) == end:
            return whole
        at = into + 1 + (self.key(into + 1 - self.at) == "STRICT")
        word, names = self.key(at - self.at), []
        makes_a_table = not self._in_body or self.is_tsql or word in ("TEMP", "TEMPORARY", "TABLE")
        if word in ("OUTFILE", "DUMPFILE") or (makes_a_table and not word.startswith("@")):
            return whole
        while at < end:
            at += self.tokens[at].key == ":"
            names.append(self.text(at, at := self.name_end(at)))
            if self.key(at - self.at) != ",":
                break
            at += 1
        return replace(whole, sql=f"{self.text(start, into)} {self.text(at, end)}", into=(*names,))

    def _quoted_block(self) -> int | None:
        """Where the text of `DO $$ … $$` or `EXECUTE IMMEDIATE $$ … $$` is."""
        is_immediate = (self.key(), self.key(1)) == ("EXECUTE", "IMMEDIATE")
        if self.key() != "DO" and not is_immediate:
            return None
        ahead = 2 if is_immediate else 3 if self.key(1) == "LANGUAGE" else 1
        if self.kind(ahead) is not Kind.STRING:
            return None
        at = self.at + ahead
        is_whole = self.text(at, at + 1).startswith("$") and self.key(ahead + 1) in (";", "")
        return at if is_whole or not is_immediate else None

    def _inside(self, string: int) -> tuple[Part, ...]:
        text = unquoted(self.text(string, string + 1))
        inner = _Splitter(text, self.dialect, self._line(string), self._depth + 5)
        return tuple(inner.parts(body=True))

    def _routine_word(self) -> int | None:
        if self.key() == "ALTER" and not self.is_tsql:
            change = self.find(("MODIFY",)) - self.at
            return self.at + 1 if (self.key(1), self.key(change + 1)) == ("TASK", "AS") else None
        others = ("TABLE", "VIEW", "INDEX", "SCHEMA", "ROLE", "AS", "ON", "TYPE", "DATABASE")
        at = self.find((*_ROUTINES, *others), self.at, min(self.at + 14, len(self.tokens)))
        at += self.key(at - self.at + 1) in ("FUNCTION", "TRIGGER")  # TABLE FUNCTION, EVENT TRIGGER
        return at if self.key(at - self.at) in _ROUTINES else None

    def _routine(self, word: int) -> Routine:
        line, kind = self._line(self.at), self.tokens[word].key.lower()
        self.at = word + 1
        if self.skip("IF"):
            self.skip("NOT")
            self.skip("EXISTS")
        name = self.text(self.at, start := self.name_end(self.at))
        self.at = start
        on = self.find(("ON",)) + 1
        table = self.text(on, self.name_end(on)) if kind == "trigger" else ""
        if table and not self.is_tsql:  # The header has the words INSERT, UPDATE and DELETE.
            self.at = self.name_end(on)
        parameters, outputs = self._parameters()
        returns = self.find(("RETURNS", *_BODY_STARTS)) - self.at
        returned = self.key(returns + 1) if self.key(returns) == "RETURNS" else ""
        if returned == "TABLE" and self.key(returns + 2) == "(":
            self.at += returns + 2
            outputs = self._parameters()[0]
        marked = self.find(("LANGUAGE", *_BODY_STARTS)) - self.at
        has_language = self.key(marked) == "LANGUAGE" and not (table or self.is_tsql)
        language = self.text(self.at + marked + 1, self.at + marked + 2).strip("'\"").lower()
        if has_language and kind in ("function", "procedure") and "sql" not in language:
            self.at = self.find(())
            only_computes = kind == "function" and not language.startswith("pl")
            fault = Statement(line, "", fault=f"{name} is written in {language}, and not in SQL")
            return Routine(line, kind, name, () if only_computes else (fault,))
        before, after = tuple[Part, ...](), tuple[Part, ...]()
        if returned.startswith("@"):  # T-SQL returns a table variable
            self.at += returns + 1
            before = (*self._declaration(self.at, self.find(("AS", "WITH"))),)
            after = (Statement(line, f"SELECT * FROM {returned}"),)
        body = (*before, *self._body(kind), *after)
        return Routine(line, kind, name, body, parameters, outputs, table, returned == "TRIGGER")

    def _parameters(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """All of them, and those that are OUT."""
        if self.key() != "(":
            header = self.tokens[self.at : self.find(("AS",))] if self.is_tsql else []
            return tuple(each.key for each in header if each.key.startswith("@")), ()
        start, self.at = self.at + 1, self.find((")",), self.at + 1)
        modes = {first: self.tokens[first].key for first, _ in self.items(start, self.at)}
        places = ((at + (mode in _MODES), mode) for at, mode in modes.items())
        named = [(self.text(at, at + 1), mode) for at, mode in places]
        self.skip(")")
        return tuple(name for name, _ in named), tuple(n for n, mode in named if mode == "OUT")

    def _body(self, kind: str) -> tuple[Part, ...]:
        starts: tuple[str, ...] = ("AS", "IS", "DECLARE", *_BODY_STARTS)
        if self.is_tsql or kind in ("task", "pipe", "event"):
            starts = ("AS", "DO")
        elif kind == "trigger":
            starts = ("DECLARE", "SET", "EXECUTE", *_BODY_STARTS)
        self.at = self.find(starts)
        while self.key() == "AS" and self.key(-1) in ("EXECUTE", "EXEC"):
            self.at = self.find(starts, self.at + 1)
        introduced = self.skip("AS", "IS", "DO")
        if self.is_tsql:
            return self._until(())
        if introduced and self.kind() is Kind.STRING:
            string, self.at = self.at, self.find(())
            inside = self._inside(string)
            return tuple(map(_as_query, inside)) if len(inside) == 1 else inside
        outside, self._in_body = self._in_body, True
        body = [*self._declarations()] if self.dialect == "oracle" else []
        body += self._part() if self.key() == "DECLARE" else []
        body += self._part()
        self._in_body = outside
        return tuple(map(_as_query, body)) if (kind, len(body)) == ("function", 1) else (*body,)


def _as_query(part: Part) -> Part:
    """The body of a function may be only an expression."""
    if not isinstance(part, Statement) or _STATEMENT.match(part.sql):
        return part
    return replace(part, sql=f"SELECT {part.sql}")
