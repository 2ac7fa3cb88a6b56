"""The last sync's state, used to detect renames and to keep what the login cannot see."""

from collections.abc import Sequence
from typing import Any, Self

from msgspec import Struct, convert

from catalog.model.claims import Unit
from catalog.model.props import Logic
from catalog.sources.database.description import Kind, Name, Table


class Traced(Struct):
    """The claims of one view or routine. Its own SQL may hold a password, and is not stored."""

    kind: Kind
    name: Name
    unit: Unit
    fingerprint: str  # of all that it was traced from
    writes: list[tuple[Name, Logic]] = []  # how a routine fills each table

    @property
    def key(self) -> str:
        return f"{self.kind} {'/'.join(self.name)}"


class State(Struct):
    tables: list[Table] = []
    traced: list[Traced] = []

    @classmethod
    def of(cls, stored: Any) -> Self:
        return convert(stored or {}, cls)

    def note_renames(self, tables: Sequence[Table]) -> None:
        """Gives each table and column its earlier names, but for those that are in use again."""
        by_id = {each.object_id: each for each in self.tables if each.object_id}
        by_name = {each.name: each for each in self.tables}
        in_use = {name for each in tables for name in (each.name, *each.partitions)}
        for table in tables:
            same = by_id.get(table.object_id or "")
            # Copies of one disk image hand out the same ids.
            if same and not _columns(same) & _columns(table):
                same = None
            # One that is swapped into place, or restored from a dump, has its namesake's past.
            past = {each.name: each for each in (by_name.get(table.name), same) if each}
            past = {name: e for name, e in past.items() if name == table.name or name not in in_use}
            names = (name for each in past.values() for name in (*each.formerly, each.name))
            table.formerly = [name for name in dict.fromkeys(names) if name not in in_use]
            if old := past.get(table.name) or (same and past.get(same.name)):
                _note_renamed_columns(old, table, by_number=old is same)


def _note_renamed_columns(old: Table, table: Table, *, by_number: bool) -> None:
    in_use = {each.name.lower() for each in table.columns}
    earlier = {e.number if by_number else e.name: [*e.formerly, e.name] for e in old.columns}
    for column in table.columns:
        names = earlier.get(column.number if by_number else column.name, ())
        column.formerly = [each for each in names if each.lower() not in in_use]


def _columns(table: Table) -> set[tuple[int | None, str]]:
    return {(each.number, each.name) for each in table.columns}
