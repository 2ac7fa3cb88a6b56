import hashlib
import json
import shutil
import sqlite3
import stat
from contextlib import closing
from zipfile import ZipFile

import duckdb
import pytest

from catalog import Catalog
from catalog.model.errors import BadInput, IncompatibleFormat, Refused
from catalog.service.backup.restore import restore
from catalog.service.backup.save import back_up
from catalog.service.demo import MESH_SOURCE, build_demo
from catalog.store.protocol import Write
from ingest_jobs.warehouse import Warehouse
from tests.faults.scene import faults, state
from tests.graphs import depths, tables
from tests.ingest_jobs.contracts.workbench import Workbench
from tests.ingest_jobs.spark import spark  # noqa: F401
from tests.shared_data import ROOT
from tests.stores import cypher

MANIFEST = "lineage-backup.json"


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """The home of the demo with a mark and a token, and its backup. Tests only read them."""
    folder = tmp_path_factory.mktemp("demo")
    with Catalog(folder / "home") as catalog:
        build_demo(catalog)
        catalog.mark_stale("silver_orders", 'Zoë\'s "late"\nfeed', by="ada@example.com")
        catalog.tokens.create("ci")
        back_up(catalog, folder / "demo.zip")
    return folder / "home", folder / "demo.zip"


@pytest.fixture
def small(tmp_path):
    with Catalog(tmp_path / "small") as catalog:
        catalog.sync_claims(tables("a>b>c"), "mesh")
        (tmp_path / "orders.csv").write_text("id\n1\n2\n")
        catalog.warehouse.ingest(tmp_path / "orders.csv", table="s_shop.orders")
        back_up(catalog, tmp_path / "small.zip")
    return tmp_path / "small.zip"


def stored_rows(home):
    """Read around the product."""
    with closing(sqlite3.connect(home / "catalog.sqlite")) as db:
        nodes = "SELECT id, name_key, search, props, claims FROM nodes"  # all but the row's number
        queries = [nodes, "SELECT * FROM edges", "SELECT * FROM records"]
        return [sorted(db.execute(each)) for each in (*queries, "SELECT revision FROM catalog")]


def files(home):
    kept = (path for path in home.rglob("*") if path.is_file() and path.suffix != ".lock")
    return {
        str(path.relative_to(home)): (path.read_bytes(), path.stat().st_mode)
        for path in kept
        if not path.name.startswith("catalog.sqlite")
    }


def altered(archive, change, *, rehash=True):
    """`change` edits the members by name, and the manifest."""
    with ZipFile(archive) as original:
        members = {name: original.read(name) for name in original.namelist()}
    manifest = json.loads(members.pop(MANIFEST))
    change(members, manifest)
    if rehash:
        manifest["members"] = {
            name: {"sha256": hashlib.sha256(data).hexdigest(), "size_bytes": len(data), "mode": 384}
            for name, data in members.items()
        }
    with ZipFile(archive, "w") as copy:
        for name, data in (members | {MANIFEST: json.dumps(manifest)}).items():
            copy.writestr(name, data)
    return archive


@pytest.mark.slow
def test_a_restore_into_another_home_brings_everything(demo, cli, tmp_path):
    original, archive = demo
    home = tmp_path / "home"
    assert cli("restore", archive, "--json").json["revision"] == 6

    assert stored_rows(home) == stored_rows(original)
    assert files(home) == files(original)
    assert stat.S_IMODE(archive.stat().st_mode) == 0o600
    assert cli("verify").code == cli("doctor", "--deep").code == 0
    synced = cli("sync", ROOT / "contracts", "--name", MESH_SOURCE, "--env", "dev")
    assert synced.out.splitlines() == [f"{MESH_SOURCE}: unchanged", "ledger: unchanged"]


