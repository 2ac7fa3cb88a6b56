"""Which rows of its source a run has read: all, none or the new ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto


class Scope(Enum):
    ALL = auto()  # a first load, a rebuild, or a load that is not incremental
    NOTHING = auto()  # the source has nothing new; only the contract may have changed
    NEW = auto()  # the rows that no run has read
    AGAIN = auto()  # every row, old and new, to recompute the table


class Skipped(Exception):
    """There is nothing to do. The message says why."""


class Recompute(Exception):
    """The new rows alone would not give a rebuild's rows. The message says why."""


@dataclass(frozen=True)
class Rewrite:
    """A change to an input that may have taken away rows which the table was made from."""

    cause: str
    may_drop: bool = False  # rows may leave the table with it, so long as some are left
    incomplete: bool = False  # input rows are known to be gone, so no total can be recomputed
    keeps: bool = False  # the source moves on by design, so the rows that it leaves behind stay
    accumulated: bool = False  # the table has such rows already
    key: Sequence[str] = ()  # the input's primary key


@dataclass(frozen=True)
class Batch:
    scope: Scope
    in_order: bool = True  # whether a rebuild, too, would read the new rows last
    can_recompute: bool = True  # whether every earlier input can be read again
    rewrite: Rewrite | None = None
