"""How far history has been pruned."""

from msgspec import Struct

from catalog.store.collections import RecordCollection, key
from catalog.store.protocol import Reader, Write


class Cut(Struct, frozen=True):
    """Of what happened before it, only what later answers rest on is certain to be stored."""

    before: str = ""  # empty if nothing was ever pruned
    revision: int = 0  # the last one before that


_CUTS = RecordCollection("cut", Cut, readable=True)
_ONLY = "only"

CUT_KEY = key(_CUTS.name, _ONLY)


def cut_of(reader: Reader) -> Cut:
    return _CUTS.one(reader, _ONLY) or Cut()


def save_cut(write: Write, cut: Cut) -> None:
    _CUTS.put(write, _ONLY, cut)
