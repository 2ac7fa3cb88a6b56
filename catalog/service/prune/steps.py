"""Prunes a catalog and its warehouse.

The cut is committed first, and from then on every answer that reaches past it says so. What follows
only deletes what no other answer reads, so it can be done in batches and stopped at any point.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from typing import Annotated, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from catalog.graph.view import View
from catalog.model import time
from catalog.model.kinds import Direction, EdgeKind, NodeKind
from catalog.questions.history.moments import When, readable
from catalog.questions.history.revisions import opening_at
from catalog.service.prune import revisions, runs
from catalog.service.session import Session
from catalog.sources.ledger.purging import plan_purge
from catalog.sources.openlineage.pruning import plan_job_pruning
from catalog.sources.openlineage.records import JOBS
from catalog.store.collections import MARKS, RERUNS, REVISIONS, RUNS, key
from catalog.store.cut import Cut, cut_of, save_cut
from catalog.store.protocol import Reader, Store, Write
from catalog.store.sqlite import SqliteStore
from catalog.sync.outbox import EVENTS
from ingest_jobs import pruning
from ingest_jobs.warehouse import Warehouse

T = TypeVar("T")

RECORDS_PER_COMMIT = 5_000
_STEPS_PER_COMMIT = 50

Step = Callable[[View], Write]
"""Plans the removals of one table, job or stretch of revisions. Any first part of them is sound."""


class Pruned(Struct, frozen=True):
    """What was removed, or in a dry run would be."""

    dry_run: bool
    before: Annotated[str, "The cut, in ISO 8601 and UTC."]
    revisions: int
    runs: Annotated[int, "In the catalog. A run counts once for each table."]
    ledger_entries: Annotated[int, "In the warehouse."]
    files: Annotated[list[str], "The staged copies, relative to the home folder."]
    file_bytes: int
    notes: list[str]


def prune(catalog: Session, before: When, *, dry_run: bool) -> Pruned:
    """Where there is nothing to remove it makes no cut, and answers go on claiming to be whole."""
    has_old = catalog.store.read(partial(_has_revisions_before, before))
    if not (dry_run or has_old):
        preview = _prune(catalog, before, dry_run=True)
        if not (preview.runs or preview.ledger_entries):
            return replace(preview, dry_run=False)
    return _prune(catalog, before, dry_run=dry_run)


def _has_revisions_before(when: When, reader: Reader) -> bool:
    return opening_at(reader, when, time.now()).revision > 0


def _prune(catalog: Session, before: When, *, dry_run: bool) -> Pruned:
    store = catalog.store
    cut, newly_cut, notes = _commit(store, partial(_plan_cut, before), dry_run)
    ledger = pruning.prune(
        Warehouse(catalog.home),
        cut.before,
        store.read(_pins),
        lambda entries: store.write(lambda reader: (plan_purge(reader, entries), None)),
        dry_run=dry_run,
    )
    steps = deque(store.read(lambda reader: list(_steps(reader, cut, ledger.kept_runs))))
    removed: Counter[str] = Counter()
    while steps:
        done, counts = _commit(store, partial(_plan_batch, steps, dry_run), dry_run)
        removed += counts
        for _ in range(done):
            steps.popleft()
    if isinstance(store, SqliteStore) and not dry_run:
        store.vacuum()
    files = sorted(each.staged for each in ledger.files if each.staged)
    size = sum(each.size_bytes for each in ledger.files)
    numbers = (newly_cut, removed[RUNS.name], len(ledger.entries))
    return Pruned(dry_run, cut.before, *numbers, files, size, notes)


def _commit(store: Store, plan: Callable[[Reader], tuple[Write, T]], dry_run: bool) -> T:
    return store.read(plan)[1] if dry_run else store.write(plan)


def _plan_cut(when: When, reader: Reader) -> tuple[Write, tuple[Cut, int, list[str]]]:
    """The cut, how many more revisions lie before it than before the last, and notes."""
    now, old = time.now(), cut_of(reader)
    before, notes = opening_at(reader, when, now).moment, []
    queued = EVENTS.scan(reader).values()
    named = REVISIONS.get(reader, {key(each.revision) for each in queued if each.revision})
    needed = min([before, *(e.at for e in queued), *(e.at for e in named.values())])
    if needed < before:
        before = needed
        notes.append(
            f"History from {readable(before)} on stays, as notifications of it are still queued. "
            "`lineage notify` sends them."
        )
    last = opening_at(reader, before, now).revision
    cut = Cut(before, min([last, *(each.number - 1 for each in named.values())]))
    write = runs.plan_sparing(reader)
    save_cut(write, Cut(max(old.before, cut.before), max(old.revision, cut.revision)))
    return write, (cut, max(0, cut.revision - old.revision), notes)


def _pins(reader: Reader) -> pruning.Pins:
    analyses = reader.nodes(reader.ids(NodeKind.ANALYSIS))
    reads = defaultdict(set)
    for table, _, analysis in reader.links(analyses, [EdgeKind.ANALYZED_IN], Direction.UPSTREAM):
        if made := analyses[analysis].props.get("created_at"):
            reads[table].add(made)
    marked = (mark.node for mark in MARKS.scan(reader).values())
    return pruning.Pins({*marked, *reader.ids(NodeKind.SOURCE)}, reads)


def _steps(reader: Reader, cut: Cut, pinned: set[str]) -> Iterator[Step]:
    old = revisions.revisions_up_to(reader, cut)
    named = revisions.still_named(reader, old)
    for first in range(0, len(old), revisions.PER_STEP):
        some = old[first : first + revisions.PER_STEP]
        yield partial(
            revisions.plan_revision_pruning, revisions=some, before=cut.before, named=named
        )
    yield partial(_plan_reruns, cut=cut)
    pinned = pinned | {mark.node for mark in MARKS.scan(reader).values()}
    for holder in runs.holders_of_runs(reader):
        yield partial(runs.plan_run_pruning, holder=holder, before=cut.before, pinned=pinned)
    for job in JOBS.scan(reader):
        yield partial(_plan_job, job=job, before=cut.before)


def _plan_reruns(view: View, cut: Cut) -> Write:
    """It takes one more than fit in a commit, so that it is planned again until none is left."""
    write, end = Write(), key(cut.revision, cut.before)
    for each in RERUNS.scan(view.reader, until=end, limit=RECORDS_PER_COMMIT + 1):
        RERUNS.remove(write, each)
    return write


def _plan_job(view: View, job: str, before: str) -> Write:
    return plan_job_pruning(view.reader, job, before)


def _plan_batch(
    steps: Iterable[Step], dry_run: bool, reader: Reader
) -> tuple[Write, tuple[int, Counter[str]]]:
    """How many steps it completes, and what it removes of each collection.

    A step that does not fit is planned again in the next batch, for what is left.
    """
    write, done, view = Write(), 0, View(reader)
    for step in islice(steps, _STEPS_PER_COMMIT):
        records = step(view).records
        room = len(records) if dry_run else RECORDS_PER_COMMIT - len(write.records)
        write.records |= islice(records.items(), room)
        if len(records) > room:
            break
        done += 1
    gone = (each.partition("\t")[0] for each, value in write.records.items() if value is None)
    return write, (done, Counter(gone))
