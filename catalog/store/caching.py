"""A reader for planning writes, which ask for the same few things many times."""

from collections.abc import Callable, Collection, Mapping
from functools import cache
from typing import Any, TypeVar, cast

from catalog.store.protocol import Reader

K = TypeVar("K")
V = TypeVar("V")


def caching(reader: Reader) -> Reader:
    """Fetches no record, node or edge twice, and repeats no scan."""
    return cast(Reader, _Caching(reader))


class _Caching:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self.records = _once_each(reader.records)
        self.nodes = _once_each(reader.nodes)
        self.edges_at = _once_each(reader.edges_at)
        self.scan = cache(reader.scan)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._reader, name)


def _once_each(
    fetch: Callable[[Collection[K]], Mapping[K, V]],
) -> Callable[[Collection[K]], dict[K, V]]:
    known: dict[K, V | None] = {}

    def get(keys: Collection[K]) -> dict[K, V]:
        if missing := [each for each in keys if each not in known]:
            known.update(dict.fromkeys(missing) | dict(fetch(missing)))
        return {each: value for each in keys if (value := known[each]) is not None}

    return get
