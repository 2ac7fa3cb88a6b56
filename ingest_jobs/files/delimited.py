"""CSV and TSV.

DuckDB scans a regular UTF-8 file directly. Whatever it turns down (another encoding, mixed line
ends, ragged rows) is parsed in Python, which either copes or names the line.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice

from ingest_jobs.causes import excerpt
from ingest_jobs.files.encoding import encoding_notes, encoding_of, read_lines
from ingest_jobs.files.extract import SCAN_ERRORS, Extract, OpenFile, count, path_literal
from ingest_jobs.files.header import ROWS_SEARCHED, Header, Row, find_header
from ingest_jobs.files.inference import infer_types
from ingest_jobs.files.options import Format
from ingest_jobs.files.text_table import Spool, TextColumn, TextTable
from ingest_jobs.sql import literal

MAX_VALUE_SIZE = 64 << 20
SMALL_FILE = 1 << 20  # not worth the risk of a second attempt
_DELIMITERS = "\t;|,"  # the rarer in ordinary text, the more it means
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*')
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a]")


@dataclass(frozen=True)
class Dialect:
    encoding: str
    delimiter: str
    is_spaced: bool = False  # a space follows each delimiter


def read_delimited(file: OpenFile) -> list[Extract]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_VALUE_SIZE))
    trust_sample = file.trust_sample and file.path.stat().st_size > SMALL_FILE
    dialect = _sniff(file, encoding_of(file, whole=not trust_sample))
    top = list(islice(_rows(file, dialect), ROWS_SEARCHED + (file.options.header_row or 0)))
    if not any(row.filled for row in top):
        raise file.fault("The file is empty: it has no header and no rows.")
    header = find_header(file, top)
    if _is_regular(dialect, header, top):
        with suppress(*SCAN_ERRORS):
            table = _scanned(file, dialect, header)
            return [infer_types(file, table, trust_sample=trust_sample)]
    dialect = replace(dialect, encoding=encoding_of(file))
    return [infer_types(file, _parsed(file, dialect, header))]


def _sniff(file: OpenFile, encoding: str) -> Dialect:
    lines = list(islice(read_lines(file, encoding), ROWS_SEARCHED))
    text = "".join(lines)
    if len(_CONTROL.findall(text)) > 1 + len(text) / 20:
        raise file.fault("This is not a text file: it is full of control characters.")
    if file.options.delimiter:
        delimiter = file.options.delimiter
    elif lines and (hint := _EXCEL_HINT.fullmatch(lines[0])):
        delimiter = hint[1]
    else:
        usual = "\t" if file.options.format is Format.TSV else ","
        scores = {mark: _regularity(lines, mark) for mark in _DELIMITERS}
        best = max(scores, key=scores.__getitem__)
        delimiter = best if scores[best][0] else usual
    return Dialect(encoding, delimiter, _is_spaced(lines, delimiter))


def _is_spaced(lines: Sequence[str], delimiter: str) -> bool:
    """Whether spaces belong to the delimiter. Where their number varies, they are the values'."""
    text, mark = "".join(lines), delimiter + " "
    first = next((line for line in lines if delimiter in line), "")
    return (
        0 < first.count(delimiter) == first.count(mark)
        and sum(mark in line for line in lines) * 2 > sum(not line.isspace() for line in lines)
        and text.count(mark) >= 0.9 * text.count(delimiter)
        and (mark + " " not in text or bool(re.search(re.escape(mark) + ' *"', text)))
    )


def _regularity(lines: Sequence[str], delimiter: str) -> tuple[int, int]:
    """How many rows this delimiter splits into the same number of cells, and that number."""
    widths = [len(cells) for cells in csv.reader(lines, delimiter=delimiter) if cells]
    split = Counter(width for width in widths if width > 1)
    if not split or (widths[0] == 1 and split.total() * 2 <= len(widths)):
        return 0, 0
    width, rows = split.most_common(1)[0]
    return rows, width


def _rows(file: OpenFile, dialect: Dialect) -> Iterator[Row]:
    reader = csv.reader(
        read_lines(file, dialect.encoding),
        delimiter=dialect.delimiter,
        skipinitialspace=dialect.is_spaced,
        strict=True,
    )
    line = 1
    try:
        for cells in reader:
            is_hint = line == 1 and _EXCEL_HINT.fullmatch(dialect.delimiter.join(cells))
            yield Row(line, [] if is_hint else cells)
            line = reader.line_num + 1
    except csv.Error as error:
        if "end of data" in str(error):
            cause = "A quote opens here and never closes. The file may be cut short."
        elif "field limit" in str(error):
            cause = f"A value is longer than {MAX_VALUE_SIZE >> 20} MB, or a quote never closes."
        else:
            cause = 'Text follows a closing quote. Inside quotes, a quote is written twice ("").'
        raise file.fault(cause, line) from None


