"""Which joins of a model a query needs, as a tool leaves out those that it does not."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from catalog.model.ids import fold
from catalog.sources.bi.model import ANY, ROWS, Join, Model, Use


class Joins:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._fields = {fold(each.key): each for each in model.fields}
        self._tables: dict[str, frozenset[str]] = {}
        self._between: dict[frozenset[str], list[Join]] = {}

    def needed_by(self, uses: Iterable[Use], table: str | None = None) -> list[Join]:
        """Those on the shortest ways between the tables behind these uses of the model."""
        if not self._model.joins:
            return []
        tables = {fold(each) for each in (table, self._model.base) if each}
        key = frozenset(tables.union(*map(self._behind, uses)))
        if key not in self._between:
            crossed = {n for start in key for n in self._on_ways(start, key)}
            self._between[key] = [self._model.joins[n] for n in sorted(crossed)]
        return self._between[key]

    def _behind(self, use: Use) -> frozenset[str]:
        if use.name in (ANY, ROWS):
            everywhere = self._neighbours if use.name == ANY else ()
            return frozenset([fold(use.table)] if use.table else everywhere)
        if (key := fold(use.name)) not in self._tables:
            self._tables[key] = frozenset(self._tables_of(key))
        return self._tables[key]

    def _tables_of(self, key: str) -> Iterable[str]:
        """A field's own table, or for a measure those of the fields that it is made from."""
        keys, seen = [key], {key}
        for field in filter(None, map(self._fields.get, keys)):
            if field.table:
                yield fold(field.table)
                continue
            for use in (each for each in field.uses if each.of in (None, self._model.link)):
                if use.name in (ANY, ROWS):
                    yield from self._behind(use)
                elif fold(use.name) not in seen:
                    seen.add(fold(use.name))
                    keys.append(fold(use.name))

    def _on_ways(self, start: str, ends: frozenset[str]) -> set[int]:
        ways: dict[str, set[int]] = {start: set()}
        level = {start}
        while level:
            found: defaultdict[str, set[int]] = defaultdict(set)
            for near in level:
                for far, number in self._neighbours.get(near, ()):
                    if far not in ways:
                        found[far] |= ways[near] | {number}
            ways |= found
            level = set(found)
        return set().union(*(ways.get(each, ()) for each in ends))

    @cached_property
    def _neighbours(self) -> dict[str, list[tuple[str, int]]]:
        neighbours = defaultdict(list)
        for number, join in enumerate(self._model.joins):
            one, other = map(fold, join.tables)
            neighbours[one].append((other, number))
            neighbours[other].append((one, number))
        return neighbours
