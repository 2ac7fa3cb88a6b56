"""What a `_domain.yaml` or a `_system.yaml` says."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from catalog.model import ids
from catalog.model.claims import NodeClaim, Ref, Unit
from catalog.model.findings import FindingCode
from catalog.model.kinds import EdgeKind
from catalog.olc.loaded import ContractFile, digest
from catalog.olc.neighbours import folded, given, location_of, source_claim, table_or_source
from catalog.olc.registry import Domain, DomainSettings, ExternalSource, System
from catalog.olc.validation import closest, did_you_mean
from catalog.olc.yaml_file import FieldPath
from catalog.sources.mesh.draft import Draft, storable


def domain_claim(name: str) -> NodeClaim:
    return NodeClaim(ids.domain(name), name, {"domain": ids.fold(name)})


def system_claim(domain: str | None, name: str) -> NodeClaim:
    props = given(domain=folded(domain), system=ids.fold(name))
    return NodeClaim(ids.system(domain, name), name, props)


def domain_unit(domain: Domain) -> Unit:
    draft = Draft(domain.document, domain.findings)
    _add_level(draft, domain_claim(domain.name), domain.settings, "domain")
    return draft.unit()


@dataclass(frozen=True)
class SystemUnit:
    """A system, its external sources, and the order of its contracts.

    The edges of `depends_on` and `consumed_by` are here, and find their tables by alias, so that
    an edit to the registry does not make the contracts' own units be built again.
    """

    system: System
    members: Sequence[ContractFile]  # the contracts being synced, of all files for this system
    whole: bool  # False if they are only some of the system's

    @property
    def fingerprint(self) -> str:
        system = self.system
        context = (system.scope, system.variables.state(), system.findings, self.whole)
        present = [each.file.name for each in self.members if each.registration]
        read = [each.fingerprint for each in self.members] if self._needs_table_names else []
        externals = system.settings.external_sources
        read += [each.fingerprint for one in externals for each in self._readers_of(one)]
        return digest(f"{context}{present}{read}{system.document.file.text}")

    def build(self) -> Unit:
        system, domain = self.system, self.system.scope.domain
        draft = Draft(system.document, system.findings)
        _add_level(draft, system_claim(domain, system.name), system.settings, "system")
        if domain:
            parent = system.domain.id if system.domain else domain_claim(domain)
            draft.edge(system.id, EdgeKind.PART_OF, parent, ("domain",))
        self._add_order(draft)
        for index, external in enumerate(system.settings.external_sources):
            self._add_external(draft, external, ("external_sources", index))
        return draft.unit()

    def _add_order(self, draft: Draft) -> None:
        for index, entry in enumerate(self.system.settings.contracts):
            if entry.depends_on and id(entry) in self._present:
                table = self.system.ref_to(entry)
                for position, parent in enumerate(self.system.dependencies(entry)):
                    field = ("contracts", index, "depends_on", position)
                    draft.edge(parent, EdgeKind.PRECEDES, table, field)

    def _add_external(self, draft: Draft, external: ExternalSource, field: FieldPath) -> None:
        claim = source_claim(
            external.type,
            self.system.scope,
            external.name,
            path=external.path,
            format=external.format,
            description=external.description,
            details=given(source_domain=external.source_domain, catalog_path=external.catalog_path),
            **draft.place(field),
        )
        readers = (at for each in self._readers_of(external) for at in each.load().addresses)
        node = table_or_source(claim, external, self.system.scope, readers)
        fed = list(self._tables_fed(draft, external, field))
        for at, table in fed:
            draft.edge(node, EdgeKind.FEEDS, table, at)
        if fed or self.whole:
            draft.describe(node, EdgeKind.PART_OF, self.system.id, field)
            draft.owners(node, external.owner, (*field, "owner"))

    def _tables_fed(
        self, draft: Draft, external: ExternalSource, field: FieldPath
    ) -> Iterator[tuple[FieldPath, str | Ref]]:
        for index, name in enumerate(external.consumed_by):
            at = (*field, "consumed_by", index)
            said = f"'{external.name}' is consumed_by '{name}', which"
            entries = self.system.registered_as(name)
            # A source feeds the bronze table of an entity that goes on through other layers.
            entries = [each for each in entries if each.layer == "bronze"] or entries
            if len(entries) > 1:
                meant = [f"{each.layer}_{each.key}" for each in entries]
                message = f"{said} is registered more than once{did_you_mean(meant)}"
                draft.finding(at, FindingCode.AMBIGUOUS_CONSUMED_BY, message, self.system.id, meant)
            elif entries:
                if id(entries[0]) in self._present:
                    yield at, self.system.ref_to(entries[0])
            elif table := self._tables_by_name.get(ids.fold(name)):
                yield at, table
            elif self.whole:
                meant = self._near(name)
                message = f"{said} is no contract of this system{did_you_mean(meant)}"
                candidates = dict.fromkeys(self._tables_by_name[each] for each in meant)
                draft.finding(
                    at, FindingCode.DANGLING_CONSUMED_BY, message, self.system.id, candidates
                )

    def _readers_of(self, external: ExternalSource) -> Sequence[ContractFile]:
        """The contracts that may describe an external source's files where they lie."""
        if not location_of(external):
            return []
        entries = [self.system.registered_as(name) for name in external.consumed_by]
        if not all(entries):
            return self.members
        named = {id(entry) for each in entries for entry in each}
        return [each for each in self.members if id(each.registration) in named]

    def _near(self, name: str) -> list[str]:
        names = sorted(self._tables_by_name)
        return [each for each in names if ids.fold(name) in each] or closest(name, names)

    @cached_property
    def _present(self) -> set[int]:
        return {id(each.registration) for each in self.members}

    @property
    def _needs_table_names(self) -> bool:
        """Whether some `consumed_by` is not in the registry, so the contracts must be read."""
        externals = self.system.settings.external_sources
        return not all(self.system.registered_as(n) for each in externals for n in each.consumed_by)

    @cached_property
    def _tables_by_name(self) -> dict[str, str]:
        """Each table's id by its name, and by its entity if no other has that entity."""
        loaded = [each.load() for each in self.members]
        uses = Counter(ids.fold(each.entity) for each in loaded)
        by_entity = {ids.fold(each.entity): each.dataset_id for each in loaded}
        unique = {name: table for name, table in by_entity.items() if uses[name] == 1}
        return unique | {ids.fold(each.table): each.dataset_id for each in loaded}


def _add_level(draft: Draft, claim: NodeClaim, settings: DomainSettings, key: str) -> None:
    declared = given(
        description=settings.description,
        compliance=storable(settings.compliance),
        retention=storable(settings.retention),
        details=given(**settings.ownership.accounting) if settings.ownership else None,
        **draft.place((key,)),
    )
    draft.node(replace(claim, props=claim.props | declared))
    draft.ownership(claim.id, settings.ownership)
