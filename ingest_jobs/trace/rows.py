"""Sets of rows as temporary tables, and the joins that find their rows one step upstream."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import count

from duckdb import DuckDBPyConnection

from ingest_jobs.entries import Entry
from ingest_jobs.sql import Table, columns_of, count_rows, quote

_numbers = count()


@dataclass(frozen=True)
class Rows:
    """Some rows of `table`. `sql` may follow FROM."""

    db: DuckDBPyConnection
    table: Table
    columns: Mapping[str, str]  # a lower-cased name → its type
    sql: str

    @classmethod
    def of(cls, db: DuckDBPyConnection, table: Table) -> "Rows":
        columns = {name.lower(): type_ for name, type_ in columns_of(db, table).items()}
        return cls(db, table, columns, table.sql)

    def has(self, column: str) -> bool:
        return column.lower() in self.columns

    def count(self) -> int:
        return count_rows(self.db, self.sql)

    def where(self, condition: str) -> "Rows":
        return self._as(f"(SELECT * FROM {self.sql} WHERE {condition})")

    def kept(self) -> "Rows":
        """The same rows, materialized in a temporary table."""
        name = f"_lineage_trace_{next(_numbers)}"
        self.db.execute(f"CREATE TEMP TABLE {name} AS SELECT * FROM {self.sql}")
        return self._as(name)

    def tally(self, first: str, second: str) -> list[tuple[str | None, str | None, int]]:
        """The number of rows for each pair of values of two expressions."""
        query = f"SELECT {first}, {second}, count(*) FROM {self.sql} GROUP BY 1, 2 ORDER BY 1, 2"
        return self.db.execute(query).fetchall()

    def stamp(self, role: str, entries: Iterable[Entry]) -> str | None:
        """An expression for one stamp, under whichever names these runs gave it, newest first."""
        names = [entry.stamp.names.get(role, "") for entry in entries]
        present = [quote(name) for name in dict.fromkeys(reversed(names)) if self.has(name)]
        return f"CAST(coalesce({', '.join(present)}) AS VARCHAR)" if present else None

    def _as(self, sql: str) -> "Rows":
        return Rows(self.db, self.table, self.columns, sql)


@dataclass(frozen=True)
class Match:
    """A join of written rows to the upstream rows that have the same values."""

    written: Rows
    upstream: Rows
    keys: Mapping[str, str]

    def found(self) -> Rows:
        """The upstream rows that some written row matches."""
        join = f"{self.upstream.sql} AS u SEMI JOIN {self.written.sql} AS w ON {self._same}"
        return self.upstream._as(f"(SELECT u.* FROM {join})").kept()

    def unmatched(self) -> Rows:
        join = f"{self.written.sql} AS w ANTI JOIN {self.upstream.sql} AS u ON {self._same}"
        return self.written._as(f"(SELECT w.* FROM {join})")

    def ambiguous(self, told_apart_by: str | None) -> bool:
        """Whether one set of values is in several upstream rows (that differ in an expression)."""
        values = ", ".join(self._upstream_value(name) for name in self.keys)
        several = f"count(DISTINCT {told_apart_by})" if told_apart_by else "count(*)"
        groups = f"(SELECT 1 FROM {self.upstream.sql} AS u GROUP BY {values} HAVING {several} > 1)"
        return count_rows(self.upstream.db, groups) > 0

    @property
    def _same(self) -> str:
        return " AND ".join(
            f"w.{quote(name)} IS NOT DISTINCT FROM {self._upstream_value(name)}"
            for name in self.keys
        )

    def _upstream_value(self, name: str) -> str:
        return f"TRY_CAST(u.{quote(self.keys[name])} AS {self.written.columns[name.lower()]})"
