"""Breadth-first walks that ask the store for one level at a time."""

from collections.abc import Collection, Iterator
from itertools import islice

from catalog.model.graph import Link
from catalog.model.kinds import Direction, EdgeKind
from catalog.store.protocol import Reader


def levels(
    reader: Reader, starts: Collection[str], kinds: Collection[EdgeKind], direction: Direction
) -> Iterator[list[Link]]:
    """The edges that leave each level. Every node is expanded once, so cycles end."""
    seen = set(starts)
    frontier = set(starts)
    while frontier:
        links = reader.links(frontier, kinds, direction)
        yield links
        frontier = {link.far(direction) for link in links} - seen
        seen |= frontier


def links_beyond(
    reader: Reader, starts: Collection[str], kinds: Collection[EdgeKind], direction: Direction
) -> list[Link]:
    """Every edge that a walk from these nodes passes."""
    return [link for level in levels(reader, starts, kinds, direction) for link in level]


def distances(
    reader: Reader,
    start: str,
    kinds: Collection[EdgeKind],
    direction: Direction,
    max_depth: int | None = None,
) -> dict[str, int]:
    """How far each other node is from `start`."""
    found: dict[str, int] = {}
    for depth, links in enumerate(islice(levels(reader, [start], kinds, direction), max_depth), 1):
        for link in links:
            found.setdefault(link.far(direction), depth)
    found.pop(start, None)
    return found
