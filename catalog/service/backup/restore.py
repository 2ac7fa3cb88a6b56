"""Puts a backup in the place of a catalog.

All that can fail comes first, and changes nothing: checking the archive, unpacking its files
beside the home's own, and the store's one transaction. After that commit only the swap is left.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from uuid import uuid4

import duckdb

from catalog.model.errors import LineageError, Refused, Unavailable
from catalog.model.home import make_private
from catalog.service.backup import RESTORING, graph, home
from catalog.service.backup.archive import Archive, Backup, reading
from catalog.service.backup.swap import Swap, one_restore_at_a_time
from catalog.service.catalog import Catalog
from catalog.store.contents import is_empty
from catalog.store.protocol import FORMAT, Reader, State
from catalog.store.upkeep import Rewrite, Versions, upkeep
from ingest_jobs.warehouse import Warehouse

UNFINISHED = "A restore was cut short after the graph and before the files. Run it again."


def restore(
    catalog: Catalog, file: str | PathLike[str], *, force: bool = False, dry_run: bool = False
) -> Backup:
    """Restore a catalog and its home folder from a backup.

    Args:
        catalog: The catalog to restore into, on either kind of store.
        file: An archive that `back_up` wrote.
        force: Replace a catalog that is not empty.
        dry_run: Only check the archive.
    """
    with reading(Path(file)) as archive:
        files = _home_files(archive)
        if not dry_run:
            with _explained(catalog), _new_swap(catalog) as swap:
                _replace(catalog, archive, files, swap, force or is_half_restored(catalog))
        return archive.backup


def is_half_restored(catalog: Catalog) -> bool:
    return Swap.due(catalog.home, catalog.store) is not None


def _replace(catalog: Catalog, archive: Archive, files: list[str], swap: Swap, force: bool) -> None:
    store = upkeep(catalog.store)
    brought = {name.partition("/")[0] for name in files}
    names = sorted({*brought, *home.WAREHOUSE_PARTS})

    def check_target(reader: Reader) -> None:
        occupied = [str(catalog.home / name) for name in names if (catalog.home / name).exists()]
        if not is_empty(reader):
            occupied.insert(0, f"the catalog at revision {reader.state.revision}")
        if occupied and not force:
            raise Refused(
                f"A restore would replace {', '.join(occupied)}. If that is meant, run it again "
                "with --force. Nothing was changed."
            )

    def contents(reader: Reader) -> Rewrite:
        check_target(reader)
        state = State(swap.catalog_id, archive.backup.revision, archive.backup.commit)
        return Rewrite(graph.unpack(archive), Versions(FORMAT, archive.versions.linker), state)

    if not force:
        catalog.store.read(check_target)  # Before the slow part, and again when no one can write.
    swap.prepare(unwanted={*home.WAREHOUSE_PARTS} - brought)
    _unpack_files(archive, files, swap.new)
    with home.locked(catalog.home):
        store.replace(contents)
        swap.carry_out()


def _home_files(archive: Archive) -> list[str]:
    names = [n.removeprefix(home.PREFIX) for n in archive.members if n.startswith(home.PREFIX)]
    for name in names:
        if not home.is_state(name.partition("/")[0]):
            raise archive.damaged(f"no backup holds a file called {name}")
    return names


@contextmanager
def _new_swap(catalog: Catalog) -> Iterator[Swap]:
    make_private(catalog.home)
    with one_restore_at_a_time(catalog.home):
        _clear_abandoned(catalog)
        try:
            yield Swap(catalog.home, uuid4().hex)
        except BaseException:
            with suppress(LineageError):  # Only the store can say whether it committed.
                _clear_abandoned(catalog)
            raise


def _clear_abandoned(catalog: Catalog) -> None:
    if not is_half_restored(catalog):
        shutil.rmtree(catalog.home / RESTORING, ignore_errors=True)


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


@contextmanager
def _explained(catalog: Catalog) -> Iterator[None]:
    try:
        yield
    except (OSError, duckdb.Error) as error:
        outcome = UNFINISHED if is_half_restored(catalog) else "Nothing was changed."
        raise Unavailable(f"Cannot restore into {catalog.home}: {error}. {outcome}") from error
