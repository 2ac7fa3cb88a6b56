"""What is stored of one run: times, counts, and the digests of what its events said.

Each field keeps the greater of two values, so neither the order of events nor a repeat matters.
"""

from datetime import timedelta
from typing import Any, TypeVar

from msgspec import Struct

from catalog.model import ids, time
from catalog.model.runs import Outcome
from catalog.sources.openlineage.events import Dataset, Event

T = TypeVar("T", bound=tuple[Any, ...])

DATASET_EVENTS = "dataset"  # in place of a run's key

# Of a producer that we do not know, a COMPLETE this soon after a failure is no person's doing.
_CLEAN_UP = timedelta(minutes=1)
LONGEST_ERROR = 2_000


class RunState(Struct, omit_defaults=True):
    """With no `id`, what job events declare at one moment, or all of a table's dataset events.

    A tuple starts with the time at which the rest was said.
    """

    id: str | None = None
    began: str = ""
    times: dict[str, str] = {}  # an event type → when it was last sent
    heard: dict[str, str] = {}  # the digest of an event's statement → when it was last sent
    statement: str = ""  # the digest of their sum
    streaming: bool = False
    integration: str = ""
    parent: tuple[str, str] = ("", "")
    error: tuple[str, str] = ("", "")
    rows: dict[str, tuple[str, int]] = {}  # by table key, as are the next two
    versions_read: dict[str, tuple[str, str, str]] = {}  # the version, and when it was made
    versions_written: dict[str, tuple[str, str, str]] = {}

    def add(self, event: Event, statement: str) -> None:
        at, kind = event.event_time, (event.event_type or "OTHER") if event.run else "COMPLETE"
        self.id = ids.fold(event.run.run_id) if event.run else None
        self.began = min(at, self.began or at)
        self.times[kind] = max(at, self.times.get(kind, ""))
        self.heard[statement] = max(at, self.heard.get(statement, ""))
        self.integration = max(self.integration, event.integration)
        job_type, facets = event.job_facets.job_type, event.run_facets
        self.streaming |= bool(job_type and job_type.processing_type in ("STREAMING", "SERVICE"))
        if parent := facets.parent:
            run_id = parent.run.run_id if parent.run and not parent.deleted else None
            self.parent = max(self.parent, (at, run_id or ""))
        if error := facets.error_message:
            message = "" if error.deleted else error.message or ""
            cut = message[:LONGEST_ERROR] + "…" * (len(message) > LONGEST_ERROR)
            self.error = max(self.error, (at, cut))
        for table in event.inputs or ():
            _add_version(self.versions_read, table, at)
        for table in event.outputs or ():
            _add_version(self.versions_written, table, at)
            of_output = table.output_facets.output_statistics if table.output_facets else None
            for counts in (table.said.output_statistics, of_output):
                if counts and counts.row_count is not None and not counts.deleted:
                    _keep_greater(self.rows, table.key, (at, counts.row_count))

    def last(self, *kinds: str) -> str:
        return max([self.times.get(kind, "") for kind in kinds])

    @property
    def state(self) -> tuple[Outcome, str] | None:
        """Its current state, and since when. A batch run has none until it ends."""
        failed, completed = self.last("FAIL", "ABORT"), self.last("COMPLETE")
        going = self.last("START", "RUNNING")
        if self.streaming and going > max(failed, completed):
            return Outcome.RUNNING, going
        if completed > failed and (not failed or self._is_made_good(failed, completed)):
            return Outcome.SUCCEEDED, completed
        return (Outcome.FAILED, failed) if failed else None

    def _is_made_good(self, failed: str, completed: str) -> bool:
        """Spark closes a failed write with COMPLETE. In Airflow that is "mark success"."""
        if self.last("START") > failed or self.integration == "airflow":
            return True
        is_late = time.parse(completed) - time.parse(failed) > _CLEAN_UP
        return is_late and self.integration != "spark"

    @property
    def failure(self) -> str | None:
        if not self.state or self.state[0] is not Outcome.FAILED:
            return None
        kind = "ABORT" if self.last("ABORT") > self.last("FAIL") else "FAIL"
        return self.error[1] or f"the job reported {kind}"


def run_key(event: Event) -> str:
    if event.run:
        return ids.run(event.run.run_id)
    return event.event_time if event.job else DATASET_EVENTS


def _add_version(versions: dict[str, tuple[str, str, str]], table: Dataset, at: str) -> None:
    if facet := table.said.version:
        named = "" if facet.dataset_version is None else str(facet.dataset_version).strip()
        said = ("", "") if facet.deleted else (named, facet.changed_at or "")
        _keep_greater(versions, table.key, (at, *said))


def _keep_greater(values: dict[str, T], key: str, value: T) -> None:
    values[key] = max(value, values.get(key, value))
