"""Text as typed values. What does not fit its type exactly becomes null, and is never guessed."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, date, datetime
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ingest_jobs.exports.connector import Type

_MOMENT = pa.timestamp("us", "UTC")
_ISO = re.compile(r"(\d{4})[-/](\d\d)[-/](\d\d)((?:[T ]\d\d:\d\d[\d:.]*)?) ?(Z|UTC|[-+][\d:]+)?")
_SPELLED = ("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y")
_BOOLEANS = {"true": True, "false": False}


def typed(text: pa.Array, type_: Type) -> pa.Array:
    text = pc.utf8_trim_whitespace(text)
    match type_:
        case "number":
            return _matching(text, r"-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d\d?)?").cast(pa.float64())
        case "integer":
            whole = _matching(text, r"-?(0|[1-9]\d{0,17}|[1-9]\d{0,2}(,\d{3}){1,5})")
            return pc.replace_substring(whole, ",", "").cast(pa.int64())
        case "boolean":
            return _each(text, lambda word: _BOOLEANS.get(word.lower()), pa.bool_())
        case "date":
            return _each(text, _day, pa.date32())
        case "us_date":
            return _each(text, lambda word: _day(word, "%m/%d/%Y"), pa.date32())
        case "timestamp":
            with suppress(pa.ArrowInvalid):  # quick, if every value is ISO 8601 with a zone
                joined = pc.replace_substring(pc.replace_substring(text, " -", "-"), " +", "+")
                return joined.cast(_MOMENT)
            return _each(text, moment, _MOMENT)


def moment(text: str) -> datetime | None:
    """A time with no zone is in UTC, as it is in all four exports."""
    if parts := _ISO.fullmatch(text):
        year, month, day, clock, zone = parts.groups()
        offset = "Z" if zone in (None, "UTC") else zone
        with suppress(ValueError, OverflowError):
            iso = f"{year}-{month}-{day}{clock or 'T00:00'}{offset}"
            return datetime.fromisoformat(iso).astimezone(UTC)
    return None


def _day(text: str, *more_formats: str) -> date | None:
    for format in ("%Y-%m-%d", "%Y/%m/%d", *more_formats, *_SPELLED):
        with suppress(ValueError):
            return datetime.strptime(text, format).replace(tzinfo=UTC).date()
    return None


def _matching(text: pa.Array, pattern: str) -> pa.Array:
    return pc.if_else(pc.match_substring_regex(text, f"^{pattern}$"), text, None)


def _each(text: pa.Array, read: Callable[[str], Any], type_: pa.DataType) -> pa.Array:
    coded = text.dictionary_encode()
    return pa.array(map(read, coded.dictionary.to_pylist()), type_).take(coded.indices)
