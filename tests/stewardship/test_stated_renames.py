"""Renames that need no command, since a source states them."""

import subprocess
from itertools import permutations

import pytest

from catalog.model.errors import UnknownRef
from catalog.sync.rebuild import differences
from tests.services.postgres import find_binaries
from tests.sources.database.test_postgres import execute
from tests.sources.openlineage.events import (
    DATABASE,
    at,
    dataset,
    event,
    feeds,
    node,
    runs,
    send,
)

OWNED = {"ownership": {"owners": [{"name": "team:sales"}]}}
LOAD = event("COMPLETE", "load", 1, ["raw"], [dataset("old", **OWNED)])
REPORT = event("COMPLETE", "report", 2, ["old"], ["report"], job="report")


def renamed(old, new):
    previous = {"namespace": DATABASE, "name": old}
    change = {"lifecycleStateChange": "RENAME", "previousIdentifier": previous}
    return dataset(new, lifecycleStateChange=change)


def renaming(old, new, minute, kind="COMPLETE"):
    return event(kind, f"{minute}", minute, [], [renamed(old, new)], job=f"alter {old}")


def marks(catalog, ref):
    assert catalog.read(lambda view: differences(view.reader)) == []
    return [each.reason for each in catalog.show(ref).marks]


def broken(catalog):
    return [
        (each.candidates[0], each.node) for each in catalog.findings(codes=["renamed-reference"])
    ]


@pytest.mark.parametrize(
    "rename", [renaming("old", "new", 3), {"eventTime": at(3), "dataset": renamed("old", "new")}]
)
def test_openlineage_renames_a_table_that_other_jobs_use(sqlite_catalog, rename):
    catalog = sqlite_catalog
    send(catalog, LOAD, REPORT)
    catalog.mark_stale("old", "late")
    send(catalog, rename)

    assert (catalog.node("old").id, catalog.node("old").name) == (node("new"), "new")
    assert marks(catalog, "new") == ["late"]
    assert [each.principal.name for each in catalog.show("new").ownership] == ["sales"]
    assert feeds(catalog) == {"raw>new", "new>report"}
    assert at(1) in [each.finished_at for each in runs(catalog, node("new"))]
    assert broken(catalog) == [(node("report"), node("new"))]
    send(catalog, event("COMPLETE", "again", 4, ["new"], ["report"], job="report"))
    assert broken(catalog) == []

    send(catalog, event("COMPLETE", "anew", 5, ["raw"], ["old"]))
    assert (marks(catalog, "old"), marks(catalog, "new")) == ([], ["late"])
    assert [each.finished_at for each in runs(catalog, node("old"))] == [at(5)]


@pytest.mark.parametrize("old", ["old", "raw"])
def test_a_job_only_proposes_to_rename_a_table_of_another_namespace(sqlite_catalog, old):
    catalog, foreign = sqlite_catalog, renaming(old, "new", 3)
    foreign["job"]["namespace"] = "another team"
    send(catalog, LOAD, REPORT)
    catalog.mark_stale(old, "late")
    send(catalog, foreign)
    assert (marks(catalog, old), marks(catalog, "new")) == (["late"], [])
    [proposal] = catalog.findings(codes=["likely-rename"])
    assert (proposal.candidates, proposal.node) == ((node(old),), node("new"))

    catalog.rename(node(old), node("new"), reason="It is so")
    assert marks(catalog, "new") == ["late"]
    assert not catalog.findings(codes=["likely-rename"])


@pytest.mark.parametrize("written", [1, 5])
@pytest.mark.parametrize("order", list(permutations(range(2))))
def test_the_times_of_events_count_and_not_their_order(sqlite_catalog, order, written):
    events = [event("COMPLETE", "load", written, ["raw"], ["old"]), renaming("old", "new", 3)]
    for each in order:
        send(sqlite_catalog, events[each])
    assert sqlite_catalog.node("old").id == node("new" if written < 3 else "old")


@pytest.mark.parametrize("kinds", [["START"], ["FAIL"], ["COMPLETE", "FAIL"]])
def test_a_run_that_has_not_succeeded_renames_nothing(sqlite_catalog, kinds):
    send(sqlite_catalog, LOAD)
    sqlite_catalog.mark_stale("old", "late")
    for kind in kinds:
        send(sqlite_catalog, renaming("old", "new", 3, kind))
    assert sqlite_catalog.node("old").id == node("old")
    assert marks(sqlite_catalog, "old") == ["late"]


