"""`kill -9` at seeded moments. LINEAGE_TEST_KILLS sets the number of kills in each function."""

import os
import shutil
from functools import partial
from random import Random

import pytest

from catalog import Catalog
from catalog.model.errors import Refused
from catalog.service.backup.restore import restore
from catalog.service.backup.save import back_up
from ingest_jobs.ledger import Ledger
from ingest_jobs.warehouse import Warehouse
from tests.faults.scene import faults, lived_in, order_ids, state, write_orders
from tests.faults.victim import Victim, kills_within
from tests.graphs import tables
from tests.shared_data import ROOT

pytestmark = pytest.mark.slow

KILLS = int(os.environ.get("LINEAGE_TEST_KILLS", "1"))

READING = "catalog.service.syncer.Syncer._prepare"
SWAPPING = "catalog.service.backup.swap.Swap.carry_out"
IN_SQLITE = ["catalog.store.sqlite.SqliteStore.write", "catalog.store.sqlite_writes._execute"]
IN_NEO4J = ["catalog.store.neo4j._apply", "neo4j.Transaction.commit"]
IN_A_JOB = [
    "ingest_jobs.run.WarehouseRun._commit",
    "catalog.service.warehouse.WarehouseService._sync",
]


def kills(start, functions, rehearsal):
    """Yields after each kill. The rehearsal tells how long each function takes."""
    assert rehearsal.code == 0, rehearsal.err
    random = Random(8)
    for function in functions * KILLS:
        yield from kills_within(function, rehearsal.seconds[function], random, start)


def test_a_killed_sync_leaves_the_revision_before_or_the_one_after(catalog, environment, tmp_path):
    mesh, saved = tmp_path / "mesh", tmp_path / "before.zip"
    lived_in(catalog, mesh)
    back_up(catalog, saved)
    before = state(catalog)

    def start(watch):
        restore(catalog, saved, force=True)
        return Victim("sync", mesh, "--name", "mesh", watch=watch, environment=environment)

    functions = [READING, *(IN_NEO4J if "NEO4J_URI" in environment else IN_SQLITE)]
    rehearsal = start(functions).ending()
    after = state(catalog)
    assert after != before

    for _ in kills(start, functions, rehearsal):
        assert state(catalog) in (before, after)
        catalog.sync(mesh, name="mesh")
        assert state(catalog) == after


def test_a_killed_ingest_loads_a_file_whole_or_not_at_all(tmp_path):
    home, original = tmp_path / "home", tmp_path / "original"
    old = write_orders(tmp_path / "old.csv", 0, 100)
    new = write_orders(tmp_path / "new.csv", 100, 150_000)
    with Catalog(original) as catalog:
        catalog.warehouse.ingest(old, table="s_shop.orders")
        mark = catalog.mark_stale("orders", "late feed")

    def start(watch):
        shutil.rmtree(home, ignore_errors=True)
        shutil.copytree(original, home)
        arguments = ("ingest", new, "--table", "s_shop.orders")
        return Victim(*arguments, "--home", home, watch=watch)

    functions = ["ingest_jobs.files.ingest_files", *IN_A_JOB]
    for _ in kills(start, functions, start(functions).ending()):
        with Catalog(home) as catalog:
            files = {file.name for file in Warehouse(home).live_files("s_shop.orders").values()}
            assert (order_ids(catalog), files) in [
                ((100, 100), {"old.csv"}),
                ((150_100, 150_100), {"old.csv", "new.csv"}),
            ]
            assert faults(catalog) <= {"ledger"}

            catalog.warehouse.ingest([old, new], table="s_shop.orders")
            assert order_ids(catalog) == (150_100, 150_100)
            assert {hit.node.name for hit in catalog.origins("orders").hits} == {
                "old.csv",
                "new.csv",
            }
            assert [check.status for check in catalog.warehouse.verify()] == ["intact"] * 2
            assert (catalog.marks(), faults(catalog)) == ([mark], set())


