"""Parquet, which brings its own types.

DuckDB reads the values. It does not read the Arrow schema that most writers embed, which alone
says that a column of integers holds durations, and in which unit.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from ingest_jobs.causes import excerpt
from ingest_jobs.files.extract import Extract, Field, OpenFile, path_literal
from ingest_jobs.sql import first_line, literal, quote

_MAX_DIGITS = 38  # DuckDB reads a longer decimal as DOUBLE
_MICROSECONDS = {"s": 1_000_000, "ms": 1_000, "us": 1}
_NANOSECONDS_AS_INTERVAL = (
    "CASE WHEN {0} % 1000 <> 0 THEN error('finer') ELSE to_microseconds({0} // 1000) END"
)
_NANOSECONDS_AS_TEXT = (
    "CASE WHEN {0} < 0 THEN '-' ELSE '' END || to_seconds(abs({0}) // 1000000000)::VARCHAR "
    "|| printf('.%09d', abs({0}) % 1000000000)"
)


def read_parquet(file: OpenFile) -> list[Extract]:
    try:
        path = _with_nanoseconds(file)
        source = f"read_parquet({path_literal(path)}, hive_partitioning = false)"
        relation = file.probe.sql(f"FROM {source}")
        columns = zip(relation.columns, relation.types, pq.read_schema(file.path), strict=True)
        fields = [_field(file, relation, name, str(type), each) for name, type, each in columns]
        # Hashing reads every page, so that damage is found here and not halfway through a load.
        values = ", ".join(field.value for field in fields)
        rows, _ = relation.aggregate(f"count(*), max(hash({values}))").fetchall()[0]
    except (duckdb.Error, pa.ArrowException, OSError, UnicodeDecodeError) as error:
        detail = first_line(error).replace(str(file.path.absolute()), file.name)
        cause = "This Parquet file is cut short or damaged, or has a time out of range: "
        raise file.fault(cause + excerpt(detail, 200)) from None
    return [Extract(file.connection, source, fields, rows)]


def _field(
    file: OpenFile, rows: duckdb.DuckDBPyRelation, name: str, type: str, written: pa.Field
) -> Field:
    nested = list(_descendants(written))
    if any(getattr(each.type, "precision", 0) > _MAX_DIGITS for each in nested):
        raise file.fault(
            f"Column {name!r} is a decimal of more than {_MAX_DIGITS} digits, which would be "
            "rounded. Export it as text, or as a narrower decimal."
        )
    notes = [f"is called {written.name!r} in the file"] if written.name != name else []
    for each in nested:
        if unknown := (each.metadata or {}).get(b"ARROW:extension:name"):
            notes.append(f"has the type {unknown.decode()}, and is loaded as it is stored")
    column = quote(name)
    value = _restored(column, written.type, _NANOSECONDS_AS_INTERVAL)
    if value != column:
        try:
            rows.aggregate(f"max(hash({value}))").fetchall()
        except duckdb.InvalidInputException:
            value = _restored(column, written.type, _NANOSECONDS_AS_TEXT)
            notes.append("stays text: its durations are finer than an INTERVAL's microseconds")
        type = str(rows.project(value).types[0])
    note = f"Column {name!r} {', and '.join(notes)}." if notes else None
    field = Field(
        name, type, value, f"({value})::VARCHAR", pa.types.is_null(written.type), note=note
    )
    if field.is_empty or file.options.keeps_as_text(name):
        return replace(field, type="VARCHAR", value=field.text)
    return field


def _descendants(field: pa.Field) -> Iterator[pa.Field]:
    yield field
    for position in range(field.type.num_fields):
        yield from _descendants(field.type.field(position))


def _restored(value: str, type: pa.DataType, nanoseconds: str) -> str:
    """SQL for a value with each duration and 8-bit boolean in it, at any depth, as what it is."""
    if pa.types.is_duration(type):
        if type.unit == "ns":
            return nanoseconds.format(value)
        return f"to_microseconds({value} * {_MICROSECONDS[type.unit]})"
    if type == pa.bool8():
        return f"({value} <> 0)"
    if pa.types.is_struct(type):
        members = {each: f"struct_extract({value}, {literal(each.name)})" for each in type}
        changes = ", ".join(
            f"{quote(each.name)} := {new}"
            for each, old in members.items()
            if (new := _restored(old, each.type, nanoseconds)) != old
        )
        updated = f"CASE WHEN {value} NOTNULL THEN struct_update({value}, {changes}) END"
        return updated if changes else value
    if type.num_fields and (item := _restored("x", type.field(0).type, nanoseconds)) != "x":
        if pa.types.is_map(type):
            return f"map_from_entries(list_transform(map_entries({value}), lambda x: {item}))"
        return f"list_transform({value}, lambda x: {item})"
    return value


def _with_nanoseconds(file: OpenFile) -> Path:
    """The file, or a copy with standard timestamps if DuckDB would cut its INT96 ones short."""
    with (
        pq.ParquetFile(file.path) as fine,
        pq.ParquetFile(file.path, coerce_int96_timestamp_unit="us") as coarse,
    ):
        schema = fine.schema_arrow
        names = [a.name for a, b in zip(schema, coarse.schema_arrow, strict=True) if a != b]

        def pairs(columns: list[str] | None) -> Iterator[tuple[pa.RecordBatch, pa.RecordBatch]]:
            batches = (each.iter_batches(columns=columns) for each in (fine, coarse))
            return zip(*batches, strict=True)

        if not names or all(a == b.cast(a.schema, safe=False) for a, b in pairs(names)):
            return file.path
        with pq.ParquetWriter(copy := file.scratch_file(), schema) as writer:
            for batch, rounded in pairs(None):
                rounded.cast(schema)  # refuses a year that nanoseconds cannot reach
                writer.write_batch(batch)
        return copy
