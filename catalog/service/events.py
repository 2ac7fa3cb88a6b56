"""Adds the OpenLineage events that a server is sent."""

from collections.abc import Iterable

from catalog.service.config import Config
from catalog.service.syncer import Syncer, versioned
from catalog.sources.openlineage import SOURCE
from catalog.sources.openlineage.events import Event
from catalog.sources.openlineage.jobs import by_job
from catalog.store.protocol import Store
from catalog.sync.plan import SyncReport


def receive(store: Store, config: Config, events: Iterable[Event]) -> list[SyncReport]:
    """One write and one report for each job."""
    context = versioned(config.context(), SOURCE)
    return Syncer(store, config.spellings).apply(by_job(events, context))
