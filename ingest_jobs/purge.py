"""Removes, on request, the masked values that the first release kept in plain."""

from catalog.model.errors import Unavailable
from ingest_jobs import erasure
from ingest_jobs.entries import PARQUET, Entry, FileInput
from ingest_jobs.ledger import Ledger
from ingest_jobs.warehouse import Warehouse


def purge(warehouse: Warehouse) -> tuple[list[FileInput], list[Entry]]:
    """Returns the files whose copies were removed, and format 1's entries as they are now."""
    home = warehouse.home
    with warehouse.write() as db, warehouse.database.commit_lock:
        ledger = Ledger(db.begin())
        files = erasure.plain_copies(ledger)
        for each in erasure.plain_messages(ledger):
            ledger.remove_messages(each)
        entries = [each for each in ledger.quoting() if each.kind == "contract"]
        for each in ledger.newest():
            if masked := each.state.get("masked") if each.masks_its_files else None:
                ledger.forget_watermarks(each.table, map(str.lower, masked))
        # Where an earlier release's killed Spark run left its inputs.
        inputs = [each.relative_to(home).as_posix() for each in home.glob(f"{PARQUET}/*/*.inputs")]
        ledger.erase([*inputs, *(f.staged for f in files if f.staged)], ledger.last_sequence())
        db.commit()
    if warehouse.is_erasing():
        raise Unavailable("The purge is recorded but not finished. Run it again.")
    return files, entries
