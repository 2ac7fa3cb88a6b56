"""Overlays a version of a source on a catalog, as a sync would, and writes nothing."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from catalog.model import ids
from catalog.model.claims import Claims
from catalog.model.findings import Finding
from catalog.model.kinds import NodeKind, SourceKind
from catalog.olc.layout import Layout, survey
from catalog.olc.loaded import ContractFile
from catalog.review.checks.report import Coverage
from catalog.review.match_source import Folder, Replaced, replaced_by
from catalog.sources.mesh.reader import read_mesh
from catalog.store.collections import MANIFESTS, SOURCES
from catalog.store.overlay import Overlay
from catalog.store.protocol import Reader, Write
from catalog.sync.plan import SyncReport, SyncRequest, plan_forget, plan_sync
from catalog.sync.units import Units

_UNNAMED = "(this folder)"
_ALONE = (
    "Only this folder was checked, with no catalog: other teams' tables, consumers and insights "
    "were not seen."
)


@dataclass(frozen=True)
class Draft:
    """One version of a folder, read and not yet synced."""

    claims: Claims
    spellings: Mapping[str, str]
    layout: Layout | None = None  # of a mesh; None if this version does not have the folder
    notes: tuple[str, ...] = ()  # on what limits a comparison with the version before

    @property
    def files(self) -> list[ContractFile]:
        return self.layout.contracts if self.layout else []

    @cached_property
    def units(self) -> Units:
        return Units(self.claims, self.spellings)

    def contracts(self) -> dict[str, str]:
        """Each Contract's id, with its file. This parses them all."""
        return {
            claim.id: claim.props["file"]
            for unit in self.units.changed_since({}).values()
            for claim in unit.nodes
            if claim.id.startswith(NodeKind.CONTRACT.prefix)
        }

    def tables(self) -> set[str]:
        if self.claims.kind != SourceKind.MESH:
            claims = (it for unit in self.units.changed_since({}).values() for it in unit.nodes)
            return {it.id for it in claims if it.id.startswith(NodeKind.DATASET.prefix)}
        return {NodeKind.DATASET.prefix + ids.key_of(each) for each in self.contracts()}


def read_draft(
    path: Path | None,
    environment: str | None,
    variables: Mapping[str, str],
    spellings: Mapping[str, str],
) -> Draft:
    if path is None:
        return Draft(Claims(SourceKind.MESH, {}), spellings)
    claims = read_mesh(path, environment=environment, variables=variables)
    return Draft(claims, spellings, survey(path, environment, variables, hide_secrets=True))


def folder_of(location: Path, drafts: Sequence[Draft], root: Path | None = None) -> Folder:
    """All that any of these versions holds. Where a file has moved, the last version counts.

    A mesh knows its own `root`, the folder to which file names are relative.
    """
    units = {unit for each in drafts for unit in each.claims.units}
    if root:
        return Folder(location, root, {}, units, drafts[0].claims.kind)
    layout = next(each.layout for each in drafts if each.layout)
    if location.name.lower().startswith(("_domain.y", "_system.y")):
        location = location.parent  # A registry stands for its folder.
    return Folder(
        location,
        location if layout.root == layout.location else location.parent,
        {contract: file for each in drafts for contract, file in each.contracts().items()},
        units,
    )


@dataclass(frozen=True)
class Previewed:
    reader: Reader
    write: Write
    report: SyncReport


class Preview:
    """An overlay of the catalog without the units that a folder replaces."""

    def __init__(self, catalog: Reader, folder: Folder, name: str | None) -> None:
        replaced = replaced_by(catalog, folder, name)
        self._root = folder.root
        self._sources = SOURCES.scan(catalog)
        self.source = name or next((each.source.name for each in replaced if each.whole), _UNNAMED)
        self.coverage = self._coverage(catalog, replaced, name)
        self.stage = catalog
        for each in replaced:
            if each.source.name != self.source:
                self.stage = _without(self.stage, each)

    def lay(self, draft: Draft, over: Reader | None = None) -> Previewed:
        base = over or self.stage
        write, report = plan_sync(
            base, SyncRequest(self.source, draft.claims, draft.units, force=True, is_draft=True)
        )
        return Previewed(Overlay(base, write), write, report)

    def located(self, finding: Finding) -> Finding:
        """With a path from the working directory, or else the name of the source that has it."""
        if finding.file is None:
            return finding
        if finding.source in (None, self.source):
            return replace(finding, file=shown(self._root / finding.file), source=None)
        source = self._sources.get(finding.source or "")
        there = Path(source.location, finding.file) if source and source.location else None
        return replace(finding, file=shown(there)) if there and os.path.isfile(there) else finding  # noqa: PTH113

    def _coverage(
        self, catalog: Reader, replaced: Sequence[Replaced], name: str | None
    ) -> Coverage:
        if not (catalog.state.revision or self._sources):
            return Coverage(None, [], [_ALONE])
        notes = [
            f"Laid over revision {catalog.state.revision} of the catalog; nothing was written."
        ]
        notes += [each.note for each in replaced]
        if not replaced and name:
            notes.append(f"The catalog has no source '{name}', so this folder counts as a new one.")
        elif not replaced:
            notes.append("This folder counts as a new source. If it is not one, pass --name.")
        return Coverage(catalog.state.revision, [each.source.name for each in replaced], notes)


def shown(path: Path) -> str:
    """Relative to the working directory if it is in there, and otherwise absolute."""
    whole, here = Path(os.path.normpath(path)), Path.cwd()
    return (whole.relative_to(here) if whole.is_relative_to(here) else whole).as_posix()


def _without(reader: Reader, replaced: Replaced) -> Reader:
    """Forgets a source as if these were all its units. One that has others keeps its health."""
    source, narrowed = replaced.source, Write()
    MANIFESTS.put(narrowed, source.name, dict.fromkeys(replaced.units, ""))
    write, _ = plan_forget(Overlay(reader, narrowed), source)
    if not replaced.whole:
        SOURCES.put(write, source.name, source)
    return Overlay(reader, write)
