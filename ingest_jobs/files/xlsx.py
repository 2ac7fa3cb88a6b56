"""Excel workbooks: one table for each sheet that has any value."""

import re
import warnings
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from datetime import datetime, time, timedelta
from itertools import chain, islice, repeat
from typing import Any
from zipfile import BadZipFile, ZipFile

from openpyxl import load_workbook

from ingest_jobs.files import readings
from ingest_jobs.files.content import check_expansion
from ingest_jobs.files.extract import Extract, OpenFile, count, excerpt
from ingest_jobs.files.header import ROWS_SEARCHED, Row, find_header
from ingest_jobs.files.inference import infer_types
from ingest_jobs.files.text_table import Spool, TextColumn, TextTable

_DECLARATION = re.compile(rb"<!(DOCTYPE|ENTITY)")
_UNCOMPUTED = re.compile(rb'<c (?![^>]*t="str")[^>]*><f[^>]*>[^<]*</f>(<v ?/>|<v></v>)?</c>')
_ZERO_PADDED = re.compile(r"0[0\\ -]*0")
_LAST_ROW = 1_048_576
# What openpyxl lets through from a damaged workbook. XML parsers raise SyntaxError.
_DAMAGE = (BadZipFile, EOFError, LookupError, OSError, SyntaxError, TypeError, ValueError)


def read_xlsx(file: OpenFile) -> list[Extract]:
    try:
        with ExitStack() as stack, warnings.catch_warnings(action="ignore"):
            # openpyxl would put "#VALUE!" in place of such a number.
            warnings.filterwarnings("error", r"Cell \w+ is marked as a date", UserWarning)
            has_uncomputed = _inspect(file)
            values = _open(file, stack, data_only=True)
            formulas = _open(file, stack, data_only=False) if has_uncomputed else None
            tables, notes = _read_sheets(file, values, formulas)
    except UserWarning as warning:
        cell = str(warning).split()[1]
        raise file.fault(
            f"Cell {cell} is formatted as a date, but its number is no date. Change its format."
        ) from None
    except (*_DAMAGE, zlib.error, RuntimeError) as error:
        raise file.fault(f"This is not an XLSX workbook, or is cut short ({error}).") from None
    first, *others = [infer_types(file, table) for table in tables]
    return [replace(first, table_notes=[*notes, *first.table_notes]), *others]


def _inspect(file: OpenFile) -> bool:
    """Refuse an unsafe archive. Returns whether some formula was saved without its result."""
    has_uncomputed = False
    with ZipFile(file.path) as archive:
        # `zipfile` stops at a member's declared size, so a false one gains nothing.
        unpacked = sum(member.file_size for member in archive.infolist())
        check_expansion(file, file.path.stat().st_size, unpacked)
        for name in archive.namelist():
            if name.startswith("/") or ".." in re.split(r"[/\\]", name):
                raise file.fault(f"Holds a path that leads out of the archive: {name!r}.")
            if name.endswith((".xml", ".rels")):
                for chunk in _overlapping_chunks(archive, name):
                    if _DECLARATION.search(chunk):
                        raise file.fault("Declares XML entities, which are refused as unsafe.")
                    has_uncomputed = has_uncomputed or bool(_UNCOMPUTED.search(chunk))
    return has_uncomputed


def _overlapping_chunks(archive: ZipFile, name: str) -> Iterator[bytes]:
    with archive.open(name) as member:
        tail = b""
        while chunk := member.read(1 << 20):
            yield tail + chunk
            tail = chunk[-(1 << 14) :]


def _open(file: OpenFile, stack: ExitStack, *, data_only: bool) -> Any:
    stream = stack.enter_context(file.path.open("rb"))
    book = load_workbook(stream, read_only=True, data_only=data_only, keep_links=False)
    return stack.enter_context(closing(book))


def _read_sheets(file: OpenFile, book: Any, formulas: Any) -> tuple[list[TextTable], list[str]]:
    wanted, names = file.options.sheet, book.sheetnames
    if wanted is not None and wanted.lower() not in map(str.lower, names):
        raise file.fault(f"Has no sheet {wanted!r}, only {', '.join(map(repr, names))}.")
    worksheets = {sheet.title: sheet for sheet in book.worksheets}
    tables, notes = [], []
    for name in names:
        if wanted is not None and name.lower() != wanted.lower():
            notes.append(f"Sheet {name!r} was not asked for, and is not loaded.")
        elif name not in worksheets:
            notes.append(f"Sheet {name!r} is a chart, and is not loaded.")
        else:
            sheet = _Sheet(file, worksheets[name], formulas and formulas[name])
            if table := sheet.read():
                tables.append(table)
            else:
                notes.append(f"Sheet {name!r} {sheet.why_no_table}.")
    if not tables:
        raise file.fault(f"There is no table to load. {' '.join(notes)}")
    return tables, notes


