"""A mesh's `_domain.yaml` and `_system.yaml` files, and what contracts inherit from them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from catalog.model import ids
from catalog.model.claims import NodeClaim, Ref
from catalog.model.findings import Finding, FindingCode
from catalog.olc.block import Block, Keyword, Many, Name, deep_merge
from catalog.olc.output import Materialization, Quarantine, Server
from catalog.olc.ownership import Contact, Ownership
from catalog.olc.placeholders import Variables
from catalog.olc.provenance import LineageConfig
from catalog.olc.references import LAYERS, Scope, product_ref, registration_alias, table_parts
from catalog.olc.slo import ALL_LAYERS, ByLayer, Objectives, Slo, by_layer
from catalog.olc.validation import closest, did_you_mean, doubts, finding_at, validated
from catalog.olc.yaml_file import Document

DEFAULT_ENVIRONMENT = "dev"

_FOR_EVERY_LAYER = ("lineage", "quarantine", "observatory", "metadata", "compliance")
_BY_LAYER = ("materialization", "server")


class DomainSettings(Block):
    """`_domain.yaml`. A system may set all of this too."""

    domain: Name | None = None
    version: str | None = None
    description: str | None = None
    bronze_layer: Name | None = None
    silver_layer: Name | None = None
    gold_layer: Name | None = None
    ownership: Ownership | None = None
    slo: Slo | None = None
    compliance: Mapping[str, Any] = {}
    retention: Mapping[str, Any] = {}
    lineage: LineageConfig | None = None
    quarantine: Quarantine | None = None
    materialization: ByLayer[Materialization] | None = None
    server: ByLayer[Server] | None = None
    metadata: Mapping[str, Any] = {}
    observatory: Mapping[str, Any] = {}

    # Part of the format, and of no use to a catalog.
    cost: Any = None
    notifications: Any = None
    notifications_enabled: Any = None
    products: Any = None
    active_gates: Any = None
    quality_coverage: Any = None


class Registration(Block):
    """One entry of a system's `contracts:`."""

    shorthand = "path"

    path: Name
    layer: Keyword | None = None
    entity: Name | None = None
    enabled: bool = True
    depends_on: Many[Name] = ()

    @property
    def key(self) -> str:
        """What tells it from the others of its layer."""
        return self.entity or self.path


class ExternalSource(Block):
    name: Name
    type: Keyword | None = None
    source_domain: str | None = None
    catalog_path: str | None = None
    path: str | None = None
    format: Keyword | None = None
    owner: Many[Contact] = ()
    description: str | None = None
    consumed_by: Many[Name] = ()


class VariableSettings(Block):
    """The part of `_system.yaml` that is needed to fill the rest."""

    storage: Mapping[str, Any] = {}
    environments: Mapping[str, Mapping[str, Any] | None] = {}


class SystemSettings(DomainSettings, VariableSettings):
    """`_system.yaml`."""

    system: Name | None = None
    contracts: Many[Registration] = ()
    external_sources: Many[ExternalSource] = ()


@dataclass(frozen=True)
class Inheritance:
    """What a contract of one layer takes from its system and domain."""

    blocks: Mapping[str, dict[str, Any]] = field(default_factory=dict)
    slo: tuple[tuple[str, Objectives], ...] = ()
    retention: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Domain:
    name: str
    settings: DomainSettings
    document: Document = field(repr=False)
    findings: tuple[Finding, ...]

    @property
    def id(self) -> str:
        return ids.domain(self.name)


@dataclass(frozen=True, eq=False)
class System:
    """One `_system.yaml`. `settings` holds only what that file says."""

    name: str
    domain: Domain | None = field(repr=False)
    scope: Scope
    settings: SystemSettings = field(repr=False)
    variables: Variables = field(repr=False)
    document: Document = field(repr=False)
    findings: tuple[Finding, ...]

    @property
    def id(self) -> str:
        return ids.system(self.scope.domain, self.name)

    def registered_as(self, name: str) -> list[Registration]:
        """The entries that `<entity>` or `<layer>_<entity>` may mean."""
        by_entity, by_layered_entity = self._entries_by_name
        return by_entity.get(ids.fold(name)) or by_layered_entity.get(ids.fold(name), [])

    def ref_to(self, entry: Registration) -> Ref:
        layer = entry.layer and self.scope.plain_layer(entry.layer)
        alias = registration_alias(self.scope.domain, self.name, layer, entry.key)
        return Ref(entry.key, (alias,), NodeClaim(alias, entry.key, placeholder=True))

    def dependencies(self, entry: Registration) -> Iterator[Ref]:
        """What each name in an entry's `depends_on` means: an entity here, or else any table."""
        for name in entry.depends_on:
            others = [each for each in self.registered_as(name) if each is not entry]
            yield self.ref_to(others[0]) if len(others) == 1 else product_ref(name, self.scope)

    @cached_property
    def _entries_by_name(self) -> tuple[dict[str, list[Registration]], ...]:
        plain, layered = defaultdict(list), defaultdict(list)
        for entry in self.settings.contracts:
            plain[ids.fold(entry.key)].append(entry)
            layered[ids.fold(f"{entry.layer}_{entry.key}")].append(entry)
        return dict(plain), dict(layered)


