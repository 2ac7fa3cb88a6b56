"""SQL for each engine that reads a date or a time in any spelling of ISO 8601, or gives NULL.

The engines' own casts know no week, ordinal or basic dates, and each accepts text that the other
rejects, so one pattern decides. Slashes, a space for the T, and `UTC` are taken too.
"""

import re
from collections.abc import Callable
from functools import cache

ARGUMENT = "{text}"  # where the text goes

_DATE = (
    r"(?:[+]0*)?(\d{4})"
    r"(?:[-/](\d\d?)[-/](\d\d?)|(\d\d)(\d\d)|-?[Ww](\d\d)-?([1-7])|-?(\d{3}))"
)
_TIME = r"(?:(\d\d)|(\d):)(?::?([0-5]\d)(?::?([0-5]\d|60))?)?(?:[.,](\d+))?"
_OFFSET = r"(?:[Zz]|UTC|([-+−])([01]\d|2[0-3])(?::?([0-5]\d))?)"
_PATTERN = f"^{_DATE}(?:[Tt ]{_TIME} ?{_OFFSET}?)?$".replace(r"\d", "[0-9]")
_GROUPS = (
    *("year", "month", "day", "basic_month", "basic_day", "week", "weekday", "ordinal"),
    *("hour", "short_hour", "minute", "second", "fraction", "sign", "zone_hour", "zone_minute"),
)
# What both engines' casts read alike, and quickly.
_USUAL_TIME = r"([01]\d|2[0-3]):[0-5]\d:[0-5]\d([.]\d{1,6})?(Z|[-+](0\d|1[0-4]):[0-5]\d)?"
_USUAL = rf"^\d{{4}}-\d\d-\d\d([T ]{_USUAL_TIME})?$".replace(r"\d", "[0-9]")


def is_date(text: str) -> bool:
    """Whether text is spelled as a date or a time, and is not just as likely a number."""
    return bool(re.match(_PATTERN, text)) and not text.isdigit()


@cache
def template(dialect: str, *, of_day: bool) -> str:
    """A timestamp in UTC or, with `of_day`, the day as it is written, whatever the offset."""
    if dialect == "duckdb":
        parts = f"REGEXP_EXTRACT({ARGUMENT}, '{_PATTERN}', {list(_GROUPS)})"
        value = _value(lambda name: f"__iso['{name}']", dialect, of_day)
        general = f"LIST_TRANSFORM([{parts}], LAMBDA __iso: {value})[1]"
        usual = f"REGEXP_MATCHES({ARGUMENT}, '{_USUAL}')"
        moment = f"CAST(TRY_CAST({ARGUMENT} AS TIMESTAMPTZ) AS TIMESTAMP)"
        plain = f"LENGTH({ARGUMENT}) <= 19 OR SUFFIX({ARGUMENT}, 'Z')"  # far quicker with no zone
        moment = f"CASE WHEN {plain} THEN TRY_CAST({ARGUMENT} AS TIMESTAMP) ELSE {moment} END"
    else:
        groups = "|".join(f"${number}" for number, _ in enumerate(_GROUPS, 1))
        parts = f"SPLIT(REGEXP_REPLACE({ARGUMENT}, '{_PATTERN}', '{groups}'), '[|]')"
        value = _value(lambda name: f"__iso[{_GROUPS.index(name)}]", dialect, of_day)
        general = f"TRANSFORM(ARRAY({parts}), __iso -> {value})[0]"
        general = f"CASE WHEN {ARGUMENT} RLIKE '{_PATTERN}' THEN {general} END"
        usual = f"{ARGUMENT} RLIKE '{_USUAL}'"
        moment = f"CAST(TRY_CAST({ARGUMENT} AS TIMESTAMP) AS TIMESTAMP_NTZ)"
    quick = f"TRY_CAST(LEFT({ARGUMENT}, 10) AS DATE)" if of_day else moment
    return f"(CASE WHEN {usual} THEN {quick} ELSE {general} END)"


def _value(part: Callable[[str], str], dialect: str, of_day: bool) -> str:
    """`part` gives the SQL for a group of the pattern, which is empty if it did not match."""

    def number(*names: str) -> str:
        return f"COALESCE(TRY_CAST({' || '.join(map(part, names))} AS INT), 0)"

    def day_of_year(month: str, day: str) -> str:
        return f"TRY_CAST({part('year')} || '-' || {month} || '-' || {day} AS DATE)"

    def in_year(test: str, day: str) -> str:
        return f"CASE WHEN YEAR({test}) = {number('year')} THEN {day} END"

    fourth = day_of_year("'01'", "'04'")  # which is always in week 1
    weekday = (
        f"CAST(ISODOW({fourth}) AS INT)" if dialect == "duckdb" else f"(WEEKDAY({fourth}) + 1)"
    )
    sunday = f"{fourth} + (7 * ({number('week')} - 1) - {weekday})"  # the one before the week
    ordinal = f"{fourth} + ({number('ordinal')} - 4)"
    calendar = day_of_year(
        f"{part('month')} || {part('basic_month')}", f"{part('day')} || {part('basic_day')}"
    )
    day = (
        f"CASE WHEN {part('week')} <> '' "
        f"THEN {in_year(f'{sunday} + 4', sunday + ' + ' + number('weekday'))} "
        f"WHEN {part('ordinal')} <> '' THEN {in_year(ordinal, ordinal)} ELSE {calendar} END"
    )

    # A fraction is of the last unit written.
    unit = f"CASE WHEN {part('minute')} = '' THEN 3600 WHEN {part('second')} = '' THEN 60"
    unit += " ELSE 1 END"
    billionths = f"CAST(RPAD({part('fraction')}, 9, '0') AS BIGINT) * {unit}"
    hours = number("hour", "short_hour")
    seconds = f"CAST({hours} * 3600 + {number('minute')} * 60 + {number('second')} AS BIGINT)"
    micros = f"{seconds} * 1000000 + {billionths} {'//' if dialect == 'duckdb' else 'DIV'} 1000"
    is_valid = f"{hours} < 24 OR {micros} = 86400000000"
    if of_day:
        return f"CASE WHEN {is_valid} THEN {day} END"
    zone = f"CAST({number('zone_hour')} * 60 + {number('zone_minute')} AS BIGINT) * 60000000"
    micros += f" + CASE WHEN {part('sign')} = '+' THEN -1 ELSE 1 END * {zone}"
    moment = (
        f"CAST({day} AS TIMESTAMP) + TO_MICROSECONDS({micros})"
        if dialect == "duckdb"
        else f"CAST(TIMESTAMP_MICROS(UNIX_DATE({day}) * 86400000000 + {micros}) AS TIMESTAMP_NTZ)"
    )
    return f"CASE WHEN {is_valid} THEN {moment} END"
