"""What a contract reads, and what has changed in it since the table was last written."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from catalog.model import time
from catalog.model.claims import Ref
from catalog.model.errors import BadInput
from catalog.model.runs import Outcome
from catalog.olc import neighbours, references
from catalog.olc.contract import Link
from catalog.olc.mesh import LoadedContract, Mesh
from ingest_jobs.contracts import landing
from ingest_jobs.contracts.options import RunOptions
from ingest_jobs.contracts.places import at
from ingest_jobs.contracts.plan import Plan, table_of
from ingest_jobs.entries import Entry, TableInput
from ingest_jobs.ledger import Ledger
from ingest_jobs.sql import Table
from ingest_jobs.staging import printable

_CLOCK_SLACK_SECONDS = 2  # some file systems keep times no finer


@dataclass(frozen=True)
class Source:
    """The contract's source or one of its links: a table, or else some files."""

    field: str
    link: Link | None = None
    table: Table | None = None
    place: Path | None = None
    files: Sequence[Path] = ()
    passed_over: Sequence[Path] = ()
    format: str | None = None

    @property
    def name(self) -> str:
        return str(self.table or self.place)


def find_sources(plan: Plan, mesh: Mesh, options: RunOptions) -> list[Source]:
    """The source first, and then the links."""
    loaded, source = plan.loaded, plan.contract.source
    declared = {each.link and each.name: each for each in neighbours.inputs(loaded)}
    found = []
    with at(loaded, "source"):
        if options.input:
            files, others = landing.files_at(options.input, None, None)
            found.append(
                Source(
                    "source",
                    None,
                    None,
                    options.input,
                    files,
                    others,
                    source.format if source else None,
                )
            )
        elif source and source.path:
            found.append(_source("source", declared[None], source.path, plan, mesh, options))
        else:
            raise BadInput("the contract names no source. Give it a file with --input")
    for number, link in enumerate(plan.contract.links):
        with at(loaded, place := f"links[{number}]"):
            if not (path := link.table or link.path):
                raise BadInput("give a `path` or a `table`")
            found.append(_source(place, declared[link.name], path, plan, mesh, options))
    return found


def loads_increments(plan: Plan, options: RunOptions) -> bool:
    """An overwrite reads everything, or it would leave only the latest increment."""
    source = plan.contract.source
    incremental = source is not None and source.load_mode == "incremental"
    return incremental and plan.strategy != "overwrite" and not options.full_refresh


def skips_read_files(plan: Plan, options: RunOptions) -> bool:
    appends = plan.strategy == "append" and not options.full_refresh
    return appends or loads_increments(plan, options)


