"""One contract in its place in a mesh, after inheritance and substitution."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import blake2b, file_digest
from pathlib import Path
from typing import Any

from msgspec import json

from catalog.model import ids
from catalog.model.address import Address
from catalog.model.claims import Evidence, Ref
from catalog.model.findings import Finding
from catalog.olc import references
from catalog.olc.block import deep_merge
from catalog.olc.checks import contract_findings
from catalog.olc.contract import Contract
from catalog.olc.placeholders import Variables
from catalog.olc.references import Scope
from catalog.olc.registry import (
    DEFAULT_ENVIRONMENT,
    Domain,
    Inheritance,
    Registration,
    System,
    domain_scope,
    inheritance,
    retention_at,
    without_blanks,
)
from catalog.olc.slo import Objectives, effective_slo
from catalog.olc.validation import validated
from catalog.olc.yaml_file import Document, FieldPath, TextFile, field_name, parse


class Home:
    """The system and domain that some contracts share. Either may be missing."""

    def __init__(
        self,
        domain: Domain | None,
        system: System | None,
        given: Variables,
        environment: str | None,
    ) -> None:
        self.domain = domain
        self.system = system
        self.environment = environment or DEFAULT_ENVIRONMENT
        self.scope, self.variables = (
            (system.scope, system.variables) if system else domain_scope(domain, given)
        )
        self._inherited: dict[str | None, Inheritance] = {}
        self._fingerprints: dict[tuple[str | None, ...], str] = {}

    def inherited(self, layer: str | None) -> Inheritance:
        if layer not in self._inherited:
            self._inherited[layer] = inheritance(self.domain, self.system, self.variables, layer)
        return self._inherited[layer]

    def fingerprint(self, layer: str | None) -> str:
        """Changes when anything does that a contract of this layer, or of any, takes from here."""
        layers = (layer,) if layer else self._layers
        if layers not in self._fingerprints:
            inherited = json.encode([self.inherited(each) for each in layers], enc_hook=repr)
            self._fingerprints[layers] = digest(f"{self._setting}{layers}{inherited.decode()}")
        return self._fingerprints[layers]

    @cached_property
    def _setting(self) -> str:
        return repr((self.scope, self.environment, self.variables.state()))

    @cached_property
    def _layers(self) -> tuple[str | None, ...]:
        """Every layer for which the domain or the system has a setting."""
        named: set[str] = set()
        for settings in (level.settings for level in (self.domain, self.system) if level):
            slo = settings.slo.__dict__.values() if settings.slo else ()
            for block in (settings.materialization, settings.server, settings.retention, *slo):
                named.update(block or ())
        return (None, *sorted(named))


@dataclass(frozen=True, eq=False)
class LoadedContract:
    """A parsed contract in its mesh. Only `layer` is case-folded."""

    contract: Contract = field(repr=False)
    table: str
    layer: str | None
    scope: Scope
    home: Home = field(repr=False)
    registration: Registration | None = field(repr=False)
    document: Document = field(repr=False)

    @property
    def format(self) -> str | None:
        """None for OLC, the only format that runs."""
        return None

    @property
    def details(self) -> Mapping[str, Any]:
        """What only its format can say of the table."""
        return {}

    @property
    def script_digest(self) -> str | None:
        """Of the file that `external_logic` names, if it is there."""
        if not ((logic := self.contract.external_logic) and logic.path):
            return None
        script = self.document.file.path.parent / logic.path
        # `isfile` is false, too, for a name that no file can have.
        if not (self.document.file.on_disk and os.path.isfile(script)):  # noqa: PTH113
            return None
        with script.open("rb") as file:
            return file_digest(file, "sha256").hexdigest()

    @cached_property
    def dataset_id(self) -> str:
        return ids.dataset(self.domain, self.table)

    @property
    def domain(self) -> str | None:
        return self.scope.domain

    @property
    def system(self) -> str | None:
        return self.scope.system

    @property
    def entity(self) -> str:
        registered = self.registration.entity if self.registration else None
        return registered or self.contract.dataset or self.table

    @property
    def registered(self) -> bool:
        """False only inside a system whose `contracts:` leaves it out."""
        return self.registration is not None or self.home.system is None

    @property
    def enabled(self) -> bool:
        """Whether the pipeline runs it: it is registered, and not switched off."""
        return self.registration.enabled if self.registration else self.registered

    @property
    def depends_on(self) -> tuple[str, ...]:
        return self.registration.depends_on if self.registration else ()

    @property
    def dependencies(self) -> list[Ref]:
        """`depends_on`, as references."""
        system, entry = self.home.system, self.registration
        return list(system.dependencies(entry)) if system and entry else []

    @property
    def file(self) -> str:
        """Relative to the folder that was loaded."""
        return self.document.file.name

    @property
    def path(self) -> Path:
        return self.document.file.path

    @property
    def compliance(self) -> Mapping[str, Any]:
        return self.contract.compliance

    @property
    def retention(self) -> Mapping[str, Any]:
        """`period` as written, and the `level` that set it."""
        written = self.compliance.get("retention")
        if written and self.document.has(("compliance", "retention")):
            return retention_at("contract", written)
        return self.home.inherited(self.layer).retention

    @property
    def slo(self) -> Objectives:
        own = self.contract.service_levels
        inherited = self.home.inherited(self.layer).slo
        return effective_slo((*inherited, ("contract", own.objectives() if own else {})))

    @cached_property
    def addresses(self) -> tuple[str, ...]:
        """The qualified names and the paths at which the table is stored."""
        output, server = self.contract.materialization, self.contract.server
        written = [each for each in (output.target_path, output.location, server.path) if each]
        names = [each for each in written if references.has_table_prefix(each)]
        if len(references.table_parts(self.contract.info.table_name or "")) > 1:
            names.append(self.contract.info.table_name or "")
        if not names:
            names = [f"{schema}.{self.table}" for schema in self._schemas]
        paths = [each for each in written if not references.has_table_prefix(each)]
        return tuple(dict.fromkeys([*map(references.without_table_prefix, names), *paths]))

    @cached_property
    def physical_addresses(self) -> tuple[Address, ...]:
        """Those by which other sources know it. Its layer's schema outweighs its domain's."""
        unused = {f"{schema}.{self.table}" for schema in self._schemas[1:]}
        written = (
            each for each in self.addresses if each not in unused or self.addresses[0] == each
        )
        return tuple(at for each in written for at in references.addresses_of(each))

    @cached_property
    def _schemas(self) -> list[str]:
        """Where its system keeps the tables of its layer, and those of its domain."""
        names = (f"{self.scope.plain_layer(self.layer or '')}_root", "domain_catalog")
        root, domain = (self.home.variables.get(each, self.document) for each in names)
        is_schema = root and len(references.table_parts(root)) > 1
        roots = [root] if root and is_schema and not references.is_location(root) else []
        return list(dict.fromkeys([*roots, *filter(None, [domain])]))

    @cached_property
    def aliases(self) -> tuple[str, ...]:
        """The other ids by which a `Ref` finds this table."""
        return tuple(sorted(set(self._aliases()) - {self.dataset_id}))

    @cached_property
    def findings(self) -> list[Finding]:
        return contract_findings(
            self.contract, self.document, self.scope, self.dataset_id, self.registered
        )

    def ref(self, text: str) -> Ref:
        """A table's name, as this contract means it."""
        return references.table_ref(text, self.scope)

    def line_of(self, field: str | FieldPath) -> int:
        """The line of a field such as `links[0].path`, or else of its nearest ancestor."""
        return self.document.line_of(field)

    def evidence(self, field: str | FieldPath, **more: Any) -> Evidence:
        name = field if isinstance(field, str) else field_name(field)
        return Evidence(name, self.file, self.document.line_of(field), **more)

    def _aliases(self) -> Iterator[str]:
        domain, system, table = self.domain, self.system, self.table
        yield ids.dataset(None, table)
        yield references.contract_file_alias(self.path.name)
        if domain is None:
            yield ids.dataset(None, None, table)
        for name in {table, self.entity}:
            yield ids.dataset(domain, system, name)
        if self.contract.dataset:
            yield ids.dataset(domain, None, self.contract.dataset)
        if entry := self.registration:
            layer = self.layer if entry.layer else None
            yield references.registration_alias(self.home.scope.domain, system, layer, entry.key)
        if self.layer:
            yield ids.dataset(self.scope.own_layer(self.layer), table)
            yield ids.dataset(domain, self.scope.own_layer(self.layer), table)
        for address in self.addresses:
            if references.is_location(address):
                yield references.location_alias(address)
            elif len(parts := references.table_parts(address)) > 1:
                yield ids.dataset(*parts)
                yield ids.dataset(*parts[-2:])


