"""Write the planned files to one table, widening it so that no value is lost."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from duckdb import DuckDBPyConnection

from ingest_jobs.causes import BadContent
from ingest_jobs.files.extract import SCAN_ERRORS, Field
from ingest_jobs.files.parts import Part
from ingest_jobs.files.plan import TablePlan
from ingest_jobs.provenance import Stamp
from ingest_jobs.sql import columns_of, count_rows, literal, quote

_TEXT = "VARCHAR"
_INTEGERS = {"TINYINT", "SMALLINT", "INTEGER", "BIGINT", "UTINYINT", "USMALLINT", "UINTEGER"}
_LARGEST_EXACT_DOUBLE = 2**53


class UnlikeSample(Exception):
    """A row does not fit the types inferred from the sample. The transaction is aborted."""


@dataclass
class Written:
    rows: dict[Part, int] = field(default_factory=dict)
    replaced: dict[Part, int] = field(default_factory=dict)
    cleared: int = 0  # rows that went with the whole table
    is_afresh: bool = False
    notes: list[str] = field(default_factory=list)


@dataclass
class _Column:
    """One column of the table, and what each file brings to it."""

    name: str
    stored_type: str | None = None
    fields: dict[Part, Field] = field(default_factory=dict)


class TableWriter:
    def __init__(self, db: DuckDBPyConnection, plan: TablePlan, stamp: Stamp) -> None:
        self._db = db
        self._plan = plan
        self._stamp = stamp
        self._table = plan.table.sql
        self._doomed = " OR ".join(held.condition for held in plan.remove) or "false"
        self._kept = f"{self._table} WHERE ({self._doomed}) IS NOT TRUE"
        self._written = Written()

    def write(self) -> Written:
        plan, written = self._plan, self._written
        stored = columns_of(self._db, plan.table)
        for held, part in plan.remove.items():
            rows = count_rows(self._db, f"{self._table} WHERE {held.condition}")
            written.replaced[part] = written.replaced.get(part, 0) + rows
        if stored and plan.starts_afresh:
            written.cleared = count_rows(self._db, self._table)
        is_emptied = bool(plan.remove and plan.load) and not self._exists(self._kept)
        written.is_afresh = plan.starts_afresh or is_emptied
        types = self._shape({} if written.is_afresh else stored)
        if plan.remove and not written.is_afresh:
            self._db.execute(f"DELETE FROM {self._table} WHERE {self._doomed}")
        for part in plan.load:
            written.rows[part] = self._insert(part, types)
        return written

    def _shape(self, stored: dict[str, str]) -> dict[str, str]:
        """Create or alter the table. Returns each column's type, by its lower-case name."""
        columns = {name.lower(): _Column(name, type) for name, type in stored.items()}
        for part in self._plan.load:
            for each in part.extract.fields:
                columns.setdefault(each.name.lower(), _Column(each.name)).fields[part] = each
        for name in self._stamp.names.values():
            columns.setdefault(name, _Column(name))
        types = {key: self._type_for(column) for key, column in columns.items()}
        self._note_absences(list(columns.values()))
        if not stored:
            definitions = ", ".join(f"{quote(c.name)} {types[key]}" for key, c in columns.items())
            self._db.execute(f"CREATE OR REPLACE TABLE {self._table} ({definitions})")
            return types
        for key, column in columns.items():
            name, type = quote(column.name), types[key]
            if column.stored_type is None:
                self._db.execute(f"ALTER TABLE {self._table} ADD COLUMN {name} {type}")
            elif column.stored_type != type:
                # Only rows that are about to be deleted can fail this cast.
                value = f"TRY_CAST({name} AS {type})"
                self._db.execute(
                    f"ALTER TABLE {self._table} ALTER {name} TYPE {type} USING {value}"
                )
        return types

    def _type_for(self, column: _Column) -> str:
        """The narrowest type that holds the stored values and the new ones exactly."""
        filled = {part: each for part, each in column.fields.items() if not each.is_empty}
        types = {each.type for each in filled.values()}
        stored = column.stored_type
        if not types:
            return stored or _TEXT
        if stored and stored not in types and self._has_stored(column, "IS NOT NULL"):
            types.add(stored)
        if len(types) == 1:
            return types.pop()
        if types <= _INTEGERS:
            return "BIGINT"
        if types == {"DATE", "TIMESTAMP"}:
            return "TIMESTAMP"
        if types <= {*_INTEGERS, "FLOAT", "DOUBLE"} and not self._has_long_integer(column):
            return "DOUBLE"
        self._explain_text(column, filled, types)
        return _TEXT

    def _has_long_integer(self, column: _Column) -> bool:
        too_long = f"NOT BETWEEN {-_LARGEST_EXACT_DOUBLE} AND {_LARGEST_EXACT_DOUBLE}"
        if column.stored_type == "BIGINT" and self._has_stored(column, too_long):
            return True
        return any(
            self._scan(part, f"FROM ({part.extract.sql}) WHERE {quote(f.name)} {too_long} LIMIT 1")
            for part, f in column.fields.items()
            if f.type == "BIGINT"
        )

    def _explain_text(self, column: _Column, filled: dict[Part, Field], types: set[str]) -> None:
        """Say why a column is text. An ambiguous file must not cost the others their type."""
        for part, each in filled.items():
            if each.ambiguity and column.stored_type != _TEXT:
                typed = " or ".join(sorted(types - {_TEXT}))
                cause = f"Column {each.name!r} is {typed} elsewhere, and here " + each.ambiguity
                raise BadContent(cause, file=str(part))
        note = f"Column {column.name!r} of {self._plan.table} is text, to hold both "
        note += f"{' and '.join(sorted(types))}. New values are kept as written."
        if column.stored_type not in (None, _TEXT):
            note += " Earlier rows have their typed values spelled out; --reload restores theirs."
        self._written.notes.append(note)

    def _note_absences(self, columns: Sequence[_Column]) -> None:
        stamps = self._stamp.names.values()
        for part in self._plan.load:
            absent = [
                repr(c.name) for c in columns if part not in c.fields and c.name not in stamps
            ]
            if absent:
                self._written.notes.append(f"{part}: Has no {', '.join(absent)}; left NULL.")

    def _insert(self, part: Part, types: dict[str, str]) -> int:
        values = [
            f"{f.text if types[f.name.lower()] == _TEXT else f.value} AS {quote(f.name)}"
            for f in part.extract.fields
            if not f.is_empty
        ]
        values.append(self._stamp.sql(literal(part.source)))
        rows = f"SELECT {', '.join(values)} FROM {part.extract.source}"
        return int(self._scan(part, f"INSERT INTO {self._table} BY NAME {rows}")[0][0])

    def _scan(self, part: Part, statement: str) -> list[tuple[int, ...]]:
        try:
            return self._db.execute(statement).fetchall()
        except SCAN_ERRORS as error:
            if part.extract.rows is None:
                raise UnlikeSample from error
            raise

    def _has_stored(self, column: _Column, test: str) -> bool:
        return self._exists(f"{self._kept} AND {quote(column.name)} {test}")

    def _exists(self, rows: str) -> bool:
        return bool(self._db.execute(f"SELECT 1 FROM {rows} LIMIT 1").fetchall())
