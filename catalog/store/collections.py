"""Typed collections of records, kept in the store beside the graph and committed with it."""

import zlib
from base64 import b64decode, b64encode
from collections.abc import Collection
from functools import cached_property
from typing import Any, Generic, TypeVar

from msgspec import Struct, json

from catalog.model.claims import Correction, Ref, Rule, Star, Unit
from catalog.model.findings import Finding
from catalog.model.kinds import NodeKind, Precedence
from catalog.model.records import (
    Changes,
    CorrectionEvent,
    Mark,
    MarkEvent,
    Rerun,
    Revision,
    SourceState,
    Subscription,
    Watch,
)
from catalog.model.resolve import Provider
from catalog.model.runs import Run
from catalog.model.usage import Usage
from catalog.store.protocol import Reader, SavesRoundTrips, Write

T = TypeVar("T")

# Ids and source names hold no control characters, so a tab can join the parts of a key.
_SEPARATOR = "\t"
_AFTER_SEPARATOR = "\n"

_WORTH_PACKING = 400  # bytes
_PACKED = "e"  # how zlib's header starts in Base64, and no JSON does

_READABLE: set[str] = set()


def key(*parts: str | int) -> str:
    """Numbers are padded, so that keys sort as they do."""
    return _SEPARATOR.join([f"{part:012}" if isinstance(part, int) else part for part in parts])


def pack(encoded: bytes) -> str:
    is_small = len(encoded) < _WORTH_PACKING
    return (encoded if is_small else b64encode(zlib.compress(encoded, 1))).decode()


def unpack(value: str) -> bytes:
    return zlib.decompress(b64decode(value)) if value.startswith(_PACKED) else value.encode()


def is_readable(low: str, high: str | None = None) -> bool:
    """Whether a key, or all keys from `low` up to `high`, lie in a collection declared readable."""
    name, separator, _ = low.partition(_SEPARATOR)
    return bool(separator) and name in _READABLE and (high or low) <= name + _AFTER_SEPARATOR


class RecordCollection(Struct, Generic[T], frozen=True, dict=True):
    name: str
    type: type[T]
    packed: bool = False  # compress: for large records that nobody reads by hand
    readable: bool = False  # by any client of a server; otherwise it is private to the server
    sorts_keys: bool = False  # so that equal values are equal records

    def __post_init__(self) -> None:
        if self.readable:
            _READABLE.add(self.name)

    def get(self, reader: Reader, keys: Collection[str]) -> dict[str, T]:
        found = reader.records([self._stored(each) for each in keys])
        return {self._own(stored): self._decode(value) for stored, value in found.items()}

    def one(self, reader: Reader, own_key: str) -> T | None:
        return self.get(reader, [own_key]).get(own_key)

    def scan(
        self,
        reader: Reader,
        *leading: str | int,
        after: str | None = None,
        until: str | None = None,
        limit: int | None = None,
        reverse: bool = False,
    ) -> dict[str, T]:
        """The records whose keys start with these parts, in order, from the key `after` on.

        All are less than `until`.
        """
        prefix = key(self.name, *leading)
        low, high = prefix + _SEPARATOR, prefix + _AFTER_SEPARATOR
        if until is not None:
            high = min(high, key(self.name, until))
        if after is not None and reverse:
            high = min(high, key(self.name, after))
        elif after is not None:
            low = max(low, key(self.name, after) + "\x01")
        found = reader.scan(low, high, limit, reverse)
        return {self._own(stored): self._decode(value) for stored, value in found}

    def scan_each(self, reader: Reader, firsts: Collection[str]) -> list[T]:
        """The records whose keys have any of these first parts."""
        prefixes = sorted(key(self.name, each) for each in firsts)
        ranges = [(each + _SEPARATOR, each + _AFTER_SEPARATOR) for each in prefixes]
        if isinstance(reader, SavesRoundTrips):
            found = reader.scan_each(ranges)
        else:
            found = [row for low, high in ranges for row in reader.scan(low, high)]
        return [self._decode(value) for _, value in found]

    def put(self, write: Write, own_key: str, value: T) -> None:
        encoded = json.encode(value, order="deterministic" if self.sorts_keys else None)
        write.records[self._stored(own_key)] = pack(encoded) if self.packed else encoded.decode()

    def remove(self, write: Write, own_key: str) -> None:
        write.records[self._stored(own_key)] = None

    def _stored(self, own_key: str) -> str:
        return f"{self.name}{_SEPARATOR}{own_key}"

    def _own(self, stored_key: str) -> str:
        return stored_key[len(self.name) + 1 :]

    def _decode(self, value: str) -> T:
        return self._decoder.decode(unpack(value) if self.packed else value)

    @cached_property
    def _decoder(self) -> "json.Decoder[T]":
        return json.Decoder(self.type)


