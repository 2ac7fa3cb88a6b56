"""The cells of an XLSX workbook, streamed as ECMA-376 defines them.

openpyxl's reader garbles escapes, finds no sheet in a Strict workbook and fails on odd styles.
calamine holds a whole sheet in memory, and shows neither hidden rows nor number formats.
"""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from typing import NamedTuple
from zipfile import ZipFile

from lxml import etree
from openpyxl.formula.translate import Translator
from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format, is_timedelta_format
from openpyxl.utils import column_index_from_string, get_column_letter
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel, from_ISO8601

Element = etree._Element
Value = str | bool | int | float | date | time | timedelta | None

_TRUE = ("1", "true")
_DAY_AND_TIME = re.compile(r"[\d-]{10}T")
_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")
# East Asian and Thai editions of Excel have built-in date formats of their own.
_LOCAL_DATES = [*range(27, 37), *range(50, 59), *range(71, 82)]
_FORMATS = dict.fromkeys(_LOCAL_DATES, "yyyy-mm-dd") | dict(BUILTIN_FORMATS)
_LEAP_DAY_1900 = 60  # Excel counts a 29 February that never was


class NoDate(Exception):
    """The address of a cell that is formatted as a date, and whose number is none."""


class Cell(NamedTuple):
    line: int
    position: int  # from 0
    value: Value
    number_format: str = ""


@dataclass
class Sheet:
    """One sheet. What is hidden, merged or uncomputed is known once its cells have been read."""

    name: str
    part: str | None  # None for a chart
    is_hidden: bool
    hidden_lines: set[int] = field(default_factory=set)
    hidden_columns: list[range] = field(default_factory=list)
    merged: list[str] = field(default_factory=list)
    uncomputed: int = 0
    shared_formulas: dict[str | None, Translator] = field(default_factory=dict)


