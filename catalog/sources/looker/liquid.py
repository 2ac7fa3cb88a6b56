"""The SQL that a Liquid template may give. The template is never run."""

import re
from collections.abc import Callable, Iterator
from itertools import product
from math import prod
from typing import NamedTuple

UNKNOWN = "liquid_output"  # a name that stands for text which is known only when a query runs
BRANCHES = "Liquid chooses this SQL when a query runs"
DYNAMIC = "Liquid, or a constant with no value, writes a name into this SQL"

_MOST = 32  # combinations of branches
_DEEPEST = 50
_TAG = re.compile(r"\{%-?\s*+(\w*+)((?:[^%]|%(?!\}))*+)(?:%\})?|\{\{((?:[^}]|\}(?!\}))*+)(?:\}\})?")
_COMPARISON = re.compile(r"""(["'])([^"']*)\1\s*(==|!=)\s*(["'])([^"']*)\4""")
_FIELD_VARIABLE = re.compile(r"([\w.]+)\._(?:parameter_value|sql)\b")
_QUOTED = re.compile(r"--[^\n]*+|'(?:[^'\\]|\\.)*+'")
_SILENT = {"assign", "endraw", "raw", "endfor", "break", "continue", "increment"}

# For a field's name: the texts that it may put in SQL, or None if it may be any.
Choices = Callable[[str], list[str] | None]


class Renderings(NamedTuple):
    texts: list[str]
    is_every: bool = True  # False: each branch is in some text, but not with each of the others

    def is_dynamic(self) -> bool:
        """Within a string, unknown text is only a value."""
        return any(UNKNOWN in _QUOTED.sub("", each) for each in self.texts if UNKNOWN in each)


def render(template: str, choices: Choices) -> Renderings:
    """Filters' values become references to their fields.

    >>> render("{% if a._in_query %}x{% else %}y{% endif %} > {% date_start d %}", {}.get).texts
    ['x > ${d}', 'y > ${d}']
    """
    if "{%" not in template and "{{" not in template:
        return Renderings([template])
    renderer = _Renderer(template, choices)
    texts: list[str] = []
    while not texts or renderer.end[0]:  # after an `endif` that has no `if`
        texts = renderer.joined([texts or [""], renderer.until_end(0)])
    return Renderings(texts, renderer.is_every)


class _Renderer:
    def __init__(self, template: str, choices: Choices) -> None:
        self._pieces, self._choices = _pieces(template), choices
        self.end, self.is_every = ("", ""), True

    def until_end(self, depth: int) -> list[str]:
        """Up to the tag that ends a branch, which is left in `end`."""
        parts: list[list[str]] = []
        for tag, text in self._pieces:
            if tag in ("elsif", "else", "when", "endif", "endunless", "endcase"):
                self.end = tag, text
                return self.joined(parts)
            if tag in ("if", "unless", "case") and depth < _DEEPEST:
                parts.append(self._branches(tag, text, depth + 1))
            elif tag in ("comment", "capture"):
                any(each == f"end{tag}" for each, _ in self._pieces)
            else:
                parts.append(self._output(tag, text))
        self.end = "", ""
        return self.joined(parts)

    def joined(self, parts: list[list[str]]) -> list[str]:
        if prod(map(len, parts)) <= _MOST:
            return list(dict.fromkeys(map("".join, product(*parts))))
        self.is_every = False
        longest = range(max(map(len, parts)))
        return ["".join(each[n % len(each)] for each in parts) for n in longest]

    def _branches(self, tag: str, condition: str, depth: int) -> list[str]:
        texts, is_settled = [], False
        while tag and not tag.startswith("end"):
            holds = _holds(tag, condition)
            found = self.until_end(depth)
            if not is_settled and holds is not False:
                texts += found
            is_settled = is_settled or holds is True
            tag, condition = self.end
        return list(dict.fromkeys(texts if is_settled else [*texts, ""]))

    def _output(self, tag: str, text: str) -> list[str]:
        if tag == "text":
            return [text]
        if tag in ("date_start", "date_end"):
            return [f"${{{text}}}"]
        if tag in ("condition", "incrementcondition"):
            return [f"(${{{text}}} = (" if text else "(NULL = ("]
        if tag in ("endcondition", "endincrementcondition"):
            return ["))"]
        if tag == "output" and (variable := _FIELD_VARIABLE.fullmatch(text)):
            return self._choices(variable[1]) or [UNKNOWN]
        if tag == "parameter":
            return self._choices(text) or [UNKNOWN]
        return [""] if tag in _SILENT or tag == "for" else [UNKNOWN]


def _pieces(template: str) -> Iterator[tuple[str, str]]:
    position = 0
    for found in _TAG.finditer(template):
        yield "text", template[position : found.start()]
        yield found[1] or "output", (found[2] or found[3] or "").strip("- \t\n")
        position = found.end()
    yield "text", template[position:]


def _holds(tag: str, condition: str) -> bool | None:
    """Known where it compares constants."""
    if tag in ("else", "case"):
        return tag == "else"
    if tag == "when" or not (found := _COMPARISON.fullmatch(condition)):
        return None
    return ((found[2] == found[5]) == (found[3] == "==")) != (tag == "unless")
