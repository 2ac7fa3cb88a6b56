"""What a user can say about a file, where the file itself does not."""

import codecs
from dataclasses import dataclass
from enum import StrEnum

from catalog.model.errors import BadInput


class Format(StrEnum):
    CSV = "csv"
    TSV = "tsv"
    XLSX = "xlsx"
    PARQUET = "parquet"
    JSON = "json"
    JSONL = "jsonl"
    GEOJSON = "geojson"
    GPX = "gpx"


class DateOrder(StrEnum):
    DAY_FIRST = "dmy"
    MONTH_FIRST = "mdy"


class LoadMode(StrEnum):
    UPDATE = "update"  # a changed file replaces the rows that came from the same path
    APPEND = "append"  # nothing is removed
    RELOAD = "reload"  # as UPDATE, and an unchanged file is read again too
    REPLACE = "replace"  # the table holds these files and nothing else


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read a file. Whatever is left unset is worked out from the file.

    Args:
        format: The format, where the suffix does not give it.
        all_text: Give no column a type.
        text_columns: Columns to keep as written.
        delimiter: The character between the values of a CSV file.
        encoding: A Python codec's name, such as `cp1251`.
        header_row: The header's line or sheet row, from 1; 0 if there is none.
        decimal: The decimal mark, `.` or `,`.
        date_order: `dmy` or `mdy`.
        nulls: Spellings of NULL besides the empty cell.
        ragged: Keep rows with more values than the header, and a short last row.
        sheet: The one sheet of a workbook to read.
        records: The member of a JSON object that holds the rows.
    """

    format: Format | str | None = None
    all_text: bool = False
    text_columns: tuple[str, ...] = ()
    delimiter: str | None = None
    encoding: str | None = None
    header_row: int | None = None
    decimal: str | None = None
    date_order: DateOrder | str | None = None
    nulls: tuple[str, ...] = ()
    ragged: bool = False
    sheet: str | None = None
    records: str | None = None

    def __post_init__(self) -> None:
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise BadInput(f"--delimiter takes one character, or 'tab', not {self.delimiter!r}.")
        for flag, value, choices in (
            ("--format", self.format, list(Format)),
            ("--date-order", self.date_order, list(DateOrder)),
        ):
            if value is not None and value not in choices:
                raise BadInput(f"{flag} takes one of {', '.join(choices)}, not {value!r}.")
        if self.decimal not in (None, ".", ","):
            raise BadInput(f"--decimal takes '.' or ',', not {self.decimal!r}.")
        if self.header_row is not None and self.header_row < 0:
            raise BadInput("--header-row takes a line number, or 0 if there is no header.")
        if self.encoding is not None:
            try:
                "".encode(codecs.lookup(self.encoding).name)
            except LookupError:
                raise BadInput(f"--encoding: {self.encoding!r} is not a known encoding.") from None

    def keeps_as_text(self, column: str) -> bool:
        return self.all_text or column.lower() in map(str.lower, self.text_columns)
