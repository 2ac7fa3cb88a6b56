"""Makes one unit of each file in a mesh."""

from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from os import PathLike

from catalog.model.claims import Claims, DeferredUnit, Unit
from catalog.model.kinds import SourceKind
from catalog.olc.layout import Layout, survey
from catalog.olc.loaded import ContractFile
from catalog.sources.git import git_commit
from catalog.sources.mesh.registries import SystemUnit, domain_unit


def read_mesh(
    path: str | PathLike[str],
    *,
    environment: str | None = None,
    variables: Mapping[str, str] | None = None,
) -> Claims:
    """What a mesh, or any part of one, says. It takes what `load_mesh` takes.

    Every file is read now, but a contract is parsed only when a sync finds that it has changed,
    so a fault in one is raised by that sync, before it writes anything.
    """
    layout = survey(path, environment, variables, hide_secrets=True)
    return Claims(
        SourceKind.MESH,
        mesh_units(layout),
        location=str(layout.location),
        environment=layout.environment,
        git_commit=git_commit(layout.root),
    )


def mesh_units(layout: Layout) -> dict[str, Unit | DeferredUnit]:
    units: dict[str, Unit | DeferredUnit] = {}
    members: defaultdict[str, list[ContractFile]] = defaultdict(list)
    for contract in layout.contracts:
        name, repeats = contract.file.name, 1
        while name in units:  # a file that is registered again, as a template for several systems
            repeats += 1
            name = f"{contract.file.name}#{repeats}"
        units[name] = DeferredUnit(contract.fingerprint, partial(_built, contract))
        if contract.home.system:
            members[contract.home.system.id].append(contract)
    for domain in layout.domains:
        units[domain.document.file.name] = domain_unit(domain)
    for system in layout.systems:
        unit = SystemUnit(system, members[system.id], layout.has_all_of(system))
        units[system.document.file.name] = DeferredUnit(unit.fingerprint, unit.build)
    for finding in layout.findings:
        units[f"{finding.file}#{finding.code}"] = Unit(findings=[finding])
    return units


def _built(contract: ContractFile) -> Unit:
    # It imports the SQL parser, which a sync with no changed contract does without.
    from catalog.sources.mesh.contracts import contract_unit

    return contract_unit(contract.load())
