"""All that a store holds, in sorted batches."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

from catalog.model.graph import Edge, Node
from catalog.model.kinds import Direction, EdgeKind, NodeKind
from catalog.store.protocol import Reader

T = TypeVar("T")

_BATCH = 2_000
_AFTER_EVERY_KEY = "\x7f"  # A key starts with the name of its collection.


def is_empty(reader: Reader) -> bool:
    """Every node comes from a unit, and units are records."""
    return not reader.scan("", _AFTER_EVERY_KEY, 1)


def id_batches(reader: Reader) -> Iterator[list[str]]:
    for kind in NodeKind:
        yield from batches(sorted(reader.ids(kind)))


def node_batches(reader: Reader) -> Iterator[list[Node]]:
    for batch in id_batches(reader):
        found = reader.nodes(batch)
        yield [found[node_id] for node_id in batch]


def edge_batches(reader: Reader) -> Iterator[list[Edge]]:
    for batch in id_batches(reader):
        edges = reader.edges(batch, list(EdgeKind), Direction.DOWNSTREAM)
        yield sorted(edges, key=lambda edge: edge.link)


def record_batches(reader: Reader) -> Iterator[list[tuple[str, str]]]:
    low = ""
    while batch := reader.scan(low, _AFTER_EVERY_KEY, _BATCH):
        yield batch
        low = batch[-1][0] + "\x01"


def batches(items: Iterable[T], size: int | None = None) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size or _BATCH)):
        yield batch
