"""Keeps a table's run history with it when it turns out to be another source's table."""

from collections import defaultdict

from msgspec.structs import replace

from catalog.store.collections import NAMES, RUNS, UNMERGED, key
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
            for old_key, run in RUNS.scan(reader, table).items():
                RUNS.remove(write, old_key)
                RUNS.put(write, key(heir, run.finished_at, run.id), replace(run, dataset=heir))
