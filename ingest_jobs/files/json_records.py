"""JSON, JSON Lines and GeoJSON: one row for each record, one column for each of its members.

Numbers are carried as they were written, never through a Python float.
"""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
from msgspec import Raw

from catalog.model.errors import LimitExceeded
from ingest_jobs.files import readings
from ingest_jobs.files.encoding import Encoding, detect_encoding, read_lines
from ingest_jobs.files.extract import Extract, OpenFile, excerpt
from ingest_jobs.files.header import MAX_COLUMNS
from ingest_jobs.files.inference import infer_types
from ingest_jobs.files.options import Format
from ingest_jobs.files.text_table import Spool, TextColumn, TextTable

MAX_DOCUMENT_SIZE = 1 << 30  # a document is held in memory; JSON Lines is streamed
_SPACE = re.compile(r"[ \t\r\n]*")
_READINGS = {
    "text": (*readings.ISO_TIMES, *readings.OTHER_TIMES),
    "numbers": readings.MARKED_NUMBERS,
    "booleans": readings.certain("BOOLEAN"),
    "nested values": readings.certain("JSON"),
}

Located = tuple[int | None, Any]  # a value, and the line on which it begins
Member = tuple[str, str]  # what a column comes from: a prefix for its name, and a key


def read_json(file: OpenFile) -> list[Extract]:
    encoding = detect_encoding(file)
    notes = [encoding.note] if encoding.note else []
    parser = _Parser(file, encoding)
    is_lines = file.options.format is Format.JSONL and not parser.begins_with_array()
    columns, spool = _Columns(file), Spool(file)
    try:
        values = parser.lines() if is_lines else parser.document()
        spool.write(columns.row(line, row) for line, row in _records(file, values, parser, notes))
    except RecursionError:
        raise LimitExceeded(f"{file.name}: The JSON is nested too deeply.") from None
    if not columns.positions:
        raise file.fault("The file is empty: it holds no records with any member.")
    described = columns.describe(notes)
    source = spool.source(len(described))
    table = TextTable(source, described, spool.line_of, notes, keeps_empty_rows=True)
    return [infer_types(file, table)]


class _RepeatedKey(ValueError):
    """Parsers keep only the last of a repeated key's values."""


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise _RepeatedKey(Counter(key for key, _ in pairs).most_common(1)[0][0])
    return members


class _Parser:
    def __init__(self, file: OpenFile, encoding: Encoding) -> None:
        self._file = file
        self._encoding = encoding
        self._decode = json.JSONDecoder(
            parse_float=Raw, parse_int=Raw, parse_constant=Raw, object_pairs_hook=_object
        ).raw_decode
        self._text, self._at, self._line = "", 0, 1
        self.is_one_value = False  # known once that value is yielded

    def begins_with_array(self) -> bool:
        """An array of records, saved under the name of JSON Lines."""
        return bool(re.match(rb"\s*\[\s*\{", self._file.head(256)))

    def lines(self) -> Iterator[Located]:
        for number, text in enumerate(read_lines(self._file, self._encoding), 1):
            self._start(text.rstrip("\r\n"), number)
            while self._next():
                yield self._value()

    def document(self) -> Iterator[Located]:
        """The items of an array, or else each value at the top of the file."""
        if self._file.path.stat().st_size > MAX_DOCUMENT_SIZE:
            raise LimitExceeded(
                f"{self._file.name}: A JSON document may have up to {MAX_DOCUMENT_SIZE >> 30} GB. "
                "JSON Lines has no limit."
            )
        self._start("".join(read_lines(self._file, self._encoding)), 1)
        is_first = True
        while mark := self._next():
            if mark == "[":
                yield from self._items()
            else:
                value = self._value()
                self.is_one_value = is_first and not self._next()
                yield value
            is_first = False

    def _items(self) -> Iterator[Located]:
        self._move(self._at + 1)
        if self._next() != "]":
            yield self._value()
            while self._next() == ",":
                self._move(self._at + 1)
                self._next()
                yield self._value()
            if self._next() != "]":
                raise self._invalid("Expecting ',' or ']'", self._at)
        self._move(self._at + 1)

    def _start(self, text: str, line: int) -> None:
        self._text, self._at, self._line = text, 0, line

    def _move(self, to: int) -> None:
        self._line += self._text.count("\n", self._at, to)
        self._at = to

    def _next(self) -> str:
        """Pass white space, and return the character after it, if any."""
        if space := _SPACE.match(self._text, self._at):
            self._move(space.end())
        return self._text[self._at : self._at + 1]

    def _value(self) -> Located:
        line = self._line
        try:
            value, end = self._decode(self._text, self._at)
        except json.JSONDecodeError as error:
            raise self._invalid(error.msg.removesuffix(" at"), error.pos) from None
        except _RepeatedKey as key:
            cause = f"An object has the key {excerpt(str(key))} twice; one value would be lost."
            raise self._file.fault(cause, line) from None
        self._move(end)
        return line, value

    def _invalid(self, cause: str, at: int) -> Exception:
        self._move(at)
        rest = self._text[at : at + 100].strip()
        place = f"at {excerpt(rest.splitlines()[0], 30)}" if rest else "at the end"
        hint = " The file may be cut short." if not rest or "Unterminated" in cause else ""
        return self._file.fault(f"This is not valid JSON: {cause} {place}.{hint}", self._line)


