"""Finds the SQL in a Python cell's strings, without running it."""

import ast
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass

from catalog.model.ids import fold

HOLE = "__hole__"  # stands for whatever the code puts into a string as it runs

_QUERY = re.compile(
    r"(\s|\(|--[^\n]*\n)*"
    r"(select\b.*\bfrom\b|with\b.*\bas\s*\(|create\b.*\bselect\b|(from|summarize|pivot)\s+\S+\.\S)",
    re.IGNORECASE | re.DOTALL,
)
_MAGIC = re.compile(r"^([ \t]*)[%!](?:sql\s+(.*)|[a-zA-Z%].*)$", re.MULTILINE)
_FORMAT_FIELD = re.compile(r"\{\w*\}|%(\(\w+\))?s\b")


@dataclass(frozen=True)
class PythonCell:
    queries: tuple[str, ...] = ()
    variables: frozenset[str] = frozenset()  # DuckDB reads a data frame by its variable's name


def read_python(code: str) -> PythonCell:
    if code.lstrip().startswith("%%sql"):
        return PythonCell((code.lstrip().partition("\n")[2],))
    code = _MAGIC.sub(lambda magic: magic[1] + repr(magic[2] or ""), code)
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(code)
        queries = tuple(_queries(tree))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return PythonCell()
    names = (node for node in ast.walk(tree) if isinstance(node, ast.Name))
    return PythonCell(queries, frozenset(fold(n.id) for n in names if isinstance(n.ctx, ast.Store)))


def _queries(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.Call(ast.Attribute(attr="table"), [ast.Constant(str(name))]):
            yield f"SELECT * FROM {name}"
        case ast.Constant() | ast.JoinedStr() | ast.BinOp() if _QUERY.match(text := _text(node)):
            yield _FORMAT_FIELD.sub(HOLE, text).encode(errors="replace").decode()
        case _:
            for child in ast.iter_child_nodes(node):
                yield from _queries(child)


def _text(node: ast.AST) -> str:
    match node:
        case ast.Constant(str(text)):
            return text
        case ast.JoinedStr(parts):
            return "".join(map(_text, parts))
        case ast.BinOp(left, ast.Add(), right):
            return _text(left) + _text(right)
    return HOLE
