"""Keeps the list of the corrections that hold, and the log of those made and undone."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from catalog.model.claims import Correction
from catalog.model.records import CorrectionEvent
from catalog.store.collections import CORRECTION_EVENTS, CORRECTIONS, StoredUnit, key
from catalog.store.protocol import Write
from catalog.sync.relink import GraphDiff


class Signature(NamedTuple):
    """Who makes or undoes a correction by hand, and why."""

    by: str
    reason: str | None


def replace_corrections(
    write: Write, old: Mapping[str, StoredUnit], new: Mapping[str, StoredUnit]
) -> Iterator[tuple[Correction | None, Correction | None]]:
    """Yields each that differs in more than its place, as (before, after)."""
    was, now = _corrections(old), _corrections(new)
    for own_key in sorted(was.keys() | now.keys()):
        before, after = was.get(own_key), now.get(own_key)
        if after:
            CORRECTIONS.put(write, own_key, after)
        else:
            CORRECTIONS.remove(write, own_key)
        if not (before and after) or replace(before, file=after.file, line=after.line) != after:
            yield before, after


def log_corrections(
    write: Write, revision: int, diff: GraphDiff, signature: Signature | None
) -> None:
    concerned = defaultdict(set)
    for node in (side for sides in diff.nodes.values() for side in sides if side):
        for evidence in node.corrected:
            concerned[evidence.source, evidence.row].add(node.id)
    for number, (before, after) in enumerate(diff.corrections):
        correction = after or before
        assert correction
        by, reason = (after.by, after.reason) if after else signature or (None, None)
        nodes = tuple(sorted(concerned[correction.source, correction.id]))
        event = CorrectionEvent(correction, after is None, by, reason, revision, nodes)
        CORRECTION_EVENTS.put(write, key(revision, number), event)


def _corrections(units: Mapping[str, StoredUnit]) -> dict[str, Correction]:
    return {
        key(stored.source, correction.id): replace(correction, source=stored.source)
        for stored in units.values()
        if (correction := stored.unit.correction)
    }
