"""How far history has been pruned."""

from collections.abc import Collection

from msgspec import Struct

from catalog.store.collections import ONLY, RecordCollection, key
from catalog.store.protocol import Reader, Write


class Cut(Struct, frozen=True):
    """Of what happened before it, only what later answers rest on is certain to be stored."""

    before: str = ""  # empty if nothing was ever pruned
    revision: int = 0  # the last one before that


_CUTS = RecordCollection("cut", Cut, readable=True)

# A table whose service levels count its runs → from when pruning has spared them.
SPARED = RecordCollection("cut-spared", str, readable=True)

CUT_KEY = key(_CUTS.name, ONLY)


def cut_of(reader: Reader) -> Cut:
    return _CUTS.one(reader, ONLY) or Cut()


def all_runs_since(reader: Reader, tables: Collection[str]) -> dict[str, str]:
    """From when none of each table's recent runs is missing: "" if from the start."""
    before = cut_of(reader).before if tables else ""
    return dict.fromkeys(tables, before) | (SPARED.get(reader, tables) if before else {})


def save_cut(write: Write, cut: Cut) -> None:
    _CUTS.put(write, ONLY, cut)
