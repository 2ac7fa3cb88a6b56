"""Format 1's jobs and runs as format 2's records.

A run held all that its events had said, with the time of each facet. That is played back as events.
What needs several records at once is left to the job's next write: see `jobs.py`.
"""

from collections.abc import Iterator
from typing import Any

from msgspec import convert, json

from catalog.sources.openlineage.events import Event, JobFacets, Named
from catalog.sources.openlineage.job_state import JobState
from catalog.sources.openlineage.records import JOBS, MIGRATED_RUNS, STATEMENTS
from catalog.sources.openlineage.run_state import DATASET_EVENTS, RunState
from catalog.sources.openlineage.statements import digest, statement_of
from catalog.store.collections import key, unpack
from catalog.store.protocol import Write

Json = dict[str, Any]


def upgrade_record(stored_key: str, value: str) -> dict[str, str | None]:
    """The records that take the place of one."""
    if value.startswith("{"):  # Format 1 packed them all, so this migration has just written it.
        return {stored_key: value}
    collection, _, own_key = stored_key.partition("\t")
    upgrade = _upgrade_job if collection == JOBS.name else _upgrade_run
    upgrade(write := Write(), own_key, json.decode(unpack(value)))
    return write.records


def _upgrade_job(write: Write, job: str, old: Json) -> None:
    """Its best runs are not copied, since each also has a record of its own."""
    named, latest = convert(old["job"], Named | None), old["latest"]
    state = JobState(named, convert(latest["said"], JobFacets), latest["at"])
    JOBS.put(write, job, state)
    if described := old["described"]:
        times = [at for table in described.values() for at in table["latest"]["at"].values()]
        at = max(times, default="1970-01-01T00:00:00.000000Z")
        run = {"id": None, "began": at, "times": {"COMPLETE": at}, "streaming": False}
        tables = {"inputs": {}, "outputs": described, "latest": {"said": {}, "at": {}}}
        _upgrade_run(write, key(job, DATASET_EVENTS), run | tables)


def _upgrade_run(write: Write, own_key: str, old: Json) -> None:
    job, run = own_key.partition("\t")[0], RunState()
    for event in _events(old):
        statement = statement_of(event)
        STATEMENTS.put(write, key(job, name := digest(statement)), statement)
        run.add(event, name)
    run.id, run.began, run.times = old["id"], old["began"], old["times"]
    run.streaming = old["streaming"]
    MIGRATED_RUNS.put(write, own_key, run)


def _events(old: Json) -> Iterator[Event]:
    holders = [old, *old["inputs"].values(), *old["outputs"].values()]
    for at in {old["began"]}.union(*(each["latest"]["at"].values() for each in holders)):
        sides = {
            side: [each | {"facets": _said_at(each, at)} for each in old[side].values()]
            for side in ("inputs", "outputs")
        }
        run = {"runId": "-", "facets": _said_at(old, at)}
        job = {"namespace": "-", "name": "-"}
        yield convert({"eventTime": at, "job": job, "run": run, **sides}, Event)


def _said_at(holder: Json, at: str) -> Json:
    """Times are by the Python name of a facet, and facets by their JSON name."""
    latest = holder["latest"]
    names = {name.replace("_", "") for name, when in latest["at"].items() if when == at}
    return {name: facet for name, facet in latest["said"].items() if name.lower() in names}
