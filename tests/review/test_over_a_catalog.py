"""Which part of the catalog a folder takes the place of."""

import shutil

import pytest

from tests.graphs import whole_graph
from tests.olc.files import contract, write
from tests.review.meshes import (
    DAILY,
    FINANCE,
    ORDERS,
    affected,
    codes,
    edit,
    sales,
    without_daily,
)
from tests.shared_data import shared

LEDGER_IS_CUT_OFF = ["unresolved-reference"]


@pytest.fixture
def synced(sqlite_catalog, tmp_path):
    sqlite_catalog.sync(sales(tmp_path / "main"), name="sales")
    sqlite_catalog.sync(write(tmp_path / "finance", FINANCE), name="finance")
    return sqlite_catalog


def test_other_teams_count_and_nothing_is_written(catalog, tmp_path):
    catalog.sync(sales(tmp_path / "main"), name="sales")
    catalog.sync(write(tmp_path / "finance", FINANCE), name="finance")
    before = whole_graph(catalog), catalog.read(lambda view: view.reader.state)
    branch = sales(tmp_path / "branch", (DAILY, "revenue, type: float", "revenue, type: text"))

    report = catalog.governance.diff(tmp_path / "main", branch)
    assert {each.node.name for each in report.changes[0].affected} >= {"Takings", "Accounts"}
    assert ["audit@example.com"] in [each.contacts for each in report.notify.owners]
    assert catalog.governance.check(tmp_path / "finance").findings == []
    assert catalog.governance.check(tmp_path / "finance", alone=True).fails()
    assert (whole_graph(catalog), catalog.read(lambda view: view.reader.state)) == before


@pytest.mark.parametrize(
    ("folder", "more"),
    [("main", ()), ("branch", ()), ("branch", ("--name", "sales")), ("branch/shop", ())],
)
def test_a_removed_table_does_not_live_on(cli, synced, tmp_path, folder, more):
    without_daily(tmp_path / folder.split("/")[0])
    result = cli("check", folder, *more, "--json")
    (finding,) = result.json["findings"]
    assert (finding["code"], finding["file"]) == ("unresolved-reference", "finance/ledger.yaml")
    assert result.json["coverage"]["standsFor"] == ["sales"]


@pytest.mark.slow
@pytest.mark.parametrize("part", ["", "shop", "shop/_system.yaml", ORDERS, DAILY])
@pytest.mark.parametrize("checkout", ["main", "branch"])
def test_no_part_of_a_source_conflicts_with_it_or_removes_the_rest(
    cli, synced, tmp_path, checkout, part
):
    folder = sales(tmp_path / checkout, ("_domain.yaml", "P90D", "P9D"), (ORDERS, "All", "Our"))
    assert codes(cli("check", folder / part, "--all", "--json")) == []


def test_a_folder_may_stand_for_several_sources(cli, synced, tmp_path):
    without_daily(tmp_path / "all" / "sales")
    write(tmp_path / "all" / "finance", FINANCE)
    result = cli("check", "all", "--json")
    assert codes(result) == LEDGER_IS_CUT_OFF
    assert result.json["findings"][0]["file"] == "all/finance/ledger.yaml"
    assert result.json["coverage"]["standsFor"] == ["finance", "sales"]


def test_a_source_is_known_by_its_location_when_every_table_is_renamed(cli, synced, tmp_path):
    edit(tmp_path / "finance/ledger.yaml", "table_name: ledger", "table_name: books")
    assert cli("check", "finance", "--json").json["coverage"]["standsFor"] == ["finance"]


def test_a_source_is_known_by_its_tables_when_every_file_has_moved(cli, synced, tmp_path):
    write(tmp_path / "branch", {"gold/books.yaml": FINANCE["ledger.yaml"]})
    assert codes(cli("check", "branch", "--json")) == []


def test_a_location_that_teams_share_tells_nothing(cli, sqlite_catalog, tmp_path):
    for team in ("a", "b", "c"):
        shutil.rmtree(tmp_path / "ci", ignore_errors=True)
        write(tmp_path / "ci", {f"{team}.yaml": contract(team)})
        if team != "c":
            sqlite_catalog.sync(tmp_path / "ci", name=team)
    result = cli("check", "ci", "--json")
    assert result.json["coverage"]["standsFor"] == []
    assert "new source" in result.json["coverage"]["notes"][1]


@pytest.mark.parametrize("more", [(), ("--name", "finance")])
def test_taking_another_teams_table_is_still_a_conflict(cli, synced, tmp_path, more):
    write(tmp_path / "branch", FINANCE | {"mine.yaml": contract("orders", domain="sales")})
    result = cli("check", "branch", *more, "--json")
    assert ("conflict", "error") in [(f["code"], f["severity"]) for f in result.json["findings"]]


def test_one_copied_contract_replaces_only_itself_and_says_so(cli, sqlite_catalog, tmp_path):
    files = {f"{name}.yaml": contract(name, owner="o") for name in "abc"}
    sqlite_catalog.sync(write(tmp_path / "main", files), name="letters")
    write(tmp_path / "draft", {"a.yaml": contract("a", "upstream: [b]", owner="o")})
    result = cli("check", "draft")
    assert result.out.startswith("No findings")
    assert "redefines 1 of the 3 contracts of the source 'letters'" in result.out


def test_lineage_yaml_names_the_source(cli, synced, tmp_path):
    write(tmp_path, {"lineage.yaml": "sources: {sales: {mesh: new}}", "new/x.yaml": contract("x")})
    assert "stands for the source 'sales', by its name" in cli("check").out


def test_a_file_that_is_not_on_this_machine_is_named_with_its_source(cli, synced, tmp_path):
    shutil.rmtree(tmp_path / "finance")
    assert "ledger.yaml:3 (source finance)" in cli("check", without_daily(tmp_path / "b")).out


def test_the_catalogs_environment_is_used(cli, sqlite_catalog, tmp_path):
    sqlite_catalog.sync(sales(tmp_path / "main"), environment="prod")
    assert cli("check", "main").code == 0
    assert "pass --env prod, or --no-catalog" in cli("check", "main", "--env", "dev").err


def test_a_diff_blames_only_its_own_change_when_the_catalog_is_ahead(cli, synced, tmp_path):
    synced.sync(sales(tmp_path / "main", (ORDERS, "note", "remark")), name="sales")
    result = cli("diff", sales(tmp_path / "old"), without_daily(tmp_path / "new"), "--json")
    (change,) = result.json["changes"]
    assert change["code"] == "dataset-removed"
    assert affected(change) == dict.fromkeys(["Units", "Takings", "ledger", "Accounts"], True)


@pytest.mark.slow
def test_each_domain_of_the_real_mesh_has_its_share_of_the_findings(sqlite_catalog, tmp_path):
    mesh = shutil.copytree(shared("rideflow-mesh"), tmp_path / "mesh")
    sqlite_catalog.sync(shared("rideflow-mesh"))
    whole = sqlite_catalog.governance.check(mesh, alone=True).findings
    for domain in ("marketplace", "shared"):
        found = sqlite_catalog.governance.check(mesh / domain).findings
        expected = [each for each in whole if f"/mesh/{domain}/" in each.file]
        assert sorted((f.code, f.file, f.line) for f in found) == sorted(
            (f.code, f.file, f.line) for f in expected
        )
