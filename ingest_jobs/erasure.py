"""Deletes plain copies of newly masked values: staged files, and DuckDB's free blocks.

A run only records what is to go, in its own transaction. The work is done when the warehouse is
closed, and so by the next writer if this one is killed.
"""

import shutil
from pathlib import Path

from ingest_jobs import scratch, staging
from ingest_jobs.entries import PARQUET, Entry, FileInput, TableInput
from ingest_jobs.ledger import QUOTING_DETAILS, REMOVED, Ledger
from ingest_jobs.sql import Table


def plain_copies(ledger: Ledger, masking: Table | None = None) -> list[FileInput]:
    """The staged copies that only tables with masking contracts have loaded.

    With `masking`, those of that table alone, which is about to become such a table.
    """
    loads = [each for each in ledger.successes() if not each.quarantine_of]
    masks = {each.table.id: each.masks_its_files for each in loads}
    masks |= {masking.id: True} if masking else {}
    copies = [(each.table.id, file) for each in loads for file in each.files if file.staged]
    needed = {file.sha256 for table, file in copies if not masks[table]}
    chosen = (file for table, file in copies if masking is None or table == masking.id)
    return list({file.sha256: file for file in chosen if file.sha256 not in needed}.values())


def plain_messages(ledger: Ledger) -> list[Entry]:
    """The entries of format 1 whose messages may quote a value that their contract masks."""
    masks = {each.table.id: each.masks_its_files for each in ledger.successes()}
    return [
        each
        for each in ledger.quoting()
        if each.kind == "contract" and masks.get(each.table.id, True)  # if never built, it may
        if each.error not in (None, REMOVED) or any(map(each.details.get, QUOTING_DETAILS))
    ]


def missed_remaskings(ledger: Ledger, entry: Entry) -> list[Entry]:
    """The runs that have hidden values of an entry's inputs since it read them."""
    tables = (each for each in entry.inputs if isinstance(each, TableInput))
    return [
        run for each in tables if each.node != entry.table.id for run in ledger.remaskings(each)
    ]


def perhaps_renamed(ledger: Ledger, entry: Entry) -> set[str]:
    """The masked columns that format 1 added to rows that may have them under an old name."""
    if "masks" in entry.state or not entry.masks_its_files:
        return set()
    added: set[str | None] = set()
    for run in ledger.history(entry.table):
        changes = (each.column for each in run.schema_changes if each.change == "column_added")
        added = set() if run.starts_afresh else {*added, *changes}
    return {name.lower() for name in entry.state["masked"] if name in added}


def remove_files(warehouse: Path, ledger: Ledger) -> None:
    """The caller is the warehouse's only user, so all spill folders are those of killed runs."""
    home = warehouse.parent
    kept = {file.staged for file in ledger.files()}  # `lineage ingest` may have loaded one since
    kept |= {folder for entry in ledger.newest() for folder in entry.state.get("folders", ())}
    doomed = [home / path for path in ledger.due_erasures() if _is_ours(path) and path not in kept]
    for path in (*doomed, *home.glob(f"{warehouse.name}.*.tmp")):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
    scratch.sweep(home / staging.INCOMING)


def _is_ours(path: str) -> bool:
    """A restored ledger is not trusted to name a file elsewhere."""
    parts = Path(path).parts
    return len(parts) > 1 and parts[0] in (staging.FOLDER, PARQUET) and ".." not in parts
