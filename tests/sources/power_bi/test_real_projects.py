"""Real projects. What each column reaches was worked out from their files."""

import pytest

from catalog import Catalog
from catalog.model.kinds import NodeKind
from tests.shared_data import shared

pytestmark = pytest.mark.slow

VALUES = "Value|Value (ly)|Value (ytd)|Value Avg per Month|Value Daily Max|Value % (Δ ly)"
MARGINS = "Margin|Margin (ly)|Margin %|Margin % Overall|_Margin Goal|_Margin Status|_Margin Trend"
QUARTER = (
    "InternetCurrentQuarter{0}|InternetPreviousQuarter{0}|InternetPreviousQuarter{0}ProportionToQTD"
    "|InternetCurrentQuarter{0}Performance|_InternetCurrentQuarter{0}Performance Status"
)
SALES, MARGIN = QUARTER.format("Sales"), QUARTER.format("Margin")
LEVELS = "Level1|Level2|Level3|Level4|Level5"

# The project, the table and the column; the fields; and how the ids of the charts begin.
CASES = [
    ("sales-pbip", "RAW-Customer.csv", "Gender", "Gender", "32b08d a64038"),
    (
        *("sales-pbip", "RAW-Product.csv", "Product Name"),
        "Product|Parameter - Dimension|Parameter - Dimension Fields",
        "3852e5 e1795a 32b08d 5acb1c 6f9803",
    ),
    (
        *("sales-pbip", "RAW-Sales.csv", "Unit Cost"),
        f"Unit Cost|Cost|{MARGINS}|{VALUES}|Value Normalized (by date)|Parameter - Measure"
        "|Parameter - Measure Fields|Dynamic Measure - Apply Format",
        "3852e5 8c05ec 4ebf2d 0f9bcd 484fbd c541b1 469bc5 6f9803 836c67 8e729b b1acdc e50725 "
        "e859ee f0143b",
    ),
    ("sales-pbip", "RAW-Sales.csv", "StoreKey", "StoreKey", "4b1875"),
    (
        "sales-pbip",
        "RAW-Sales.csv",
        "ProductKey",
        "ProductKey|# Products (with Sales)|Parameter - Measure|Parameter - Measure Fields",
        "3852e5 8c05ec 4ebf2d 32b08d 5acb1c 6f9803",
    ),
    (
        "sales-pbip",
        "RAW-Sales.csv",
        "Delivery Date",
        "Delivery Date|Sales Qty by Delivery Date",
        "",
    ),
    ("sales-pbip", "RAW-Product.csv", "Color", "Color", ""),
    ("sales-pbip", "RAW-Sales.csv", "Unit Price", "", ""),
    (
        *("adventureworks-pbir", "vFactSales", "SalesAmount"),
        *("SalesAmount|Sales Amount|Avg Ticket", "9c5997 db1f54 fc5a0d"),
    ),
    (
        *("adventureworks-pbir", "vFactSales", "OrderQuantity"),
        *("Order Quantity|Total Orders|Avg Ticket", "9c5997"),
    ),
    ("adventureworks-pbir", "DimSalesTerritory", "SalesTerritoryCountry", "Country", "fc5a0d"),
    (
        *("adventureworks-pbir", "DimSalesTerritory", "SalesTerritoryKey"),
        *("SalesTerritoryKey", "fc5a0d"),
    ),
    ("adventureworks-pbir", "vFactSales", "OrderDateKey", "OrderDateKey", "db1f54"),
    ("adventureworks-pbir", "vFactSales", "DueDateKey", "DueDateKey", ""),
    ("adventureworks-pbir", "DimDate", "CalendarYear", "Month|Full Date|MonthKey", "db1f54"),
    ("adventureworks-pbir", "DimSalesTerritory", "SalesTerritoryCountry", "Country", "fc5a0d"),
    ("adventureworks-pbir", "DimCustomer", "LastName", "Customer", ""),
    ("adventureworks-pbir", "DimProductCategory", "EnglishProductCategoryName", "Category", ""),
    (
        *("adventureworks-bim", "FactInternetSales", "SalesAmount"),
        f"SalesAmount|Margin|InternetTotalSales|InternetTotalMargin|{SALES}|{MARGIN}"
        "|YTD InternetTotalSales",
        "",
    ),
    (
        *("adventureworks-bim", "FactInternetSales", "TotalProductCost"),
        f"TotalProductCost|Margin|InternetTotalProductCost|InternetTotalMargin|{MARGIN}",
        "",
    ),
    (
        *("adventureworks-bim", "FactInternetSales", "OrderDateKey"),
        *(f"OrderDateKey|{SALES}|{MARGIN}|YTD InternetTotalSales", ""),
    ),
    (
        "adventureworks-bim",
        "FactResellerSales",
        "SalesAmount",
        "SalesAmount|ResellerTotalSales",
        "",
    ),
    ("adventureworks-bim", "DimEmployee", "MiddleName", f"MiddleName|FullName|{LEVELS}", ""),
    (
        *("adventureworks-bim", "DimProduct", "ProductSubcategoryKey"),
        *("ProductSubcategoryKey|ProductSubCategoryName|ProductCategoryName", ""),
    ),
    ("adventureworks-bim", "DimDate", "SpanishMonthName", "", ""),
]
PROJECTS = sorted({each[0] for each in CASES})


@pytest.fixture(scope="module")
def catalogs(tmp_path_factory):
    opened = {each: Catalog(tmp_path_factory.mktemp(each)) for each in PROJECTS}
    for name, catalog in opened.items():
        catalog.sync(power_bi=shared("bi", "powerbi", name))
    yield opened
    for catalog in opened.values():
        catalog.close()


@pytest.mark.parametrize(
    ("project", "table", "column", "fields", "charts"), CASES, ids=[".".join(e[:3]) for e in CASES]
)
def test_what_a_column_reaches(catalogs, project, table, column, fields, charts):
    hits = [
        each.node for each in catalogs[project].impact(table, column=column).hits if each.certain
    ]
    names = sorted(each.name for each in hits if each.kind is NodeKind.COLUMN)
    assert names == sorted(filter(None, fields.split("|")))
    shown = {e.id.rpartition("%2f")[2][:6] for e in hits if e.props.get("type") == "chart"}
    assert shown == set(charts.split())


@pytest.mark.parametrize(
    ("project", "table", "column"),
    [
        ("sales-pbip", "RAW-Sales.csv", "Unit Price"),
        ("adventureworks-bim", "DimDate", "SpanishMonthName"),
    ],
)
def test_a_column_that_a_step_only_removes_is_still_needed(catalogs, project, table, column):
    hits = catalogs[project].impact(table, column=column).hits
    assert [each.node.props["type"] for each in hits if each.certain] == ["semantic_model"]
    assert any(each.node.kind is NodeKind.COLUMN for each in hits)
    assert not catalogs[project].impact(table, column=column, values_only=True).hits[1:]


@pytest.mark.parametrize("project", PROJECTS)
def test_every_field_is_certain_and_nothing_is_broken(catalogs, project):
    assert catalogs[project].coverage().fields.certain_share == 1
    assert {each.code for each in catalogs[project].findings()} <= {"unresolved-reference"}
