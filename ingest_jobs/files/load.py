"""Load files into the warehouse: all of them, or none."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Literal

import duckdb
from duckdb import DuckDBPyConnection

from catalog.model.errors import BadInput, LineageError
from ingest_jobs.causes import with_values
from ingest_jobs.entries import Counts, Entry, FileInput
from ingest_jobs.files.content import format_of
from ingest_jobs.files.discovery import find_files
from ingest_jobs.files.extract import count
from ingest_jobs.files.options import LoadMode, ReadOptions
from ingest_jobs.files.parts import InputFile, Part, default_table
from ingest_jobs.files.plan import RUN_KIND, TablePlan, held_in, plan_table
from ingest_jobs.files.writer import TableWriter, UnlikeSample, Written
from ingest_jobs.ledger import Ledger
from ingest_jobs.run import WarehouseRun
from ingest_jobs.sql import Table
from ingest_jobs.staging import printable
from ingest_jobs.warehouse import Warehouse

Paths = str | PathLike[str] | Iterable[str | PathLike[str]]


@dataclass(frozen=True)
class FileResult:
    """What became of one file, or of one sheet of a workbook."""

    path: str
    sheet: str | None
    sha256: str
    table: Table
    status: Literal["loaded", "already_loaded"]
    rows_written: int = 0
    empty_rows: int = 0
    rows_replaced: int = 0  # those of an earlier version, which have left the table
    same_as: str | None = None  # the path by which these bytes reached the table


@dataclass(frozen=True)
class Ingestion:
    entries: list[Entry] = field(default_factory=list)  # one for each table that was written
    files: list[FileResult] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # what was assumed, renamed or left out


def ingest_files(
    warehouse: Warehouse,
    paths: Paths,
    *,
    table: str | Table | None = None,
    options: ReadOptions | None = None,
    mode: LoadMode | str = LoadMode.UPDATE,
    by: str | None = None,
) -> Ingestion:
    """Load files, folders and patterns into `table`, or each file into `s_files.<its name>`."""
    if mode not in list(LoadMode):
        raise BadInput(f"The mode is one of {', '.join(LoadMode)}, not {mode!r}.")
    target = None if table is None else _raw_table(table)
    found = find_files([paths] if isinstance(paths, str | PathLike) else paths)
    if not found.files:
        raise BadInput("Name at least one file to load.")
    with ExitStack() as held:
        load = _Load(warehouse, options or ReadOptions(), LoadMode(mode), by, held)
        for path in found.files:
            load.add(path, target or default_table(path.name))
        ingestion = load.run()
    ingestion.notes.extend(
        f"{path}: Not loaded; its format is unknown." for path in found.passed_over
    )
    return ingestion


def _raw_table(name: str | Table) -> Table:
    """Other schemas are the domains of a mesh, whose tables only their contracts may write."""
    table = Table.parse(name)
    if not table.schema.lower().startswith("s_"):
        raise BadInput(f"Files go into a schema whose name begins with s_, such as s_{table}.")
    return table


class _Load:
    def __init__(
        self,
        warehouse: Warehouse,
        options: ReadOptions,
        mode: LoadMode,
        by: str | None,
        held: ExitStack,
    ) -> None:
        self._warehouse = warehouse
        self._options = options
        self._mode = mode
        self._by = by
        self._held = held
        self._scratch = held.enter_context(
            duckdb.connect(config={"autoinstall_known_extensions": False})
        )
        self._parts: dict[str, list[Part]] = {}  # by the id of their table

    def add(self, path: Path, table: Table) -> None:
        format = self._options.format or format_of(path.name)
        staged = self._held.enter_context(self._warehouse.stage(path, format and str(format)))
        file = InputFile(staged, printable(str(path)), self._options, self._scratch, self._held)
        with self._failure_recorded(table):
            for part in file.parts(table):
                self._parts.setdefault(part.table.id, []).append(part)

    def run(self) -> Ingestion:
        parts = [part for parts in self._parts.values() for part in parts]
        while True:
            self._read_ahead()
            with self._warehouse.run(parts[0].table, kind=RUN_KIND, by=self._by) as run:
                try:
                    ingestion = self._write(run)
                except UnlikeSample:
                    # A run that declares nothing is rolled back, and leaves no entry.
                    for part in parts:
                        part.file.distrust_sample()
                    continue
            ingestion.entries.extend(run.entries)
            return ingestion

    def _plans(self, db: DuckDBPyConnection | None) -> list[TablePlan]:
        return [
            plan_table(
                list(held_in(db, parts[0].table)) if db else [],
                parts,
                self._mode,
                whole_workbooks=self._options.sheet is None,
            )
            for parts in self._parts.values()
        ]

    def _read_ahead(self) -> None:
        """Parse and check the files before taking the warehouse, which others may want."""
        with ExitStack() as stack:
            db = stack.enter_context(self._warehouse.read()) if self._warehouse.exists() else None
            plans = self._plans(db)
        for plan in plans:
            with self._failure_recorded(plan.table):
                for part in plan.load:
                    part.file.extracts()
        self._check_text_columns(plans)

    def _check_text_columns(self, plans: Sequence[TablePlan]) -> None:
        parts = [part for plan in plans for part in plan.load]
        for name in self._options.text_columns if parts else ():
            if not any(f.name.lower() == name.lower() for p in parts for f in p.extract.fields):
                raise BadInput(f"--text names the column {name!r}, which no file has.")

    @contextmanager
    def _failure_recorded(self, table: Table) -> Iterator[None]:
        """A table's history shows a refused file. A new table is not made known by one."""
        try:
            yield
        except LineageError:
            if self._warehouse.latest(table) is None:
                raise
            with self._warehouse.run(table, kind=RUN_KIND, by=self._by):
                raise

    def _write(self, run: WarehouseRun) -> Ingestion:
        plans, stamp = self._plans(run.db), run.stamp()
        results = [
            TableWriter(run.db, plan, stamp).write() if plan.load or plan.remove else Written()
            for plan in plans
        ]
        ingestion = Ingestion()
        for plan, written in zip(plans, results, strict=True):
            if plan.load or plan.remove:
                _declare(run, plan, written)
            parts = self._parts[plan.table.id]
            ingestion.files.extend(_result(part, plan, written) for part in parts)
            ingestion.notes.extend(map(with_values, _notes(plan, written)))
        ingestion.notes.extend(self._stale_sheets(run.db))
        return ingestion

    def _stale_sheets(self, db: DuckDBPyConnection) -> list[str]:
        """Tables that an earlier version of a workbook filled, and this version does not."""
        parts = [part for parts in self._parts.values() for part in parts if part.sheet]
        books = {part.file.staged.source: part.file for part in parts}
        contents = Ledger(db).contents() if books and self._options.sheet is None else []
        return [
            f"{entry.table} still has rows from an earlier version of {books[file.source].name}."
            for entry, file in contents
            if isinstance(file, FileInput)
            and entry.table.id not in self._parts
            and file.source in books
            and file.sha256 != books[file.source].staged.sha256
        ]


