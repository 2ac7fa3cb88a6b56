"""What a database's own catalog says, in the same terms for every platform."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

from msgspec import Struct

from catalog.model.address import Address
from catalog.model.secrets import redact


class Name(NamedTuple):
    """As the server stores it. MySQL has no database but the schema."""

    database: str
    schema: str
    name: str

    def part(self, name: str) -> "Name":
        """Of this table's column or trigger."""
        return self._replace(name=f"{self.name}.{name}")

    def on(self, server: Address) -> Address:
        return Address.of(server.platform, server.host, *self)

    def __str__(self) -> str:
        return f"{self.schema}.{self.name}"


class Column(Struct, array_like=True, omit_defaults=True):
    name: str
    type: str | None = None
    required: bool = False
    comment: str | None = None
    primary_key: bool = False
    number: int | None = None  # survives a rename
    formerly: list[str] = []

    def __post_init__(self) -> None:
        self.comment = self.comment and redact(self.comment)


class ForeignKey(Struct, frozen=True, array_like=True):
    columns: tuple[str, ...]
    table: Name
    referenced: tuple[str, ...]


class Table(Struct, omit_defaults=True):
    """A table or a view. It is stored between syncs, so it holds no SQL."""

    name: Name
    type: str = "table"
    owner: str | None = None
    comment: str | None = None
    object_id: str | None = None  # survives a rename
    columns: list[Column] = []
    foreign_keys: list[ForeignKey] = []
    partitions: list[Name] = []
    inherits: list[Name] = []  # tables in which its rows show too
    formerly: list[Name] = []

    def __post_init__(self) -> None:
        self.comment = self.comment and redact(self.comment)


class Kind(StrEnum):
    """Kinds of object, each of which a login may see or not."""

    TABLE = "table"
    COLUMN = "column"
    FORMULA = "generated column"
    KEY = "foreign key"
    VIEW = "view"
    ROUTINE = "routine"
    TRIGGER = "trigger"
    TASK = "scheduled task"


@dataclass
class Code:
    """A view's query, the body of a routine, a trigger or a task, or a formula as an UPDATE."""

    kind: Kind
    name: Name  # a routine's has its argument types, and a trigger's or a column's its table
    sql: str | None  # None if the login may not see it
    language: str = "sql"
    search_path: tuple[str, ...] = ()  # by default, its own schema
    is_body: bool = True  # or else a routine's whole CREATE statement
    table: Name | None = None  # a trigger's
    reads: list[tuple[Name, str | None]] = field(default_factory=list)  # by the server's record


@dataclass
class Description:
    """All that the login sees.

    Attributes:
        sees: Whether it is sure to see an object of this kind and name, if there is one. An
            empty name stands for all in the schema, and a table's for its columns.
        existing: The tables that are known to exist, seen or not, if the server tells.
    """

    tables: dict[Name, Table] = field(default_factory=dict)
    code: list[Code] = field(default_factory=list)
    schemas: set[str] = field(default_factory=set)
    sees: Callable[[Kind, Name], bool] = lambda kind, name: True
    existing: set[Name] | None = None

    def add_table(self, table: Table, definition: str | None = None) -> None:
        self.tables[table.name] = table
        self.schemas.add(table.name.schema)
        if definition or table.type.endswith(("view", "dynamic table")):
            self.code.append(Code(Kind.VIEW, table.name, definition or None))

    def add_columns(self, rows: Iterable[Any], name_of: Callable[[str, str], Name]) -> None:
        """Each row is a schema, a table and the fields of a Column."""
        for schema, name, column, type_, required, comment, *key in rows:
            if table := self.tables.get(name_of(schema, name)):
                table.columns.append(Column(column, type_, bool(required), comment, any(key)))

    def add_foreign_keys(self, rows: Iterable[tuple[Name, str, Name, str, str]]) -> None:
        """Each row is a table, a key's name, the table that it references, and a column of each."""
        keys = defaultdict(list)
        for name, key, other, column, referenced in rows:
            keys[name, key, other].append((column, referenced))
        for (name, _, other), pairs in keys.items():
            if table := self.tables.get(name):
                columns, theirs = zip(*pairs, strict=True)
                table.foreign_keys.append(ForeignKey(columns, other, theirs))

    def add_routine(self, name: Name, parameters: Iterable[str], body: str | None) -> None:
        """A parameter would pass for a column, unless a statement declares it."""
        declared = ", ".join(f"{each} INT" for each in parameters)
        sql = body and f"CREATE PROCEDURE routine({declared}) {body}"
        self.code.append(Code(Kind.ROUTINE, name, sql, is_body=False))

    def may_hide(self, kind: Kind, name: Name) -> bool:
        """Whether an object that is not listed may be there all the same."""
        kind = Kind.TABLE if kind is Kind.VIEW else kind
        if kind is Kind.TABLE and self.existing is not None:
            return name in self.existing
        return not self.sees(kind, name)