@dataclass(frozen=True, eq=False)
class ContractFile:
    """A contract that has been read from disk, and not yet parsed."""

    file: TextFile
    home: Home
    registration: Registration | None = None

    @property
    def fingerprint(self) -> str:
        """Covers its text, its script and what it inherits, but not `depends_on`."""
        entry = self.registration
        own = entry and (entry.layer, entry.key, entry.enabled)
        script = self.load().script_digest if "external_logic" in self.file.text else None
        inherited = self.home.fingerprint(self._registered_layer)
        return digest(f"{inherited}{own}{script}{self.file.text}")

    def load(self) -> LoadedContract:
        document = parse(self.file)
        scope, variables = self.placed(document)
        data = variables.fill(document.data, document)
        layer = self._registered_layer or _written(data, "info", "target_layer")
        layer = layer and scope.plain_layer(layer)
        _inherit(data, self.home.inherited(layer))
        _apply_environment(data, self.home.environment)
        contract = validated(Contract, data, document)
        table = _table_name(contract, document)
        return LoadedContract(contract, table, layer, scope, self.home, self.registration, document)

    @property
    def _registered_layer(self) -> str | None:
        layer = self.registration.layer if self.registration else None
        return self.home.scope.plain_layer(layer) if layer else None

    def placed(self, document: Document) -> tuple[Scope, Variables]:
        """Where the mesh does not give a contract its domain or system, the contract does."""
        scope, variables = self.home.scope, self.home.variables
        if scope.domain and scope.system:
            return scope, variables

        def own(key: str) -> str | None:
            text = _written(document.data, "metadata", key) or _written(document.data, "info", key)
            filled: str | None = variables.fill(text, document, ("info", key))
            return None if filled == f"{{{key}}}" else filled

        domain, system = scope.domain or own("domain"), scope.system or own("system")
        catalog = scope.catalog or variables.get("catalog", document)
        placed = Scope(domain, system, catalog, scope.layer_names)
        return placed, variables.within(domain=domain, system=system)


