"""What the ledger alone can say of where a table's rows came from."""

from collections.abc import Collection, Iterable, Iterator
from functools import cache
from typing import NamedTuple

from catalog.model.runs import Outcome
from ingest_jobs.changes import file_named, inputs_named
from ingest_jobs.entries import EndpointInput, Entry, FileInput, TableInput
from ingest_jobs.ledger import Ledger
from ingest_jobs.sql import Table
from ingest_jobs.trace.answer import Certainty, Origin


class Clue(NamedTuple):
    """An upstream stamp that a row has preserved."""

    source: str
    run_id: str | None


class History:
    def __init__(self, ledger: Ledger) -> None:
        self._all = cache(ledger.history)

    def successes(self, table: Table) -> list[Entry]:
        return [entry for entry in self._all(table) if entry.outcome is Outcome.SUCCEEDED]

    def writers(self, table: Table, until: int | None = None) -> list[Entry]:
        """The runs that may have had rows in a table, just after the entry numbered `until`."""
        writers: list[Entry] = []
        for entry in self.successes(table):
            if until is not None and entry.sequence > until:
                break
            if entry.starts_afresh:
                writers.clear()
            if entry.counts and entry.counts.written:
                writers.append(entry)
        return writers

    def still_readable(self, seen: TableInput) -> list[Entry] | None:
        """The runs whose rows, in the table today, are the rows that a reader saw then.

        None if those rows may since have been changed or removed.
        """
        assert seen.sequence is not None
        writers = self.writers(seen.table, seen.sequence)
        for later in self.successes(seen.table):
            if later.sequence <= seen.sequence:
                continue
            idle = not later.changed and not (later.counts and later.counts.written)
            if later.version == seen.version and _read(later) in map(_read, writers):
                writers.append(later)  # It wrote the same rows again, from the same inputs.
            elif later.starts_afresh or not (idle or (later.mode == "append" and _stamped(later))):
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
