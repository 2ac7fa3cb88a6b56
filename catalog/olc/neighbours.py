"""The nodes that a contract names: what it reads, where that came from, and who reads it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, cast

from msgspec.structs import replace

from catalog.model import ids
from catalog.model.claims import NodeClaim, Ref
from catalog.model.props import Props
from catalog.model.secrets import redact
from catalog.olc import references
from catalog.olc.contract import Consumer, Link, Source, UpstreamSource
from catalog.olc.loaded import LoadedContract
from catalog.olc.references import Scope
from catalog.olc.registry import ExternalSource
from catalog.olc.yaml_file import FieldPath

_NEVER_A_TABLE = ("landing", "api", "file", "stream", "source_system")
_MAY_NAME_A_TABLE = ("delta", "iceberg", "file")  # a link of any format is a `file`
_LANDING_ROOT = "{landing_root}/"


@dataclass(frozen=True)
class Neighbour:
    """A Source or Consumer that the contract declares, or a reference to what may be a table."""

    node: NodeClaim | Ref
    field: FieldPath

    @property
    def end(self) -> str | Ref:
        """What stands for it at the end of an edge."""
        return self.node if isinstance(self.node, Ref) else self.node.id

    def is_in(self, scope: Scope) -> bool:
        """Whether this is a Source of that system, unless it turns out to be a table."""
        claim = self.node.otherwise if isinstance(self.node, Ref) else self.node
        return not claim.placeholder and claim.props.get("system") == folded(scope.system)


@dataclass(frozen=True)
class Input(Neighbour):
    """The contract's `source`, or one of its `links`."""

    name: str  # what the contract's SQL calls it
    link: Link | None = None
    is_query: bool = False  # a query over the mesh, with no table of its own

    @property
    def is_table(self) -> bool:
        """Whether it is in the mesh, so that its `query` may name the tables beside it."""
        return self.is_query or (isinstance(self.node, Ref) and self.node.otherwise.placeholder)

    def covers(self, table: str, loaded: LoadedContract) -> bool:
        """Whether a table in this input's `query` is the input itself."""
        if not isinstance(self.node, Ref) or not self.is_table:
            return not self.is_query
        if ids.fold(table) in map(ids.fold, (self.name, self.node.otherwise.name or "")):
            return True
        return not set(self.node.tries).isdisjoint(loaded.ref(table).tries)


@dataclass(frozen=True)
class Origin(Neighbour):
    """An entry of `upstream_sources`, at any depth."""

    declared: UpstreamSource
    feeds: str | Ref


@dataclass(frozen=True)
class Reader(Neighbour):
    """An entry of `downstream` or of `consumers`, at any depth."""

    declared: Consumer
    reads: str | Ref


def inputs(loaded: LoadedContract) -> Iterator[Input]:
    """A link that gives neither a path nor a table is left out."""
    if source := loaded.contract.source:
        field = ("source", "path") if source.path else ("source",)
        is_query = bool(source.query) and not source.path and source.type in ("table", None)
        yield Input(_source_node(loaded, source), field, "source", is_query=is_query)
    for index, link in enumerate(loaded.contract.links):
        if link.table:
            yield Input(loaded.ref(link.table), ("links", index, "table"), link.name, link)
        elif link.path:
            field_path = ("links", index, "path")
            if _names_table(link.type, link.path):
                yield Input(loaded.ref(link.path), field_path, link.name, link)
            else:
                format_ = link.type if "type" in link.model_fields_set else None
                node = _stored_at(loaded, field_path, link.path, "file", format_)
                yield Input(node, field_path, link.name, link)


def upstream_tables(loaded: LoadedContract) -> Iterator[Neighbour]:
    """`upstream` and `upstream_contracts`."""
    for index, name in enumerate(loaded.contract.upstream):
        yield Neighbour(references.product_ref(name, loaded.scope), ("upstream", index))
    for index, each in enumerate(loaded.contract.upstream_contracts):
        narrowed = (each.domain, each.system, each.layer)
        ref = references.contract_ref(each.contract, loaded.scope, *narrowed)
        yield Neighbour(ref, ("upstream_contracts", index, "contract"))


