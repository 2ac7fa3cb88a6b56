"""Works out which part of the catalog a folder is a newer copy of.

The folder may be a source, one part of a source, or several sources together, and may be another
checkout than the one that was synced.
"""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from os.path import relpath
from pathlib import Path, PurePosixPath

from catalog.model.kinds import NodeKind, SourceKind
from catalog.model.records import SourceState
from catalog.store.collections import MANIFESTS, SOURCES
from catalog.store.protocol import Reader

_AFTER_THE_FILE = re.compile(r"(?<=\.yaml)#.*|(?<=\.yml)#.*", re.IGNORECASE)
_DOMAIN_FILE = re.compile(r"_domain\.ya?ml", re.IGNORECASE)
_HALF = 0.5

Contracts = Mapping[str, str]
"""A Contract's id → its file, relative to the folder that was read."""


@dataclass(frozen=True)
class Folder:
    location: Path  # where it is in the user's checkout; it may be one file
    root: Path  # the folder to which its file names are relative
    contracts: Contracts
    files: Collection[str]  # all that was read, the registries above it included
    kind: str = SourceKind.MESH


@dataclass(frozen=True)
class Replaced:
    """The units of a stored source that the folder takes the place of."""

    source: SourceState
    units: frozenset[str]
    whole: bool
    note: str


@dataclass(frozen=True)
class _Alignment:
    """Where the folder's root and a source's root lie, below a folder that holds both."""

    folder: PurePosixPath
    source: PurePosixPath

    def covers(self, folder: Folder, stored_file: str) -> bool:
        file = _normal(self.source / stored_file)
        if _DOMAIN_FILE.fullmatch(file.name) and any(
            _normal(self.folder / each) == file for each in folder.files
        ):
            return True
        covered = self.folder / folder.location.relative_to(folder.root)
        return file.is_relative_to(covered) and ".." not in file.parts


def replaced_by(reader: Reader, folder: Folder, name: str | None) -> list[Replaced]:
    """With a name, the folder is that source and no other, just as in a sync."""
    sources = [
        source
        for source in SOURCES.scan(reader).values()
        if source.kind == folder.kind and source.last_success and name in (None, source.name)
    ]
    contracts = _stored_contracts(reader) if sources and folder.kind == SourceKind.MESH else {}
    stored = [
        _Stored(each, MANIFESTS.one(reader, each.name) or {}, contracts.get(each.name, {}), folder)
        for each in sources
    ]
    if name is not None:
        return [each.wholly("by its name") for each in stored]
    if folder.kind != SourceKind.MESH:
        likest = max(stored, key=_Stored.likeness, default=None)
        is_it = likest is not None and likest.likeness() >= _HALF
        return [likest.wholly("by what both hold")] if likest and is_it else []
    # Teams whose pipelines all check out to one path share a location, which then tells nothing.
    at_location = Counter(each.location for each in sources)
    recognised = [
        found
        for each in stored
        if (found := each.by_contracts() or each.by_location(at_location[each.source.location]))
    ]
    # Once the folder is known to be one source, a table that another defines is a true conflict.
    return recognised or [found for each in stored if (found := each.by_redefinition())]


@dataclass(frozen=True)
class _Stored:
    source: SourceState
    units: Collection[str]
    contracts: Contracts
    folder: Folder

    def wholly(self, reason: str) -> Replaced:
        return self._replaced(self.units, reason)

    def likeness(self) -> float:
        """The share of their units that both have. The same location counts for half."""
        ours, theirs = set(self.folder.files), set(self.units)
        same_place = self.source.location == str(self.folder.location)
        return len(ours & theirs) / max(len(ours), len(theirs), 1) + _HALF * same_place

    def by_contracts(self) -> Replaced | None:
        """The folder has at least half of the contracts that the source has in the same place."""
        votes = Counter(self._alignments())
        for alignment, count in votes.most_common(1):
            covered = sum(alignment.covers(self.folder, each) for each in self.contracts.values())
            if count * 2 >= covered:
                return self._under(alignment, "by the contracts that both have")
        return None

    def by_location(self, sources_there: int) -> Replaced | None:
        if self.source.location is None or sources_there > 1:
            return None
        theirs, ours = Path(self.source.location), self.folder
        if not (ours.location.is_relative_to(theirs) or theirs.is_relative_to(ours.location)):
            return None
        root = theirs.parent if theirs.name in self.units else theirs
        top = min(root, ours.root, key=lambda path: len(path.parts))
        below = (PurePosixPath(*Path(relpath(each, top)).parts) for each in (ours.root, root))
        found = self._under(_Alignment(*below), "by its location")
        return found if found.units else None

    def by_redefinition(self) -> Replaced | None:
        shared = self._redefined()
        if not shared:
            return None
        if len(shared) * 2 >= len(self.contracts):
            return self.wholly("by the tables that both define")
        note = (
            f"This folder redefines {len(shared)} of the {len(self.contracts)} contracts of the "
            f"source '{self.source.name}', and the others were kept. If it is all of that source, "
            f"pass --name {self.source.name}."
        )
        units = frozenset(each for each in self.units if _file_of(each) in shared)
        return Replaced(self.source, units, False, note)

    def _under(self, alignment: _Alignment, reason: str) -> Replaced:
        if alignment.folder == alignment.source and self.folder.location == self.folder.root:
            return self.wholly(reason)
        moved_here = self._redefined()
        units = [
            unit
            for unit in self.units
            if _file_of(unit) in moved_here or alignment.covers(self.folder, _file_of(unit))
        ]
        return self._replaced(units, reason)

    def _replaced(self, units: Collection[str], reason: str) -> Replaced:
        whole = len(units) == len(self.units)
        part = "the source" if whole else "its part of the source"
        note = f"This folder stands for {part} '{self.source.name}', {reason}."
        return Replaced(self.source, frozenset(units), whole, note)

    def _redefined(self) -> set[str]:
        return {file for each, file in self.contracts.items() if each in self.folder.contracts}

    def _alignments(self) -> Iterator[_Alignment]:
        """One for each contract whose path on one side is the end of its path on the other."""
        for contract in sorted(self.contracts.keys() & self.folder.contracts.keys()):
            ours = PurePosixPath(self.folder.contracts[contract]).parts
            theirs = PurePosixPath(self.contracts[contract]).parts
            common = min(len(ours), len(theirs))
            if ours[-common:] == theirs[-common:]:
                yield _Alignment(PurePosixPath(*theirs[:-common]), PurePosixPath(*ours[:-common]))


def _stored_contracts(reader: Reader) -> dict[str, dict[str, str]]:
    by_source: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for node in reader.nodes(reader.ids(NodeKind.CONTRACT)).values():
        for claim in node.claims:
            if "file" in claim.props:
                by_source[claim.source][node.id] = claim.props["file"]
    return by_source


def _file_of(unit: str) -> str:
    return _AFTER_THE_FILE.sub("", unit)


def _normal(path: PurePosixPath) -> PurePosixPath:
    return PurePosixPath(posixpath.normpath(path))
