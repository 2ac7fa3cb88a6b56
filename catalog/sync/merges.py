"""Keeps runs and marks with a table that is renamed, or turns out to be another source's."""

from collections import defaultdict

from msgspec.structs import replace

from catalog.model import ids
from catalog.store.collections import MARKS, NAMES, RUNS, UNMERGED, key
from catalog.store.protocol import Reader, Write


def move_runs(reader: Reader, write: Write) -> None:
    """Adds to a planned sync: runs go to the one table of which their id has become an alias."""
    removed = set(write.removed_nodes)
    heirs = defaultdict(set)
    for node in (*write.added_nodes, *write.changed_nodes):
        for alias in node.aliases:
            if alias in removed or key(NAMES.name, alias) in write.records:
                heirs[alias].add(node.id)
    tables = UNMERGED.get(reader, heirs).keys() if heirs else ()
    still_nodes = reader.nodes(tables).keys() - removed if tables else ()
    for table in tables:
        heir, *rivals = heirs[table]
        if not rivals and table not in still_nodes:
            UNMERGED.remove(write, table)
            _move_runs_of(reader, write, table, heir)


def follow_renames(reader: Reader, write: Write) -> None:
    """Adds to a planned sync: marks and runs move, so they stay when the old name is used again."""
    renamed = {
        claim.renamed_from: node.id
        for node in (*write.added_nodes, *write.changed_nodes)
        for claim in node.claims
        if claim.renamed_from
    }
    if not renamed:
        return
    for old, new in renamed.items():
        _move_runs_of(reader, write, old, new)
    for old_key, mark in MARKS.scan(reader).items():
        node = renamed.get(mark.node)
        if node is None and (table := renamed.get(ids.dataset_of(mark.node))):
            node = ids.column_at(table, ids.column_part(mark.node))
        if node:
            MARKS.remove(write, old_key)
            MARKS.put(write, key(node, mark.id), replace(mark, node=node))


def _move_runs_of(reader: Reader, write: Write, table: str, heir: str) -> None:
    for old_key, run in RUNS.scan(reader, table).items():
        RUNS.remove(write, old_key)
        RUNS.put(write, key(heir, run.finished_at, run.id), replace(run, dataset=heir))
