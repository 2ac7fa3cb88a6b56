"""The writes of a sync.

Each is a plan that a store can commit, and also plain data, so that a remote store can send the
request to its server, which plans it there. No client ever sends a `Write`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from msgspec import Struct
from msgspec.structs import replace

from catalog.model.kinds import SourceKind
from catalog.model.records import Counts
from catalog.model.secrets import redact
from catalog.questions.freshness.marking import keep_flags
from catalog.sources.interface import Increment
from catalog.store.protocol import Reader, Write
from catalog.sync import guards, outbox
from catalog.sync.late_runs import leave_out_pruned_runs
from catalog.sync.merges import move_runs
from catalog.sync.plan import SyncReport, SyncRequest, plan_failure, plan_sync
from catalog.sync.units import Units


@dataclass(frozen=True)
class Sync:
    request: SyncRequest

    def __call__(self, reader: Reader, own: Write | None = None) -> tuple[Write, SyncReport]:
        write, report = plan_sync(reader, self.request)
        write.records |= own.records if own else {}
        # The ledger's ids are those of the warehouse, and never give way to others.
        move_runs(reader, write, also_new=self.request.claims.kind != SourceKind.LEDGER)
        notes = [*self.request.claims.notes, *leave_out_pruned_runs(reader, write)]
        outbox.queue_failed_runs(reader, write, self.request.name, self.request.claims.kind)
        return write, replace(report, notes=notes + keep_flags(reader, write))


@dataclass(frozen=True)
class Apply:
    """Commits an increment's own records and the claims that follow from them together."""

    increment: Increment
    spellings: Mapping[str, str]

    def __call__(self, reader: Reader) -> tuple[Write, SyncReport]:
        own = Write()
        name, claims = self.increment.source, self.increment.apply(reader, own)
        if claims is None:
            outbox.queue_failed_runs(reader, own, name, SourceKind.OPENLINEAGE)
            return own, SyncReport(name, reader.state.revision, False, Counts(), Counts(), [], 0)
        # Events may take back any number of nodes, and nobody is there to force it.
        units = Units(claims, self.spellings, parallel=False)
        request = SyncRequest(name, claims, units, force=True, by_steward=False)
        return Sync(request)(reader, own)


def prefetch(reader: Reader, plans: Sequence[Apply]) -> None:
    """For the plans of one commit, whose increments are of one kind."""
    increments = [each.increment for each in plans]
    increments[0].prefetch(reader, increments)


class NoteFailure(Struct, frozen=True):
    source: str
    kind: str
    error: str

    def __call__(self, reader: Reader) -> tuple[Write, None]:
        guards.check_name(self.source)
        return plan_failure(reader, self.source, self.kind, redact(self.error)), None
