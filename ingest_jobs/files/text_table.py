"""A table whose values are all still text: what every reader but Parquet's makes of a file."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import msgspec

from ingest_jobs.files.extract import OpenFile, path_literal
from ingest_jobs.files.readings import ANY, Reading
from ingest_jobs.sql import literal


@dataclass(frozen=True)
class TextColumn:
    label: str  # as written; may be empty or repeated
    readings: Sequence[Reading] = ANY


@dataclass(frozen=True)
class TextTable:
    source: str  # SQL to select from, with VARCHAR columns c0, c1, …
    columns: Sequence[TextColumn]
    line_of: Callable[[int, str], int | None]  # where a column first has a value
    notes: Sequence[str] = ()
    sheet: str | None = None
    usual_decimal: str | None = None  # what 1.234 means here, unless another column says
    keeps_empty_rows: bool = False
    has_schema: bool = False  # the format fixes the types, even of columns with no value


class Spool:
    """Rows that were parsed in Python, on their way to DuckDB through a scratch file."""

    def __init__(self, file: OpenFile) -> None:
        self._file = file
        self._path = file.scratch_file()
        self._longest = 0

    def write(self, rows: Iterable[tuple[int | None, Mapping[int, str]]]) -> None:
        """Take each row as its line, and its values by the position of their column."""
        encode = msgspec.json.Encoder().encode
        with self._path.open("wb") as stream:
            for line, values in rows:
                try:
                    record = encode({-1: line, **values})
                except UnicodeEncodeError:
                    raise self._file.fault("Has half of a Unicode character.", line) from None
                self._longest = max(self._longest, len(record))
                stream.write(record + b"\n")

    def source(self, width: int) -> str:
        types = ", ".join(f"'{n}': 'VARCHAR'" for n in range(width))
        names = ", ".join(f"c{n}" for n in range(width))
        return (
            f"read_json({path_literal(self._path)}, format = 'newline_delimited', records = true, "
            f"columns = {{'-1': 'BIGINT', {types}}}, hive_partitioning = false, "
            f"maximum_object_size = {max(self._longest + 2, 1 << 20)}) AS spool(line, {names})"
        )

    def line_of(self, column: int, value: str) -> int | None:
        rows = f"{self.source(column + 1)} WHERE c{column} = {literal(value)}"
        line: int | None = self._file.probe.sql(f"SELECT min(line) FROM {rows}").fetchall()[0][0]
        return line
