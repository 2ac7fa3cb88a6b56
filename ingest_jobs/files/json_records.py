"""JSON, JSON Lines and GeoJSON: one row for each record, one column for each of its members.

Numbers are carried as they were written, never through a Python float.
"""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import msgspec
from msgspec import Raw

from catalog.model.errors import BadInput, LimitExceeded
from catalog.model.text import json_values
from ingest_jobs.causes import excerpt
from ingest_jobs.exact_json import RepeatedKey, without_repeats
from ingest_jobs.files import readings
from ingest_jobs.files.encoding import encoding_notes, encoding_of, read_lines
from ingest_jobs.files.extract import Extract, OpenFile
from ingest_jobs.files.header import MAX_COLUMNS
from ingest_jobs.files.inference import infer_types
from ingest_jobs.files.options import Format
from ingest_jobs.files.text_table import Spool, TextColumn, TextTable

MAX_DOCUMENT_SIZE = 1 << 30  # a document is held in memory; JSON Lines is streamed
_DECODER = json.JSONDecoder(
    parse_float=Raw, parse_int=Raw, parse_constant=Raw, object_pairs_hook=without_repeats
)
_READINGS = {
    "text": (*readings.ISO_TIMES, *readings.OTHER_TIMES),
    "numbers": readings.MARKED_NUMBERS,
    "booleans": readings.certain("BOOLEAN"),
    "nested values": readings.certain("JSON"),
}

Located = tuple[int | None, Any]  # a value, and the line on which it begins
Member = tuple[str, str]  # what a column comes from: a prefix for its name, and a key


def read_json(file: OpenFile) -> list[Extract]:
    encoding = encoding_of(file)
    notes = encoding_notes(file, encoding)
    columns, spool = _Columns(file), Spool(file)
    try:
        values, is_one_value = _values(file, read_lines(file, encoding))
        records = _records(file, values, is_one_value, notes)
        spool.write(columns.row(line, record) for line, record in records)
    except BadInput as error:
        if isinstance(repeat := error.__cause__, RepeatedKey):  # a nested key may be personal data
            cause = "An object has the key " + excerpt(repeat.key) + " twice."
            raise file.fault(cause, error.line) from None
        raise
    except RecursionError:
        raise LimitExceeded(f"{file.name}: The JSON is nested too deeply.") from None
    if not columns.positions:
        raise file.fault("The file is empty: it holds no records with any member.")
    described = columns.describe(notes)
    source = spool.source(len(described))
    table = TextTable(source, described, spool.line_of, notes, keeps_empty_rows=True)
    return [infer_types(file, table)]


def _values(file: OpenFile, lines: Iterator[str]) -> tuple[Iterable[Located], bool]:
    """The values in the file, and whether it is a single one that may wrap the records."""
    is_array = re.match(rb"(\xef\xbb\xbf)?\s*\[\s*\{", file.head(256))
    if file.options.format is Format.JSONL and not is_array:
        by_line = (
            json_values(text.rstrip("\r\n"), file.name, _DECODER, line=number, split_arrays=False)
            for number, text in enumerate(lines, 1)
        )
        return chain.from_iterable(by_line), False
    if file.path.stat().st_size > MAX_DOCUMENT_SIZE:
        raise LimitExceeded(
            f"{file.name}: A JSON document may have up to {MAX_DOCUMENT_SIZE >> 30} GB. "
            "JSON Lines has no limit."
        )
    text = "".join(lines)
    values = json_values(text, file.name, _DECODER)
    first = list(islice(values, 2))
    return chain(first, values), len(first) == 1 and not re.match(r"\s*\[", text)


def _records(
    file: OpenFile, values: Iterable[Located], is_one_value: bool, notes: list[str]
) -> Iterator[tuple[int | None, dict[Member, Any]]]:
    for line, value in values:
        key = _rows_key(file, line, value, is_one_value)
        if key is None:
            yield line, _members(file, line, value)
            continue
        shared = {("document_", k): v for k, v in value.items() if k != key}
        if _geojson_type(value) == "FeatureCollection":
            del shared["document_", "type"]
        elif is_one_value and not file.options.records:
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
