"""The outbox: events for notifications, written in the same commit as their cause.

An event only names its cause; the sender works out whom it affects. The store, not the writer's
configuration, says whether anybody sends, so a job with no lineage.yaml queues events too.
"""

from collections.abc import Iterable
from uuid import uuid4

from msgspec import Struct, json
from msgspec.structs import replace

from catalog.model import time
from catalog.model.graph import Node
from catalog.model.kinds import FLOW, NodeKind, Precedence, SourceKind
from catalog.model.records import MarkEvent, SourceState, Subscription
from catalog.model.runs import Outcome, Run
from catalog.store.collections import (
    BOOKKEEPING,
    ONLY,
    RUNS,
    SUBSCRIPTION,
    RecordCollection,
    key,
    source_collection,
)
from catalog.store.protocol import Reader, Write
from catalog.sync.relink import GraphDiff

_RUN = key(RUNS.name, "")
_FAILED = f'"outcome":"{Outcome.FAILED}"'
_ROUTINE = dict.fromkeys(["version", "input_versions", "updated_at", "freshness"])
_OF_RUNS = (NodeKind.RUN.prefix, NodeKind.JOB.prefix)


class Event(Struct, frozen=True, omit_defaults=True):
    at: str
    revision: int | None = None
    is_correction: bool = False  # That revision changed what the catalog knows, and no data.
    is_first_sync: bool = False  # It brought the past, of which only exposed PII is news.
    marks: tuple[MarkEvent, ...] = ()
    failed_runs: tuple[Run, ...] = ()
    failing_source: SourceState | None = None


EVENTS = RecordCollection(f"{BOOKKEEPING}event", Event, readable=True)  # time, random id


def queue(reader: Reader, write: Write, event: Event) -> None:
    if _subscription(reader):
        _put(write, event)


def queue_revision(
    reader: Reader, write: Write, diff: GraphDiff, known: SourceState | None, by: Precedence
) -> None:
    """Not a routine run, which thus costs no round trip, nor the syncs that set a catalog up."""
    is_correction = by is Precedence.CORRECTION
    is_first = not (known and known.last_success) and not is_correction
    subscription = write.revision and _is_more_than_a_run(diff) and _subscription(reader)
    if subscription and (subscription.checked_at or not is_first):
        _put(write, Event(time.now(), write.revision, is_correction, is_first))


def queue_failed_runs(reader: Reader, write: Write, source: str, kind: str) -> None:
    """Those in the write that are not already stored, under whichever table."""
    runs = {each: value for each, value in write.records.items() if each.startswith(_RUN)}
    failed = list(_failures(runs.values()))
    if not failed or not (subscription := _subscription(reader)):
        return
    run_ids = {run.id for run in failed}
    stored = reader.records([each for each in runs if each.rpartition("\t")[2] in run_ids])
    old = {run.id for run in _failures(stored.values())}
    new = [replace(run, inputs=(), details={}) for run in failed if run.id not in old]
    known = source_collection(source).one(reader, source)
    if not (known and known.last_success):
        # A first sync brings the past, but a job's first run may have failed just now.
        is_live = kind in (SourceKind.OPENLINEAGE, SourceKind.LEDGER)
        new = [run for run in new if is_live and run.finished_at >= subscription.since]
    if new:
        _put(write, Event(time.now(), write.revision, failed_runs=tuple(new)))


def _subscription(reader: Reader) -> Subscription | None:
    found = SUBSCRIPTION.one(reader, ONLY)
    return None if found is None or found.lapsed else found


def _put(write: Write, event: Event) -> None:
    EVENTS.put(write, key(event.at, uuid4().hex), event)


def _failures(records: Iterable[str | None]) -> Iterable[Run]:
    runs = (json.decode(each, type=Run) for each in records if each and _FAILED in each)
    return (run for run in runs if run.outcome is Outcome.FAILED)


def _is_more_than_a_run(diff: GraphDiff) -> bool:
    def gist(node: Node | None) -> object:
        return node and {**node.props, **_ROUTINE}

    nodes = (sides for each, sides in diff.nodes.items() if not each.startswith(_OF_RUNS))
    return any(gist(before) != gist(after) for before, after in nodes) or any(
        link.kind in FLOW and None in sides for link, sides in diff.edges.items()
    )