def origins(loaded: LoadedContract) -> Iterator[Origin]:
    return _behind(loaded, loaded.contract.upstream_sources, loaded.dataset_id, ())


def _behind(
    loaded: LoadedContract, declared: Iterable[UpstreamSource], feeds: str | Ref, path: FieldPath
) -> Iterator[Origin]:
    for index, each in enumerate(declared):
        field = (*path, "upstream_sources", index)
        origin = Origin(_origin_node(loaded, each, field), field, each, feeds)
        yield origin
        yield from _behind(loaded, each.upstream_sources, origin.end, field)


def readers(loaded: LoadedContract) -> Iterator[Reader]:
    return _after(loaded, loaded.contract.downstream, loaded.dataset_id, ("downstream",))


def _after(
    loaded: LoadedContract, declared: Iterable[Consumer], reads: str | Ref, path: FieldPath
) -> Iterator[Reader]:
    for index, each in enumerate(declared):
        field = (*path, index)
        reader = Reader(_consumer_node(loaded, each, field), field, each, reads)
        yield reader
        yield from _after(loaded, each.consumers, reader.end, (*field, "consumers"))


def source_claim(type_: str | None, scope: Scope, name: str, **props: Any) -> NodeClaim:
    name = redact(name)
    known = given(type=type_, domain=folded(scope.domain), system=folded(scope.system), **props)
    return NodeClaim(ids.source(type_, scope.domain, scope.system, name), name, known)


def location_of(origin: UpstreamSource | ExternalSource) -> str | None:
    """Where an origin's files are, if it says."""
    if origin.catalog_path and references.is_location(origin.catalog_path):
        return origin.catalog_path
    return origin.path


def table_or_source(
    claim: NodeClaim, origin: UpstreamSource | ExternalSource, scope: Scope, readers: Iterable[str]
) -> NodeClaim | Ref:
    """An origin that is declared as external, and may be a table that has a contract."""
    named = _named_table(claim, origin.catalog_path, scope)
    if isinstance(named, Ref) and not references.table_parts(named.text)[1:]:
        named = _in_its_home(named, origin, scope)
    path = location_of(origin)
    stored = references.location_ref(path, claim, readers) if path else claim
    if isinstance(named, Ref) and isinstance(stored, Ref):
        guesses = named.guesses + stored.guesses
        at = named.addresses + stored.addresses
        return replace(named, tries=named.tries + stored.tries, guesses=guesses, addresses=at)
    return named if isinstance(named, Ref) else stored


def _in_its_home(bare: Ref, origin: UpstreamSource | ExternalSource, scope: Scope) -> Ref:
    """An origin that says where it is means the table there. A namesake elsewhere is a guess."""
    if isinstance(origin, ExternalSource):
        domain, _, system = (origin.source_domain or "").partition("/")
    else:
        domain, system = "", origin.system or ""
    if not domain and not system:
        return bare
    name = "".join(references.table_parts(bare.text))
    home = [domain or scope.domain, *filter(None, [system])]
    there = ids.dataset(*home, name)
    in_domain = (ids.dataset(domain, name),) if domain else ()
    tries = tuple(dict.fromkeys((there, *in_domain, *bare.tries)))
    return replace(bare, tries=tries, guesses=tries[1:])


def _named_table(claim: NodeClaim, address: str | None, scope: Scope) -> NodeClaim | Ref:
    type_ = claim.props.get("type")
    name = address or (claim.name if type_ == "table" else None)
    if not name or type_ in _NEVER_A_TABLE or references.is_location(name):
        return claim
    parts = references.table_parts(name)
    if type_ == "table" or references.has_table_prefix(name) or (type_ is None and parts[1:]):
        return replace(references.table_ref(name, scope), otherwise=claim)
    # A database outside the mesh may well have a schema and table named like ours.
    at = references.addresses_of(name)
    return Ref(redact(name), (ids.dataset(*parts),), claim, addresses=at) if parts[2:] else claim


