"""The rows at one point of the plan, and where each of their columns came from."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property
from typing import Any, Self

from sqlglot import exp

from catalog.model.errors import BadInput
from catalog.sql.relation import Column, Derivation, Input, Relation, merged
from catalog.sql.trace import trace_query
from ingest_jobs.contracts import casts
from ingest_jobs.contracts.dialects import without_qualify
from ingest_jobs.contracts.engine import Engine, Schema
from ingest_jobs.contracts.expressions import DIALECT, column, count_where, select, sql

# The plan's own columns. No step of a contract sees them, and each that keeps rows passes them on.
HIDDEN = "__lineage_"
SOURCE = f"{HIDDEN}source"  # the file that a row was read from
POSITION = f"{HIDDEN}position"  # its place among the rows of all files
LOADED_AT = f"{HIDDEN}loaded_at"  # an upstream table's stamps
LOADED_FROM = f"{HIDDEN}loaded_from"
ARRIVAL = (POSITION, LOADED_AT, LOADED_FROM)


def carried(name: str) -> str:
    """The hidden column that takes a column of `preserve_upstream` through the steps."""
    return f"{HIDDEN}carried_{name.lower()}"


def is_hidden(name: str) -> bool:
    return name.startswith(HIDDEN)


@dataclass(frozen=True)
class Frame:
    """A relation of an engine. Column names match in any letter case, as they do in SQL."""

    engine: Engine
    name: str
    schema: Schema
    lineage: Relation = field(default_factory=Relation)
    doubt: str | None = None  # why `lineage` is a guess, which errs towards too many inputs

    @property
    def visible(self) -> list[str]:
        return [name for name in self.schema if not is_hidden(name)]

    @property
    def hidden(self) -> list[str]:
        return [name for name in self.schema if is_hidden(name)]

    def find(self, name: str) -> str | None:
        """A column's name as it is spelled here."""
        return self._spellings.get(name.lower())

    def spelled(self, name: str) -> str:
        if found := self.find(name):
            return found
        near = get_close_matches(name, self.visible, 1)
        hint = f"Did you mean '{near[0]}'?" if near else f"There are: {', '.join(self.visible)}."
        raise BadInput(f"there is no column '{name}'. {hint}")

    def __getitem__(self, name: str) -> exp.Column:
        return column(self.spelled(name))

    def type_of(self, name: str) -> casts.Type:
        return self.schema[self.spelled(name)]

    def text(self, name: str) -> exp.Expr:
        return casts.as_text(self[name], self.type_of(name))

    def as_type(self, name: str, type_: casts.Type) -> exp.Expr:
        """NULL where the value is not of that type, or there is no such column."""
        if not self.find(name):
            return casts.null(type_)
        return casts.converted(self[name], self.type_of(name), type_)

    def inputs_of(self, name: str) -> tuple[Input, ...]:
        found = self.lineage.named(name)
        return merged(found).inputs if found else ()

    def is_copy(self, name: str) -> bool:
        return any(each.derivation is Derivation.COPIED for each in self.inputs_of(name))

    def columns(self, names: Iterable[str] | None = None) -> dict[str, exp.Expr]:
        return {self.spelled(n): self[n] for n in (self.schema if names is None else names)}

    def replacing(self, values: Mapping[str, exp.Expr]) -> dict[str, exp.Expr]:
        """Every column. Each of `values` takes the place of its namesake, or else goes last."""
        new = {name.lower(): (name, value) for name, value in values.items()}
        kept = [new.pop(name.lower(), (name, column(name))) for name in self.schema]
        return dict([*kept, *new.values()])

    def select(self, values: Mapping[str, exp.Expr] | None = None) -> exp.Select:
        return select(self.columns() if values is None else values, self.name)

    def then(self, query: exp.Query, *, keep: bool = False) -> Self:
        """The result of a query whose columns mean what their namesakes here do."""
        name, schema = self.engine.define(query, keep=keep)
        return replace(self, name=name, schema=schema)

    def derive(self, query: exp.Query, others: Iterable["Frame"] = (), keep: bool = False) -> Self:
        """The result of a query that may compute, rename or mix columns of this and `others`."""
        result = self.then(query, keep=keep)
        read: dict[str, Frame] = {self.name: self, **{frame.name: frame for frame in others}}
        lineages = {name: frame._whole_lineage() for name, frame in read.items()}
        traced = trace_query(without_qualify(query).sql(DIALECT), DIALECT, lineages)
        found = traced.relation.columns
        if traced.opaque or traced.relation.rest or len(found) != len(result.schema):
            found = tuple(_untraced(name, read.values()) for name in result.schema)
            result = replace(result, doubt=traced.opaque or "its columns cannot be listed")
        named = (
            each._replace(name=n, formula=n) for each, n in zip(found, result.schema, strict=True)
        )
        return replace(result, lineage=Relation(tuple(named), (), traced.relation.conditions))

    def set(self, values: Mapping[str, exp.Expr], others: Iterable["Frame"] = ()) -> Self:
        return self.derive(self.select(self.replacing(values)), others)

    def where(self, condition: exp.Expr) -> Self:
        return self.then(self.select().where(condition))

    def loses_digits(self, name: str) -> bool:
        """Whether a double would round one of a column's numbers, such as a long id."""
        have = casts.portable(self.type_of(name))
        changed = exp.not_(casts.survives(self[name], have, casts.DOUBLE))
        return have != casts.DOUBLE and bool(self.measure(count_where(changed))[0])

    def only(self, names: Iterable[str]) -> Self:
        kept = self.columns(names)
        if list(kept) == list(self.schema):
            return self
        gone = [name for name in self.schema if name not in kept]
        return replace(self.then(self.select(kept)), lineage=self.lineage.without(gone))

    def without(self, names: Iterable[str]) -> Self:
        gone = {name.lower() for name in names}
        return self.only(name for name in self.schema if name.lower() not in gone)

    def measure(self, *aggregates: exp.Expr) -> tuple[Any, ...]:
        values = {f"m{number}": each for number, each in enumerate(aggregates)}
        return self.engine.fetch(self.select(values))[0]

    def compute(self) -> None:
        """Forces the evaluation of every value, which engines otherwise do lazily."""
        self.measure(*(sql("MAX(LENGTH(:x))", x=self.text(name)) for name in self.schema))

    def count(self) -> int:
        return int(self.measure(sql("COUNT(*)"))[0])

    def _whole_lineage(self) -> Relation:
        """A column that the plan itself added, such as a row number, comes from no input."""
        columns = (Column(name, self.inputs_of(name), name) for name in self.schema)
        return Relation(tuple(columns), (), self.lineage.conditions)

    @cached_property
    def _spellings(self) -> dict[str, str]:
        return {name.lower(): name for name in self.schema}


def _untraced(name: str, frames: Iterable[Frame]) -> Column:
    """For SQL that cannot be traced: a column is its namesake, or else may hold anything read."""
    frames = list(frames)
    inputs = [each for frame in frames for each in frame.inputs_of(name)] or [
        each for frame in frames for other in frame.visible for each in frame.inputs_of(other)
    ]
    return Column(name, tuple(each.through(Derivation.COMPUTED, name) for each in inputs), name)
