"""Reference counts of what units say: the claims of each node, or the evidence of each edge."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Generic, TypeVar

from msgspec import json
from msgspec.structs import replace

from catalog.model.claims import Evidence
from catalog.model.graph import Claimed
from catalog.sync.canonical import alike, canonical

K = TypeVar("K")
Said = TypeVar("Said", Claimed, Evidence)


class Tally(Generic[K, Said]):
    """What one sync takes back and adds. `order` sorts what is said of one node or edge."""

    def __init__(self, kind: type[Said], order: Callable[[Said], Any]) -> None:
        self._decode: Callable[[bytes], Said] = json.Decoder(kind).decode
        self._order: Callable[[Said], Any] = order
        self._taken: dict[K, list[Said]] = {}
        self._added: dict[K, list[Said]] = {}

    def note(self, before: Mapping[K, list[Said]], after: Mapping[K, list[Said]]) -> None:
        """One unit's change. Its lists become the tally's own."""
        for lists, own, other in ((self._taken, before, after), (self._added, after, before)):
            for key, said in own.items():
                if other and alike(said, other.get(key)):
                    continue
                if key in lists:
                    lists[key] += said
                else:
                    lists[key] = said

    def touched(self) -> list[K]:
        return [*(self._added | self._taken if self._taken else self._added)]

    def settle(self, key: K, stored: Sequence[Said]) -> tuple[Said, ...]:
        """Applies what was noted of one node or edge, and forgets it."""
        added = self._added.pop(key, ())
        if len(added) == 1 and not stored and key not in self._taken:  # as in a first sync
            return (added[0],)
        counts: dict[bytes, int] = {}
        for each in stored:  # Format 1 repeated equal evidence.
            item = canonical(replace(each, count=1))
            counts[item] = counts.get(item, 0) + each.count
        for said, step in ((added, 1), (self._taken.pop(key, ()), -1)):
            for item in map(canonical, said):
                counts[item] = counts.get(item, 0) + step
        found = [replace(self._decode(e), count=n) for e, n in sorted(counts.items()) if n > 0]
        return tuple(sorted(found, key=self._order))
