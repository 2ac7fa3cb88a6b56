"""Hashes loaded files again, to show that they are still the bytes that were loaded."""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from catalog.model import time
from ingest_jobs.entries import FileInput, Verification
from ingest_jobs.ledger import Ledger
from ingest_jobs.warehouse import Warehouse


class Copy(NamedTuple):
    """A copy of a file: `path` as the catalog names it, and `location` on this machine."""

    sha256: str
    name: str
    path: str
    location: Path | None
    kept: bool = True  # otherwise it is the original

    @classmethod
    def of(cls, file: FileInput, home: Path) -> "Copy":
        path = file.staged or file.source
        return cls(file.sha256, file.name, path, home / path, kept=bool(file.staged))


def verify(warehouse: Warehouse, copies: Iterable[Copy]) -> list[Verification]:
    """Checks each copy, with the warehouse free meanwhile, and then records the results.

    A result that is the same as the last keeps its time and gets `again`, so that it makes no
    revision. A copy with no location was not looked for, so its last result stands.
    """
    results = {copy: _check(copy) for copy in copies}
    if checked := [result for copy, result in results.items() if copy.location]:
        with warehouse.write() as db, warehouse.database.commit_lock:
            ledger = Ledger(db.begin())
            since = {_timeless(each): each.at for each in ledger.verifications()}
            ledger.record_verifications(
                replace(each, at=since.get(_timeless(each), each.at), again=each.at)
                for each in checked
            )
            db.commit()
    return list(results.values())


def _timeless(result: Verification) -> Verification:
    return replace(result, at="", again=None)


def _check(copy: Copy) -> Verification:
    """An original may be edited or removed by its owner, so neither counts as a failure."""
    result = _hashed(copy)
    if copy.kept or result.status == "intact":
        return result
    why = result.reason or f"{copy.path} has changed since"
    reason = f"not kept, because a contract masks it; and {why}"
    return replace(result, status="unavailable", found=None, reason=reason)


def _hashed(copy: Copy) -> Verification:
    result = Verification(
        copy.sha256, "unavailable", time.now(), copy.name, copy.path, kept=copy.kept
    )
    if copy.location is None:
        return replace(result, reason="not looked for: name the app's folder with --uploads")
    try:
        if not copy.location.is_file():
            return replace(result, reason=f"there is no file at {copy.location}")
        with copy.location.open("rb") as file:
            found = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        return replace(result, reason=f"{copy.location}: {error.strerror}")
    if found == copy.sha256.lower():
        return replace(result, status="intact")
    return replace(result, status="altered", found=found)
