"""Puts a backup in the place of a catalog.

All that can fail comes first, and changes nothing: checking the archive, unpacking its files
beside the home's own, and the store's one transaction. After that commit only renames are left.
A note with the restored catalog's id shows if the process died between the two.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from uuid import uuid4

import duckdb
from filelock import FileLock

from catalog.model.errors import Refused, Unavailable
from catalog.service.backup import graph, home
from catalog.service.backup.archive import Archive, Backup, reading
from catalog.service.catalog import Catalog
from catalog.store.protocol import Reader, State, Write
from catalog.store.upkeep import upkeep
from ingest_jobs.warehouse import FILE_NAME, Warehouse

UNFINISHED = "A restore was cut short after the graph and before the files. Run it again."

_NOTES = "restored"


def restore(
    catalog: Catalog, file: str | PathLike[str], *, force: bool = False, dry_run: bool = False
) -> Backup:
    """`force` replaces a catalog that is not empty. `dry_run` only checks the archive."""
    with reading(Path(file)) as archive:
        files = _home_files(archive)
        if not dry_run:
            with _explained(catalog), _restoring(catalog) as scratch:
                _replace(catalog, archive, files, scratch, force or is_half_restored(catalog))
        return archive.backup


def is_half_restored(catalog: Catalog) -> bool:
    notes = {note.name for note in (catalog.home / home.RESTORING / _NOTES).glob("*")}
    return bool(notes) and catalog.read(lambda view: view.reader.state.catalog) in notes


def _replace(
    catalog: Catalog, archive: Archive, files: list[str], scratch: Path, force: bool
) -> None:
    store = upkeep(catalog.store)
    ours = {name.partition("/")[0] for name in files} - {*home.WAREHOUSE_PARTS}
    names = [*sorted(ours), *home.WAREHOUSE_PARTS]

    def check_target(reader: Reader) -> None:
        occupied = [str(catalog.home / name) for name in names if (catalog.home / name).exists()]
        if not graph.is_empty(reader):
            occupied.insert(0, f"the catalog at revision {reader.state.revision}")
        if occupied and not force:
            raise Refused(
                f"A restore would replace {', '.join(occupied)}. If that is meant, run it again "
                "with --force. Nothing was changed."
            )

    def contents(reader: Reader) -> Iterator[Write]:
        check_target(reader)
        return graph.unpack(archive)

    catalog.store.read(check_target)  # Before the slow part, and again when no one can write.
    _unpack_files(archive, files, scratch / "new")
    state = State(uuid4().hex, archive.backup.revision, archive.backup.commit)
    with home.held_still(catalog.home):
        (scratch / _NOTES / state.catalog).touch()
        store.replace(contents, state)
        _swap(catalog.home.resolve(), scratch, names)


def _home_files(archive: Archive) -> list[str]:
    names = [n.removeprefix(home.PREFIX) for n in archive.members if n.startswith(home.PREFIX)]
    for name in names:
        if not home.is_state(name.partition("/")[0]):
            raise archive.damaged(f"no backup holds a file called {name}")
    return names


@contextmanager
def _restoring(catalog: Catalog) -> Iterator[Path]:
    """A scratch folder on the home's file system, for one restore at a time."""
    scratch = catalog.home / home.RESTORING

    def clear() -> None:
        for part in ("new", "old"):
            shutil.rmtree(scratch / part, ignore_errors=True)

    catalog.home.mkdir(parents=True, exist_ok=True)
    with FileLock(catalog.home / "restore.lock"):
        clear()
        for part in ("new", "old", _NOTES):
            (scratch / part).mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
        except BaseException:
            clear()
            if not any((scratch / _NOTES).iterdir()):
                shutil.rmtree(scratch)
            raise
        shutil.rmtree(scratch)


def _unpack_files(archive: Archive, names: list[str], folder: Path) -> None:
    for name in names:
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with archive.open(home.PREFIX + name) as source, path.open("xb") as target:
            path.chmod(archive.members[home.PREFIX + name].mode & 0o777)
            shutil.copyfileobj(source, target)
            target.flush()
            os.fsync(target.fileno())
    if Warehouse(folder).exists():
        # Opening it refuses a newer format, and takes in the log that a killed run left.
        with Warehouse(folder).write() as db:
            db.execute("CHECKPOINT")


def _swap(folder: Path, scratch: Path, names: list[str]) -> None:
    """The warehouse is the last of `names`, and is never missing: a run would start a new one."""
    for name in names:
        current, new = folder / name, scratch / "new" / name
        if name == FILE_NAME and new.exists():
            with Warehouse(new.parent).write() as db:
                home.point_views_at(folder, db)
                db.execute("CHECKPOINT")
        elif os.path.lexists(current):
            current.rename(scratch / "old" / name)
        if new.exists():
            new.replace(current)


@contextmanager
def _explained(catalog: Catalog) -> Iterator[None]:
    try:
        yield
    except (OSError, duckdb.Error) as error:
        outcome = UNFINISHED if is_half_restored(catalog) else "Nothing was changed."
        raise Unavailable(f"Cannot restore into {catalog.home}: {error}. {outcome}") from error
