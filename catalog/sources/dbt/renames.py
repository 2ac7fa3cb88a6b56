"""A model that keeps its `unique_id` and gets another table has been renamed."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

from msgspec.structs import replace

from catalog.model import ids
from catalog.model.address import Address
from catalog.model.claims import Evidence, Rename
from catalog.sources.dbt.project import Project


def find_renames(
    project: Project, state: Mapping[str, Any]
) -> tuple[dict[str, list[Rename]], dict[str, Any]]:
    """Each model's renames, and the state for the next sync.

    That holds each model's table, and its earlier ones, whose names still find it.
    """
    tables, earlier = (state.get(part, {}) for part in ("tables", "earlier"))
    now = {key: project.claims[key].id for key, it in project.tables.items() if it.kind != "source"}
    in_use, renames = set(now.values()), {}
    for key, table in now.items():
        known = dict.fromkeys([*earlier.get(key, ()), tables.get(key, table)])
        # A namespace rule gives a table another id too, and leaves the old one as an alias.
        # So does a `host`, and the old one is then read as an address.
        claim = project.claims[key]
        olds = [old for old in known if old not in in_use and old not in claim.aliases]
        if olds := [old for old in olds if not _is_at(old, claim.addresses)]:
            evidence = Evidence("unique_id", note=key)
            renames[key] = [Rename(old, table, evidence, _aliases(old)) for old in olds]
    earlier = {key: [each.old for each in found] for key, found in renames.items()}
    return renames, {"tables": now, "earlier": earlier}


def _is_at(table: str, addresses: tuple[Address, ...]) -> bool:
    old = Address.from_id(table)
    return any(old and replace(old, host="").agrees_with(each) for each in addresses)


def _aliases(table: str) -> tuple[str, ...]:
    parts = ids.split_name(unquote(ids.key_of(table).rpartition("/")[2]))
    names = {ids.dataset(None, parts[-1]), ids.dataset(*parts[-2:]), ids.dataset(*parts)}
    return tuple(sorted(names - {table})) if len(parts) > 1 else ()
