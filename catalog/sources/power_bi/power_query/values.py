"""What is known of a value without running its query: above all, what it is made from."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from dataclasses import replace as changed
from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace

from catalog.model.address import Address
from catalog.sources.bi.logic import logic_of, with_logic
from catalog.sources.bi.model import ANY, ROWS, File, Link, Use
from catalog.sources.bi.native_sql import Query
from catalog.sources.power_bi.relationships import column_key
from catalog.sources.power_bi.uses import Uses, doubted, through, union, untraced
from catalog.sql.relation import Derivation, digest

# These mark a `Use` that is carried along with a table's rows, but does not decide them.
NAMED = "a step of its query names it"
RELATED = "it is a related table, and no column"

HOLE = "\0"  # in a text, for a part that is known only when the query runs
_MAX_RESTS = 200
_MAX_SEARCHED = 10_000  # characters, for a password to leave out of a fingerprint


class Dynamic(Exception):
    """An argument that must be known to follow a step is not."""


class Value:
    @property
    def uses(self) -> Uses:
        return ()


@dataclass(frozen=True)
class Known(Value):
    value: str | float | bool | None


@dataclass(frozen=True)
class Data(Value):
    """Any value that is not known. A column is the same as one of its cells."""

    made_from: Uses = ()
    formula: str | None = None
    text: str = HOLE
    logic: str = ""  # A constant has no uses to carry its fingerprint.

    @property
    def uses(self) -> Uses:
        return self.made_from


@dataclass(frozen=True)
class Items(Value):
    items: Sequence[Value]

    @cached_property
    def uses(self) -> Uses:
        return uses_of(self.items)

    @cached_property
    def logic(self) -> str:
        return logic_of(*map(logic, self.items))


@dataclass(frozen=True)
class Procedure(Value):
    """A function. `name` is that of one from the library, which may be a constant instead."""

    call: Callable[[Sequence[Value]], Value]
    name: str = ""
    text: str | None = None
    arity: int = 1


@dataclass(frozen=True)
class Document(Value):
    """The bytes of a file."""

    file: File
    more: Uses = ()  # what its address is made from

    @property
    def uses(self) -> Uses:
        return (Use(ANY, self.file, Derivation.COMPUTED), *self.more)


class Rest(NamedTuple):
    """Columns whose names are not known. Each is `source`'s of that name, and made from `more`."""

    source: Address | File | Link | Query | None
    more: Uses = ()
    without: frozenset[str] = frozenset()
    table: str = ""  # of the model that a `Link` names

    def column(self, name: str) -> Uses | None:
        if name in self.without:
            return None
        if isinstance(self.source, Link):
            key = column_key(self.table, name)
            return (
                Use(ANY, self.source, table=self.table) if name == ANY else Use(key, self.source),
            )
        if not isinstance(self.source, Query):
            return (Use(name, self.source), *self.more) if self.source else self.more
        found = self.source.column(name)
        return None if found is None else (*found, *self.more)


@dataclass(frozen=True)
class Table(Value):
    """A table, one of its rows, or a record. Names differ by letter case.

    Attributes:
        rows: What it is read from, and what decides its rows.
        order: What it is sorted by.
        is_stacked: A column of its `rest` comes from each that has it, rather than from one.
        select: For a list of tables or files: gives the row that a key picks.
        server: For a list of a database's tables: where SQL that is sent to it runs.
    """

    columns: Mapping[str, Value] = field(default_factory=dict)
    rest: tuple[Rest, ...] = ()
    rows: Uses = ()
    order: Uses = ()
    is_stacked: bool = False
    select: Callable[[Mapping[str, str]], Value] | None = None
    server: Address | None = None

    def __post_init__(self) -> None:
        if len(self.rest) > _MAX_RESTS:
            raise Dynamic

    @classmethod
    def of(cls, source: Address | File, more: Uses = ()) -> "Table":
        return cls(rest=(Rest(source, more),), rows=(Use(ROWS, source),))

    @classmethod
    def made_from(cls, uses: Uses) -> "Table":
        """Any column of it is made from all of these."""
        rows = [each for each in uses if each.name == ROWS or not each.how.gives_value]
        return cls(
            rest=(Rest(None, uses),), rows=union(rows, (Use(ROWS, e.of) for e in uses if e.of))
        )

    @cached_property
    def uses(self) -> Uses:
        unnamed = (each.column(ANY) or () for each in self.rest)
        return union(uses_of(self.columns.values()), *unnamed, self.rows)

    @cached_property
    def row(self) -> "Table":
        return Table(self.columns, self.rest, is_stacked=self.is_stacked)

    def find(self, name: str, *, optional: bool = False) -> Value | None:
        """None if it certainly has no such column."""
        if name in self.columns:
            return self.columns[name]
        found = [uses for each in self.rest if (uses := each.column(name)) is not None]
        uses = union(*found)
        if optional or len(found) > 1:
            is_unclear = len(found) > 1 and not self.is_stacked
            doubt = f"the query does not say which table has '{name}'" if is_unclear else None
            uses = union(
                replace(e, optional=True, doubt=doubt) if e.name == name and not e.doubt else e
                for e in uses
            )
        return Data(uses) if found else None

    def column(self, name: str) -> Value:
        return self.find(name) or guess([self], f"its query names '{name}', which is not there")

    def with_columns(self, columns: Mapping[str, Value], without: Iterable[str] = ()) -> "Table":
        gone = frozenset(without)
        kept = {name: each for name, each in self.columns.items() if name not in gone}
        rest = tuple(each._replace(without=each.without | gone) for each in self.rest)
        return Table({**kept, **columns}, rest, self.rows, self.order, self.is_stacked)

    def only(self, columns: Mapping[str, Value]) -> "Table":
        return Table(columns, (), self.rows, self.order)

    def where(
        self, uses: Iterable[Use], how: Derivation = Derivation.FILTERS, text: str | None = None
    ) -> "Table":
        more = through(uses, how)
        rows = union(
            self.rows, (replace(e, expression=e.expression or text) for e in more) if text else more
        )
        return Table(self.columns, self.rest, rows, self.order, self.is_stacked)

    def naming(self, names: Iterable[str], *, optional: bool = False) -> "Table":
        """After a step that fails without these columns, unless they are `optional`."""
        found = {
            n: each
            for n in names
            if n not in self.columns and (each := self.find(n, optional=optional))
        }
        needed = () if optional else map(named, uses_of(found.values()))
        return self.with_columns(found).where(needed)


