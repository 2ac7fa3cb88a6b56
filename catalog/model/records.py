"""What the catalog remembers beside the graph: sources' health, marks and revisions."""

from datetime import timedelta
from enum import StrEnum

from msgspec import Struct

from catalog.model import time
from catalog.model.findings import Finding
from catalog.model.graph import Claimed, Edge, Link


class Health(StrEnum):
    OK = "ok"
    FAILING = "failing"
    OVERDUE = "overdue"


class SourceState(Struct, frozen=True, omit_defaults=True):
    """A source of claims, and how its syncs have gone."""

    name: str
    kind: str
    last_attempt: str
    last_success: str | None = None
    error: str | None = None
    location: str | None = None
    environment: str | None = None
    git_commit: str | None = None
    node_count: int = 0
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
    """A person's word that a node cannot be trusted."""

    id: str
    node: str
    by: str
    at: str
    reason: str


class MarkAction(StrEnum):
    MARKED = "marked"
    RESOLVED = "resolved"
    ACCEPTED = "accepted"  # a newer version of an input was accepted as harmless


class MarkEvent(Struct, frozen=True, omit_defaults=True):
    """A mark being set or cleared. Events are kept for good."""

    action: MarkAction
    node: str
    by: str
    at: str
    reason: str | None = None
    mark: str | None = None
    table: str | None = None
    version: str | None = None


class Counts(Struct, frozen=True):
    added: int = 0
    changed: int = 0
    removed: int = 0

    def __bool__(self) -> bool:
        return bool(self.added or self.changed or self.removed)


class Revision(Struct, frozen=True, omit_defaults=True):
    """One sync that changed something."""

    number: int
    at: str
    source: str
    nodes: Counts
    edges: Counts
    git_commit: str | None = None


class NodeChange(Struct, frozen=True, array_like=True):
    """A node's claims before and after. An addition has neither: the graph holds the rest."""

    id: str
    before: tuple[Claimed, ...] = ()
    after: tuple[Claimed, ...] = ()


class EdgeChange(Struct, frozen=True, array_like=True):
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