def row_counts(home):
    """Each table's rows, which must be as many as its last run recorded."""
    if not Warehouse(home).exists():
        return {}
    with Warehouse(home).read() as db:
        ledger, counts = Ledger(db), {}
        for table in ledger.tables().values():
            [(counts[table],)] = db.execute(f"SELECT count(*) FROM {table.sql}").fetchall()
            assert ledger.latest(table).rows_in_table == counts[table]
    return counts


def test_a_killed_run_leaves_each_table_whole_and_goes_on_from_there(tmp_path):
    home, mesh, select = tmp_path / "home", ROOT / "contracts", "+gold_daily_revenue"

    def start(watch):
        shutil.rmtree(home, ignore_errors=True)
        return Victim("run", mesh, "--select", select, "--home", home, watch=watch)

    functions = ["catalog.service.pipeline.execute"] * 2 + IN_A_JOB
    rehearsal = start(set(functions)).ending()
    after = row_counts(home)
    assert len(after) >= 3

    for _ in kills(start, functions, rehearsal):
        assert row_counts(home).items() <= after.items()
        with Catalog(home) as catalog:
            assert catalog.pipeline.run(mesh, select=[select]).ok
            assert (row_counts(home), faults(catalog)) == (after, set())


@pytest.fixture
def two_states(sqlite_catalog, tmp_path):
    """A backup with 100 orders, of a catalog that has since moved on."""
    catalog, saved = sqlite_catalog, tmp_path / "saved.zip"
    catalog.sync_claims(tables(" ".join(f"t{n}>t{n + 1}" for n in range(1500))), "chain")
    catalog.warehouse.ingest(write_orders(tmp_path / "a.csv", 0, 100), table="s_shop.orders")
    back_up(catalog, saved)
    then = state(catalog), order_ids(catalog)
    catalog.warehouse.ingest(write_orders(tmp_path / "b.csv", 100, 50), table="s_shop.orders")
    return catalog, saved, then, (state(catalog), order_ids(catalog))


def test_a_killed_backup_leaves_the_last_one_in_place(two_states):
    catalog, saved, *_ = two_states
    start = partial(Victim, "backup", saved, "--force", "--home", catalog.home)
    functions = ["catalog.service.backup.graph.pack"]
    for _ in kills(start, functions, start(watch=functions).ending()):
        assert restore(catalog, saved, dry_run=True).revision == catalog.revision


def kill_a_restore_at(function, catalog, saved):
    arguments = ("restore", saved, "--force", "--home", catalog.home)
    victim = Victim(*arguments, watch=[function], pause=True)
    victim.wait_for_entry()
    victim.kill()


def test_a_restore_killed_before_its_commit_changes_nothing(two_states):
    catalog, saved, then, now = two_states
    # By then its transaction has deleted everything.
    kill_a_restore_at("catalog.store.sqlite_writes._execute", catalog, saved)

    assert Victim("sources", "--home", catalog.home).ending().code == 0
    assert (state(catalog), order_ids(catalog)) == now
    assert faults(catalog) == set()
    restore(catalog, saved, force=True)
    assert (state(catalog), order_ids(catalog)) == then


@pytest.mark.parametrize("function", [SWAPPING, "catalog.service.backup.home.point_views_at"])
def test_a_restore_killed_after_its_commit_is_finished_by_the_next_command(two_states, function):
    catalog, saved, then, _ = two_states
    kill_a_restore_at(function, catalog, saved)

    assert Victim("sources", "--home", catalog.home).ending().code == 0
    assert (state(catalog), order_ids(catalog)) == then
    assert faults(catalog) == set()


def test_until_then_it_is_noticed_and_can_be_run_again(two_states, tmp_path):
    catalog, saved, then, _ = two_states
    kill_a_restore_at(SWAPPING, catalog, saved)

    assert "restore" in faults(catalog)
    with pytest.raises(Refused, match="cut short"):
        back_up(catalog, tmp_path / "mixed.zip")
    restore(catalog, saved)
    assert (state(catalog), order_ids(catalog)) == then
    assert faults(catalog) == set()