def logic(value: Value) -> str:
    """A fingerprint of how a value is made."""
    match value:
        case Known(str(text)) if len(text) > _MAX_SEARCHED:
            return digest(text)
        case Known():
            return repr(value.value)
        case Procedure():
            return value.name or value.text or ""
        case Items():
            return value.logic
        case Data() if value.logic:
            return value.logic
    return logic_of(*sorted(each.name + each.logic for each in value.uses if not is_mark(each)))


def made_by(value: Value, operation: str, operands: Iterable[Value]) -> Value:
    """With a fingerprint of the operation that gave it, for `diff`."""
    if not isinstance(value, Data):
        return value
    how = logic_of(operation, logic(value), *map(logic, operands))
    return changed(value, made_from=union(with_logic(value.uses, how)), logic=how)


def is_mark(use: Use) -> bool:
    return use.expression in (NAMED, RELATED)


def named(use: Use) -> Use:
    is_a_column = use.name not in (ANY, ROWS) and use.how.gives_value
    return (
        replace(use, how=Derivation.FILTERS, expression=NAMED) if is_a_column else Use(ROWS, use.of)
    )


def uses_of(values: Iterable[Value]) -> Uses:
    return union(*(each.uses for each in values))


def computed(values: Iterable[Value], formula: str | None = None) -> Data:
    made = list(values)
    return Data(through(uses_of(made), Derivation.COMPUTED), formula, logic=logic(Items(made)))


def guess(values: Iterable[Value], reason: str) -> Data:
    """What is made from these values in a way that cannot be followed."""
    uses = computed(values).uses
    marks = [each for each in uses if is_mark(each)]
    rest = doubted((each for each in uses if not is_mark(each)), reason)
    return Data(union(marks, rest, () if any(e.doubt for e in rest) else [untraced(reason)]))


def as_table(value: Value) -> Table:
    if isinstance(value, Table):
        return value
    if isinstance(value, Procedure):
        value = guess([], f"its query takes {value.name or 'a function'} for a table")
    columns = [e for e in value.uses if e.how.gives_value and e.name != ROWS and not e.doubt]
    if all(each.name == ANY and isinstance(each.of, File) for each in columns):
        return Table.made_from(value.uses)
    return Table.made_from(guess([value], "its query builds a table out of other values").uses)


def stacked(tables: Sequence[Table]) -> Table:
    """Appended. A column that one of them lacks is null in its rows."""
    if len(tables) == 1:
        return tables[0]
    columns: dict[str, Value] = {}
    for name in dict.fromkeys(name for each in tables for name in each.columns):
        found = [it for each in tables if (it := each.find(name, optional=True))]
        is_one = all(each is found[0] for each in found)
        columns[name] = found[0] if is_one else Data(uses_of(found), logic=logic(Items(found)))
    rest = tuple(dict.fromkeys(rest for each in tables for rest in each.rest))
    return Table(columns, rest, union(*(each.rows for each in tables)), is_stacked=True)


def text_of(value: Value | None) -> str:
    if isinstance(value, Known) and isinstance(value.value, str):
        return value.value
    raise Dynamic


def template_of(value: Value) -> str:
    """A text with a `HOLE` for each part that is not known."""
    if isinstance(value, Known) and isinstance(value.value, str):
        return value.value
    return value.text if isinstance(value, Data) else HOLE


def items_of(value: Value) -> Sequence[Value]:
    if isinstance(value, Items):
        return value.items
    raise Dynamic


def names_of(value: Value) -> list[str]:
    """One name, or a list of them."""
    return [text_of(each) for each in (value.items if isinstance(value, Items) else [value])]


def setting(options: Value, name: str) -> Value | None:
    found = options.columns.get(name) if isinstance(options, Table) else None
    return None if found == NULL else found


NULL = Known(None)
