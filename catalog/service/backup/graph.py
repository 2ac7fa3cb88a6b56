"""A store's contents as JSON lines, which are the same for every kind of store."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from msgspec import DecodeError, Raw, Struct, json

from catalog.model import ids
from catalog.model.kinds import EdgeKind
from catalog.service.backup.archive import Archive, ArchiveWriter
from catalog.service.sign_ins import SIGN_INS
from catalog.store import encoding
from catalog.store.collections import BOOKKEEPING, key
from catalog.store.contents import batches, edge_batches, node_batches, record_batches
from catalog.store.protocol import FORMAT, Reader, Write
from catalog.sync.format_1 import EDGE_PASSES, Format1Decoder

T = TypeVar("T")

_NODES, _EDGES, _RECORDS = (f"graph/{part}.jsonl" for part in ("nodes", "edges", "records"))


class _EdgeLine(Struct):
    start: str
    kind: str
    end: str
    evidence: Raw


def pack(reader: Reader, archive: ArchiveWriter) -> tuple[int, int, int]:
    """Returns how many nodes, edges and records there were."""
    nodes = ([(node.id, node.claims) for node in batch] for batch in node_batches(reader))
    # Restored, these would send again what has been sent, and sign in who has signed out.
    left_out = BOOKKEEPING, key(SIGN_INS.name, "")
    records = (
        [r for r in batch if not r[0].startswith(left_out)] for batch in record_batches(reader)
    )
    return (
        _add_lines(archive, _NODES, nodes),
        _add_lines(archive, _EDGES, edge_batches(reader)),
        _add_lines(archive, _RECORDS, records),
    )


def unpack(archive: Archive) -> Iterator[Write]:
    """In the current format, whichever the archive has."""
    old = None if archive.versions.format == FORMAT else Format1Decoder()
    decoder = old or encoding.CURRENT
    try:
        for nodes in _lines(archive, _NODES, tuple[str, Raw]):
            if not all(ids.is_id(node_id) for node_id, _ in nodes):
                raise archive.damaged(f"{_NODES} holds something that is no node")
            yield Write(added_nodes=[decoder.node(each, bytes(claims)) for each, claims in nodes])
        for kinds in EDGE_PASSES if old else [list(EdgeKind)]:
            for lines in _lines(archive, _EDGES, _EdgeLine):
                wanted = (e for e in lines if encoding.EDGE_KINDS[e.kind] in kinds)
                edges = [decoder.edge(e.start, e.kind, e.end, bytes(e.evidence)) for e in wanted]
                yield Write(added_edges=edges)
        records = _lines(archive, _RECORDS, tuple[str, str])
        if old:
            yield from (Write(records=each) for each in old.records(records))
        else:
            yield from (Write(records=dict(each)) for each in records)
    except (ValueError, LookupError, zlib.error) as error:
        raise archive.damaged(f"its graph cannot be decoded ({error!r})") from error


def _add_lines(archive: ArchiveWriter, name: str, lines: Iterable[Sequence[object]]) -> int:
    count = 0

    def content() -> Iterator[bytes]:
        nonlocal count
        for batch in lines:
            count += len(batch)
            yield json.Encoder().encode_lines(batch)

    archive.add(name, content())
    return count


def _lines(archive: Archive, name: str, type_: type[T]) -> Iterator[list[T]]:
    with archive.open(name) as file:
        try:
            yield from batches(map(json.Decoder(type_).decode, file))
        except DecodeError as error:
            raise archive.damaged(f"{name}: {error}") from error
