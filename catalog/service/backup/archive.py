"""The archive: a ZIP file whose manifest names every member with its SHA-256."""

import hashlib
import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PureWindowsPath
from tempfile import mkstemp
from typing import IO
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from msgspec import DecodeError, Struct, json

from catalog.model.errors import BadInput, IncompatibleFormat, Unavailable
from catalog.store.protocol import FORMAT as STORE_FORMAT
from catalog.store.protocol import LINKER
from catalog.store.upkeep import Versions

FORMAT = 1

_MANIFEST = "lineage-backup.json"
_CHUNK_BYTES = 1 << 20
# All that zipfile raises for bytes that are not what it expects.
_DAMAGED = (BadZipFile, zlib.error, EOFError, OSError, ValueError, RuntimeError)


class Member(Struct, frozen=True):
    sha256: str
    size_bytes: int
    mode: int


class Backup(Struct, frozen=True):
    """What an archive holds."""

    created_at: str
    release: str
    revision: int
    commit: int
    nodes: int
    edges: int
    records: int
    files: int


class _Formats(Struct, frozen=True):
    """The part of the manifest that every later format keeps."""

    format: int
    store_format: int


class _Manifest(_Formats, frozen=True):
    backup: Backup
    members: dict[str, Member]
    linker: int = 0


def chunks(file: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(file.read, _CHUNK_BYTES), b"")


class ArchiveWriter:
    def __init__(self, zip_file: ZipFile) -> None:
        self._zip = zip_file
        self._members: dict[str, Member] = {}

    def add(self, name: str, content: Iterable[bytes], mode: int = 0o600) -> None:
        if not _is_contained(name):
            raise BadInput(f"{name!r} cannot be a name in an archive. Rename or move that file.")
        digest, size = hashlib.sha256(), 0
        with self._zip.open(name, "w", force_zip64=True) as member:
            for chunk in content:
                digest.update(chunk)
                size += member.write(chunk)
        self._members[name] = Member(digest.hexdigest(), size, mode)

    def finish(self, backup: Backup) -> None:
        manifest = _Manifest(FORMAT, STORE_FORMAT, backup, self._members, LINKER)
        self._zip.writestr(_MANIFEST, json.format(json.encode(manifest)))


@contextmanager
def writing(path: Path) -> Iterator[ArchiveWriter]:
    """The file appears, readable by its owner alone, only once all of it is on the disk."""
    draft = None
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        descriptor, draft = mkstemp(".partial", f".{path.name}.", path.parent)
        with os.fdopen(descriptor, "wb") as file:
            with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as zip_file:
                yield ArchiveWriter(zip_file)
            file.flush()
            os.fsync(descriptor)
        Path(draft).replace(path)
    except OSError as error:
        raise Unavailable(f"{path} was not written: {error}.") from error
    finally:
        if draft:
            Path(draft).unlink(missing_ok=True)


class Archive:
    """An archive whose format, names and hashes have all been checked."""

    def __init__(self, path: Path, zip_file: ZipFile) -> None:
        self.path = path
        self._zip = zip_file
        manifest = self._manifest()
        self.backup, self.members = manifest.backup, manifest.members
        self.versions = Versions(manifest.store_format, manifest.linker)
        self._check_names()
        for name, member in self.members.items():
            with self.open(name) as file:
                digest = hashlib.sha256()
                for chunk in chunks(file):
                    digest.update(chunk)
            if digest.hexdigest() != member.sha256:
                raise self.damaged(f"{name} does not have its hash")

    def open(self, name: str) -> IO[bytes]:
        if name not in self.members:
            raise self.damaged(f"it has no {name}")
        return self._zip.open(name)

    def damaged(self, cause: object) -> BadInput:
        return _damaged(self.path, cause)

    def _manifest(self) -> _Manifest:
        if _MANIFEST not in self._zip.namelist():
            raise BadInput("this is not a lineage backup", file=self.path)
        text = self._zip.read(_MANIFEST)
        found = json.decode(text, type=_Formats)
        if found.format > FORMAT:
            raise IncompatibleFormat(str(self.path), found.format, FORMAT)
        if found.store_format > STORE_FORMAT:
            what = f"The catalog in {self.path}"
            raise IncompatibleFormat(what, found.store_format, STORE_FORMAT)
        return json.decode(text, type=_Manifest)

    def _check_names(self) -> None:
        names = self._zip.namelist()
        for name in (*names, *self.members):
            if not _is_contained(name):
                raise self.damaged(f"the name {name!r} leads out of the home folder")
        if sorted(names) != sorted([*self.members, _MANIFEST]):
            raise self.damaged("its members are not those that its manifest lists")


@contextmanager
def reading(path: Path) -> Iterator[Archive]:
    try:
        file = path.open("rb")
    except OSError as error:
        raise BadInput(f"cannot be read: {error.strerror}", file=path) from error
    with file:
        try:
            archive = Archive(path, ZipFile(file))
        except (*_DAMAGED, DecodeError) as error:
            raise _damaged(path, error) from error
        yield archive


def _damaged(path: Path, cause: object) -> BadInput:
    return BadInput(f"this is not a sound backup: {cause}. Nothing was changed.", file=path)


def _is_contained(name: str) -> bool:
    """Whether a name stays below the folder that it is unpacked in, on any system."""
    parts = name.replace("\\", "/").split("/")
    return name.isprintable() and not any(
        part in ("", ".", "..") or PureWindowsPath(part).drive for part in parts
    )
