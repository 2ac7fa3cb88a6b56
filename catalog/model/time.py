"""Moments as UTC text of a fixed width, which sorts as time does."""

from datetime import UTC, datetime


def stamp(moment: datetime) -> str:
    """A moment with no time zone is taken as UTC.

    >>> stamp(datetime.fromisoformat("2026-03-31T12:00:00+02:00"))
    '2026-03-31T10:00:00.000000Z'
    """
    utc = moment.astimezone(UTC) if moment.tzinfo else moment
    return utc.replace(tzinfo=None).isoformat(timespec="microseconds") + "Z"


def now() -> str:
    return stamp(datetime.now(UTC))


def parse(text: str) -> datetime:
    """ISO 8601 text as a moment in UTC."""
    moment = datetime.fromisoformat(text)
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
