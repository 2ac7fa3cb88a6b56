"""One run: the tables that it writes and their ledger entries, in one transaction."""

import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, suppress
from os import PathLike
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any, Protocol, Self

import duckdb
from duckdb import DuckDBPyConnection
from msgspec.structs import replace

from catalog.model import time
from catalog.model.errors import LineageError, RunFailed
from catalog.model.runs import Outcome
from catalog.model.secrets import redact, redact_value
from ingest_jobs import changes
from ingest_jobs.causes import cause_of
from ingest_jobs.database import Database, Notify
from ingest_jobs.entries import (
    ConnectorInput,
    Counts,
    EndpointInput,
    Entry,
    Input,
    Mode,
    RowMapping,
    StampColumns,
    TableInput,
)
from ingest_jobs.ledger import Ledger
from ingest_jobs.provenance import Stamp
from ingest_jobs.sql import Table, columns_of, count_rows, first_line
from ingest_jobs.staging import StagedFile
from ingest_jobs.user import current_user

if TYPE_CHECKING:
    from catalog.olc.provenance import LineageConfig
    from catalog.sql.relation import Relation


class Storage(Protocol):
    """What a run needs of its warehouse."""

    home: Path
    database: Database
    notify: Notify
    on_recorded: "Callable[[WarehouseRun], None] | None"

    def write(self) -> AbstractContextManager[DuckDBPyConnection]: ...


