"""Our own runs, as the OpenLineage client reports them."""

import json
import os
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from unittest.mock import patch

import duckdb
import pytest
from fastapi import FastAPI, Request, Response
from jsonschema import Draft202012Validator
from referencing import Registry, Resource

from catalog import Catalog
from catalog.model.errors import LineageError
from ingest_jobs.loading import load
from ingest_jobs.openlineage import emitter
from tests.api.test_openlineage import receiver, serving
from tests.graphs import whole_graph
from tests.shared_data import ROOT, shared
from tests.sources.openlineage.events import configured

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """So that a busy machine does not pass for a slow receiver."""
    monkeypatch.setattr(emitter, "TIMEOUT_SECONDS", 60)
    with patch.dict(os.environ):  # The client copies its settings into further variables.
        yield


def stub(answer, path="/api/v1/lineage"):
    """A receiver that calls `answer(headers, event)` for its status."""
    app = FastAPI()

    @app.post(path)
    def lineage(request: Request, body: dict):
        return Response(status_code=answer(request.headers, body))

    return serving(app)


def check_against_the_specification(event):
    files = shared("openlineage", "spec").rglob("*.json")
    schemas = [json.loads(file.read_text()) for file in files]
    registry = Registry().with_resources((s["$id"], Resource.from_contents(s)) for s in schemas)

    def check(value):
        url = isinstance(value, dict) and (value.get("schemaURL") or value.get("_schemaURL"))
        if url and "TagsRunFacet" not in url:  # The client adds that, to tell its version.
            formats = Draft202012Validator.FORMAT_CHECKER
            Draft202012Validator({"$ref": url}, registry=registry, format_checker=formats).validate(
                value
            )
        if isinstance(value, dict | list):
            for each in value.values() if isinstance(value, dict) else value:
                check(each)

    assert event["schemaURL"].endswith("/RunEvent")
    check(event)


def ingest(catalog, folder, rows="id,city\n1,Oslo\n2,Rome\n"):
    (folder / "trips.csv").write_text(rows)
    catalog.warehouse.ingest(folder / "trips.csv", table="s_taxi.trips")


def test_our_runs_emit_valid_events(sqlite_catalog, tmp_path, monkeypatch):
    events = []

    def answer(headers, event):
        events.append(event)
        return 200 if headers["authorization"] == "Bearer k" else 401

    with stub(answer) as url:
        monkeypatch.setenv("OPENLINEAGE_URL", url)
        monkeypatch.setenv("OPENLINEAGE_API_KEY", "k")
        ingest(sqlite_catalog, tmp_path)
        ingest(sqlite_catalog, tmp_path)  # nothing new, and so no run
        with (
            pytest.raises(LineageError),
            sqlite_catalog.warehouse.writing() as warehouse,
            warehouse.run("s_taxi.trips", kind="frame", pipeline_run_id="manual__1") as run,
        ):
            run.db.execute("SELECT missing")
    assert [each["eventType"] for each in events] == ["START", "COMPLETE", "START", "FAIL"]
    for each in events:
        check_against_the_specification(each)
    (file,), (table,) = events[1]["inputs"], events[1]["outputs"]
    assert file["name"].endswith("trips.csv")
    assert (table["namespace"], table["name"]) == ("lineage://lineage", "s_taxi.trips")
    assert table["outputFacets"]["outputStatistics"]["rowCount"] == 2
    assert [each["name"] for each in table["facets"]["schema"]["fields"]][:2] == ["id", "city"]
    assert "missing" in events[3]["run"]["facets"]["errorMessage"]["message"]


def run_example(catalog, **options):
    report = catalog.pipeline.run(ROOT / "contracts", select=["+silver_batches"], **options)
    assert report.ok


