"""Rows made ready for dlt: named without collisions, typed, and given their identity."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from functools import lru_cache
from hashlib import blake2b
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from catalog.model.errors import LimitExceeded
from ingest_jobs.causes import excerpt
from ingest_jobs.exports import values
from ingest_jobs.exports.archive import Member
from ingest_jobs.exports.connector import (
    HASH,
    ID,
    KEY,
    MEMBER,
    PARENT_ID,
    VARIANT,
    JsonRows,
    TableSpec,
    TextRows,
)
from ingest_jobs.names import distinct, snake_case

MAX_COLUMNS = 1000
MAX_DEPTH = 32


class Items:
    """Prepares the rows of one reading of an export."""

    def __init__(self) -> None:
        self._rows = 0
        self._columns: dict[str, dict[str, pa.DataType]] = {}
        self._misfits: Counter[tuple[str, str]] = Counter()
        self._examples: dict[tuple[str, str], str] = {}

    @property
    def notes(self) -> list[str]:
        return [
            f"{table}.{column}: {count:,} of the values cannot be read as its type, such as "
            + self._examples[table, column]
            + f". They belong in {column}{VARIANT}text."
            for (table, column), count in self._misfits.items()
        ]

    def of_text(self, rows: TextRows, member: Member, number: int) -> pa.Table:
        spec, size = rows.table, rows.values.num_rows
        names = _column_names(tuple(rows.values.column_names))
        _require(spec, names, member)
        columns: dict[str, pa.Array] = {}
        for name, text in zip(names, rows.values.columns, strict=True):
            columns |= self._typed(spec, name, text.combine_chunks(), member)
        links = rows.links or {ID: self._next_ids(size)}
        ours = {name: pa.array(ids, pa.int64()) for name, ids in links.items()}
        if PARENT_ID not in links:
            ours |= _identity(spec, columns, size) | {MEMBER: pa.repeat(number, size)}
        return pa.table(self._with_earlier_columns(spec, columns, size) | ours)

    def of_json(self, rows: JsonRows, member: Member, number: int) -> list[dict[str, Any]]:
        spec, records = rows.table, []
        for record, id_ in zip(rows.records, self._next_ids(len(rows.records)), strict=True):
            row = _tidied(record if isinstance(record, dict) else {"value": record}, member, 0)
            _require(spec, row, member)
            for name, type_ in spec.types.items():
                if type_ == "timestamp" and isinstance(row.get(name), str):
                    row[name] = values.moment(row[name]) or row[name]
            key = {name: row[name] for name in spec.key if name in row}
            has_key = len(key) == len(spec.key) > 0 if spec.mutable else bool(key)
            ours = {ID: str(id_), MEMBER: number, KEY: _digest_of_json(key if has_key else row)}
            records.append(row | ours | ({HASH: _digest_of_json(row)} if spec.mutable else {}))
        return records

    def _next_ids(self, size: int) -> range:
        self._rows += size
        return range(self._rows - size, self._rows)

    def _typed(
        self, spec: TableSpec, name: str, text: pa.Array, member: Member
    ) -> dict[str, pa.Array]:
        if name not in spec.types:
            return {name: text}
        typed = values.typed(text, spec.types[name])
        has_text = pc.not_equal(pc.utf8_trim_whitespace(text), "")
        misfits = pc.if_else(pc.and_(typed.is_null(), has_text), text, None)
        if not (found := misfits.drop_null()):
            return {name: typed}
        self._misfits[spec.name, name] += len(found)
        self._examples.setdefault(
            (spec.name, name), excerpt(found[0].as_py()) + f" in {member.path}"
        )
        return {name: typed, f"{name}{VARIANT}text": misfits}

    def _with_earlier_columns(
        self, spec: TableSpec, columns: dict[str, pa.Array], size: int
    ) -> dict[str, pa.Array]:
        """dlt's discard rules fail on a batch that lacks a column which an earlier one had."""
        seen = self._columns.setdefault(spec.name, {})
        seen |= {name: column.type for name, column in columns.items()}
        if len(seen) > MAX_COLUMNS:
            raise LimitExceeded(f"{spec.name} would have more than {MAX_COLUMNS:,} columns.")
        return {name: columns.get(name, pa.nulls(size, type_)) for name, type_ in seen.items()}


@lru_cache(maxsize=1024)
def _column_names(labels: tuple[str, ...]) -> list[str]:
    """dlt would keep only one of two values whose names it normalises alike."""
    wanted = {position: snake_case(label) for position, label in enumerate(labels)}
    names = distinct(wanted, lambda at: (labels[at] != wanted[at], labels[at], at))
    return [names[position] for position in wanted]


def _require(spec: TableSpec, names: Iterable[str], member: Member) -> None:
    if missing := [name for name in spec.required if name not in names]:
        raise member.fault(f"This is not what its name says: it has no {' or '.join(missing)}.")


def _tidied(value: Any, member: Member, depth: int) -> Any:
    """Nulls go, since dlt's `discard_row` would drop a row for a new column that is null in it."""
    if depth > MAX_DEPTH:
        raise LimitExceeded(f"{member}: Is nested more than {MAX_DEPTH} levels deep.")
    if isinstance(value, dict):
        if len(value) > MAX_COLUMNS:
            raise LimitExceeded(f"{member}: An object has more than {MAX_COLUMNS:,} members.")
        named = zip(_column_names(tuple(value)), value.values(), strict=True)
        return {name: _tidied(each, member, depth + 1) for name, each in named if each is not None}
    if isinstance(value, list):
        return [_tidied(each, member, depth + 1) for each in value]
    too_long = isinstance(value, Decimal) or (isinstance(value, int) and abs(value) >= 2**63)
    return str(value) if too_long else value


# The digests are stored, and are compared with those of later exports: they must never change.


def _identity(spec: TableSpec, columns: Mapping[str, pa.Array], size: int) -> dict[str, pa.Array]:
    keyed = {n: c for n, c in columns.items() if n.partition(VARIANT)[0] in spec.key}
    keys = _digests(keyed or columns, size)
    if not spec.mutable:
        return {KEY: keys}
    contents = _digests(columns, size)
    # A row with an incomplete key must not overwrite another that has the same gap.
    for name in spec.key:
        keys = pc.if_else(columns[name].is_valid(), keys, contents) if name in columns else contents
    return {KEY: keys, HASH: contents}


def _digests(columns: Mapping[str, pa.Array], size: int) -> pa.Array:
    """Each row's digest, to which the order of columns and those that are null do not matter."""
    pairs: Sequence[pa.Array] = [
        pc.binary_join_element_wise(name, _as_text(columns[name]), "\x1f")
        for name in sorted(columns)
    ]
    rows = pc.binary_join_element_wise(pa.repeat("", size), *pairs, "\x1e", null_handling="skip")
    return pa.array(map(_digest, rows.cast(pa.binary()).to_pylist()), pa.string(), size=size)


def _as_text(column: pa.Array) -> pa.Array:
    """Numbers are spelled by their bits, which no release of Arrow will print differently."""
    if pa.types.is_timestamp(column.type) or pa.types.is_floating(column.type):
        column = column.view(pa.int64())
    return column.cast(pa.string())


def _digest_of_json(value: Any) -> str:
    return _digest(msgspec.json.encode(value, order="sorted"))


def _digest(data: bytes) -> str:
    return blake2b(data, digest_size=12).hexdigest()