def load_domain(document: Document, given: Variables) -> Domain:
    name = _text(document, "domain", given) or document.file.path.parent.name
    variables = given.within(domain=name, **_layer_variables(given, document))
    settings = validated(DomainSettings, variables.fill(document.data, document), document)
    return Domain(name, settings, document, tuple(doubts(settings, document, ids.domain(name))))


def load_system(
    document: Document, domain: Domain | None, given: Variables, environment: str | None
) -> System:
    name = _text(document, "system", given) or document.file.path.parent.name
    domain_name = domain.name if domain else _text(document, "domain", given)
    layers = _layer_variables(given, *([domain.document] if domain else []), document)
    declared = validated(VariableSettings, document.data, document)
    chosen = declared.environments.get(environment or DEFAULT_ENVIRONMENT) or {}
    values = {k: str(v) for k, v in {**declared.storage, **chosen}.items() if _is_scalar(v)}
    variables = given.within(values, domain=domain_name, system=name, **layers)
    settings = validated(SystemSettings, _filled_system(document, variables), document)
    scope = Scope(domain_name, name, _catalog(variables, document), tuple(layers.values()))
    node = ids.system(domain_name, name)
    findings = (
        *doubts(settings, document, node),
        *_unknown_environment(document, declared, environment, node),
        *misplaced(document, "domain", settings.domain, domain_name, node),
    )
    return System(name, domain, scope, settings, variables, document, findings)


def domain_scope(domain: Domain | None, given: Variables) -> tuple[Scope, Variables]:
    """For a contract that belongs to no system."""
    name = domain.name if domain else None
    layers = _layer_variables(given, *([domain.document] if domain else []))
    return Scope(name, layer_names=tuple(layers.values())), given.within(domain=name, **layers)


def inheritance(
    domain: Domain | None, system: System | None, variables: Variables, layer: str | None
) -> Inheritance:
    blocks: dict[str, dict[str, Any]] = {}
    slo: list[tuple[str, Objectives]] = []
    retention: dict[str, Any] = {}
    for level, holder in (("domain", domain), ("system", system)):
        if holder is None:
            continue
        for key, block in _handed_down(holder.document, variables, layer):
            blocks[key] = deep_merge(blocks.get(key, {}), block)
        if holder.settings.slo:
            slo.append((level, holder.settings.slo.objectives(layer)))
        periods = holder.settings.retention
        if period := periods.get(layer or ALL_LAYERS) or periods.get(ALL_LAYERS):
            retention = retention_at(level, period)
    return Inheritance(blocks, tuple(slo), retention)


def retention_at(level: str, written: Any) -> dict[str, Any]:
    return {**(written if isinstance(written, dict) else {"period": str(written)}), "level": level}


def misplaced(
    document: Document, key: str, written: str | None, actual: str | None, node: str
) -> Iterator[Finding]:
    if written and actual and ids.part(written) != ids.part(actual):
        message = f"{key} says '{written}', but the mesh puts this file in '{actual}', which counts"
        yield finding_at(document, key, FindingCode.MISPLACED, message, node)


def without_blanks(block: Mapping[str, Any]) -> dict[str, Any]:
    """A key with nothing after it overrides nothing."""
    return {key: value for key, value in block.items() if value is not None}


def _handed_down(
    document: Document, variables: Variables, layer: str | None
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Filled anew, since a domain's text may use the variables of each of its systems."""
    for key in (*_FOR_EVERY_LAYER, *_BY_LAYER):
        if block := variables.fill(document.data.get(key), document, (key,)):
            if key in _BY_LAYER:
                layers = by_layer(block)
                block = deep_merge(layers.get(ALL_LAYERS, {}), layers.get(layer, {}))
            yield key, without_blanks(block)


def _filled_system(document: Document, variables: Variables) -> dict[str, Any]:
    """In the registry, a layer's placeholder means the plain word, whatever tables call it."""
    plain = variables.within(None, **{f"{layer}_layer": layer for layer in LAYERS})
    return {
        key: (plain if key == "contracts" else variables).fill(value, document, (key,))
        for key, value in document.data.items()
    }


def _layer_variables(given: Variables, *documents: Document) -> dict[str, Any]:
    """Each layer's name, from the first document that gives one."""
    names = {}
    for layer in LAYERS:
        written = (_text(document, f"{layer}_layer", given) for document in documents)
        names[f"{layer}_layer"] = next(filter(None, written), layer)
    return names


def _catalog(variables: Variables, document: Document) -> str | None:
    parts = table_parts(variables.get("domain_catalog", document) or "")
    return variables.get("catalog", document) or next(iter(parts), None)


def _unknown_environment(
    document: Document, declared: VariableSettings, environment: str | None, node: str
) -> Iterator[Finding]:
    name, known = environment or DEFAULT_ENVIRONMENT, declared.environments
    if known and name not in known:
        hint = did_you_mean(closest(name, known)) or f"; it has {', '.join(known)}"
        message = f"this system has no environment '{name}', so its variables are not set{hint}"
        yield finding_at(
            document,
            "environments",
            FindingCode.UNKNOWN_ENVIRONMENT,
            message,
            node,
            candidates=known,
        )


def _text(document: Document, key: str, variables: Variables) -> str | None:
    value = document.data.get(key)
    return str(variables.fill(value, document, (key,))) if _is_scalar(value) else None


def _is_scalar(value: Any) -> bool:
    return value is not None and not isinstance(value, dict | list)
