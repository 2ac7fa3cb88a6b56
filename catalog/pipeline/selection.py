"""Selectors, written as in dbt: `+name+2`, `domain:sales,layer:gold`, `silver_*`."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from fnmatch import fnmatchcase
from glob import escape

import networkx as nx

from catalog.model import ids
from catalog.model.errors import AmbiguousRef, BadInput
from catalog.model.graph import Node
from catalog.pipeline.declared import Declared

_TERM = re.compile(r"(?:(?P<up>\d{0,6})\+)?(?P<subject>.*?)(?:\+(?P<down>\d{0,6}))?", re.DOTALL)

Spellings = Callable[[Node], Iterable[str]]

_METHODS: dict[str, Spellings] = {
    "domain": lambda table: [table.props.get("domain", "")],
    "system": lambda table: [table.props.get("system", "")],
    "layer": lambda table: [table.props.get("layer", "")],
    "tag": lambda table: table.props.get("tags", []),
}


@dataclass(frozen=True)
class Selection:
    """Which contracts to run; all by default. In a selector a space is "or", a comma "and"."""

    select: Sequence[str] = ()
    exclude: Sequence[str] = ()

    def tables(self, declared: Declared) -> set[str]:
        """The enabled contracts chosen. A selector that matches none is a mistake."""
        chosen = _any_of(self.select, declared) if self.select else set(declared.enabled)
        left = chosen - _any_of(self.exclude, declared)
        if chosen and not left:
            raise BadInput("every contract that was selected is also excluded")
        return left


def _any_of(selectors: Iterable[str], declared: Declared) -> set[str]:
    chosen: set[str] = set()
    for selector in selectors:
        if selector in declared.enabled:  # an id means one table, whatever signs are in it
            chosen.add(selector)
            continue
        for alternative in selector.split() or [""]:
            terms = [_with_relatives(term, declared) for term in alternative.split(",")]
            if not (common := set.intersection(*terms)):
                raise BadInput(f"no contract matches every part of '{alternative}'")
            chosen |= common
    return chosen


def _with_relatives(term: str, declared: Declared) -> set[str]:
    match = _TERM.fullmatch(term)
    if not match or not match["subject"]:
        raise BadInput(f"the selector '{term}' names nothing; write name, +name or name+")
    named = _matching(match["subject"], declared)
    found = set(named)
    graph = declared.graph
    for hops, towards in ((match["up"], graph.reverse(copy=False)), (match["down"], graph)):
        if hops is not None:
            levels = list(nx.bfs_layers(towards, [each for each in named if each in graph]))
            found.update(*levels[: int(hops) + 1 if hops else None])
    if runnable := found & declared.enabled.keys():
        return runnable
    why = ", ".join(f"{each} ({declared.absence(each)})" for each in sorted(named))
    raise BadInput(f"the selector '{term}' matches only what does not run: {why}")


def _matching(subject: str, declared: Declared) -> set[str]:
    method, colon, value = subject.partition(":")
    spellings = _METHODS.get(method.lower()) if colon else None
    if spellings is None:
        if not colon or method.lower() in ("dataset", "source"):
            return _named(subject, declared)
        known = ", ".join(f"{each}:" for each in _METHODS)
        raise BadInput(f"the selector '{subject}' is of no known kind; use a name or {known}")
    tables = [declared.nodes[each] for each in (*declared.enabled, *declared.switched_off)]
    if found := _spelt(value, tables, spellings):
        return found
    values = sorted({each for table in tables for each in spellings(table) if each})
    there = f"there are these: {', '.join(values)}" if values else "none has one"
    raise BadInput(f"no contract has the {method} '{value}'; {there}")


def _named(name: str, declared: Declared) -> set[str]:
    """A table's name outweighs another's entity, and both outweigh an external source's name."""
    tables = [node for each, node in declared.nodes.items() if each.startswith("dataset:")]
    found = (
        _spelt(name, tables, _table_names)
        or _spelt(name, tables, lambda table: [table.props.get("entity", "")])
        or _spelt(name, declared.nodes.values(), lambda node: [node.id, node.name])
    )
    if not found:
        close = get_close_matches(ids.fold(name), {ids.fold(each.name) for each in tables})
        hint = f"; did you mean {' or '.join(close)}?" if close else ""
        raise BadInput(f"the selector '{name}' matches no contract{hint}")
    if len(found) > 1 and "*" not in name:
        raise AmbiguousRef(name, sorted(found))
    return found


def _table_names(table: Node) -> list[str]:
    return [table.id, ids.key_of(table.id), table.name]


def _spelt(pattern: str, nodes: Iterable[Node], spellings: Spellings) -> set[str]:
    # Only `*` is special, since names may hold brackets and question marks.
    glob = "*".join(map(escape, ids.fold(pattern).split("*")))
    return {
        node.id
        for node in nodes
        if any(each and fnmatchcase(ids.fold(each), glob) for each in spellings(node))
    }