def test_a_pipelines_runs_emit_valid_events_under_one_parent(sqlite_catalog, monkeypatch):
    events = []
    with stub(lambda _, event: events.append(event) or 200) as url:
        monkeypatch.setenv("OPENLINEAGE_URL", url)
        run_example(sqlite_catalog)
    for each in events:
        check_against_the_specification(each)
    bronze, silver = (each for each in events if each["eventType"] == "COMPLETE")
    assert bronze["run"]["facets"]["parent"] == silver["run"]["facets"]["parent"]
    (read,) = silver["inputs"]
    (written,) = (each for each in bronze["outputs"] if each["name"] == read["name"])
    assert len({each["facets"]["version"]["datasetVersion"] for each in (read, written)}) == 1


def test_a_run_is_reported_before_the_command_ends(sqlite_catalog, monkeypatch):
    arrived = threading.Event()
    with stub(lambda *_: arrived.set() or 200) as url:
        monkeypatch.setenv("OPENLINEAGE_URL", url)
        with sqlite_catalog.warehouse.writing() as warehouse:
            load(warehouse, duckdb.sql("SELECT 1 AS id"), "s_taxi.trips")
            assert arrived.wait(60)


def test_a_contracts_run_reports_its_column_lineage(sqlite_catalog, tmp_path, monkeypatch):
    ingest(sqlite_catalog, tmp_path)
    (contract := tmp_path / "cities.yaml").write_text("""
        version: 1.0.0
        info: {title: cities, domain: taxi}
        source: {type: table, path: "table:s_taxi.trips"}
        model: {fields: [{name: place, type: string, pii: true, masking: hash}]}
        transformations:
          - sql: SELECT city AS place, city IS NULL AS lost, SUM(id) AS n FROM source GROUP BY city
    """)
    events = []
    with stub(lambda _, event: events.append(event) or 200) as url:
        monkeypatch.setenv("OPENLINEAGE_URL", url)
        assert sqlite_catalog.pipeline.run(contract).ok
    check_against_the_specification(events[1])
    facet = events[1]["outputs"][0]["facets"]["columnLineage"]
    fields = {name: each["inputFields"] for name, each in facet["fields"].items()}
    assert {
        (name, used["name"], used["field"], how["subtype"], how["masking"])
        for name, inputs in (fields | {"every row": facet["dataset"]}).items()
        for used in inputs
        for how in used["transformations"]
    } == {
        ("place", "s_taxi.trips", "city", "TRANSFORMATION", True),
        ("lost", "s_taxi.trips", "city", "TRANSFORMATION", True),
        ("n", "s_taxi.trips", "id", "AGGREGATION", False),
        ("every row", "s_taxi.trips", "city", "GROUP_BY", False),
    }


def test_our_own_events_coming_back_change_nothing(sqlite_catalog, monkeypatch):
    asked = []
    catalog = configured(sqlite_catalog, "namespaces:\n  - namespace: lineage://lineage\n")
    with receiver(catalog, lambda request, source: asked.append(source)) as url:
        monkeypatch.setenv("OPENLINEAGE_URL", url)
        run_example(catalog)
    assert len(asked) == 4
    assert [each.name for each in catalog.sources()] == ["ledger"]
    assert catalog.outdated() == {}


def test_a_mesh_run_elsewhere_is_monitored(sqlite_catalog, tmp_path, monkeypatch):
    central = configured(sqlite_catalog, "namespaces:\n  - namespace: lineage://lineage\n")
    central.sync(ROOT / "contracts")
    with receiver(central) as url, Catalog(tmp_path / "worker") as worker:
        monkeypatch.setenv("OPENLINEAGE_URL", url)
        run_example(worker)
        version = central.node("silver_batches").props["version"]
        run_example(worker, force=True)  # The same rows again are no new version.
        there, here = worker.show("silver_batches"), central.show("silver_batches")
    assert [(r.id, r.rows_written) for r in here.recent_runs] == [
        (r.id, r.rows_written) for r in there.recent_runs
    ]
    assert len(here.recent_runs) == 2
    for key in ("id", "at"):
        assert here.node.props["version"][key] == there.node.props["version"][key] == version[key]
    assert central.outdated() == {}
    assert not [each for each in whole_graph(central)[2] if each.code in ("cycle", "conflict")]


