"""GPX 1.0 and 1.1: one row for each waypoint, route point and track point."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any
from xml.etree.ElementTree import Element, ParseError

import msgspec
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from ingest_jobs.causes import excerpt
from ingest_jobs.files import readings
from ingest_jobs.files.extract import Extract, OpenFile, count
from ingest_jobs.files.inference import infer_types
from ingest_jobs.files.text_table import Spool, TextColumn, TextTable

_KINDS = {"wpt": "waypoint", "rtept": "route", "trkpt": "track"}
_PARENTS = {
    "wpt": "gpx",
    "rte": "gpx",
    "trk": "gpx",
    "rtept": "rte",
    "trkseg": "trk",
    "trkpt": "trkseg",
}
_COLUMNS = {
    "kind": "VARCHAR",
    "path_index": "BIGINT",
    "path_name": "VARCHAR",
    "segment_index": "BIGINT",
    "point_index": "BIGINT",
    "latitude": "DOUBLE",
    "longitude": "DOUBLE",
    "elevation": "DOUBLE",
    "time": "TIMESTAMP WITH TIME ZONE",
    "name": "VARCHAR",
    "extensions": "JSON",
    "details": "JSON",
    "path_details": "JSON",
    "file_details": "JSON",
}
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d\d?)?", re.ASCII)
_NANOSECONDS = re.compile(r"\.\d{6}0*[1-9]")


def read_gpx(file: OpenFile) -> list[Extract]:
    try:
        outline = _outline(file)
        points, spool = _Points(file, outline), Spool(file)
        spool.write(points.rows())
    except DefusedXmlException:
        raise file.fault("Declares XML entities, which are refused as unsafe.") from None
    except ParseError as error:
        cause = f"This is not well-formed XML, or is cut short ({str(error).split(':')[0]})."
        raise file.fault(cause, error.position[0]) from None
    except (LookupError, ValueError) as error:
        raise file.fault(f"Cannot read this XML ({error}). Save it as UTF-8.") from None
    except RecursionError:
        raise file.fault("The XML is nested too deeply.") from None
    columns = [TextColumn(name, readings.certain(type)) for name, type in _COLUMNS.items()]
    notes = outline.notes + [f"{count(n, 'time')} {what}." for what, n in points.times.items()]
    table = TextTable(spool.source(len(columns)), columns, spool.line_of, notes, has_schema=True)
    return [infer_types(file, table)]


def _tag(name: str) -> str:
    return name.rpartition("}")[2]


@dataclass(frozen=True)
class _Place:
    """A `gpx`, `rte`, `trk`, `trkseg` or point element, numbered among its like in its parent."""

    tag: str
    index: int
    element: Element
    children: Counter[str] = field(default_factory=Counter)


def _walk(file: OpenFile) -> Iterator[list[_Place]]:
    """The path to each structural element as it closes. It is then dropped, to save memory."""
    path: list[_Place] = []
    with file.path.open("rb") as stream:
        depth = 0
        for event, element in iterparse(stream, events=("start", "end")):
            if event == "end":
                depth -= 1
                if element is path[-1].element:
                    yield path
                    path.pop()
                    if path:
                        path[-1].element.remove(element)
                continue
            tag = _tag(element.tag)
            if depth == 0:
                if tag != "gpx":
                    raise file.fault(f"This is not a GPX file: its root element is <{tag}>.")
                path.append(_Place(tag, 0, element))
            elif depth == len(path) and tag in _PARENTS:
                parent = path[-1]
                if _PARENTS[tag] != parent.tag:
                    raise file.fault(f"This is not valid GPX: <{tag}> is inside <{parent.tag}>.")
                path.append(_Place(tag, parent.children[tag], element))
                parent.children[tag] += 1
            depth += 1


_Key = tuple[tuple[str, int], ...]


def _key(path: list[_Place]) -> _Key:
    return tuple((place.tag, place.index) for place in path)


@dataclass
class _Outline:
    details: dict[_Key, dict[str, Any]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def _outline(file: OpenFile) -> _Outline:
    """All but the points. It takes a pass of its own, since some of it may follow them."""
    outline, empty = _Outline(), Counter[str]()
    for path in _walk(file):
        place = path[-1]
        if place.tag not in _KINDS:
            outline.details[_key(path)] = _members(place.element)
            if not place.children:
                empty[place.tag] += 1
    outline.notes = [
        f"{count(number, f'<{tag}> element')} had no points, and gave no rows."
        for tag, number in empty.items()
    ]
    return outline


def _members(element: Element) -> dict[str, Any]:
    """An element's attributes and children by their local names; repeated ones as a list."""
    found: dict[str, list[Any]] = {}
    for name, value in element.attrib.items():
        found.setdefault(_tag(name), []).append(value)
    for child in element:
        members, text = _members(child), (child.text or "").strip()
        if members and text:
            members["#text"] = text
        found.setdefault(_tag(child.tag), []).append(members or text)
    return {name: values[0] if len(values) == 1 else values for name, values in found.items()}


