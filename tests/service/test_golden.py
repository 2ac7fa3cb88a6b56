"""What the release stored must go on working. golden/make.py says how the samples were made."""

import json
import os
import pty
import shlex
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path
from pkgutil import walk_packages

import pytest

import catalog as package
from catalog import Catalog
from catalog.model import time
from catalog.model.access import hashed
from catalog.service.tokens import TOKENS
from catalog.store.collections import MANIFESTS, NAMES, STATES, UNITS, RecordCollection
from tests.graphs import whole_graph
from tests.service.golden import make
from tests.service.golden.samples import Sample
from tests.stores import cypher, neo4j_environment

pytestmark = pytest.mark.slow

# (question, the path of a value in its answer) → why today's answer rightly differs there.
_VISITS = "dataset:s3:%2f%2flake/visits"
_SESSIONS = "dataset:postgres:%2f%2fdb.example.com:5432/web.public.sessions"
CORRECTED = {
    ("pii", ".total"): "the raw columns that flagged ones copy are listed",
    ("pii", ".sightings"): "the raw columns that flagged ones copy are listed",
    ("stale", ".outdated"): "a table with no recorded run is outdated by a rewritten input",
    ("show sessions", f".inputVersions.{_VISITS}"): "a typed value, no longer packed text",
    ("show funnels", f".inputVersions.{_SESSIONS}"): "a typed value, no longer packed text",
    ("log", ".entries[21].fields[0].field"): "a typed value, no longer packed text",
    ("log", ".entries[21].fields[0].after"): "a typed value, no longer packed text",
}


@pytest.fixture(params=["sqlite", "neo4j"])
def sample(request, monkeypatch):
    """An empty store of the sample's kind, with the clock set to when the sample was made."""
    sample = Sample(request.param)
    if request.param == "neo4j":
        for name, value in neo4j_environment(request.getfixturevalue("empty_neo4j")).items():
            monkeypatch.setenv(name, value)
    since = datetime.now(UTC) - time.parse(sample.recorded["at"])
    monkeypatch.setattr(time, "now", lambda: time.stamp(datetime.now(UTC) - since))
    monkeypatch.setenv("LAKELOGIC_PII_SALT", make.SALT)
    return sample


@pytest.fixture
def home(sample, request, tmp_path):
    """The home of a catalog as the release left it, which nothing has opened since."""
    server = request.getfixturevalue("empty_neo4j") if sample.store == "neo4j" else None
    sample.put_into(tmp_path / "home", server)
    return tmp_path / "home"


def differences(released, today, path=""):
    """An answer may gain keys, and nothing else may change."""
    if isinstance(released, dict) and isinstance(today, dict):
        for key, value in released.items():
            yield from differences(value, today.get(key, "(missing)"), f"{path}.{key}")
    elif isinstance(released, list) and isinstance(today, list) and len(released) == len(today):
        for number, pair in enumerate(zip(released, today, strict=True)):
            yield from differences(*pair, f"{path}[{number}]")
    elif released != today:
        yield path, released, today


def check_answers(sample, cli, questions=make.QUESTIONS):
    found = {
        (question, path): values
        for question in questions
        for path, *values in differences(
            sample.recorded["answers"][question], cli(*shlex.split(question), "--json").json
        )
    }
    corrected = {each for each in CORRECTED if each[0] in questions}
    assert {place: found[place] for place in found.keys() - corrected} == {}
    assert corrected <= found.keys()


def check_sound(cli):
    checks = cli("doctor", "--deep", "--json").json["checks"]
    assert [each for each in checks if each["status"] == "fault"] == []
    assert {each["name"] for each in checks} >= {"graph", "ledger", "warehouse"}


def test_it_gives_the_answers_that_the_release_gave(sample, home, cli):
    check_answers(sample, cli)
    check_sound(cli)
    with Catalog(home) as catalog:
        secret = hashed(sample.recorded["token"])
        assert catalog.read(lambda view: TOKENS.one(view.reader, secret)).name == "ci"


def test_every_record_decodes_and_no_revision_is_added(sample, home):
    modules = (m.name for m in walk_packages(package.__path__, "catalog."))
    values = (
        value
        for name in modules
        if name.split(".")[1] in ("store", "sources", "sync", "service", "questions")
        for value in vars(import_module(name)).values()
    )
    collections = {each.name: each for each in values if isinstance(each, RecordCollection)}
    with Catalog(home) as catalog:
        decoded = sum(len(catalog.store.read(each.scan)) for each in collections.values())
        assert decoded == len(catalog.store.read(lambda reader: reader.scan("", "~")))
        assert catalog.revision == sample.recorded["answers"]["log"]["revision"]


def test_a_terminal_shows_the_progress_of_an_upgrade(home):
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "catalog", "sources", "--home", home]
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "120"}
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=terminal, env=environment):
        os.close(terminal)
        shown = b""
        with suppress(OSError):  # which is how a terminal ends
            while more := os.read(screen, 4096):
                shown += more
    os.close(screen)
    assert b"Upgrading the catalog's claims" in shown


def test_its_backup_restores(sample, cli):
    assert cli("restore", sample.backup).code == 0
    check_answers(sample, cli)
    check_sound(cli)


