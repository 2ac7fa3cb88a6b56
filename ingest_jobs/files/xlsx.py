"""Excel workbooks: one table for each sheet that has any value."""

import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime, time, timedelta
from itertools import chain, groupby, islice
from zipfile import BadZipFile, ZipFile

from openpyxl.utils import get_column_letter, range_boundaries

from ingest_jobs.causes import excerpt
from ingest_jobs.files import readings
from ingest_jobs.files.content import check_expansion
from ingest_jobs.files.extract import Extract, OpenFile, count
from ingest_jobs.files.header import ROWS_SEARCHED, Row, find_header
from ingest_jobs.files.inference import infer_types
from ingest_jobs.files.text_table import Spool, TextColumn, TextTable
from ingest_jobs.files.workbook import Cell, NoDate, Sheet, Workbook

_ZERO_PADDED = re.compile(r"0[0\\ -]*0")
_LAST_ROW = 1_048_576
_DAMAGE = (BadZipFile, EOFError, LookupError, RuntimeError, SyntaxError, ValueError, zlib.error)


def read_xlsx(file: OpenFile) -> list[Extract]:
    try:
        with ZipFile(file.path) as archive:
            _check_archive(file, archive)
            tables, notes = _read_sheets(file, Workbook(archive))
    except NoDate as cell:
        raise file.fault(
            f"Cell {cell} is formatted as a date, but its number is no date. Change its format."
        ) from None
    except _DAMAGE as error:
        cause = "This is not an XLSX workbook, or is cut short: "
        raise file.fault(cause + excerpt(str(error), 120)) from None
    first, *others = [infer_types(file, table) for table in tables]
    return [replace(first, table_notes=[*notes, *first.table_notes]), *others]


def _check_archive(file: OpenFile, archive: ZipFile) -> None:
    # `zipfile` stops at a member's declared size, so a false one gains nothing.
    unpacked = sum(member.file_size for member in archive.infolist())
    check_expansion(file, file.path.stat().st_size, unpacked)
    for name in archive.namelist():
        if name.startswith("/") or ".." in re.split(r"[/\\]", name):
            raise file.fault(f"Holds a path that leads out of the archive: {name!r}.")


def _read_sheets(file: OpenFile, book: Workbook) -> tuple[list[TextTable], list[str]]:
    wanted, names = file.options.sheet, [sheet.name for sheet in book.sheets]
    if wanted is not None and wanted.lower() not in map(str.lower, names):
        raise file.fault(f"Has no sheet {wanted!r}, only {', '.join(map(repr, names))}.")
    tables, notes = [], []
    for sheet in book.sheets:
        if wanted is not None and sheet.name.lower() != wanted.lower():
            notes.append(f"Sheet {sheet.name!r} was not asked for, and is not loaded.")
        elif sheet.part is None:
            notes.append(f"Sheet {sheet.name!r} is a chart or a macro, and is not loaded.")
        else:
            reader = _SheetReader(file, sheet, book.cells(sheet))
            if table := reader.read():
                tables.append(table)
            else:
                notes.append(f"Sheet {sheet.name!r} " + reader.why_no_table + ".")
    if not tables:
        raise file.fault(f"There is no table to load. {' '.join(notes)}")
    return tables, notes


@dataclass
class _SheetReader:
    file: OpenFile
    sheet: Sheet
    cells: Iterator[Cell]
    why_no_table: str = "is empty"
    width: int = 0
    lines: list[int] = field(default_factory=list)  # of the rows with a value
    after_gaps: list[int] = field(default_factory=list)  # rows of text below an empty row
    last_fraction: dict[int, int] = field(default_factory=dict)  # column → line
    last_text: dict[int, int] = field(default_factory=dict)

    def read(self) -> TextTable | None:
        rows = self._rows()
        top = list(islice(rows, ROWS_SEARCHED + (self.file.options.header_row or 0)))
        if not top:
            return None
        if len(top) == 1 and len(top[0].filled) == 1 and self.file.options.header_row is None:
            self.why_no_table = "is not loaded: it has only the text " + excerpt(top[0].filled[0])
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
            [*header.notes, *self._notes(header.line or top[0].line), *self._unseen(header.line)],
            sheet=self.sheet.name,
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
        if self.sheet.uncomputed:
            yield (
                f"{count(self.sheet.uncomputed, 'formula')} had no saved result, so the text of "
                "the formula is loaded. Open and save the workbook to compute them."
            )
        merged = [ref for ref in self.sheet.merged if (range_boundaries(ref)[1] or 0) > first_line]
        if merged:
            yield (
                f"Has {count(len(merged), 'merged range')} (first {merged[0]}). The value is in "
                "the first cell of each, and the other cells are NULL."
            )

    def _unseen(self, header_line: int) -> Iterator[str]:
        """What is loaded although whoever opens the workbook does not see it."""
        sheet = self.sheet
        if sheet.is_hidden:
            yield f"Sheet {sheet.name!r} is hidden in the workbook."
        if lines := [n for n in self.lines if n > header_line and n in sheet.hidden_lines]:
            yield f"Loaded {count(len(lines), 'hidden row')} (first on line {lines[0]})."
        hidden = (n for n in range(self.width) if any(n in span for span in sheet.hidden_columns))
        if letters := [get_column_letter(n + 1) for n in hidden]:
            yield f"Loaded {count(len(letters), 'hidden column')} ({', '.join(letters)})."

    def _rows(self) -> Iterator[Row]:
        """The rows that have any value."""
        previous = 0
        for line, group in groupby(self.cells, lambda cell: cell.line):
            if not previous < line <= _LAST_ROW:
                cause = f"Sheet {self.sheet.name!r} has a row out of order, or past the last."
                raise self.file.fault(f"{cause} Open and save the workbook to repair it.", line)
            cells = list(group)
            texts = [""] * (max(cell.position for cell in cells) + 1)
            for cell in cells:
                if texts[cell.position]:
                    raise self.file.fault(f"Sheet {self.sheet.name!r} has a cell twice.", line)
                texts[cell.position] = self._text(cell)
            if extent := Row(line, texts).extent:
                self.width = max(self.width, extent)
                if line > previous + 1 and all(isinstance(cell.value, str) for cell in cells):
                    self.after_gaps.append(line)
                previous = line
                self.lines.append(line)
                yield Row(line, texts[:extent])

    def _text(self, cell: Cell) -> str:
        line, position = cell.line, cell.position
        match cell.value:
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
