"""How Tableau's XML spells the names of tables and fields."""

import re
from typing import TypeAlias

from lxml import etree

from catalog.model import ids

Element: TypeAlias = etree._Element

PART = r"\[(?:[^\]]|\]\])*+\]"
DOTTED = rf"{PART}(?:\.{PART})*+"
LOGICAL_TABLE = "__tableau_internal_object_id__"  # qualifies the count of a table's rows

_PART = re.compile(PART)
_INSTANCE = re.compile(r"(?:[a-z]+:)+(.+):[a-z]k(?::\d+)?", re.DOTALL)


def parts(dotted: str | None) -> list[str]:
    """The names in brackets, or else the text itself.

    >>> parts("[public].[size [cm]]]")
    ['public', 'size [cm]']
    """
    return [e[1:-1].replace("]]", "]") for e in _PART.findall(dotted or "")] or [dotted or ""]


def last(dotted: str | None) -> str:
    return parts(dotted)[-1]


def field_of_instance(name: str) -> str:
    """A field on a shelf is named with its aggregate and type.

    >>> field_of_instance("pcto:sum:Sales:qk:2")
    'Sales'
    """
    return found[1] if (found := _INSTANCE.fullmatch(name)) else name


class Keys(dict[str, str]):
    """A key for each name. Tableau tells apart `Sales`, `sales` and `Sales `, and ids do not."""

    def __init__(self) -> None:
        self._counts: dict[str, int] = {}

    def __missing__(self, name: str) -> str:
        folded = ids.part(name)
        count = self._counts[folded] = self._counts.get(folded, 0) + 1
        key = self[name] = f"{name} ~{count}" if count > 1 or not name.strip() else name
        return key


def settings_of(element: Element) -> list[object]:
    """All that a filter, a group or a condition says, but for the state of the editor."""
    return [
        (each.tag, (each.text or "").strip(), sorted(e for e in each.items() if "}" not in e[0]))
        for each in element.iter("*")
    ]
