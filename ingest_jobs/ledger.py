"""The ledger: tables in the warehouse itself, so that an entry commits with its rows."""

import uuid
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import msgspec
from duckdb import CatalogException, DuckDBPyConnection
from msgspec.structs import replace

from catalog.model.errors import IncompatibleFormat
from ingest_jobs.entries import Entry, FileInput, Input, TableInput, Verification
from ingest_jobs.sql import Table, columns_of, literal

FORMAT = 2
QUOTING_DETAILS = ("warnings", "dataset_rules")

_SCHEMA = """
CREATE SCHEMA _lineage;
CREATE TABLE _lineage.warehouse (format INTEGER NOT NULL, id VARCHAR NOT NULL);
-- One row for each table that a run wrote or tried to write.
CREATE TABLE _lineage.runs (
    sequence BIGINT NOT NULL, dataset VARCHAR NOT NULL, run_id VARCHAR NOT NULL,
    outcome VARCHAR NOT NULL, finished_at VARCHAR NOT NULL, entry JSON NOT NULL
);
-- The inputs, of which runs, that each table holds rows of now.
CREATE TABLE _lineage.contents (
    dataset VARCHAR NOT NULL, sequence BIGINT NOT NULL, node VARCHAR NOT NULL
);
CREATE TABLE _lineage.verifications (path VARCHAR NOT NULL, result JSON NOT NULL);
"""
# From format 1. A new ledger is made as that, and then migrated.
_MIGRATION = """
-- Files to remove from the home folder, as of an entry. With any of them the free blocks go too.
CREATE TABLE _lineage.erasures (path VARCHAR NOT NULL, sequence BIGINT NOT NULL, done BOOLEAN);
-- The id of the salt that the user says was used wherever none was recorded.
CREATE TABLE _lineage.adopted_salt (salt VARCHAR NOT NULL);
-- The entries whose messages may quote a value, as those of format 1 could.
CREATE TABLE _lineage.quoting AS SELECT sequence FROM _lineage.runs;
UPDATE _lineage.warehouse SET format = 2;
"""
_ENTRY = msgspec.json.Decoder(Entry)
REMOVED = "The message was removed, since it may have quoted a value."
_FIRST_PAGE = 4
_NO_ENTRY = 0  # the sequence of an erasure that no remaining entry need know of
_SUCCEEDED = "outcome = 'succeeded'"


