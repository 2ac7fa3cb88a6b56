"""The join keys from written rows to their input rows, and the joins that cannot match."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

from msgspec.structs import replace

from catalog.sql.relation import Column, Derivation, Input, Relation, Reveals
from ingest_jobs.contracts import casts
from ingest_jobs.contracts.frames import Frame
from ingest_jobs.contracts.masking import Origin, origin_of
from ingest_jobs.entries import RowMapping, TableInput

_PLAIN_EQUALITY = re.compile(r"[\w.`]+ = [\w.`]+")


def tied(
    seen: TableInput, rows: Frame, mapping: RowMapping, changed: Collection[str]
) -> TableInput:
    """An input as `lineage trace` needs it. `changed` are the columns that this run masked."""
    copies = {
        name: inputs[0]
        for name in rows.visible
        if name not in changed and not casts.is_nested(rows.type_of(name))
        if len(inputs := rows.inputs_of(name)) == 1 and inputs[0].derivation is Derivation.COPIED
    }
    keys = {name: each.column for name, each in copies.items() if each.table == seen.node}
    if seen.role == "source":
        return replace(seen, rows=mapping, keys=keys if mapping != "unknown" else {})
    joined = {
        name: own.column
        for pair in _joined(rows)
        for own, other in (pair, pair[::-1])
        for name, each in copies.items()
        if own.table == seen.node and origin_of(each) == origin_of(other)
    }
    return replace(seen, rows=mapping, keys=(joined or keys) if mapping != "unknown" else {})


def untied(seen: TableInput) -> TableInput:
    """An input of which any row may have had a part in any written row."""
    return replace(seen, rows="aggregated", keys={})


def column_lineage(rows: Frame, masked: Collection[str]) -> Relation | None:
    """Where the written columns came from, unless that is a guess. This run `masked` some."""

    def inputs(name: str) -> tuple[Input, ...]:
        hidden = (e.through(Derivation.COMPUTED, name, Reveals.HASH) for e in rows.inputs_of(name))
        return tuple(hidden) if name in masked else rows.inputs_of(name)

    columns = tuple(Column(name, inputs(name), name) for name in rows.visible)
    return None if rows.doubt else Relation(columns, (), rows.lineage.conditions)


def mismatched_joins(rows: Frame, masked: Mapping[Origin, str]) -> Iterator[str]:
    """The joins of a masked column with a plain one, which succeed and match nothing."""
    for pair in _joined(rows):
        hows = [masked.get(origin_of(each), "plain") for each in pair]
        if hows[0] != hows[1]:
            a, b = (
                f"{each.table.removeprefix('dataset:')}.{each.column} ({how})"
                for each, how in zip(pair, hows, strict=True)
            )
            yield f"{a} is joined to {b}. They are not masked alike, so no row will match."


def _joined(rows: Frame) -> list[tuple[Input, Input]]:
    clauses = defaultdict(list)
    for each in rows.lineage.conditions:
        if each.derivation is Derivation.JOINS and _PLAIN_EQUALITY.fullmatch(each.expression or ""):
            clauses[each.expression].append(each)
    return [(pair[0], pair[1]) for pair in clauses.values() if len(pair) == 2]
