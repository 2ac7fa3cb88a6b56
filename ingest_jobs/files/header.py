"""Where the header of a table is, and what its columns are called."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from catalog.model.errors import LimitExceeded
from ingest_jobs.causes import Message, excerpt
from ingest_jobs.files.extract import OpenFile, count

ROWS_SEARCHED = 200
MAX_COLUMNS = 5_000
_MAX_TITLE_ROWS = 30
_VALUE = re.compile(r"[-+]?\d[\d.,:/ TZ+-]*")
_NOT_A_LABEL = re.compile(r"(?i)#?n/?a|nan|null|none|unknown|tb[acd]|pending|missing|.+@.+|[-?.]+")
_YEAR = re.compile(r"(19|20)\d\d")


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell.strip() for cell in self.cells if cell.strip()]

    @property
    def extent(self) -> int:
        """How many cells there are up to the last one with a value."""
        return max((n for n, cell in enumerate(self.cells, 1) if cell.strip()), default=0)


@dataclass(frozen=True)
class Header:
    line: int  # the data begins after this line
    cells: list[str]
    notes: list[str]


def find_header(file: OpenFile, rows: Sequence[Row]) -> Header:
    """Find the header among the first rows, of which at least one has a value."""
    rows = [row for row in rows if row.filled]
    wanted = file.options.header_row
    if wanted == 0:
        return Header(0, [""] * max(len(row.cells) for row in rows), [])
    if wanted is None:
        at = _first_below_titles(rows)
        if _has_second_header(rows[at:]) and _has_many_gaps(rows[at], rows[at + 1]):
            at += 1  # the first only groups the columns
    elif wanted in (lines := [row.line for row in rows]):
        at = lines.index(wanted)
    else:
        raise file.fault("--header-row names a line that is empty or does not exist.", wanted)
    header, notes = rows[at], list[str]()
    if at:
        titles = Message("…", ", ".join(excerpt(" ".join(row.filled)).whole for row in rows[:at]))
        notes.append(
            f"The header is on line {header.line}. Not loaded: {count(at, 'row')} above it ("
            + titles
            + "). --header-row chooses another line."
        )
    if wanted is None and (value := next(filter(_is_value, header.filled), None)):
        notes.append(
            f"Line {header.line} was taken as the header, although "
            + excerpt(value)
            + " looks like a value. If there is no header, pass --header-row 0."
        )
    if wanted is None and (other := _other_header(rows, at, file.options.text_columns)):
        notes.append(
            f"Line {header.line} was taken as the header. If it is a title, pass --header-row "
            f"{other.line}."
        )
    elif wanted is None and _has_second_header(rows[at:]):
        notes.append(
            f"Line {rows[at + 1].line} looks like a second header, or units, and is loaded as a "
            "row. --header-row makes it the header."
        )
    return Header(header.line, header.cells, notes)


def _other_header(rows: Sequence[Row], at: int, known: Sequence[str]) -> Row | None:
    """A later row that could be the header instead. In a single column, any word could."""
    if any(len(row.filled) > 1 for row in rows[at:]):
        return rows[at + 1] if _may_be_title(rows, at) else None
    if rows[at].filled[0].lower() in map(str.lower, known):
        return None
    below = rows[at + 1 : -1][:_MAX_TITLE_ROWS]
    return next((row for row in below if _is_label(row.filled[0])), None)


def _is_label(cell: str) -> bool:
    return not _is_value(cell) and not _NOT_A_LABEL.fullmatch(cell)


def _may_be_title(rows: Sequence[Row], at: int) -> bool:
    """Whether the row that follows this one could be the header too."""
    if len(rows) < at + 3 or any(map(_is_value, rows[at + 1].filled)):
        return False
    return _is_prose(rows[at], rows[at + 1]) or _is_set_apart(rows, at + 1)


def _has_second_header(rows: Sequence[Row]) -> bool:
    """Whether the second row has only words, even in columns that have only values below it."""
    if len(rows) < 4 or any(map(_is_value, rows[1].filled)):
        return False
    columns = list(zip(*(row.cells for row in rows[1:]), strict=False))
    above_values = [top for top, *below in columns if all(_VALUE.fullmatch(c) for c in below)]
    return len(columns) > 1 and any(
        top.strip() and not _VALUE.fullmatch(top.strip()) for top in above_values
    )


def _has_many_gaps(row: Row, below: Row) -> bool:
    return len(row.filled) * 2 <= len(below.filled)


def _first_below_titles(rows: Sequence[Row]) -> int:
    width = Counter(len(row.cells) for row in reversed(rows)).most_common(1)[0][0]
    found = 0
    for at, row in enumerate(rows[: _MAX_TITLE_ROWS + 1]):
        if _is_comment(row) or any(map(_is_value, row.filled)):
            continue
        set_apart = at > 0 and row.line > rows[at - 1].line + 1
        if len(row.cells) < width or not (set_apart or at < len(rows) - 1):
            continue
        doubtful = [above for above in rows[:at] if not _is_title(above, row, set_apart)]
        # Several rows that are not prose may be a table of their own.
        may_be_titles = len(doubtful) < 2 or all(_is_prose(each, row) for each in doubtful)
        if may_be_titles and all(_signs_of_title(each, rows, at) >= 2 for each in doubtful):
            found = at
            if doubtful or (len(row.filled) > 2 and not _may_be_title(rows, at)):
                break
    return found


def _is_title(row: Row, header: Row, set_apart: bool) -> bool:
    """Whether a row is plainly a title, a comment or a `label, value` pair above this header."""
    filled = row.filled
    if _is_comment(row):
        return True
    if len(filled) == 2 and filled[0].endswith(":"):
        return not header.filled[0].endswith(":")
    if row.extent >= header.extent or len(filled) >= len(header.filled):
        return False
    return len(filled) == 1 or set_apart


def _signs_of_title(row: Row, rows: Sequence[Row], at: int) -> int:
    """How many signs say that a row is a title. One is not enough: real headers have them too."""
    header, labels = rows[at], rows[at].filled
    if len(set(labels)) * 2 <= header.extent or any(map(_NOT_A_LABEL.fullmatch, labels)):
        return 0
    stands_out = _stands_out(header, rows[at + 1 :])
    if len(header.cells) == 1 and at > 1 and not stands_out:
        return 0  # a blank line in a single column is as likely a missing value
    is_set_apart, is_prose = _is_set_apart(rows, at), _is_prose(row, header)
    if is_prose:
        is_dated = any(map(_YEAR.search, row.filled))
    else:
        is_dated = is_set_apart and any(map(_VALUE.fullmatch, row.filled))
    is_other_width = all(len(row.cells) != len(each.cells) for each in rows[at:])
    is_heading = len(header.cells) == 1 and row.filled[0][0].isupper() and labels[0].islower()
    is_heading &= stands_out
    return sum([is_set_apart, stands_out, is_dated, is_other_width, is_prose, is_heading])


def _stands_out(header: Row, below: Sequence[Row]) -> bool:
    """Whether a label tops a column of numbers or dates, or each is unlike its column's values."""
    columns = [
        (label, [cell.strip() for row in below for cell in row.cells[n : n + 1] if cell.strip()])
        for n, label in enumerate(header.cells)
        if label.strip()
    ]
    if any(cells and all(map(_VALUE.fullmatch, cells)) for _, cells in columns):
        return True
    looks = [(_look(label), set(map(_look, cells))) for label, cells in columns]
    return len(below) > 1 and all(len(alike) == 1 and own not in alike for own, alike in looks)


