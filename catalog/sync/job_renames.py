"""A job may rename only the tables of its own namespace. Of any other, it can propose a rename.

To refuse the event would lose the rest of it, since producers do not send one twice.
"""

from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from catalog.model import ids
from catalog.model.graph import Node
from catalog.model.kinds import Direction, EdgeKind, NodeKind
from catalog.store.collections import StoredUnit
from catalog.store.protocol import Reader
from catalog.sync.relink import GraphDiff

Units = Mapping[str, StoredUnit]


def foreign_renames(
    reader: Reader, old: Units, new: Units, diff: GraphDiff
) -> Iterator[tuple[str, Node, str]]:
    """Each new one as its unit's key, the other namespace's table, and the id that it would get."""
    known = {(each.old, each.new) for stored in old.values() for each in stored.unit.renames}
    for unit_key, stored in new.items():
        for rename in stored.unit.renames if stored.source.startswith(NodeKind.JOB.prefix) else ():
            if (rename.old, rename.new) in known:
                continue
            # Others may spell its name in another way, which only linking shows.
            after = diff.nodes.get(rename.new, (None, None))[1]
            merged = (each for each in (after.aliases if after else ()) if each in diff.nodes)
            names = {rename.old, *rename.aliases, *merged} - {rename.new}
            for table in reader.nodes(sorted(names)).values():
                if not _is_own(reader, stored.source, table, rename.new):
                    yield unit_key, table, rename.new


def without_renames(stored: StoredUnit) -> StoredUnit:
    return replace(stored, unit=replace(stored.unit, renames=[]))


def _is_own(reader: Reader, source: str, table: Node, new_id: str) -> bool:
    """A table belongs to the jobs that write it or, if none does, to those that name it."""
    if source.endswith("#dataset"):  # A dataset event speaks for the server that it names.
        return _namespace(table.id) == _namespace(new_id)
    writers = reader.links([table.id], [EdgeKind.WROTE], Direction.UPSTREAM)
    jobs = (
        each
        for each in [link.start for link in writers] or table.sources
        if each.startswith(NodeKind.JOB.prefix) and not each.endswith("#dataset")
    )
    return all(_namespace(each) == _namespace(source) for each in jobs)


def _namespace(node_id: str) -> str:
    first, slash, _ = ids.key_of(node_id).partition("/")
    return first if slash else ""
