"""What the ledger alone can say of where a table's rows came from."""

from collections.abc import Collection, Iterable, Iterator
from functools import cache
from typing import NamedTuple

from ingest_jobs.changes import file_named, inputs_named
from ingest_jobs.entries import EndpointInput, Entry, FileInput, TableInput
from ingest_jobs.ledger import Ledger
from ingest_jobs.sql import Table
from ingest_jobs.trace.answer import Certainty, Origin
from ingest_jobs.trace.rows import Rows


class Clue(NamedTuple):
    """An upstream stamp that a row has preserved."""

    source: str
    run_id: str | None


class History:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._since_restart = cache(ledger.since_restart)

    def writers(self, table: Table, until: int | None = None) -> list[Entry]:
        """The runs that may have had rows in a table, just after the entry numbered `until`."""
        return [each for each in self._since_restart(table, until) if each.wrote_rows]

    def behind(self, rows: Rows) -> list[Entry]:
        """The writers of some of a table's rows, found by their stamps if each names one run."""
        last = self._ledger.last_success(rows.table)
        if last and (stamp := rows.stamp("run_id", [last])):
            stamps = {value for value, _, _ in rows.tally(stamp, "NULL")}
            named = filter(None, stamps)
            found = [last] if stamps == {last.run_id} else self._ledger.with_ids(rows.table, named)
            alike = (each for each in found if each.stamp.names == last.stamp.names)
            if stamps == {each.run_id for each in alike if each.stamp.run_id == each.run_id}:
                return found
        return self.writers(rows.table)

    def is_as_seen(self, seen: TableInput) -> bool:
        """Whether no run has touched a table since it was read."""
        later = self._ledger.successes_of(seen.table, seen.sequence or 0)
        return all(each.is_idle for each in later)

    def still_readable(self, seen: TableInput) -> list[Entry] | None:
        """The runs whose rows, in the table today, are the rows that a reader saw then.

        None if those rows may since have been changed or removed.
        """
        assert seen.sequence is not None
        writers = self.writers(seen.table, seen.sequence)
        for later in self._ledger.successes_of(seen.table, seen.sequence):
            appends = later.mode == "append" and _stamped(later)
            if later.version == seen.version and _read(later) in map(_read, writers):
                writers.append(later)  # It wrote the same rows again, from the same inputs.
            elif later.starts_afresh or not (later.is_idle or appends):
                return None
        return writers


def tables_read(entry: Entry) -> list[TableInput]:
    """A link that only repeats the source under another name is left out."""
    tables = [each for each in entry.inputs if isinstance(each, TableInput)]
    sources = {each.node for each in tables if each.role == "source"}
    return [t for t in tables if t.role == "source" or t.keys or t.node not in sources]


def origins_of(entry: Entry, sources: Collection[str | None]) -> Iterator[Origin]:
    """The files and endpoints behind those of a run's rows that have these source stamps."""
    files = {file.source: file for file in entry.files}
    named: dict[FileInput | None, list[str]] = {}
    for source in filter(None, sources):
        named.setdefault(file_named(files, source), []).append(source)
    roots = [e for e in inputs_named(entry, sources) if isinstance(e, FileInput | EndpointInput)]
    alone = len(roots) == 1 and not any(each.role == "source" for each in tables_read(entry))
    for root in roots:
        sure = alone or (isinstance(root, FileInput) and root in named)
        where = (str(entry.table), entry.run_id, Certainty.EXACT if sure else Certainty.SUPERSET)
        if isinstance(root, FileInput):
            parts = (each[len(root.source) + 1 :] for each in named.get(root, []))
            file = (root.name, root.source, root.sha256, root.staged)
            yield Origin(root.node, "file", *file, *where, tuple(sorted(filter(None, parts))))
        else:
            pages = tuple(sorted(named.get(None, [])))
            yield Origin(root.node, root.type, root.name, root.url, None, None, *where, pages)


def named_by(clues: Iterable[Clue], entries: list[Entry]) -> dict[int, set[str | None]] | None:
    """The source stamps that the clues name, by entry. None unless every clue names a file."""
    files = [(entry, {file.source: file for file in entry.files}) for entry in entries]
    named: dict[int, set[str | None]] = {}
    for source, run_id in clues:
        found = [
            entry
            for entry, by_source in files
            if run_id in (None, entry.stamp.run_id) and file_named(by_source, source)
        ]
        if not found:
            return None
        for entry in found:
            named.setdefault(entry.sequence, set()).add(source)
    return named or None


def _read(entry: Entry) -> set[tuple[str, str | None]]:
    """An endpoint may answer differently each time, but the caller compares the rows as well."""
    return {(e.node, e.version if isinstance(e, TableInput) else None) for e in entry.inputs}


def _stamped(entry: Entry) -> bool:
    return "run_id" in entry.stamp.names
