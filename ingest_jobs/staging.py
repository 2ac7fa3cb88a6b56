"""Hashes each loaded file, and keeps a copy of it under that SHA-256."""

import hashlib
import os
import stat
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, Self

from catalog.model.errors import BadInput, RunFailed
from catalog.model.home import make_private
from ingest_jobs.entries import FileInput
from ingest_jobs.scratch import Scratch

FOLDER = "staged"
INCOMING = f"{FOLDER}/incoming"
_CHUNK_BYTES = 1 << 20
_CACHED_BYTES = 8 << 20
_COPIERS = ThreadPoolExecutor(2, thread_name_prefix="staging")


class StagedFile:
    """A file on its way into the staging area, copied and hashed in one pass in the background.

    A loader may read `original` meanwhile: if it changes before the run commits, the run fails.
    The copy takes its place under its hash only when a run that lists it as an input commits.
    Without `keep`, the file is only hashed.
    """

    def __init__(
        self, home: Path, path: Path, format: str | None = None, *, keep: bool = True
    ) -> None:
        self.original = path.absolute()
        self.source = printable(os.path.normpath(self.original))  # for the source column
        self.format = format
        self._home = home
        self._seen = _identity(path)
        self.size_bytes = self._seen[0]
        self._keep = keep
        self._folder: Scratch | None = None
        self._abandoned = threading.Event()
        self._sha256 = _COPIERS.submit(self._hash)

    @property
    def sha256(self) -> str:
        """Waits for the hash."""
        return self._sha256.result()

    @property
    def copy(self) -> Path:
        """Waits for the copy, which has the original's name and lasts until the run ends."""
        self._sha256.result()
        assert self._folder is not None
        return self._folder.path / self.original.name

    def as_input(self) -> FileInput:
        """Waits for the hash, and checks that the original is still what was hashed."""
        sha256 = self.sha256
        if _identity(self.original) != self._seen:
            raise RunFailed(f"{self.source} changed while it was being read. Run this again.")
        name = printable(self.original.name)
        staged = f"{FOLDER}/{sha256}" if self._keep else None
        return FileInput(sha256, self.size_bytes, name, self.source, staged, self.format)

    def publish(self) -> None:
        """Replaces any earlier copy, so that loading a file again repairs an altered one."""
        if self._keep and self.copy.exists():
            self.copy.chmod(stat.S_IMODE(self.copy.stat().st_mode) & 0o444)
            self.copy.replace(self._home / FOLDER / self.sha256)

    def close(self) -> None:
        self._abandoned.set()
        if not self._sha256.cancel():
            self._sha256.exception()
        if self._folder:
            self._folder.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _hash(self) -> str:
        digest = hashlib.sha256()
        buffer = memoryview(bytearray(_CHUNK_BYTES))
        try:
            with self.original.open("rb", buffering=0) as reader, self._copying() as writer:
                while size := reader.readinto(buffer):
                    if self._abandoned.is_set():
                        raise RunFailed(f"Staging of {self.source} was given up.")
                    digest.update(buffer[:size])
                    if writer:
                        writer.write(buffer[:size])
                        if writer.tell() % _CACHED_BYTES == 0:
                            _uncache(writer.fileno())
        except OSError as error:
            raise BadInput(f"cannot be staged: {error}", file=self.source) from error
        return digest.hexdigest()

    @contextmanager
    def _copying(self) -> Iterator[BinaryIO | None]:
        if not self._keep:
            yield None
            return
        self._folder = Scratch(make_private(self._home) / INCOMING)
        target = self._folder.path / self.original.name
        with target.open("wb") as writer:
            # The copy is no more readable than the original.
            target.chmod(stat.S_IMODE(self.original.stat().st_mode) & 0o644 | 0o600)
            yield writer
            writer.flush()
            os.fsync(writer.fileno())


def printable(path: str) -> str:
    """A path as valid UTF-8, whatever bytes the file system holds."""
    return os.fsencode(path).decode("utf-8", "backslashreplace")


def _uncache(file: int) -> None:
    """A copy is seldom read, and filling the page cache with it costs more than hashing it."""
    if sys.platform == "linux":
        with suppress(OSError):
            os.posix_fadvise(file, 0, 0, os.POSIX_FADV_DONTNEED)


def _identity(path: Path) -> tuple[int, int, int]:
    try:
        status = path.stat()
    except OSError as error:
        raise BadInput(f"cannot be read: {error.strerror}", file=path) from error
    if not stat.S_ISREG(status.st_mode):
        raise BadInput("is not a regular file", file=path)
    return status.st_size, status.st_mtime_ns, status.st_ino
