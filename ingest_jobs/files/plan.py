"""Which files a table still needs, and which of its rows they replace."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from duckdb import DuckDBPyConnection

from ingest_jobs.entries import FileInput
from ingest_jobs.files.options import Format, LoadMode
from ingest_jobs.files.parts import Part, with_sheet
from ingest_jobs.ledger import Ledger
from ingest_jobs.provenance import DEFAULT_NAMES
from ingest_jobs.sql import Table, columns_of, literal, quote
from ingest_jobs.staging import StagedFile

RUN_KIND = "file"
_RUN_ID = quote(DEFAULT_NAMES["run_id"])
_SOURCE = quote(DEFAULT_NAMES["source"])


@dataclass(frozen=True)
class Held:
    """A file, or a sheet of one, whose rows are in a table."""

    file: FileInput
    sheet: str | None
    run_id: str | None

    @property
    def condition(self) -> str:
        """SQL that is true of its rows."""
        source = literal(with_sheet(self.file.source, self.sheet))
        return f"({_RUN_ID} = {literal(self.run_id)} AND {_SOURCE} = {source})"

    def has_bytes_of(self, part: Part) -> bool:
        return self.sheet == part.sheet and _same_bytes(part, self.file)


@dataclass
class TablePlan:
    table: Table
    load: list[Part] = field(default_factory=list)
    skip: dict[Part, str] = field(default_factory=dict)  # → the path that its bytes came by
    remove: dict[Held, Part] = field(default_factory=dict)  # → what replaces it
    keep: list[Held] = field(default_factory=list)
    starts_afresh: bool = False


def held_in(db: DuckDBPyConnection, table: Table) -> Iterator[Held]:
    for entry, file in Ledger(db).contents(table) if columns_of(db, table) else ():
        if entry.kind != RUN_KIND or not isinstance(file, FileInput):
            continue
        run_id = entry.stamp.run_id
        if file.format != Format.XLSX:
            yield Held(file, None, run_id)
            continue
        query = f"SELECT DISTINCT {_SOURCE} FROM {table.sql} WHERE {_RUN_ID} = {literal(run_id)}"
        for (source,) in db.execute(query).fetchall():
            if source.startswith(prefix := file.source + "!"):
                yield Held(file, source.removeprefix(prefix), run_id)


def plan_table(
    held: Sequence[Held], parts: Sequence[Part], mode: LoadMode, *, whole_workbooks: bool
) -> TablePlan:
    """Plan the load of parts that share a table."""
    plan = TablePlan(parts[0].table, starts_afresh=mode is LoadMode.REPLACE)
    if not plan.starts_afresh:
        for part in parts:
            plan.remove |= dict.fromkeys(_outdated(held, part, mode, whole_workbooks), part)
        plan.keep = [each for each in held if each not in plan.remove]
    for part in parts:
        twins = [each.file.source for each in plan.keep if each.has_bytes_of(part)] + [
            other.file.staged.source
            for other in plan.load
            if other.sheet == part.sheet and _same_bytes(part, other.file.staged)
        ]
        if twins:
            plan.skip[part] = twins[0]
        else:
            plan.load.append(part)
    return plan


def _outdated(held: Sequence[Held], part: Part, mode: LoadMode, any_sheet: bool) -> list[Held]:
    if mode is LoadMode.APPEND:
        return []
    same_path = [
        each
        for each in held
        if each.file.source == part.file.staged.source and (any_sheet or each.sheet == part.sheet)
    ]
    if any(each.has_bytes_of(part) for each in same_path):
        same_path = []  # unchanged; other versions are there because the user appended them
    if mode is LoadMode.RELOAD:
        return same_path + [each for each in held if each.has_bytes_of(part)]
    return same_path


def _same_bytes(part: Part, other: FileInput | StagedFile) -> bool:
    """Sizes come first, so that a new file's load need not wait for its hash."""
    staged = part.file.staged
    return staged.size_bytes == other.size_bytes and staged.sha256 == other.sha256
