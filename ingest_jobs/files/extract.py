"""What a reader is given, and what it returns."""

import glob
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from duckdb import (
    ConversionException,
    DuckDBPyConnection,
    DuckDBPyRelation,
    InvalidInputException,
    NotImplementedException,
)

from catalog.model.errors import BadInput
from ingest_jobs.causes import BadContent
from ingest_jobs.files.options import ReadOptions
from ingest_jobs.sql import literal, quote

# How DuckDB turns down a file that it is scanning.
SCAN_ERRORS = (ConversionException, InvalidInputException, NotImplementedException)


@dataclass(frozen=True)
class OpenFile:
    """A file's unpacked bytes, and what is needed to read them."""

    path: Path
    name: str  # as the user knows it; for messages
    options: ReadOptions
    connection: DuckDBPyConnection  # what the relations belong to
    probe: DuckDBPyConnection  # for queries that may fail, which would end the caller's transaction
    scratch: Path
    trust_sample: bool = False

    def fault(self, cause: str, line: int | None = None) -> BadInput:
        return BadContent(cause, file=self.name, line=line)

    def scratch_file(self) -> Path:
        return self.scratch / uuid4().hex

    def head(self, size: int) -> bytes:
        with self.path.open("rb") as stream:
            return stream.read(size)


@dataclass(frozen=True)
class Field:
    """One column of an extract. `value` and `text` are SQL over the extract's `source`."""

    name: str
    type: str
    value: str
    text: str  # the value as the file has it
    is_empty: bool = False  # it has no value, so its type means nothing
    ambiguity: str | None = None  # why it stays text, if an option would settle that
    note: str | None = None
    # For text: each value that --decimal or --date-order can read, in the standard spelling.
    respelled: str | None = None


@dataclass(frozen=True)
class Extract:
    """One table found in a file."""

    connection: DuckDBPyConnection
    source: str  # all that follows FROM
    fields: Sequence[Field]
    rows: int | None  # None if only a sample has been seen; see `read_file`
    empty_rows: int = 0  # rows with no value at all, which are left out
    sheet: str | None = None
    table_notes: Sequence[str] = ()

    @property
    def sql(self) -> str:
        """A query for the rows, which any connection can run."""
        columns = ", ".join(f"{field.value} AS {quote(field.name)}" for field in self.fields)
        return f"SELECT {columns} FROM {self.source}"

    @property
    def relation(self) -> DuckDBPyRelation:
        return self.connection.sql(self.sql)

    @property
    def notes(self) -> list[str]:
        """What was assumed, renamed or left out. To be shown to the user."""
        return [*self.table_notes, *(field.note for field in self.fields if field.note)]


def path_literal(path: Path) -> str:
    """A path for DuckDB's readers, which take `*`, `?` and `[` for a pattern."""
    return literal(glob.escape(str(path.absolute())))


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