def test_from_sqlite_to_neo4j_and_back(demo, neo4j_catalog, tmp_path, monkeypatch):
    original, archive = demo
    monkeypatch.setattr("catalog.store.contents._BATCH", 100)
    restore(neo4j_catalog, archive)
    with Catalog(original) as catalog:
        assert state(neo4j_catalog) == state(catalog)
        assert neo4j_catalog.impact("bronze_orders") == catalog.impact("bronze_orders")
    assert faults(neo4j_catalog) == set()

    back_up(neo4j_catalog, tmp_path / "from-neo4j.zip")
    with Catalog(tmp_path / "again") as again:
        restore(again, tmp_path / "from-neo4j.zip")
    assert stored_rows(again.home) == stored_rows(original)


def test_a_restore_leaves_the_rest_of_neo4j_alone(neo4j, neo4j_catalog, small):
    neo4j_catalog.sync_claims(tables("x>y"), "other")
    cypher(neo4j, "MATCH (n:LineageNode {name: 'x'}) CREATE (:TestGuest)-[:LIKES]->(n)")
    try:
        restore(neo4j_catalog, small, force=True)
        assert cypher(neo4j, "MATCH (:TestGuest)-[:LIKES]->(n) RETURN n.name") == [("x",)]
        assert faults(neo4j_catalog) == set()
    finally:
        cypher(neo4j, "MATCH (n:TestGuest) DETACH DELETE n")


def test_nothing_that_a_running_server_kept_outlives_a_restore(catalog, small):
    catalog.sync_claims(tables("a>x>y"), "mesh")
    catalog.sync_claims(tables("z"), "other")
    assert depths(catalog.impact("a")) == {"x": 1, "y": 2}
    cursor = catalog.search("", first=1).end_cursor

    with pytest.raises(Refused, match=r"revision 2.*--force"):
        restore(catalog, small)
    assert restore(catalog, small, force=True).revision == catalog.revision == 2

    assert depths(catalog.impact("a")) == {"b": 1, "c": 2}
    assert [source.name for source in catalog.sources()] == ["ledger", "mesh"]
    with pytest.raises(BadInput, match="cursor"):
        catalog.search("", first=1, after=cursor)


def test_a_fault_in_the_last_record_undoes_the_whole_restore(catalog, small):
    catalog.sync_claims(tables("x>y"), "other")
    before = state(catalog)

    def spoil(members, _):
        members["graph/records.jsonl"] += b"[1]\n"

    with pytest.raises(BadInput, match=r"records\.jsonl"):
        restore(catalog, altered(small, spoil), force=True)
    assert state(catalog) == before
    assert not Warehouse(catalog.home).exists()


def test_force_replaces_the_warehouse_and_keeps_what_is_not_ours(sqlite_catalog, small, tmp_path):
    (tmp_path / "other.csv").write_text("id\n9\n")
    sqlite_catalog.warehouse.ingest(tmp_path / "other.csv", table="s_shop.other")
    (sqlite_catalog.home / "notes.txt").write_text("mine")
    restore(sqlite_catalog, small, force=True)

    assert files(sqlite_catalog.home).keys() == {*files(tmp_path / "small"), "notes.txt"}
    assert Warehouse(sqlite_catalog.home).latest("s_shop.other") is None


def test_a_warehouse_alone_is_not_an_empty_target(small, cli, tmp_path):
    shutil.copytree(
        tmp_path / "small", tmp_path / "home", ignore=shutil.ignore_patterns("catalog*")
    )
    assert "warehouse.duckdb" in cli("restore", small).err


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["home/../../out", "/out", "home//out", "home/..\\..\\out", "home/C:/out", "../out"]
)
def test_a_name_that_leads_out_of_the_home_is_refused(small, cli, tmp_path, name):
    altered(small, lambda members, _: members.update({name: b"x"}))
    assert "leads out of the home" in cli("restore", small, "--home", tmp_path / "a/b").err
    assert not (tmp_path / "a").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda _, manifest: manifest.update(format=2, backup=None), "has format 2"),
        (lambda _, manifest: manifest.update(store_format=3), "has format 3"),
        (lambda members, _: members.update({"home/warehouse.duckdb": b""}), "not have its hash"),
        (lambda members, _: members.pop("graph/edges.jsonl"), "not those that its manifest"),
        (lambda members, _: members.update({"home/more": b""}), "not those that its manifest"),
    ],
)
def test_a_newer_or_altered_archive_is_refused_untouched(small, cli, tmp_path, change, message):
    result = cli("restore", altered(small, change, rehash=False))
    assert (result.code, message in result.err) == (2, True), result.err
    assert not (tmp_path / "home").exists()


