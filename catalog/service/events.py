"""Adds the OpenLineage events that a server is sent."""

from collections.abc import Iterable
from concurrent.futures import Future

from catalog.operations.syncs import Apply
from catalog.service.session import Session
from catalog.service.syncer import versioned
from catalog.sources.openlineage import SOURCE
from catalog.sources.openlineage.events import Event
from catalog.sources.openlineage.jobs import JobEvents, by_job, prefetch
from catalog.store.group_commit import GroupCommit
from catalog.store.protocol import Reader, Write
from catalog.sync.plan import SyncReport


class Receiver:
    """The events of requests that wait at the same time are committed together."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._commits = GroupCommit(session.store, self._plan, prefetch)

    def receive(self, events: Iterable[Event]) -> list[SyncReport]:
        """One report for each job. Raises the first error, after committing the other jobs."""
        return [each.result() for each in self.outcomes(events).values()]

    def outcomes(self, events: Iterable[Event]) -> dict[str, Future[SyncReport]]:
        """By job, once each is committed or has failed."""
        jobs = by_job(events, versioned(self._session.config.context(), SOURCE))
        return dict(zip((job.source for job in jobs), self._commits.commit(jobs), strict=True))

    def _plan(self, reader: Reader, job: JobEvents) -> tuple[Write, SyncReport]:
        return Apply(job, self._session.config.spellings)(reader)