class Memory:
    """What the ledger knows of the runs that made a table what it is."""

    def __init__(self, ledger: Ledger, table: Table) -> None:
        self.last = ledger.latest(table)
        self._ledger = ledger
        self._runs: list[Entry] = []
        for entry in ledger.history(table) if self.last else ():
            if entry.outcome is Outcome.SUCCEEDED:
                self._runs = [entry] if entry.starts_afresh else [*self._runs, entry]
        self._hashes: dict[Path, str] = {}
        self._held_at: dict[str, list[str]] = {}  # a path → the hashes read there, in order
        for file in (file for entry in self._runs for file in entry.files):
            self._held_at.setdefault(file.source, []).append(file.sha256)
        self._read_at = {
            file.source: (file, time.parse(entry.started_at).timestamp())
            for entry in self._runs
            for file in entry.files
        }

    def unread(self, files: Iterable[Path], *, restored: bool) -> list[Path]:
        """The files whose bytes no run has read as its source, each once.

        With `restored`, also those put back as they once were, which undo what replaced them.
        """
        seen = {sha256 for entry in self._runs for sha256 in entry.state.get("files", ())}
        fresh: dict[str, Path] = {}
        for file in files:
            if self.sha256(file) not in seen or (restored and self._is_restored(file)):
                fresh.setdefault(self.sha256(file), file)
        return list(fresh.values())

    def has_read(self, path: Path) -> bool:
        """Whether some run read a file at this path, whatever it held then."""
        return printable(os.path.normpath(path.absolute())) in self._read_at

    def sha256(self, path: Path) -> str:
        """A file that has not been touched since a run read it is not hashed again."""
        if path not in self._hashes:
            try:
                self._hashes[path] = self._recalled(path) or _hashed(path)
            except OSError as error:
                raise BadInput(f"cannot be read: {error.strerror}", file=path) from error
        return self._hashes[path]

    def is_current(self, plan: Plan, sources: Sequence[Source], options: RunOptions) -> bool:
        """Whether the last run had this contract and these inputs."""
        if not self.last or options.full_refresh:
            return False
        if self.last.state.get("fingerprint") != plan.fingerprint:
            return False
        return all(self.is_unchanged(source, plan, options) for source in sources)

    def is_unchanged(self, source: Source, plan: Plan, options: RunOptions) -> bool:
        """Whether an input has nothing that the last run did not see."""
        if not self.last:
            return False
        if source.table:
            versions = {e.node: e.version for e in self.last.inputs if isinstance(e, TableInput)}
            now = self._ledger.latest(source.table)
            return now is not None and versions.get(source.table.id) == now.version
        if not source.link and skips_read_files(plan, options):
            return not self.unread(source.files, restored=bool(plan.key))
        state = self.last.state
        then = state.get("links", {}).get(source.link.name) if source.link else state.get("files")
        return set(then or ()) == set(map(self.sha256, source.files))

    def _is_restored(self, path: Path) -> bool:
        held = self._held_at.get(printable(os.path.normpath(path.absolute())), [])
        return self.sha256(path) in held and self.sha256(path) != held[-1]

    def _recalled(self, path: Path) -> str | None:
        file, read_at = self._read_at.get(printable(str(path.absolute())), (None, 0.0))
        status = path.stat()
        untouched = max(status.st_mtime, status.st_ctime) < read_at - _CLOCK_SLACK_SECONDS
        return file.sha256 if file and untouched and file.size_bytes == status.st_size else None


def _source(
    field: str, declared: neighbours.Input, path: str, plan: Plan, mesh: Mesh, options: RunOptions
) -> Source:
    link, source = declared.link, plan.contract.source
    if isinstance(declared.node, Ref) and (table := _table(declared.node, path, plan.loaded, mesh)):
        return Source(field, link, table)
    if link:
        format_, pattern = link.type if "type" in link.model_fields_set else None, None
    else:
        assert source is not None
        format_ = source.format or source.type
        pattern = source.pattern or (source.partition.file_pattern if source.partition else None)
    place = landing.locate(path, plan.loaded, mesh.root, options.landing_root)
    may_be_missing = not link and source is not None and source.empty_behavior == "skip"
    if may_be_missing and not landing.exists(place):
        return Source(field, place=place)
    files, others = landing.files_at(place, format_, pattern)
    if link and not files:
        raise BadInput(f"there is no file at {place}")
    return Source(field, link, None, place, files, others, format_)


def _table(ref: Ref, path: str, loaded: LoadedContract, mesh: Mesh) -> Table | None:
    """A table of the mesh, or else of the warehouse. None for a path where no table is stored."""
    tables = list(dict.fromkeys(map(table_of, mesh.resolve(ref))))
    if len(tables) > 1:
        raise BadInput(f"{ref.text} may mean {' or '.join(map(str, tables))}")
    if tables or references.is_location(path):
        return tables[0] if tables else None
    *qualifiers, name = references.table_parts(path)
    own = not qualifiers or loaded.scope.plain_layer(qualifiers[-1]) in references.LAYERS
    return Table(table_of(loaded).schema if own else qualifiers[-1], name)


def _hashed(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
