"""What the catalog remembers beside the graph: sources' health, marks and revisions."""

from datetime import timedelta
from enum import StrEnum
from typing import Annotated

from msgspec import Struct

from catalog.model import time
from catalog.model.claims import Correction
from catalog.model.findings import Finding
from catalog.model.graph import Claimed, Edge, Link
from catalog.model.props import Props

RETENTION = timedelta(days=7)  # of notifications that nobody sends


class Health(StrEnum):
    OK = "ok"
    FAILING = "failing"
    OVERDUE = "overdue"


class SourceState(Struct, frozen=True, omit_defaults=True):
    """A source of claims, and how its syncs have gone."""

    name: Annotated[str, "Its stable name."]
    kind: Annotated[str, "What it reads."]
    last_attempt: Annotated[str, "When a sync was last tried, in ISO 8601 and UTC."]
    last_success: Annotated[str | None, "When one last succeeded."] = None
    error: Annotated[str | None, "Why the last attempt failed."] = None
    location: Annotated[str | None, "Where it was read from, without credentials."] = None
    environment: Annotated[str | None, "The mesh's environment."] = None
    git_commit: Annotated[str | None, "The commit that was synced."] = None
    node_count: Annotated[int, "How many nodes it declares."] = 0
    overdue_after_seconds: float | None = None

    @property
    def health(self) -> Health:
        if self.error is not None:
            return Health.FAILING
        if self.last_success is None or self.overdue_after_seconds is None:
            return Health.OK
        due = time.parse(self.last_success) + timedelta(seconds=self.overdue_after_seconds)
        return Health.OVERDUE if time.stamp(due) < time.now() else Health.OK


class Mark(Struct, frozen=True):
    """A stale mark: a person's statement that a node cannot be trusted."""

    id: Annotated[str, "Names this mark to `resolveStale`."]
    node: Annotated[str, "The id of the marked node."]
    by: Annotated[str, "Who set it."]
    at: Annotated[str, "When, in ISO 8601 and UTC."]
    reason: Annotated[str, "Why."]
    since: Annotated[str | None, "When the data went bad, if that is known."] = None


class Watch(Struct, frozen=True):
    """Someone's wish to be notified of all that affects a node."""

    node: Annotated[str, "The id of the watched node."]
    by: Annotated[str, "Who watches it."]
    at: Annotated[str, "Since when, in ISO 8601 and UTC."]


class Subscription(Struct, frozen=True):
    """Its presence turns queueing on."""

    since: str
    checked_at: str | None = None  # when a sender last ran the periodic checks

    @property
    def lapsed(self) -> bool:
        """Nobody sends any longer, so the queue must stop growing."""
        return expired(self.checked_at or self.since)


def expired(moment: str) -> bool:
    return time.stamp(time.parse(moment) + RETENTION) < time.now()


class MarkAction(StrEnum):
    MARKED = "marked"
    RESOLVED = "resolved"
    ACCEPTED = "accepted"  # a newer version of an input was accepted as harmless


class MarkEvent(Struct, frozen=True, omit_defaults=True):
    """A mark being set or cleared. Events are kept for good."""

    action: Annotated[MarkAction, "What was done."]
    node: Annotated[str, "To which node."]
    by: Annotated[str, "By whom."]
    at: Annotated[str, "When, in ISO 8601 and UTC."]
    reason: Annotated[str | None, "Why."] = None
    mark: Annotated[str | None, "The mark that was set or cleared."] = None
    table: Annotated[str | None, "The table whose change was accepted."] = None
    version: Annotated[str | None, "The version that was accepted."] = None
    since: Annotated[str | None, "When the marked data went bad, if that is known."] = None


class CorrectionEvent(Struct, frozen=True):
    """A correction being made or undone. Events are kept for good."""

    correction: Correction
    undone: bool
    by: str | None  # unknown where a sync took it back
    reason: str | None
    revision: int
    nodes: tuple[str, ...]  # that it concerned then


class Counts(Struct, frozen=True):
    added: Annotated[int, "New ones."] = 0
    changed: Annotated[int, "Those that differ in more than a line number."] = 0
    removed: Annotated[int, "Those that went."] = 0

    def __bool__(self) -> bool:
        return bool(self.added or self.changed or self.removed)


class Revision(Struct, frozen=True, omit_defaults=True):
    """One sync that changed something."""

    number: Annotated[int, "Counts from 1."]
    at: Annotated[str, "When it was synced, in ISO 8601 and UTC."]
    source: Annotated[str, "The name of the source."]
    nodes: Annotated[Counts, "What it did to nodes."]
    edges: Annotated[Counts, "What it did to edges."]
    git_commit: Annotated[str | None, "The commit that was synced."] = None


class Rerun(Struct, frozen=True, array_like=True):
    """A run that changed only its tables' versions. The last fields are of the run it displaced."""

    revision: int  # the one that it followed
    at: str
    number: int  # counts from 1
    run: str
    job: str
    tables: dict[str, Props | None]  # with their versions, unless the run's id and times give them
    displaced: str
    started_at: str
    finished_at: str
    pipeline_run_id: str


class NodeChange(Struct, frozen=True, array_like=True, gc=False):
    """A node's claims before and after. An addition has neither: the graph holds the rest."""

    id: str
    before: tuple[Claimed, ...] = ()
    after: tuple[Claimed, ...] = ()


class EdgeChange(Struct, frozen=True, array_like=True, gc=False):
    """An edge before and after. As with a node, an addition has neither."""

    link: Link
    before: Edge | None = None
    after: Edge | None = None


class Changes(Struct, frozen=True):
    """A part of what one revision changed. Undoing all parts gives the revision before."""

    nodes: tuple[NodeChange, ...] = ()
    edges: tuple[EdgeChange, ...] = ()
    raised: tuple[Finding, ...] = ()
    cleared: tuple[Finding, ...] = ()
