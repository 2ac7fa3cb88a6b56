"""Parses M, the language of Power Query.

>>> step = parse('Table.SelectRows(#"All orders", each [Order Date] > Start)')
>>> step.function.name, step.arguments[0].name, step.arguments[1].body.operands[0].name
('Table.SelectRows', 'All orders', 'Order Date')
"""

import re
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple, TypeVar

from msgspec import Struct

T = TypeVar("T")

_TOKEN = re.compile(
    r"(?:[\s\ufeff]+|//[^\r\n]*|/\*.*?(?:\*/|\Z))*+"
    r'(?:(?P<text>"(?:[^"]|"")*+")|(?P<quoted>#!?"(?:[^"]|"")*+")'
    r"|(?P<number>0[xX][0-9a-fA-F]+|(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][+-]?\d+)?)"
    r"|(?P<word>#?[^\W\d]\w*+(?:\.\w++)*+)|(?P<sign>=>|<=|>=|<>|\?\?|\.\.\.?|.)|(?P<end>\Z))",
    re.DOTALL,
)
_ESCAPE = re.compile(r"#\(((?:cr|lf|tab|#|[0-9a-fA-F]{4})(?:,(?:cr|lf|tab|#|[0-9a-fA-F]{4}))*)\)")
_ESCAPED = {"cr": "\r", "lf": "\n", "tab": "\t", "#": "#"}
_CONSTANTS = {"true": True, "false": False, "null": None}
_KEYWORDS = {"and", "or", "as", "is", "meta", "then", "else", "in", "otherwise", "catch"}
_BEFORE_BRACKETS = {*_KEYWORDS, "each", "if", "try", "not"}
_LEVELS = ("??", "or", "and", "is as", "= <>", "< > <= >=", "+ - &", "* /", "meta")
_PRECEDENCE = {sign: level for level, signs in enumerate(_LEVELS) for sign in signs.split()}
_MAX_DEPTH = 100


class Unparsable(Exception):
    """Its message says where, and quotes nothing, since a query may hold secrets."""

    steps: "dict[str, Expression]"  # those that come before the fault


class Expression(Struct, eq=False):
    pass


class Constant(Expression):
    value: str | float | bool | None


class Name(Expression):
    name: str


class Let(Expression):
    steps: dict[str, Expression]
    body: Expression


class Function(Expression):
    parameters: list[str]
    body: Expression
    text: str


class Call(Expression):
    function: Expression
    arguments: list[Expression]


class FieldOf(Expression):
    target: Expression
    name: str


class ItemOf(Expression):
    target: Expression
    key: Expression


class ListOf(Expression):
    items: list[Expression]


class RecordOf(Expression):
    fields: dict[str, Expression]


class Operation(Expression):
    """An operator, `if` or `try`. A run of one operator is one operation."""

    operator: str
    operands: list[Expression]


class Type(Expression):
    fields: list[str] = []
    name: str = ""


class _Token(NamedTuple):
    kind: str
    text: str
    start: int
    end: int


def parse(code: str) -> Expression:
    parser = _Parser(code)
    expression = parser.expression()
    if parser.next.kind != "end":
        raise parser.fault("the end of the query")
    return expression


def shown(code: str, is_plain: Callable[[str], bool]) -> str:
    """Code without comments. If it calls what is not plain, any text in it may be a secret."""
    tokens = list(_TOKEN.finditer(code))
    called = (a["word"] or a["quoted"] for a, b in pairwise(tokens) if b["sign"] == "(")
    hides = not all(not name or name in _BEFORE_BRACKETS or is_plain(name) for name in called)
    return "".join(
        " " * (each.start(kind) > each.start())
        + ('"…"' if hides and kind == "text" else each[kind])
        for each in tokens
        if (kind := each.lastgroup)
    ).strip()


def _unquoted(text: str) -> str:
    def unescaped(match: re.Match[str]) -> str:
        return "".join(_ESCAPED.get(each) or chr(int(each, 16)) for each in match[1].split(","))

    plain = _ESCAPE.sub(unescaped, text.lstrip("#!")[1:-1].replace('""', '"'))
    return plain.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


