"""What is known of a table part-way through a query or a contract: where each column came from.

The columns of an upstream table are often unknown, so a relation is the columns that it names,
and a `rest` that stands for all those that it does not.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property, lru_cache
from typing import NamedTuple

from catalog.model.ids import fold

EVERY_COLUMN = "*"

_LONGEST_INLINED = 120


class Untraceable(Exception):
    """SQL or a step whose lineage cannot be derived. The message says why, and has no literal."""


class Derivation(StrEnum):
    """How an input column bears on an output."""

    COPIED = "copied"
    COMPUTED = "computed"
    AGGREGATED = "aggregated"
    FILTERS = "filters"
    JOINS = "joins"
    GROUPS = "groups"

    @property
    def gives_value(self) -> bool:
        """False if the input only decides which rows there are."""
        return self in _DISTANCE


class Reveals(StrEnum):
    """How much of an input's value can be read from the output, the most first."""

    VALUE = "value"
    TEST = "test"  # the outcome of a comparison, as in `CASE WHEN age < 18`
    HASH = "hash"
    NOTHING = "nothing"  # a count, or whether it is null


_DISTANCE = {Derivation.COPIED: 0, Derivation.COMPUTED: 1, Derivation.AGGREGATED: 2}
_CONCEALMENT = {reveals: rank for rank, reveals in enumerate(Reveals)}


class Input(NamedTuple):
    """A column of a table that is read, and how it is used.

    `column` is `EVERY_COLUMN` where all of a table's unknown columns are used, as by `HASH(*)`.
    A `candidate` is an input only if its table has a column of that name.
    """

    table: str
    column: str
    derivation: Derivation = Derivation.COPIED
    expression: str | None = None
    reveals: Reveals = Reveals.VALUE
    candidate: bool = False

    def through(
        self, derivation: Derivation, expression: str, reveals: Reveals = Reveals.VALUE
    ) -> "Input":
        """This input, once the column that it fed has been used in a further expression."""
        if not derivation.gives_value:
            reveals = Reveals.NOTHING
        elif self.derivation.gives_value:
            derivation = max(self.derivation, derivation, key=_DISTANCE.__getitem__)
            reveals = max(self.reveals, reveals, key=_CONCEALMENT.__getitem__)
        else:
            return self
        return Input(self.table, self.column, derivation, expression, reveals, self.candidate)


class Column(NamedTuple):
    """An output column. One with no inputs is a constant, or counts rows."""

    name: str
    inputs: tuple[Input, ...]
    formula: str  # in terms of the tables that are read, as far as that stays readable
    compound: bool = False  # the formula needs brackets when it is an operand
    typed: bool = False  # known not to be text, so there is nothing left to parse

    @property
    def short_formula(self) -> str:
        """Writing in every long formula would multiply it along a chain of steps."""
        return self.formula if len(self.formula) <= _LONGEST_INLINED else self.name

    def used(self, derivation: Derivation, expression: str) -> list[Input]:
        return [each.through(derivation, expression) for each in self.inputs]

    def as_candidate(self) -> "Column":
        return self._replace(inputs=tuple(each._replace(candidate=True) for each in self.inputs))


class Rest(NamedTuple):
    """Columns with unknown names: each is `table`'s own of that name, or is made from `inputs`."""

    table: str | None
    without: frozenset[str] = frozenset()  # folded
    inputs: tuple[Input, ...] = ()

    def column(self, name: str) -> Column:
        return Column(name, self.inputs if self.table is None else (Input(self.table, name),), name)


