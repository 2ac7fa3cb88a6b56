"""Which relationships a filter crosses on its way from one table to another."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from catalog.sources.bi.model import Use
from catalog.sources.power_bi.tabular import Relationship
from catalog.sources.power_bi.uses import Uses, union
from catalog.sql.relation import Derivation


class Scan(NamedTuple):
    """A table that is read under whatever filters there are."""

    table: str  # folded
    activated: frozenset[int] = frozenset()  # by USERELATIONSHIP


def column_key(table: str, column: str) -> str:
    return f"{table}[{column}]"


def keys_of(relationship: Relationship) -> Uses:
    ends = (
        column_key(relationship.from_table, relationship.from_column),
        column_key(relationship.to_table, relationship.to_column),
    )
    return tuple(Use(each, None, Derivation.JOINS, expression=" = ".join(ends)) for each in ends)


class Relationships:
    def __init__(self, relationships: list[Relationship]) -> None:
        self._all = relationships
        self._ways: dict[tuple[str, frozenset[int]], dict[str, frozenset[int]]] = {}

    def between(self, columns: Iterable[str]) -> frozenset[int]:
        """The relationship of two columns, given their keys."""
        wanted = {each.casefold() for each in columns}
        ends = ({use.name.casefold() for use in keys_of(each)} for each in self._all)
        return frozenset(number for number, each in enumerate(ends) if each == wanted)

    def reached_by(self, table: str) -> set[str]:
        return set(self._from(table, frozenset()))

    def keys(self, filtered: Iterable[str], scans: Iterable[Scan]) -> Uses:
        """The keys by which filters on some tables reach these scans."""
        tables = set(filtered)
        crossed = {
            number
            for scan in scans
            for table in tables
            for number in self._from(table, scan.activated).get(scan.table, ())
        }
        return union(*(keys_of(self._all[number]) for number in sorted(crossed)))

    def _from(self, start: str, activated: frozenset[int]) -> dict[str, frozenset[int]]:
        """For each table that a filter reaches, the relationships on the shortest ways there."""
        if (start, activated) not in self._ways:
            onward = self._onward(activated)
            ways = level = {start: frozenset[int]()}
            while level:
                found: defaultdict[str, frozenset[int]] = defaultdict(frozenset)
                for near, way in level.items():
                    for far, number in onward[near]:
                        if far not in ways:
                            found[far] |= way | {number}
                ways, level = ways | found, dict(found)
            self._ways[start, activated] = ways
        return self._ways[start, activated]

    def _onward(self, activated: frozenset[int]) -> defaultdict[str, list[tuple[str, int]]]:
        """A filter goes from the `to` side, which is the one, to the many."""
        ends = [(each.to_table.casefold(), each.from_table.casefold()) for each in self._all]
        replaced = {frozenset(ends[number]) for number in activated}
        onward = defaultdict(list)
        for number, ((one, many), each) in enumerate(zip(ends, self._all, strict=True)):
            if number in activated or (each.is_active and frozenset((one, many)) not in replaced):
                onward[one].append((many, number))
                if each.cross_filtering_behavior.lower() == "bothdirections":
                    onward[many].append((one, number))
        return onward
