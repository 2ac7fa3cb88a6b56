"""The summary of a load, the same for every connector."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from catalog.cli.console import counted, print_json, say

if TYPE_CHECKING:
    from ingest_jobs.entries import Entry, SchemaChange


def print_load(
    entries: Iterable["Entry"],
    *,
    as_json: bool,
    notes: Iterable[str] = (),
    extra: Mapping[str, object] | None = None,
) -> None:
    """Print what runs wrote. `extra` holds further members for the JSON."""
    if as_json:
        tables = [_shape(entry) for entry in entries]
        print_json({"tables": tables, **(extra or {}), "notes": list(notes)})
        return
    for entry in entries:
        total = f"; {counted(entry.rows_in_table or 0, 'row')} in the table"
        say((str(entry.table), "bold"), f": {entry.counts}", total)
        for rule, rows in entry.counts.by_rule.items() if entry.counts else ():
            say(f"  {rule}: {rows:,}")
        for change in entry.schema_changes:
            if change.column:
                say(f"  {_describe(change)}")
    for note in notes:
        say(("note: ", "yellow"), note)


def _describe(change: "SchemaChange") -> str:
    if change.change == "type_changed":
        return f"column {change.column} changed from {change.was} to {change.type}"
    if change.change == "column_added":
        return f"column {change.column} added ({change.type})"
    return f"column {change.column} removed"


def _shape(entry: "Entry") -> dict[str, Any]:
    counts = entry.counts
    assert counts is not None, "a failed run raises"
    return {
        "table": str(entry.table),
        "id": entry.table.id,
        "runId": entry.run_id,
        "mode": entry.mode,
        "changed": entry.changed,
        "rowsRead": counts.read,
        "rowsAdded": counts.added,
        "rowsWritten": counts.written,
        "rowsQuarantined": counts.quarantined,
        "rowsFiltered": counts.filtered,
        "rowsDeduplicated": counts.deduplicated,
        "rowsAggregated": counts.aggregated,
        "rowsRemovedBy": counts.by_rule,
        "rowsInTable": entry.rows_in_table,
        "columns": entry.columns,
        "schemaChanges": entry.schema_changes,
        "inputs": [each.node for each in entry.inputs],
    }
