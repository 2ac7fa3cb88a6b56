"""From a column, through DAX and relationships, to the charts of both report formats."""

import pytest

from catalog import Catalog
from tests.sources.power_bi.projects import (
    card,
    field,
    field_id,
    from_shop,
    of,
    query,
    reached,
    relationship,
    source_columns,
    table,
    visual,
    write_model,
    write_report,
)

pytestmark = pytest.mark.slow

# A measure; the columns that give it its value; and those that only filter or join.
MEASURES = {
    "Revenue": ("SUM(orders[TOTAL]) -- Orders[note]", "orders.total", ""),
    "Unqualified": ('SUMX(Orders, [total] * 2) & "Orders[note]"', "orders.total", ""),
    "Variables": (
        "VAR Orders = VAR a = [Revenue] RETURN a VAR unused = MAX(Orders[note]) RETURN Orders",
        *("orders.total", "orders.note"),
    ),
    "Filtered": (
        'CALCULATE([Revenue], People[city] = "Oslo")',
        *("orders.total", "people.city orders.buyer people.id"),
    ),
    "Unfiltered": ("CALCULATE([Revenue], ALL(People[city]))", "orders.total", "people.city"),
    "Against the filter": ("CALCULATE(COUNTROWS(People), Orders[total] > 1)", "", "orders.total"),
    "Side by side": ("[Revenue] / COUNTROWS(People)", "orders.total", ""),
    "Related": ("SUMX(Orders, RELATED(People[age]))", "people.age", "orders.buyer people.id"),
    "Per person": ("AVERAGEX(People, [Revenue])", "orders.total", "orders.buyer people.id"),
    "Sent": (
        "CALCULATE([Revenue], USERELATIONSHIP(Orders[sent], Days[day]))",
        *("orders.total", "orders.sent days.day"),
    ),
    "Lookup": ("LOOKUPVALUE(People[city], People[id], 1)", "people.city", "people.id"),
    "Virtual": (
        'MAXX(ADDCOLUMNS(VALUES(People[city]), "@n", MAX(People[age]), "@m", 1), [@n])',
        *("people.age", "people.city"),
    ),
    "Added": ('SUMX(ADDCOLUMNS(People, "n", [age]), [n])', "people.age", ""),
    "Function": ("Taxed(MAX(People[age]))", "people.age orders.total", ""),
    "Broken": ("SUM(People[age] + ", "people.age?", ""),
}
MODEL = [
    table(
        "Orders",
        from_shop("orders"),
        "total",
        "buyer",
        "day",
        "sent",
        "note",
        "placed",
        "city = RELATED(People[city])",
        more="column born\n\tsourceColumn: born\n\tvariation Variation\n\t\trelationship: auto",
        **{name: each[0] for name, each in MEASURES.items()},
    ),
    table(
        "People",
        from_shop("people"),
        "id",
        "city",
        "age",
        "country",
        "email",
        "tier",
        more="hierarchy Places\n\tlevel Land\n\t\tcolumn: country\n\tlevel Town\n\t\tcolumn: city",
    ),
    table("Days", from_shop("days"), "day", "week"),
    table("Stock", from_shop("stock"), "day", "units"),
    table(
        "LocalDateTable_1",
        "Calendar(MIN(Orders[born]), MAX(Orders[born]))",
        "Date: [Date]",
        "Year = YEAR([Date])",
        kind="calculated",
        more="hierarchy 'Date Hierarchy'\n\tlevel Year\n\t\tcolumn: Year",
    ),
    table(
        "Towns",
        'SUMMARIZE(FILTER(People, [age] > 17), People[city], "Oldest", MAX(People[tier]))',
        "town: People[city]",
        "top: [Oldest]",
        kind="calculated",
    ),
    table(
        "Both",
        'UNION(SELECTCOLUMNS(People, "a", [id], "b", [city]),'
        ' SELECTCOLUMNS(Orders, "c", [buyer], "d", [note]))',
        "b: [b]",
        kind="calculated",
    ),
    table(
        "When",
        None,
        "Shift: Name",
        more="""
            calculationGroup
            \tcalculationItem Same = SELECTEDMEASURE()
            \tcalculationItem First = CALCULATE(SELECTEDMEASURE(), Days[week] = 1)
        """,
    ),
    table("Odd", "TOPNSKIP(1, 1, People)", "city: People[city]", kind="calculated"),
    relationship("Orders.buyer", "People.id"),
    relationship("Orders.day", "Days.day"),
    relationship("Orders.sent", "Days.day", "isActive: false"),
    relationship("Stock.day", "Days.day"),
    relationship("Orders.born", "LocalDateTable_1.Date", name="auto"),
    "function Taxed = (x : NUMERIC) => x * [Revenue]",
    "role Own\n\ttablePermission People = [email] = USERPRINCIPALNAME()",
]


