"""The ways in which text can be read as a typed value without losing anything.

Each is a pair of SQL templates over `$`, the text. DuckDB's own casts are too lenient to be the
test: they read `007` as 7, `1.5` as 2, and `2024-01-01 10:00+02` as a date.
"""

from dataclasses import dataclass

from ingest_jobs.files.options import DateOrder


@dataclass(frozen=True)
class Reading:
    type: str
    fits: str
    value: str  # NULL, never an error, for text that does not fit
    convention: str | None = None  # the decimal mark or date order that it assumes
    note: str | None = None  # worth telling the user, if this reading is chosen
    # A cheap test for the commonest spellings. It implies `test`. `@` is the converted value.
    shortcut: str | None = None

    def test(self, text: str) -> str:
        return f"(CASE WHEN {self.fits} THEN {self.value} NOTNULL ELSE false END)".replace(
            "$", text
        )

    def convert(self, text: str) -> str:
        return self.value.replace("$", text)

    def guard(self, text: str, value: str) -> str:
        """As `test`, for a value that is already converted. True for NULL text."""
        fits = f"{self.fits} AND {value} NOTNULL"
        if self.shortcut:
            fits = f"{self.shortcut.replace('@', value)} OR {fits}"
        return f"({fits} OR $ ISNULL)".replace("$", text)


def _matches(pattern: str) -> str:
    return f"regexp_full_match($, '{pattern}')"


def _cast(type: str, text: str = "$") -> str:
    return f"TRY_CAST({text} AS {type})"


def _double(pattern: str, text: str = "$") -> tuple[str, str]:
    """A double holds any 15 digits, and any longer number that it would itself print."""
    value = _cast("DOUBLE", text)
    digits = rf"trim(regexp_replace({text}, '[eE].*|\D', '', 'g'), '0')"
    printed = rf"trim(regexp_replace({value}::VARCHAR, 'e.*|\D', '', 'g'), '0')"
    exact = (
        f"CASE WHEN strlen($) <= 15 THEN true WHEN NOT contains({text}, '.') THEN false "
        f"ELSE strlen({digits}) <= 15 OR {digits} = {printed} END"
    )
    return f"{_matches(pattern)} AND {exact}", value


def _without(marks: str) -> str:
    return f"regexp_replace($, '[{marks}]', '', 'g')"


_PRINTS_THE_SAME = "@::VARCHAR = $"
_WHOLE = r"-?(0|[1-9]\d*)"
_EXPONENT = r"([eE][-+]\d\d?|[eE][-+][12]\d\d)?"  # signed, since 12E3 is as likely a code
_SPACES = r" \x{a0}\x{202f}’''"


def _grouped(marks: str) -> str:
    return rf"({_WHOLE}|-?[1-9]\d{{0,2}}([{marks}]\d{{3}})+)"


INTEGER = Reading("BIGINT", _matches(_WHOLE), _cast("BIGINT"), shortcut=_PRINTS_THE_SAME)
DECIMAL_POINT = Reading(
    "DOUBLE",
    *_double(rf"({_WHOLE}(\.\d+)?|-?\.\d+){_EXPONENT}"),
    convention=".",
    shortcut="strlen($) <= 15 AND " + _matches(rf"{_WHOLE}(\.\d+)?"),
)
POINT_NUMBERS = (
    INTEGER,
    DECIMAL_POINT,
    Reading(
        "BIGINT",
        _matches(_grouped(",")),
        _cast("BIGINT", _without(",")),
        convention=".",
        note="commas between thousands",
    ),
    Reading(
        "DOUBLE",
        *_double(rf"{_grouped(',' + _SPACES)}\.\d+|{_grouped(',')}", _without("," + _SPACES)),
        convention=".",
        note="separators between thousands",
    ),
)
COMMA_NUMBERS = (
    Reading(
        "BIGINT",
        _matches(_grouped(".")),
        _cast("BIGINT", _without(".")),
        convention=",",
        note="points between thousands",
    ),
    Reading(
        "DOUBLE",
        *_double(
            rf"{_grouped('.' + _SPACES)},\d+{_EXPONENT}|{_grouped('.')}",
            f"replace({_without('.' + _SPACES)}, ',', '.')",
        ),
        convention=",",
        note="a decimal comma",
    ),
)

BOOLEAN = Reading(
    "BOOLEAN",
    "$ IN ('true', 'false', 'TRUE', 'FALSE', 'True', 'False')",
    _cast("BOOLEAN"),
    shortcut=_PRINTS_THE_SAME,
)

_DAY = r"\d{4}-\d\d-\d\d"
_TIME = r"\d\d:\d\d(:\d\d(\.\d{1,6}0*)?)?"
_PLAIN_TIME = f"@ BETWEEN '0001-01-01' AND '9999-12-31' AND {_PRINTS_THE_SAME}"
ISO_TIMES = (
    Reading("DATE", _matches(_DAY), _cast("DATE"), shortcut=_PLAIN_TIME),
    Reading(
        "TIMESTAMP",
        _matches(f"{_DAY}([T ]{_TIME})?"),
        _cast("TIMESTAMP"),
        shortcut=_PLAIN_TIME,
    ),
    Reading(
        "TIMESTAMP WITH TIME ZONE",
        _matches(rf"{_DAY}[T ]{_TIME}(Z| UTC| ?[-+]\d\d(:?\d\d)?)"),
        _cast("TIMESTAMPTZ", "replace(replace($, ' +', '+'), ' -', '-')"),
    ),
)


def _spelled(
    pattern: str, formats: list[str], note: str, order: DateOrder | None = None
) -> tuple[Reading, Reading]:
    """A spelling of dates, alone and with a time of day."""
    times = ["", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"]
    timed = [day + time for day in formats for time in times]
    clock = r"( \d\d?:\d\d(:\d\d)?( [AP]M)?)?"
    return (
        Reading("DATE", _matches(pattern), f"try_strptime($, {formats})::DATE", order, note),
        Reading("TIMESTAMP", _matches(pattern + clock), f"try_strptime($, {timed})", order, note),
    )


_YEAR_LAST = r"\d\d?[-./]\d\d?[-./][12]\d{3}"
OTHER_TIMES = (
    *_spelled(_YEAR_LAST, ["%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y"], "day first", DateOrder.DAY_FIRST),
    *_spelled(
        _YEAR_LAST, ["%m/%d/%Y", "%m.%d.%Y", "%m-%d-%Y"], "month first", DateOrder.MONTH_FIRST
    ),
    *_spelled(r"[12]\d{3}/\d\d?/\d\d?", ["%Y/%m/%d"], "year first"),
    *_spelled(
        r"(\d\d?[ -][A-Za-z]{3,9}[ -]|[A-Za-z]{3,9} \d\d?, )[12]\d{3}",
        ["%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y"],
        "English month names",
    ),
)

# In order of preference.
ANY = (*POINT_NUMBERS, *COMMA_NUMBERS, BOOLEAN, *ISO_TIMES, *OTHER_TIMES)

# For formats that say themselves which values are numbers.
MARKED_NUMBERS = (
    INTEGER,
    Reading("DOUBLE", *_double(rf"{_WHOLE}(\.\d+)?([eE][-+]?[012]?\d?\d)?|NaN|-?Infinity")),
)


def certain(type: str) -> tuple[Reading, ...]:
    """For values that a reader has already checked."""
    return () if type == "VARCHAR" else (Reading(type, "true", _cast(type)),)
