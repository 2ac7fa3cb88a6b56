"""Fingerprints of logic: equal for SQL that differs only in layout, comments and keyword case.

>>> fingerprint_sql("select (a) b -- c", None) == fingerprint_sql("SELECT a AS b", None)
True
"""

import ast
import warnings
from collections.abc import Collection
from functools import lru_cache

from sqlglot import TokenType, exp
from sqlglot.dialects.dialect import Dialect, NormalizationStrategy

from catalog.sql.parse import dialect_named, guarded, parse
from catalog.sql.relation import Untraceable, digest

_KEYWORDS = (exp.Var, exp.Anonymous, exp.AnonymousAggFunc)  # whose own text has no letter case
_NOISE = ("INNER", "OUTER")


def fingerprint(tree: exp.Expr, dialect: Dialect, without: Collection[str] = ()) -> str:
    """Of the tree and not of SQL written from it, which leaves out what a dialect lacks.

    `without` names clauses of the root to leave out.
    """
    return digest(*_words(tree, dialect, without))


@lru_cache(maxsize=4096)
def fingerprint_sql(sql: str, dialect: str | None) -> str:
    """Of any text: what cannot be parsed is compared by its tokens, or else by its words."""
    try:
        statements = parse(sql, dialect)
        if not any(isinstance(each, exp.Command) for each in statements):
            return digest(*(fingerprint(each, dialect_named(dialect)) for each in statements))
    except Untraceable:
        pass
    try:
        with guarded():
            tokens = dialect_named(dialect).tokenize(sql)
    except Untraceable:
        return digest(*sql.split())
    words = (sql[each.start : each.end + 1] for each in tokens)
    quoted = (each.token_type is TokenType.IDENTIFIER for each in tokens)
    return digest(
        *(
            w if q or "'" in w or '"' in w or "$" in w else w.upper()
            for w, q in zip(words, quoted, strict=True)
        )
    )


def fingerprint_python(code: str) -> str:
    try:
        with warnings.catch_warnings(action="ignore"):
            return digest(ast.unparse(ast.parse(code)))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return digest(code)


def _words(tree: exp.Expr, dialect: Dialect, without: Collection[str]) -> list[str]:
    words = []
    pending: list[exp.Expr | str] = [tree]  # no recursion: `a OR b OR …` nests very deeply
    while pending:
        node = pending.pop()
        if isinstance(node, str):
            words.append(node)
        elif type(node) is exp.Identifier:
            words.append(f"name {_normalized(node, dialect)}")
        elif type(node) is exp.Paren:  # The shape of the tree already says what it groups.
            pending.append(node.this)
        else:
            words.append(node.key)
            if node._meta:  # What the parser reads as one function, or one format, may be two.
                written = node.meta.get("name", "").upper(), *node.meta.get("strings", ())
                words += filter(None, written)
            pending.append(")")
            for key in sorted(node.args):
                if not (value := node.args[key]) or (node is tree and key in without):
                    continue
                pending += (value, key) if isinstance(value, exp.Expr) else _other(node, key, value)
    return words


def _other(node: exp.Expr, key: str, value: object) -> list[exp.Expr | str]:
    """An argument that is a list, a word or a literal's text."""
    if isinstance(value, list):
        return [*(each if isinstance(each, exp.Expr) else repr(each) for each in value), key]
    if key == "this" and not isinstance(node, _KEYWORDS):
        return [repr(value), key]
    word = str(value).upper()
    return [] if isinstance(node, exp.Join) and word in _NOISE else [word, key]


def _normalized(name: exp.Identifier, dialect: Dialect) -> str:
    text = str(name.this)
    match dialect.normalization_strategy:
        case NormalizationStrategy.CASE_SENSITIVE:
            return text
        case NormalizationStrategy.LOWERCASE if name.quoted:
            return text
        case NormalizationStrategy.UPPERCASE:
            return text if name.quoted else text.upper()
    return text.lower()