def test_a_nightly_swap_leaves_a_table_its_marks(sqlite_catalog):
    send(sqlite_catalog, LOAD, REPORT)
    sqlite_catalog.mark_stale("old", "late")
    for night in (10, 20, 30):
        send(sqlite_catalog, event("COMPLETE", f"build {night}", night, ["raw"], ["next"], "build"))
        send(sqlite_catalog, renaming("old", "backup", night + 1))
        send(sqlite_catalog, renaming("next", "old", night + 2))
        assert (marks(sqlite_catalog, "old"), marks(sqlite_catalog, "backup")) == (["late"], [])
        assert {"raw", "old"} <= {e.node.name for e in sqlite_catalog.origins("report").hits}
        assert broken(sqlite_catalog) == []


@pytest.fixture
def shop(postgres, sqlite_catalog, tmp_path):
    """`orders` has become `sales`, and its `total` `amount`. A script has yet to hear of that."""
    url = postgres.new_database()
    execute(url, "CREATE TABLE orders (id int, gone int, total int); ALTER TABLE orders DROP gone")
    (scripts := tmp_path / "sql").mkdir()
    (scripts / "sums.sql").write_text("CREATE TABLE sums AS SELECT total FROM public.orders;")
    sqlite_catalog.sync(database=url, name="shop")
    sqlite_catalog.sync(sql=scripts, dialect="postgres")
    sqlite_catalog.mark_stale("orders", "late")
    sqlite_catalog.mark_stale("orders", "in cents", column="total")
    sqlite_catalog.edit("orders", description="Checked", reason="by hand")
    execute(url, "ALTER TABLE orders RENAME TO sales; ALTER TABLE sales RENAME total TO amount")
    sqlite_catalog.sync(database=url, name="shop")
    return url


def assert_renamed(catalog):
    assert catalog.node("public.orders").name == "sales"
    assert (marks(catalog, "sales"), marks(catalog, "sales.total")) == (["late"], ["in cents"])
    assert [each.node.name for each in catalog.impact("sales.amount").hits] == ["total"]
    assert {reader for reader, _ in broken(catalog)} == {catalog.node("sums").id}


def test_postgres_keeps_a_rename_through_the_swap_that_dbt_does(shop, sqlite_catalog):
    assert_renamed(sqlite_catalog)
    for step in (
        "CREATE TABLE sales__dbt_tmp AS SELECT * FROM sales",
        "ALTER TABLE sales RENAME TO sales__dbt_backup; ALTER TABLE sales__dbt_tmp RENAME TO sales",
        "DROP TABLE sales__dbt_backup",
    ):
        execute(shop, step)
        sqlite_catalog.sync(database=shop, name="shop")
        assert_renamed(sqlite_catalog)

    execute(shop, "CREATE TABLE orders (id int)")
    sqlite_catalog.sync(database=shop, name="shop")
    described = (sqlite_catalog.node(e).props.get("description") for e in ("orders", "sales"))
    assert list(described) == [None, "Checked"]


def test_postgres_keeps_a_rename_through_a_dump_and_restore(shop, sqlite_catalog):
    tools = find_binaries()
    dump = subprocess.run([tools / "pg_dump", "--clean", shop], capture_output=True, check=True)
    subprocess.run([tools / "psql", shop], input=dump.stdout, capture_output=True, check=True)
    sqlite_catalog.sync(database=shop, name="shop")
    assert_renamed(sqlite_catalog)


def test_an_object_id_says_nothing_in_another_database(postgres, sqlite_catalog):
    execute(url := postgres.new_database(), "CREATE TABLE users (id int)")
    sqlite_catalog.sync(database=url, name="shop")
    copy = f"{url}_copy"  # A copy has the same object ids.
    names = [each.rpartition("/")[2] for each in (copy, url)]
    execute(postgres.url, "CREATE DATABASE {} TEMPLATE {}".format(*names))
    try:
        execute(copy, "ALTER TABLE users RENAME TO cars")
        sqlite_catalog.sync(database=copy, name="shop")
    finally:
        execute(postgres.url, f"DROP DATABASE {names[0]} WITH (FORCE)")
    with pytest.raises(UnknownRef):
        sqlite_catalog.node("users")
