"""The inputs of a table's earlier runs, from the ledger, and how they have changed since."""

import hashlib
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from catalog.model import time
from catalog.model.errors import BadInput
from ingest_jobs.contracts.dependence import is_row_wise, is_volatile
from ingest_jobs.contracts.options import RunOptions
from ingest_jobs.contracts.plan import Plan
from ingest_jobs.contracts.sources import Source
from ingest_jobs.entries import Entry, FileInput, TableInput
from ingest_jobs.files.discovery import natural_order
from ingest_jobs.ledger import Ledger
from ingest_jobs.sql import Table
from ingest_jobs.staging import printable

_CLOCK_SLACK_SECONDS = 2  # some file systems keep times no finer
_CHUNK_BYTES = 1 << 20


def is_incremental(plan: Plan, source: Source) -> bool:
    """Whether a run adds to what earlier ones read. An append does, or it would repeat rows.

    The exception is a dated snapshot: an append of a whole table by a plan that reads the clock.
    """
    if plan.strategy == "append" and not plan.asks_for_increments:
        return not (source.table and is_volatile(plan))
    return plan.asks_for_increments


@dataclass(frozen=True)
class FileChanges:
    """How a source's files differ from those that the table's rows came from."""

    present: Sequence[Path]  # each content once, in the order of loading
    new: Sequence[Path]
    grown: dict[Path, FileInput]  # of the new ones, those that start with their earlier bytes
    rewritten: Sequence[FileInput]  # the earlier versions of files that changed otherwise
    gone: Sequence[FileInput]  # no longer in the source, though their rows are in the table
    moved: dict[str, str]  # a hash → where those bytes are now, if they were read elsewhere
    reordered: bool  # whether files that were read already now come in another order
    in_order: bool  # whether the new ones come after all of those

    def __bool__(self) -> bool:
        return bool(self.new or self.rewritten or self.reordered)