@dataclass
class _Sheet:
    file: OpenFile
    values: Any
    formulas: Any
    why_no_table: str = "is empty"
    width: int = 0
    uncomputed: int = 0
    after_gaps: list[int] = field(default_factory=list)  # rows of text below an empty row
    last_fraction: dict[int, int] = field(default_factory=dict)  # column → line
    last_text: dict[int, int] = field(default_factory=dict)

    def read(self) -> TextTable | None:
        rows = self._rows()
        top = list(islice(rows, ROWS_SEARCHED + (self.file.options.header_row or 0)))
        if not top:
            return None
        if len(top) == 1 and len(top[0].filled) == 1 and self.file.options.header_row is None:
            self.why_no_table = f"has only the text {excerpt(top[0].filled[0])}, and is not loaded"
            return None
        width = max(len(row.cells) for row in top)
        top = [Row(line, cells + [""] * (width - len(cells))) for line, cells in top]
        header, spool = find_header(self.file, top), Spool(self.file)
        spool.write(_below(header.line or top[0].line - 1, chain(top, rows)))
        labels = header.cells + [""] * (self.width - width)
        return TextTable(
            spool.source(len(labels)),
            [self._column(n, label, header.line) for n, label in enumerate(labels)],
            spool.line_of,
            [*header.notes, *self._notes(header.line or top[0].line)],
            sheet=self.values.title,
        )

    def _column(self, position: int, label: str, header_line: int) -> TextColumn:
        """A number cell is written here with a point, whatever its author saw."""
        if self.last_text.get(position, 0) <= header_line:
            marked = (*readings.MARKED_NUMBERS, readings.BOOLEAN, *readings.ISO_TIMES)
            return TextColumn(label, marked)
        if self.last_fraction.get(position, 0) > header_line:
            return TextColumn(label, (readings.DECIMAL_POINT,))
        return TextColumn(label)

    def _notes(self, first_line: int) -> Iterator[str]:
        if line := next((line for line in self.after_gaps if line > first_line + 2), None):
            yield (
                f"Line {line} follows an empty row and holds only text, as a second table's "
                "header would. It and the rows below it are loaded into the same columns."
            )
        if self.values.sheet_state != "visible":
            yield f"Sheet {self.values.title!r} is hidden in the workbook."
        if self.uncomputed:
            yield (
                f"{count(self.uncomputed, 'formula')} had no saved result, so the text of the "
                "formula is loaded. Open and save the workbook to compute them."
            )

    def _rows(self) -> Iterator[Row]:
        """The rows that have any value."""
        formulas = _cells(self.formulas) if self.formulas else repeat(())
        previous = 0
        for line, (cells, written) in enumerate(
            zip(_cells(self.values), formulas, strict=False), 1
        ):
            if line > _LAST_ROW:
                raise self.file.fault(f"Has more rows than a sheet can ({_LAST_ROW:,}).")
            texts = [self._text(line, n, cell) for n, cell in enumerate(cells)]
            for n, cell in enumerate(written):
                if cell.data_type == "f" and not texts[n] and cells[n].data_type == "n":
                    texts[n] = str(getattr(cell.value, "text", cell.value))
                    self.uncomputed += 1
            if extent := Row(line, texts).extent:
                self.width = max(self.width, extent)
                if line > previous + 1 and all(isinstance(c.value, str | None) for c in cells):
                    self.after_gaps.append(line)
                previous = line
                yield Row(line, texts[:extent])

    def _text(self, line: int, position: int, cell: Any) -> str:
        match cell.value:
            case None:
                return ""
            case str(text):
                self.last_text[position] = line
                return text
            case bool(flag):
                return str(flag).lower()
            case float(number) if not number.is_integer() or abs(number) >= 1e15:
                self.last_fraction[position] = line
                return repr(number)
            case int(number) | float(number):
                return _as_displayed(int(number), cell.number_format)
            case datetime() as moment:
                return moment.date().isoformat() if moment.time() == time() else str(moment)
            case timedelta() as span:
                minutes, seconds = divmod(abs(span).total_seconds(), 60)
                sign = "-" if span < timedelta() else ""
                return f"{sign}{minutes // 60:02.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
            case other:
                return str(other)


def _cells(sheet: Any) -> Iterator[Any]:
    sheet.reset_dimensions()  # some writers declare too small a range, which would hide cells
    yield from sheet.iter_rows()


def _as_displayed(number: int, number_format: str | None) -> str:
    """A postcode kept as the number 1234 with the format 00000 is 01234."""
    if number >= 0 and number_format and _ZERO_PADDED.fullmatch(number_format):
        return str(number).zfill(number_format.count("0"))
    return str(number)


def _below(last_line: int, rows: Iterator[Row]) -> Iterator[tuple[int, dict[int, str]]]:
    """The rows after a line, with the empty ones between them, so that those are counted."""
    for line, cells in rows:
        if line > last_line:
            yield from ((empty, {}) for empty in range(last_line + 1, line))
            yield line, {n: cell for n, cell in enumerate(cells) if cell}
            last_line = line
