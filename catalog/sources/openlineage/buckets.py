"""A job's many small values, a few dozen to a compressed record.

A value is in one of the buckets that the first digits of its name's hash lead to: the first that
had room. So one batch of reads finds it, however many there are, and no bucket is ever split.
"""

from collections.abc import Collection
from hashlib import blake2b
from typing import Generic, TypeVar

from msgspec import Raw, json

from catalog.store.collections import RecordCollection, key
from catalog.store.protocol import Reader, Write

T = TypeVar("T")

Bucket = dict[str, Raw]

_FULL = 6_000  # bytes, before compression


def bucket_keys(job: str, name: str) -> list[str]:
    digits = blake2b(name.encode(), digest_size=2).hexdigest()
    return [key(job, digits[:length]) for length in range(len(digits) + 1)]


class Buckets(Generic[T]):
    """With no reader, it starts empty. Changes reach a write by `save`."""

    def __init__(
        self, collection: RecordCollection[Bucket], type_: type[T], job: str, reader: Reader | None
    ) -> None:
        self._collection = collection
        self._type = type_
        self._job = job
        self._reader = reader
        self._buckets: dict[str, Bucket] = {}
        self._changed: set[str] = set()

    def get(self, names: Collection[str]) -> dict[str, T]:
        found = ((name, self._buckets[at].get(name)) for name, at in self._places(names).items())
        return {name: json.decode(raw, type=self._type) for name, raw in found if raw}

    def all(self) -> dict[str, T]:
        if self._reader:
            self._buckets = self._collection.scan(self._reader, self._job) | self._buckets
        found = (each for bucket in self._buckets.values() for each in bucket.items())
        return {name: json.decode(raw, type=self._type) for name, raw in found}

    def put(self, name: str, value: T) -> None:
        self._changed.add(at := self._places([name])[name])
        self._buckets[at][name] = Raw(json.encode(value))

    def remove(self, names: Collection[str]) -> None:
        for name, at in self._places(names).items():
            if self._buckets[at].pop(name, None):
                self._changed.add(at)

    def save(self, write: Write) -> None:
        for at in sorted(self._changed):
            if self._buckets[at]:
                self._collection.put(write, at, self._buckets[at])
            else:
                self._collection.remove(write, at)

    def _places(self, names: Collection[str]) -> dict[str, str]:
        """The bucket that has each name, or that would take it."""
        paths = {name: bucket_keys(self._job, name) for name in names}
        if unread := {at for path in paths.values() for at in path if at not in self._buckets}:
            stored = self._collection.get(self._reader, unread) if self._reader else {}
            self._buckets |= {at: stored.get(at, {}) for at in unread}
        return {name: self._place(name, path) for name, path in paths.items()}

    def _place(self, name: str, path: list[str]) -> str:
        having = (at for at in path if name in self._buckets[at])
        with_room = (at for at in path if sum(map(len, self._buckets[at].values())) < _FULL)
        return next(having, None) or next(with_room, path[-1])
