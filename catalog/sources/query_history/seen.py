"""Deduplicates statements that were counted before, in this file or under any other name."""

from bisect import bisect_right
from collections.abc import Hashable
from datetime import UTC, datetime, timedelta
from hashlib import blake2b

from msgspec import Struct

from catalog.model.usage import Period, joined
from catalog.sources.query_history.executions import Execution

REMEMBERED = 50_000  # statements
_NEVER = datetime.min.replace(tzinfo=UTC)


class Seen(Struct):
    """What was counted: the latest statements one by one, and older ones by their time ranges."""

    periods: list[Period] = []
    horizon: float = 0  # all that was counted after this time is in `recent`
    recent: dict[str, tuple[float, int]] = {}  # by digest: the time, and how many there were


class Reading:
    """One pass over one file."""

    def __init__(self, seen: Seen) -> None:
        self._seen = seen
        self._starts = [start for start, _ in seen.periods]
        self._latest = max((end for _, end in seen.periods), default=_NEVER)
        self._horizon = seen.horizon
        self._met: dict[Hashable, tuple[datetime, int]] = {}
        self._room = 2 * REMEMBERED

    def is_new(self, run: Execution, shape: bytes) -> bool:
        time, seen = run.time, self._seen
        key = run.id or (time, run.session, shape)
        before = self._met.get(key)
        if before and run.id:
            return False
        number = before[1] + 1 if before else 1
        self._met[key] = time, number
        if len(self._met) > self._room:
            self._forget_oldest()
        if time > self._latest:
            return True
        if time.timestamp() > seen.horizon:
            return number > seen.recent.get(_digest(key), (0, 0))[1]
        at = bisect_right(self._starts, time)
        return not at or time > seen.periods[at - 1][1]

    def finish(self, period: Period) -> None:
        seen = self._seen
        self._forget_oldest()
        for key, (time, count) in self._met.items():
            digest = _digest(key)
            seen.recent[digest] = time.timestamp(), max(count, seen.recent.get(digest, (0, 0))[1])
        seen.horizon = max(self._horizon, _cut([time for time, _ in seen.recent.values()]))
        seen.recent = {key: each for key, each in seen.recent.items() if each[0] > seen.horizon}
        seen.periods = joined([*seen.periods, period], timedelta(0))

    def _forget_oldest(self) -> None:
        times = [time.timestamp() for time, _ in self._met.values()]
        self._horizon = horizon = max(self._horizon, _cut(times))
        kept = zip(self._met.items(), times, strict=True)
        self._met = dict(item for item, time in kept if time > horizon)
        self._room = len(self._met) + 4 * REMEMBERED


def _cut(times: list[float]) -> float:
    """Never the last moment, at which a growing log may yet have more."""
    if len(times) <= REMEMBERED:
        return 0
    times = sorted(times)
    return min(times[-REMEMBERED - 1], times[-1] - 1)


def _digest(key: Hashable) -> str:
    text = f"{key[0].timestamp()} {key[1]} {key[2].hex()}" if isinstance(key, tuple) else str(key)
    return blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()
