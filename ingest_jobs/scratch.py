"""Temporary folders. What a killed process leaves in one is removed by the next that needs one."""

import shutil
import subprocess
import tempfile
import threading
import time
import weakref
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

_PREFIX = "lineage-scratch-"
_LOCK = ".lock"
_SHELL = "/bin/sh"
_ABANDONED_AFTER_SECONDS = 24 * 3600
_CREATING = threading.Lock()
_ROOTS: "weakref.WeakValueDictionary[Path | None, _Root]" = weakref.WeakValueDictionary()


class Scratch:
    """A folder that only its owner can read, until it is closed.

    With no `parent` it is in the system's temporary folder, which is where rows that have yet to
    be masked belong. With `secret`, all of this process's folders there are removed as soon as it
    is killed.
    """

    def __init__(self, parent: Path | None = None, *, secret: bool = False) -> None:
        with _CREATING:
            self._root: _Root | None = _ROOTS.get(parent)
            if self._root is None or not self._root.path.exists():
                self._root = _ROOTS[parent] = _Root(parent)
            if secret:
                self._root.watch()
        self.path = Path(tempfile.mkdtemp(dir=self._root.path))

    def close(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)
        self._root = None

    def __enter__(self) -> Path:
        return self.path

    def __exit__(self, *_: object) -> None:
        self.close()


class _Root:
    """Holds this process's folders, and is locked for as long as it has any."""

    def __init__(self, parent: Path | None) -> None:
        if parent:
            parent.mkdir(parents=True, exist_ok=True)
        sweep(parent)
        self.path = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent))
        # Locked before it has its name, so that no sweep finds it free.
        lock = FileLock(self.path / "new.lock", thread_local=False)
        lock.acquire()
        with suppress(PermissionError):  # Windows renames no open file; there the age decides
            (self.path / "new.lock").rename(self.path / _LOCK)
        weakref.finalize(self, _remove, self.path, lock)
        self._watcher: subprocess.Popen[bytes] | None = None

    def watch(self) -> None:
        """Starts a shell that removes the folder if its input closes before it gets a line."""
        if self._watcher is None and Path(_SHELL).exists():
            self._watcher = subprocess.Popen(
                [_SHELL, "-c", 'read -r _ || command -p rm -rf -- "$0"', self.path],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,  # a signal to our process group must not end it
            )
            weakref.finalize(self, self._watcher.communicate, b"\n")


def sweep(parent: Path | None = None) -> None:
    """Removes the folders whose process has ended."""
    for folder in parent.glob("*") if parent else Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError, Timeout):
            if (folder / _LOCK).exists():
                with FileLock(folder / _LOCK, timeout=0):
                    shutil.rmtree(folder)
            elif time.time() - folder.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
                shutil.rmtree(folder)


def _remove(folder: Path, lock: FileLock) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    lock.release()