def _records(
    file: OpenFile, values: Iterable[Located], parser: _Parser, notes: list[str]
) -> Iterator[tuple[int | None, dict[Member, Any]]]:
    for line, value in values:
        key = _rows_key(file, line, value, parser.is_one_value)
        if key is None:
            yield line, _members(file, line, value)
            continue
        shared = {("document_", k): v for k, v in value.items() if k != key}
        if _geojson_type(value) == "FeatureCollection":
            del shared["document_", "type"]
        elif parser.is_one_value and not file.options.records:
            notes.append(f"The rows are the items of {key!r}. --records chooses another member.")
        for item in value[key]:
            yield None, _members(file, line, item) | shared


def _rows_key(file: OpenFile, line: int | None, value: Any, is_whole_file: bool) -> str | None:
    """The member that holds the rows, if this value only wraps them."""
    key = "features" if _geojson_type(value) == "FeatureCollection" else file.options.records
    if key is not None:
        if not isinstance(value, dict) or not isinstance(value.get(key), list):
            raise file.fault(f"There is no list called {key!r} to take the rows from.", line)
        return key
    if not is_whole_file or not isinstance(value, dict) or _geojson_type(value):
        return None
    lists = [k for k, v in value.items() if isinstance(v, list) and v and isinstance(v[0], dict)]
    if len(lists) > 1:
        raise file.fault(
            f"The rows could be those of {' or '.join(map(repr, lists))}. Choose with --records."
        )
    return lists[0] if lists else None


def _geojson_type(value: Any) -> str | None:
    if not isinstance(value, dict):
        return None
    kind = value.get("type")
    if kind == "FeatureCollection" or (kind == "Feature" and "geometry" in value):
        return str(kind)
    has_shape = "coordinates" in value or "geometries" in value
    return "Geometry" if isinstance(kind, str) and has_shape else None


def _members(file: OpenFile, line: int | None, value: Any) -> dict[Member, Any]:
    kind = _geojson_type(value)
    if kind == "Feature" and isinstance(properties := value.get("properties") or {}, dict):
        own = {k: v for k, v in value.items() if k not in ("type", "properties", "geometry")}
        return {
            **{("feature_", key): member for key, member in own.items()},
            **{("", key): member for key, member in properties.items()},
            ("geometry", ""): value["geometry"],
        }
    if file.options.format is Format.GEOJSON:
        if kind != "Geometry":
            cause = "This is not GeoJSON: a feature or a geometry was expected."
            raise file.fault(f"{cause} To load it as plain JSON, pass --format json.", line)
        return {("geometry", ""): value}
    if isinstance(value, dict):
        return {("", key): member for key, member in value.items()}
    return {("value", ""): value}


class _Columns:
    """The columns met so far, and the kinds of value in each."""

    def __init__(self, file: OpenFile) -> None:
        self._file = file
        self._kinds: list[set[str]] = []
        self.positions: dict[Member, int] = {}

    def row(self, line: int | None, record: dict[Member, Any]) -> tuple[int | None, dict[int, str]]:
        values = {}
        try:
            for member, value in record.items():
                position = self.positions[member] if member in self.positions else self._add(member)
                if value is not None:
                    kind, values[position] = _as_text(value)
                    self._kinds[position].add(kind)
        except UnicodeEncodeError:
            raise self._file.fault("Has half of a Unicode character.", line) from None
        return line, values

    def _add(self, member: Member) -> int:
        if len(self._kinds) == MAX_COLUMNS:
            raise LimitExceeded(f"{self._file.name}: Has more than {MAX_COLUMNS:,} columns.")
        member[1].encode()  # fails for a key that could not name a column
        self._kinds.append(set())
        return self.positions.setdefault(member, len(self.positions))

    def describe(self, notes: list[str]) -> list[TextColumn]:
        columns = []
        for member, kinds in zip(self.positions, self._kinds, strict=True):
            label = "".join(member)
            if len(kinds) > 1:
                notes.append(
                    f"Column {label!r} stays text: it mixes {' and '.join(sorted(kinds))}."
                )
            columns.append(TextColumn(label, _READINGS[min(kinds)] if len(kinds) == 1 else ()))
        return columns


def _as_text(value: Any) -> tuple[str, str]:
    if isinstance(value, str):
        return "text", value
    if isinstance(value, Raw):
        return "numbers", bytes(value).decode()
    kind = "booleans" if isinstance(value, bool) else "nested values"
    return kind, msgspec.json.encode(value).decode()
