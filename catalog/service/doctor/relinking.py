"""Compares the stored graph with a fresh linking of the stored units."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from catalog.model.graph import Link
from catalog.service.backup.graph import edge_batches, node_batches
from catalog.store.collections import FINDINGS, NAMES, UNITS
from catalog.store.overlay import Overlay
from catalog.store.protocol import Reader, Write
from catalog.store.sqlite import SqliteStore
from catalog.sync.conflicts import update_conflicts
from catalog.sync.cycles import update_cycles
from catalog.sync.relink import relink

K = TypeVar("K", str, Link)


def differences(stored: Reader) -> list[str]:
    """The graph is a pure function of the units, so a sound catalog has none."""
    with TemporaryDirectory() as nowhere:
        empty = SqliteStore(Path(nowhere, "catalog.sqlite"))
        return empty.read(lambda blank: list(_differences(stored, blank)))


def _differences(stored: Reader, blank: Reader) -> Iterator[str]:
    write = Write()
    fresh = relink(blank, {}, UNITS.scan(stored), write)
    update_conflicts(fresh)
    update_cycles(blank, fresh)
    yield from _compare(
        "node",
        {node_id: node for node_id, (_, node) in fresh.nodes.items()},
        ((node.id, node) for batch in node_batches(stored) for node in batch),
    )
    yield from _compare(
        "edge",
        {link: edge for link, (_, edge) in fresh.edges.items()},
        ((edge.link, edge) for batch in edge_batches(stored) for edge in batch),
    )
    yield from _compare("name", NAMES.scan(Overlay(blank, write)), NAMES.scan(stored).items())
    yield from _compare(
        "finding",
        {finding.message: True for _, finding in fresh.raised},
        {finding.message: True for finding in FINDINGS.scan(stored).values()}.items(),
    )


def _compare(
    what: str, expected: Mapping[K, object], found: Iterable[tuple[K, object]]
) -> Iterator[str]:
    def named(key: K) -> str:
        return f"the {what} {key if isinstance(key, str) else ' '.join(key)}"

    unseen = set(expected)
    for key, value in found:
        if key not in unseen:
            yield f"{named(key)} is one too many"
        elif value != expected[key]:
            yield f"{named(key)} was altered"
        unseen.discard(key)
    yield from (f"{named(key)} is missing" for key in sorted(unseen))
