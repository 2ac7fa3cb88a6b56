"""A model that keeps its `unique_id` and gets another table has been renamed."""

from dataclasses import replace
from typing import Any
from urllib.parse import unquote

from msgspec.structs import replace as replace_parts

from catalog.model import ids
from catalog.model.address import Address
from catalog.model.claims import Claims, Evidence, Rename, Unit

_BUILT_BY_DBT = ("model.", "snapshot.", "seed.")


def with_renames(claims: Claims, state: dict[str, Any] | None) -> Claims:
    """The state holds each model's table, and its earlier ones, whose names still find it."""
    tables, earlier = ((state or {}).get(part, {}) for part in ("tables", "earlier"))
    built = {
        key: unit
        for key, unit in claims.units.items()
        if key.startswith(_BUILT_BY_DBT) and isinstance(unit, Unit)
    }
    now = {key: unit.nodes[0].id for key, unit in built.items()}
    in_use, renamed = set(now.values()), {}
    for key, unit in built.items():
        known = dict.fromkeys([*earlier.get(key, ()), tables.get(key, now[key])])
        # A namespace rule gives a table another id too, and leaves the old one as an alias.
        # So does a `host`, and the old one is then read as an address.
        claim = unit.nodes[0]
        olds = [old for old in known if old not in in_use and old not in claim.aliases]
        if olds := [old for old in olds if not _is_at(old, claim.addresses)]:
            evidence = Evidence("unique_id", note=key)
            unit.renames += [Rename(old, now[key], evidence, _aliases(old)) for old in olds]
            renamed[key] = olds
    return replace(claims, state={**claims.state, "tables": now, "earlier": renamed})


def _is_at(table: str, addresses: tuple[Address, ...]) -> bool:
    old = Address.from_id(table)
    return any(old and replace_parts(old, host="").agrees_with(each) for each in addresses)


def _aliases(table: str) -> tuple[str, ...]:
    parts = ids.split_name(unquote(ids.key_of(table).rpartition("/")[2]))
    names = {ids.dataset(None, parts[-1]), ids.dataset(*parts[-2:]), ids.dataset(*parts)}
    return tuple(sorted(names - {table})) if len(parts) > 1 else ()
