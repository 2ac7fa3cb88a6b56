"""The salt of `masking: hash`, and the ids by which the ledger tells salts and keys apart."""

import hashlib
import os
import secrets
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from filelock import FileLock

from catalog.model.errors import BadInput
from catalog.model.home import make_private
from catalog.model.masks import Mask
from ingest_jobs.entries import Entry
from ingest_jobs.ledger import Ledger

SALT_VARIABLE = "LAKELOGIC_PII_SALT"
KEY_VARIABLE = "LAKELOGIC_PII_KEY"
FILE_NAME = "salt"  # beside the warehouse, not in it, so that no query can read it

NO_SALT = "none"
UNRECORDED = "unrecorded"  # hashed by an earlier release, or by another program

_SALT_BYTES = 32
_ID_ROUNDS = 20_000  # so that an id is a slow way to guess a weak salt


@dataclass(frozen=True)
class HashedColumn:
    table: str
    column: str
    salt: str  # its id


def current_salt(home: Path) -> str:
    """The salt that is set, or else the warehouse's own, which is made when first needed."""
    if salt := os.environ.get(SALT_VARIABLE):
        return salt
    path = home / FILE_NAME
    if not path.exists():
        _create(path)
    if not (salt := path.read_text().strip()):
        raise BadInput("is empty. Restore it from a backup", file=path)
    return salt


@cache
def id_of(secret: str) -> str:
    if not secret:
        return NO_SALT
    return hashlib.pbkdf2_hmac("sha256", os.fsencode(secret), b"lineage", _ID_ROUNDS)[:6].hex()


def recorded(entry: Entry | None, column: str, mask: str, adopted: str | None) -> str | None:
    """The id of the salt or key with which a column was masked, if it needs one.

    A key has never had a default, so one that was not recorded is taken to be the one that is set.
    """
    found: str | None = entry.state.get("salts", {}).get(column.lower()) if entry else None
    if mask == Mask.HASH and found in (None, UNRECORDED):
        return adopted or UNRECORDED
    return found


def hashed_columns(ledger: Ledger) -> list[HashedColumn]:
    """The columns that contracts have hashed, or have copied hashes into."""
    existing, adopted = ledger.tables(), ledger.adopted_salt()
    return [
        HashedColumn(str(entry.table), column, salt)
        for entry in sorted(ledger.newest(), key=lambda entry: entry.table.id)
        if entry.table.id in existing
        for column, mask in entry.state.get("masked", {}).items()
        if mask == Mask.HASH and (salt := recorded(entry, column, mask, adopted))
    ]


def _create(path: Path) -> None:
    draft = path.with_suffix(".draft")
    with FileLock(make_private(path.parent) / "salt.lock"):
        if path.exists():
            return
        draft.touch(0o600)
        with draft.open("w") as file:
            file.write(secrets.token_hex(_SALT_BYTES))
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
