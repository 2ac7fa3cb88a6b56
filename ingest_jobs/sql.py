"""Names and text as DuckDB SQL, and what the database says of a table."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from catalog.model import ids
from catalog.model.errors import BadInput

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

DATABASE = "_warehouse"  # not the file's name, which would clash with a domain called `warehouse`
DEFAULT_SCHEMA = "main"  # DuckDB's own, which holds the tables of no domain
_DUCKDB_NAMES = {"information_schema", "pg_catalog", "memory", "system", "temp"}
_RESERVED_SCHEMAS = {"_lineage", DATABASE, *_DUCKDB_NAMES}


def quote(name: str) -> str:
    """A name as an identifier.

    >>> print(quote('a "b" c'))
    "a ""b"" c"
    """
    return '"' + name.replace('"', '""') + '"'


def literal(text: str | None) -> str:
    """Text as a constant, for the places where a parameter is not allowed.

    >>> print(literal("O'Neill"), literal(None))
    'O''Neill' NULL
    """
    if text is None:
        return "NULL"
    quoted = "'" + text.replace("'", "''") + "'"
    return "(" + quoted.replace("\0", "' || chr(0) || '") + ")" if "\0" in text else quoted


@dataclass(frozen=True)
class Table:
    """A table of the warehouse. A mesh table's schema is its domain."""

    schema: str
    name: str

    def __post_init__(self) -> None:
        if not self.schema.strip() or not self.name.strip() or "\0" in self.schema + self.name:
            raise BadInput(f"{str(self)!r} is not a table name. Write it as SCHEMA.TABLE.")
        if self.schema.lower() in _RESERVED_SCHEMAS:
            raise BadInput(f"The schema '{self.schema}' is reserved. Choose another name.")

    @classmethod
    def parse(cls, name: "str | Table") -> "Table":
        """
        >>> Table.parse('s_shop."Orders 2026"')
        Table(schema='s_shop', name='Orders 2026')
        """
        if isinstance(name, Table):
            return name
        parts = ids.split_name(name)
        if len(parts) != 2:
            raise BadInput(f"'{name}' is not a table name. Write it as SCHEMA.TABLE.")
        return cls(*parts)

    @property
    def id(self) -> str:
        """The id of its Dataset."""
        return ids.dataset(
            None if self.schema.lower() == DEFAULT_SCHEMA else self.schema, self.name
        )

    @property
    def sql(self) -> str:
        return f"{quote(self.schema)}.{quote(self.name)}"

    def __str__(self) -> str:
        return f"{self.schema}.{self.name}"


def columns_of(db: "DuckDBPyConnection", table: Table) -> dict[str, str]:
    """The columns of a table or view, in order, with their types. Empty if there is none."""
    rows = db.execute(
        "SELECT column_name, data_type FROM duckdb_columns()"
        " WHERE database_name = current_database()"
        f" AND lower(schema_name) = lower({literal(table.schema)})"
        f" AND lower(table_name) = lower({literal(table.name)}) ORDER BY column_index"
    ).fetchall()
    return dict(rows)


def count_rows(db: "DuckDBPyConnection", rows: str) -> int:
    """The number of rows in whatever may follow FROM."""
    return int(db.execute(f"SELECT count(*) FROM {rows}").fetchall()[0][0])


def first_line(error: BaseException) -> str:
    """The cause in a database's message, without the statement and data that it goes on to show."""
    return str(error).strip().partition("\n")[0] or type(error).__name__
