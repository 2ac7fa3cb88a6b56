"""Keeps runs with a table that turns out to be another source's.

A run is filed under the id that its table has now, and keeps in `dataset` the id by which it was
reported. So when two claims cease to be one table, each takes its own runs.
"""

from catalog.model.kinds import NodeKind
from catalog.store.collections import RUNS, UNMERGED, key
from catalog.store.overlay import Overlay
from catalog.store.protocol import Reader, Write
from catalog.sync.names import NameIndex, matcher

_DATASET = NodeKind.DATASET.prefix
_OF_A_TABLE = key(RUNS.name, _DATASET)


def move_runs(reader: Reader, write: Write, *, also_new: bool = True) -> None:
    """Adds to a planned sync: stored runs, and its new ones, go to their tables' present ids."""
    new = {k: run for k, run in write.records.items() if also_new and k.startswith(_OF_A_TABLE)}
    reported = {each.split("\t")[1] for each in new}
    tables = [n for n in (*write.added_nodes, *write.changed_nodes) if n.id.startswith(_DATASET)]
    likely = {alias: node.id for node in tables for alias in node.aliases}
    likely |= {node.id: node.id for node in tables}
    removed = {each for each in write.removed_nodes if each.startswith(_DATASET)}
    if not (asked := reported | likely.keys() | removed):
        return
    filed = {name: name if at is True else at for name, at in UNMERGED.get(reader, asked).items()}
    holders = {name: name for name in reported} | filed
    unsure = {name for name, at in holders.items() if likely.get(name, at) != at or at in removed}
    if unsure := unsure | (reported - filed.keys() - likely.keys()):
        names = NameIndex(Overlay(reader, write))
        names.load(unsure)
        meant = ((name, matcher(names.before).meant_by(name)) for name in unsure)
        holders |= {name: found[0] for name, found in meant if len(found) == 1}
    holders |= {each.id: each.id for each in tables if each.formerly}  # No source may have it yet.

    moved = {name: holder for name, holder in holders.items() if filed.get(name) != holder}
    for name, holder in moved.items():
        UNMERGED.put(write, name, holder)
    for old in {filed[name] for name in moved.keys() & filed.keys()}:
        # A table that has left the graph takes along whatever else was filed under it.
        _refile(reader, write, old, holders, likely.get(old, old) if old in removed else old)
    for stored_key, run in new.items():
        _, name, *rest = stored_key.split("\t")
        write.records[stored_key] = None
        write.records[key(RUNS.name, holders[name], *rest)] = run


def _refile(reader: Reader, write: Write, old: str, holders: dict[str, str], rest: str) -> None:
    for old_key, run in RUNS.scan(reader, old).items():
        new = holders.get(run.dataset, rest)
        if new != old and write.records.get(key(RUNS.name, old_key), True):
            RUNS.remove(write, old_key)
            RUNS.put(write, key(new, run.finished_at, run.id), run)
            if run.dataset not in holders:
                UNMERGED.put(write, run.dataset, new)
