"""What is known of a table part-way through a query or a contract: where each column came from.

The columns of an upstream table are often unknown, so a relation is the columns that it names,
and a `rest` that stands for all those that it does not.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property, lru_cache
from hashlib import blake2b
from typing import NamedTuple

from catalog.model.ids import fold

EVERY_COLUMN = "*"

_LONGEST_INLINED = 120
_NAME = re.compile(r"[^\W\d][\w.]*")


class Untraceable(Exception):
    """SQL or a step whose lineage cannot be derived. The message says why, and has no literal."""


class MissingColumn(Untraceable):
    """An expression reads a column that its input certainly lacks."""

    def __init__(self, name: str) -> None:
        super().__init__(f"'{name}' is not a column of what it reads")
        self.name = name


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
    A `candidate` is an input only if its table has a column of that name. One with a `doubt` is
    a guess, unless the tables' declared columns settle it: they do for a candidate, and for an
    input that holds `unless` some table has some column.
    """

    table: str
    column: str
    derivation: Derivation = Derivation.COPIED
    expression: str | None = None
    reveals: Reveals = Reveals.VALUE
    candidate: bool = False
    doubt: str | None = None
    unless: tuple[str, str] | None = None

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
        return Input(self.table, self.column, derivation, expression, reveals, *self[5:])


class Column(NamedTuple):
    """An output column. One with no inputs is a constant, or counts rows."""

    name: str
    inputs: tuple[Input, ...]
    formula: str  # in terms of the tables that are read, as far as that stays readable
    compound: bool = False  # the formula needs brackets when it is an operand
    typed: bool = False  # known not to be text, so there is nothing left to parse
    logic: str = ""  # a fingerprint of all that gives its value; a stored column's folded name
    definitions: tuple[str, ...] = ()  # `name = formula`, for what `formula` only names
    fields: "Relation | None" = None  # of a struct or a whole row, or of an array's elements
    function: str = ""  # the table function that it is the one column of, and so answers to

    @property
    def short_formula(self) -> str:
        """Writing in every long formula would multiply it along a chain of steps."""
        return self.formula if len(self.formula) <= _LONGEST_INLINED else self.name

    def used(self, derivation: Derivation, expression: str) -> list[Input]:
        return [each.through(derivation, expression) for each in self.inputs]

    def as_candidate(self, doubt: str | None = None) -> "Column":
        inputs = (each._replace(candidate=True, doubt=each.doubt or doubt) for each in self.inputs)
        return self._replace(inputs=tuple(inputs))

    def doubted(self, doubt: str) -> "Column":
        """A guess that no table's declared columns can settle."""
        inputs = (each._replace(candidate=False, doubt=doubt) for each in self.inputs)
        return self._replace(inputs=tuple(inputs))

    def field(self, name: str) -> "Column | None":
        """One field, with the inputs that chose the struct. None if it cannot be told apart."""
        if self.fields is None or (found := self.fields.find(name)) is None:
            return None
        inputs = distinct([*found.inputs, *self.fields.conditions])
        return found._replace(inputs=inputs, logic=digest(self.logic, fold(name)))


class Rest(NamedTuple):
    """Columns with unknown names: each is `table`'s own of that name, or is made from `inputs`."""

    table: str | None
    without: frozenset[str] = frozenset()  # folded
    inputs: tuple[Input, ...] = ()
    logic: str = ""  # what the fingerprint of each starts with
    at: int = 0  # how many named columns come before them

    def column(self, name: str) -> Column:
        inputs = self.inputs if self.table is None else (Input(self.table, name),)
        which = " ".join([name, *sorted(self.without)]) if name == EVERY_COLUMN else fold(name)
        return Column(name, inputs, name, logic=self.logic + which)

    def excluding(self, names: Iterable[str]) -> "Rest":
        return self._replace(without=self.without.union(map(fold, names)))


