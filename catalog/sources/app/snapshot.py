"""Selects the columns that this version of the schema has, the same way from either database."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, Protocol, TypeVar

import msgspec
from msgspec.structs import fields

from catalog.model import time
from catalog.model.errors import BadInput, Unavailable
from catalog.model.secrets import redact
from catalog.sources.app import rows
from catalog.sources.app.rows import Row, Snapshot

R = TypeVar("R", bound=Row)

_FORMER_COLUMNS = {"analysis_id": "mission_id", "analysis_metadata": "mission_metadata"}
_TIMES = {"created_at", "updated_at", "timestamp"}
_IDS = {"id", "owner", "created_by", "reviewed_by"}
_KEYWORDS = {"owner_type", "status", "source", "source_type", "log_type", "tool_name", "file_hash"}
_PROSE = {"title", "description", "assumptions", "limitations", "source_url", "original_filename"}

# Any other line's content is an answer or an error message, and may quote result rows.
_CODE_ONLY = (
    "CASE WHEN lower(CAST(log_type AS TEXT)) IN ('user_query', 'tool_use') "
    "AND lower(CAST(tool_name AS TEXT)) IN ('sql', 'python') THEN content END"
)
# A query's failure is recorded among its result rows, so the database is asked only whether
# there is one. PostgreSQL takes no part of a JSON value that holds \u0000.
_OUTPUTS = r"CAST(replace(CAST(data AS TEXT), '\u', '\t') AS JSON) -> 'sql_outputs'"
_REPORTS_ERROR = (
    """CASE WHEN strpos(CAST(data AS TEXT), '"error"') > 0 THEN CAST('error' IN """
    f"({_OUTPUTS} -> 0 ->> 'type', {_OUTPUTS} -> -1 ->> 'type') AS TEXT) END"
)


class Database(Protocol):
    """An open database whose queries all see one snapshot."""

    location: str

    def tables(self) -> Mapping[str, Mapping[str, bool]]:
        """Each table of `app`, its columns, and whether we may read each."""

    def select(self, table: str, expressions: Sequence[str]) -> Iterable[Sequence[Any]]: ...


def take_snapshot(database: Database) -> Snapshot:
    reader = _Reader(database)
    snapshot = Snapshot(
        users=reader.read(rows.User),
        groups=reader.read(rows.Group),
        memberships=reader.read(rows.Membership),
        data_sources=reader.read(rows.DataSource),
        analyses=reader.read(rows.Analysis),
        logs=reader.read(rows.Log),
        insights=reader.read(rows.Insight),
        links=reader.read(rows.InsightLink),
        pages=reader.read(rows.Page),
        tables=frozenset(reader.found),
    )
    if not snapshot.tables & {rows.Insight.table, rows.Analysis.table}:
        raise BadInput(
            "there is no schema 'app' with a table 'insights' or 'analyses'. "
            "Is this the application's database?",
            file=database.location,
        )
    return snapshot


class _Reader:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._tables = database.tables()
        self.found: set[str] = set()

    def read(self, kind: type[R]) -> dict[str, R]:
        table = kind.table if kind.table in self._tables else kind.former_table
        if table is None or table not in self._tables:
            return {}
        self.found.add(kind.table)
        columns = self._columns(kind, table)
        expressions = [_expression(kind, column, columns) for column in columns.values()]
        by_key: dict[str, R] = {}
        for values in self._database.select(table, expressions):
            row = self._row(kind, table, dict(zip(columns, values, strict=True)))
            if by_key.setdefault(row.key, row) != row:
                raise self._fault(f"app.{table} has two different rows with the key {row.key}")
        return dict(sorted(by_key.items()))

    def _columns(self, kind: type[Row], table: str) -> dict[str, str]:
        """The column for each field that this table has."""
        readable = self._tables[table]
        columns = {}
        for field in fields(kind):
            column = field.name if field.name in readable else _FORMER_COLUMNS.get(field.name)
            if column is not None and column in readable:
                columns[field.name] = column
            elif field.required:
                raise self._fault(f"app.{table} has no column '{field.name}'")
        if kind is rows.Log and readable.get("data"):
            columns["reports_error"] = "data"
        if hidden := ", ".join(column for column in columns.values() if not readable[column]):
            raise Unavailable(
                f"{self._database.location}: this role may not read all that lineage needs of "
                f"app.{table}. Run: GRANT SELECT ({hidden}) ON app.{table} TO <role>"
            )
        return columns

    def _row(self, kind: type[R], table: str, texts: Mapping[str, str | None]) -> R:
        try:
            values = {name: _value(name, text) for name, text in texts.items() if text}
            return msgspec.convert(values, kind, strict=False)
        except (ValueError, msgspec.ValidationError) as error:
            key = next(iter(texts.values())) or "with no key"
            raise self._fault(f"app.{table} row {key}: {error}") from error

    def _fault(self, cause: str) -> BadInput:
        return BadInput(cause, file=self._database.location)


def _expression(kind: type[Row], column: str, present: Collection[str]) -> str:
    """Everything comes as text, since upgraded databases differ in their types."""
    if kind is rows.Log and column == "content":
        return _CODE_ONLY if "log_type" in present and "tool_name" in present else "NULL"
    if kind is rows.Log and column == "data":
        return _REPORTS_ERROR
    return f'CAST("{column}" AS TEXT)'


def _value(name: str, text: str) -> str:
    if name in _TIMES:
        try:
            return time.stamp(time.parse(text))
        except (ValueError, OverflowError):
            raise ValueError(f"{name} is {text!r}, which is not a date and time") from None
    if name in _IDS or name in _KEYWORDS or name.endswith("_id"):
        return text.strip().lower()
    return redact(text) if name in _PROSE else text