def _is_set_apart(rows: Sequence[Row], at: int) -> bool:
    """Whether an empty line comes before a row, in a file that is not double-spaced."""
    before, *after = (b.line - a.line for a, b in pairwise(rows[at - 1 : at + 2]))
    return before > max(after, default=before)


def _is_prose(row: Row, header: Row) -> bool:
    """Whether a row is a sentence that its commas have split, or is wordier than a lone label."""
    if len(row.filled) == 1 == len(header.filled):
        return len(row.filled[0].split()) > max(len(header.filled[0].split()), 2)
    is_split = len(row.filled) > 1 and all(cell[:1] in " " for cell in row.cells[1:])
    return is_split and not any(cell.startswith(" ") for cell in header.cells)


def _look(cell: str) -> str:
    """What the values of a column tend to share, and its label not."""
    cell = cell.strip()
    if re.search(r"[\d@]", cell):
        return "code"
    return "lower" if cell.islower() else "upper" if cell.isupper() else "mixed" if cell else ""


def _is_comment(row: Row) -> bool:
    """`# Exported: today` is a comment; `#` and `# of rides` name columns."""
    first = row.filled[0]
    return first.startswith("#") and (":" in first or (len(row.filled) == 1 and len(first) > 1))


def _is_value(cell: str) -> bool:
    return bool(_VALUE.fullmatch(cell)) and not _YEAR.fullmatch(cell)


def column_names(file: OpenFile, labels: Iterable[str]) -> tuple[list[str], list[str]]:
    """A distinct name for each label, as near to it as SQL allows, and notes on those changed."""
    labels = [unicodedata.normalize("NFC", " ".join(x.replace("\0", "").split())) for x in labels]
    if len(labels) > MAX_COLUMNS:
        raise LimitExceeded(f"{file.name}: Has more than {MAX_COLUMNS:,} columns.")
    written = {label.lower() for label in labels}
    names: dict[str, str] = {}
    notes = []
    for position, label in enumerate(labels, 1):
        name = base = label or f"column_{position}"
        suffix = 1
        while name.lower() in names or (name != label and name.lower() in written):
            suffix += 1
            name = f"{base}_{suffix}"
        names[name.lower()] = name
        if label and name != label:
            notes.append(
                f"Column {position} repeats the name {label!r}, and is loaded as {name!r}."
            )
    return list(names.values()), notes
