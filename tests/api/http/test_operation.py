import json
import logging
import os
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from catalog.api.http.logs import JsonFormatter
from catalog.model.errors import BadInput
from catalog.model.kinds import SourceKind
from catalog.operations.syncs import NoteFailure
from tests.graphs import tables
from tests.servers import bearer, client_of, server_process
from tests.stores import neo4j_environment

ASK = {"query": '{ impact(ref: "a") { totalCount } }'}


def samples(response):
    return {
        (each.name, *(value for _, value in sorted(each.labels.items()))): each.value
        for family in text_string_to_metric_families(response.text)
        for each in family.samples
    }


def test_metrics_count_requests_and_show_the_catalog(sqlite_catalog):
    sqlite_catalog.sync_claims(tables("a>b"), "sales")
    sqlite_catalog.store.write(NoteFailure('odd "name"', SourceKind.APP, "no such file"))
    sqlite_catalog.mark_stale("a", "late")
    client = client_of(sqlite_catalog)
    for body in (ASK, ASK, {"query": '{ node(ref: "nothing") { id } }'}, {}):
        client.post("/graphql", json=body)
    client.get("/any/path/at/all")

    found = samples(client.get("/metrics"))
    expected = {
        ("lineage_http_requests_total", "/graphql", "200"): 3,
        ("lineage_http_requests_total", "/graphql", "400"): 1,
        ("lineage_http_requests_total", "other", "404"): 1,
        ("lineage_http_request_duration_seconds_count", "/graphql"): 4,
        ("lineage_errors_total", "NOT_FOUND"): 1,
        ("lineage_store_up",): 1,
        ("lineage_revision",): 1,
        ("lineage_open_marks",): 1,
        ("lineage_source_healthy", "sales"): 1,
        ("lineage_source_healthy", 'odd "name"'): 0,
    }
    assert {key: found.get(key) for key in expected} == expected
    assert 0 <= time.time() - found["lineage_source_last_success_timestamp_seconds", "sales"] < 600


@pytest.mark.slow
def test_a_scrape_says_when_the_store_is_down(sqlite_catalog):
    viewer, client = bearer(sqlite_catalog, "prometheus"), client_of(sqlite_catalog)
    assert samples(client.get("/metrics", headers=viewer))["lineage_store_up",] == 1
    sqlite_catalog.close()
    (sqlite_catalog.home / "catalog.sqlite").write_bytes(b"damaged" * 1000)
    time.sleep(1)
    assert samples(client.get("/metrics", headers=viewer))["lineage_store_up",] == 0
    assert client.get("/metrics").status_code == 401
    assert client_of(sqlite_catalog).get("/metrics").status_code == 503


@pytest.mark.slow
def test_readiness_follows_a_store_that_hangs_and_returns(sqlite_catalog, monkeypatch):
    monkeypatch.setattr("catalog.api.server._READY_SECONDS", 0.2)
    client, back, read = client_of(sqlite_catalog), Event(), sqlite_catalog.read
    monkeypatch.setattr(sqlite_catalog, "read", lambda ask, _: back.wait(60) and read(ask))
    try:
        assert (client.get("/readyz").status_code, client.get("/healthz").status_code) == (503, 200)
    finally:
        back.set()
    assert client.get("/readyz").json() == {"status": "ok", "revision": 0}


def test_a_log_line_is_one_line_of_json_without_secrets(sqlite_catalog):
    _, secret = sqlite_catalog.tokens.create("ada")
    error = BadInput(f"bolt://neo4j:hunter2@db and {secret}\n\ud800")
    record = logging.makeLogRecord({"msg": str(error), "exc_info": (BadInput, error, None)})
    line = JsonFormatter().format(record)
    assert json.loads(line)["message"] == "bolt://neo4j:***@db and ***\n?"
    assert not any(each in line for each in ("\n", "hunter2", secret))


def test_workers_share_one_neo4j_its_tokens_and_their_metrics(
    neo4j_catalog, empty_neo4j, tmp_path, monkeypatch
):
    for name, value in neo4j_environment(empty_neo4j).items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)
    neo4j_catalog.sync_claims(tables("a>b"))
    ada, admin = bearer(neo4j_catalog, "ada"), bearer(neo4j_catalog, "root", "admin")
    log_file, statuses = tmp_path / "log", []

    def requests_logged():
        lines = log_file.read_text().split("\n")[:-1]
        return [each for each in map(json.loads, lines) if each["message"] == "request"]

    def from_both_workers(url):
        """Asks on new connections until each worker has answered."""
        responses = {}

        def ask(_):
            return httpx.post(f"{url}/graphql", json=ASK, headers=ada, timeout=120, verify=False)

        with ThreadPoolExecutor(4) as pool:
            for _ in range(500):
                responses |= {each.headers["x-request-id"]: each for each in pool.map(ask, "1234")}
                pids = {each["pid"] for each in requests_logged() if each["request"] in responses}
                if len(pids) == 2:
                    break
        assert len(pids - {os.getpid()}) == 2
        statuses.extend(each.status_code for each in responses.values())
        return {(each.status_code, str(each.json()["data"])) for each in responses.values()}

    with server_process(log_file, "--workers", "2") as url:
        assert from_both_workers(url) == {(200, "{'impact': {'totalCount': 1}}")}
        neo4j_catalog.sync_claims(tables("a>b>c"))
        assert from_both_workers(url) == {(200, "{'impact': {'totalCount': 2}}")}
        neo4j_catalog.tokens.revoke("ada")
        time.sleep(1)
        assert from_both_workers(url) == {(401, "None")}
        while len(requests_logged()) < len(statuses):  # A request is counted after its answer.
            time.sleep(0.05)
        found = samples(httpx.get(f"{url}/metrics", headers=admin, timeout=120))

    for status in (200, 401):
        counted = found["lineage_http_requests_total", "/graphql", str(status)]
        assert counted == statuses.count(status)
    assert {each["caller"] for each in requests_logged() if each["status"] == 200} == {"ada"}
    assert ada["Authorization"].split()[1] not in log_file.read_text()