def _declare(run: WarehouseRun, plan: TablePlan, written: Written) -> None:
    """The rows that a reader counted must be those written, or the run refuses to commit."""
    found = sum(
        rows if part.extract.rows is None else part.extract.rows
        for part, rows in written.rows.items()
    )
    empty = sum(part.extract.empty_rows for part in plan.load)
    details = {
        "rows_replaced": written.cleared + sum(written.replaced.values()),
        "notes": [*map(str, _notes(plan, written))],
    }
    run.wrote(
        plan.table,
        Counts(
            read=found + empty,
            written=sum(written.rows.values()),
            filtered=empty,
            by_rule={"empty rows": empty} if empty else {},
        ),
        mode="overwrite" if written.is_afresh else "merge" if plan.remove else "append",
        stamp=run.stamp(),
        inputs=list(dict.fromkeys(part.file.staged for part in plan.load)),
        details={key: value for key, value in details.items() if value},
    )


def _result(part: Part, plan: TablePlan, written: Written) -> FileResult:
    is_loaded = part in written.rows
    return FileResult(
        path=part.file.name,
        sheet=part.sheet,
        sha256=part.file.staged.sha256,
        table=plan.table,
        status="loaded" if is_loaded else "already_loaded",
        rows_written=written.rows.get(part, 0),
        empty_rows=part.extract.empty_rows if is_loaded else 0,
        rows_replaced=written.replaced.get(part, 0),
        same_as=plan.skip.get(part),
    )


def _notes(plan: TablePlan, written: Written) -> Iterator[str]:
    if written.cleared:
        yield f"{plan.table}: Its {count(written.cleared, 'earlier row')} left the table."
    for part in plan.load:
        yield from (f"{part}: " + note for note in part.extract.notes)
        staged = part.file.staged
        namesakes = {
            each.file.source for each in plan.keep if each.file.name == staged.original.name
        }
        if others := namesakes - {staged.source}:
            yield f"{part}: Added beside the rows of {min(others)}, which has the same name."
    yield from written.notes