def given(**props: Any) -> Props:
    """The properties that have a value, with no credential in their text."""
    known = {
        key: redact(value) if isinstance(value, str) else value
        for key, value in props.items()
        if value or value is False or value == 0
    }
    return cast(Props, known)


def folded(name: str | None) -> str | None:
    return name and ids.fold(name)


def _source_node(loaded: LoadedContract, source: Source) -> NodeClaim | Ref:
    if source.path and _names_table(source.type, source.path):
        return loaded.ref(source.path)
    if source.path:
        type_ = source.type or "file"
        return _stored_at(loaded, ("source", "path"), source.path, type_, source.format)
    name = source.dlt and (source.dlt.source or source.dlt.base_url)
    place = _place(loaded, ("source",))
    return source_claim(source.type, loaded.scope, name or f"source of {loaded.table}", **place)


def _names_table(type_: str | None, path: str) -> bool:
    is_declared = type_ in ("table", None) and not references.is_location(path)
    return is_declared or references.has_table_prefix(path)


def _stored_at(
    loaded: LoadedContract, field: FieldPath, path: str, type_: str, format_: str | None
) -> NodeClaim | Ref:
    """Files are the table that is stored there, or an origin that names them, or a Source."""
    for index, origin in enumerate(loaded.contract.upstream_sources):
        if origin.path and origin.path.rstrip("/") == path.rstrip("/"):
            return _origin_node(loaded, origin, ("upstream_sources", index))
    name = _name_of_path(loaded, field, path)
    claim = source_claim(
        type_, loaded.scope, name, path=path, format=format_, **_place(loaded, field)
    )
    stored = references.location_ref(path, claim, loaded.addresses)
    is_name = not references.is_location(path) and references.table_parts(path)[1:]
    if is_name and type_ in _MAY_NAME_A_TABLE and isinstance(stored, Ref):
        named = loaded.ref(path).tries
        if {loaded.dataset_id, *loaded.aliases}.isdisjoint(named):
            return replace(stored, tries=stored.tries + named, guesses=stored.guesses + named)
    return stored


def _name_of_path(loaded: LoadedContract, field: FieldPath, path: str) -> str:
    """A path under the landing root is named from there on, wherever that root is set to be."""
    written = loaded.document.value_at(field)
    if isinstance(written, str) and written.startswith(_LANDING_ROOT):
        rest = written.removeprefix(_LANDING_ROOT)
        path = loaded.home.variables.fill(rest, loaded.document, field) or path
    return path.rstrip("/") or path


def _origin_node(
    loaded: LoadedContract, origin: UpstreamSource, field: FieldPath
) -> NodeClaim | Ref:
    claim = source_claim(
        origin.type,
        Scope(loaded.domain, origin.system or loaded.system),
        origin.name,
        path=origin.path,
        format=origin.format,
        description=origin.description,
        columns_used=sorted(set(origin.columns_used)),
        details=given(catalog_path=origin.catalog_path, note=origin.note),
        **_place(loaded, field),
    )
    return table_or_source(claim, origin, loaded.scope, loaded.addresses)


def _consumer_node(loaded: LoadedContract, consumer: Consumer, field: FieldPath) -> NodeClaim | Ref:
    props = given(
        type=consumer.type,
        platform=consumer.platform,
        url=consumer.url,
        description=consumer.description,
        refresh=consumer.refresh,
        sla=consumer.sla,
        columns_used=sorted(set(consumer.columns_used)),
        details=given(managed=consumer.managed),
        **_place(loaded, field),
    )
    name = redact(consumer.name)
    claim = NodeClaim(ids.consumer(consumer.platform, consumer.type, name), name, props)
    return replace(loaded.ref(name), otherwise=claim) if consumer.type == "table" else claim


def _place(loaded: LoadedContract, field: FieldPath) -> dict[str, Any]:
    return {"file": loaded.file, "line": loaded.line_of(field)}