class Memory:
    """A table's load history: the successful runs behind its rows, and the files they read."""

    def __init__(self, ledger: Ledger, table: Table) -> None:
        self.last = ledger.latest(table)
        self._ledger = ledger
        self.runs: list[Entry] = []  # from the last one that read every input
        for entry in ledger.since_restart(table) if self.last else ():
            if "recomputed" in entry.state:
                self.runs.clear()
            self.runs.append(entry)
        self._held: dict[str, FileInput] = {}  # by hash, in the order read
        self.displaced: dict[str, FileInput] = {}  # earlier versions, whose rows may have stayed
        self._moved: dict[str, str] = {}
        for entry in self.runs:
            self._hold(entry)
        self._hashes: dict[Path, str] = {}
        self._read_at = {
            file.source: (file, time.parse(entry.started_at).timestamp())
            for entry in self.runs
            for file in entry.files
        }

    def is_current(self, plan: Plan, sources: Sequence[Source], options: RunOptions) -> bool:
        """Whether the last run had this contract and these inputs."""
        if not self.last or options.full_refresh:
            return False
        if self.last.state.get("fingerprint") != plan.fingerprint:
            return False
        if self.needs_repair(plan, sources, options):
            return False
        if self.is_outdated(plan) and "outdated" not in self.last.state:
            return False  # a run has yet to record that
        return all(self.is_unchanged(source, plan, options) for source in sources)

    def needs_repair(self, plan: Plan, sources: Sequence[Source], options: RunOptions) -> bool:
        """Whether the first release may have left other rows than a rebuild, which loses none.

        It never recomputed, took files in the order of their names as text, and repeated the
        rows of a file that had grown.
        """
        source = sources[0]
        if not self.last or "built_by" in self.last.state or not is_incremental(plan, source):
            return False
        if plan.dimension or options.input or self.is_outdated(plan):
            return False
        held = [each.source for each in self._held.values()]
        files = {source_of(each): each for each in source.files}
        if not all(
            e.source in files and _has_grown(files[e.source], e) for e in self.displaced.values()
        ):
            return False
        if not all(each.staged or each.source in files for each in self._held.values()):
            return False
        misordered = plan.needs_order and held != sorted(held, key=natural_order)
        partial = len(self.runs) > 1 and not is_row_wise(plan, source.twins(sources))
        return misordered or partial or bool(self.displaced)

    def is_outdated(self, plan: Plan) -> bool:
        """Whether the table has rows that another version of the contract made."""
        return bool(self.built_by(plan) - {plan.logic})

    def built_by(self, plan: Plan) -> set[str]:
        """The `Plan.logic` of each version of the contract that made some of the rows."""
        if not self.last or not self.last.rows_in_table:
            return set()
        if "built_by" in self.last.state:
            return set(self.last.state["built_by"])
        adds = plan.strategy == "append" or plan.asks_for_increments
        writers = [e for e in self.runs if e.counts and e.counts.written] if adds else [self.last]
        found = {each.state.get("fingerprint") for each in writers}
        return {plan.logic if each == plan.fingerprint else each for each in found if each}

    def is_unchanged(self, source: Source, plan: Plan, options: RunOptions) -> bool:
        """Whether an input has nothing that the last run did not see."""
        if not self.last:
            return False
        if source.table:
            versions = {e.node: e.version for e in self.last.inputs if isinstance(e, TableInput)}
            now = self._ledger.latest(source.table)
            if now is None or versions.get(source.table.id) != now.version:
                return False
            return bool(source.link) or not plan.needs_order or not self._is_restamped(now)
        state, hashes = self.last.state, list(map(self.sha256, source.files))
        if source.link:
            return sorted(state.get("links", {}).get(source.link.name, ())) == sorted(hashes)
        if is_incremental(plan, source):
            return not self.changes(source.files, plan, options)
        then = state.get("files", [])
        return hashes == then if plan.needs_order else sorted(hashes) == sorted(then)

    def seen(self, table: Table) -> list[TableInput]:
        """A source table as each run read it."""
        reads = (each for entry in self.runs for each in entry.inputs)
        return [e for e in reads if isinstance(e, TableInput) and e.node == table.id]

    def rows_read(self, file: FileInput) -> int | None:
        counts = (entry.state.get("rows", {}).get(file.sha256) for entry in self.runs)
        return next((each for each in counts if each is not None), None)

    def distinct(self, files: Sequence[Path], plan: Plan) -> list[Path]:
        """Each content once. Where the later file wins, a copy stands in the later place."""
        step = -1 if plan.needs_order else 1
        first: dict[str, Path] = {}
        for file in files[::step]:
            first.setdefault(self.sha256(file), file)
        return list(first.values())[::step]

    def changes(self, files: Sequence[Path], plan: Plan, options: RunOptions) -> FileChanges:
        present = self.distinct(files, plan)
        by_source = {source_of(each): each for each in files}
        hashes = {self.sha256(each): source_of(each) for each in present}
        held = self._held | {
            sha256: file
            for sha256, file in self.displaced.items()
            if hashes.get(sha256, file.source) != file.source  # renamed, as a log is in rotation
        }
        pairs = {(each.source, each.sha256) for each in held.values()}
        grown, rewritten, gone = {}, [], []
        for file in (each for each in held.values() if each.sha256 not in hashes):
            path = by_source.get(file.source)
            if path is None or (file.source, self.sha256(path)) in pairs:
                gone.append(file)
            elif path in present and self.sha256(path) not in held and _has_grown(path, file):
                grown[path] = file
            else:
                rewritten.append(file)
        new = [each for each in present if self.sha256(each) not in held]
        then = {sha256: self._moved.get(sha256, each.source) for sha256, each in held.items()}
        now = {sha256: hashes.get(sha256, source) for sha256, source in then.items()}
        moved = {sha256: source for sha256, source in now.items() if source != then[sha256]}
        if options.input or not plan.needs_order:  # then files count in the order of their runs
            # Readers of the table order its rows by their source stamps.
            stamped = self.last and self.last.state.get("by_name") and plan.contract.lineage.enabled
            restamp = stamped and not options.input and all(each.staged for each in gone)
            reordered = bool(restamp and moved) and not _in_same_order(then, now | hashes)
            return FileChanges(present, new, grown, rewritten, gone, {}, reordered, True)
        stayed = sorted(then.keys() & hashes, key=lambda sha256: natural_order(then[sha256]))
        reordered = stayed != [each for each in hashes if each in held]
        places = list(map(natural_order, now.values()))
        in_order = not (new and places) or natural_order(source_of(new[0])) >= max(places)
        return FileChanges(present, new, grown, rewritten, gone, moved, reordered, in_order)

    def sha256(self, path: Path) -> str:
        """A file that has not been touched since a run read it is not hashed again."""
        if path not in self._hashes:
            try:
                self._hashes[path] = self._recalled(path) or _hashed(path)
            except OSError as error:
                raise BadInput(f"cannot be read: {error.strerror}", file=path) from error
        return self._hashes[path]

    def _is_restamped(self, upstream: Entry) -> bool:
        """Whether the source table has been rebuilt, with the same rows, from other file names."""
        seen = self.seen(upstream.table)
        then = self._ledger.as_seen(seen[-1]) if seen and upstream.starts_afresh else None
        names = [[file.source for file in each.files] for each in (then or upstream, upstream)]
        return names[0] != names[1]

    def _hold(self, entry: Entry) -> None:
        own = set(entry.state.get("files", ()))  # the others are links
        files = {each.sha256: each for each in entry.files if each.sha256 in own}
        if (replaced := entry.state.get("replaced")) is None:
            paths = {each.source for each in files.values()}
            replaced = [sha for sha, each in self._held.items() if each.source in paths]
            self.displaced |= {sha: self._held[sha] for sha in replaced if sha not in files}
        for sha256 in (*replaced, *files):
            self._held.pop(sha256, None)
            self._moved.pop(sha256, None)
        self._held |= files
        self._moved |= entry.state.get("moved", {})

    def _recalled(self, path: Path) -> str | None:
        file, read_at = self._read_at.get(source_of(path), (None, 0.0))
        status = path.stat()
        untouched = max(status.st_mtime, status.st_ctime) < read_at - _CLOCK_SLACK_SECONDS
        return file.sha256 if file and untouched and file.size_bytes == status.st_size else None


