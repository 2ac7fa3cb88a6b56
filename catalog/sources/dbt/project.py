"""A manifest's resources as nodes of the catalog: what each is called, and what it reads."""

from collections import Counter
from collections.abc import Sequence

from catalog.model import ids
from catalog.model.address import Address
from catalog.model.claims import NodeClaim, Ref
from catalog.sources.dbt.manifest import Manifest, Resource
from catalog.sources.namespaces import NamespaceRule, mapped_id

TABLES = ("source", "seed", "snapshot", "model")
BUILT = ("model", "snapshot")  # from SQL
READERS = ("exposure", "analysis", "semantic_model", "metric", "saved_query")

_RAW_SCHEMA = "s_"


class Project:
    def __init__(
        self, manifest: Manifest, rules: Sequence[NamespaceRule], host: str | None = None
    ) -> None:
        self.adapter = ids.part(manifest.metadata.adapter_type or "dbt")
        self.server = Address.of(manifest.metadata.adapter_type, host)
        self.resources = manifest.resources()
        self.tables = {k: each for k, each in self.resources.items() if each.kind in TABLES}
        self.readers = {k: each for k, each in self.resources.items() if each.kind in READERS}
        self.groups = {each.name: each for each in (manifest.groups or {}).values()}
        self._rules = rules
        relations = {tuple(map(ids.fold, each.relation)) for each in self.tables.values()}
        self._namesakes = Counter(each[-2:] for each in relations)
        self.claims = {key: self._table_claim(each) for key, each in self.tables.items()}
        self.claims |= {key: _reader_claim(each) for key, each in self.readers.items()}

    def parents(self, resource: Resource) -> list[str]:
        """A function is no node of the catalog, so its caller reads what it reads."""
        found = resource.parents
        for each in found:
            if each.startswith("function.") and each in self.resources:
                found += [more for more in self.resources[each].parents if more not in found]
        return [each for each in found if not each.startswith("function.")]

    def end(self, unique_id: str) -> str | Ref:
        """A reference, unless this manifest has the node: another project may declare it."""
        if unique_id not in self.claims:
            name = unique_id.split(".", 2)[-1]
            alias = ids.external_dataset("dbt", unique_id)
            return Ref(unique_id, (alias,), NodeClaim(alias, name, placeholder=True))
        claim = self.claims[unique_id]
        # Only the unit that declares a table knows, by its plain id, what it is the same as.
        own = NodeClaim(claim.id, placeholder=True)
        return Ref(unique_id, (claim.id,), own) if unique_id in self.tables else claim.id

    def _table_claim(self, table: Resource) -> NodeClaim:
        name = table.name if table.version is None else table.table
        by_dbt = ids.external_dataset("dbt", table.unique_id)
        bare = {ids.dataset(None, name), ids.dataset(None, table.table)}
        if table.ephemeral:  # No query outside dbt can read it.
            return NodeClaim(by_dbt, name)
        parts = table.relation
        address = self._address(table)
        own = ids.external_dataset(self.adapter, ".".join(parts))
        if address.host or address.needs_quotes:
            own = address.id
        exact, short = ids.dataset(*parts), ids.dataset(*parts[-2:])
        # Where two databases have a table of this name, the short one says nothing.
        unique = self._namesakes[tuple(map(ids.fold, parts[-2:]))] == 1
        mapped = mapped_id(self._rules, self.adapter, ".".join(parts))
        is_raw = unique and ids.fold(table.schema or "").startswith(_RAW_SCHEMA)
        node = mapped or (short if is_raw else own)
        same_as = [mapped] if mapped else dict.fromkeys([exact, short] if unique else [exact])
        aliases = sorted({own, by_dbt, exact, short, *bare} - {node})
        return NodeClaim(
            node, name, aliases=tuple(aliases), same_as=tuple(same_as), addresses=(address,)
        )

    def _address(self, table: Resource) -> Address:
        """Only `relation_name` tells which of the names dbt quotes."""
        written = self.server.table_named(table.relation_name or "")
        if list(map(ids.fold, written.names)) == list(map(ids.fold, table.relation)):
            return written
        names = (table.database, table.schema, table.table)
        return Address.of(self.server.platform, self.server.host, *names, exact=False)


def _reader_claim(reader: Resource) -> NodeClaim:
    """With `meta.platform`, an exposure is the consumer that a contract names in the same way."""
    platform = reader.settings.get("platform")
    platform = platform if isinstance(platform, str) and platform.strip() else "dbt"
    type_ = (reader.kind == "exposure" and reader.type) or reader.kind
    node = ids.consumer(platform, type_, reader.name)
    return NodeClaim(node, reader.name, {"platform": platform, "type": type_})
