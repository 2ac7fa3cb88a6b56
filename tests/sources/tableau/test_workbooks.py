"""`shop.twb` has one of each thing that Tableau can do with a column."""

import random
import zipfile
from pathlib import Path

import pytest
from lxml import etree

from catalog import Catalog
from catalog.model.errors import BadInput
from catalog.sources.bi.claims import unit_of
from catalog.sources.tableau import reader
from catalog.sources.tableau.connections import table_of
from tests.sources.bi.shop import names, sync_database

SHOP = (Path(__file__).parent / "shop.twb").read_text()
STAFF = """<datasource formatted-name='postgres.9'>
  <connection class='postgres' dbname='shop' server='db'>
    <relation name='staff' table='[public].[staff]' type='table' />
  </connection>
  <column name='[name]' />
  <column caption='Yearly pay' name='[Calculation_9]'><calculation formula='[pay] * 12' /></column>
</datasource>"""
SQL = """
CREATE TABLE orders (customer_id int, product_id int, amount int, test bool, note text, day date);
CREATE TABLE products (id int, name text);
CREATE TABLE customers (id int, city text, email text);
CREATE TABLE returns (cost int, reason text, clerk text, age int, shelf int);
CREATE TABLE visits_a (page text);
CREATE TABLE visits_b (page text, agent text);
CREATE TABLE staff (name text, pay int, age int);
"""
ON_ORDERS = {"total", "by town", "products"}


def written(folder, **files):
    folder.mkdir(exist_ok=True)
    for name, content in files.items():
        (folder / name.replace("_", ".")).write_text(content)
    return folder


def errors(catalog):
    return [each.message for each in catalog.findings() if each.severity == "error"]


def fields(answer):
    hits = (each for each in answer.hits if each.node.id.startswith("column:tableau/"))
    return {each.node.name + "?" * (not each.certain) for each in hits}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    with Catalog(folder / "home") as catalog:
        sync_database(catalog, folder, SQL)
        files = {"shop_twb": SHOP, "Staff List_tds": STAFF}
        catalog.sync(tableau=written(folder / "bi", **files))
        yield catalog


@pytest.mark.parametrize(
    ("column", "sheets", "with_the_value"),
    [
        ("orders.amount", ON_ORDERS, ON_ORDERS),
        ("orders.note", set(), set()),  # in a comment, a string and a format
        ("orders.day", {"products"}, set()),  # a sort
        ("orders.test", {*ON_ORDERS, "heads", "goals"}, set()),  # a data source's filter
        ("products.id", {*ON_ORDERS, "heads", "goals"}, set()),  # a join, which that filter needs
        ("orders.customer_id", {"by town"}, set()),  # a relationship
        ("customers.city", {"by town", "heads", "goals"}, {"by town", "goals"}),
        ("customers.email", {"heads"}, set()),
        ("products.name", {"products"}, {"products"}),
        ("returns.cost", {"measures"}, {"measures"}),
        ("returns.age", {"measures"}, set()),
        ("returns.reason", {"measures"}, set()),  # the custom SQL fails without it
        ("returns.shelf", set(), set()),
        ("visits_a.page", {"pages"}, {"pages"}),
        ("visits_b.agent", {"pages"}, {"pages"}),
        ("staff.pay", {"payroll"}, {"payroll"}),
        ("staff.name", {"initials"}, {"initials"}),
        ("staff.age", set(), set()),  # only in the workbook's old copy of a published formula
    ],
)
def test_a_column_reaches_exactly_the_sheets_that_use_it(shop, column, sheets, with_the_value):
    assert names(shop.impact(column), "sheet") == sheets
    assert names(shop.impact(column, values_only=True), "sheet") == with_the_value


def test_calculations_bins_groups_and_sets_are_fields(shop):
    assert fields(shop.impact("orders.amount", values_only=True)) == {
        *("Takings", "Town total", "Large", "Takings (bin)", "Best buyers")
    }
    assert fields(shop.impact("customers.email")) == {"email", "Email (group)", "Best buyers"}
    assert "Town total" not in fields(shop.impact("customers.city", values_only=True))
    formulas = {hit.node.props.get("formula") for hit in shop.origins("products").hits} | {
        hit.node.props.get("formula") for hit in shop.origins("by town").hits
    }
    assert '{FIXED [Town]: SUM([Takings])} // not [note]\n+ LEN("[note]")' in formulas
    assert [each.message for each in shop.findings() if each.severity != "info"] == []


def test_a_parameter_reaches_formulas_and_custom_sql(shop):
    answer = shop.impact("Parameters", column="Least")
    assert names(answer, "sheet") == {"products", "measures"}


def test_dashboards_and_stories_show_sheets(shop):
    answer = shop.impact("visits_b.agent")
    assert (names(answer, "dashboard"), names(answer, "story")) == ({"Weekly"}, {"Tour"})
    [url] = [each.node.props["url"] for each in answer.hits if each.node.name == "Weekly"]
    assert url == "https://tableau.example.com/#/site/retail/views/Shop/Weekly"


def test_a_blend_with_a_pivoted_spreadsheet(shop):
    hits = shop.origins("goals").hits
    assert {e.node.name for e in hits if e.node.id.startswith("source:")} == {"targets.xlsx!Plan"}
    assert {"Place", "Goal"} <= fields(shop.origins("goals"))
    assert "Place" not in fields(shop.origins("goals", values_only=True))