class WarehouseRun:
    """A run's transaction. Commits when its `with` block ends, or rolls back and logs a failure.

    The warehouse is taken only at the first use of `db`, so slow work that comes before (paging
    through an API, a Spark job) keeps nobody waiting, and its failure is still recorded.
    """

    def __init__(
        self,
        warehouse: Storage,
        table: Table,
        kind: str,
        inputs: Iterable[Input | StagedFile],
        by: str | None,
        pipeline_run_id: str | None,
    ) -> None:
        self.id = str(uuid.uuid4())
        self.home = warehouse.home
        self.table = table
        self.kind = kind
        self.by = by or current_user()
        self.pipeline_run_id = pipeline_run_id
        self.started_at = time.now()
        self.inputs = list(inputs)  # of each table written, unless `wrote` is given others
        self.details: dict[str, Any] = {}  # on each entry, and on a failure
        self.entries: list[Entry] = []  # once it has committed
        self.failure: Entry | None = None  # once that has been recorded
        self.column_lineage: Relation | None = None  # of `table`, if known; not kept in the ledger
        self.keeps_copies = True  # of the files that it stages
        # If it hides values that earlier runs stored: the files to remove along with those.
        self.erases: list[str] | None = None
        self._warehouse = warehouse
        self._db: DuckDBPyConnection | None = None
        self._asked_for_db = False
        self._held = ExitStack()
        self._drafts: dict[str, tuple[Entry, Sequence[Input | StagedFile] | None]] = {}

    @property
    def db(self) -> DuckDBPyConnection:
        """The connection, inside the run's transaction, with the schema of `table` in place."""
        if self._db is None:
            self._asked_for_db = True
            database = self._warehouse.database
            self._held.enter_context(database.table_lock(self.table.id))
            db = self._held.enter_context(self._warehouse.write())
            database.create_schema(self.table.schema)
            self._db = db.begin()
        return self._db

    @property
    def ledger(self) -> Ledger:
        """The ledger as it stood when the transaction began."""
        return Ledger(self.db)

    def stage(self, path: str | PathLike[str], format: str | None = None) -> StagedFile:
        """Starts to stage a file, and adds it to `inputs`."""
        file = StagedFile(self._warehouse.home, Path(path), format, keep=self.keeps_copies)
        self._held.enter_context(file)
        self.inputs.append(file)
        return file

    def reads(
        self,
        table: Table,
        *,
        link: bool = False,
        rows: RowMapping = "unknown",
        keys: Mapping[str, str] | None = None,
    ) -> TableInput:
        """Adds a table to `inputs`, in the version that this transaction sees."""
        latest = self.ledger.latest(table)
        seen = latest.as_input() if latest else TableInput(table)
        seen = replace(seen, role="link" if link else "source", rows=rows, keys=dict(keys or {}))
        self.inputs.append(seen)
        return seen

    def stamp(
        self,
        config: "LineageConfig | None" = None,
        *,
        contract_name: str | None = None,
        domain: str | None = None,
        system: str | None = None,
        masked: Mapping[str, str] | None = None,
    ) -> Stamp:
        """This run's provenance columns. With no `config`, all of them, by their default names."""
        return Stamp.of(
            config,
            run_id=self.id,
            pipeline_run_id=self.pipeline_run_id,
            at=self.started_at,
            by=self.by,
            contract_name=contract_name,
            domain=domain,
            system=system,
            masked=masked,
        )

    def wrote(
        self,
        table: Table,
        counts: Counts,
        *,
        mode: Mode,
        stamp: Stamp | None,
        inputs: Sequence[Input | StagedFile] | None = None,
        quarantine_of: Table | None = None,
        flattening_log: Sequence[Mapping[str, Any]] = (),
        schema_evolution: Mapping[str, Any] | None = None,
        details: Mapping[str, Any] | None = None,
        state: Mapping[str, Any] | None = None,
    ) -> None:
        """Declares, once for each table or view, what has been written to it through `db`.

        Its columns, schema changes, row count and content version are worked out at the commit.
        """
        if counts.unaccounted:
            raise RunFailed(f"The rows of {table} do not add up: {counts}. Nothing was written.")
        if table.id in self._drafts:
            raise ValueError(f"This run has already declared what it wrote to {table}.")
        columns = columns_of(self.db, table)
        if not columns:
            raise ValueError(f"This run has not created {table}.")
        draft = replace(
            self._entry(table, Outcome.SUCCEEDED),
            mode=mode,
            counts=counts,
            stamp=stamp.columns_in(columns) if stamp else StampColumns(),
            quarantine_of=quarantine_of,
            flattening_log=[dict(line) for line in flattening_log],
            schema_evolution=dict(schema_evolution or {}),
            details=dict(details or {}),
            state=dict(state or {}),
        )
        self._drafts[table.id] = (draft, inputs)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, _: type[BaseException] | None, error: BaseException | None, __: TracebackType | None
    ) -> None:
        try:
            with self._held:
                self._finish(error)
        finally:
            if self._warehouse.on_recorded and (self.entries or self.failure):
                self._warehouse.on_recorded(self)

    def _finish(self, error: BaseException | None) -> None:
        if error is not None:
            return self._fail(error)
        try:
            return self._commit()
        except BaseException as late:
            self._fail(late)
            raise

    def _entry(self, table: Table, outcome: Outcome) -> Entry:
        return Entry(
            run_id=self.id,
            table=table,
            kind=self.kind,
            outcome=outcome,
            started_at=self.started_at,
            finished_at=time.now(),
            by=self.by,
            pipeline_run_id=self.pipeline_run_id,
        )

    def _commit(self) -> None:
        """A run that declared no table leaves no trace."""
        if not self._drafts:
            return
        database = self._warehouse.database
        declared = [
            (draft, self.inputs if inputs is None else inputs)
            for draft, inputs in self._drafts.values()
        ]
        with database.cursor() as before:
            entries = [self._complete(draft, inputs, before) for draft, inputs in declared]
            for file in {
                each for _, ins in declared for each in ins if isinstance(each, StagedFile)
            }:
                file.publish()
            with database.commit_lock:
                now, last = time.now(), Ledger(before).last_sequence()
                entries = [
                    replace(
                        entry, sequence=number, finished_at=now, changed_at=entry.changed_at or now
                    )
                    for number, entry in enumerate(entries, last + 1)
                ]
                for entry in entries:
                    self._note_contents(entry)
                    self.ledger.append(entry)
                if self.erases is not None:
                    self.ledger.erase(self.erases, last)
                self.db.commit()
                self.entries = entries

    def _complete(
        self, draft: Entry, inputs: Sequence[Input | StagedFile], before: DuckDBPyConnection
    ) -> Entry:
        columns = columns_of(self.db, draft.table)
        entry = replace(
            draft,
            inputs=tuple(map(_recorded, inputs)),
            columns=columns,
            rows_in_table=count_rows(self.db, draft.table.sql),
            schema_changes=tuple(changes.schema_changes(columns_of(before, draft.table), columns)),
            details=redact_value(self.details | draft.details),
            version=self.id,
        )
        previous = Ledger(before).latest(draft.table)
        if previous is None or changes.content_changed(before, self.db, previous, entry):
            return entry
        return replace(entry, version=previous.version, changed_at=previous.changed_at)

    def _note_contents(self, entry: Entry) -> None:
        assert entry.counts is not None
        merged = entry.mode == "merge" and not entry.starts_afresh
        held = self.ledger.contents(entry.table) if merged else []
        if entry.counts.written:
            held += [(entry, each) for each in entry.inputs]
        if merged or len(entry.files) > 1:
            held = changes.still_held(self.db, entry, held)
        pairs = [(run.sequence, each.node) for run, each in held]
        self.ledger.hold(entry.table, pairs, only=merged or entry.starts_afresh)

    def _fail(self, error: BaseException) -> None:
        if self._db is not None:
            with suppress(duckdb.Error):
                self._db.rollback()
        cause = redact(cause_of(error))
        try:
            # A run that gave up waiting for the warehouse must not queue again to say so.
            if self._db is not None or not self._asked_for_db:
                self._record_failure(cause)
        except (LineageError, duckdb.Error) as second:
            self._warehouse.notify(f"The failed run could not be recorded: {first_line(second)}")
        if isinstance(error, duckdb.Error):
            raise RunFailed(f"{self.table} was not written: {cause}") from None

    def _record_failure(self, cause: str) -> None:
        files = [each.source for each in self.inputs if isinstance(each, StagedFile)]
        entry = replace(
            self._entry(self.table, Outcome.FAILED),
            error=cause,
            inputs=tuple(_recorded(e) for e in self.inputs if not isinstance(e, StagedFile)),
            details=redact_value(self.details | ({"files": files} if files else {})),
        )
        with self._warehouse.write() as db, self._warehouse.database.commit_lock:
            ledger = Ledger(db)
            ledger.append(replace(entry, sequence=ledger.last_sequence() + 1))
        self.failure = entry


def _recorded(each: Input | StagedFile) -> Input:
    match each:
        case StagedFile():
            return each.as_input()
        case EndpointInput(name=name, url=url, details=details):
            return replace(each, name=redact(name), url=redact(url), details=redact_value(details))
        case ConnectorInput(details=details):
            return replace(each, details=redact_value(details))
    return each
