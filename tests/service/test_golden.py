"""What an earlier release stored must go on working. golden/make.py says how it was made."""

import shutil
import sqlite3
from contextlib import closing
from importlib import import_module
from pkgutil import walk_packages

import pytest

from catalog import Catalog
from catalog.service.backup.restore import restore
from catalog.store.collections import RecordCollection
from catalog.sync.rebuild import differences
from tests.faults.scene import edit
from tests.graphs import depths
from tests.service.golden.make import HERE, INPUTS


def every_shelf():
    packages = [import_module(f"catalog.{name}") for name in ("store", "lineage", "service")]
    names = (m.name for p in packages for m in walk_packages(p.__path__, f"{p.__name__}."))
    values = (value for name in names for value in vars(import_module(name)).values())
    return {value.name: value for value in values if isinstance(value, RecordCollection)}.values()


@pytest.fixture(params=sorted(HERE.glob("format-*")), ids=lambda folder: folder.name)
def sample(request):
    return request.param


@pytest.fixture(params=["backup", "file"])
def old(request, sample, tmp_path):
    with Catalog(tmp_path / "home") as catalog:
        if request.param == "backup":
            restore(catalog, sample / "backup.zip")
        else:
            catalog.home.mkdir()
            with closing(sqlite3.connect(catalog.home / "catalog.sqlite")) as db:
                db.executescript((sample / "catalog.sql").read_text(encoding="utf-8"))
        yield catalog


def test_it_opens_whole(old):
    assert depths(old.impact("raw_orders.csv")) == {
        "raw_orders": 1,
        "orders": 2,
        "totals": 3,
        "Revenue": 4,
    }
    assert depths(old.impact("visits")) == {"sessions": 1}
    assert [(mark.reason, mark.by) for mark in old.marks()] == [("late feed", "ada@example.com")]
    assert [token.name for token in old.tokens.all()] == ["ci"]
    assert old.store.read(differences) == []

    decoded = sum(len(old.store.read(shelf.scan)) for shelf in every_shelf())
    assert decoded == len(old.store.read(lambda reader: reader.scan("", "~")))


def test_one_changed_contract_syncs(old, tmp_path):
    mesh = shutil.copytree(INPUTS / "mesh", tmp_path / "mesh")
    edit([mesh / "totals.yaml"], "Revenue", "Takings")
    revision, marks = old.revision, old.marks()
    old.sync(mesh, name="mesh")

    assert depths(old.impact("totals")) == {"Takings": 1}
    assert not old.search("Revenue").total
    assert (old.revision, old.marks()) == (revision + 1, marks)
    assert old.store.read(differences) == []


def test_the_warehouse_traces_and_takes_more_rows(sample, sqlite_catalog, tmp_path):
    restore(sqlite_catalog, sample / "backup.zip")
    warehouse = sqlite_catalog.warehouse
    assert [(each.name, each.status) for each in warehouse.verify()] == [
        ("raw_orders.csv", "intact")
    ]
    assert [each.name for each in warehouse.trace("raw_orders").origins] == ["raw_orders.csv"]

    (tmp_path / "more.csv").write_text("id,amount\n3,1.0\n")
    warehouse.ingest([INPUTS / "raw_orders.csv", tmp_path / "more.csv"], table="s_shop.raw_orders")
    assert warehouse.sql("SELECT sum(amount) FROM s_shop.raw_orders").rows == [(8,)]
