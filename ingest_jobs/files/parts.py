"""What a load is made of: each file, or sheet of a workbook, and the table that it goes to."""

import re
import unicodedata
from contextlib import ExitStack
from dataclasses import dataclass, replace

from duckdb import DuckDBPyConnection

from ingest_jobs.files.content import without_gzip
from ingest_jobs.files.extract import Extract
from ingest_jobs.files.options import Format, ReadOptions
from ingest_jobs.files.reader import read_file
from ingest_jobs.provenance import DEFAULT_NAMES
from ingest_jobs.sql import Table
from ingest_jobs.staging import StagedFile

DEFAULT_SCHEMA = "s_files"
_CARRIED_PREFIX = "_file"


class InputFile:
    """A file that is being staged, and is read only if its rows turn out to be wanted."""

    def __init__(
        self,
        staged: StagedFile,
        name: str,
        options: ReadOptions,
        scratch: DuckDBPyConnection,
        held: ExitStack,
    ) -> None:
        self.staged = staged
        self.name = name
        self._options = options
        self._scratch = scratch
        self._held = held
        self._extracts: list[Extract] | None = None
        self._trust_sample = True

    def extracts(self) -> list[Extract]:
        if self._extracts is None:
            reading = read_file(
                self._scratch,
                self.staged.original,
                self._options,
                name=self.name,
                trust_sample=self._trust_sample,
            )
            self._extracts = list(map(_clear_of_stamps, self._held.enter_context(reading)))
        return self._extracts

    def distrust_sample(self) -> None:
        self._trust_sample = False
        if any(extract.rows is None for extract in self._extracts or ()):
            self._extracts = None

    def parts(self, table: Table) -> list["Part"]:
        """A workbook's first sheet goes to the table, and each other to one named after both."""
        if self.staged.format != Format.XLSX:
            return [Part(self, table)]
        parts, taken = [], set()
        covers_last = sorted(self.extracts(), key=lambda extract: len(extract.fields) == 1)
        for position, extract in enumerate(covers_last):
            name = table.name
            if position:
                name += "_" + (_slug(extract.sheet or "") or "sheet")
            while name in taken:
                name += f"_{position + 1}"
            taken.add(name)
            parts.append(Part(self, Table(table.schema, name), extract.sheet))
        return parts


@dataclass(frozen=True)
class Part:
    file: InputFile
    table: Table
    sheet: str | None = None

    @property
    def extract(self) -> Extract:
        return next(each for each in self.file.extracts() if each.sheet == self.sheet)

    @property
    def source(self) -> str:
        """What its rows have in the source column."""
        return with_sheet(self.file.staged.source, self.sheet)

    def __str__(self) -> str:
        return with_sheet(self.file.name, self.sheet)


def with_sheet(path: str, sheet: str | None) -> str:
    return path if sheet is None else f"{path}!{sheet}"


def default_table(file_name: str) -> Table:
    """
    >>> print(default_table("exports/Q1 Orders.csv.gz"))
    s_files.q1_orders
    """
    return Table(DEFAULT_SCHEMA, _slug(without_gzip(file_name).stem) or "file")


def _slug(name: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", name).lower()))


def _clear_of_stamps(extract: Extract) -> Extract:
    """A file exported from a stamped table keeps its stamps, but cannot pass them off as ours."""
    taken = {field.name.lower() for field in extract.fields}
    fields, notes = [], list(extract.table_notes)
    for field in extract.fields:
        name = field.name
        if name.lower() in DEFAULT_NAMES.values():
            while name.lower() in taken:
                name = _CARRIED_PREFIX + name
            notes.append(f"Column {field.name!r} has a stamp's name, and is loaded as {name!r}.")
        fields.append(replace(field, name=name))
    return replace(extract, fields=fields, table_notes=notes)