def level(source, hierarchy, name):
    above = {"Hierarchy": {**source, "Hierarchy": hierarchy}}
    return {"HierarchyLevel": {"Expression": above, "Level": name}}


BORN = {"Expression": {"PropertyVariationSource": {**of("Orders"), "Property": "born"}}}
UNITS = {"Aggregation": {"Expression": field("Stock.units"), "Function": 0}}
COLOUR = {"expr": {"FillRule": {"Input": field("People.tier")}}}
DORMANT = {"properties": {"fill": field("[Deleted]")}, "selector": {"metadata": "gone"}}
PAGES = {
    "Main": {
        "total": visual("[Revenue]", sort="[Deleted]", objects={"dataPoint": [DORMANT]}),
        "by land": visual("[Revenue]", level(of("People"), "Places", "Land")),
        "by week": visual("[Revenue]", "Days.week"),
        "sent by week": visual("[Sent]", "Days.week"),
        "by year born": visual("[Revenue]", level(BORN, "Date Hierarchy", "Year")),
        "two facts": visual("[Revenue]", UNITS),
        "first week": visual("[Revenue]", filters=[card("When.Shift", "First")]),
        "any week": visual("[Revenue]", filters=[card("When.Shift", "Same")]),
        "coloured": visual("People.id", sort="People.age", objects={"x": [{"properties": COLOUR}]}),
        "own measure": visual("[Notes]"),
        "picture": visual(type="image"),
    },
    "Filtered": {"placed": visual("[Revenue]")},
    "Sliced": {
        "slicer": visual("People.country", type="slicer"),
        "sliced": visual("[Revenue]"),
        "apart": visual(UNITS),
    },
}


