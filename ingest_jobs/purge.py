"""Removes, on request, the plain values that were kept before masks were taken to forbid it."""

from catalog.model.errors import Unavailable
from ingest_jobs import erasure
from ingest_jobs.entries import PARQUET, FileInput
from ingest_jobs.ledger import Ledger
from ingest_jobs.warehouse import Warehouse


def purge(warehouse: Warehouse) -> list[FileInput]:
    """Returns the files whose copies were removed."""
    home = warehouse.home
    with warehouse.write() as db, warehouse.database.commit_lock:
        ledger = Ledger(db.begin())
        files = erasure.plain_copies(ledger)
        # Where an earlier release's killed Spark run left its inputs.
        inputs = [each.relative_to(home).as_posix() for each in home.glob(f"{PARQUET}/*/*.inputs")]
        ledger.erase([*inputs, *(f.staged for f in files if f.staged)], ledger.last_sequence())
        db.commit()
    if warehouse.is_erasing():
        raise Unavailable("The purge is recorded but not finished. Run it again.")
    return files
