"""Apple Health: a table for each kind of element in export.xml, and the routes' points."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from xml.parsers import expat

import pyarrow as pa
import pyarrow.compute as pc

from ingest_jobs.exports import values
from ingest_jobs.exports.apple_xml import Repaired, is_health_data
from ingest_jobs.exports.archive import Member
from ingest_jobs.exports.connector import (
    ID,
    LIST_INDEX,
    PARENT_ID,
    Connector,
    Found,
    Note,
    Reader,
    TableSpec,
    TextRows,
    Type,
    is_named,
)
from ingest_jobs.exports.items import MAX_COLUMNS, MAX_DEPTH
from ingest_jobs.exports.tabular import extracts, notes_of, text_rows
from ingest_jobs.files import ReadOptions
from ingest_jobs.names import snake_case
from ingest_jobs.sql import literal

_NUMBERS = (
    *("duration", "total_distance", "total_energy_burned", "sum", "average", "minimum", "maximum"),
    *("latitude", "longitude", "altitude", "elevation", "course", "speed", "bpm"),
    *("horizontal_accuracy", "vertical_accuracy"),
    *(
        metric + goal
        for metric in (
            "active_energy_burned",
            "apple_move_time",
            "apple_exercise_time",
            "apple_stand_hours",
        )
        for goal in ("", "_goal")
    ),
)
_TYPES: dict[str, Type] = {
    **dict.fromkeys(("creation_date", "start_date", "end_date", "date"), "timestamp"),
    **dict.fromkeys(_NUMBERS, "number"),
    "date_components": "date",
}
_RECORD_TYPES: dict[str, Type] = {**_TYPES, "value": "number"}

# Not `device`, which holds a memory address that differs in every export.
_WHEN = ("source_name", "creation_date", "start_date", "end_date")
_TOP_LEVEL = {
    "Record": TableSpec(
        "records", ("type", "unit", "value", "value_text", *_WHEN), types=_RECORD_TYPES
    ),
    "Correlation": TableSpec("correlations", ("type", *_WHEN), types=_TYPES),
    "Workout": TableSpec("workouts", ("workout_activity_type", *_WHEN), types=_TYPES),
    "ActivitySummary": TableSpec(
        "activity_summaries", ("date_components",), mutable=True, types=_TYPES
    ),
    "ExportDate": TableSpec("export_dates", types={"value": "timestamp"}),
}
ROUTE_POINTS = TableSpec(
    "route_points",
    key=("time", "latitude", "longitude"),
    types={
        **_TYPES,
        **dict.fromkeys(("path_index", "segment_index", "point_index"), "integer"),
        "time": "timestamp",
    },
)
_EXTENSIONS = {
    "speed": "speed",
    "course": "course",
    "horizontal_accuracy": "hAcc",
    "vertical_accuracy": "vAcc",
}


@dataclass
class _Elements:
    """The elements at one path that have not been handed on yet."""

    table: TableSpec
    depth: int
    attributes: list[dict[str, str]] = field(default_factory=list)
    ids: list[int] = field(default_factory=list)
    parent_ids: list[int] = field(default_factory=list)
    positions: list[int] = field(default_factory=list)
    children: dict[str, "_Elements"] = field(default_factory=dict)
    last_parent_id: int = -1
    position: int = 0

    def take(self, member: Member) -> Iterator[TextRows]:
        if self.attributes:
            names = dict.fromkeys(chain.from_iterable(self.attributes))
            if len(names) > MAX_COLUMNS:
                raise member.fault(f"An element has more than {MAX_COLUMNS:,} attributes.")
            schema = pa.struct({name: pa.string() for name in names or ["type"]})
            rows = pa.Table.from_struct_array(pa.array(self.attributes, schema))
            of_child = {PARENT_ID: self.parent_ids, LIST_INDEX: self.positions}
            links = {ID: self.ids} | (of_child if self.depth > 1 else {})
            is_record = self.table.types is _RECORD_TYPES
            yield TextRows(self.table, _split_value(rows) if is_record else rows, links)
            self.attributes, self.ids, self.parent_ids, self.positions = [], [], [], []
        for child in self.children.values():
            yield from child.take(member)


class _Collector:
    """expat's handlers. They run millions of times, and so do the least that they can."""

    def __init__(self, member: Member) -> None:
        self.root = _Elements(TableSpec(""), depth=0)
        self.texts = 0
        self._member = member
        self._open: list[tuple[_Elements, int]] = []
        self._root_attributes: dict[str, str] = {}
        self._names: Counter[str] = Counter()
        self._last_id = 0

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if not self._open:
            self._root_attributes = attributes
            self._open.append((self.root, 0))
            return
        parent, parent_id = self._open[-1]
        elements = parent.children.get(tag) or self._first_of_its_kind(parent, tag)
        if tag == "ExportDate":
            attributes = self._root_attributes | attributes
        elements.position = elements.position + 1 if elements.last_parent_id == parent_id else 0
        elements.last_parent_id = parent_id
        self._last_id += 1
        elements.attributes.append(attributes)
        elements.ids.append(self._last_id)
        elements.parent_ids.append(parent_id)
        elements.positions.append(elements.position)
        self._open.append((elements, self._last_id))

    def end(self, _: str) -> None:
        self._open.pop()

    def text(self, text: str) -> None:
        self.texts += not text.isspace()

    def _first_of_its_kind(self, parent: _Elements, tag: str) -> _Elements:
        if parent.depth >= MAX_DEPTH:
            raise self._member.fault(f"Is nested more than {MAX_DEPTH} levels deep.")
        name = f"{parent.table.name}__{snake_case(tag)}" if parent.depth else snake_case(tag)
        table = TableSpec(name, types=_RECORD_TYPES if tag == "Record" else _TYPES)
        if not parent.depth:
            table = _TOP_LEVEL.get(tag, table)
        self._names[table.name] += 1
        if self._names[table.name] > 1:
            raise self._member.fault(f"<{tag}> and another element would both be {table.name}.")
        parent.children[tag] = _Elements(table, parent.depth + 1)
        return parent.children[tag]


