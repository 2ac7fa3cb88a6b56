"""The incidents in queued marks and failed runs."""

from collections.abc import Iterator

from catalog.graph.view import View
from catalog.model.kinds import Direction, EdgeKind, NodeKind
from catalog.model.records import MarkAction, MarkEvent
from catalog.model.runs import Run
from catalog.notify.incidents import Cause, Incident, cause_at
from catalog.notify.routes import Topic
from catalog.questions.freshness.marks import flagged_by, open_marks
from catalog.questions.history.moments import readable
from catalog.questions.runs import last_success, recent_runs
from catalog.sync.outbox import Event


def mark_incident(view: View, key: str, event: Event) -> Incident:
    last = event.marks[-1]
    if last.action is MarkAction.RESOLVED:
        return Incident(key, Topic.STALE, event.at, [_resolved(view, last)], cleared=True)
    # The mark knows its node's name, even if a rename has been undone since.
    marks = (it for found in open_marks(view).values() for it in found)
    node = next((it.node for it in marks if it.id == last.mark), last.node)
    cause = cause_at(view, node, f"marked stale by {last.by}: {last.reason}", last.since)
    return Incident(key, Topic.STALE, event.at, [cause])


def _resolved(view: View, event: MarkEvent) -> Cause:
    cause = cause_at(view, event.node, "")
    node = cause.node or event.node
    marks = flagged_by(view, [node, *cause.reached])
    still = sum(bool(above) or each in open_marks(view) for each, above in marks.items())
    but = f", but other marks still flag {still:,} of the {len(marks):,} nodes" if still else ""
    why = f": {event.reason}" if event.reason else ""
    return Cause(node, f"its mark was cleared by {event.by}{but}{why}", cause.reached)


def run_incidents(view: View, event: Event) -> Iterator[Incident]:
    for run in event.failed_runs:
        causes = [_failed(view, table, run) for table in _tables_of(view, run)]
        yield Incident(pipeline_of(run), Topic.FAILED, event.at, causes)


def pipeline_of(run: Run) -> str:
    return run.pipeline_run_id or run.id


def _tables_of(view: View, run: Run) -> list[str]:
    """A failure that names no output is filed under its job."""
    if not run.dataset.startswith(NodeKind.JOB.prefix):
        return [run.dataset]
    written = view.reader.links([run.dataset], [EdgeKind.WROTE], Direction.DOWNSTREAM)
    return sorted(link.end for link in written) or [run.dataset]


def _failed(view: View, table: str, run: Run) -> Cause:
    cause = cause_at(view, table, "")
    node = cause.node or table
    success = last_success(recent_runs(view, [node])[node])
    later = " (a later one succeeded)" if success and success.finished_at > run.finished_at else ""
    error = f": {run.error}" if run.error else ""
    return Cause(node, f"a run failed at {readable(run.finished_at)}{later}{error}", cause.reached)
