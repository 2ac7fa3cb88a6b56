"""Moves runs, marks and watches with a rename, so they stay when the old name is used again."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from catalog.model import ids, time
from catalog.model.graph import Node
from catalog.store.collections import MARKS, MOVES, RUNS, WATCHES, Move, RecordCollection, key
from catalog.store.protocol import Reader, Write
from catalog.sync.relink import GraphDiff

_ON_NODES: tuple[RecordCollection[Any], ...] = (MARKS, WATCHES)


def follow_renames(reader: Reader, write: Write, diff: GraphDiff) -> None:
    """Adds to a planned sync."""
    sides = diff.nodes.values()
    was = {(old, node.id) for node, _ in sides if node for old in node.formerly}
    now = {(old, node.id) for _, node in sides if node for old in node.formerly}
    if not (was or now):
        return
    mover = _Mover(reader, write)
    for old, new in sorted(now):
        moved = mover.move(old, new)
        if (old, new) not in was:
            MOVES.put(write, key(old, new, at := time.now()), Move(old, new, at, moved))
    for old, new in sorted(was - now):
        if _is_taken_back(diff, old, new, now):
            # What has been put on the new name since stays there, if there is such a node.
            moves = MOVES.scan(reader, old, new)
            own = {each for move in moves.values() for each in move.records}
            mover.move(new, old, own if _is_declared(diff.nodes[new][1]) else None)
            for move_key in moves:
                MOVES.remove(write, move_key)


def _is_taken_back(diff: GraphDiff, old: str, new: str, renames: set[tuple[str, str]]) -> bool:
    """It is undone, or another table is swapped into its place, or the source has gone back."""
    before, after = diff.nodes[new]
    assert before is not None
    undone = {(made.source, made.id) for made, kept in diff.corrections if made and not kept}
    said = [e.evidence for e in before.claims if e.renamed_from == old and e.evidence]
    if any((each.source, each.row) in undone for each in said):
        return True
    if any(former == new for former, _ in renames):
        return False  # Its records have moved on.
    was, now = diff.nodes.get(old, (None, None))
    if now is None or now.placeholder or _is_declared(was):
        return False
    # A late event says that the run failed: the old table is there, and has not been made anew.
    written = now.props["version"]["at"] if "version" in now.props else ""
    never_was = any(each.at and not each.by and written <= each.at for each in said)
    return never_was or bool(now.formerly) or not _is_declared(after)


def _is_declared(node: Node | None) -> bool:
    return node is not None and not node.placeholder


class _Mover:
    def __init__(self, reader: Reader, write: Write) -> None:
        self._reader = reader
        self._write = write
        self._stored = [(each, each.scan(reader)) for each in _ON_NODES]

    def move(self, old: str, new: str, only: set[str] | None = None) -> list[str]:
        """Returns the new keys. `only` has such keys."""
        moved = []
        for collection, old_key, node, record in self._records(old, new):
            if only is None or key(collection.name, old_key) in only:
                new_key = key(node, *old_key.split("\t")[1:])
                collection.remove(self._write, old_key)
                collection.put(self._write, new_key, record)
                moved.append(key(collection.name, new_key))
        return moved

    def _records(self, old: str, new: str) -> Iterator[tuple[RecordCollection[Any], str, str, Any]]:
        for old_key, run in RUNS.scan(self._reader, old).items():
            yield RUNS, old_key, new, replace(run, dataset=new)
        for collection, records in self._stored:
            for old_key, record in records.items():
                if old in (record.node, ids.dataset_of(record.node)):
                    node = new if record.node == old else ids.at_table(record.node, new)
                    yield collection, old_key, node, replace(record, node=node)
