"""Loads a mesh of contracts, or any part of one."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path

from catalog.model.claims import Ref
from catalog.model.findings import Finding, reading_order
from catalog.olc.layout import survey
from catalog.olc.loaded import LoadedContract
from catalog.olc.registry import Domain, System

__all__ = ["LoadedContract", "Mesh", "load_mesh"]


@dataclass(frozen=True, eq=False)
class Mesh:
    """A loaded mesh. Contracts are in file order, the disabled and unregistered included."""

    root: Path
    environment: str
    domains: tuple[Domain, ...]
    systems: tuple[System, ...]
    contracts: tuple[LoadedContract, ...]
    findings: tuple[Finding, ...]  # what each file shows by itself; a sync finds more

    def resolve(self, ref: Ref) -> list[LoadedContract]:
        """The contracts that a reference may mean, by the same rule as in a sync."""
        for name in ref.tries:
            if found := self._by_name.get(name):
                return [each for each in found if each.dataset_id == name] or list(found)
        return []

    @cached_property
    def _by_name(self) -> dict[str, list[LoadedContract]]:
        by_name = defaultdict(list)
        for contract in self.contracts:
            for name in (contract.dataset_id, *contract.aliases):
                by_name[name].append(contract)
        return dict(by_name)


def load_mesh(
    path: str | PathLike[str],
    *,
    environment: str | None = None,
    variables: Mapping[str, str] | None = None,
) -> Mesh:
    """Load a mesh, a domain, a system, a folder of contracts, or one contract.

    Whatever lies inside a mesh inherits from the system and domain above it. `variables` fills
    both `${VAR}` and `{name}`, and overrides the values of `environments` and `storage`.
    """
    layout = survey(path, environment, variables)
    contracts = tuple(each.load() for each in layout.contracts)
    findings = list(layout.findings)
    for group in (layout.domains, layout.systems, contracts):
        findings += (finding for each in group for finding in each.findings)
    return Mesh(
        layout.root,
        layout.environment,
        tuple(layout.domains),
        tuple(layout.systems),
        contracts,
        tuple(sorted(findings, key=reading_order)),
    )