def test_no_login_or_value_is_claimed():
    assert "PRIVATE" not in repr(unit_of("tableau", reader.content_of("a.twb", SHOP.encode())))


@pytest.mark.parametrize("order", [("books", "sources"), ("sources", "books")])
def test_a_published_data_source_may_be_synced_before_or_after(catalog, tmp_path, order):
    sync_database(catalog, tmp_path, SQL)
    written(tmp_path / "books", shop_twb=SHOP)
    with zipfile.ZipFile(written(tmp_path / "sources") / "Staff List.tdsx", "w") as archive:
        archive.writestr("Data/Extracts/staff.hyper", "PRIVATE")
        archive.writestr("federated.tds", STAFF)
    for name in order:
        catalog.sync(tableau=tmp_path / name, name=name)
    assert names(catalog.impact("staff.pay"), "sheet") == {"payroll"}
    assert errors(catalog) == []


@pytest.fixture
def local(tmp_path):
    with Catalog(tmp_path / "home") as catalog:
        yield catalog


def test_a_dropped_column_is_a_finding(local, tmp_path):
    sync_database(local, tmp_path, SQL.replace("city text, ", ""))
    local.sync(tableau=written(tmp_path / "bi", shop_twb=SHOP))
    [message] = errors(local)
    assert "'Town'" in message
    assert "city" in message


def test_what_cannot_be_traced_is_possible(local, tmp_path):
    sync_database(local, tmp_path, SQL)
    raw = STAFF.replace("[pay] * 12", "RAWSQL_INT(&quot;pay * 12&quot;)")
    local.sync(tableau=written(tmp_path / "bi", shop_twb=SHOP, StaffList_tds=raw))
    assert names(local.impact("staff.pay"), "sheet") == {"payroll?"}
    procedure = SHOP.replace("type='text'", "type='stored-proc'")
    local.sync(tableau=written(tmp_path / "bi", shop_twb=procedure))
    assert "shop%2fpostgres.2" in str(local.impact("returns.shelf").gaps)
    assert any("stored procedure" in each.message for each in local.findings())


def test_only_a_changed_file_is_parsed(local, tmp_path, monkeypatch):
    local.sync(tableau=written(tmp_path / "bi", a_tds=STAFF, b_tds=STAFF))
    parsed, parse = [], reader.content_of
    monkeypatch.setattr(reader, "content_of", lambda *a: parsed.append(a[0]) or parse(*a))
    local.sync(tableau=written(tmp_path / "bi", b_tds=STAFF.replace("12", "13")))
    assert parsed == ["b.tds"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a_tds", STAFF[:-20], "cut short"),
        ("a_tds", "<html/>", "not a Tableau"),
        ("a_tds", "<!DOCTYPE a [<!ENTITY b 'c'>]><datasource/>", "DOCTYPE"),
        ("b_twbx", "not a zip", "b.twbx"),
    ],
)
def test_an_unreadable_file_deletes_nothing(local, tmp_path, name, content, cause):
    local.sync(tableau=written(tmp_path / "bi", a_tds=STAFF))
    with pytest.raises(BadInput, match=cause):
        local.sync(tableau=written(tmp_path / "bi", **{name: content}))
    assert "Yearly pay" in fields(local.impact("staff.pay"))


@pytest.mark.parametrize(
    ("connection", "table", "place"),
    [
        (
            "class='snowflake' server='a.snowflakecomputing.com' dbname='D'",
            "[E].[S].[T]",
            "snowflake://a/E.S.T",
        ),
        ("class='bigquery' CATALOG='billed' schema='x'", "[p-1.d].[t]", "bigquery/p-1.d.t"),
        ("class='bigquery' CATALOG='p' schema='d'", "[t]", "bigquery/p.d.t"),
        ("class='azure_sqldb' server='h,1433' dbname='D'", "[dbo].[T]", "sqlserver://h/D.dbo.T"),
        ("class='mysql' server='h' port='3307' dbname='d'", "[t]", "mysql://h:3307/d.t"),
        ("class='genericjdbc' jdbcurl='jdbc:postgresql://h/d'", "[s].[t]", "postgres://h/d.s.t"),
        ("class='textscan' directory='../data' filename='a.csv'", "[b#csv]", "data/b.csv"),
    ],
)
def test_connections_give_addresses(connection, table, place):
    elements = map(etree.fromstring, (f"<c {connection}/>", f"<r table='{table}'/>"))
    found = table_of(*elements, "books")
    assert (found.path or str(found)) == place


def test_init_finds_the_files(local, tmp_path):
    written(written(tmp_path / "repository") / "books", shop_twb=SHOP)
    local.init(tmp_path / "repository")
    assert "tableau: books" in (tmp_path / "repository" / "lineage.yaml").read_text()


@pytest.mark.slow
def test_a_damaged_workbook_is_read_or_refused():
    chance = random.Random(0)
    for _ in range(150):
        root = etree.fromstring(SHOP.encode())
        elements = list(root.iter())[1:]
        values = [value for each in elements for value in each.values()]
        for each in chance.sample(elements, 25):
            attribute, harm = chance.choice([*each.keys(), "name"]), chance.randrange(4)
            if harm == 0:
                each.getparent().remove(each)
            elif harm == 1:
                each.attrib.pop(attribute, None)
            else:
                each.set(attribute, chance.choice(values)[: chance.choice([None, None, 5])])
        assert unit_of("tableau", reader.content_of("a.twb", etree.tostring(root))).nodes