class Workbook:
    """An XLSX workbook. Raises ValueError, LookupError or SyntaxError if it is damaged."""

    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        self._members = {name.replace("\\", "/").lower(): name for name in archive.namelist()}
        book = dict(self._relations("").values())["officeDocument"]
        relations = self._relations(book)
        parts = dict(relations.values())
        self.sheets = []
        self._epoch = WINDOWS_EPOCH
        for element in self._elements(book, "sheet", "workbookPr"):
            if element.get("date1904") in _TRUE:
                self._epoch = MAC_EPOCH
            for id_ in (value for key, value in element.items() if key.endswith("}id")):
                kind, part = relations.get(id_, ("", ""))
                name = _unescaped(element.get("name", ""))
                is_hidden = element.get("state", "visible") != "visible"
                self.sheets.append(Sheet(name, part if kind == "worksheet" else None, is_hidden))
        self._strings = list(map(_text, self._optional(parts.get("sharedStrings"), "si")))
        self._formats = self._number_formats(parts.get("styles"))

    def cells(self, sheet: Sheet) -> Iterator[Cell]:
        """Those with a value. A row or cell that gives no address follows the one before."""
        line = 0
        for element in self._elements(sheet.part or "", "row", "col", "mergeCell"):
            is_hidden = element.get("hidden") in _TRUE
            if _name(element) == "mergeCell":
                sheet.merged.append(element.get("ref", ""))
            elif _name(element) == "row":
                line, position = int(float(element.get("r", line + 1))), -1
                for cell in element.iterchildren("{*}c"):
                    if address := cell.get("r"):
                        letters = address.rstrip("0123456789")
                        line = int(address[len(letters) :] or line)
                        position = column_index_from_string(letters) - 1
                    else:
                        position += 1
                    if found := self._cell(sheet, cell, line, position):
                        yield found
                if is_hidden:
                    sheet.hidden_lines.add(line)
            elif is_hidden:
                first, last = int(element.attrib["min"]), int(element.attrib["max"])
                sheet.hidden_columns.append(range(first - 1, last))

    def _cell(self, sheet: Sheet, cell: Element, line: int, position: int) -> Cell | None:
        children = {_name(child): child for child in cell}
        kind, written = cell.get("t", "n"), children["v"].text if "v" in children else None
        if "is" in children:
            return Cell(line, position, _text(children["is"]))
        if not written:
            if "f" not in children or kind == "str":
                return None
            return Cell(line, position, _formula(sheet, children["f"], _address(line, position)))
        match kind:
            case "s":
                return Cell(line, position, self._strings[int(written)])
            case "b":
                return Cell(line, position, written in _TRUE)
            case "d" if _DAY_AND_TIME.match(written):  # some writers add a Z to every time
                return Cell(line, position, datetime.fromisoformat(written.removesuffix("Z")))
            case "d":
                return Cell(line, position, from_ISO8601(written))
            case "str" | "e" | "inlineStr":
                return Cell(line, position, _unescaped(written))
        number = int(written) if written.lstrip("-").isdigit() else float(written)
        number_format, is_date = self._formats.get(int(cell.get("s") or 0), ("", False))
        if not is_date:
            return Cell(line, position, number, number_format)
        try:
            return Cell(line, position, self._moment(number, number_format))
        except (OverflowError, ValueError):
            raise NoDate(_address(line, position)) from None

    def _moment(self, serial: float, number_format: str) -> Value:
        is_duration = is_timedelta_format(number_format)
        if self._epoch == MAC_EPOCH:
            if 0 <= serial < 1 and "yy" in number_format.lower():
                return MAC_EPOCH + timedelta(milliseconds=round(serial * 86_400_000))
        elif int(serial) == _LEAP_DAY_1900 and not is_duration:
            raise ValueError(serial)
        return from_excel(serial, self._epoch, timedelta=is_duration)

    def _number_formats(self, part: str | None) -> dict[int, tuple[str, bool]]:
        """Each cell style's number format, and whether it shows a date or a time."""
        codes, used = dict(_FORMATS), []
        for group in self._optional(part, "numFmts", "cellXfs"):
            for each in group.iterchildren("{*}numFmt"):
                codes[int(each.attrib["numFmtId"])] = each.get("formatCode", "")
            used += [int(each.get("numFmtId", 0)) for each in group.iterchildren("{*}xf")]
        formats = (codes.get(id_, "") for id_ in used)
        return {style: (code, is_date_format(code)) for style, code in enumerate(formats)}

    def _relations(self, part: str) -> dict[str, tuple[str, str]]:
        """The kind and the path of each part that this one refers to, by its id."""
        folder, name = posixpath.split(part)
        return {
            each.attrib["Id"]: (
                posixpath.basename(each.attrib["Type"]),
                posixpath.normpath(posixpath.join("/", folder, each.attrib["Target"])).lstrip("/"),
            )
            for each in self._elements(posixpath.join(folder, f"_rels/{name}.rels"), "Relationship")
        }

    def _optional(self, part: str | None, *tags: str) -> Iterator[Element]:
        if part and part.lower() in self._members:
            yield from self._elements(part, *tags)

    def _elements(self, part: str, *tags: str) -> Iterator[Element]:
        """Elements of any namespace. Each is discarded when the next is asked for."""
        with self._archive.open(self._members[part.replace("\\", "/").lower()]) as stream:
            wanted = [f"{{*}}{tag}" for tag in tags]
            for _, element in etree.iterparse(
                stream, tag=wanted, resolve_entities=False, remove_comments=True, remove_pis=True
            ):
                if element.getroottree().docinfo.doctype:
                    raise ValueError("it declares XML entities, which are refused as unsafe")
                yield element
                element.clear()
                while element.getprevious() is not None:
                    del element.getparent()[0]  # type: ignore[union-attr]


def _name(element: Element | None) -> str:
    return "" if element is None else str(element.tag).rpartition("}")[2]


def _text(string: Element) -> str:
    """Plain or rich text, without its phonetic guide."""
    runs = (run for run in string.iter("{*}t") if _name(run.getparent()) != "rPh")
    return "".join(_unescaped(run.text or "") for run in runs)


def _unescaped(text: str) -> str:
    """
    >>> _unescaped("a_x000D_b _x005F_x000D_")
    'a\\rb _x000D_'
    """
    if "_x" not in text:
        return text
    units = _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), text)
    return units.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")


def _formula(sheet: Sheet, formula: Element, address: str) -> str:
    """The text of a formula with no saved result. Cells may share that of the first of them."""
    sheet.uncomputed += 1
    text, group = "=" + (formula.text or ""), formula.get("si")
    if group and formula.text:
        sheet.shared_formulas[group] = Translator(text, address)
    elif group in sheet.shared_formulas:
        return str(sheet.shared_formulas[group].translate_formula(address))
    return text


def _address(line: int, position: int) -> str:
    return f"{get_column_letter(position + 1)}{line}"