def source_of(path: Path) -> str:
    """A path as the ledger records it."""
    return printable(os.path.normpath(path.absolute()))


def copies_of(file: FileInput, home: Path) -> Iterable[Path]:
    """Where a file's bytes may still be: where it was read, or in the staging area."""
    places = (Path(file.source), *([home / file.staged] if file.staged else ()))
    return (each for each in places if each.is_file() and each.stat().st_size == file.size_bytes)


def _in_same_order(then: Mapping[str, str], now: Mapping[str, str]) -> bool:
    """Whether files, by hash, sort by their earlier names just as by their current ones."""
    files = sorted(now, key=lambda each: natural_order(now[each]))
    return all(a < b for a, b in pairwise(natural_order(then.get(f, now[f])) for f in files))


def _has_grown(path: Path, before: FileInput) -> bool:
    """Whether whole lines were added to a file's end, and nothing else has changed."""
    digest, left, chunk = hashlib.sha256(), before.size_bytes, b""
    with path.open("rb") as stream:
        while left and (chunk := stream.read(min(left, _CHUNK_BYTES))):
            digest.update(chunk)
            left -= len(chunk)
        at_line_end = chunk.endswith((b"\n", b"\r")) or stream.read(1) in (b"\n", b"\r")
    return at_line_end and digest.hexdigest() == before.sha256


def _hashed(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