class _Parser:
    def __init__(self, code: str) -> None:
        self._code = code
        self._tokens = [
            _Token(kind, each[kind], *each.span(kind))
            for each in _TOKEN.finditer(code)
            if (kind := each.lastgroup)
        ]
        self._at = self._depth = 0
        self._steps: dict[str, Expression] = {}

    @property
    def next(self) -> _Token:
        return self._tokens[self._at]

    def fault(self, expected: str) -> Unparsable:
        line = self._code.count("\n", 0, self.next.start) + 1
        fault = Unparsable(f"expected {expected} in its line {line}")
        fault.steps = self._steps
        return fault

    def expression(self, level: int = 0) -> Expression:
        left = self._nested(self._unary)
        while (found := _PRECEDENCE.get(operator := self.next.text, -1)) >= level:
            self._at += 1
            right = self._type() if operator in ("is", "as") else self.expression(found + 1)
            if isinstance(left, Operation) and left.operator == operator:
                left.operands.append(right)
            elif operator not in ("meta", "as"):
                left = Operation(operator, [left, right])
        return left

    def _nested(self, read: Callable[[], Expression]) -> Expression:
        if self._depth == _MAX_DEPTH:
            raise self.fault(f"at most {_MAX_DEPTH} levels of nesting")
        self._depth += 1
        expression = read()
        self._depth -= 1
        return expression

    def _take(self, text: str) -> bool:
        found = self.next.text == text
        self._at += found
        return found

    def _expect(self, text: str) -> None:
        if not self._take(text):
            raise self.fault(f"'{text}'")

    def _until(self, end: str, read: Callable[[], T]) -> list[T]:
        items: list[T] = []
        while not self._take(end):
            if items and not self._take(","):
                raise self.fault(f"',' or '{end}'")
            items.append(read())
        return items

    def _unary(self) -> Expression:
        start, word = self.next.start, self.next.text
        if word in ("+", "-", "not", "error"):
            self._at += 1
            return Operation(f"unary {word}", [self._nested(self._unary)])
        if self._take("let"):
            return Let(dict(self._until("in", self._step)), self.expression())
        if self._take("each"):
            return self._function(["_"], start)
        if self._take("type"):
            return self._type()
        if word == "if":
            return self._conditional()
        if self._take("try"):
            tried = [self.expression()]
            if self._take("otherwise") or self._take("catch"):
                tried.append(self.expression())
            return Operation("try", tried)
        if word == "(" and (parameters := self._parameters()) is not None:
            return self._function(parameters, start)
        return self._accessed(self._primary())

    def _conditional(self) -> Expression:
        """Its operands are each condition and its result, and last what is otherwise."""
        operands = []
        while self._take("if"):
            operands.append(self.expression())
            self._expect("then")
            operands.append(self.expression())
            self._expect("else")
        return Operation("if", [*operands, self.expression()])

    def _function(self, parameters: list[str], start: int) -> Function:
        body = self.expression()
        return Function(parameters, body, self._code[start : self._tokens[self._at - 1].end])

    def _parameters(self) -> list[str] | None:
        """None, with nothing taken, if the bracket does not start a function."""
        start, names = self._at, []
        self._at += 1
        while self.next.kind in ("word", "quoted") and self.next.text not in _KEYWORDS:
            self._take("optional")
            names.append(self._name())
            self._declared_type()
            if not self._take(","):
                break
        if self._take(")"):
            self._declared_type()
            if self._take("=>"):
                return names
        self._at = start
        return None

    def _declared_type(self) -> None:
        if self._take("as"):
            self._take("nullable")
            self._at += self.next.kind == "word"

    def _primary(self) -> Expression:
        token = self.next
        if token.kind == "text":
            self._at += 1
            return Constant(_unquoted(token.text))
        if token.kind == "number":
            self._at += 1
            return Constant(
                float.fromhex(token.text[:99]) if "x" in token.text.lower() else float(token.text)
            )
        if token.text in _CONSTANTS or token.text == "...":
            self._at += 1
            return Constant(_CONSTANTS.get(token.text))
        if self._take("("):
            inner = self.expression()
            self._expect(")")
            return inner
        if self._take("{"):
            return ListOf(self._until("}", self._item))
        if token.text == "[":
            if not self._starts_record():
                return Name("_")
            self._at += 1
            return RecordOf(dict(self._until("]", self._field)))
        self._take("@")
        return Name(self._name())

    def _accessed(self, target: Expression) -> Expression:
        while True:
            if self._take("("):
                target = Call(target, self._until(")", self.expression))
            elif self._take("{"):
                target = ItemOf(target, self.expression())
                self._expect("}")
            elif not self._take("["):
                return target
            elif self.next.text == "[":
                names: list[Expression] = [*map(Constant, self._until("]", self._bracketed))]
                target = Call(Name("Table.SelectColumns"), [target, ListOf(names)])
            else:
                target = FieldOf(target, self._field_name())
                self._expect("]")
            self._take("?")

    def _starts_record(self) -> bool:
        at = self._at + 1
        while self._tokens[at].text not in ("=", "]", "[", ""):
            at += 1
        return self._tokens[at].text == "=" or (self._tokens[at].text == "]" and at == self._at + 1)

    def _item(self) -> Expression:
        first = self.expression()
        return Operation("..", [first, self.expression()]) if self._take("..") else first

    def _step(self) -> tuple[str, Expression]:
        name = self._name()
        self._expect("=")
        self._steps[name] = self.expression()
        return name, self._steps[name]

    def _field(self) -> tuple[str, Expression]:
        name = self._field_name()
        self._expect("=")
        return name, self.expression()

    def _bracketed(self) -> str:
        self._expect("[")
        name = self._field_name()
        self._expect("]")
        return name

    def _name(self) -> str:
        token = self.next
        if token.kind not in ("word", "quoted") or token.text in _KEYWORDS:
            raise self.fault("a name or a value")
        self._at += 1
        return _unquoted(token.text) if token.kind == "quoted" else token.text

    def _field_name(self) -> str:
        """It may have spaces, digits and keywords, without quotes."""
        first = self.next
        if first.kind == "quoted":
            return self._name()
        while self.next.text not in ("=", "]", "[", ",", "") and self.next.kind != "text":
            self._at += 1
        if self.next is first:
            raise self.fault("a field's name")
        return self._code[first.start : self._tokens[self._at - 1].end]

    def _type(self) -> Expression:
        return self._nested(self._bare_type)

    def _bare_type(self) -> Expression:
        self._take("nullable")
        name = self.next.text
        if self.next.text == "table" and self._tokens[self._at + 1].text in ("[", "("):
            self._at += 1
        if self._take("["):
            return Type(list(filter(None, self._until("]", self._field_type))))
        if self._take("{"):
            self._until("}", self._type)
        elif self._take("function"):
            if self._take("("):
                self._until(")", self._parameter_type)
                self._expect("as")
                self._type()
        elif not self._take("type"):
            self._accessed(self._primary())
        return Type(name=name)

    def _field_type(self) -> str:
        if self._take("..."):
            return ""
        self._take("optional")
        name = self._field_name()
        if self._take("="):
            self._type()
        return name

    def _parameter_type(self) -> None:
        self._take("optional")
        self._name()
        self._expect("as")
        self._type()