def _inherit(data: dict[str, Any], inherited: Inheritance) -> None:
    for key, block in inherited.blocks.items():
        own = data.get(key)
        if own is None:
            data[key] = block
        elif isinstance(own, dict):  # anything else is a fault, which validation reports
            own = without_blanks(own)
            data[key] = deep_merge(block, own) if key == "compliance" else block | own


def _apply_environment(data: dict[str, Any], environment: str) -> None:
    environments, server = data.get("environments"), data.get("server") or {}
    if isinstance(environments, dict) and isinstance(server, dict):
        chosen = {key: _written(environments, environment, key) for key in ("path", "format")}
        data["server"] = server | without_blanks(chosen)


def _table_name(contract: Contract, document: Document) -> str:
    targets = (contract.materialization.target_path or "", contract.server.path or "")
    names = (*filter(references.has_table_prefix, targets), contract.info.table_name)
    for name in (*names, contract.dataset):
        if (parts := references.table_parts(name or "")) and parts[-1]:
            return parts[-1]
    if title := re.sub(r"\W+", "_", contract.info.title or "").strip("_").lower():
        return title
    raise document.error("info", "the contract names no table; set info.table_name")


def _written(data: Mapping[str, Any], block: str, key: str) -> str | None:
    """A text that is needed before the document is validated."""
    value = data[block].get(key) if isinstance(data.get(block), dict) else None
    return str(value).strip() or None if isinstance(value, str | int | float) else None


def digest(text: str) -> str:
    return blake2b(text.encode(errors="surrogatepass"), digest_size=16).hexdigest()
