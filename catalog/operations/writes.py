"""Retiring a source, which a token may do by the source's name and not by its role."""

from msgspec import Struct
from msgspec.structs import replace

from catalog.model.errors import UnknownRef
from catalog.questions.freshness import marking
from catalog.store import collections
from catalog.store.protocol import Reader, Write
from catalog.sync.merges import move_runs
from catalog.sync.plan import SyncReport, plan_forget


class Forget(Struct, frozen=True):
    source: str
    by_steward: bool = True  # a server sets it from the token

    def __call__(self, reader: Reader) -> tuple[Write, SyncReport]:
        if known := collections.source_collection(self.source).one(reader, self.source):
            write, report = plan_forget(reader, known, by_steward=self.by_steward)
            move_runs(reader, write)
            return write, replace(report, notes=marking.keep_flags(reader, write))
        raise UnknownRef(self.source, list(collections.SOURCES.scan(reader)))