class Ledger:
    """The ledger as one connection, and so one transaction, sees it.

    Values go into statements as constants: the first bound parameter makes DuckDB import every
    frame library that is installed, which costs more than a small load.
    """

    def __init__(self, db: DuckDBPyConnection) -> None:
        self._db = db

    def create(self) -> None:
        identity = f"INSERT INTO _lineage.warehouse VALUES (1, '{uuid.uuid4()}');"
        self._db.execute(f"BEGIN; {_SCHEMA} {identity} {_MIGRATION} COMMIT")

    def migrate(self) -> None:
        """Only a writer need do this: format 1 is read as it is."""
        if self._format() < FORMAT:
            self._db.execute(f"BEGIN; {_MIGRATION} COMMIT")

    def check_format(self, what: str) -> bool:
        """Whether there is a ledger. One from a newer release is refused."""
        try:
            found = self._format()
        except CatalogException:
            return False
        if found > FORMAT:
            raise IncompatibleFormat(what, found, FORMAT)
        return True

    def warehouse_id(self) -> str:
        return str(self._db.execute("SELECT id FROM _lineage.warehouse").fetchall()[0][0])

    def last_sequence(self) -> int:
        [(last,)] = self._db.execute("SELECT max(sequence) FROM _lineage.runs").fetchall()
        return int(last or 0)

    def latest(self, table: Table) -> Entry | None:
        """The last successful run of a table, unless the table has been dropped since."""
        found = self.last_success(table)
        return found if found and columns_of(self._db, table) else None

    def last_success(self, table: Table) -> Entry | None:
        return next(iter(self._entries(f"{_of(table)} AND {_SUCCEEDED}", "DESC LIMIT 1")), None)

    def history(self, table: Table) -> list[Entry]:
        """Every run of a table, failed ones too, oldest first."""
        return self._entries(_of(table))

    def successes(self) -> list[Entry]:
        return self._entries(_SUCCEEDED)

    def successes_of(
        self, table: Table, after: int = 0, until: int | None = None, *, reverse: bool = False
    ) -> Iterator[Entry]:
        """A table's good runs between two sequence numbers, read only as far as they are used."""
        where = f"{_of(table)} AND {_SUCCEEDED} AND sequence > {after:d}"
        where += "" if until is None else f" AND sequence <= {until:d}"
        order, onward = ("DESC", "<") if reverse else ("ASC", ">")
        rest, size = "", _FIRST_PAGE
        while True:
            page = self._entries(where + rest, f"{order} LIMIT {size}")
            yield from page
            if len(page) < size:
                return
            rest, size = f" AND sequence {onward} {page[-1].sequence}", size * 8

    def since_restart(self, table: Table, until: int | None = None) -> list[Entry]:
        """A table's good runs from the last one that started afresh, oldest first."""
        found = []
        for entry in self.successes_of(table, until=until, reverse=True):
            found.append(entry)
            if entry.starts_afresh:
                break
        return found[::-1]

    def with_ids(self, table: Table, run_ids: Iterable[str]) -> list[Entry]:
        listed = ", ".join(map(literal, ["", *run_ids]))
        named = f"{_of(table)} AND {_SUCCEEDED} AND run_id IN ({listed})"
        # Without the subquery, DuckDB reads every entry of the table before it tests the ids.
        return self._entries(f"sequence IN (SELECT sequence FROM _lineage.runs WHERE {named})")

    def as_seen(self, read: TableInput) -> Entry | None:
        """The run that had last written a table when another read it."""
        return next(iter(self._entries(f"sequence = {read.sequence or 0:d}")), None)

    def remaskings(self, read: TableInput) -> list[Entry]:
        """The runs that have hidden values of a table since another read it."""
        later = f"{_of(read.table)} AND sequence > {read.sequence or 0:d}"
        found = self._entries(f"{later} AND json_exists(entry, '$.state.remasked')")
        return [each for each in found if each.changed]

    def since(self, sequence: int) -> list[Entry]:
        return self._entries(f"sequence > {sequence:d}")

    def newest(self) -> list[Entry]:
        """Each table's last success and last failure, oldest first."""
        return self._entries(
            "sequence IN (SELECT max(sequence) FROM _lineage.runs GROUP BY dataset, outcome)"
        )

    def contents(self, table: Table | None = None) -> list[tuple[Entry, Input]]:
        """The inputs whose rows are in a table now (or in any), each with the run that read it."""
        held = f"_lineage.contents WHERE {_of(table) if table else 'true'}"
        live = set(self._db.execute(f"SELECT sequence, node FROM {held}").fetchall())
        return [
            (entry, each)
            for entry in self._entries(f"sequence IN (SELECT sequence FROM {held})")
            for each in entry.inputs
            if (entry.sequence, each.node) in live
        ]

    def live_files(self, table: Table) -> dict[str, FileInput]:
        """The files whose rows are in a table now, by hash."""
        contents = self.contents(table) if columns_of(self._db, table) else []
        return {each.sha256: each for _, each in contents if isinstance(each, FileInput)}

    def files(self) -> list[FileInput]:
        """Every file that was loaded: its copy if one is kept, or else where it last was."""
        files: dict[str, FileInput] = {}
        for file in (file for entry in self.successes() for file in entry.files):
            if not files.setdefault(file.sha256, file).staged:
                files[file.sha256] = file
        return list(files.values())

    def tables(self) -> dict[str, Table]:
        """The tables and views that exist, by the id of their Dataset."""
        rows = self._db.execute(
            "SELECT table_schema, table_name FROM information_schema.tables"
            " WHERE table_catalog = current_database() AND table_schema <> '_lineage' ORDER BY ALL"
        ).fetchall()
        return {table.id: table for table in (Table(*row) for row in rows)}

    def verifications(self) -> list[Verification]:
        """What is known of each copy of a file, as of the check that first found it so."""
        query = "SELECT result FROM _lineage.verifications ORDER BY path"
        rows = self._db.execute(query).fetchall()
        return [msgspec.json.decode(text, type=Verification) for (text,) in rows]

    def append(self, *entries: Entry) -> None:
        rows = ((e, e.table.id, e.run_id, e.outcome.value, e.finished_at) for e in entries)
        self._insert("runs", [(entry.sequence, *texts, _json(entry)) for entry, *texts in rows])

    def hold(self, table: Table, contents: Iterable[tuple[int, str]], *, only: bool) -> None:
        """Note that a table holds rows of these inputs, and with `only`, of no others."""
        if only:
            self._db.execute(f"DELETE FROM _lineage.contents WHERE {_of(table)}")
        self._insert("contents", [(table.id, *each) for each in sorted(set(contents))])

    def record_verifications(self, results: Iterable[Verification]) -> None:
        # An original may have had several contents.
        rows = {e.path if e.kept else f"{e.path} {e.sha256}": _json(e) for e in results}
        if rows:
            paths = ", ".join(map(literal, rows))
            self._db.execute(f"DELETE FROM _lineage.verifications WHERE path IN ({paths})")
            self._insert("verifications", rows.items())

    def erase(self, paths: Iterable[str], sequence: int) -> None:
        """Asks for files to be removed, and with or without any, for the free blocks to be."""
        self._insert("erasures", [(path, sequence, "false") for path in {"", *paths}])
        erased = "SELECT path FROM _lineage.erasures WHERE NOT done"
        self._db.execute(f"DELETE FROM _lineage.verifications WHERE path IN ({erased})")

    def prune(self, before: str, sequences: Iterable[int], paths: Iterable[str]) -> None:
        """Removes entries, and asks for the files to be removed that no other names."""
        listed = literal(msgspec.json.encode(list(sequences)).decode())
        for table in ("runs", "quoting"):
            gone = f"SELECT unnest({listed}::JSON::BIGINT[])"
            self._db.execute(f"DELETE FROM _lineage.{table} WHERE sequence IN ({gone})")
        self._db.execute("CREATE TABLE IF NOT EXISTS _lineage.cuts (before VARCHAR NOT NULL)")
        self._insert("cuts", [(before,)])
        self.erase(paths, _NO_ENTRY)

    def pruned_before(self) -> str | None:
        exists = "FROM duckdb_tables() WHERE schema_name = '_lineage' AND table_name = 'cuts'"
        if not self._db.execute(exists).fetchall():
            return None
        return str(self._db.execute("SELECT max(before) FROM _lineage.cuts").fetchall()[0][0])

    def due_erasures(self) -> list[str]:
        """The empty path stands for the free blocks."""
        query = "SELECT path FROM _lineage.erasures WHERE NOT done"
        return [path for (path,) in self._since_format_2(query)]

    def finish_erasures(self) -> None:
        self._db.execute(f"DELETE FROM _lineage.erasures WHERE sequence = {_NO_ENTRY}")
        self._db.execute("UPDATE _lineage.erasures SET done = true")

    def forget_watermarks(self, table: Table, fields: Iterable[str]) -> None:
        """A watermark is a value of its field, which may have been masked since."""
        named = ", ".join(map(literal, ["", *fields]))
        patch = literal('{"state": {"watermark": null}}')
        self._db.execute(
            f"UPDATE _lineage.runs SET entry = json_merge_patch(entry, {patch})"
            f" WHERE {_of(table)} AND (entry ->> '$.state.watermark.field') IN ({named})"
        )

    def quoting(self) -> list[Entry]:
        """The entries of format 1, whose messages may quote a value."""
        listed = "sequence IN (FROM _lineage.quoting)"
        return self._entries(listed if self._format() > 1 else "true")

    def remove_messages(self, entry: Entry) -> None:
        self._db.execute(
            f"UPDATE _lineage.runs SET entry = {literal(_json(without_messages(entry)))}"
            f" WHERE sequence = {entry.sequence:d}"
        )

    def adopted_salt(self) -> str | None:
        found = self._since_format_2("FROM _lineage.adopted_salt")
        return found[0][0] if found else None

    def adopt_salt(self, salt_id: str) -> None:
        self._db.execute("DELETE FROM _lineage.adopted_salt")
        self._insert("adopted_salt", [(salt_id,)])

    def _format(self) -> int:
        return int(self._db.execute("SELECT format FROM _lineage.warehouse").fetchall()[0][0])

    def _since_format_2(self, query: str) -> list[tuple[Any, ...]]:
        return self._db.execute(query).fetchall() if self._format() > 1 else []

    @cached_property
    def _erased(self) -> dict[str | None, int]:
        query = "SELECT path, max(sequence) FROM _lineage.erasures GROUP BY path"
        return dict(self._since_format_2(query))

    def _without_erased(self, entry: Entry) -> Entry:
        gone = {
            file: replace(file, staged=None)
            for file in entry.files
            if entry.sequence <= self._erased.get(file.staged, 0)
        }
        inputs = (gone.get(e, e) if isinstance(e, FileInput) else e for e in entry.inputs)
        return replace(entry, inputs=tuple(inputs)) if gone else entry

    def _entries(self, where: str, order: str = "") -> list[Entry]:
        query = f"SELECT entry FROM _lineage.runs WHERE {where} ORDER BY sequence {order}"
        rows = self._db.execute(query).fetchall()
        return [self._without_erased(_ENTRY.decode(text)) for (text,) in rows]

    def _insert(self, table: str, rows: Iterable[tuple[str | int, ...]]) -> None:
        values = ", ".join(f"({', '.join(literal(str(value)) for value in row)})" for row in rows)
        if values:
            self._db.execute(f"INSERT INTO _lineage.{table} VALUES {values}")


def _of(table: Table) -> str:
    return f"dataset = {literal(table.id)}"


def _json(record: msgspec.Struct) -> str:
    return msgspec.json.encode(record).decode()


def without_messages(entry: Entry) -> Entry:
    """Without all that format 1 could copy out of a row."""
    details = {k: v for k, v in entry.details.items() if k not in QUOTING_DETAILS}
    return replace(entry, error=entry.error and REMOVED, details=details)
