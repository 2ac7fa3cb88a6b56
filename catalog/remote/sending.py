"""Sends each kind of change to the server's endpoint for it."""

from contextlib import suppress
from typing import TYPE_CHECKING

from catalog.model.errors import Refused
from catalog.model.records import Mark, MarkEvent
from catalog.operations.syncs import Apply, NoteFailure, Sync
from catalog.operations.writes import Forget, MarkStale, Resolve
from catalog.remote.uploads import SourceMoved, Upload
from catalog.sources.openlineage.jobs import JobEvents
from catalog.store.collections import MANIFESTS
from catalog.sync.plan import SyncReport, SyncRequest

if TYPE_CHECKING:
    from catalog.remote.store import RemoteStore


def send(store: "RemoteStore", plan: object) -> object:
    post = store.client.post
    match plan:
        case MarkStale():
            return post("mark", plan, Mark)
        case Resolve():
            return post("resolve", plan, list[MarkEvent])
        case Sync():
            return _upload(store, plan.request)
        case Apply(JobEvents(events=events)):
            (report,) = post("events", events, list[SyncReport])
            return report
        case Forget():
            return post("forget", plan, SyncReport)
        case NoteFailure():
            return post("failure", plan, type(None))
    raise Refused("This cannot be done through a server. Run it with the store, not LINEAGE_URL.")


def _upload(store: "RemoteStore", request: SyncRequest) -> SyncReport:
    manifest = store.read(lambda reader: MANIFESTS.one(reader, request.name)) or {}
    with suppress(SourceMoved):
        return store.client.post("sync", Upload.of(request, manifest), SyncReport)
    # An upload of every unit cannot be overtaken.
    return store.client.post("sync", Upload.of(request, {}), SyncReport)