@contextmanager
def dead():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield f"http://etl:hunter2@127.0.0.1:{unused.getsockname()[1]}"


@contextmanager
def silent():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"


@contextmanager
def misspelt():
    yield "not a url"


@pytest.mark.parametrize("where", [dead, silent, misspelt, lambda: stub(lambda *_: 500)])
def test_no_receiver_can_fail_a_run(sqlite_catalog, tmp_path, monkeypatch, capsys, where):
    monkeypatch.setattr(emitter, "TIMEOUT_SECONDS", 0.3)
    with where() as url:
        monkeypatch.setenv("OPENLINEAGE_URL", url)
        ingest(sqlite_catalog, tmp_path)
    warning = capsys.readouterr().err
    assert "2 of 2 events were not delivered" in warning
    assert "hunter2" not in warning
    assert sqlite_catalog.node("s_taxi.trips").props["details"]["rows"] == 2


def test_the_path_of_the_url_is_kept(sqlite_catalog, tmp_path, monkeypatch):
    events = []
    with stub(lambda _, event: events.append(event) or 200, "/marquez/in") as url:
        monkeypatch.setenv("OPENLINEAGE_URL", f"{url}/marquez")
        monkeypatch.setenv("OPENLINEAGE_ENDPOINT", "/in")
        ingest(sqlite_catalog, tmp_path)
    assert len(events) == 2


def test_the_clients_settings_file_chooses_the_transport(sqlite_catalog, tmp_path, monkeypatch):
    log, settings = tmp_path / "events.jsonl", tmp_path / "client.yml"
    settings.write_text(f"transport: {{type: file, append: true, log_file_path: '{log}'}}")
    monkeypatch.setenv("OPENLINEAGE_CONFIG", str(settings))
    ingest(sqlite_catalog, tmp_path)
    kinds = [json.loads(line)["eventType"] for line in log.read_text().splitlines()]
    assert kinds == ["START", "COMPLETE"]


def test_unreadable_settings_are_told_and_not_quoted(sqlite_catalog, tmp_path, monkeypatch, capsys):
    (tmp_path / "client.yml").write_text("transport: {auth: {apiKey: hunter2")
    monkeypatch.setenv("OPENLINEAGE_CONFIG", str(tmp_path / "client.yml"))
    ingest(sqlite_catalog, tmp_path)
    warning = capsys.readouterr().err
    assert "no usable transport" in warning
    assert "hunter2" not in warning


def test_the_client_is_imported_only_to_emit(tmp_path):
    program = (
        "import sys, duckdb; from catalog import Catalog\n"
        "Catalog(sys.argv[1]).warehouse.load(duckdb.sql('SELECT 1 AS id'), 'a.b')\n"
        "sys.exit('openlineage' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program, tmp_path], check=True)


def test_no_masked_value_and_no_salt_is_sent(sqlite_catalog, tmp_path, monkeypatch):
    (contract := tmp_path / "people.yaml").write_text("""
        version: 1.0.0
        info: {title: people, domain: crm}
        source: {type: landing, path: people.csv, format: csv}
        model: {fields: [{name: email, type: string, pii: true, masking: hash}]}
        transformations:
          - sql: SELECT email, CAST(CASE WHEN bad = 'y' THEN email END AS INT) AS n FROM source
    """)
    monkeypatch.setenv("LAKELOGIC_PII_SALT", "hunter2-pepper")
    events = []
    with stub(lambda _, event: events.append(event) or 200) as url:
        monkeypatch.setenv("OPENLINEAGE_URL", url)
        for bad in "ny":
            (tmp_path / "people.csv").write_text(f"email,bad\nada@example.com,{bad}\n")
            sqlite_catalog.pipeline.run(contract)
    assert [each["eventType"] for each in events] == ["START", "COMPLETE", "START", "FAIL"]
    assert "ada@" not in json.dumps(events)
    assert "hunter2" not in json.dumps(events)
