"""An export's CSV, XLSX and GPX files, through the readers that `lineage ingest` uses."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb
import pyarrow as pa

from catalog.model.errors import BadInput
from ingest_jobs.causes import edited
from ingest_jobs.exports.archive import Member
from ingest_jobs.exports.connector import Found, Note, TableSpec, TextRows
from ingest_jobs.files import Extract, ReadOptions, read_file

_BATCH_ROWS = 50_000
_ADVICE_ON_FLAGS = re.compile(r"(?<=\. )[^.]*\s?--[a-z][^.]*\.?")


@contextmanager
def extracts(member: Member, folder: Path, options: ReadOptions) -> Iterator[list[Extract]]:
    copy = folder / "member"
    member.copy_to(copy)
    config = {"temp_directory": str(folder / "spill"), "memory_limit": "256MB", "threads": "1"}
    try:
        with (
            duckdb.connect(config={**config}) as db,
            read_file(db, copy, options, name=str(member)) as found,
        ):
            yield found
    except BadInput as error:
        advice = f"--skip '{member.path.name}' loads the rest of the export."
        raise member.fault(_without_flags(error.cause) + f" {advice}", error.line) from None


def notes_of(extract: Extract) -> Iterator[Note]:
    yield from (Note(_without_flags(note)) for note in extract.notes)
    if extract.empty_rows:
        yield Note(f"{extract.empty_rows:,} empty rows were left out.")


def text_rows(table: TableSpec, relation: duckdb.DuckDBPyRelation) -> Iterator[TextRows]:
    reader = relation.select("COLUMNS(*)::VARCHAR").to_arrow_reader(_BATCH_ROWS)
    yield TextRows(table, reader.schema.empty_table())  # a header alone is checked too
    for batch in reader:
        yield TextRows(table, pa.Table.from_batches([batch]))


def read_csv(table: TableSpec, member: Member, folder: Path) -> Iterator[Found]:
    with extracts(member, folder, ReadOptions(all_text=True)) as [extract]:
        yield from notes_of(extract)
        yield from text_rows(table, extract.relation)


def _without_flags(message: str) -> str:
    """The readers suggest options of `lineage ingest FILE`, which an export does not take."""
    return edited(message, lambda text: _ADVICE_ON_FLAGS.sub("", text).strip())
