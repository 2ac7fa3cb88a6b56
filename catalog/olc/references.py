"""A table's names and aliases, and the order in which a reference tries them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from msgspec.structs import replace

from catalog.model import ids
from catalog.model.address import Address
from catalog.model.claims import NodeClaim, Ref
from catalog.model.props import Props
from catalog.model.secrets import redact
from catalog.olc.placeholders import unfilled

LAYERS = ("bronze", "silver", "gold")

_TABLE_PREFIX = re.compile(r"\s*table:\s*", re.IGNORECASE)
_URL = re.compile(r"([a-z][a-z0-9+.-]*://[^/]*)/?(.*)", re.IGNORECASE | re.DOTALL)
_DATA_FILE = re.compile(r"\.(?:csv|tsv|jsonl?|ndjson|parquet|avro|orc|xlsx?|gz)$", re.IGNORECASE)
_PART_OF_A_FOLDER = re.compile(r"[*?\[=]")  # a pattern, or a partition


@dataclass(frozen=True)
class Scope:
    """Where a reference is written, which decides what a short name means."""

    domain: str | None = None
    system: str | None = None
    catalog: str | None = None
    layer_names: tuple[str, ...] = LAYERS  # what this domain calls bronze, silver and gold

    def plain_layer(self, name: str) -> str:
        """`bronze` for this domain's word for bronze; any other layer as it is, folded."""
        plain = dict(zip(map(ids.fold, self.layer_names), LAYERS, strict=True))
        return plain.get(ids.fold(name), ids.fold(name))

    def own_layer(self, layer: str) -> str:
        return dict(zip(LAYERS, self.layer_names, strict=True)).get(layer, layer)


@lru_cache(maxsize=256)  # A contract's inputs are asked for by each part of its unit.
def table_ref(text: str, scope: Scope) -> Ref:
    """A reference such as `table:catalog.schema.T`, `schema.T` or `T`.

    >>> table_ref("table:`prod`.payments.Charges", Scope("sales")).tries
    ('dataset:prod.payments.charges', 'dataset:payments.charges')
    """
    *qualifiers, table = table_parts(text) or [redact(text)]
    if not qualifiers:
        bare = ids.dataset(None, table)
        in_system = ids.dataset(scope.domain, scope.system, table)
        in_domain = ids.dataset(scope.domain, None, table)
        tries = [ids.dataset(scope.domain, table), in_system, bare, in_domain]
        return _ref(text, tries, bare, table)
    schema = qualifiers[-1]
    exact, short = ids.dataset(*qualifiers, table), ids.dataset(schema, table)
    guesses: tuple[str, ...] = ()
    if scope.plain_layer(schema) not in LAYERS:
        tries, domain = [exact, short], schema
    elif _is_own_catalog(qualifiers[:-1], scope):
        own = ids.dataset(scope.domain, schema, table)
        tries, domain = [exact, own, short] if qualifiers[:-1] else [own, short], None
        if qualifiers[:-1] and not _is_known(qualifiers[-2], scope):  # it may be another domain
            guesses = (own, short) if scope.domain else ()
    else:  # in `payments.silver.charges`, the first part may be another domain
        return _ref(text, [exact], exact, table)
    if scope.domain is None:  # among contracts with no domain, only the table's name tells
        tries.append(ids.dataset(None, None, table))
    return replace(_ref(text, tries, short, table, domain), guesses=guesses)


def product_ref(text: str, scope: Scope) -> Ref:
    """An entry of `upstream`: as `table_ref`, or `domain.system.table`, or a file's path."""
    if text.lower().endswith((".yaml", ".yml")):
        name = re.split(r"[/\\]", text)[-1]
        return _ref(text, [contract_file_alias(name)], contract_file_alias(name), name)
    if is_location(text):
        return _ref(text, [location_alias(text)], location_alias(text), redact(text))
    parts = table_parts(text)
    if len(parts) != 3 or has_table_prefix(text) or _is_catalog(parts[0], scope):
        return table_ref(text, scope)
    if scope.plain_layer(parts[1]) in LAYERS:
        return table_ref(text, scope)
    exact, table = ids.dataset(*parts), parts[2]
    if ids.part(parts[0]) == ids.part(scope.domain):
        own = ids.dataset(scope.domain, table)
        return _ref(text, [exact, own], own, table, scope.domain)
    return _ref(text, [exact, ids.dataset(*parts[1:])], exact, table)


