"""Removes the ledger's old entries that no row rests on, and the files that only they loaded."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import takewhile

from duckdb import DuckDBPyConnection

from catalog.model import ids
from catalog.model.errors import Unavailable
from catalog.model.runs import Outcome
from ingest_jobs import erasure
from ingest_jobs.entries import Entry, FileInput, TableInput
from ingest_jobs.ledger import Ledger, without_messages
from ingest_jobs.sql import columns_of, quote
from ingest_jobs.warehouse import Warehouse


@dataclass(frozen=True)
class Pins:
    """What the catalog points to."""

    nodes: Collection[str]  # files and runs
    reads: Mapping[str, Collection[str]]  # a table → when analyses read it


@dataclass(frozen=True)
class Pruning:
    entries: list[int] = field(default_factory=list)  # the sequence numbers of those that go
    files: list[FileInput] = field(default_factory=list)
    kept_runs: set[str] = field(default_factory=set)  # the ids of the old runs that stay
    quoting: list[Entry] = field(default_factory=list)  # those of format 1 that go, less messages


def prune(
    warehouse: Warehouse,
    before: str,
    pins: Pins,
    purge: Callable[[list[Entry]], None],
    *,
    dry_run: bool,
) -> Pruning:
    """One transaction. The files and the free blocks go when the warehouse is closed.

    `purge` removes the catalog's copies of messages, before the entries that lead to them go.
    """
    if not warehouse.exists():
        return Pruning()
    if dry_run:
        with warehouse.read() as db:
            return _plan(db, before, pins)
    with warehouse.write() as db, warehouse.database.commit_lock:
        plan = _plan(db.begin(), before, pins)
        if plan.quoting:
            purge(plan.quoting)
        if plan.entries:
            Ledger(db).prune(before, plan.entries, (e.staged for e in plan.files if e.staged))
        db.commit()
    if warehouse.is_erasing():
        raise Unavailable(
            "The warehouse is pruned, but has not given its space back. Run this again."
        )
    return plan


def _plan(db: DuckDBPyConnection, before: str, pins: Pins) -> Pruning:
    entries = Ledger(db).since(0)
    needed = _Needs(db, entries).sequences(pins)
    kept = {e.sequence: e for e in entries if e.sequence in needed or e.finished_at >= before}
    copies = {file.sha256 for entry in kept.values() for file in entry.files if file.staged}
    for entry in reversed(entries):
        files = {file.sha256 for file in entry.files if file.staged}
        if any(ids.file(each) in pins.nodes for each in files - copies):
            kept[entry.sequence] = entry
            copies |= files
    kept |= {each.sequence: each for each in _restarts(entries, kept)}
    copies = {file.sha256 for entry in kept.values() for file in entry.files if file.staged}
    gone = [each for each in entries if each.sequence not in kept]
    unused = {f.sha256: f for e in gone for f in e.files if f.staged and f.sha256 not in copies}
    old = {ids.run(each.run_id) for each in kept.values() if each.finished_at < before}
    staying = {each.run_id for each in kept.values()}
    quoting = (e for e in Ledger(db).quoting() if e.kind == "contract" and e.run_id not in staying)
    unquoted = list(map(without_messages, quoting))
    return Pruning([each.sequence for each in gone], list(unused.values()), old, unquoted)


def _restarts(entries: list[Entry], kept: Collection[int]) -> Iterator[Entry]:
    """The entries that show that a kept run's rows were gone by the time of the next kept one."""
    has_kept: set[str] = set()
    pending: dict[str, Entry] = {}
    for entry in (each for each in entries if each.outcome is Outcome.SUCCEEDED):
        table = entry.table.id
        if entry.starts_afresh and table in has_kept:
            pending[table] = entry
        if entry.sequence in kept:
            has_kept.add(table)
            if table in pending:
                yield pending.pop(table)


class _Needs:
    """The entries that `trace` and the next run of each table read."""

    def __init__(self, db: DuckDBPyConnection, entries: list[Entry]) -> None:
        self._db = db
        self._ledger = Ledger(db)
        self._entries = entries
        self._successes: defaultdict[str, list[Entry]] = defaultdict(list)
        for entry in entries:
            if entry.outcome is Outcome.SUCCEEDED:
                self._successes[entry.table.id].append(entry)

    def sequences(self, pins: Pins) -> set[int]:
        found = [*self._ledger.newest(), *(entry for entry, _ in self._ledger.contents())]
        # `purge` finds the catalog's copies of these messages through their entries.
        found += erasure.plain_messages(self._ledger)
        found += (
            e for e in self._entries if "remasked" in e.state or ids.run(e.run_id) in pins.nodes
        )
        for table, runs in self._successes.items():
            found += self._behind_rows(runs)
            for moment in pins.reads.get(table, ()):
                found += _since_restart([each for each in runs if each.finished_at <= moment])
        needed: set[int] = set()
        followed: set[tuple[str, int | None]] = set()
        while found:
            entry = found.pop()
            if entry.sequence not in needed:
                needed.add(entry.sequence)
                for seen in entry.inputs:
                    if isinstance(seen, TableInput) and (seen.node, seen.sequence) not in followed:
                        followed.add((seen.node, seen.sequence))
                        found += self._behind_read(seen)
        return needed

    def _behind_rows(self, successes: list[Entry]) -> list[Entry]:
        """A contract works from all its runs since it last started afresh, with rows or without."""
        runs = _since_restart(successes)
        columns = columns_of(self._db, runs[-1].table)
        if not columns:
            return []
        if len(runs) == 1 or any(each.kind == "contract" for each in runs):
            return runs
        stamps = {
            name: set(self._db.execute(f"SELECT DISTINCT {quote(name)} FROM {table}").fetchall())
            for name, table in {(e.stamp.names.get("run_id", ""), e.table.sql) for e in runs}
            if name in columns
        }

        def may_have_rows(run: Entry) -> bool:
            found = stamps.get(run.stamp.names.get("run_id", ""))
            return run.wrote_rows and (found is None or (run.stamp.run_id,) in found)

        return [each for each in runs if may_have_rows(each) or each.run_id == runs[-1].version]

    def _behind_read(self, seen: TableInput) -> list[Entry]:
        """The runs whose rows a reader may have seen, and those that show what became of them."""
        if seen.sequence is None:
            return []
        runs = self._successes[seen.node]
        earlier = [each for each in runs if each.sequence <= seen.sequence]
        later = runs[len(earlier) :]
        if all(each.is_idle for each in later):
            return [*earlier[-1:], *later]  # The rows of then are those of now, with their stamps.
        undecided = list(takewhile(lambda each: not _replaces_all(each), later))
        return [*_since_restart(earlier), *later[: len(undecided) + 1]]


def _since_restart(successes: list[Entry]) -> list[Entry]:
    starts = (n for n in reversed(range(len(successes))) if successes[n].starts_afresh)
    return successes[next(starts, 0) :]


def _replaces_all(entry: Entry) -> bool:
    return entry.starts_afresh and entry.changed and "recomputed" not in entry.state
