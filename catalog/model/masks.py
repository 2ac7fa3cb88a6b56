"""The masking strategies, ordered by how much of a value each hides."""

from enum import StrEnum
from functools import cache

_SPELLINGS = {"null": "nullify", "sha256": "hash", "tokenise": "tokenize"}


class Mask(StrEnum):
    """From the weakest to the strongest. Members compare in this order.

    >>> Mask.TOKENIZE < Mask.ENCRYPT, max(Mask.PARTIAL, Mask.HASH).value
    (True, 'hash')
    """

    PARTIAL = "partial"
    TOKENIZE = "tokenize"
    ENCRYPT = "encrypt"
    HASH = "hash"
    REDACT = "redact"
    NULLIFY = "nullify"

    @classmethod
    def named(cls, spelling: str | None) -> "Mask | None":
        """The strategy that a contract spells this way, if any."""
        name = _SPELLINGS.get(spelling or "", spelling)
        return next((each for each in cls if each == name), None)

    def __lt__(self, other: str) -> bool:
        return strength(self) < strength(other)

    def __le__(self, other: str) -> bool:
        return strength(self) <= strength(other)

    def __gt__(self, other: str) -> bool:
        return strength(self) > strength(other)

    def __ge__(self, other: str) -> bool:
        return strength(self) >= strength(other)


MASK_NAMES = (*(each.value for each in Mask), *_SPELLINGS)
KEEP_EQUALITY = (Mask.HASH, Mask.TOKENIZE)  # equal values stay equal, and others stay apart


@cache
def strength(strategy: str | None) -> int:
    """A strategy's rank. No strategy, and one that is not known, rank 0."""
    mask = Mask.named(strategy)
    return list(Mask).index(mask) + 1 if mask else 0
