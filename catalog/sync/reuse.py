"""Notices that a sync gives a former name to a new table or column.

Claims alone cannot tell that from a source that has yet to hear of the rename, so the stored ones
are revised: the rename lapses, and corrections that gave the old name stay with the renamed node.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import convert, to_builtins
from msgspec.structs import replace

from catalog.model import ids
from catalog.model.claims import Rename, Unit
from catalog.model.kinds import BY_HAND, NodeKind, Precedence
from catalog.store.collections import NAMES, UNITS, Name, StoredUnit
from catalog.store.protocol import Reader
from catalog.sync.names import HELD

StoredUnits = dict[str, StoredUnit]

_RENAMEABLE = (NodeKind.DATASET.prefix, NodeKind.COLUMN.prefix)


def revise_for_reuse(reader: Reader, old: StoredUnits, new: StoredUnits) -> StoredUnits:
    """Adds the units that must change to a sync's `old` and `new`. Returns those, as revised."""
    if not new:
        return {}
    _drop_overtaken(reader, new)
    use = _Use(reader, old, new)
    if not (reused := dict(use.reused())):
        return {}
    watchers = {key for name in reused for key in use.names[ids.dataset_of(name)].watchers}
    revised = {}
    for unit_key, stored in UNITS.get(reader, watchers - old.keys() - new.keys()).items():
        if (unit := _revised(stored, reused)) != stored.unit:
            old[unit_key], revised[unit_key] = stored, replace(stored, unit=unit)
    new |= revised
    return revised


class _Use:
    """The names that one sync begins to declare, writes to, or renames something to."""

    def __init__(self, reader: Reader, old: StoredUnits, new: StoredUnits) -> None:
        self._reader = reader
        self._precedence = next(iter(new.values())).precedence
        was, now = _declared(old), _declared(new)
        self._gone, self._fresh = was - now, now - was
        self._written = _written(new)
        self.names = NAMES.get(reader, {*map(ids.dataset_of, (*self._fresh, *self._written))})

    def reused(self) -> Iterator[tuple[str, str | None]]:
        """Each with the id of the node that had it, unless that goes in the same sync."""
        for table, record in self.names.items():
            for old, new in (*self._tables(table, record), *self._columns(table, record)):
                yield old, None if new in self._gone else new

    def _tables(self, name: str, record: Name) -> Iterator[tuple[str, str]]:
        providers = [each for each, _ in record.providers]
        for rename in (each for each in providers if each.renamed):
            is_later = self._written.get(name, "") > rename.at
            if rename.precedence is not Precedence.CORRECTION:
                is_fresh = name in self._fresh and not rename.takes_in(self._precedence)
                is_reused = is_fresh or (bool(rename.at) and is_later)
            elif self._precedence is Precedence.CORRECTION:
                is_reused = is_later  # It is renamed back.
            else:
                # Until the sources have moved to the new name, the old one is still this table.
                is_anew = is_later or self._is_a_definition(self._precedence)
                users = (each.precedence for each in providers if each.declares)
                has_left = not any(map(self._is_a_definition, users))
                is_reused = name in self._fresh and is_anew and has_left and self._has(rename.node)
            if is_reused:
                yield name, rename.node

    def _columns(self, table: str, record: Name) -> Iterator[tuple[str, str]]:
        for (old_name, new_name, *held), _ in record.renamed_columns:
            old, new = ids.column_at(table, old_name), ids.column_at(table, new_name)
            has_moved = old not in record.columns and new in record.columns
            if (old in self._fresh and has_moved) or (HELD in held and old in self._written):
                yield old, new

    def _has(self, table: str) -> bool:
        record = NAMES.one(self._reader, table) or Name()
        return any(each.declares for each, _ in record.providers)

    @staticmethod
    def _is_a_definition(precedence: Precedence) -> bool:
        """Events, logs and tools also declare what they only read, and go on doing so."""
        return precedence.rank < Precedence.RUNTIME.rank


def _declared(units: StoredUnits) -> set[str]:
    claims = (claim for stored in units.values() for claim in stored.unit.nodes)
    return {e.id for e in claims if e.id.startswith(_RENAMEABLE) and not e.placeholder}


def _written(units: StoredUnits) -> dict[str, str]:
    """When each name was last written to or renamed to."""
    times = [
        (claim.props["version"]["at"], claim.id)
        for stored in units.values()
        for claim in stored.unit.nodes
        if "version" in claim.props
    ]
    times += ((each.evidence.at or "", each.new) for each in _dated(units))
    return {name: at for at, name in sorted(times)}


def _dated(units: StoredUnits) -> list[Rename]:
    return [each for stored in units.values() for each in stored.unit.renames if each.evidence.at]


def _drop_overtaken(reader: Reader, new: StoredUnits) -> None:
    """Events come in any order, so the old name may have been written to since their rename."""
    events = {key: each for key, each in new.items() if each.precedence is Precedence.RUNTIME}
    if not (renames := _dated(events)):
        return
    stored = reader.nodes([each.old for each in renames]).values()
    earlier = {each.id: each.props["version"]["at"] for each in stored if "version" in each.props}
    written = _written(new)
    overtaken = [
        each
        for each in renames
        if max(earlier.get(each.old, ""), written.get(each.old, "")) > (each.evidence.at or "")
    ]
    for unit_key, each in events.items():
        kept = [rename for rename in each.unit.renames if rename not in overtaken]
        new[unit_key] = replace(each, unit=replace(each.unit, renames=kept))


def _revised(stored: StoredUnit, reused: Mapping[str, str | None]) -> Unit:
    unit = stored.unit
    if lapsed := [each for each in unit.renames if each.old in reused and each.evidence.at]:
        correction = unit.correction
        if correction and unit.renames[0].new in {each.new for each in lapsed}:
            # All its old ids lapse together.
            lapsed += [each for each in unit.renames if each.new == unit.renames[0].new]
            correction = replace(correction, what=correction.what | {"reused": True})
        kept = [each for each in unit.renames if each not in lapsed]
        return replace(unit, renames=kept, correction=correction)
    if stored.source != BY_HAND:
        return unit
    return convert(_retargeted(to_builtins(unit), reused), Unit)


def _retargeted(value: Any, moved: Mapping[str, str | None]) -> Any:
    """A unit as plain data, with the new id in the place of each old one."""
    if isinstance(value, dict):
        value = {key: _retargeted(each, moved) for key, each in value.items()}
        is_column = value.get("type") == "column" and isinstance(value.get("table"), str)
        if is_column and (new := moved.get(ids.column(value["table"], value["column"]))):
            value["column"] = ids.default_name(new)
        return value
    if isinstance(value, list | tuple):
        return [_retargeted(each, moved) for each in value]
    if not (isinstance(value, str) and value.startswith(_RENAMEABLE)):
        return value
    kind, _, key = value.partition(":")
    table, hash_sign, column = key.partition("#")
    new = moved.get(NodeKind.COLUMN.prefix + key) or moved.get(NodeKind.DATASET.prefix + table)
    if new is None:
        return value
    return f"{kind}:{ids.key_of(new)}" + ("" if "#" in new else hash_sign + column)
