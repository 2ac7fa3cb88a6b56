"""Parses DAX. Operators have no bearing on lineage, so an expression is just its terms in a row.

>>> parse('SUM(Sales[Net]) * DATATABLE("Rate", DOUBLE, {{0.2}})  -- as agreed').shown
'SUM(Sales[Net]) * DATATABLE("Rate", DOUBLE, {…})'
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from msgspec import Struct

_TOKEN = re.compile(
    r"\s*+(?:(?P<comment>(?://|--)[^\r\n]*|/\*.*?(?:\*/|\Z))"
    r'|(?P<text>(?:dt)?"(?:[^"]|"")*+")|(?P<number>\d+\.?\d*(?:e[+-]?\d+)?|\.\d+)'
    r"|(?P<table>'(?:[^']|'')*+')|(?P<field>\[(?:[^\]]|\]\])*+\])"
    r"|(?P<word>[^\W\d]\w*+(?:\.\w++)*+)|(?P<open>[\"'\[].*)|(?P<sign>=>|.)|(?P<end>\Z))",
    re.DOTALL | re.IGNORECASE,
)
_MAX_DEPTH = 100
_ENDS = (",", ";", ")", "}", "RETURN", "")


class Unparsable(Exception):
    pass


class Literal(Struct):
    text: str | None  # None unless it is a string


class Operator(Struct):
    sign: str


class Word(Struct):
    """A table, a variable or a keyword."""

    name: str
    is_quoted: bool = False


class Reference(Struct):
    """A column or a measure. `part` is a column of its date table, as in `T[Ordered].[Year]`."""

    table: str | None
    name: str
    part: str | None = None


class Call(Struct):
    """Brackets are a call of the function `(`, and braces of `{`."""

    function: str
    arguments: "list[Terms]"


class Variables(Struct):
    values: "list[tuple[str, Terms]]"
    result: "Terms"


Term = Literal | Operator | Word | Reference | Call | Variables
Terms = list[Term]


class Formula(NamedTuple):
    terms: Terms
    shown: str  # without comments and embedded rows
    texts: frozenset[str]
    parameters: list[str]


class _Token(NamedTuple):
    kind: str
    text: str
    start: int
    end: int


def parse(code: str, *, is_function: bool = False) -> Formula:
    parser = _Parser(code)
    parameters = parser.parameters() if is_function else []
    terms = parser.terms()
    if parser.next.kind != "end":
        raise parser.fault("the end of the formula")
    return Formula(terms, parser.shown(), frozenset(parser.texts), parameters)


def references(code: str) -> Iterator[Reference]:
    """Those of a formula that cannot be parsed."""
    for before, each in pairwise([None, *_TOKEN.finditer(code)]):
        if each and each["field"]:
            adjacent = before if each[0] == each["field"] else None
            table = adjacent and (
                adjacent["word"] or (adjacent["table"] and _unquoted(adjacent["table"]))
            )
            yield Reference(table or None, _unquoted(each["field"]))


def _unquoted(text: str) -> str:
    return text[1:-1].replace(text[-1] * 2, text[-1])


class _Parser:
    def __init__(self, code: str) -> None:
        self._code = code
        tokens = [
            _Token(kind, each[kind], *each.span(kind))
            for each in _TOKEN.finditer(code)
            if (kind := each.lastgroup)
        ]
        self._tokens = [each for each in tokens if each.kind != "comment"]
        self._hidden = [(each.start, each.end, "") for each in tokens if each.kind == "comment"]
        self._at = self._depth = 0
        self._in_rows = False
        self._references = 0
        self.texts: set[str] = set()

    @property
    def next(self) -> _Token:
        return self._tokens[self._at]

    def fault(self, expected: str) -> Unparsable:
        line = self._code.count("\n", 0, self.next.start) + 1
        return Unparsable(f"expected {expected} in its line {line}")

    def shown(self) -> str:
        parts, at = [], 0
        for start, end, stand_in in sorted(self._hidden):
            if start >= at:
                parts += [self._code[at:start], stand_in]
                at = end
        return "".join([*parts, self._code[at:]]).strip()

    def parameters(self) -> list[str]:
        """Of a function, as in `(amount : NUMERIC, rate) =>`."""
        names = []
        while not self._take("=>"):
            if self.next.kind == "end":
                raise self.fault("'=>'")
            if self.next.kind == "word" and self._tokens[self._at - 1].text in ("(", ","):
                names.append(self.next.text)
            self._at += 1
        return names

    def terms(self) -> Terms:
        if self._depth == _MAX_DEPTH:
            raise self.fault(f"at most {_MAX_DEPTH} levels of nesting")
        self._depth += 1
        terms: Terms = []
        while (word := self.next.text.upper()) not in _ENDS:
            if word == "VAR" and terms and not isinstance(terms[-1], Operator):
                break
            terms.append(self._variables() if word == "VAR" else self._term())
        self._depth -= 1
        return terms

    def _take(self, text: str) -> bool:
        found = self.next.text.upper() == text
        self._at += found
        return found

    def _variables(self) -> Variables:
        values = []
        while self._take("VAR"):
            name = self.next
            if name.kind != "word" or self._tokens[self._at + 1].text != "=":
                raise self.fault("a variable's name and '='")
            self._at += 2
            values.append((name.text, self.terms()))
        if not self._take("RETURN"):
            raise self.fault("RETURN")
        return Variables(values, self.terms())

    def _term(self) -> Term:
        token = self.next
        if token.kind == "open":
            raise self.fault("a closing quote or bracket")
        self._at += 1
        if token.kind in ("text", "number"):
            if self._in_rows:
                self._hidden.append((token.start, token.end, "…"))
            text = _unquoted(token.text) if token.text[0] == '"' else None
            self.texts.add(text or "")
            return Literal(text)
        if token.kind == "field":
            return self._reference(None, token)
        if token.text == "{":
            return self._rows(token)
        if token.text == "(":
            return Call("(", self._arguments(")"))
        if token.kind == "sign" or token.text.upper() == "IN":
            return Operator(token.text)
        name = _unquoted(token.text) if token.kind == "table" else token.text
        if token.kind == "word" and self._take("("):
            return Call(name.upper(), self._arguments(")", is_row=name.upper() == "ROW"))
        if self.next.kind == "field" and token.text.upper() != "NOT":
            self._at += 1
            return self._reference(name, self._tokens[self._at - 1])
        return Word(name, token.kind == "table")

    def _reference(self, table: str | None, field: _Token) -> Reference:
        self._references += 1
        part = None
        if self.next.text == "." and self._tokens[self._at + 1].kind == "field":
            part = _unquoted(self._tokens[self._at + 1].text)
            self._at += 2
        return Reference(table, _unquoted(field.text), part)

    def _rows(self, brace: _Token) -> Call:
        """The list after IN is logic. Any other is data."""
        is_data = self._tokens[self._at - 2].text.upper() != "IN"
        outer, references = self._in_rows, self._references
        self._in_rows = outer or is_data
        rows = Call("{", self._arguments("}"))
        self._in_rows = outer
        if is_data and references == self._references:
            self._hidden.append((brace.start, self._tokens[self._at - 1].end, "{…}"))
        return rows

    def _arguments(self, end: str, *, is_row: bool = False) -> list[Terms]:
        arguments: list[Terms] = []
        outer = self._in_rows
        while not self._take(end):
            if arguments and not (self._take(",") or self._take(";")):
                raise self.fault(f"',' or '{end}'")
            self._in_rows = outer or (is_row and len(arguments) % 2 == 1)
            arguments.append(self.terms())
        self._in_rows = outer
        return arguments
