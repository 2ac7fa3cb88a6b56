"""A time limit that spans all the statements of one question."""

from time import monotonic

from catalog.model.errors import TimedOut


class Deadline:
    def __init__(self, seconds: float | None) -> None:
        self._seconds = seconds
        self._started = monotonic()

    def passed(self) -> bool:
        return self._seconds is not None and monotonic() - self._started >= self._seconds

    def remaining(self) -> float | None:
        """Seconds left, or None for no limit. Raises when there are none."""
        if self._seconds is None:
            return None
        left = self._seconds - (monotonic() - self._started)
        if left <= 0:
            raise self.error()
        return left

    def error(self) -> TimedOut:
        return TimedOut(self._seconds or 0)
