"""Rows and times, as logs and exports write them."""

import csv
import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

from catalog.sources.query_history.executions import LogFile

TIME = r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(?:\.\d+)?(?: ?[+-]\d\d(?::?\d\d)?|Z| [A-Z]{3,5}\b)?"

_LONGEST_FIELD = 2**30
_YEARS = range(1990, 2200)
_ZONE_NAME = re.compile(r" [A-Z]{1,5}$| (?=[+-])")


def parse_time(text: str) -> datetime | None:
    """ISO 8601, or seconds since 1970. A zone's name is ambiguous, so is taken for UTC.

    >>> parse_time("2026-03-31 12:00:00.250 -0700").isoformat()
    '2026-03-31T12:00:00.250000-07:00'
    """
    try:
        moment = datetime.fromisoformat(text[:-4] + "Z" if text.endswith(" UTC") else text)
    except ValueError:
        try:
            if ":" in text:
                moment = datetime.fromisoformat(_ZONE_NAME.sub("", text.strip()))
            else:
                moment = datetime.fromtimestamp(float(text), UTC)
        except (ValueError, OverflowError, OSError):
            return None
    if moment.year not in _YEARS:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def csv_rows(
    lines: Iterable[str], file: LogFile, delimiter: str = ","
) -> Iterator[tuple[int, list[str]]]:
    """Each row with its first line."""
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_FIELD))
    rows = csv.reader(lines, delimiter=delimiter, strict=True)
    while True:
        line = rows.line_num + 1
        try:
            if row := next(rows):
                yield line, row
        except csv.Error:
            file.damage.note(line)
        except StopIteration:
            return
