"""Moves a restore's files into the home, once its graph is committed.

The files wait in a folder that is named after the restored catalog's id. So the store's commit is
the one moment at which a restore takes effect, and whoever next opens the catalog can finish it.
"""

import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import duckdb
from filelock import FileLock

from catalog.model.errors import LineageError
from catalog.service.backup import RESTORING, home
from catalog.store.protocol import Store
from ingest_jobs.warehouse import FILE_NAME, Warehouse


@dataclass(frozen=True)
class Swap:
    home: Path
    catalog_id: str

    @classmethod
    def due(cls, folder: Path, store: Store) -> "Swap | None":
        """The swap of a restore whose graph is in the store, and whose files are not in place."""
        if not (folder / RESTORING).exists():
            return None
        swap = cls(folder, store.read(lambda reader: reader.state.catalog))
        return swap if swap.catalog_id and swap.folder.exists() else None

    @property
    def folder(self) -> Path:
        return self.home / RESTORING / self.catalog_id

    @property
    def new(self) -> Path:
        """What is still to be moved into the home."""
        return self.folder / "new"

    @property
    def _unwanted(self) -> Path:
        """An empty file for each name that is still to be taken out of the home."""
        return self.folder / "unwanted"

    def prepare(self, unwanted: Iterable[str]) -> None:
        self.new.mkdir(parents=True)
        self._unwanted.mkdir()
        for name in unwanted:
            (self._unwanted / name).touch()

    def carry_out(self) -> None:
        """Idempotent, so it can be killed and repeated. The caller has locked the warehouse."""
        for note in sorted(self._unwanted.glob("*")):
            _remove(self.home / note.name)
            note.unlink()
        for path in sorted(self.new.glob("*")):
            if not path.name.startswith(FILE_NAME):
                _remove(self.home / path.name)
                path.rename(self.home / path.name)
        # The warehouse comes last, and is never missing: a run would start a new one.
        if (warehouse := Warehouse(self.new)).exists():
            with warehouse.write() as db:
                home.point_views_at(self.home.resolve(), db)
                db.execute("CHECKPOINT")
            _remove(self.home / home.WAREHOUSE_LOG)
            warehouse.path.replace(self.home / FILE_NAME)
        shutil.rmtree(self.home / RESTORING)


def one_restore_at_a_time(folder: Path, timeout: float = -1) -> FileLock:
    return FileLock(folder / "restore.lock", timeout)


def finish_restore(folder: Path, store: Store) -> None:
    """If this fails now, `doctor` reports it, and the next process to open the catalog retries."""
    with suppress(LineageError, OSError, duckdb.Error), one_restore_at_a_time(folder, timeout=0):
        if swap := Swap.due(folder, store):
            with home.locked(folder):
                swap.carry_out()


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    elif os.path.lexists(path):
        path.unlink()
