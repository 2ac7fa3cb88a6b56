"""Processes that write at the same moment."""

import json
import shutil

import pytest

from benchmarks.meshes import write_mesh
from catalog import Catalog
from catalog.service.backup.restore import restore
from tests.faults.scene import edit, faults, order_ids, write_orders
from tests.faults.victim import Victim
from tests.graphs import whole_graph

pytestmark = pytest.mark.slow

COMMITTING = "catalog.service.syncer.Syncer.commit"


def together(commands, function, environment):
    """Holds each process at the door of `function` until all are there."""
    victims = [
        Victim(*each, watch=[function], pause=True, environment=environment) for each in commands
    ]
    for victim in victims:
        victim.wait_for_entry()
    for victim in victims:
        victim.resume()
    endings = [victim.ending() for victim in victims]
    assert [each.code for each in endings] == [0] * len(commands), endings
    return endings


def fresh(home, **meshes):
    with Catalog(home) as catalog:
        for name, mesh in meshes.items():
            catalog.sync(mesh, name=name)
        return whole_graph(catalog)


def test_first_syncs_of_two_sources_that_refer_to_each_other(catalog, environment, tmp_path):
    files = write_mesh(tmp_path / "mesh", 100)
    edit(files[:50], "table:domain0.silver_system0_1", "table:domain0.silver_system1_1")
    edit(files[50:], "table:domain0.silver_system1_2", "table:domain0.silver_system0_2")
    meshes = {"one": files[0].parent, "two": files[-1].parent}

    commands = [("sync", mesh, "--name", name, "--json") for name, mesh in meshes.items()]
    endings = together(commands, COMMITTING, environment)

    assert sorted(json.loads(each.out)["revision"] for each in endings) == [1, 2]
    assert whole_graph(catalog) == fresh(tmp_path / "alone", **meshes)
    assert faults(catalog) == set()


def test_two_checkouts_of_one_source(catalog, environment, tmp_path):
    base = tmp_path / "base"
    write_mesh(base, 50)
    catalog.sync(base, name="mesh")
    checkouts = [shutil.copytree(base, tmp_path / name) for name in ("left", "right")]
    edit(checkouts[0].rglob("gold*.yaml"), "measure_1", "left_1")
    edit(checkouts[1].rglob("bronze*.yaml"), "of the event", "on the right")

    commands = [("sync", mesh, "--name", "mesh", "--json") for mesh in checkouts]
    revisions = [json.loads(e.out)["revision"] for e in together(commands, COMMITTING, environment)]

    assert sorted(revisions) == [2, 3]
    assert whole_graph(catalog) == fresh(tmp_path / "alone", mesh=checkouts[revisions.index(3)])


def test_three_loads_into_a_warehouse_that_does_not_exist_yet(sqlite_catalog, tmp_path):
    files = [write_orders(tmp_path / f"{n}.csv", n * 1000, 1000) for n in range(3)]
    commands = [("ingest", file, "--table", "s_shop.orders") for file in files]
    together(commands, "ingest_jobs.files.ingest_files", {"LINEAGE_HOME": str(sqlite_catalog.home)})

    assert order_ids(sqlite_catalog) == (3000, 3000)
    assert len(sqlite_catalog.origins("orders").hits) == 3
    assert faults(sqlite_catalog) == set()


def test_a_backup_holds_one_state_while_a_load_waits(sqlite_catalog, tmp_path):
    home, saved = sqlite_catalog.home, tmp_path / "saved.zip"
    sqlite_catalog.warehouse.ingest(write_orders(tmp_path / "a.csv", 0, 10), table="s_shop.orders")
    load = ("ingest", write_orders(tmp_path / "b.csv", 10, 10), "--table", "s_shop.orders")

    # It has read the graph, and has yet to read the warehouse.
    packing = "catalog.service.backup.save._pack_file"
    backup = Victim("backup", saved, "--home", home, watch=[packing], pause=True)
    backup.wait_for_entry()
    impatient = Victim(*load, "--home", home, environment={"LINEAGE_LOCK_TIMEOUT": "0.2"}).ending()
    patient = Victim(*load, "--home", home)
    backup.resume()

    assert "still holds" in impatient.out + impatient.err
    assert (backup.ending().code, patient.ending().code) == (0, 0)
    with Catalog(tmp_path / "elsewhere") as restored:
        restore(restored, saved)
        assert (order_ids(restored), faults(restored)) == ((10, 10), set())
    assert order_ids(sqlite_catalog) == (20, 20)
