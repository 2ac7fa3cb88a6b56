"""`unused`, and how much each hit of `impact` is used."""

import duckdb
import pytest

from catalog.api.execute import execute
from catalog.model.address import Address
from catalog.model.claims import Claims, EdgeClaim, Evidence, Unit
from catalog.model.errors import BadInput
from catalog.model.kinds import EdgeKind
from catalog.sources.bi.model import Content, Field, Model, Use
from tests.sources.bi.shop import sync_bi
from tests.sources.query_history.helpers import NOW, export, name_of, run, sync

SHOP = """
    CREATE TABLE orders (id int, total int, status text, note text);
    CREATE TABLE archive (id int);
    CREATE TABLE events (id int, body text);
    CREATE TABLE inbox (id int);
    CREATE VIEW paid AS SELECT id, total FROM orders WHERE status = 'paid';
    CREATE VIEW sums AS SELECT sum(total) AS total, max(id) AS latest FROM paid;
    CREATE VIEW forgotten AS SELECT id FROM archive;
"""


@pytest.fixture
def shop(catalog, tmp_path):
    with duckdb.connect(tmp_path / "shop.duckdb") as database:
        database.execute(SHOP)
    catalog.sync(database=tmp_path / "shop.duckdb")
    rows = [run("SELECT id FROM archive", days_ago=40), run("SELECT * FROM events", login="bo")]
    rows += [run("SELECT total FROM sums"), run("SELECT total FROM sums")]
    rows += [run("SELECT count(*) FROM paid", login="bo"), run("UPDATE inbox SET id = id + 1")]
    sync(catalog, *rows, dialect="duckdb")
    return catalog


def states(catalog, found):
    return {name_of(catalog, each.node): each.state for each in found}


def test_what_is_read_through_a_view_is_used(shop):
    answer = shop.unused()
    assert states(shop, answer.tables) == dict.fromkeys(["archive", "forgotten", "inbox"], "unused")
    unread = ["orders.id", "orders.note", "paid.id", "sums.latest"]
    assert states(shop, answer.columns) == dict.fromkeys(unread, "unused")
    assert [each.last_used is not None for each in answer.tables] == [True, False, False]

    longer = shop.unused(days=60)
    assert states(shop, longer.tables) == {"forgotten": "unknown", "inbox": "unknown"}
    assert "history covers" in longer.tables[0].reason


def test_impact_shows_use_and_orders_by_it(shop):
    hits = shop.impact("orders", order="usage").hits
    assert [hit.usage.queries for hit in hits] == [3, 3, 2, 2]
    assert shop.impact("archive").hits[-1].usage.queries == 0

    query = """{ impact(ref: "orders", order: USAGE) { hits { nodes { usage { queries } } } }
                 unused(days: 30) { tables { nodes { state node { name } } } } }"""
    data = execute(shop, query)["data"]
    assert [e["usage"]["queries"] for e in data["impact"]["hits"]["nodes"]] == [3, 3, 2, 2]
    assert data["unused"]["tables"]["nodes"][0] == {"state": "UNUSED", "node": {"name": "archive"}}


WRITE = "INSERT INTO t (a) VALUES (1)"


@pytest.mark.parametrize(
    ("files", "state"),
    [
        ([(31, 0)], "unused"),
        ([(31, 15.2), (15, 0)], "unused"),
        ([(29, 0)], "unknown"),
        ([(60, 3)], "unknown"),
        ([(60, 20), (15, 0)], "unknown"),
    ],
)
def test_history_must_cover_the_whole_period(sqlite_catalog, files, state):
    for first, last in files:
        sync(sqlite_catalog, run(WRITE, days_ago=first), run("SELECT b FROM u", days_ago=last))
    assert states(sqlite_catalog, sqlite_catalog.unused().tables) == {"t": state}


@pytest.mark.parametrize(
    "entry", [f"statement: {WRITE}", "duration: 900.1 ms  statement: SELECT b FROM u"]
)
def test_a_log_of_only_writes_or_slow_statements_proves_nothing(sqlite_catalog, tmp_path, entry):
    entries = [(2020, f"statement: {WRITE}"), (NOW.year + 1, entry)]
    log = tmp_path / "postgresql.log"
    log.write_text("".join(f"{year}-01-01 00:00:00 UTC [1] LOG:  {e}\n" for year, e in entries))
    sqlite_catalog.sync(query_log=log)
    assert states(sqlite_catalog, sqlite_catalog.unused().tables) == {"t": "unknown"}


def test_other_databases_and_declared_readers_are_unknown(shop, tmp_path):
    with duckdb.connect(tmp_path / "other.duckdb") as database:
        database.execute("CREATE TABLE elsewhere (id int)")
    shop.sync(database=tmp_path / "other.duckdb", name="other")
    ends = [shop.node(each).id for each in ("forgotten", "inbox")]
    feeds = EdgeClaim(ends[0], EdgeKind.FEEDS, ends[1], Evidence("procedure"))
    shop.sync_claims(Claims("procedures", {"load": Unit(edges=[feeds])}), "procedures")
    reasons = {each.node.name: each.reason for each in shop.unused().tables}
    assert "no query history" in reasons["elsewhere"]
    assert "declared to be read by inbox" in reasons["archive"]


def test_a_column_that_a_bi_model_reads_is_not_unused(shop):
    def verdicts():
        return {e.node.name: e.reason for e in shop.unused().columns}

    assert verdicts()["note"] is None
    notes = Field(key="Notes", uses=[Use("note", Address.of("duckdb", table="orders"))])
    sync_bi(shop, all=Content([Model(type="dataset", key="Support", fields=[notes])]))
    assert "declared to be read by Support" in verdicts()["note"]


def test_forgetting_the_source_forgets_its_counts(sqlite_catalog):
    sync(sqlite_catalog, run("SELECT a FROM t"))
    sqlite_catalog.forget("query_log")
    sync(sqlite_catalog, run("INSERT INTO u (a) SELECT a FROM t"))
    assert [(e.node.name, e.usage.queries) for e in sqlite_catalog.impact("t").hits] == [("u", 0)]
    with pytest.raises(BadInput, match="from 1 to"):
        sqlite_catalog.unused(days=0)


def test_the_command_line(cli, tmp_path):
    rows = [
        run(WRITE, days_ago=31),
        run("INSERT INTO t (a) SELECT b FROM u"),
        run("SELECT b FROM u"),
    ]
    assert (
        cli("sync", "--query-log", export(tmp_path / "q.csv", rows), "--dialect", "postgres").code
        == 0
    )
    assert "1 table unused, 0 unknown" in cli("unused").out
    assert "unknown: 1 table (t): history covers" in cli("unused", "--days", "90").out
    [table] = cli("unused", "--json").json["tables"]
    assert (table["name"], table["state"], table["lastUsed"]) == ("t", "unused", None)
    hits = cli("impact", "u", "--order", "usage", "--json").json["hits"]
    assert [(e["name"], e["usage"]["queries"]) for e in hits] == [("ana", 1), ("t", 0)]
    assert "1 query" in cli("impact", "u").out
    assert cli("impact", "u", "--order", "usage").out.startswith("ana")
