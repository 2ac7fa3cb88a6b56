"""The changes that a caller can ask for.

Each is a plan that a store can commit, and also plain data, so that a remote store can send the
request to its server, which plans it there. No client ever sends a `Write`.
"""

from msgspec import Struct
from msgspec.structs import replace

from catalog.graph.view import View
from catalog.model.errors import UnknownRef
from catalog.model.records import Mark, MarkEvent
from catalog.questions.freshness import marking
from catalog.store import collections
from catalog.store.protocol import Reader, Write
from catalog.sync.plan import SyncReport, plan_forget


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


class Forget(Struct, frozen=True):
    source: str
    by_steward: bool = True  # a server sets it from the token

    def __call__(self, reader: Reader) -> tuple[Write, SyncReport]:
        if known := collections.source_collection(self.source).one(reader, self.source):
            write, report = plan_forget(reader, known, by_steward=self.by_steward)
            return write, replace(report, notes=marking.keep_flags(reader, write))
        raise UnknownRef(self.source, list(collections.SOURCES.scan(reader)))
