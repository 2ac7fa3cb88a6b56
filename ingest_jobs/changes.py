"""What a run changed, found by comparing its open transaction with the committed warehouse."""

from collections.abc import Iterable, Mapping

from duckdb import DuckDBPyConnection

from ingest_jobs.entries import Entry, FileInput, Input, SchemaChange
from ingest_jobs.sql import columns_of, count_rows, quote


def schema_changes(before: Mapping[str, str], after: Mapping[str, str]) -> list[SchemaChange]:
    if not before:
        return [SchemaChange("table_created")]
    changes = [
        SchemaChange("column_removed", name, was=was)
        for name, was in before.items()
        if name not in after
    ]
    for name, type_ in after.items():
        if name not in before:
            changes.append(SchemaChange("column_added", name, type_))
        elif before[name] != type_:
            changes.append(SchemaChange("type_changed", name, type_, before[name]))
    return changes


def content_changed(
    before: DuckDBPyConnection, after: DuckDBPyConnection, previous: Entry, entry: Entry
) -> bool:
    """Whether the rows differ in anything but their order and their stamps.

    The rows are read only when their number and their columns leave the question open.
    """
    stamps = {*previous.stamp.all, *entry.stamp.all}
    old, new = (
        {name: type_ for name, type_ in columns.items() if name not in stamps}
        for columns in (columns_of(before, entry.table), entry.columns)
    )
    rows = count_rows(before, entry.table.sql)
    if old != new or rows != entry.rows_in_table or rows != previous.rows_in_table:
        return True
    # A new mask rewrites the stored rows, even in an append.
    remasked = entry.state.get("masked", {}) != previous.state.get("masked", {})
    if (entry.mode == "append" and not remasked) or not new:
        return False
    row = ", ".join(map(quote, new))
    # Signed, or DuckDB would add them as doubles, and the sum would depend on their order.
    hashed = f"CAST(md5_number(CAST(row({row}) AS VARCHAR)) >> 48 AS HUGEINT)"
    digest = f"SELECT sum({hashed}) FROM {entry.table.sql}"
    return before.execute(digest).fetchall() != after.execute(digest).fetchall()


def still_held(
    db: DuckDBPyConnection, entry: Entry, candidates: Iterable[tuple[Entry, Input]]
) -> list[tuple[Entry, Input]]:
    """The inputs that may still have rows in the table, going by its provenance columns."""
    run_column, source_column = (entry.stamp.names.get(role) for role in ("run_id", "source"))
    if run_column not in entry.columns:
        return list(candidates)
    source = quote(source_column) if source_column in entry.columns else "NULL"
    query = f"SELECT DISTINCT {quote(run_column)}, {source} FROM {entry.table.sql}"
    sources: dict[str | None, set[str | None]] = {}
    for run_id, value in db.execute(query).fetchall():
        sources.setdefault(run_id, set()).add(value)

    nodes: dict[int, set[str]] = {}
    held = []
    for run, each in candidates:
        if run.sequence not in nodes:
            comparable = run.stamp.names.get("run_id") == run_column
            values = sources.get(run.stamp.run_id, set()) if comparable else {None}
            nodes[run.sequence] = {found.node for found in inputs_named(run, values)}
        if each.node in nodes[run.sequence]:
            held.append((run, each))
    return held


def inputs_named(entry: Entry, sources: Iterable[str | None]) -> list[Input]:
    """The inputs behind rows with these source stamps. One that names no file rules out none."""
    files = {file.source: file for file in entry.files}
    named = {file_named(files, source) for source in sources}
    if not named:
        return []
    if None in named:
        return list(entry.inputs)
    return [each for each in entry.inputs if not isinstance(each, FileInput) or each in named]


def file_named(files: Mapping[str, FileInput], source: str | None) -> FileInput | None:
    """The file that a source stamp names, as a whole or as `file!part`."""
    while source and source not in files:
        source = source.rpartition("!")[0]
    return files[source] if source else None