def _split_value(records: pa.Table) -> pa.Table:
    """A quantity's value is a number, and a category's, such as a stage of sleep, is text."""
    if "value" not in records.column_names:
        records = records.append_column("value", pa.nulls(len(records), pa.string()))
    value = records["value"].combine_chunks()
    is_number = values.typed(value, "number").is_valid()
    at = records.column_names.index("value")
    records = records.set_column(at, "value", pc.if_else(is_number, value, None))
    return records.add_column(at + 1, "value_text", pc.if_else(is_number, None, value))


def _read_health_data(member: Member, _: Path) -> Iterator[Found]:
    collector, chunks = _Collector(member), Repaired(member)
    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler = collector.start
    parser.EndElementHandler = collector.end
    parser.CharacterDataHandler = collector.text
    try:
        for chunk in chunks:
            parser.Parse(chunk)
            yield from collector.root.take(member)
        parser.Parse("", True)
    except expat.ExpatError as error:
        cause = f"This is not well-formed XML, or is cut short ({expat.ErrorString(error.code)})."
        raise member.fault(cause, error.lineno) from None
    yield from collector.root.take(member)  # expat may hold back a long tag until the end
    remarks = {
        "Vertical tabs (U+000B), which XML forbids, read as spaces": chunks.vertical_tabs,
        "WorkoutStatistics whose second startDate was read as endDate": chunks.second_starts,
        "Pieces of text between tags, which were not loaded": collector.texts,
    }
    yield from (Note(f"{what}: {count:,}.") for what, count in remarks.items() if count)


def _read_route(member: Member, folder: Path) -> Iterator[Found]:
    """`route_path` is spelled as a workout's FileReference has it."""
    route_path = literal("/" + "/".join(member.path.parts[-2:]))
    numbers = ", ".join(f"extensions->>'{tag}' AS {name}" for name, tag in _EXTENSIONS.items())
    with extracts(member, folder, ReadOptions()) as [extract]:
        yield from notes_of(extract)
        points = extract.relation.select(f"{route_path} AS route_path, *, {numbers}")
        yield from text_rows(ROUTE_POINTS, points)


def _is_main_file(member: Member) -> bool:
    is_xml = is_named(member, r".*\.xml")
    return is_xml and (is_named(member, r"export\.xml") or is_health_data(member))


def _reader_for(member: Member) -> Reader | str:
    if _is_main_file(member):
        return _read_health_data
    if is_named(member, r".*\.gpx"):
        return _read_route
    if is_named(member, r".*_cda\.xml"):
        return "it repeats some of the records, as a clinical document"
    return "neither the health data nor a route"


CONNECTOR = Connector(
    name="apple_health",
    title="Apple Health",
    main_table="records",
    expects="export.xml",
    recognises=lambda member: _is_main_file(member) or is_named(member, r"route_.*\.gpx"),
    reader_for=_reader_for,
    is_huge=True,
    identity=lambda member: "the health data" if _is_main_file(member) else member.path.name,
)
