import shutil
import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest

from catalog.api.server import create_app
from catalog.model.graph import Link
from catalog.model.kinds import EdgeKind
from catalog.service.doctor.checks import Status, examine
from catalog.service.syncer import Source, Syncer
from catalog.store.collections import FINDINGS
from catalog.store.protocol import Write
from catalog.store.statements import statement
from ingest_jobs.files import ingest_files
from ingest_jobs.warehouse import Warehouse
from tests.faults.scene import faults, write_orders
from tests.faults.victim import Victim
from tests.graphs import tables
from tests.servers import serving
from tests.services.host import LOOPBACK, free_port
from tests.stores import cypher


@pytest.fixture
def home(sqlite_catalog, tmp_path):
    sqlite_catalog.sync_claims(tables("a>b>c>b"), "mesh")
    sqlite_catalog.warehouse.ingest(write_orders(tmp_path / "a.csv", 0, 3), table="s_shop.orders")
    sqlite_catalog.close()
    return sqlite_catalog.home


def the_fault(cli, *options):
    result = cli("doctor", "--json", *options)
    [fault] = [check for check in result.json["checks"] if check["status"] == "fault"]
    assert (result.code, result.json["ok"]) == (1, False)
    assert fault["remedy"]
    return f"{fault['name']}: {fault['message']}"


def run_sql(home, sql):
    with closing(sqlite3.connect(home / "catalog.sqlite", isolation_level=None)) as db:
        db.execute(sql)


def test_a_sound_catalog(home, cli):
    result = cli("doctor", "--deep")
    assert (result.code, result.out.splitlines()[-1]) == (0, "No faults.")
    assert f"SQLite {sqlite3.sqlite_version}" in result.out


def test_an_empty_home_is_not_made(cli, tmp_path):
    result = cli("doctor", "--deep")
    assert (result.code, "none has been synced" in result.out) == (0, True)
    assert not (tmp_path / "home").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("PRAGMA user_version = 3", "has format 3"),
        ("DROP INDEX edges_by_end", "indexes: missing: edges_by_end"),
        (
            "DELETE FROM edges WHERE start = 'dataset:d.a'",
            "dataset:d.a FEEDS dataset:d.b is missing",
        ),
        ("UPDATE nodes SET claims = replace(claims, '\"a\"', '\"z\"')", "dataset:d.a was altered"),
        ("DELETE FROM records WHERE key = 'unit\tmesh\ta'", "dataset:d.a was altered"),
        ("DELETE FROM records WHERE key GLOB 'name\t*d.a'", "name dataset:d.a is missing"),
        ("UPDATE records SET value = 'AAAA' WHERE key GLOB 'unit*'", "cannot be decoded"),
    ],
)
def test_a_store_that_something_else_wrote_to(home, cli, sql, expected):
    run_sql(home, sql)
    assert expected in the_fault(cli, "--deep")


def test_a_lost_finding_and_a_lost_edge_and_their_remedy(catalog):
    catalog.sync_claims(tables("a>b>c>b"), "mesh")
    assert faults(catalog) == set()
    write = Write(removed_edges=[Link("dataset:d.a", EdgeKind.FEEDS, "dataset:d.b")])
    FINDINGS.remove(write, *catalog.store.read(FINDINGS.scan))
    catalog.store.write(lambda _: (write, None))

    [message] = [check.message for check in examine(catalog, deep=True) if check.name == "graph"]
    assert message.count("is missing") == 2
    catalog.forget("mesh")
    catalog.sync_claims(tables("a>b>c>b"), "mesh")
    assert faults(catalog) == set()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "check"), [("catalog.sqlite", "store"), ("warehouse.duckdb", "warehouse")]
)
def test_a_damaged_file_and_its_remedy(home, cli, file, check):
    cli("backup", "saved.zip")
    (home / file).write_bytes(b"not a database" * 1000)
    assert the_fault(cli).startswith(check)
    (home / file).rename(home.parent / "aside")
    assert cli("restore", "saved.zip", "--force").code == cli("doctor", "--deep").code == 0


def test_a_neo4j_that_is_not_there(cli, monkeypatch):
    monkeypatch.setenv("NEO4J_URI", f"bolt://{LOOPBACK}:{free_port()}")
    assert "cannot be reached" in the_fault(cli)
    assert "not checked" in cli("doctor").out


def test_an_index_dropped_from_neo4j(neo4j, neo4j_catalog):
    neo4j_catalog.sync_claims(tables("a>b"), "mesh")
    cypher(neo4j, "DROP INDEX lineage_node_name")
    try:
        found = [each.message for each in examine(neo4j_catalog) if each.status is Status.FAULT]
    finally:
        cypher(neo4j, statement("schema/4_node_name"))
    assert found == ["missing: lineage_node_name"]


def test_through_a_server(home, sqlite_catalog, cli, monkeypatch, tmp_path):
    cli("backup", "saved.zip")
    with serving(create_app(sqlite_catalog)) as url:
        monkeypatch.setenv("LINEAGE_URL", url)
        monkeypatch.setenv("LINEAGE_HOME", str(tmp_path / "laptop"))
        result = cli("doctor")
        assert (result.code, "2 in good health" in result.out) == (0, True)
        assert "without LINEAGE_URL" in cli("backup", "other.zip").err
        assert "without LINEAGE_URL" in cli("restore", "saved.zip", "--force").err


def test_a_failing_source(home, cli):
    cli("sync", "absent", "--name", "mesh")
    assert "is failing" in the_fault(cli)


def test_an_overdue_source(sqlite_catalog, cli):
    claims = tables("a")
    source = Source(claims.kind, lambda _: claims, "nightly", None, timedelta(microseconds=1))
    Syncer(sqlite_catalog.store).sync([source])
    assert "'nightly' is overdue" in the_fault(cli)


def test_a_ledger_ahead_of_the_graph_and_its_remedy(home, cli, tmp_path):
    ingest_files(Warehouse(home), write_orders(tmp_path / "b.csv", 3, 3), table="s_shop.orders")
    assert the_fault(cli) == "ledger: the ledger is at entry 2, and the graph at entry 1"
    assert cli("sync").code == cli("doctor").code == 0


def test_a_staged_file_that_is_gone(home, cli):
    shutil.rmtree(home / "staged")
    assert "1 of the files that it keeps are gone" in the_fault(cli)


@pytest.mark.slow
def test_a_warehouse_that_a_job_holds(home, cli, tmp_path):
    arguments = ("ingest", write_orders(tmp_path / "b.csv", 3, 3), "--home", home)
    job = Victim(*arguments, watch=["ingest_jobs.run.WarehouseRun._commit"], pause=True)
    job.wait_for_entry()
    result = cli("doctor")
    job.kill()
    assert (result.code, "another process holds" in result.out) == (0, True)


@pytest.mark.parametrize(
    ("text", "expected"),
    [("sorces: {}", "lineage.yaml:1"), ("sources: {sales: {mesh: gone}}", "gone, which does not")],
)
def test_a_faulty_lineage_yaml(cli, tmp_path, text, expected):
    (tmp_path / "lineage.yaml").write_text(text)
    assert expected in the_fault(cli)
