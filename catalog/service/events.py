"""Adds the OpenLineage events that a server is sent."""

from collections.abc import Iterable
from concurrent.futures import Future, wait

from catalog.operations.syncs import Apply, prefetch
from catalog.service.session import Session
from catalog.service.syncer import versioned
from catalog.sources.openlineage import SOURCE
from catalog.sources.openlineage.events import Event
from catalog.sources.openlineage.jobs import by_job
from catalog.store.group_commit import GroupCommit
from catalog.sync.plan import SyncReport


class Receiver:
    """The events of requests that wait at the same time are committed together."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._commits = GroupCommit[SyncReport](session.store, prefetch)

    def receive(self, events: Iterable[Event]) -> list[SyncReport]:
        """One report for each job. Raises the first error, after committing the other jobs."""
        outcomes = self.submit(events).values()
        wait(outcomes)
        return [each.result() for each in outcomes]

    def submit(self, events: Iterable[Event]) -> dict[str, Future[SyncReport]]:
        """By job. Each is done once it is committed or has failed, in this order."""
        context = versioned(self._session.config.context(), SOURCE)
        plans = {job.source: Apply(job, context.spellings) for job in by_job(events, context)}
        return dict(zip(plans, self._commits.submit(list(plans.values())), strict=True))
