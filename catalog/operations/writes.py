"""The changes that a caller can ask for.

Each is a plan that a store can commit, and also plain data, so that a remote store can send the
request to its server, which plans it there. No client ever sends a `Write`.
"""

from dataclasses import dataclass

from msgspec import Struct

from catalog.graph.view import View
from catalog.model.errors import UnknownRef
from catalog.model.records import Mark, MarkEvent
from catalog.model.secrets import redact
from catalog.questions.freshness import marking
from catalog.store import collections
from catalog.store.protocol import Reader, Write
from catalog.sync import guards
from catalog.sync.merges import move_runs
from catalog.sync.plan import SyncReport, SyncRequest, plan_failure, plan_forget, plan_sync


class MarkStale(Struct, frozen=True):
    ref: str
    reason: str
    by: str
    column: str | None = None

    def __call__(self, reader: Reader) -> tuple[Write, Mark]:
        return marking.plan_mark(View(reader), self.ref, self.reason, self.by, self.column)


class Resolve(Struct, frozen=True):
    ref: str
    by: str
    reason: str | None = None
    column: str | None = None
    mark: str | None = None

    def __call__(self, reader: Reader) -> tuple[Write, list[MarkEvent]]:
        view = View(reader)
        return marking.plan_resolve(view, self.ref, self.by, self.reason, self.column, self.mark)


@dataclass(frozen=True)
class Sync:
    request: SyncRequest

    def __call__(self, reader: Reader) -> tuple[Write, SyncReport]:
        write, report = plan_sync(reader, self.request)
        move_runs(reader, write)
        return write, report


class Forget(Struct, frozen=True):
    source: str

    def __call__(self, reader: Reader) -> tuple[Write, SyncReport]:
        if known := collections.source_collection(self.source).one(reader, self.source):
            return plan_forget(reader, known)
        raise UnknownRef(self.source, list(collections.SOURCES.scan(reader)))


class NoteFailure(Struct, frozen=True):
    source: str
    kind: str
    error: str

    def __call__(self, reader: Reader) -> tuple[Write, None]:
        guards.check_name(self.source)
        return plan_failure(reader, self.source, self.kind, redact(self.error)), None
