"""Reads the ways in which people say when. A time with no offset is UTC, on every machine."""

import re
from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple

from catalog.model import time
from catalog.model.errors import BadInput

When = str | int | date | datetime
"""Text as `span_of` reads it, a revision's number, a day or a moment."""

_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_UNITS = {
    **dict.fromkeys(("min", "mins", "minute", "minutes"), timedelta(minutes=1)),
    **dict.fromkeys(("h", "hour", "hours"), timedelta(hours=1)),
    **dict.fromkeys(("d", "day", "days"), timedelta(days=1)),
    **dict.fromkeys(("w", "week", "weeks"), timedelta(weeks=1)),
}
_REVISION = re.compile(r"r(?:evision)? ?([0-9]{1,12})")
_AGO = re.compile(r"([0-9]{1,6}) ?([a-z]+)(?: ago)?")
_DAY = r"(?P<day>[0-9]{1,2})(?:st|nd|rd|th)?"
_MONTH = r"(?P<month>[a-z]{3,9})"
_YEAR = r"(?:,? (?P<year>[0-9]{4}))?"
_SPELLED_DATES = (re.compile(f"{_DAY} {_MONTH}{_YEAR}"), re.compile(f"{_MONTH} {_DAY}{_YEAR}"))
_NUMERIC_DATE = re.compile(r"[0-9]{1,2}[/.-][0-9]{1,2}([/.-][0-9]{2,4})?")
_FORMS = "2026-03-31, 2026-03-31T14:00+02:00, '31 March', tuesday, yesterday, 3d, 12h or r12"


class Span(NamedTuple):
    """The first and the last moment of a day; for a moment, the same twice."""

    first: str
    last: str


def revision_in(when: When) -> int | None:
    """The number, if `when` names a revision."""
    if isinstance(when, int):
        return when
    named = _REVISION.fullmatch(when.strip().lower()) if isinstance(when, str) else None
    return int(named[1]) if named else None


def span_of(when: When, now: str) -> Span:
    """
    >>> span_of("31 March", now="2026-04-02T09:00:00Z")
    Span(first='2026-03-31T00:00:00.000000Z', last='2026-03-31T23:59:59.999999Z')
    """
    try:
        meant = when if isinstance(when, date) else _read(str(when), time.parse(now))
        if isinstance(meant, datetime):
            return Span(time.stamp(meant), time.stamp(meant))
    except (ValueError, OverflowError):
        raise BadInput(f"'{when}' is not a time. Write it like {_FORMS}.") from None
    ends = (datetime.min.time(), datetime.max.time())
    return Span(*(time.stamp(datetime.combine(meant, end, UTC)) for end in ends))


def readable(moment: str) -> str:
    """
    >>> readable("2026-03-31T10:00:07.123456Z")
    '2026-03-31 10:00 UTC'
    """
    return f"{moment[:10]} {moment[11:16]} UTC"


def _read(written: str, now: datetime) -> date | datetime:
    text, today = " ".join(written.lower().split()), now.date()
    if named := {"now": now, "today": today, "yesterday": today - timedelta(days=1)}.get(text):
        return named
    if (weekday := _place_in(_WEEKDAYS, text.removeprefix("last "))) is not None:
        days_back = (today.weekday() - weekday) % 7
        if days_back == 0 and not text.startswith("last "):
            raise _ambiguous(written, "today or a week ago", f"today or 'last {text}'")
        return today - timedelta(days=days_back or 7)
    if (ago := _AGO.fullmatch(text)) and ago[2] in _UNITS:
        return now - int(ago[1]) * _UNITS[ago[2]]
    if ago and ago[2] == "m":
        raise _ambiguous(written, "minutes or months", f"{ago[1]}min, or a number of days")
    if _NUMERIC_DATE.fullmatch(text):
        raise _ambiguous(written, "day first or month first", "a date like 2026-03-31")
    if text.isdecimal() and len(text) != len("20260331"):
        raise _ambiguous(written, "a revision, a year or a number of days", f"r{text} or {text}d")
    return _spelled_date(text, today) or _iso(text.upper().removesuffix(" UTC"))


def _spelled_date(text: str, today: date) -> date | None:
    """With no year, the last such day that has begun."""
    for form in _SPELLED_DATES:
        found = form.fullmatch(text)
        if found and (index := _place_in(_MONTHS, found["month"])) is not None:
            month, day = index + 1, int(found["day"])
            last_year = today.year - ((month, day) > (today.month, today.day))
            return date(int(found["year"] or last_year), month, day)
    return None


def _iso(text: str) -> date | datetime:
    try:
        return date.fromisoformat(text)
    except ValueError:
        return datetime.fromisoformat(text)


def _place_in(names: tuple[str, ...], word: str) -> int | None:
    """A name may be cut to three letters."""
    return next((i for i, name in enumerate(names) if word[2:] and name.startswith(word)), None)


def _ambiguous(written: str, meanings: str, remedy: str) -> BadInput:
    return BadInput(f"'{written}' could mean {meanings}. Write {remedy}.")
