"""An export as users have it: a zip, the folder that it unpacks to, or one file of it."""

import lzma
import re
import shutil
import stat
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO
from zipfile import BadZipFile, ZipFile, ZipInfo

from catalog.model.errors import BadInput, LimitExceeded
from ingest_jobs.causes import BadContent
from ingest_jobs.files.content import ALWAYS_ALLOWED, MAX_EXPANSION

MAX_FILES = 100_000
_DAMAGE = (BadZipFile, EOFError, NotImplementedError, OSError, lzma.LZMAError, zlib.error)
_ESCAPES = re.compile(r"^([/\\]|[A-Za-z]:)|(^|[/\\])\.\.([/\\]|$)")


@dataclass(frozen=True, eq=False)
class Member:
    """One file of an export."""

    path: PurePosixPath  # within the export
    size: int
    file: Path  # the file on disk that is, or holds, this one
    part: str  # what follows that file's path in the source column
    _open: Callable[[], IO[bytes]]

    def __str__(self) -> str:
        return f"{self.file}{self.part}"

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        try:
            with self._open() as stream:
                yield stream
        except _DAMAGE as error:
            raise self.fault(f"Cannot be read: it is damaged or cut short ({error}).") from None

    def copy_to(self, target: Path) -> None:
        """`target` is ours to choose: no path in an archive ever becomes a path on disk."""
        with self.open() as stream, target.open("wb") as copy:
            shutil.copyfileobj(stream, copy)

    def fault(self, cause: str, line: int | None = None) -> BadInput:
        return BadContent(cause, file=str(self), line=line)


@contextmanager
def open_export(path: Path) -> Iterator[list[Member]]:
    """The export's files. An unsafe archive is refused before any of them is read."""
    if path.is_dir():
        yield _in_folder(path)
    elif not path.is_file():
        raise BadInput("There is no such file or folder.", file=path)
    elif not path.stat().st_size:
        raise BadInput("The file is empty.", file=path)
    elif _is_zip(path):
        try:
            archive = ZipFile(path)
        except (*_DAMAGE, ValueError):
            cause = "This is not a zip file, or is cut short. Download it again."
            raise BadInput(cause, file=path) from None
        with archive:
            yield _in_zip(path, archive)
    else:
        yield [_on_disk(path, path.parent)]


def _is_zip(path: Path) -> bool:
    with path.open("rb") as stream:
        signed = stream.read(4) == b"PK\x03\x04"
    return path.suffix.lower() == ".zip" or (signed and path.suffix.lower() != ".xlsx")


def _on_disk(file: Path, folder: Path) -> Member:
    inside = PurePosixPath(file.relative_to(folder).as_posix())
    return Member(inside, file.stat().st_size, file, "", lambda: file.open("rb"))


def _in_folder(folder: Path) -> list[Member]:
    members = []
    for file in folder.rglob("*"):
        if file.is_symlink() and (
            file.is_dir() or not file.resolve().is_relative_to(folder.resolve())
        ):
            raise BadInput("This link leads out of the export, or to a folder.", file=file)
        if file.is_file():
            members.append(_on_disk(file, folder))
            _check_count(folder, len(members))
    return sorted(members, key=lambda member: member.path)


def _in_zip(path: Path, archive: ZipFile) -> list[Member]:
    _check_count(path, len(archive.infolist()))
    for entry in archive.infolist():
        _check_entry(path, entry)
    entries = [entry for entry in archive.infolist() if not entry.is_dir()]
    _check_expansion(path, entries)
    for name, times in Counter(entry.filename for entry in entries).most_common(1):
        if times > 1:
            raise BadInput(f"Holds {times} files called {name!r}.", file=path)
    members = [
        Member(
            PurePosixPath(entry.filename.replace("\\", "/")),
            entry.file_size,
            path,
            f"!{entry.filename}",
            partial(archive.open, entry),
        )
        for entry in entries
    ]
    return sorted(members, key=lambda member: member.path)


def _check_count(path: Path, files: int) -> None:
    if files > MAX_FILES:
        raise LimitExceeded(f"{path}: Holds more than {MAX_FILES:,} files.")


def _check_entry(path: Path, entry: ZipInfo) -> None:
    if _ESCAPES.search(entry.filename) or stat.S_ISLNK(entry.external_attr >> 16):
        cause = f"Holds a path or a link that leads out of the archive: {entry.filename!r}."
        raise BadInput(cause, file=path)
    if entry.flag_bits & 1:
        raise BadInput("Is protected by a password. Unpack it, and load the folder.", file=path)


def _check_expansion(path: Path, entries: list[ZipInfo]) -> None:
    """`zipfile` stops at a member's declared size, so a false one gains nothing."""
    total = sum(entry.file_size for entry in entries)
    swollen = sum(e.file_size for e in entries if e.file_size > e.compress_size * MAX_EXPANSION)
    if swollen > ALWAYS_ALLOWED or total > max(ALWAYS_ALLOWED, path.stat().st_size * MAX_EXPANSION):
        raise LimitExceeded(
            f"{path}: Unpacks to more than {MAX_EXPANSION} times its size, as a zip bomb does. "
            "If you trust it, unpack it and load the folder."
        )
