"""A disk that fills at one point after another, until the command has room enough."""

import os
import shutil
import subprocess
from contextlib import suppress

import pytest

from catalog import Catalog
from catalog.service.backup.restore import restore
from catalog.service.backup.save import back_up
from ingest_jobs.warehouse import Warehouse
from tests.faults.scene import assert_told_plainly, faults, lived_in, order_ids, state, write_orders
from tests.faults.victim import Victim
from tests.shared_data import ROOT

pytestmark = pytest.mark.slow

GROWTH = float(os.environ.get("LINEAGE_TEST_DISK_GROWTH", "5"))
CAUSES = ("No space left", "disk is full", "File too large", "disk I/O error")


class Disk:
    """A small file system if we may mount one. If not, a limit on the size of each file."""

    def __init__(self, folder):
        self.folder = folder
        self.home = folder / "home"
        folder.mkdir()
        mount = ["mount", "-t", "tmpfs", "-o", "size=48m", "tmpfs", folder]
        self.mounted = subprocess.run(mount, capture_output=True).returncode == 0

    def with_room(self, room, *arguments):
        arguments = (*arguments, "--home", self.home)
        if not self.mounted:
            return Victim(*arguments, max_file_bytes=room + 1000).ending()
        ballast = self.folder / "ballast"
        with ballast.open("wb") as file, suppress(OSError):
            os.posix_fallocate(file.fileno(), 0, shutil.disk_usage(self.folder).free - room)
        try:
            return Victim(*arguments).ending()
        finally:
            ballast.unlink()

    def failures(self, *arguments):
        """Runs with no room, and then with ever more. Yields after each run but the last."""
        room = 0
        while (ending := self.with_room(room, *arguments)).code or "not updated" in ending.err:
            said = ending.out + ending.err
            assert ending.code in (0, 1, 2)
            assert "Traceback" not in said, said
            assert any(cause in said for cause in CAUSES), said
            assert room < 40_000_000
            yield ending
            room = int(max(room * GROWTH, 40_000))
        assert room, "It never ran out of room."


@pytest.fixture
def disk(tmp_path):
    disk = Disk(tmp_path / "disk")
    yield disk
    if disk.mounted:
        subprocess.run(["umount", "--lazy", disk.folder], check=True)


def test_a_sync(disk, tmp_path):
    with Catalog(disk.home) as catalog:
        lived_in(catalog, tmp_path / "mesh")
        before = state(catalog)
    for ending in disk.failures("sync", tmp_path / "mesh", "--name", "mesh"):
        assert_told_plainly(ending, "catalog.sqlite", "Nothing was changed")
        with Catalog(disk.home) as catalog:
            assert state(catalog) == before
    with Catalog(disk.home) as catalog:
        assert (catalog.revision, catalog.marks(), faults(catalog)) == (3, before[1], set())


@pytest.mark.parametrize("had", [0, 100], ids=["first", "later"])
def test_an_ingest(disk, tmp_path, had):
    new, total = write_orders(tmp_path / "new.csv", had, 20_000), had + 20_000
    if had:
        with Catalog(disk.home) as catalog:
            catalog.warehouse.ingest(
                write_orders(tmp_path / "a.csv", 0, had), table="s_shop.orders"
            )
    for ending in disk.failures("ingest", new, "--table", "s_shop.orders"):
        latest = Warehouse(disk.home).latest("s_shop.orders")
        assert (latest.rows_in_table if latest else 0) == (had if ending.code else total)
    with Catalog(disk.home) as catalog:
        assert (order_ids(catalog), faults(catalog)) == ((total, total), set())
        assert {check.status for check in catalog.warehouse.verify()} == {"intact"}


def test_a_run(disk, tmp_path):
    mesh, select = ROOT / "contracts", "+silver_orders"
    count = "SELECT count(*) FROM sales.silver_orders"
    with Catalog(tmp_path / "roomy") as catalog:
        catalog.pipeline.run(mesh, select=[select])
        expected = catalog.warehouse.sql(count).rows
    assert list(disk.failures("run", mesh, "--select", select))
    with Catalog(disk.home) as catalog:
        assert (catalog.warehouse.sql(count).rows, faults(catalog)) == (expected, set())


def test_a_backup_and_a_restore(disk, tmp_path):
    saved, folder = tmp_path / "saved.zip", disk.folder / "backups"
    with Catalog(disk.home) as catalog:
        catalog.warehouse.ingest(write_orders(tmp_path / "a.csv", 0, 20_000), table="s_shop.orders")
        back_up(catalog, saved)
        then = state(catalog), order_ids(catalog)
        catalog.warehouse.ingest(write_orders(tmp_path / "b.csv", -5, 5), table="s_shop.orders")
        now = state(catalog), order_ids(catalog)

    for _ in disk.failures("backup", folder / "new.zip"):
        assert not list(folder.glob("*"))
    for ending in disk.failures("restore", saved, "--force"):
        assert_told_plainly(ending, "Nothing was changed")
        with Catalog(disk.home) as catalog:
            assert (state(catalog), order_ids(catalog)) == now
    with Catalog(disk.home) as catalog:
        assert (state(catalog), order_ids(catalog)) == then
        restore(catalog, folder / "new.zip", force=True)
        assert (state(catalog), order_ids(catalog)) == now


def test_doctor_sees_it(disk):
    if not disk.mounted:
        pytest.skip("needs the right to mount a small file system")
    ending = disk.with_room(0, "doctor")
    assert (ending.code, "0 MB free" in ending.out) == (1, True)
