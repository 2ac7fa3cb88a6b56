"""What a source has seen being run. It is kept beside the graph, so counts make no revision."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Annotated

from msgspec import Meta, Struct

OBSERVED = "query history"  # the `field` of the evidence for an edge that was seen to be run

# History lags, and a quiet server logs nothing, so a shorter silence is no break in it.
SILENCE = timedelta(days=1)

Moment = Annotated[datetime, Meta(tz=True)]
Period = tuple[Moment, Moment]
Table = tuple[str, ...]  # ids, of which the first that a Dataset answers to is meant


class Read(Struct, frozen=True, array_like=True):
    table: Table
    columns: tuple[str, ...] | None  # None: all of them, or any


class Observation(Struct, frozen=True, omit_defaults=True):
    """The statements of one client that read and write the same."""

    count: int
    first: Moment
    last: Moment
    login: str | None = None
    application: str | None = None
    consumer: str | None = None  # the client's Consumer, unless these statements only write
    reads: tuple[Read, ...] = ()
    writes: tuple[Table, ...] = ()


class Usage(Struct, frozen=True):
    observations: list[Observation]
    periods: list[Period]  # in which every statement was recorded
    partial: str | None = None  # why not even those show every reader


class Use(Struct, frozen=True):
    """How much query history shows something to be read, or a consumer to read."""

    queries: Annotated[int, "The statements seen, those through views included."] = 0
    clients: Annotated[int, "How many applications and logins ran them."] = 0
    last_used: Annotated[str | None, "When the last one ran, in ISO 8601 and UTC."] = None


def joined(periods: Iterable[Period], gap: timedelta = SILENCE) -> list[Period]:
    """In order, merging those that are no more than `gap` apart."""
    found: list[Period] = []
    for start, end in sorted(periods):
        if found and start - found[-1][1] <= gap:
            found[-1] = found[-1][0], max(end, found[-1][1])
        else:
            found.append((start, end))
    return found
