"""A warehouse's information schema in a CSV or JSON file, with a row for each column or view."""

import csv
from collections.abc import Iterator
from io import StringIO
from pathlib import Path
from typing import Any

from catalog.model.errors import BadInput
from catalog.model.text import json_values
from catalog.sources.database.description import Column, Description, Name, Table
from catalog.sources.json_text import read_text

_LIMIT = 1 << 30
_NAME = ("table_catalog", "table_schema", "table_name")


def read_export(path: Path) -> Description:
    tables: dict[Name, dict[str, str]] = {}
    columns: dict[Name, list[tuple[float, Column]]] = {}
    for line, written in _rows(path):
        if not isinstance(written, dict):
            raise BadInput("a row must be an object", file=path, line=line)
        row = {  # Databricks writes NULL in a CSV file as `null`.
            key.strip().lower(): text
            for key, value in written.items()
            if value is not None and (text := str(value).strip()) not in ("", "null")
        }
        for key in (key for key in _NAME[1:] if key not in row):
            raise BadInput(f"this row has no {key}", file=path, line=line)
        name = Name(*(row.get(key, "") for key in _NAME))
        if name.schema.lower() == "information_schema":
            continue
        tables.setdefault(name, {}).update(row)
        if "column_name" in row:
            try:
                position = float(row.get("ordinal_position", "inf"))
            except ValueError:
                raise BadInput("ordinal_position is no number", file=path, line=line) from None
            required, comment = row.get("is_nullable") == "NO", row.get("column_comment")
            column = Column(row["column_name"], row.get("data_type"), required, comment)
            columns.setdefault(name, []).append((position, column))
    if not tables:
        raise BadInput("it lists no table", file=path)
    found = Description()
    for name, row in tables.items():
        type_ = row.get("table_type", "table" if name in columns else "view").lower()
        type_ = type_.replace("_", " ").removeprefix("base ")
        table = Table(name, type_, row.get("table_owner"), row.get("comment"))
        in_order = sorted(columns.get(name, ()), key=lambda each: each[0])
        table.columns += {column.name: column for _, column in in_order}.values()
        ddl = row.get("ddl") if type_.endswith("view") else None
        found.add_table(table, row.get("view_definition", ddl))
    return found


def _rows(path: Path) -> Iterator[tuple[int, Any]]:
    text = read_text(path, _LIMIT)
    if not path.name.lower().removesuffix(".gz").endswith(".csv"):
        yield from json_values(text, str(path))
        return
    csv.field_size_limit(_LIMIT)
    delimiter = max(",;\t", key=text.partition("\n")[0].count)
    reader = csv.reader(StringIO(text, newline=""), delimiter=delimiter, strict=True)
    try:
        header = next(reader, [])
        for row in (row for row in reader if "".join(row).strip()):
            yield reader.line_num, dict(zip(header, row, strict=True))
    except (csv.Error, ValueError):
        cause = "this row does not fit the header; the file may be cut short"
        raise BadInput(cause, file=path, line=reader.line_num) from None
