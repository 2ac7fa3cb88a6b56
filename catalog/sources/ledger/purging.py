"""Takes the messages that were removed from the ledger out of the catalog's history."""

from collections.abc import Sequence

from msgspec.structs import replace

from catalog.model import ids
from catalog.model.graph import Claimed
from catalog.store.collections import CHANGES, RUNS
from catalog.store.protocol import Reader, Write
from ingest_jobs.entries import Entry
from ingest_jobs.ledger import QUOTING_DETAILS


def plan_purge(reader: Reader, entries: Sequence[Entry]) -> Write:
    """The graph itself follows the ledger. Its records of runs and past revisions do not."""
    errors, write = {ids.run(each.run_id): each.error for each in entries}, Write()
    kept = {(ids.run(each.run_id), name) for each in entries for name in each.details}
    for own_key, run in RUNS.scan(reader).items():
        if run.id in errors:
            gone = {name for name in QUOTING_DETAILS if (run.id, name) not in kept}
            details = {name: each for name, each in run.details.items() if name not in gone}
            RUNS.put(write, own_key, replace(run, error=errors[run.id], details=details))
    for own_key, changes in CHANGES.scan(reader).items():
        nodes = tuple(
            replace(each, before=_with(each.before, error), after=_with(each.after, error))
            if (error := errors.get(each.id))
            else each
            for each in changes.nodes
        )
        if nodes != changes.nodes:
            CHANGES.put(write, own_key, replace(changes, nodes=nodes))
    return write


def _with(claims: Sequence[Claimed], error: str) -> tuple[Claimed, ...]:
    return tuple(
        replace(c, props=c.props | {"details": c.props.get("details", {}) | {"error": error}})
        for c in claims
    )