def _json(value: Any) -> str | None:
    return msgspec.json.encode(value).decode() if value else None


def _take_text(members: dict[str, Any], name: str) -> str | None:
    return members.pop(name) or None if isinstance(members.get(name), str) else None


@dataclass
class _Points:
    file: OpenFile
    outline: _Outline
    times: Counter[str] = field(default_factory=Counter)  # what was assumed → how often

    def rows(self) -> Iterator[tuple[None, dict[int, str]]]:
        context: dict[_Key, dict[str, Any]] = {}
        for path in _walk(self.file):
            if path[-1].tag in _KINDS:
                parent = _key(path[:-1])
                if parent not in context:
                    context[parent] = self._context(parent)
                row = context[parent] | self._point(path[-1])
                values = enumerate(map(row.get, _COLUMNS))
                yield None, {n: str(value) for n, value in values if value is not None}

    def _context(self, key: _Key) -> dict[str, Any]:
        details = self.outline.details
        path = dict(details[key[:2]]) if len(key) > 1 else {}
        if len(key) > 2 and details[key]:
            path["trkseg"] = details[key]
        return {
            "path_index": key[1][1] if len(key) > 1 else None,
            "segment_index": key[2][1] if len(key) > 2 else None,
            "path_name": _take_text(path, "name"),
            "path_details": _json(path),
            "file_details": _json(details[key[:1]]),
        }

    def _point(self, place: _Place) -> dict[str, Any]:
        members = _members(place.element)
        return {
            "kind": _KINDS[place.tag],
            "point_index": place.index,
            "latitude": self._number(place, members, "lat", limit=90),
            "longitude": self._number(place, members, "lon", limit=180),
            "elevation": self._number(place, members, "ele"),
            "time": self._time(place, members),
            "name": _take_text(members, "name"),
            "extensions": _json(members.pop("extensions", None)),
            "details": _json(members),
        }

    def _number(
        self, place: _Place, members: dict[str, Any], name: str, limit: int | None = None
    ) -> str | None:
        text = _take_text(members, name)
        if text is None and limit is None:
            return None
        text = (text or "").strip()
        if not _NUMBER.fullmatch(text) or (limit and abs(float(text)) > limit):
            expected = f"a number from -{limit} to {limit}" if limit else "a number"
            raise self._fault(place, f"{name} is " + excerpt(text) + f", not {expected}")
        return text

    def _time(self, place: _Place, members: dict[str, Any]) -> str | None:
        text = _take_text(members, "time")
        if text is None:
            return None
        try:
            time = datetime.fromisoformat(text)
        except ValueError:
            cause = "time is " + excerpt(text) + ", not an ISO 8601 time"
            raise self._fault(place, cause) from None
        if _NANOSECONDS.search(text):
            members["time"] = text
            self.times["cut to microseconds; the column 'details' keeps every digit"] += 1
        if time.tzinfo is None:
            time = time.replace(tzinfo=UTC)
            self.times["without a zone read as UTC, as GPX specifies"] += 1
        return time.isoformat()

    def _fault(self, place: _Place, cause: str) -> Exception:
        return self.file.fault(f"In <{place.tag}> number {place.index + 1}, " + cause + ".")
