"""The last sync's results, cached in the source's state under a hash of their inputs."""

from collections.abc import Callable, Mapping
from hashlib import blake2b
from typing import Any, TypeVar

from msgspec import convert, json, to_builtins

T = TypeVar("T")


def hashed(*inputs: object) -> str:
    return blake2b(json.encode(inputs), digest_size=12).hexdigest()


class Cache:
    """The cache. `version` identifies the code that fills it, and `used` is what is kept."""

    def __init__(self, version: str, earlier: Mapping[str, Any]) -> None:
        self._version = version
        self._earlier = earlier
        self.used: dict[str, Any] = {}

    def get(self, type_: type[T], inputs: object, compute: Callable[[], T]) -> T:
        key = hashed(self._version, inputs)
        self.used[key] = self._earlier[key] if key in self._earlier else to_builtins(compute())
        return convert(self.used[key], type_)
