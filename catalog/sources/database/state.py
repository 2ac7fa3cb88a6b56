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
        before = {each.object_id: each for each in self.tables if each.object_id}
        in_use = {name for each in tables for name in (each.name, *each.partitions)}
        for table in tables:
            old = before.get(table.object_id or "")
            # A server that is built anew hands out the same ids again.
            if old is None or not _columns(old) & _columns(table):
                continue
            table.formerly = [each for each in (*old.formerly, old.name) if each not in in_use]
            names = {each.name.lower() for each in table.columns}
            earlier = {each.number: [*each.formerly, each.name] for each in old.columns}
            for column in table.columns:
                column.formerly = [
                    e for e in earlier.get(column.number, ()) if e.lower() not in names
                ]


def _columns(table: Table) -> set[tuple[int | None, str]]:
    return {(each.number, each.name) for each in table.columns}
