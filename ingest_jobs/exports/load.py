"""One export into the warehouse, in one run."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path

from catalog.model.errors import BadInput
from catalog.model.runs import Outcome
from ingest_jobs.causes import with_values
from ingest_jobs.entries import ConnectorInput, Entry, Input
from ingest_jobs.exports.archive import Member, open_export
from ingest_jobs.exports.connector import Connector, JsonRows, Note, Reader
from ingest_jobs.exports.items import Items
from ingest_jobs.exports.pipeline import Item, normalise
from ingest_jobs.exports.publish import Publisher, Written
from ingest_jobs.exports.rules import Evolution, EvolutionRule
from ingest_jobs.exports.scratch import own_columns, root_of
from ingest_jobs.ledger import Ledger
from ingest_jobs.report import LoadReport
from ingest_jobs.run import WarehouseRun
from ingest_jobs.sql import Table, columns_of
from ingest_jobs.staging import StagedFile, printable
from ingest_jobs.warehouse import Warehouse
from ingest_jobs.workspace import workspace

KIND = "export"
MAX_TABLES = 500
# The rows that two exports share would be taken for true repeats within one.
_SEVERAL = "as several exports would. Load each by itself."
_PUBLISHING = {"memory_limit": "'160MB'", "threads": "1", "preserve_insertion_order": "false"}


def load_export(
    warehouse: Warehouse,
    connector: Connector,
    path: Path,
    *,
    evolution: Evolution | None = None,
    skip: Sequence[str] = (),
    replace: bool = False,
    by: str | None = None,
) -> LoadReport:
    existing, earlier_rules = _earlier_runs(warehouse, connector.schema)
    rules = (evolution or Evolution()).over(earlier_rules)
    main = Table(connector.schema, connector.main_table)
    with (
        ExitStack() as until_committed,
        workspace(warehouse.home) as folder,
        warehouse.run(main, kind=KIND, inputs=[ConnectorInput(connector.name)], by=by) as run,
        open_export(path) as members,
    ):
        export = _Export.of(connector, path, members, skip, folder)
        files = {file: run.stage(file) for file in dict.fromkeys(m.file for m in export.readers)}
        kept = offered = normalise(connector, export.items(), existing, rules, folder / "kept")
        if {EvolutionRule.DISCARD_ROW, EvolutionRule.DISCARD_VALUE} & set(rules.values()):
            # dlt does not say what it discards, so this is found by doing without the rules.
            free = dict.fromkeys(rules, str(EvolutionRule.EVOLVE))
            offered = normalise(connector, export.items(), existing, free, folder / "offered")
        if not offered:
            raise BadInput("The export has no rows.", file=path)

        publisher = Publisher(
            run.db, connector.schema, run.stamp(), offered, kept, list(existing), replace
        )
        if connector.is_huge:
            until_committed.enter_context(_within_memory(warehouse))
        outcomes = publisher.publish([files[m.file].source + m.part for m in export.readers])
        notes = export.notes + [note for each in outcomes for note in _notes_on(each)]
        run.details["notes"] = [*map(str, notes)]
        run.details["not_loaded"] = _as_records(export.not_loaded)
        for written in outcomes:
            used = export.files_of(written.table.name)
            _declare(
                run, written, rules, [ConnectorInput(connector.name), *map(files.__getitem__, used)]
            )
    return LoadReport(run.entries, [*map(with_values, notes)], export.not_loaded)


@dataclass
class _Export:
    """An export's files, and what the latest reading of them found."""

    readers: dict[Member, Reader]
    not_loaded: dict[str, str]  # a file → why
    usual: set[Member]  # those by which the connector knows its export
    folder: Path
    notes: list[str] = field(default_factory=list)
    members_of: dict[str, dict[Member, None]] = field(default_factory=dict)  # by table

    @classmethod
    def of(
        cls,
        connector: Connector,
        path: Path,
        members: list[Member],
        skip: Sequence[str],
        folder: Path,
    ) -> "_Export":
        export = cls({}, {}, set(filter(connector.recognises, members)), folder)
        for member in members:
            reader = _reason_to_skip(member, skip) or connector.reader_for(member)
            if isinstance(reader, str):
                export.not_loaded[printable(str(member.path))] = reader
            else:
                export.readers[member] = reader
        if not export.usual:
            cause = f"This is not an export from {connector.title}: it has no {connector.expects}."
            raise BadInput(cause, file=path)
        names = Counter(connector.identity(m) for m in export.readers if m in export.usual)
        for name, times in names.most_common(1):
            if times > 1:
                raise BadInput(f"Holds {name} {times} times, {_SEVERAL}", file=path)
        return export

    def items(self) -> Iterator[Item]:
        items, self.notes = Items(), []
        for number, (member, read) in enumerate(self.readers.items()):
            rows = 0
            for found in read(member, self.folder):
                if isinstance(found, Note):
                    self.notes.append(f"{member.path}: " + found.text)
                    continue
                prepared = (
                    items.of_json(found, member, number)
                    if isinstance(found, JsonRows)
                    else items.of_text(found, member, number)
                )
                if len(prepared):
                    rows += len(prepared)
                    self._note_origin(found.table.name, member)
                    yield found.table, prepared
            if not rows:
                self.not_loaded[printable(str(member.path))] = "it has no rows"
        self.notes += items.notes

    def _note_origin(self, table: str, member: Member) -> None:
        members = self.members_of.setdefault(table, {})
        members[member] = None
        first = next(iter(members))
        if member in self.usual and member.path.parent != first.path.parent:
            raise member.fault(f"Has the same kind of rows as {first.path}, {_SEVERAL}")
        if len(self.members_of) > MAX_TABLES:
            raise member.fault(f"The export has more than {MAX_TABLES} tables.")

    def files_of(self, table: str) -> list[Path]:
        return list(dict.fromkeys(member.file for member in self.members_of[root_of(table)]))