class StoredUnit(Struct, frozen=True, dict=True):
    source: str
    precedence: Precedence
    unit: Unit

    @cached_property
    def tables(self) -> list[str | Ref]:
        return self.unit.tables()


class StoredRule(Struct, frozen=True):
    source: str
    rule: Rule
    matches: int  # how many nodes


class Move(Struct, frozen=True):
    """That a rename took effect, and the records that it took along, by their new keys."""

    old: str
    new: str
    at: str
    records: list[str]


class Layout(Struct, frozen=True, array_like=True):
    """All of a table's columns in order, by one claim."""

    precedence: Precedence
    columns: tuple[str | Star, ...]
    has_stars: bool = False


class Name(Struct, omit_defaults=True):
    """The name index's record for one id or alias. The numbers are reference counts of claims."""

    providers: list[tuple[Provider, int]] = []
    columns: dict[str, int] = {}  # the ids of the columns that the table with this id declares
    renamed_columns: list[tuple[tuple[str, ...], int]] = []  # old, new, and "held" if a steward's
    watchers: list[str] = []  # the units whose links depend on this record
    complete: int = 0  # the claims by which that table has no columns besides `columns`
    layouts: list[tuple[Layout, int]] = []


# What the graph is built from, and the indexes that let a sync link only what changed.
UNITS = RecordCollection("unit", StoredUnit, packed=True, readable=True)  # source, unit
# source; unit → fingerprint
MANIFESTS = RecordCollection("manifest", dict[str, str], packed=True, readable=True)
NAMES = RecordCollection("name", Name, readable=True)  # id or alias
RULES = RecordCollection("rule", StoredRule, readable=True)  # source, unit
FINDINGS = RecordCollection("finding", Finding, readable=True)  # code, node, digest
# source, id; those of UNITS again, to be listed without their claims
CORRECTIONS = RecordCollection("correction", Correction, readable=True)

# Jobs are sources too, but may be very many, and every answer looks at the other sources.
SOURCES = RecordCollection("source", SourceState, readable=True)  # name
JOB_SOURCES = RecordCollection("job-source", SourceState, readable=True)  # job id
# source
STATES: RecordCollection[Any] = RecordCollection("state", object, packed=True, readable=True)
USAGE = RecordCollection("usage", Usage, packed=True, readable=True)  # source

# The id by which runs were reported → the id under which they are filed (in format 1, `true`).
# Such an id need not be a node: a job's earlier runs may have written other tables than it does.
UNMERGED: RecordCollection[Any] = RecordCollection("unmerged-runs", object, readable=True)

# What happened, which no sync can bring back.
REVISIONS = RecordCollection("revision", Revision, readable=True)  # number
# revision, part
CHANGES = RecordCollection("changes", Changes, packed=True, readable=True, sorts_keys=True)
# A few in their order, under the last one's revision, time and number
RERUNS = RecordCollection("rerun", list[Rerun], packed=True, readable=True)
LATEST_RERUNS = key("~", "~")  # the record that is still being filled
RUNS = RecordCollection("run", Run, readable=True)  # dataset, finish time, run
MARKS = RecordCollection("mark", Mark, readable=True)  # node, mark
MOVES = RecordCollection("move", Move, packed=True, readable=True)  # old id, new id, time
# a mark whose node is gone
LEFT_FLAGGED = RecordCollection("left-flagged", list[str], readable=True)
ACCEPTED = RecordCollection("accepted", MarkEvent, readable=True)  # node, table
MARK_EVENTS = RecordCollection("mark-event", MarkEvent, readable=True)  # time, commit, number
WATCHES = RecordCollection("watch", Watch, readable=True)  # node, principal
# revision, number
CORRECTION_EVENTS = RecordCollection("corrected", CorrectionEvent, packed=True, readable=True)

BOOKKEEPING = "notify-"  # starts the name of each collection that a backup leaves out
ONLY = "only"  # the key in a collection of one record
SUBSCRIPTION = RecordCollection(f"{BOOKKEEPING}subscription", Subscription, readable=True)


def source_collection(name: str) -> RecordCollection[SourceState]:
    return JOB_SOURCES if name.startswith(NodeKind.JOB.prefix) else SOURCES
