"""A server that is killed while it commits the events of many senders."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from random import Random
from time import sleep

import httpx
import pytest

from catalog.model import ids
from catalog.model.kinds import NodeKind
from catalog.notify.subscription import subscribe
from catalog.store.collections import JOB_SOURCES, RUNS
from catalog.sync.outbox import EVENTS
from tests.faults.scene import faults
from tests.faults.test_kills import KILLS
from tests.faults.victim import Victim
from tests.services.host import free_port
from tests.sources.openlineage.events import event

pytestmark = pytest.mark.slow

SENDERS = 8


def failure(name):
    """It adds a job, a table, a run, a revision and a notification."""
    return event("FAIL", name, 1, ["a"], [name], job=name) | {"eventTime": "2100-01-01T00:00:00Z"}


def whole_events(view):
    """The names of those that the catalog has. It must have all of each, or nothing."""
    reader = view.reader
    jobs = set(map(ids.default_name, JOB_SOURCES.scan(reader)))
    assert set(map(ids.default_name, reader.ids(NodeKind.DATASET))) - {"a"} == jobs
    assert {ids.default_name(run.dataset) for run in RUNS.scan(reader).values()} == jobs
    queued = [run for each in EVENTS.scan(reader).values() for run in each.failed_runs]
    assert sorted(ids.default_name(run.dataset) for run in queued) == sorted(jobs)
    assert view.revision == len(jobs)
    return jobs


def send_until_it_dies(url, names, acknowledged):
    with (
        httpx.Client(base_url=url, timeout=120, trust_env=False) as client,
        suppress(httpx.TransportError),
    ):
        for name in names:
            assert client.post("/api/v1/lineage", json=failure(name)).status_code == 201
            acknowledged.add(name)


def test_all_that_was_acknowledged_is_there_and_no_event_in_part(catalog, environment):
    subscribe(catalog.store)
    random, acknowledged = Random(8), set()
    names = map("t{}".format, count())
    for _ in range(KILLS):
        port, enough = free_port(), len(acknowledged) + 3 * SENDERS
        server = Victim(
            "serve", "--port", port, watch=["uvicorn.Server.run"], environment=environment
        )
        server.wait_for_entry()
        with ThreadPoolExecutor(SENDERS) as pool:
            url = f"http://127.0.0.1:{port}"
            senders = [
                pool.submit(send_until_it_dies, url, names, acknowledged) for _ in range(SENDERS)
            ]
            try:
                while len(acknowledged) < enough and not any(each.done() for each in senders):
                    assert set(acknowledged) <= catalog.read(whole_events)
                    sleep(0.02)
                sleep(random.uniform(0, 0.1))
            finally:
                server.kill()
        assert [each.exception() for each in senders] == [None] * SENDERS
        assert len(acknowledged) >= enough
        assert acknowledged <= catalog.read(whole_events)
    assert catalog.read(lambda view: view.reader.state.commit) < len(acknowledged)
    assert faults(catalog) <= {"notify"}  # Nobody sends what is queued.
