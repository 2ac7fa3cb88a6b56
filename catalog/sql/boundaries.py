"""A position among a script's tokens, and where the names, lists and statements from it end."""

from collections.abc import Collection, Iterator

from catalog.sql.lexer import Kind, tokens_of

_ENDS = (Kind.END, Kind.BATCH, Kind.CLIENT)
_MANY_VALUES = 500  # tokens
_WRITES = {"INSERT", "UPDATE", "DELETE", "MERGE"}
# T-SQL needs no semicolons: a statement ends where one of these starts another.
_STARTS = _WRITES | {
    *("SELECT", "WITH", "SET", "DECLARE", "IF", "ELSE", "WHILE", "BEGIN", "END", "PRINT", "USE"),
    *("EXEC", "EXECUTE", "CREATE", "ALTER", "DROP", "TRUNCATE", "RETURN", "BULK", "OPEN", "FETCH"),
    *("CLOSE", "DEALLOCATE", "COMMIT", "ROLLBACK", "RAISERROR", "THROW", "GRANT", "REVOKE", "DENY"),
    *("BREAK", "CONTINUE", "GOTO", "WAITFOR", "DBCC"),
}
_NEVER_LAST = {
    *("UNION", "ALL", "EXCEPT", "INTERSECT", "AS", "FOR", "THEN", "BULK", ",", "ROWS", "ROW"),
    *("GRANT", "REVOKE", "DENY", "WITH", "OR", "INNER", "LEFT", "RIGHT", "OUTER"),
}


class Tokens:
    def __init__(self, sql: str, dialect: str | None) -> None:
        self.sql, self.dialect, self.is_tsql = sql, dialect, dialect == "tsql"
        self.tokens = list(tokens_of(sql, dialect))
        self.at = 0

    def key(self, ahead: int = 0) -> str:
        at = self.at + ahead
        return self.tokens[at].key if 0 <= at < len(self.tokens) else ""

    def kind(self, ahead: int = 0) -> Kind:
        at = self.at + ahead
        return self.tokens[at].kind if at < len(self.tokens) else Kind.BATCH

    def skip(self, *keys: str) -> bool:
        found = self.key() in keys
        self.at += found
        return found

    def text(self, start: int, end: int, *, strings: bool = True) -> str:
        """Of these tokens, on the same lines, with no comments."""
        pieces, sql, last = [], self.sql, None
        for token in self.tokens[start:end]:
            if last is not None and token.start > last:
                pieces.append("\n" * sql.count("\n", last, token.start) or " ")
            last = token.end
            if strings or token.kind is not Kind.STRING:
                pieces.append(sql[token.start : last])
        return "".join(pieces)

    def find(self, keys: Collection[str], start: int | None = None, end: int | None = None) -> int:
        """The first of the keys that is in no bracket or CASE, or else the statement's end."""
        end = len(self.tokens) if end is None else end
        return next((at for at in self._outermost(start, end) if self._stops(at, keys)), end)

    def items(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        """The spans between commas."""
        while start < end:
            comma = self.find((",",), start, end)
            if comma > start:
                yield start, comma
            start = comma + 1

    def unbracketed(self, start: int, end: int) -> tuple[int, int]:
        opens = start < end and self.tokens[start].key == "("
        is_whole = opens and self.find((")",), start + 1, end) == end - 1
        return (start + 1, end - 1) if is_whole else (start, end)

    def name_end(self, start: int) -> int:
        at = start + 1
        while self.key(at - self.at) == ".":
            at += 1 if self.key(at + 1 - self.at) == "." else 2
        return min(at, len(self.tokens))

    def batch_end(self, start: int) -> int:
        ends = (at for at in range(start, len(self.tokens)) if self.tokens[at].kind is Kind.BATCH)
        return next(ends, len(self.tokens))

    def without_rows(self, start: int, end: int) -> int:
        """Where an INSERT of a great many constants may be cut, as its other rows say no more."""
        if end - start < _MANY_VALUES or self.tokens[start].key != "INSERT":
            return end
        second = self.find((",",), self.find(("VALUES",), start, end), end)
        words = {each.key for each in self.tokens[second:end] if each.kind is Kind.WORD}
        constants = ("NULL", "TRUE", "FALSE", "DEFAULT")
        return second if all(each[0].isdigit() or each in constants for each in words) else end

    def condition_end(self) -> int:
        """Of T-SQL's IF or WHILE. `IF UPDATE(price)` is a trigger's test."""
        at = self.find(_STARTS)
        while (self.key(at - self.at), self.key(at + 1 - self.at)) == ("UPDATE", "("):
            at = self.find(_STARTS, at + 1)
        return at

    def statement_end(self, start: int | None = None) -> int:
        start = self.at if start is None else start
        if not self.is_tsql:
            return self.find((), start + 1)
        first = self.tokens[start].key
        expected = _expected_after(first)
        for at in self._outermost(start + (first != "("), len(self.tokens)):
            key, before = self.tokens[at].key, self.tokens[at - 1].key
            if self.tokens[at].kind in _ENDS:
                return at
            if key == "VALUES":
                expected = set()
            if at == start or key not in _STARTS:
                continue
            if key in expected or before in _NEVER_LAST or self._continues(first, at):
                expected = _expected_after(key) if key != "IF" else expected
                first = key if first == "WITH" and key in _WRITES else first
            else:
                return at
        return len(self.tokens)

    def _continues(self, first: str, at: int) -> bool:
        before, key, after, later = (self.key(at + n - self.at) for n in (-1, 0, 1, 2))
        if key == "WITH":  # A hint or an option, unless it names a CTE.
            return after == "(" or later not in ("AS", "(") or after in ("EXECUTE", "EXEC")
        if key == "IF":
            return first in ("DROP", "ALTER") and after == "EXISTS" and later != "("
        if first == "ALTER" and key in ("ALTER", "DROP", "SET", "ROLLBACK"):
            return after not in ("TABLE", "VIEW", "PROCEDURE", "PROC") and after[:1] != "@"
        return first == "ALTER" and before == "ON"

    def _stops(self, at: int, keys: Collection[str]) -> bool:
        return self.tokens[at].key in keys or self.tokens[at].kind in _ENDS

    def _outermost(self, start: int | None, end: int) -> Iterator[int]:
        """A statement's end is outermost wherever it is, so an open bracket hides no others."""
        brackets = cases = 0
        for at in range(self.at if start is None else start, end):
            kind, key, _, _ = self.tokens[at]
            if kind in _ENDS or not (brackets or cases):
                yield at
            if key in ("(", "["):
                brackets += 1
            elif key in (")", "]"):
                brackets = max(brackets - 1, 0)
            elif not brackets and key in ("CASE", "END"):
                cases = cases + 1 if key == "CASE" else max(cases - 1, 0)


def _expected_after(verb: str) -> set[str]:
    """The words that go on with a statement, though they could start one."""
    return {
        "WITH": {"SELECT", *_WRITES},
        "INSERT": {"SELECT", "EXEC", "EXECUTE"},
        "UPDATE": {"SET"},
    }.get(verb, set())
