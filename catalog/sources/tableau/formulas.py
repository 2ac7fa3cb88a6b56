"""The fields that a calculation names, and what it does with each."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from catalog.sources.tableau.names import DOTTED, parts
from catalog.sql.relation import Derivation, Reveals

_SKIPPED = r"""//[^\r\n]*+|/\*.*?(?:\*/|\Z)|"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|\#[-\d :/.]++\#"""
_TOKEN = re.compile(
    rf"{_SKIPPED}|(?P<field>{DOTTED})|(?P<word>\w++)(?P<call>\s*+\()?|(?P<mark>[(){{}}:])|\[[^\]]*+",
    re.DOTALL,
)
_AGGREGATE = re.compile(
    r"SUM|AVG|MIN|MAX|MEDIAN|ATTR|COUNTD?|STDEVP?|VARP?|PERCENTILE|CORR|COVARP?|COLLECT|TOTAL"
    r"|(?:WINDOW|RUNNING)_\w+"
)
_CONCEALING = {"COUNT", "COUNTD", "ISNULL"}
_LEVELS = {"FIXED", "INCLUDE", "EXCLUDE"}
_KEYWORDS = {*"IF THEN ELSE ELSEIF END CASE WHEN AND OR NOT IN NULL TRUE FALSE".split()}  # noqa: SIM905


class Mention(NamedTuple):
    path: list[str]  # the field, after its data source if that is given
    how: Derivation
    reveals: Reveals
    bare: bool  # without brackets, so it is a field only if there is one of that name


def mentions(formula: str) -> Iterator[Mention]:
    """Each field, outside of comments and strings.

    >>> [(e.path[0], e.how.value) for e in mentions("{FIXED [City]: SUM([Sales])} // [Old]")]
    [('City', 'groups'), ('Sales', 'aggregated')]
    """
    stack = [(Derivation.COMPUTED, Reveals.VALUE)]
    for token in _TOKEN.finditer(formula):
        word, (how, reveals) = (token["word"] or "").upper(), stack[-1]
        if token["field"]:
            yield Mention(parts(token["field"]), how, reveals, bare=False)
        elif word in _LEVELS:
            stack += [(Derivation.GROUPS, Reveals.VALUE)] * (2 if token["call"] else 1)
        elif token["call"] or token["mark"] in ("(", "{"):
            if how.gives_value and _AGGREGATE.fullmatch(word):
                how = Derivation.AGGREGATED
            stack.append((how, Reveals.NOTHING if word in _CONCEALING else reveals))
        elif token["mark"] and len(stack) > 1:
            stack.pop()
        elif word and word not in _KEYWORDS and not word[0].isdigit():
            yield Mention([token["word"]], how, reveals, bare=True)


def has_raw_sql(formula: str) -> bool:
    return "RAWSQL" in formula.upper() and any(
        token["call"] and token["word"].upper().startswith("RAWSQL")
        for token in _TOKEN.finditer(formula)
    )


def as_shown(formula: str, caption: Callable[[list[str]], str]) -> str:
    """With the names that Tableau's editor shows in place of the internal ones."""

    def shown(token: re.Match[str]) -> str:
        name = token["field"] and caption(parts(token["field"]))
        return f"[{name.replace(']', ']]')}]" if name else token[0]

    return _TOKEN.sub(shown, formula).replace("\r\n", "\n")
