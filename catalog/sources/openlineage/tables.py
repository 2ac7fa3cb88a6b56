"""Which node of the catalog a dataset of an event is."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from catalog.model import ids
from catalog.model.address import Address
from catalog.model.claims import NodeClaim
from catalog.sources.namespaces import NamespaceRule, mapped_id
from catalog.sources.openlineage.events import Dataset

_CTE = re.compile(r"""(?<!\w)(\w++)["`\]]?\s++as\s*+\(""", re.IGNORECASE)

Rules = Sequence[NamespaceRule]


def table_claim(table: Dataset, rules: Rules) -> NodeClaim:
    """The table by its name and its symlinks alone. Callers share it, and must not change it."""
    return _claim(tuple((each.namespace, each.name) for each in table.addresses), tuple(rules))


@lru_cache(maxsize=4096)  # One event asks for each of its tables about ten times.
def _claim(names: tuple[tuple[str, str], ...], rules: tuple[NamespaceRule, ...]) -> NodeClaim:
    table = Dataset(namespace=names[0][0], name=names[0][1])
    at = tuple(
        dict.fromkeys(
            Address.from_openlineage(*name, is_table=is_symlink > 0)
            for is_symlink, name in enumerate(names)
        )
    )
    own = table.key
    if mapped := next(filter(None, (mapped_id(rules, *each) for each in names)), None):
        return NodeClaim(mapped, _short_name(table, mapped), {}, (own,), (mapped,), addresses=at)
    places = (
        ids.external_dataset(namespace, name.strip("/") if "://" in namespace else name.rstrip("/"))
        for namespace, name in names
    )
    name = _short_name(table, own)
    if at[0].needs_quotes:
        return NodeClaim(at[0].id, name, addresses=at)
    return NodeClaim(own, name, same_as=tuple(dict.fromkeys(places)), addresses=at)


def _short_name(table: Dataset, node_id: str) -> str:
    """The last part of a path or of a dotted name, as it was spelt."""
    is_path = "/" in table.name or table.namespace == "file"
    parts = table.name.strip("/").split("/") if is_path else ids.split_name(table.name)
    last = parts[-1] if parts else table.name
    renamed = node_id != table.key and ids.fold(last) != ids.default_name(node_id)
    return ids.default_name(node_id) if renamed else last


def by_sql_name(tables: Iterable[Dataset]) -> dict[str, Dataset]:
    """Each folded name by which SQL can mean just one of these: `orders`, `sales.orders`, …"""
    meanings: dict[str, dict[str, Dataset]] = {}
    for table in tables:
        for address in table.addresses:
            parts = ids.split_name(ids.fold(address.name))
            for start in range(len(parts)):
                meanings.setdefault(".".join(parts[start:]), {})[table.key] = table
    return {name: found.popitem()[1] for name, found in meanings.items() if len(found) == 1}


def ctes_among(tables: Iterable[Dataset] | None, sql: str) -> list[Dataset]:
    """Those that are named like a CTE of the SQL, and so may be no table."""
    ctes = set(map(ids.fold, _CTE.findall(sql)))
    return [each for each in tables or () if ids.fold(each.name).rpartition(".")[2] in ctes]
