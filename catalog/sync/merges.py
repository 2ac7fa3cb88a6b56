"""Keeps a table's run history with it when it turns out to be another source's table."""

from msgspec.structs import replace

from catalog.model.kinds import NodeKind
from catalog.store.protocol import Reader, Write
from catalog.store.shelves import RUNS, key


def move_runs(reader: Reader, write: Write) -> None:
    """Adds to a planned sync. A table has merged if its id goes, and stays as one table's alias."""
    gone = {each for each in write.removed_nodes if each.startswith(NodeKind.DATASET.prefix)}
    if not gone:
        return
    heirs: dict[str, set[str]] = {}
    for node in (*write.added_nodes, *write.changed_nodes):
        for alias in gone.intersection(node.aliases):
            heirs.setdefault(alias, set()).add(node.id)
    for table, (heir, *rivals) in heirs.items():
        for old_key, run in {} if rivals else RUNS.scan(reader, table).items():
            RUNS.remove(write, old_key)
            RUNS.put(write, key(heir, run.finished_at, run.id), replace(run, dataset=heir))
