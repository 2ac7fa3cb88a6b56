"""Reads sources and commits their claims."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar

from catalog.model.claims import Claims, DeferredUnit
from catalog.model.errors import LineageError
from catalog.model.secrets import redact
from catalog.operations.syncs import Apply, NoteFailure, Sync, prefetch
from catalog.service.environment import is_remote
from catalog.sources import ledger
from catalog.sources.interface import Context, Increment, SourceType
from catalog.sources.registry import reader_version
from catalog.store import collections
from catalog.store.group_commit import GroupCommit, Plan
from catalog.store.protocol import Reader, Store
from catalog.sync import guards
from catalog.sync.plan import SyncReport, SyncRequest
from catalog.sync.units import Units

T = TypeVar("T")

DEFAULT_OVERDUE_AFTER = timedelta(days=7)

Progress = Callable[[str, int, int], None]
"""Called with a source's name, how many of its changed units are read, and how many there are."""

Step = Callable[[], list[SyncReport]]


@dataclass(frozen=True)
class Source:
    """One thing to sync. With no name, it goes by its kind and is tied to where it was read."""

    kind: str
    read: Callable[[Any], Claims | Iterable[Increment]]  # takes the state of its last sync
    name: str | None = None
    location: str | None = None
    overdue_after: timedelta | None = DEFAULT_OVERDUE_AFTER

    @classmethod
    def of(cls, kind: SourceType[T], settings: T, context: Context, name: str | None) -> Self:
        location = kind.location(settings)

        def read(state: Any) -> Claims | Iterable[Increment]:
            found = kind.read(settings, replace(versioned(context, kind), state=state))
            if not isinstance(found, Claims):
                return found
            return replace(
                found,
                kind=kind.name,
                precedence=kind.precedence,
                location=redact(found.location or location),
                host=context.host,
            )

        return cls(kind.name, read, name, location)

    @classmethod
    def ledger(cls, home: Path, name: str | None) -> Self | None:
        """The run ledger of the warehouse in `home`, if there is one."""
        if not (home / "warehouse.duckdb").exists():
            return None
        # It changes only when a job runs, and is synced whenever one does, so is never overdue.
        source = cls.of(ledger.SOURCE, ledger.Settings(home), Context(), name)
        return replace(source, overdue_after=None)

    @property
    def effective_name(self) -> str:
        return str(self.kind) if self.name is None else self.name


def versioned(context: Context, kind: SourceType[Any]) -> Context:
    return replace(context, version=reader_version(kind.read))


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
            report
            for source, steps in zip(sources, prepared, strict=True)
            for step in steps
            for report in self._attempt(source, step)
        ]

    def apply(self, increments: Iterable[Increment]) -> list[SyncReport]:
        """Commits them in groups, and stops after a group in which one has failed."""
        plans = [Apply(each, self.spellings) for each in increments]
        if self.dry_run or is_remote(self.store):
            return list(map(self.commit, plans))
        return list(GroupCommit[SyncReport](self.store, prefetch).commit(plans))

    def commit(self, plan: Plan[SyncReport]) -> SyncReport:
        return self.store.read(plan)[1] if self.dry_run else self.store.write(plan)

    def _prepare(self, source: Source) -> list[Step]:
        def whole(claims: Claims) -> Step:
            plan = Sync(self._request(source, claims))
            return lambda: [self.commit(plan)]

        guards.check_name(source.effective_name)
        found = source.read(self.store.read(partial(_state, source)))
        if isinstance(found, Claims):
            return [whole(found)]
        steps: list[Step] = [partial(self.apply, list(found))]
        if source.name is not None:  # A named file of events is a source too, with its own health.
            steps.append(whole(Claims(source.kind, {}, source.location)))
        return steps

    def _request(self, source: Source, claims: Claims) -> SyncRequest:
        """Does the slow part, parsing what changed, while other writers can still work."""
        name, named = source.effective_name, source.name is not None
        builders = (unit.build for unit in claims.units.values() if isinstance(unit, DeferredUnit))
        version = "".join(sorted(set(map(reader_version, builders))))
        units = Units(claims, self.spellings, version)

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


def _state(source: Source, reader: Reader) -> Any:
    """A source of another kind under this name will be refused, and its state is not ours."""
    name = source.effective_name
    known = collections.SOURCES.one(reader, name)
    return collections.STATES.one(reader, name) if known and known.kind == source.kind else None
