"""Append, merge and overwrite, as queries that every engine runs alike."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from sqlglot import exp

from catalog.model.errors import Refused
from ingest_jobs.contracts import casts
from ingest_jobs.contracts.engine import Engine, Schema
from ingest_jobs.contracts.expressions import (
    all_of,
    any_of,
    column,
    count_where,
    select,
    sql,
    table,
    union_all,
)
from ingest_jobs.contracts.frames import HIDDEN, Frame
from ingest_jobs.entries import Entry, Mode
from ingest_jobs.provenance import DEFAULT_NAMES
from ingest_jobs.sql import Table

MASKED = DEFAULT_NAMES["masked"]
_FOUND = f"{HIDDEN}found"


@dataclass(frozen=True)
class Target:
    """A table as a run finds it. `rows` is None if it has none that the run is to keep."""

    table: Table
    last: Entry | None = None
    rows: Frame | None = None
    masked: Mapping[str, str] = field(default_factory=dict)
    as_stored: bool = True  # whether `rows` are still what the table holds, in types and values


@dataclass(frozen=True)
class Write:
    """`result` is the whole table afterwards. With `in_place`, an engine may get there by removing
    the rows that share a `key` with one of `added`, and inserting those."""

    table: Table
    last: Entry | None
    mode: Mode
    added: Frame
    result: Frame
    in_place: bool = False
    key: Sequence[str] = ()
    details: Mapping[str, Any] = field(default_factory=dict)


class WritingEngine(Engine, Protocol):
    """An engine, with the steps that store a result."""

    def prepare(self, write: Write) -> dict[str, Any]:
        """Does the slow part of a write before it is visible. Returns state for the ledger."""

    def publish(self, write: Write) -> None:
        """Makes a prepared write part of the run's transaction."""


def aligned(
    frames: Sequence[Frame], last: Collection[str], declared: Collection[str] = ()
) -> list[Frame]:
    """The frames with the same columns and types. The columns of `last` go at the end.

    The first frame is the oldest. A `declared` column takes its type in the newest.
    """
    spellings = {name.lower(): name for frame in frames for name in frame.schema}
    newest = [name.lower() for name in frames[-1].schema]
    order = [name for name in spellings if name not in last]
    order += sorted(set(spellings) & set(last), key=lambda n: (n in newest and newest.index(n), n))
    schema: Schema = {}
    for name in order:
        types = [casts.portable(frame.type_of(name)) for frame in frames if frame.find(name)]
        schema[spellings[name]] = _lossless(frames, name, casts.common(set(types)))
        if name in declared and schema[spellings[name]] != types[-1]:
            was, now = (each.sql("duckdb") for each in (types[0], types[-1]))
            raise Refused(
                f"{spellings[name]} is {was} in the table, and the contract now makes it {now}, "
                "which may not hold its values. Rebuild the table with --full-refresh"
            )
    return [conformed(frame, schema) for frame in frames]


def _lossless(frames: Sequence[Frame], name: str, want: casts.Type) -> casts.Type:
    """Text, if a double would round one of the column's values, such as a long id."""
    rounds = want == casts.DOUBLE and any(f.find(name) and f.loses_digits(name) for f in frames)
    return casts.TEXT if rounds else want


def conformed(frame: Frame, schema: Schema) -> Frame:
    if list(frame.schema.items()) == list(schema.items()):
        return frame
    return frame.then(frame.select({name: frame.as_type(name, t) for name, t in schema.items()}))


def stacked(frames: Sequence[Frame]) -> Frame:
    """Frames that are aligned, as one."""
    return frames[0].then(union_all(f.select() for f in frames)) if frames[1:] else frames[0]


def replacing(target: Target, rows: Frame) -> Write:
    return Write(target.table, target.last, "overwrite", rows, rows)


def appending(target: Target, old: Frame, new: Frame) -> Write:
    """`old` is the target's rows, aligned with `new`."""
    in_place = target.as_stored and old is target.rows
    return Write(target.table, target.last, "append", new, stacked([old, new]), in_place)


def merging(
    target: Target,
    old: Frame,
    new: Frame,
    key: Sequence[str],
    kept: Iterable[str],
    ignored: Iterable[str],
) -> Write:
    """An update leaves the `kept` columns alone. A change in `ignored` alone is no update."""
    key = [new.spelled(name) for name in key]
    kept = {name.lower() for name in kept}
    unimportant = kept | {name.lower() for name in (*key, *ignored)}
    marked = old.then(old.select(old.replacing({_FOUND: exp.true()})))
    same_key = all_of(_same(name) for name in key)
    differs = any_of(exp.not_(_same(n)) for n in new.schema if n.lower() not in unimportant)
    values: dict[str, exp.Expr] = {
        name: sql("COALESCE(:old, :new)", old=column(name, "old"), new=column(name, "new"))
        if name.lower() in kept
        else column(name, "new")
        for name in new.schema
    }
    changes = new.then(
        select(values | {_FOUND: column(_FOUND, "old")}, new.name, "new")
        .join(table(marked.name, "old"), on=same_key, join_type="left")
        .where(exp.or_(column(_FOUND, "old").is_(exp.null()), differs)),
        keep=True,
    )
    total, updated = changes.measure(sql("COUNT(*)"), count_where(column(_FOUND)))
    added = changes.without([_FOUND])
    others = select({name: column(name, "old") for name in old.schema}, old.name, "old")
    untouched = old.then(others.join(table(added.name, "new"), on=same_key, join_type="anti"))
    in_place = target.as_stored and old is target.rows
    details = {"inserted": total - updated, "updated": updated}
    result = stacked([untouched, added])
    return Write(target.table, target.last, "merge", added, result, in_place, key, details)


def same_value(new: Frame, old: Frame, name: str) -> exp.Expr:
    """Whether the rows called `new` and `old` agree in a column, whatever its type in each."""
    type_ = casts.common({casts.portable(rows.type_of(name)) for rows in (new, old)})
    a, b = (
        casts.converted(column(rows.spelled(name), alias), rows.type_of(name), type_)
        for rows, alias in ((new, "new"), (old, "old"))
    )
    return sql(":a <=> :b", a=a, b=b)


def check_evolution(evolution: str, before: Schema, after: Schema) -> None:
    """Refuses the changes of a table's own columns that its policy does not allow."""
    old = {name.lower(): casts.portable(type_) for name, type_ in before.items()}
    new = {name.lower(): casts.portable(type_) for name, type_ in after.items()}
    changes = []
    if evolution == "strict":
        changes += [f"{name} is new" for name in new if name not in old]
        changes += [f"{name} is gone" for name in old if name not in new]
    for name in (name for name in new if name in old):
        both = casts.common({old[name], new[name]})
        widened = evolution == "compatible" and casts.holds(both, old[name])
        if evolution in ("strict", "append", "compatible") and both != old[name] and not widened:
            changes.append(f"{name} was {old[name].sql('duckdb')} and is {new[name].sql('duckdb')}")
    if changes:
        raise Refused(
            f"`evolution: {evolution}` does not allow these changes: {'; '.join(changes)}. "
            "Relax it, or rebuild the table with --full-refresh"
        )


def _same(name: str) -> exp.Expr:
    return sql(":old <=> :new", old=column(name, "old"), new=column(name, "new"))
