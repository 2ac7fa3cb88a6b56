import shutil

import pytest

from catalog import Catalog
from catalog.api.execute import execute
from catalog.model.errors import BadInput
from tests.shared_data import shared

ORDERS = "select id, amount * 2 as gross, note, city from shop.raw"


@pytest.fixture
def shop(sqlite_catalog, tmp_path):
    (tmp_path / "shop.sql").write_text(f"""
        create table shop.raw (id int, amount int, note text, city text);
        create view shop.orders as {ORDERS};
        create view shop.revenue as select city, sum(gross) as total from shop.orders group by 1;
        create view shop.notes as select note from shop.orders;
    """)
    sqlite_catalog.sync(sql=tmp_path / "shop.sql", dialect="postgres")
    return sqlite_catalog


def broken(report):
    return {
        (change.finding.code, change.finding.node): {
            (each.node.id, each.certain) for each in change.affected
        }
        for change in report.changes
        if change.breaking
    }


@pytest.mark.parametrize(
    ("sql", "code"),
    [
        ("select id, note, city from shop.raw", "column-removed"),
        ("select * from shop.raw", "column-removed"),
        (f"CREATE VIEW other AS {ORDERS.replace('* 2', '* 3')};", "logic-changed"),
    ],
)
def test_new_sql_breaks_the_readers_of_the_column_that_changes(shop, sql, code):
    revision = shop.revision
    report = shop.what_if("orders", sql=sql, was=ORDERS, dialect="postgres")
    total = ("column:postgres/shop.revenue#total", True)
    assert broken(report) == {(code, "column:postgres/shop.orders#gross"): {total}}
    assert (shop.revision, len(shop.sources())) == (revision, 1)


def test_the_exit_code_and_graphql_tell_a_breaking_change_from_none(shop, cli):
    asked = "what-if", "orders", "--was", ORDERS, "--dialect", "postgres", "--json", "--sql"
    same = cli(*asked, ORDERS.upper().replace(" ", "\n"))
    assert (same.code, same.json["changes"]) == (0, [])
    wrong = cli(*asked, ORDERS.replace("amount", "amuont"))
    assert wrong.code == 1
    assert [each["code"] for each in wrong.json["introduced"]] == ["unknown-column"]
    query = """query ($was: String) { whatIf(ref: "orders", was: $was, sql: "select 1 as id") {
        changes { finding { code } affected { node { name } } } } }"""
    assert "notes" in str(execute(shop, query, {"was": ORDERS})["data"])


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"sql": "select 1"}, "give today's as `was`"),
        ({"sql": "drop table shop.raw", "was": ORDERS}, "the one query"),
        ({"sql": "select (", "was": ORDERS}, "the new SQL cannot be read"),
        ({"sql": "select {{ cents('a') }}", "was": ORDERS}, "as dbt compiles them"),
        ({"contract": "info: [", "was": "info: {table_name: orders}"}, "contract:"),
        ({"sql": "select 1", "contract": "info: {}"}, "not both"),
    ],
)
def test_what_cannot_be_judged_is_refused(shop, given, message):
    with pytest.raises(BadInput, match=message):
        shop.what_if("orders", **given)


def test_a_contract_opens_no_file_that_it_names(shop, tmp_path, monkeypatch):
    monkeypatch.setattr("catalog.olc.loaded.file_digest", lambda *_: pytest.fail("it was opened"))
    was = "info: {table_name: orders}\nmodel: {fields: [{name: note, type: string}]}\n"
    logic = f"external_logic: {{type: python, path: '{tmp_path / 'shop.sql'}'}}"
    assert shop.what_if("orders", was=was, contract=was + logic).changes


@pytest.mark.slow
def test_a_dbt_model_is_compared_with_the_sql_in_the_catalog(sqlite_catalog):
    sqlite_catalog.sync(dbt=shared("dbt/jaffle_shop_postgres_v12"))
    today = sqlite_catalog.node("stg_customers").props["sql"]
    assert sqlite_catalog.what_if("stg_customers", sql=today, dialect="postgres").changes == []
    report = sqlite_catalog.what_if(
        "stg_customers", sql=today.replace("first_name,", ""), dialect="postgres"
    )
    (change,) = report.changes
    assert [each.node.id.rpartition(".")[2] for each in change.affected] == ["customers#first_name"]


@pytest.mark.slow
def test_a_contracts_text_gives_what_diff_gives_for_the_real_mesh(tmp_path):
    mesh = shared("rideflow-mesh")
    new = shutil.copytree(mesh, tmp_path / "mesh")
    with Catalog(tmp_path / "home") as catalog:
        catalog.sync(mesh)
        contract = catalog.node("contract:" + catalog.node("silver_rideflow_trips").id[8:])
        file = new / contract.props["file"]
        was = file.read_text()
        file.chmod(0o644)
        file.write_text(now := was.replace("name: fare_amount", "name: fare", 1))
        by_folders = broken(catalog.governance.diff(mesh, new))
        by_text = broken(catalog.what_if("silver_rideflow_trips", was=was, contract=now))
    assert by_folders
    assert by_text == by_folders
