"""Sends each write of a sync to the server's endpoint for it."""

from contextlib import suppress

from catalog.model.errors import Refused
from catalog.operations.syncs import Apply, NoteFailure, Sync
from catalog.remote.client import Client
from catalog.remote.uploads import SourceMoved, Upload
from catalog.sources.openlineage.jobs import JobEvents
from catalog.store.collections import MANIFESTS
from catalog.store.protocol import Store
from catalog.sync.plan import SyncReport, SyncRequest


def send(store: Store, client: Client, plan: object) -> object:
    post = client.post
    match plan:
        case Sync():
            return _upload(store, client, plan.request)
        case Apply(JobEvents(events=events)):
            (report,) = post("events", events, list[SyncReport])
            return report
        case NoteFailure():
            return post("failure", plan, type(None))
    raise Refused("This cannot be done through a server. Run it with the store, not LINEAGE_URL.")


def _upload(store: Store, client: Client, request: SyncRequest) -> SyncReport:
    manifest = store.read(lambda reader: MANIFESTS.one(reader, request.name)) or {}
    with suppress(SourceMoved):
        return client.post("sync", Upload.of(request, manifest), SyncReport)
    # An upload of every unit cannot be overtaken.
    return client.post("sync", Upload.of(request, {}), SyncReport)
