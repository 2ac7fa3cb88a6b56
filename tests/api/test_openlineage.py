"""The real client against a real server."""

import asyncio
import gzip
import json
import socket
import threading
from contextlib import contextmanager

import httpx
import pytest
import uvicorn
from fastapi import FastAPI
from openlineage.client import OpenLineageClient, event_v2
from openlineage.client.facet_v2 import (
    column_lineage_dataset,
    output_statistics_output_dataset,
    ownership_job,
    schema_dataset,
)
from openlineage.client.transport.http import HttpConfig, HttpTransport

from catalog.api.openlineage import openlineage_routes
from catalog.api.server import create_app
from catalog.model.errors import Forbidden
from catalog.service.events import Receiver
from catalog.sources.openlineage.reader import MAX_BODY_BYTES
from tests.graphs import tables
from tests.sources.openlineage.events import DATABASE, at, event, feeds, node, run_id


@contextmanager
def serving(app):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(app, log_level="critical", lifespan="off"))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


def receiver(catalog, authorize=lambda request, source: None):
    app = FastAPI()
    app.router.routes += openlineage_routes(Receiver(catalog), authorize)
    return serving(app)


@pytest.mark.parametrize("compression", [None, "gzip"])
def test_the_real_client(catalog, compression):
    seen = []

    def authorize(request, source):
        seen.append((request.headers["authorization"], source))

    owners = ownership_job.OwnershipJobFacet([ownership_job.Owner("team:data")])
    job, run = event_v2.Job("spark", "load", {"ownership": owners}), event_v2.Run(run_id("r"))
    fare = column_lineage_dataset.InputField(DATABASE, "a", "fare")
    columns = schema_dataset.SchemaDatasetFacet([schema_dataset.SchemaDatasetFacetFields("total")])
    lineage = column_lineage_dataset.ColumnLineageDatasetFacet(
        {"total": column_lineage_dataset.Fields([fare])}
    )
    rows = output_statistics_output_dataset.OutputStatisticsOutputDatasetFacet(rowCount=12)
    a = event_v2.InputDataset(DATABASE, "a")
    b = event_v2.OutputDataset(
        DATABASE,
        "b",
        facets={"schema": columns, "columnLineage": lineage},
        outputFacets={"outputStatistics": rows},
    )
    c = event_v2.StaticDataset(DATABASE, "c", facets={"schema": columns})
    start, complete = event_v2.RunState.START, event_v2.RunState.COMPLETE
    with receiver(catalog, authorize) as url:
        auth = {"type": "api_key", "apiKey": "k"}
        config = HttpConfig.from_dict({"url": url, "compression": compression, "auth": auth})
        client = OpenLineageClient(transport=HttpTransport(config))
        for each in (
            event_v2.RunEvent(eventType=start, eventTime=at(1), run=run, job=job, inputs=[a]),
            event_v2.RunEvent(eventType=complete, eventTime=at(2), run=run, job=job, outputs=[b]),
            event_v2.DatasetEvent(eventTime=at(3), dataset=c),
            event_v2.JobEvent(
                eventTime=at(4),
                job=event_v2.Job("airflow", "copy"),
                inputs=[event_v2.InputDataset(DATABASE, "b")],
                outputs=[event_v2.OutputDataset(DATABASE, "c")],
            ),
        ):
            client.emit(each)
        client.close()
    assert seen[0] == ("Bearer k", "job:spark/load")
    assert feeds(catalog) == {"a>b", "b>c"}
    assert "total" in {hit.node.name for hit in catalog.impact(node("a"), column="fare").hits}
    assert [each.rows_written for each in catalog.show(node("b")).recent_runs] == [12]
    assert catalog.node("group:data").name == "data"


@pytest.mark.parametrize("path", ["lineage", "lineage/batch"])
def test_one_forbidden_job_refuses_the_request(sqlite_catalog, path):
    def authorize(request, source):
        if source != "job:spark/load":
            raise Forbidden(f"not {source}")

    events = [event("COMPLETE", "r", 1, ["a"], ["b"]), event("START", "x", 1, job="theirs")]
    with receiver(sqlite_catalog, authorize) as url:
        assert httpx.post(f"{url}/api/v1/{path}", json=events).is_error
    assert sqlite_catalog.sources() == []


def test_a_refused_request_writes_nothing(sqlite_catalog):
    good = event("COMPLETE", "r", 1, ["a"], ["b"])
    too_large = {"content": b" " * (MAX_BODY_BYTES + 1)}
    with serving(create_app(sqlite_catalog)) as url:
        refused = [
            httpx.post(f"{url}/api/v1/lineage", **request)
            for request in (
                {"json": [good, {}]},
                {"content": json.dumps(good)},
                too_large | {"headers": {"Content-Type": "application/json"}},
            )
        ]
        assert [each.status_code for each in refused] == [400, 415, 413]
        assert "eventTime" in refused[0].text
        assert sqlite_catalog.sources() == []
        accepted = httpx.post(f"{url}/api/v1/lineage", json=good)
    assert (accepted.status_code, accepted.json()) == (201, {"events": 1, "revision": 1})


def test_a_batch_names_an_event_that_the_catalog_refuses(sqlite_catalog):
    sqlite_catalog.sync_claims(tables("t"), "job:spark/taken")
    events = [event("START", "x", 1, job="taken"), event("COMPLETE", "r", 1, ["a"], ["b"])]
    with receiver(sqlite_catalog) as url:
        answer = httpx.post(f"{url}/api/v1/lineage/batch", json=events).json()
    assert [(e["index"], "of kind mesh" in e["reason"]) for e in answer["failed_events"]] == [
        (0, True)
    ]
    assert feeds(sqlite_catalog) == {"a>b"}


def test_a_batch_takes_its_good_events_and_names_the_others(sqlite_catalog):
    first, last = (event("COMPLETE", out, 1, ["a"], [out], job=out) for out in "bc")
    with serving(create_app(sqlite_catalog)) as url:
        mixed = httpx.post(f"{url}/api/v1/lineage/batch", json=[first, {"job": 1}, last]).json()
        again = httpx.post(
            f"{url}/api/v1/lineage/batch",
            content=gzip.compress(json.dumps([first]).encode()),
            headers={"Content-Type": "application/json", "Content-Encoding": "gzip"},
        )
        empty = httpx.post(f"{url}/api/v1/lineage/batch", json=[])
    assert feeds(sqlite_catalog) == {"a>b", "a>c"}
    assert (mixed["status"], mixed["summary"]["successful"]) == ("partial_success", 2)
    assert [(each["index"], each["retriable"]) for each in mixed["failed_events"]] == [(1, False)]
    assert [(e.status_code, e.json()["status"]) for e in (again, empty)] == [(200, "success")] * 2


def test_an_event_does_not_wait_for_the_threads_of_other_requests(sqlite_catalog):
    app, go_on = FastAPI(), threading.Event()
    app.router.routes += openlineage_routes(Receiver(sqlite_catalog), lambda *_: None)

    async def send():
        for _ in range(32):  # as slow calls of MCP tools do
            asyncio.get_running_loop().run_in_executor(None, go_on.wait)
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app)) as client:
            body = event("COMPLETE", "r", 1, ["a"], ["b"])
            try:
                return await asyncio.wait_for(client.post("http://x/api/v1/lineage", json=body), 10)
            finally:
                go_on.set()

    assert asyncio.run(send()).status_code == 201