@dataclass(frozen=True)
class Relation:
    """A table's columns with their lineage. `conditions` are the inputs that decide its rows."""

    columns: tuple[Column, ...] = ()
    rest: tuple[Rest, ...] = ()
    conditions: tuple[Input, ...] = ()
    row_logic: str = ""  # a fingerprint of all that decides the rows
    starred: tuple[str, ...] = ()  # the tables, with all columns known, that it selects by `*`

    @classmethod
    def of_table(cls, table: str, names: Iterable[str] = (), *, complete: bool) -> "Relation":
        """A table as it is read. Unless `complete`, it may have columns besides those named."""
        rest = Rest(table)
        columns = tuple(map(rest.column, names))
        if complete:
            return cls(columns, row_logic=fold(table), starred=(table,))
        return cls(columns, (rest,), row_logic=fold(table))

    @classmethod
    def of_constants(cls, names: Iterable[str]) -> "Relation":
        return cls(tuple(Column(name, (), name, logic=fold(name)) for name in names))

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
        if not gone:
            return self
        return replace(
            self,
            columns=tuple(column for column in self.columns if fold(column.name) not in gone),
            rest=tuple(rest.excluding(gone) for rest in self.rest),
        )

    def only(self, columns: Iterable[Column]) -> "Relation":
        """The same rows, with just these columns."""
        return Relation(tuple(columns), (), self.conditions, self.row_logic)

    def renaming(self, names: Mapping[str, str]) -> "Relation":
        """With each of these columns, where it stands, under its new name."""
        if not names:
            return self
        new = {fold(old): name for old, name in names.items()}
        unlisted = filter(None, (self.find(old) for old in names if not self.named(old)))
        columns = (
            c._replace(name=new.get(fold(c.name), c.name)) for c in (*self.columns, *unlisted)
        )
        rest = (each.excluding(names) for each in self.rest)
        return replace(self, columns=tuple(columns), rest=tuple(rest))

    def tagged(self, tag: str) -> "Relation":
        """With every column's fingerprint set apart by the tag."""
        return replace(
            self,
            columns=tuple(each._replace(logic=tag + each.logic) for each in self.columns),
            rest=tuple(each._replace(logic=tag + each.logic) for each in self.rest),
        )

    def with_columns(self, columns: Iterable[Column]) -> "Relation":
        """Each takes the place of the column that has its name, or else goes last."""
        if not (new := {fold(column.name): column for column in columns}):
            return self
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

    def where(self, conditions: Iterable[Input], *logic: str) -> "Relation":
        """With more inputs that decide its rows, and the fingerprints of how they do."""
        return replace(
            self,
            conditions=tuple(dict.fromkeys((*self.conditions, *conditions))),
            row_logic=digest(self.row_logic, *logic) if logic else self.row_logic,
        )

    def decided_by(self, columns: Iterable[Column]) -> "Relation":
        """With rows that change if the logic of these columns does."""
        return self.where((), *(each.logic for each in columns))

    @cached_property
    def _by_name(self) -> dict[str, list[Column]]:
        by_name: dict[str, list[Column]] = {}
        for column in self.columns:
            by_name.setdefault(fold(column.name), []).append(column)
        for column in self.columns:
            if column.function:
                by_name.setdefault(column.function, [column])
        return by_name


def merged(columns: list[Column]) -> Column:
    """One column that takes its values from all of these, as a union's does."""
    first = columns[0]
    if len(columns) == 1:
        return first
    alike = all(column.formula == first.formula for column in columns)
    formula = first.formula if alike else first.name
    return Column(
        first.name,
        distinct(each for column in columns for each in column.inputs),
        formula,
        compound=alike and first.compound,
        typed=all(column.typed for column in columns),
        logic=digest(*(column.logic for column in columns)),
        definitions=definitions(formula, [each._replace(name=first.name) for each in columns]),
    )


def computed(
    name: str,
    formula: str,
    columns: Sequence[Column],
    how: str = "",
    derivation: Derivation = Derivation.COMPUTED,
    reveals: Reveals = Reveals.VALUE,
) -> Column:
    """A column made from these. `how` is a fingerprint of the way that it is made."""
    inputs = (each.through(derivation, formula, reveals) for c in columns for each in c.inputs)
    logic = digest(how, *(each.logic for each in columns))
    shortened = definitions(formula, columns)
    return Column(name, distinct(inputs), formula, logic=logic, definitions=shortened)


def definitions(formula: str, columns: Iterable[Column]) -> tuple[str, ...]:
    """What must be said of the columns that a formula uses, for it to be seen whole."""
    found: dict[str, None] = {}
    for column in columns:
        is_a_name = _NAME.fullmatch(column.formula) or column.formula == column.name
        if not is_a_name and column.formula not in formula:
            found[f"{column.name} = {column.formula}"] = None
        found |= dict.fromkeys(column.definitions)
    return tuple(found)


def digest(*parts: str) -> str:
    """A short hash, the same in every process."""
    text = "\0".join(parts).encode(errors="surrogatepass")
    return blake2b(text, digest_size=8).hexdigest()


def one_of(columns: list[Column]) -> Column | None:
    """The column that is one of these, where only the tables' schemas could say which."""
    if len(columns) < 2:
        return columns[0] if columns else None
    doubt = f"the SQL does not say which table '{columns[0].name}' is a column of"
    return merged(columns).as_candidate(doubt)


def unless(likely: Column, competing: list[Column], doubt: str) -> Column:
    """`likely`, unless it turns out that a table has one of the competing columns."""
    others = [each._replace(candidate=True, doubt=doubt) for c in competing for each in c.inputs]
    hidden_by = (others[0].table, others[0].column) if len(others) == 1 else None
    own = (each._replace(doubt=doubt, unless=hidden_by) for each in likely.inputs)
    return likely._replace(inputs=distinct([*own, *others]))


def distinct(inputs: Iterable[Input]) -> tuple[Input, ...]:
    """Each input column once, by the use that reveals the most of it."""
    best: dict[tuple[str, str], Input] = {}
    for each in inputs:
        key = each.table, fold(each.column)
        if (other := best.get(key)) is not None:
            candidate = each.candidate and other.candidate
            doubt = other.doubt and each.doubt
            unless = each.unless if each.unless == other.unless else None
            each = min(other, each, key=_remoteness)
            each = each._replace(candidate=candidate, doubt=doubt, unless=unless)
        best[key] = each
    return tuple(best.values())


@lru_cache(maxsize=8192)  # most columns of most contracts take this way
def _candidate(rest: tuple[Rest, ...], name: str) -> Column | None:
    columns = Relation(rest=rest).unnamed(name)
    return merged(columns).as_candidate() if columns else None


def _remoteness(each: Input) -> tuple[int, int]:
    return _CONCEALMENT[each.reveals], _DISTANCE.get(each.derivation, len(_DISTANCE))
