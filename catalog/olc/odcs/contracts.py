"""The tables of ODCS files, each as a contract in its place in a mesh."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from open_data_contract_standard import model as odcs

from catalog.model import ids
from catalog.model.address import Address
from catalog.model.findings import Finding, FindingCode, Severity
from catalog.olc import references
from catalog.olc.block import deep_merge
from catalog.olc.checks import content_findings
from catalog.olc.contract import Contract
from catalog.olc.loaded import ContractFile, LoadedContract, digest
from catalog.olc.odcs import servers, standard
from catalog.olc.odcs.translation import Translation, physical_name
from catalog.olc.validation import finding_at, validated
from catalog.olc.yaml_file import Document, field_name, parse


@dataclass(frozen=True, eq=False, kw_only=True)
class OdcsContract(LoadedContract):
    """An ODCS table as a contract. It describes the table, and cannot be run."""

    standard: odcs.OpenDataContractStandard = field(repr=False)
    original: Document = field(repr=False)
    index: int  # of its object in `schema`
    stored_at: tuple[Address, ...]
    qualifiers: tuple[str, ...]  # what comes before the table's name in its id
    doubts: Sequence[Finding]

    @cached_property
    def dataset_id(self) -> str:
        return ids.dataset(*(self.qualifiers or [None]), self.table)

    @property
    def format(self) -> str:
        return "odcs"

    @property
    def registered(self) -> bool:
        return True

    @property
    def details(self) -> Mapping[str, Any]:
        roles = [*(self.standard.roles or ())]
        roles += (role for server in self.standard.servers or () for role in server.roles or ())
        access = {each.role: ids.fold(each.access or "read") for each in roles if each.role}
        return {"roles": access}

    @property
    def compliance(self) -> Mapping[str, Any]:
        inherited = self.home.inherited(None).blocks.get("compliance", {})
        return deep_merge(inherited, self.contract.compliance)

    @cached_property
    def addresses(self) -> tuple[str, ...]:
        return tuple(str(each) for each in self.stored_at)

    @cached_property
    def physical_addresses(self) -> tuple[Address, ...]:
        """With no server, it is the table of this name if the catalog has only one."""
        return self.stored_at or (Address(table=self.table),)

    @cached_property
    def findings(self) -> list[Finding]:
        own = content_findings(self.contract, self.document, self.dataset_id)
        return [*own, *self.doubts]

    def _aliases(self) -> Iterator[str]:
        logical = (self.standard.schema_ or [])[self.index].name or self.table
        yield references.contract_file_alias(self.path.name)
        for name in {self.table, logical}:
            yield from (ids.dataset(None, name), ids.dataset(self.domain, name))
            yield ids.dataset(self.domain, self.system, name)
        for address in self.stored_at:
            if address.schema:
                yield from (ids.dataset(*address.names), ids.dataset(*address.names[-2:]))


@dataclass(frozen=True, eq=False, kw_only=True)
class OdcsTable(ContractFile):
    """One table of an ODCS file, which is parsed eagerly to learn which tables it has."""

    loaded: OdcsContract

    @property
    def fingerprint(self) -> str:
        return digest(f"{self.home.fingerprint(None)}{self.loaded.dataset_id}{self.file.text}")

    def load(self) -> LoadedContract:
        return self.loaded


def read_odcs(files: Sequence[ContractFile]) -> tuple[list[OdcsTable], list[Finding]]:
    """The tables of these files, and a finding for each file that has none."""
    tables, findings = [], []
    for each in files:
        if not (found := list(_contracts_in(each))):
            message = "this ODCS contract has no schema, and so declares no table"
            code, name = FindingCode.MISSING_KEY, each.file.name
            findings.append(Finding(code, Severity.WARNING, message, file=name, line=1))
        tables += found
    return [
        OdcsTable(it.document.file, it.home, loaded=it) for it in _disambiguated(tables)
    ], findings


def _contracts_in(source: ContractFile) -> Iterator[OdcsContract]:
    original, home = parse(source.file), source.home
    contract = standard.validated(home.variables.fill(original.data, original), original)
    objects = contract.schema_ or []
    used = servers.chosen(contract.servers or [], home.environment)
    for index, table in enumerate(objects):
        at = ("schema", index)
        if not (name := physical_name(table)):
            raise original.error(at, f"{field_name(at)} needs 'name'")
        translation = Translation(contract, index, original)
        document = translation.translated()
        scope, _ = source.placed(document)
        places = [servers.address_on(each, name, is_only_table=len(objects) == 1) for each in used]
        if "." in name and not places:
            places = list(references.addresses_of(name))
        schema = next((each.schema for each in places if each.schema), None)
        of_file = [*standard.unknown_keys(contract, original)] if index == 0 else []
        if index == 0 and (unused := [each for each in contract.servers or () if each not in used]):
            of_file.append(_unused_servers(unused, original))
        yield OdcsContract(
            validated(Contract, document.data, document),
            next((each.table for each in places if each.table), name),
            None,
            scope,
            home,
            None,
            document,
            standard=contract,
            original=original,
            index=index,
            stored_at=tuple(dict.fromkeys(places)),
            qualifiers=tuple({ids.fold(it): it for it in (scope.domain, schema) if it}.values()),
            doubts=[*of_file, *translation.findings],
        )


def _unused_servers(unused: Sequence[odcs.Server], document: Document) -> Finding:
    others = " or ".join(dict.fromkeys(str(servers.environment_of(each)) for each in unused))
    message = f"the servers of {others} were left out; to use them instead, pass --env {others}"
    code = FindingCode.UNKNOWN_ENVIRONMENT
    return finding_at(document, "servers", code, message, None, severity=Severity.INFO)


def _disambiguated(tables: Sequence[OdcsContract]) -> Iterator[OdcsContract]:
    """Namesakes on different servers are different tables, so their ids have the contract's."""
    places = defaultdict(set)
    for each in tables:
        places[each.dataset_id].add(each.stored_at[:1])
    for each in tables:
        if len(places[each.dataset_id]) == 1:
            yield each
        else:
            yield replace(each, qualifiers=(each.standard.id or each.file, *each.qualifiers))
