import pytest

from catalog import Catalog
from catalog.api.execute import execute
from catalog.model import ids
from catalog.model.claims import Unit
from catalog.model.errors import BadInput
from catalog.model.runs import Outcome, Run
from tests.graphs import claims, table, table_claim
from tests.web.aged import age

WHY = {"reason": "agreed", "by": "ana"}
ANN = "ann@example.com"
ORDERS = "CREATE TABLE orders (id int, cents int);"
READERS = """
CREATE TABLE daily AS SELECT sum(cents) AS takings FROM orders;
CREATE TABLE weekly AS SELECT takings FROM daily;
CREATE TABLE counts AS SELECT count(id) AS n FROM orders;
"""


def sync(catalog, folder, orders=ORDERS):
    folder.mkdir(exist_ok=True)
    (folder / "shop.sql").write_text(orders + READERS)
    catalog.sync(sql=folder, dialect="postgres")


@pytest.fixture
def shop(catalog, tmp_path):
    sync(catalog, tmp_path / "sql")
    catalog.edit("daily", owners=[ANN], **WHY)
    return catalog


def troubles(catalog, who=ANN):
    return [(each.trouble, each.node.name) for each in catalog.mine(who).attention]


def test_only_what_one_answers_for_or_watches_needs_ones_attention(shop):
    shop.mark_stale("counts", "Late", by="bob")
    assert troubles(shop) == []
    shop.mark_stale("daily.takings", "Net", by="bob")
    shop.deprecate("orders.cents", on="2027-03-31", **WHY)
    shop.watch("weekly", by=ANN)
    assert troubles(shop) == [
        ("stale", "takings"),
        ("flagged", "weekly"),
        ("deprecated", "daily"),
        ("deprecated", "weekly"),
    ]
    query = f'{{ mine(who: "{ANN}") {{ watches {{ nodes {{ watched {{ name }} }} }} }} }}'
    assert execute(shop, query)["data"]["mine"]["watches"]["nodes"] == [
        {"watched": {"name": "weekly"}}
    ]


@pytest.mark.parametrize("orders", ["", "CREATE TABLE orders (id int, pence int);"])
def test_a_reader_of_what_is_gone_is_broken(shop, tmp_path, orders):
    sync(shop, tmp_path / "sql", orders)
    assert ("broken", "daily") in troubles(shop)


def test_somebody_unknown_is_told_so_and_a_table_is_nobody(shop):
    shop.watch("weekly", by="zed")
    mine = shop.mine("zed")
    assert (mine.principal, len(mine.watches)) == (None, 1)
    assert "No source knows" in mine.gaps[0].message
    assert shop.watches("daily") == []
    with pytest.raises(BadInput, match="neither a person nor a team"):
        shop.mine(shop.show("daily").node.id)


@pytest.mark.slow
def test_a_failed_run_and_a_missed_change(tmp_path):
    with Catalog(tmp_path) as catalog:
        age(catalog)
        for name in ("bronze_batches", "silver_orders"):
            catalog.watch(name, by="zed")
        assert {("failed", "bronze_batches"), ("outdated", "silver_orders")} <= {
            *troubles(catalog, "zed")
        }


def test_a_late_table_is_breached(sqlite_catalog):
    then, slo = "2020-01-01T00:00:00.000000Z", {"freshness": {"max_delay_minutes": 60}}
    run = Run(ids.run("1"), table("late"), Outcome.SUCCEEDED, then, then, rows_written=1)
    sqlite_catalog.sync_claims(claims(Unit([table_claim("late", slo=slo)]), runs=[run]))
    sqlite_catalog.watch("late", by=ANN)
    assert troubles(sqlite_catalog) == [("breached", "late")]
