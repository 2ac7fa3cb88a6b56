"""Query history as a table, with a row for each statement."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain
from operator import attrgetter, itemgetter
from pathlib import Path
from typing import Any

from msgspec import DecodeError, json

from catalog.model.errors import BadInput
from catalog.model.text import json_values
from catalog.sources.query_history.executions import Client, Execution, LogFile
from catalog.sources.query_history.fields import parse_time
from catalog.sources.query_history.shapes import CUT_OFF, Role, shaper

Rows = Iterable[tuple[int, Sequence[str]]]  # each with its line; the first is the header

# What each value is called, by us or Snowflake, by BigQuery and by Databricks.
COLUMNS = {
    "text": ("query_text", "query", "statement_text", "sql"),
    "time": ("start_time", "creation_time", "timestamp", "time", "end_time"),
    "id": ("query_id", "job_id", "statement_id"),
    "session": ("session_id", "parent_job_id"),
    "status": ("execution_status", "status"),
    "error": ("error_message", "error_result", "error_code"),
    "type": ("statement_type",),
    "destination": ("destination",),
    "login": ("user_name", "user_email", "executed_by", "user"),
    "application": ("application", "application_name", "client_application"),
    "database": ("database_name", "project_id", "catalog_name", "database"),
    "schema": ("schema_name", "default_dataset", "schema"),
}
DIALECTS = {"job_id": "bigquery", "statement_text": "databricks", "warehouse_name": "snowflake"}
_DID_NOT_RUN = ("FAIL", "INCIDENT", "CANCEL", "ERROR", "ABORT")
_NULLS = ("", "null", "NULL", "\\N")
_LONGEST = {"snowflake": 100_000}  # characters, at which the server cuts a statement


def executions(rows: Rows, file: LogFile) -> list[Execution]:
    """In the order in which they ran, as a temporary table is read after it is filled."""
    rows = iter(rows)
    header = [name.strip().lower().replace(" ", "_") for name in next(rows, (0, ()))[1]]
    if not header:
        return []
    values_of = itemgetter(*_positions(header, file))
    file.dialect = file.dialect or next((DIALECTS[n] for n in header if n in DIALECTS), None)
    if file.dialect is None:
        raise BadInput("say which server this history is from, with --dialect", file=file.name)
    shape_of, longest, found = shaper(file.dialect).shape, _LONGEST.get(file.dialect), []
    for line, row in rows:
        if len(row) != len(header):
            file.damage.note(line)
            continue
        text, time, id_, session, status, error, type_, destination, *who = values_of((*row, ""))
        if error not in _NULLS or status.upper().startswith(_DID_NOT_RUN) or type_ == "SCRIPT":
            continue  # A BigQuery script's statements have rows of their own.
        if (moment := parse_time(time)) is None:
            file.damage.note(line)
            continue
        is_cut = text in (*_NULLS, "<REDACTED>") or len(text) == longest
        if destination not in _NULLS and type_ == "SELECT":
            text = f"CREATE TABLE `{destination}` AS {text}"
        shape = CUT_OFF if is_cut else shape_of(text)
        text = "" if shape.role is Role.DATA else text
        session, id_ = "" if session in _NULLS else session, "" if id_ in _NULLS else id_
        found.append(Execution(moment, line, session, _client(*who), shape, text, id_))
    if file.damage.lines > 1 and not found:
        cause = "no row can be read: each needs all the header's cells, and a time in ISO 8601"
        raise BadInput(cause, file=file.name, line=file.damage.first or None)
    if found and found[0].time > found[-1].time:
        found.reverse()  # Those of the same moment are then in order too.
    return sorted(found, key=attrgetter("time"))


def delimiter_of(line: str) -> str | None:
    """None unless the line is an export's header."""
    for each in ",;\t":
        if any(name.strip('" \r\n').lower() in COLUMNS["text"] for name in line.split(each)):
            return each
    return None


def json_rows(lines: Iterable[str], file: LogFile) -> Rows:
    """An export may leave out a row's nulls, so the first row does not name every column."""
    records = _json_records(iter(lines), file)
    if (first := next(records, None)) is None:
        return
    needed = COLUMNS["text"], COLUMNS["time"]
    groups = [e for e in COLUMNS.values() if e not in needed or not first[1].keys().isdisjoint(e)]
    groups += [(name,) for name in DIALECTS if name in first[1]]
    yield 0, [names[0] for names in groups]
    for line, record in chain([first], records):
        yield line, [cell(next(filter(None, map(record.get, names)), None)) for names in groups]


def parquet_rows(path: Path, file: LogFile) -> Rows:
    from pyarrow import ArrowException, parquet, types

    wanted = {*chain(*COLUMNS.values()), *DIALECTS}
    try:
        with parquet.ParquetFile(path) as table:
            names = [name for name in table.schema_arrow.names if name.lower() in wanted]
            yield 0, names or ["none"]
            batches = table.iter_batches(10_000, columns=names)
            columns = (
                [(c.cast("string") if types.is_timestamp(c.type) else c).to_pylist() for c in batch]
                for batch in (each.columns for each in batches)
            )
            rows = (row for batch in columns for row in zip(*batch, strict=True))
            yield from enumerate((list(map(cell, row)) for row in rows), 1)
    except (ArrowException, OSError, UnicodeError):
        raise BadInput("this Parquet file is damaged or cut short", file=file.name) from None


def _json_records(lines: Iterator[str], file: LogFile) -> Iterator[tuple[int, dict[str, Any]]]:
    decode = json.Decoder(dict[str, Any]).decode
    for number, line in enumerate(lines, 1):
        if number == 1 and line.lstrip().startswith("["):  # as `bq query --format=json` prints
            for at, each in json_values(line + "".join(lines), file.name):
                if isinstance(each, dict):
                    yield at, {key.lower(): value for key, value in each.items()}
                else:
                    file.damage.note(at)
            return
        try:
            yield number, {key.lower(): value for key, value in decode(line).items()}
        except (DecodeError, RecursionError):
            if line.strip():
                file.damage.note(number)


def _positions(header: list[str], file: LogFile) -> Iterator[int]:
    """A value that the file lacks is at an empty cell beyond the row's end."""
    for value, names in COLUMNS.items():
        name = next((each for each in names if each in header), None)
        if name is None and value in ("text", "time"):
            raise BadInput(
                "this is no log of PostgreSQL or MySQL with a time on each line, and no export "
                f"either, as it has none of the columns {', '.join(names)}",
                file=file.name,
            )
        yield len(header) if name is None else header.index(name)


@lru_cache(maxsize=4096)
def _client(*values: str) -> Client:
    login, application, database, schema = (
        "" if each in _NULLS else each.strip() for each in values
    )
    return Client(login, application, database, (schema,) if schema else ())


def cell(value: object) -> str:
    return "" if value is None else str(value)
