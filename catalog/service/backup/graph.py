"""A store's contents as JSON lines, which are the same for every kind of store."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TypeVar

from msgspec import DecodeError, json

from catalog.model import ids
from catalog.model.graph import Claimed, Edge, Node
from catalog.model.kinds import Direction, EdgeKind, NodeKind
from catalog.service.backup.archive import Archive, ArchiveWriter
from catalog.store.protocol import Reader, Write

T = TypeVar("T")

_NODES, _EDGES, _RECORDS = (f"graph/{part}.jsonl" for part in ("nodes", "edges", "records"))
_BATCH = 2_000
_AFTER_EVERY_KEY = "\x7f"  # A key starts with the name of its collection.


def is_empty(reader: Reader) -> bool:
    """Every node comes from a unit, and units are records."""
    return not reader.scan("", _AFTER_EVERY_KEY, 1)


def node_batches(reader: Reader) -> Iterator[list[Node]]:
    for batch in _id_batches(reader):
        found = reader.nodes(batch)
        yield [found[node_id] for node_id in batch]


def edge_batches(reader: Reader) -> Iterator[list[Edge]]:
    for batch in _id_batches(reader):
        edges = reader.edges(batch, list(EdgeKind), Direction.DOWNSTREAM)
        yield sorted(edges, key=lambda edge: edge.link)


def record_batches(reader: Reader) -> Iterator[list[tuple[str, str]]]:
    batch = reader.scan("", _AFTER_EVERY_KEY, _BATCH)
    while batch:
        yield batch
        batch = reader.scan(batch[-1][0], _AFTER_EVERY_KEY, _BATCH)[1:]


def pack(reader: Reader, archive: ArchiveWriter) -> tuple[int, int, int]:
    """Returns how many nodes, edges and records there were."""
    nodes = ([(node.id, node.claims) for node in batch] for batch in node_batches(reader))
    return (
        _add_lines(archive, _NODES, nodes),
        _add_lines(archive, _EDGES, edge_batches(reader)),
        _add_lines(archive, _RECORDS, record_batches(reader)),
    )


def unpack(archive: Archive) -> Iterator[Write]:
    for nodes in _lines(archive, _NODES, tuple[str, tuple[Claimed, ...]]):
        if not all(ids.is_id(node_id) and claims for node_id, claims in nodes):
            raise archive.damaged(f"{_NODES} holds something that is no node")
        yield Write(added_nodes=[Node.merged(*node) for node in nodes])
    for edges in _lines(archive, _EDGES, Edge):
        yield Write(added_edges=edges)
    for records in _lines(archive, _RECORDS, tuple[str, str]):
        yield Write(records=dict(records))


def _id_batches(reader: Reader) -> Iterator[list[str]]:
    for kind in NodeKind:
        yield from _batches(sorted(reader.ids(kind)))


def _add_lines(archive: ArchiveWriter, name: str, batches: Iterable[Sequence[object]]) -> int:
    count = 0

    def content() -> Iterator[bytes]:
        nonlocal count
        for batch in batches:
            count += len(batch)
            yield json.Encoder().encode_lines(batch)

    archive.add(name, content())
    return count


def _lines(archive: Archive, name: str, type_: type[T]) -> Iterator[list[T]]:
    with archive.open(name) as file:
        try:
            yield from _batches(map(json.Decoder(type_).decode, file))
        except DecodeError as error:
            raise archive.damaged(f"{name}: {error}") from error


def _batches(items: Iterable[T]) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, _BATCH)):
        yield batch
