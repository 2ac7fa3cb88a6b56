"""From dlt's scratch tables into the warehouse, without the rows that are already there.

A row's `_dlt_id` is the digest of its key and its number among the export's rows with that key.
So two identical plays in one export are two rows, and the same two in the next export are none.
A child's id is its parent's and its position, and it shares its root row's fate.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pyarrow as pa
from duckdb import DuckDBPyConnection

from catalog.model.errors import Refused
from ingest_jobs.entries import Counts, Mode
from ingest_jobs.exports.connector import HASH, ID, KEY, LIST_INDEX, MEMBER, PARENT_ID, VARIANT
from ingest_jobs.exports.scratch import ScratchTable, own_columns, parent_of, root_of
from ingest_jobs.provenance import Stamp
from ingest_jobs.sql import Table, columns_of, count_rows, literal, quote

_SOURCES = "export_sources"


@dataclass
class Written:
    """What became of the rows for one table."""

    table: Table
    mode: Mode = "append"
    read: int = 0
    new: int = 0
    updated: int = 0
    known: int = 0
    discarded_values: dict[str, int] = field(default_factory=dict)  # by column, in rows kept

    @property
    def discarded_rows(self) -> int:
        return self.read - self.new - self.updated - self.known

    @property
    def counts(self) -> Counts:
        by_rule = {"schema_evolution": self.discarded_rows} if self.discarded_rows else {}
        return Counts(
            read=self.read,
            written=self.new + self.updated,
            filtered=self.discarded_rows,
            deduplicated=self.known,
            by_rule=by_rule,
        )


@dataclass(frozen=True)
class Publisher:
    db: DuckDBPyConnection
    schema: str
    stamp: Stamp
    offered: Mapping[str, ScratchTable]  # what dlt gives when no rule discards anything
    kept: Mapping[str, ScratchTable]
    existing: Sequence[str]  # the tables that earlier runs wrote
    replace: bool

    def publish(self, sources: Sequence[str]) -> list[Written]:
        """`sources` is the source column's value for each member of the export, by its number."""
        self.db.register(_SOURCES, pa.table({"member": range(len(sources)), "source": sources}))
        tables = sorted({*self.offered, *self.existing})  # a parent sorts before its children
        touched = [name for name in tables if root_of(name) in self.offered]
        outcomes = [self._publish(name) for name in touched]
        return [each for each in outcomes if each.read or each.mode != "append"]

    def _publish(self, name: str) -> Written:
        written = Written(Table(self.schema, name))
        if name in self.offered:
            written.read = count_rows(self.db, self.offered[name].sql)
        if name not in self.existing and columns_of(self.db, written.table):
            raise Refused(f"{written.table} exists, and was not loaded from an export.")
        is_linked = self._is_linked(name)
        if is_linked:
            self._shape(written.table, self.kept[name])
            self._decide(written)
            written.discarded_values = self._discarded_values(name)
        if name in self.existing:
            self._remove_outdated(written)
        if is_linked:
            self._insert(written)
        return written

    def _is_linked(self, name: str) -> bool:
        parent = parent_of(name, self.offered)
        return name in self.kept and (parent is None or self._is_linked(parent))

    def _shape(self, table: Table, scratch: ScratchTable) -> None:
        """Creates the table, or adds the columns that it lacks."""
        arriving, present = scratch.columns(self.db), columns_of(self.db, table)
        ours = {ID: "VARCHAR", PARENT_ID: "VARCHAR", LIST_INDEX: "BIGINT", HASH: "VARCHAR"}
        wanted = own_columns(arriving) | {name: ours[name] for name in ours if name in arriving}
        wanted |= dict.fromkeys(self.stamp.names.values(), "VARCHAR")
        if not present:
            columns = ", ".join(f"{quote(name)} {type_}" for name, type_ in wanted.items())
            self.db.execute(f"CREATE TABLE {table.sql} ({columns})")
            return
        for name, type_ in wanted.items():
            if name not in present:
                self.db.execute(f"ALTER TABLE {table.sql} ADD COLUMN {quote(name)} {type_}")
            elif present[name] != type_:
                raise Refused(f"{table}.{name} is {present[name]}, but the export has {type_}.")

    def _decide(self, written: Written) -> None:
        """Gives each scratch row its id and its status: `new`, `updated` or `known`."""
        name = written.table.name
        parent = parent_of(name, self.offered)
        query = self._child_fates(name, parent) if parent else self._root_fates(written.table)
        self.db.execute(f"CREATE TEMP TABLE {_fates(name)} AS {query}")
        fates = dict(
            self.db.execute(f"SELECT fate, count(*) FROM {_fates(name)} GROUP BY ALL").fetchall()
        )
        written.new, written.updated, written.known = (
            fates.get(fate, 0) for fate in ("new", "updated", "known")
        )

    def _root_fates(self, table: Table) -> str:
        scratch = self.kept[table.name]
        is_mutable = HASH in scratch.columns(self.db)
        changed = f"old.{HASH} IS DISTINCT FROM arriving.hash" if is_mutable else "false"
        first_stamps = "".join(f", old.{quote(column)}" for column in self.stamp.kept_on_merge)
        return f"""
            SELECT row, id, member {first_stamps if is_mutable else ""},
                   CASE WHEN old.{ID} IS NULL THEN 'new'
                        WHEN {changed} THEN 'updated' ELSE 'known' END AS fate
            FROM (
                SELECT {ID} AS row, {MEMBER} AS member, {HASH if is_mutable else "NULL"} AS hash,
                       {KEY} || '-' || row_number() OVER (
                           PARTITION BY {KEY} ORDER BY {ID}::BIGINT) AS id
                FROM {scratch.sql}
            ) AS arriving
            LEFT JOIN (FROM {table.sql} WHERE NOT {self.replace}) AS old ON old.{ID} = arriving.id
        """

    def _child_fates(self, name: str, parent: str) -> str:
        return f"""
            SELECT child.{ID} AS row, parent.id || '.' || child.{LIST_INDEX} AS id,
                   parent.* EXCLUDE (row, id)
            FROM {self.kept[name].sql} AS child
            JOIN {_fates(parent)} AS parent ON parent.row = child.{PARENT_ID}
        """

    def _discarded_values(self, name: str) -> dict[str, int]:
        offered, kept = self.offered[name], self.kept[name].columns(self.db)
        gone = [column for column in own_columns(offered.columns(self.db)) if column not in kept]
        if not gone:
            return {}
        [counts] = self.db.execute(
            f"SELECT {', '.join(f'count({quote(column)})' for column in gone)} "
            f"FROM {offered.sql} WHERE {ID} IN (SELECT row FROM {_fates(name)})"
        ).fetchall()
        return {
            column.partition(VARIANT)[0]: count
            for column, count in zip(gone, counts, strict=True)
            if count
        }

    def _remove_outdated(self, written: Written) -> None:
        root = root_of(written.table.name)
        if self.replace:
            self.db.execute(f"DELETE FROM {written.table.sql}")
            written.mode = "overwrite"
        elif root in self.kept and count_rows(self.db, updated := _updated(root)):
            [(removed,)] = self.db.execute(
                f"DELETE FROM {written.table.sql} "
                f"WHERE split_part({ID}, '.', 1) IN (SELECT id FROM {updated})"
            ).fetchall()
            written.mode = "merge" if removed else "append"

    def _insert(self, written: Written) -> None:
        name = written.table.name
        arriving = self.kept[name].columns(self.db)
        copied = [
            *own_columns(arriving),
            *(each for each in (LIST_INDEX, HASH) if each in arriving),
        ]
        values = [f"scratch.{quote(column)}" for column in copied] + [f"fate.id AS {ID}"]
        if PARENT_ID in arriving:
            values.append(rf"regexp_replace(fate.id, '\.\d+$', '') AS {PARENT_ID}")
        first_stamps = self.db.table(_fates(name)).columns
        for column, value in self.stamp.values().items():
            stamped = "sources.source" if value is None else literal(value)
            if column in first_stamps:
                stamped = f"coalesce(fate.{quote(column)}, {stamped})"
            values.append(f"{stamped} AS {quote(column)}")
        self.db.execute(f"""
            INSERT INTO {written.table.sql} BY NAME
            SELECT {", ".join(values)}
            FROM {self.kept[name].sql} AS scratch
            JOIN {_fates(name)} AS fate ON fate.row = scratch.{ID}
            JOIN {_SOURCES} AS sources ON sources.member = fate.member
            WHERE fate.fate <> 'known'
        """)


def _fates(name: str) -> str:
    return quote(f"fates_{name}")


def _updated(root: str) -> str:
    return f"{_fates(root)} WHERE fate = 'updated'"
