"""Where a home folder may still hold values that its contracts mask."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path

from catalog.model.home import OPEN_TO_OTHERS
from catalog.model.runs import Outcome
from catalog.model.wording import first_few
from ingest_jobs import erasure, salts
from ingest_jobs.ledger import Ledger

_SHOWN = 20


def exposures(home: Path, ledger: Ledger) -> Iterator[tuple[str, str]]:
    """Each place that may hold unmasked values, with its remedy."""
    if copies := erasure.plain_copies(ledger):
        named = _listed([f"{each.staged} ({each.name})" for each in copies])
        yield (
            f"plain copies are kept of files that contracts mask: {named}",
            "`lineage purge` lists them all, and `lineage purge --yes` removes them.",
        )
    elif ledger.due_erasures():
        yield "a run that added a mask left plain values to remove", "Run `lineage purge --yes`."
    if tables := sorted({str(each.table) for each in erasure.plain_messages(ledger)}):
        yield (
            f"messages of an earlier release may quote masked values: {_listed(tables)}",
            "`lineage purge --yes` removes them.",
        )
    existing = ledger.tables()
    built = [
        each
        for each in ledger.newest()
        if each.outcome is Outcome.SUCCEEDED
        and each.table.id in existing
        and not each.quarantine_of
    ]
    for test, what in (
        (erasure.missed_remaskings, "built from values that have been masked since"),
        (erasure.perhaps_renamed, "may have a masked field in plain under an earlier name"),
    ):
        if tables := [str(each.table) for each in built if test(ledger, each)]:
            yield f"{what}: {_listed(tables)}", "Their next run sees to it, as does --full-refresh."
    columns = salts.hashed_columns(ledger)
    for salt, what, remedy in (
        (salts.UNRECORDED, "an unrecorded salt", "See `lineage salts --help`."),
        (salts.NO_SALT, "no salt", "Rebuild their tables with `lineage run --full-refresh`."),
    ):
        if found := [f"{each.table}.{each.column}" for each in columns if each.salt == salt]:
            yield f"hashed with {what}: {_listed(found)}", remedy
    if os.name == "posix" and stat.S_IMODE(home.stat().st_mode) & OPEN_TO_OTHERS:
        yield f"other users can read {home}", "Give it mode 700, or use a folder of its own."


def _listed(names: list[str]) -> str:
    return first_few(names, _SHOWN)