@pytest.fixture(scope="module", params=["folders", "one file"])
def shop(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    write_model(folder, *MODEL)
    write_report(
        folder,
        PAGES,
        one_file=request.param == "one file",
        page_filters={"Filtered": [card("Orders.placed", "web"), card("Orders.note")]},
        measures={"Notes": "COUNT(Orders[note]) + [Twice]", "Twice": "2"},
    )
    with Catalog(folder / "home") as catalog:
        catalog.sync(power_bi=folder)
        yield catalog


def origins(catalog, key):
    values = source_columns(catalog.origins(field_id(key), values_only=True))
    return values, source_columns(catalog.origins(field_id(key))) - values


@pytest.mark.parametrize("name", [each for each in MEASURES if each != "Broken"])
def test_a_measure(shop, name):
    assert origins(shop, name) == tuple(set(each.split()) for each in MEASURES[name][1:])


def test_a_measure_that_cannot_be_parsed_possibly_uses_anything(shop):
    found = source_columns(shop.origins(field_id("Broken")))
    assert {"people.age?", "orders.total?"} <= found
    assert all(each.endswith("?") for each in found)


@pytest.mark.parametrize(
    ("key", "values", "rows"),
    [
        ("Orders[city]", "people.city", "orders.buyer people.id"),
        ("Towns[town]", "people.city", "people.age"),
        ("Towns[top]", "people.tier", "people.age people.city"),
        (
            "Odd[city]",
            "people.id? people.city? people.age? people.country? people.email? people.tier?",
            "",
        ),
        ("Both[b]", "people.city orders.note", ""),
    ],
)
def test_a_calculated_column_or_table(shop, key, values, rows):
    assert origins(shop, key) == (set(values.split()), set(rows.split()))


@pytest.mark.parametrize(
    ("column", "charts"),
    [
        ("people.country", "by land|slicer|sliced?"),
        ("people.city", ""),  # The chart has only one level of the hierarchy.
        ("orders.buyer", "by land|sliced?"),
        ("orders.day", "by week|first week"),
        ("orders.sent", "sent by week"),
        ("stock.day", ""),  # Two facts side by side do not cross the table that they share.
        ("days.week", "by week|sent by week|first week"),
        ("orders.born", "by year born"),
        ("people.tier", "coloured"),
        ("people.age", "coloured"),
        ("orders.placed", "placed"),
        ("orders.note", "own measure|placed?"),
        ("people.email", ""),
    ],
)
def test_the_charts_that_a_column_reaches(shop, column, charts):
    assert reached(shop.impact(column)) == set(filter(None, charts.split("|")))


def test_a_chart_reaches_its_page_and_report(shop):
    answer = shop.impact("orders.placed")
    assert (reached(answer, "page"), reached(answer, "report")) == ({"Filtered"}, {"Weekly"})


def test_row_level_security_is_the_models_need(shop):
    assert reached(shop.impact("people.email"), "semantic_model") == {"Shop"}


def test_what_power_bi_keeps_of_a_deleted_field_is_no_finding(shop):
    assert {each.code for each in shop.findings()} == {"unresolved-reference"}


def small_model(folder, name="Shop"):
    orders = table("Orders", from_shop("orders"), "total", "note", Revenue="SUM(Orders[total])")
    return write_model(folder, orders, name=name)


@pytest.mark.parametrize("one_file", [False, True])
def test_a_reports_filter_changes_every_chart(sqlite_catalog, tmp_path, one_file):
    small_model(tmp_path)
    pages = {"A": {"one": visual("[Revenue]")}, "B": {"two": visual("[Revenue]", "Orders.gone")}}
    write_report(tmp_path, pages, one_file=one_file, filters=[card("Orders.note", "x")])
    sqlite_catalog.sync(power_bi=tmp_path)
    assert reached(sqlite_catalog.impact("orders.note")) == {"one", "two"}
    [broken] = [each for each in sqlite_catalog.findings() if each.code == "unknown-column"]
    assert "'two'" in broken.message


def test_a_report_finds_a_published_model_in_another_source(catalog, tmp_path):
    connection = 'Data Source=powerbi://example/v1.0/myorg/BI;Initial Catalog="Shop";Password=x'
    pages, model = (
        {"A": {"one": visual("[Twice]")}},
        {"byConnection": {"connectionString": connection}},
    )
    report = write_report(tmp_path, pages, model=model, measures={"Twice": "2 * [Revenue]"})
    catalog.sync(power_bi=report, name="reports")
    catalog.sync(power_bi=small_model(tmp_path), name="models")
    assert reached(catalog.impact("orders.total")) == {"one"}
    assert reached(catalog.impact("orders.note")) == set()


def test_a_model_that_is_built_on_another(sqlite_catalog, tmp_path):
    small_model(tmp_path, "Base")
    partition = "partition p = entity\n\tsource\n\t\tentityName: Orders\n\t\texpressionSource: AS"
    write_model(
        tmp_path,
        query("AS", 'AnalysisServices.Database("powerbi://example", "Base"){[Id="Model"]}[Data]'),
        table(
            "Sales",
            None,
            "remark: note",
            more=partition,
            Sum='EXTERNALMEASURE("Revenue", DOUBLE, "AS")',
        ),
    )
    sqlite_catalog.sync(power_bi=tmp_path)
    assert origins(sqlite_catalog, "Sales[remark]") == ({"orders.note"}, set())
    assert origins(sqlite_catalog, "Sum") == ({"orders.total"}, set())
