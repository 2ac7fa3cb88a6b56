"""Writes a backup."""

import stat
from importlib.metadata import version
from os import PathLike
from pathlib import Path

from catalog.model import time
from catalog.model.errors import BadInput, Refused, Unavailable
from catalog.service.backup import graph, home
from catalog.service.backup.archive import ArchiveWriter, Backup, chunks, writing
from catalog.service.backup.restore import UNFINISHED, is_half_restored
from catalog.service.catalog import Catalog
from catalog.store.contents import is_empty
from catalog.store.protocol import Reader, State
from catalog.store.upkeep import upkeep
from ingest_jobs.warehouse import FILE_NAME, Warehouse


def back_up(catalog: Catalog, file: str | PathLike[str], *, force: bool = False) -> Backup:
    """Save a consistent snapshot of the store and the home folder.

    Args:
        catalog: The catalog to save.
        file: The archive to write.
        force: Replace the archive if it exists.
    """
    path, store = Path(file), upkeep(catalog.store)
    _check_destination(catalog, path, force)
    if is_half_restored(catalog):
        raise Refused(UNFINISHED)
    Warehouse(catalog.home).finish_erasing()
    with writing(path) as archive, home.locked(catalog.home) as db:

        def pack_graph(reader: Reader) -> tuple[State, tuple[int, int, int]]:
            if db is None and is_empty(reader):
                raise Refused(
                    f"There is nothing to back up: the catalog of {catalog.home} is empty."
                )
            return reader.state, graph.pack(reader, archive)

        state, counts = store.read_once(pack_graph)
        files = list(home.state_files(catalog.home, db))
        if db is None and FILE_NAME in files:
            raise Unavailable("A first load began during the backup. Run the backup again.")
        # Closing the warehouse's file ends this process's lock on it, so it is the last to be read.
        for name in sorted(files, key=lambda name: name == FILE_NAME):
            _pack_file(archive, catalog.home, name)
        release = version("lineage-catalog")
        backup = Backup(time.now(), release, state.revision, state.commit, *counts, len(files))
        archive.finish(backup)
    return backup


def _check_destination(catalog: Catalog, path: Path, force: bool) -> None:
    if path.exists() and not path.is_file():
        raise BadInput("is not a file; name the archive to write", file=path)
    if path.resolve().is_relative_to(catalog.home.resolve()):
        raise BadInput(f"is inside {catalog.home}, and would be lost with it", file=path)
    if path.exists() and not force:
        raise Refused(f"{path} exists. Choose another name, or replace it with --force.")


def _pack_file(archive: ArchiveWriter, folder: Path, name: str) -> None:
    path = folder / name
    with path.open("rb") as file:
        archive.add(home.PREFIX + name, chunks(file), stat.S_IMODE(path.stat().st_mode))