def test_an_archive_cannot_overwrite_the_store_as_a_file(small, cli):
    altered(small, lambda members, _: members.update({"home/catalog.sqlite": b"x"}))
    assert "no backup holds" in cli("restore", small).err


def test_a_newer_warehouse_is_refused(small, sqlite_catalog, tmp_path):
    file = tmp_path / "small" / "warehouse.duckdb"
    with duckdb.connect(file) as db:
        db.execute("UPDATE _lineage.warehouse SET format = 3")
    altered(small, lambda members, _: members.update({"home/warehouse.duckdb": file.read_bytes()}))
    with pytest.raises(IncompatibleFormat):
        restore(sqlite_catalog, small)
    assert not files(sqlite_catalog.home)
    assert sqlite_catalog.revision == 0


def test_a_newer_store_is_neither_saved_nor_replaced(small, cli, tmp_path):
    cli("restore", small)
    with closing(sqlite3.connect(tmp_path / "home" / "catalog.sqlite")) as db:
        db.execute("PRAGMA user_version = 3")
    before = stored_rows(tmp_path / "home")
    assert "has format 3" in cli("restore", small, "--force").err
    assert "has format 3" in cli("backup", "new.zip").err
    assert stored_rows(tmp_path / "home") == before


def test_what_is_no_archive(small, cli, tmp_path):
    (tmp_path / "cut.zip").write_bytes(small.read_bytes()[:-100])
    ZipFile(tmp_path / "other.zip", "w").close()
    assert "not a sound backup" in cli("restore", "cut.zip").err
    assert "not a lineage backup" in cli("restore", "other.zip").err
    assert "No such file" in cli("restore", "absent.zip").err


def test_a_dry_run_only_checks(small, cli, tmp_path):
    assert cli("restore", small, "--dry-run").out.startswith("Checked")
    assert not (tmp_path / "home").exists()


def test_the_slips_that_backup_refuses(small, cli, tmp_path):
    assert "nothing to back up" in cli("backup", small, "--force").err
    assert cli("restore", small).code == 0
    assert "--force" in cli("backup", small).err
    assert "lost with it" in cli("backup", tmp_path / "home" / "inside.zip").err
    assert "not a file" in cli("backup", tmp_path, "--force").err
    assert cli("backup", small, "--force", "--json").json["files"] == 2


def test_records_of_a_kind_unknown_to_backup_come_along(sqlite_catalog, tmp_path):
    records = {f"zoo\t{n}": "é\n" for n in range(4001)} | {"zoo\t1\x00": ""}
    sqlite_catalog.store.write(lambda _: (Write(records=records), None))
    back_up(sqlite_catalog, tmp_path / "zoo.zip")
    with Catalog(tmp_path / "again") as again:
        assert restore(again, tmp_path / "zoo.zip").records == len(records)
    assert dict(stored_rows(again.home)[2]) == records


@pytest.mark.usefixtures("spark")
@pytest.mark.long
def test_a_table_that_spark_wrote_is_read_from_the_new_home(tmp_path):
    bench = Workbench(tmp_path, "spark")
    bench.contract(fields="id:int")
    bench.run([{"id": 1}, {"id": 2}])
    (bench.warehouse.home / "parquet/shop.t/killed").mkdir()
    (bench.warehouse.home / "parquet/shop.t/killed/part.parquet").touch()
    with Catalog(bench.warehouse.home) as catalog:
        back_up(catalog, tmp_path / "spark.zip")
    shutil.rmtree(bench.warehouse.home)

    with Catalog(tmp_path / "it's [new]") as catalog:
        restore(catalog, tmp_path / "spark.zip")
        assert catalog.warehouse.sql("SELECT id FROM shop.t ORDER BY id").rows == [(1,), (2,)]
    assert len(list(catalog.home.glob("parquet/*/*"))) == 1
