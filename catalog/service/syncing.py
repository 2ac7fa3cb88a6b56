"""Reads sources and commits their claims."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import TypeVar

from catalog.model.claims import Claims, DeferredUnit
from catalog.model.errors import LineageError
from catalog.model.kinds import SourceKind
from catalog.model.secrets import redact
from catalog.operations.writes import Forget, NoteFailure, Sync
from catalog.store import collections
from catalog.store.protocol import Reader, Store, Write
from catalog.sync import guards
from catalog.sync.plan import SyncReport, SyncRequest
from catalog.sync.units import Units, digest

T = TypeVar("T")

DEFAULT_OVERDUE_AFTER = timedelta(days=7)

Progress = Callable[[str, int, int], None]
"""Called with a source's name, how many of its changed units are read, and how many there are."""

Plan = Callable[[Reader], tuple[Write, SyncReport]]


@dataclass(frozen=True)
class Source:
    """One thing to sync. With no name, it goes by its kind and is tied to where it was read.

    A file of OpenLineage events claims nothing itself: it is read as a plan for each of its jobs.
    """

    kind: str
    read: Callable[[], Claims | list[Plan]]
    name: str | None = None
    location: str | None = None  # as given, for telling which unnamed source failed
    overdue_after: timedelta | None = DEFAULT_OVERDUE_AFTER

    @property
    def effective_name(self) -> str:
        return str(self.kind) if self.name is None else self.name


@dataclass(frozen=True)
class Syncer:
    store: Store
    spellings: Mapping[str, str] = field(default_factory=dict)
    force: bool = False
    dry_run: bool = False
    progress: Progress | None = None

    def sync(self, sources: Sequence[Source]) -> list[SyncReport]:
        """Reads every source before writing any, so that bad input leaves the graph as it was."""
        prepared = [self._attempt(source, partial(self._prepare, source)) for source in sources]
        return [
            self._attempt(source, partial(self.commit, plan))
            for source, plans in zip(sources, prepared, strict=True)
            for plan in plans
        ]

    def commit(self, plan: Plan) -> SyncReport:
        return self.store.read(plan)[1] if self.dry_run else self.store.write(plan)

    def forget(self, name: str) -> SyncReport:
        return self.commit(Forget(name))

    def _prepare(self, source: Source) -> list[Plan]:
        guards.check_name(source.effective_name)
        found = source.read()
        if isinstance(found, Claims):
            return [Sync(self._request(source, found))]
        if source.name is None:
            return found
        # A named file of events is a source too, so that its health is known.
        nothing = Claims(source.kind, {}, source.location)
        return [*found, Sync(self._request(source, nothing))]

    def _request(self, source: Source, claims: Claims) -> SyncRequest:
        """Does the slow part, parsing what changed, while other writers can still work."""
        name, named = source.effective_name, source.name is not None
        deferred = any(isinstance(unit, DeferredUnit) for unit in claims.units.values())
        units = Units(claims, self.spellings, _readers_digest() if deferred else "")

        def manifest(reader: Reader) -> dict[str, str]:
            known = collections.source_collection(name).one(reader, name)
            guards.check_source(reader, name, claims, known, named=named)
            return collections.MANIFESTS.one(reader, name) or {}

        units.changed_since(
            self.store.read(manifest), self.progress and partial(self.progress, name)
        )
        overdue_after = source.overdue_after and source.overdue_after.total_seconds()
        return SyncRequest(name, claims, units, named, self.force, overdue_after or None)

    def _attempt(self, source: Source, step: Callable[[], T]) -> T:
        try:
            return step()
        except LineageError as error:
            if not self.dry_run:
                with suppress(LineageError):  # The store itself may be what failed.
                    self._record_failure(source, error)
            raise

    def _record_failure(self, source: Source, error: LineageError) -> None:
        name = source.effective_name
        guards.check_name(name)
        known = self.store.read(
            lambda reader: collections.source_collection(name).one(reader, name)
        )
        # A slip at the prompt must not make somebody else's healthy source look broken.
        if known is None:
            is_this_source = source.name is not None
        else:
            same_place = source.name is not None or known.location == source.location
            is_this_source = same_place and known.kind == source.kind
        if is_this_source:
            self.store.write(NoteFailure(name, source.kind, redact(str(error))))


def ledger_source(store: Store, home: Path, name: str | None) -> Source | None:
    """The run ledger of the warehouse in `home`, if there is one."""
    if not (home / "warehouse.duckdb").exists():
        return None
    from catalog.sources.ledger import read_ledger

    def read() -> Claims:
        known = store.read(
            lambda reader: collections.SOURCES.one(reader, name or SourceKind.LEDGER.value)
        )
        return read_ledger(home, since=known.bookmark if known else None)

    # It changes only when a job runs, and is synced whenever one does, so is never overdue.
    return Source(SourceKind.LEDGER, read, name, overdue_after=None)


@cache
def _readers_digest() -> str:
    """Changes whenever the code that builds units does, so that an upgrade reads all afresh."""
    package = Path(__file__).parent.parent
    files = sorted(
        f for part in ("model", "sql", "olc", "sources") for f in (package / part).rglob("*.py")
    )
    return digest(b"".join([version("sqlglot").encode(), *(f.read_bytes() for f in files)]))
