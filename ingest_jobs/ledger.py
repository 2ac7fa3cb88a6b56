"""The ledger: tables in the warehouse itself, so that an entry commits with its rows."""

import uuid
from collections.abc import Iterable

import msgspec
from duckdb import CatalogException, DuckDBPyConnection

from catalog.model.errors import IncompatibleFormat
from ingest_jobs.entries import Entry, FileInput, Input, Verification
from ingest_jobs.sql import Table, columns_of, literal

FORMAT = 1

_SCHEMA = """
CREATE SCHEMA _lineage;
CREATE TABLE _lineage.warehouse (format INTEGER NOT NULL, id VARCHAR NOT NULL);
-- One row for each table that a run wrote or tried to write. Never updated.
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
_ENTRY = msgspec.json.Decoder(Entry)
_SUCCEEDED = "outcome = 'succeeded'"


class Ledger:
    """The ledger as one connection, and so one transaction, sees it.

    Values go into statements as constants: the first bound parameter makes DuckDB import every
    frame library that is installed, which costs more than a small load.
    """

    def __init__(self, db: DuckDBPyConnection) -> None:
        self._db = db

    def create(self) -> None:
        identity = f"INSERT INTO _lineage.warehouse VALUES ({FORMAT}, '{uuid.uuid4()}')"
        self._db.execute(f"BEGIN; {_SCHEMA} {identity}; COMMIT")

    def check_format(self, what: str) -> bool:
        """Whether there is a ledger. One from a newer release is refused."""
        try:
            [(found,)] = self._db.execute("SELECT format FROM _lineage.warehouse").fetchall()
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
        found = self._entries(f"{_of(table)} AND {_SUCCEEDED}", "DESC LIMIT 1")
        return found[0] if found and columns_of(self._db, table) else None

    def history(self, table: Table) -> list[Entry]:
        """Every run of a table, failed ones too, oldest first."""
        return self._entries(_of(table))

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

    def staged_files(self) -> list[FileInput]:
        """Every file that any run has loaded, as it was first seen."""
        files: dict[str, FileInput] = {}
        for entry in self._entries(_SUCCEEDED):
            for file in entry.files:
                files.setdefault(file.sha256, file)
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

    def append(self, entry: Entry) -> None:
        texts = (entry.table.id, entry.run_id, entry.outcome.value, entry.finished_at, _json(entry))
        self._insert("runs", [(entry.sequence, *texts)])

    def hold(self, table: Table, contents: Iterable[tuple[int, str]], *, only: bool) -> None:
        """Note that a table holds rows of these inputs, and with `only`, of no others."""
        if only:
            self._db.execute(f"DELETE FROM _lineage.contents WHERE {_of(table)}")
        self._insert("contents", [(table.id, *each) for each in sorted(set(contents))])

    def record_verifications(self, results: Iterable[Verification]) -> None:
        rows = {each.path: _json(each) for each in results}
        if rows:
            paths = ", ".join(map(literal, rows))
            self._db.execute(f"DELETE FROM _lineage.verifications WHERE path IN ({paths})")
            self._insert("verifications", rows.items())

    def _entries(self, where: str, order: str = "") -> list[Entry]:
        query = f"SELECT entry FROM _lineage.runs WHERE {where} ORDER BY sequence {order}"
        return [_ENTRY.decode(text) for (text,) in self._db.execute(query).fetchall()]

    def _insert(self, table: str, rows: Iterable[tuple[str | int, ...]]) -> None:
        values = ", ".join(f"({', '.join(literal(str(value)) for value in row)})" for row in rows)
        if values:
            self._db.execute(f"INSERT INTO _lineage.{table} VALUES {values}")


def _of(table: Table) -> str:
    return f"dataset = {literal(table.id)}"


def _json(record: msgspec.Struct) -> str:
    return msgspec.json.encode(record).decode()