def contract_ref(
    name: str, scope: Scope, domain: str | None, system: str | None, layer: str | None
) -> Ref:
    """An entry of `upstream_contracts`: a table or an entity, and what narrows it down."""
    parts = table_parts(name)
    if len(parts) != 1 or is_location(name):
        return product_ref(name, scope)
    (table,) = parts
    home = domain or scope.domain
    if system is None and ids.part(home) == ids.part(scope.domain):
        system = scope.system
    tries = [registration_alias(home, system, scope.plain_layer(layer), table)] if layer else []
    if domain is None:
        bare = table_ref(name, Scope(home, system))
        return _ref(name, [*tries, *bare.tries], bare.otherwise.id, table)
    named = ids.dataset(domain, table)
    tries += [named, ids.dataset(domain, system, table), ids.dataset(domain, None, table)]
    return _ref(name, tries, named, table, domain)


def location_ref(path: str, otherwise: NodeClaim, readers: Iterable[str]) -> NodeClaim | Ref:
    """The table that is stored at a path, or in the folder of which the path picks some files.

    `readers` are the addresses of the tables that read it, none of which is its own input.
    """
    parts = path.rstrip("/").split("/")
    picks = (at for at, part in enumerate(parts) if _PART_OF_A_FOLDER.search(part))
    first = next(picks, len(parts) - bool(_DATA_FILE.search(path)))
    folders = ("/".join(parts[:end]) for end in range(len(parts) - 1, max(first, 1) - 1, -1))
    tries = tuple(dict.fromkeys(map(location_alias, (path, *folders))))
    if not set(tries).isdisjoint(map(location_alias, readers)):
        return otherwise
    return Ref(redact(path), tries, otherwise, guesses=tries[1:], addresses=addresses_of(path))


def registration_alias(domain: str | None, system: str | None, layer: str | None, name: str) -> str:
    """The alias by which a system's registry finds a table without reading its contract."""
    return ids.dataset(domain, system, layer, name)


def contract_file_alias(file_name: str) -> str:
    return ids.external_dataset("contract", file_name)


def location_alias(path: str) -> str:
    """The alias of a table that is stored at this path, split as OpenLineage splits it."""
    path = redact(path).rstrip("/")
    url = _URL.fullmatch(path)
    return ids.external_dataset(url[1], url[2]) if url else ids.external_dataset("file", path)


def addresses_of(text: str) -> tuple[Address, ...]:
    """The address in a path or a qualified name, if any. A placeholder is an unknown part."""
    if is_location(text):
        return () if unfilled(text) else (Address.from_path(redact(text)),)
    *qualifiers, table = ["" if unfilled(each) else each for each in ["", "", *table_parts(text)]]
    database, schema = qualifiers[-2:] if qualifiers[1:] else ("", "")
    return (Address(database=database, schema=schema, table=table),) if schema and table else ()


def table_parts(text: str) -> list[str]:
    return ids.split_name(redact(without_table_prefix(text)))


def has_table_prefix(text: str) -> bool:
    return _TABLE_PREFIX.match(text) is not None


def without_table_prefix(text: str) -> str:
    prefix = _TABLE_PREFIX.match(text)
    return text[prefix.end() :] if prefix else text


def is_location(text: str) -> bool:
    """Whether this is a file, a folder or a URL, and so not a table's name."""
    return not has_table_prefix(text) and bool("/" in text or _DATA_FILE.search(text))


def _is_catalog(name: str, scope: Scope) -> bool:
    return bool(unfilled(name)) or ids.part(name) == ids.part(scope.catalog)


def _is_own_catalog(qualifiers: list[str], scope: Scope) -> bool:
    return not qualifiers or scope.catalog is None or _is_known(qualifiers[-1], scope)


def _is_known(name: str, scope: Scope) -> bool:
    return _is_catalog(name, scope) or ids.part(name) == ids.part(scope.domain)


def _ref(text: str, tries: list[str], stand_in: str, name: str, domain: str | None = None) -> Ref:
    props: Props = {"domain": ids.fold(domain)} if domain else {}
    otherwise = NodeClaim(stand_in, name, props, placeholder=True)
    return Ref(redact(text), tuple(dict.fromkeys(tries)), otherwise, addresses=addresses_of(text))