def _is_regular(dialect: Dialect, header: Header, top: Sequence[Row]) -> bool:
    """Whether DuckDB is likely to manage, and sure to agree on where the data begins."""
    preamble = [cell for row in top if row.line <= header.line for cell in row.cells]
    return (
        dialect.encoding == "utf-8"
        and dialect.delimiter.isascii()
        and not dialect.is_spaced
        and not any(mark in cell for cell in preamble for mark in '\r\n"')
        and all(len(row.cells) == len(header.cells) for row in top if row.line > header.line)
    )


def _scanned(file: OpenFile, dialect: Dialect, header: Header) -> TextTable:
    def line_of(column: int, value: str) -> int | None:
        rows = (row for row in _rows(file, dialect) if row.line > header.line)
        return next((row.line for row in rows if row.cells[column : column + 1] == [value]), None)

    types = ", ".join(f"c{n}: 'VARCHAR'" for n in range(len(header.cells)))
    source = (
        f"read_csv({path_literal(file.path)}, auto_detect = false, columns = {{{types}}}, "
        f"header = false, skip = {header.line}, delim = {literal(dialect.delimiter)}, "
        "quote = '\"', escape = '\"', strict_mode = true, compression = 'none', "
        "hive_partitioning = false)"
    )
    columns = [TextColumn(label) for label in header.cells]
    return TextTable(source, columns, line_of, header.notes, usual_decimal=_usual_decimal(dialect))


def _parsed(file: OpenFile, dialect: Dialect, header: Header) -> TextTable:
    shape, spool = _Shape(file, len(header.cells)), Spool(file)
    spool.write(shape.fit(row for row in _rows(file, dialect) if row.line > header.line))
    labels = header.cells + [""] * (shape.widest - len(header.cells))
    notes = [*encoding_notes(file, dialect.encoding), *header.notes, *shape.notes()]
    if dialect.is_spaced and len(labels) > 1:
        notes.append("A space follows each delimiter, so spaces before a value were left out.")
    return TextTable(
        spool.source(len(labels)),
        [TextColumn(label) for label in labels],
        spool.line_of,
        notes,
        usual_decimal=_usual_decimal(dialect),
    )


def _usual_decimal(dialect: Dialect) -> str | None:
    """Those who write decimal commas separate their columns with something else."""
    return "." if dialect.delimiter == "," else None


@dataclass
class _Shape:
    """Fits rows to the header's width, and remembers those that were off."""

    file: OpenFile
    width: int
    widest: int = 0
    misfits: Counter[str] = field(default_factory=Counter)
    first_line: dict[str, int] = field(default_factory=dict)

    def fit(self, rows: Iterable[Row]) -> Iterator[tuple[int, dict[int, str]]]:
        row = None
        for row in rows:
            if len(row.cells) != self.width:
                if len(row.cells) < 2 and not row.filled and self.width > 1:
                    continue  # a blank line is not a row
                self._admit(row)
            yield row.line, {n: cell for n, cell in enumerate(row.cells) if cell}
        if row and row.filled and len(row.cells) < self.width:
            self._check_ending(row)

    def _admit(self, row: Row) -> None:
        if row.extent > self.width:
            if not self.file.options.ragged:
                flags = "" if self.file.options.delimiter else "--delimiter or "
                raise self.file.fault(
                    f"This row has {row.extent} values and the header {self.width}; the last is "
                    + excerpt(row.filled[-1])
                    + ". Quote any value that holds the delimiter, pass "
                    f"{flags}--header-row, or keep the extra values with --ragged.",
                    row.line,
                )
            self.widest = max(self.widest, row.extent)
            self._remember("more values than the header; the extra ones have new columns", row)
        elif len(row.cells) < self.width and row.filled:
            self._remember("fewer values than the header; the last columns are NULL", row)

    def _remember(self, misfit: str, row: Row) -> None:
        self.misfits[misfit] += 1
        self.first_line.setdefault(misfit, row.line)

    def _check_ending(self, last: Row) -> None:
        with self.file.path.open("rb") as stream:
            stream.seek(max(0, self.file.path.stat().st_size - 4))
            is_ended = stream.read().rstrip(b"\0").endswith((b"\n", b"\r"))
        if not is_ended and not self.file.options.ragged:
            raise self.file.fault(
                f"The file ends after {len(last.cells)} of this row's {self.width} values, so it "
                "looks cut short. If it is whole, pass --ragged.",
                last.line,
            )

    def notes(self) -> list[str]:
        return [
            f"{count(rows, 'row')} (first on line {self.first_line[misfit]}) had {misfit}."
            for misfit, rows in self.misfits.items()
        ]
