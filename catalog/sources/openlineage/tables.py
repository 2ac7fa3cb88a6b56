"""Which node of the catalog a dataset of an event is."""

from collections.abc import Sequence

from catalog.model import ids
from catalog.model.claims import NodeClaim
from catalog.sources.namespaces import NamespaceRule, mapped_id
from catalog.sources.openlineage.fold import Table, table_key


def table_claim(table: Table, rules: Sequence[NamespaceRule]) -> NodeClaim:
    """The table by name alone. It is another source's only by a rule, or at the very same place."""
    symlinks = table.latest.facets.symlinks
    links = (symlinks and symlinks.identifiers) or []
    names = [(table.namespace, table.name), *((each.namespace, each.name) for each in links)]
    own = table_key(table)
    if mapped := next(filter(None, (mapped_id(rules, *each) for each in names)), None):
        return NodeClaim(mapped, _short_name(table, mapped), aliases=(own,), same_as=(mapped,))
    places = (
        ids.external_dataset(namespace, name.strip("/") if "://" in namespace else name.rstrip("/"))
        for namespace, name in names
    )
    return NodeClaim(own, _short_name(table, own), same_as=tuple(dict.fromkeys(places)))


def _short_name(table: Table, node_id: str) -> str:
    """The last part of a path or of a dotted name, as it was spelt."""
    is_path = "/" in table.name or table.namespace == "file"
    parts = table.name.strip("/").split("/") if is_path else ids.split_name(table.name)
    last = parts[-1] if parts else table.name
    renamed = node_id != table_key(table) and ids.fold(last) != ids.default_name(node_id)
    return ids.default_name(node_id) if renamed else last