def _reason_to_skip(member: Member, patterns: Sequence[str]) -> str | None:
    if "__MACOSX" in member.path.parts or member.path.name.startswith("."):
        return "added by the operating system"
    names = (str(member.path).lower(), member.path.name.lower())
    asked = any(fnmatch(name, pattern.lower()) for name in names for pattern in patterns)
    return "left out by --skip" if asked else None


def _earlier_runs(
    warehouse: Warehouse, schema: str
) -> tuple[dict[str, dict[str, str]], dict[str, str]]:
    """The columns of the tables that a connector has written, and its latest rules."""
    if not warehouse.exists():
        return {}, {}
    with warehouse.read() as db:
        entries = [entry for entry in Ledger(db).newest() if _is_export_into(entry, schema)]
        columns = {entry.table.name: columns_of(db, entry.table) for entry in entries}
    tables = {name: own_columns(found) for name, found in columns.items() if found}
    return tables, entries[-1].schema_evolution if entries else {}


def _is_export_into(entry: Entry, schema: str) -> bool:
    return (entry.kind, entry.table.schema, entry.outcome) == (KIND, schema, Outcome.SUCCEEDED)


@contextmanager
def _within_memory(warehouse: Warehouse) -> Iterator[None]:
    """DuckDB would otherwise keep all that it writes in memory, up to most of the machine's."""
    with warehouse.write() as db:
        for name, value in _PUBLISHING.items():
            db.execute(f"SET GLOBAL {name} = {value}")
        try:
            yield
        finally:
            for name in _PUBLISHING:
                db.execute(f"RESET GLOBAL {name}")


def _declare(
    run: WarehouseRun,
    written: Written,
    rules: Mapping[str, str],
    inputs: Sequence[Input | StagedFile],
) -> None:
    if columns_of(run.db, written.table):  # a new table that the rules discard is only a note
        details = {"rows_updated": written.updated, "values_discarded": written.discarded_values}
        run.wrote(
            written.table,
            written.counts,
            mode=written.mode,
            stamp=run.stamp(),
            inputs=inputs,
            schema_evolution=rules,
            details={name: value for name, value in details.items() if value},
        )


def _notes_on(written: Written) -> Iterator[str]:
    if written.updated:
        yield f"{written.table}: {written.updated:,} of the rows replaced an earlier export's."
    if written.discarded_rows:
        yield (
            f"{written.table}: the schema-evolution rules discarded "
            f"{written.discarded_rows:,} of {written.read:,} rows."
        )
    for column, count in written.discarded_values.items():
        yield f"{written.table}.{column}: the schema-evolution rules discarded {count:,} values."


def _as_records(not_loaded: Mapping[str, str]) -> list[dict[str, str]]:
    return [{"file": file, "reason": reason} for file, reason in not_loaded.items()]
