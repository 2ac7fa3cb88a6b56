"""Adds possible edges where a partial address matches several tables."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from itertools import product

from catalog.model import ids
from catalog.model.address import Address
from catalog.model.findings import Finding, FindingCode, Severity
from catalog.model.graph import Link
from catalog.model.matching import Matcher, Table
from catalog.model.wording import first_few

_NAMED_IN_A_MESSAGE = 10


class Alternatives:
    """One unit's ambiguous tables, and the tables that an ambiguous one may be."""

    def __init__(self, matcher: Matcher) -> None:
        self._matcher = matcher
        self._alternatives: defaultdict[str, dict[str, Address]] = defaultdict(dict)
        self._namesakes: defaultdict[str, set[str]] = defaultdict(set)

    def __bool__(self) -> bool:
        return bool(self._alternatives or self._namesakes)

    def note(self, table_id: str, table: Table) -> None:
        for alternative in table.alternatives:
            if (other := self._matcher.table(alternative.node).id) != table_id:
                self._alternatives[table_id].setdefault(other, alternative.address)
        for each in map(self._matcher.table, table.namesakes):
            if each.id != table_id and each.declared and each.alternatives:
                self._namesakes[table_id].add(each.id)

    def of(self, table_id: str) -> Mapping[str, Address]:
        return self._alternatives.get(table_id, {})

    def ids_for(self, node_id: str) -> list[str]:
        """What an ambiguous table, or one of its columns, may be."""
        return [ids.at_table(node_id, each) for each in self.of(ids.dataset_of(node_id))]

    def possible_links(
        self, link: Link, exists: Callable[[str], bool]
    ) -> Iterator[tuple[Link, str]]:
        """The edges that this one may stand for, each with its doubt.

        None leads from one alternative to another, even by way of the table in doubt.
        """
        start, end = ids.dataset_of(link.start), ids.dataset_of(link.end)
        starts, ends = self.of(start), self.of(end)
        pairs = [(start, each) for each in ends]
        for each, at in starts.items():
            beside = [other for other in ends if ends[other].host == at.host]
            pairs += product([each], beside or [end])
        if start not in self._namesakes.get(end, ()) and end not in self._namesakes.get(start, ()):
            pairs += product(self._namesakes.get(start, ()), [end])
        for first, second in pairs:
            other = Link(ids.at_table(link.start, first), link.kind, ids.at_table(link.end, second))
            moved = {other.start, other.end} - {link.start, link.end}
            if first != second and all(map(exists, moved)):
                one, meant = (start, first) if first != start else (end, second)
                yield other, f"{one} and {meant} have one name, and may be one table"


def ambiguous_table(
    table_id: str,
    alternatives: Mapping[str, Address],
    source: str,
    file: str | None,
    line: int | None,
) -> Finding:
    candidates = sorted(alternatives)
    named = first_few(candidates, _NAMED_IN_A_MESSAGE)
    message = f"{table_id} could be any of {named}. To settle it, "
    hosts = sorted({each.host for each in alternatives.values()} - {""})
    if len(hosts) > 1 and not ids.is_id(source):
        lines = " or ".join(f"`host: {each}`" for each in hosts[:_NAMED_IN_A_MESSAGE])
        message += f"add {lines} to the source '{source}' in lineage.yaml"
    else:
        message += "name it in full, or map it under `namespaces:` in lineage.yaml"
    code = FindingCode.AMBIGUOUS_TABLE
    return Finding(code, Severity.WARNING, message, table_id, file, line, tuple(candidates))
