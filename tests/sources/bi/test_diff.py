"""`diff` reaches into Power BI, on the example's project."""

import shutil

import pytest

from tests.shared_data import ROOT
from tests.sources.dbt import projects

PROJECT = ROOT / "contracts" / "reporting"
COLUMNS = "1 as week, 2 as coffee, 3 as bags"


def dbt_target(folder, columns):
    place = {"database": "reporting", "schema": "main"}
    sales = projects.model("weekly_sales", f"select {columns}", **place)
    exposure = projects.model(
        "revenue",
        "",
        "exposure",
        ["model.shop.weekly_sales"],
        type="dashboard",
        label="Revenue dashboard",
        meta={"platform": "Power BI"},
        owner={"email": "finance@example.com"},
    )
    return projects.manifest(folder, sales, exposure).parent


@pytest.fixture
def synced(cli, tmp_path):
    old = dbt_target(tmp_path / "old", COLUMNS + ", 4 as revenue")
    assert cli("sync", "--dbt", old, "--power-bi", PROJECT).code == 0
    return old


def test_a_dbt_model_that_loses_a_column_names_the_measure_the_report_and_its_owner(
    cli, synced, tmp_path
):
    new = dbt_target(tmp_path / "new", COLUMNS)
    result = cli("diff", synced, new)
    assert result.code == 1
    assert "Sales model: Pounds, Takings, Price per bag" in result.out
    assert "Revenue dashboard  dashboard; finance@example.com" in result.out
    assert "the field 'Pounds' names the column 'revenue'" in result.out
    assert "Late share" not in result.out
    assert "possibly" not in result.out


def test_a_changed_measure_names_the_charts_that_show_it(cli, synced, tmp_path):
    new = shutil.copytree(PROJECT, tmp_path / "proposal")
    table = new / "Sales model.SemanticModel" / "definition" / "tables" / "Sales.tmdl"
    table.write_text(table.read_text().replace("SUM(Sales[Bags])", "MAX(Sales[Bags])"))
    assert "it holds power_bi and sql; --kind can settle it" in cli("diff", PROJECT, new).err
    out = cli("diff", PROJECT, new, "--kind", "power_bi").out
    assert "Sales model.Price per bag: was DIVIDE([Takings], SUM(Sales[Bags])), is" in out
    assert "Price per bag by Coffee" in out
    assert "Takings by Week" not in out