def test_forgetting_a_source_removes_all_of_it(home):
    with Catalog(home) as catalog:
        sources, marks = catalog.sources(), catalog.marks()
        assert {each.kind for each in sources} == {"mesh", "dbt", "openlineage", "app", "ledger"}
        for source in sources:
            assert catalog.forget(source.name).changed
            nodes, edges, findings = whole_graph(catalog)
            claims = [each for node in nodes.values() for each in node.claims]
            evidence = [each for edge in edges.values() for each in edge.evidence]
            assert source.name not in {each.source for each in (*claims, *evidence, *findings)}
        assert (*whole_graph(catalog), catalog.sources()) == ({}, {}, [], [])
        for collection in (UNITS, NAMES, MANIFESTS, STATES):
            assert catalog.store.read(collection.scan) == {}
        assert {each.id for each in catalog.marks()} == {each.id for each in marks}


def test_the_first_sync_of_unchanged_sources_logs_nothing(home, cli, tmp_path):
    make.lay_out(tmp_path)
    make.change_the_mesh()
    before = cli("log", "--json").json
    with Catalog(home) as catalog:
        reports = [
            *catalog.sync("mesh", name="shop"),
            *catalog.sync(dbt="manifest.json", name="marts"),
            *catalog.sync(app_db="platform.duckdb", name="platform"),
            *catalog.sync(openlineage="events.jsonl"),
            catalog.sync_claims(make.sheets(), "sheets"),
        ]
    assert [each for each in reports if each.changed] == []
    assert cli("log", "--json").json["entries"] == before["entries"]
    check_sound(cli)


def test_the_first_sync_follows_a_renamed_dbt_model(home, cli, tmp_path):
    make.lay_out(tmp_path)
    manifest = json.loads(Path("manifest.json").read_text())
    manifest["nodes"]["model.marts.mailing"]["alias"] = "letters"
    Path("manifest.json").write_text(json.dumps(manifest))
    with Catalog(home) as catalog:
        catalog.mark_stale("marts.mailing", "doubled")
        catalog.sync(dbt="manifest.json", name="marts")
        assert catalog.node("marts.mailing").id == "dataset:duckdb/lake.marts.letters"
        assert "doubled" in [mark.reason for mark in catalog.show("marts.letters").marks]


def test_the_warehouse_traces_and_takes_more_rows(home, cli, tmp_path):
    make.lay_out(tmp_path)
    make.change_the_mesh()
    shutil.copy("later/3.csv", "mesh/landing/orders")
    with Catalog(home) as catalog:
        warehouse = catalog.warehouse
        hashes = warehouse.sql("SELECT email FROM shop.customers ORDER BY id").rows
        assert {each.status for each in warehouse.verify()} == {"intact"}
        assert [each.name for each in warehouse.trace("shop.customers").origins] == [
            "customers.csv"
        ]
    cli("run", "mesh")
    assert cli("run", "mesh/customers.yaml", "--full-refresh").code == 0
    with Catalog(home) as catalog:
        sql = catalog.warehouse.sql
        assert sql("SELECT count(*), sum(amount) FROM shop.orders").rows == [(4, 20)]
        assert sql("SELECT email FROM shop.customers ORDER BY id").rows == hashes


# Opens the catalog, and is killed at the given report of progress: in the midst of a transaction.
KILLED = """
import os, signal, sys
from contextlib import nullcontext
import catalog as package
from catalog import Catalog

def progress(what, done, total):
    if what == sys.argv[2] and done > total / 2:
        os.kill(os.getpid(), signal.SIGKILL)

Catalog(sys.argv[1], upgrade_progress=lambda: nullcontext(progress)).sources()
"""


def test_a_killed_upgrade_leaves_a_catalog_that_opens(sample, home, cli):
    for step in ("nodes", "claims"):
        assert (
            subprocess.run([sys.executable, "-c", KILLED, home, step]).returncode == -signal.SIGKILL
        )
    check_answers(sample, cli, ["impact customers.csv", "stale", "token list"])
    check_sound(cli)


def test_processes_that_open_it_at_once_all_get_an_answer(sample, home, cli):
    command = [sys.executable, "-m", "catalog", "impact", "shop.orders", "--json", "--home", home]
    rivals = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(3)]
    answers = {each.communicate()[0] for each in rivals}
    assert [each.returncode for each in rivals] == [0, 0, 0]
    assert answers == {cli("impact", "shop.orders", "--json").out}
    check_sound(cli)


@pytest.mark.parametrize("sample", ["neo4j"], indirect=True)
def test_what_others_attached_to_the_graph_stays_attached(home, empty_neo4j):
    orders = "(:LineageNode {id: 'dataset:shop.orders'})"
    cypher(empty_neo4j, f"MATCH {orders.replace('(', '(n')} CREATE (:TestGuest)-[:ABOUT]->(n)")
    try:
        with Catalog(home) as catalog:
            assert catalog.node("shop.orders")
        assert cypher(empty_neo4j, f"MATCH (:TestGuest)-->{orders} RETURN count(*)") == [(1,)]
    finally:
        cypher(empty_neo4j, "MATCH (n:TestGuest) DETACH DELETE n")