@dataclass(frozen=True)
class Relation:
    """`conditions` are the inputs that decide which rows there are, and so bear on every column."""

    columns: tuple[Column, ...] = ()
    rest: tuple[Rest, ...] = ()
    conditions: tuple[Input, ...] = ()

    @classmethod
    def of_table(cls, table: str, names: Iterable[str] = (), *, complete: bool) -> "Relation":
        """A table as it is read. Unless `complete`, it may have columns besides those named."""
        rest = Rest(table)
        return cls(tuple(map(rest.column, names)), () if complete else (rest,))

    @classmethod
    def of_constants(cls, names: Iterable[str]) -> "Relation":
        return cls(tuple(Column(name, (), name) for name in names))

    def named(self, name: str) -> list[Column]:
        """The columns that are known to have this name."""
        return self._by_name.get(fold(name), [])

    def unnamed(self, name: str) -> list[Column]:
        """What a column of this name would be, if it is among the rest."""
        return [rest.column(name) for rest in self.rest if fold(name) not in rest.without]

    def find(self, name: str) -> Column | None:
        if known := self.named(name):
            return merged(known)
        return one_of(self.unnamed(name))

    def find_optional(self, name: str) -> Column | None:
        """As `find`, for a name that may be used whether or not the table has it."""
        if known := self.named(name):
            return merged(known)
        return _candidate(self.rest, name)

    def everything(self) -> list[Column]:
        """All columns, with one standing for each rest."""
        return [*self.columns, *(rest.column(EVERY_COLUMN) for rest in self.rest)]

    def without(self, names: Iterable[str]) -> "Relation":
        gone = frozenset(map(fold, names))
        return Relation(
            tuple(column for column in self.columns if fold(column.name) not in gone),
            tuple(rest._replace(without=rest.without | gone) for rest in self.rest),
            self.conditions,
        )

    def with_columns(self, columns: Iterable[Column]) -> "Relation":
        """Each takes the place of the column that has its name, or else goes last."""
        new = {fold(column.name): column for column in columns}
        kept = [new.get(fold(column.name), column) for column in self.columns]
        added = [column for name, column in new.items() if name not in self._by_name]
        return replace(self, columns=(*kept, *added))

    def renamed(self, names: Sequence[str]) -> "Relation":
        """With these names for its first columns."""
        if not names:
            return self
        if self.rest:
            raise Untraceable("it renames by position the columns of a table that it does not list")
        first = (each._replace(name=name) for each, name in zip(self.columns, names, strict=False))
        return replace(self, columns=(*first, *self.columns[len(names) :]))

    def where(self, conditions: Iterable[Input]) -> "Relation":
        return replace(self, conditions=tuple(dict.fromkeys((*self.conditions, *conditions))))

    @cached_property
    def _by_name(self) -> dict[str, list[Column]]:
        by_name: dict[str, list[Column]] = {}
        for column in self.columns:
            by_name.setdefault(fold(column.name), []).append(column)
        return by_name


def merged(columns: list[Column]) -> Column:
    """One column that takes its values from all of these, as a union's does."""
    first = columns[0]
    if len(columns) == 1:
        return first
    alike = all(column.formula == first.formula for column in columns)
    return Column(
        first.name,
        distinct(each for column in columns for each in column.inputs),
        first.formula if alike else first.name,
        compound=alike and first.compound,
        typed=all(column.typed for column in columns),
    )


def one_of(columns: list[Column]) -> Column | None:
    """The column that is one of these, where only the tables' schemas could say which."""
    if len(columns) < 2:
        return columns[0] if columns else None
    return merged(columns).as_candidate()


def distinct(inputs: Iterable[Input]) -> tuple[Input, ...]:
    """Each input column once, by the use that reveals the most of it."""
    best: dict[tuple[str, str], Input] = {}
    for each in inputs:
        key = each.table, fold(each.column)
        if (other := best.get(key)) is not None:
            candidate = each.candidate and other.candidate
            each = min(other, each, key=_remoteness)._replace(candidate=candidate)
        best[key] = each
    return tuple(best.values())


@lru_cache(maxsize=8192)  # most columns of most contracts take this way
def _candidate(rest: tuple[Rest, ...], name: str) -> Column | None:
    column = one_of(Relation(rest=rest).unnamed(name))
    return column and column.as_candidate()


def _remoteness(each: Input) -> tuple[int, int]:
    return _CONCEALMENT[each.reveals], _DISTANCE.get(each.derivation, len(_DISTANCE))
