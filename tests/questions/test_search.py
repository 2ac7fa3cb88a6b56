"""Search, as people type it."""

import json
from datetime import UTC, datetime
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from catalog.api.execute import execute
from catalog.model import ids
from catalog.model.claims import NodeClaim, Unit
from catalog.model.errors import UnknownValue
from catalog.model.kinds import NodeKind
from catalog.model.usage import Observation, Read, Usage
from catalog.store.sqlite_reader import SqliteReader
from catalog.sync.rebuild import differences
from tests.graphs import claims, edge, table, table_claim, tables

TEAM = ids.group("finance")


@pytest.fixture
def shop(catalog):
    unit = Unit([NodeClaim(ids.insight("1"), "Don\u2019t trust \u201cQ3\u201d"), NodeClaim(TEAM)])
    for name, layer in (("old_silver_orders", "bronze"), ("silver_orders", "silver")):
        unit.nodes.append(table_claim(name, domain="d", layer=layer))
        for column in ("amount_due", "amount"):
            own = ids.column(table(name), column)
            unit.nodes.append(NodeClaim(own, column, {"dataset": table(name)}))
            unit.edges.append(edge(table(name), "HAS_COLUMN", own))
    unit.edges.append(edge(table("silver_orders"), "OWNED_BY", TEAM))
    catalog.sync_claims(claims(unit))
    return catalog


def keys(hits):
    return [ids.key_of(each.id) for each in hits.items]


def test_search_forgives_qualified_names_quotes_and_slips_and_can_be_filtered(shop):
    for typed in ("silver_orders.amount", '"silver_orders"."amount"', "D.Silver_Orders#amount"):
        hits = shop.search(typed)
        assert (keys(hits)[0], hits.corrected) == ("d.silver_orders#amount", None)
    for typed in ("don't", "don\u2019t trust", '"q3"', "\u201cq3\u201d", "\u2018trust\u2019"):
        assert keys(shop.search(typed)) == ["1"]

    right = shop.search("silver_orders.amount")
    for slip in ("ordres", "ordrs", "orderrs", "irders"):
        hits = shop.search(f"silver_{slip}.amuont")
        assert (hits.items, hits.total) == (right.items, 4)
        assert hits.corrected == "silver_orders.amount"
    assert shop.search("silv ordrs").corrected == "silv orders"
    assert (shop.search("odrres").total, shop.search("odrres").corrected) == (0, None)
    first = shop.search("amuont", first=3)
    assert len(shop.search("amuont", after=first.end_cursor).items) == 1

    own = ["d.silver_orders#amount", "d.silver_orders#amount_due"]
    assert keys(shop.search("amount", owners=["finance"])) == own
    assert keys(shop.search("amount", layers=["silver"], domains=["d"])) == own
    assert shop.search("amount", layers=["bronze"], first=1).total == 2
    assert shop.search("amount", layers=["gold"]).total == 0
    with pytest.raises(UnknownValue):
        shop.search("amount", domains=["e"])


def test_every_interface_says_that_it_corrected_a_slip(cli, sqlite_catalog):
    sqlite_catalog.sync_claims(tables("orders"))
    asked = execute(sqlite_catalog, '{ search(text: "ordres") { totalCount corrected } }')
    assert asked["data"]["search"] == {"totalCount": 1, "corrected": "orders"}
    assert "These are the matches for: orders" in cli("search", "ordres").out
    assert json.loads(cli("search", "ordres", "--json").out)["corrected"] == "orders"


def test_among_equal_names_the_most_queried_and_then_the_most_read_come_first(catalog):
    catalog.sync_claims(tables("sales sales_a sales_b>x sales_c>x sales_c>y"))
    assert keys(catalog.search("sales")) == ["d.sales", "d.sales_c", "d.sales_b", "d.sales_a"]
    now = datetime.now(UTC)
    seen = Observation(9, now, now, "ana", reads=(Read((table("sales_a"),), None),))
    catalog.sync_claims(claims(kind="history", usage=Usage([seen], [(now, now)])))
    assert keys(catalog.search("sales")) == ["d.sales", "d.sales_a", "d.sales_c", "d.sales_b"]
    assert keys(catalog.search("sales", first=2)) == ["d.sales", "d.sales_a"]


TEXTS = st.text("xyz\u00e9\U0001f642* ", max_size=7)


@pytest.mark.slow
def test_the_index_finds_what_reading_every_description_does(catalog, request):
    @settings(max_examples=10 if "neo4j" in request.node.name else 60)
    @given(st.dictionaries(st.sampled_from("123"), TEXTS), TEXTS)
    def check(described, other):
        nodes = [table_claim(name, description=text) for name, text in described.items()]
        catalog.sync_claims(claims(Unit(nodes)), force=True)
        for text in (other, *(each[1:] for each in described.values())):
            hits = catalog.search(text)
            words = (hits.corrected or text).split()
            expected = [name for name, it in described.items() if all(w in it for w in words)]
            assert (sorted(n.name for n in hits.items), hits.total) == (
                sorted(expected),
                len(expected),
            )

    check()


WORDS = ["order", "orders", "order_line", "border", "line", "misc"]
WORDED = st.tuples(st.sampled_from(WORDS), st.sampled_from(["", *WORDS]), st.booleans())


@pytest.mark.slow
def test_a_common_word_finds_what_it_would_if_it_were_rare(catalog, request, monkeypatch):
    monkeypatch.setattr("catalog.store.summary.common_words.COMMON", 2)
    nodes = [*map(table, "1234"), *(ids.consumer("bi", "chart", each) for each in "56")]
    searches = list(product(["order", " Order ", "ord", "lin", "line"], [(), [NodeKind.CONSUMER]]))

    def found(text, kinds):
        hits = catalog.search(text, kinds=kinds, first=2)
        rest = catalog.search(text, kinds=kinds, after=hits.end_cursor) if hits.has_next else None
        return hits.total, [node.id for node in (*hits.items, *(rest.items if rest else ()))]

    @settings(max_examples=5 if "neo4j" in request.node.name else 40)
    @given(st.dictionaries(st.sampled_from(nodes), WORDED, min_size=3))
    def check(worded):
        unit = Unit()
        for node_id, (name, description, is_read) in worded.items():
            unit.nodes.append(NodeClaim(node_id, name, {"description": description}))
            if is_read and node_id.startswith("dataset:"):
                unit.edges.append(edge(node_id, "FEEDS", table("9")))
        catalog.sync_claims(claims(unit), force=True)
        assert catalog.store.read(differences) == []
        for text, kinds in searches:
            order = list(kinds or [NodeKind.DATASET, NodeKind.CONSUMER])
            expected = catalog.store.read(lambda it: it.search(text, order, 0, 9))  # noqa: B023
            if expected.total:
                assert found(text, kinds) == (expected.total, expected.ids)

    check()


def test_a_word_becomes_common_and_rare_by_its_repeats_alone(sqlite_catalog, monkeypatch):
    monkeypatch.setattr("catalog.store.summary.common_words.COMMON", 2)
    for text in ("order", "order order", "order order ord ord", "order ord ord", "ord order"):
        sqlite_catalog.sync_claims(claims(Unit([table_claim("a", description=text)])))
        assert sqlite_catalog.store.read(differences) == []


def test_a_common_word_costs_a_page_and_lists_its_many_equal_matches_by_id(
    sqlite_catalog, monkeypatch
):
    monkeypatch.setattr("catalog.store.summary.common_words.COMMON", 3)
    monkeypatch.setattr("catalog.questions.common_words.MOST_RANKED", 2)
    sqlite_catalog.sync_claims(tables("sales_a sales_b>x sales_c>x sales_c>y sales"))
    monkeypatch.delattr(SqliteReader, "search")
    first = sqlite_catalog.search("sales", first=2)
    assert (first.total, keys(first)) == (4, ["d.sales", "d.sales_a"])
    assert keys(sqlite_catalog.search("sales", after=first.end_cursor)) == [
        "d.sales_b",
        "d.sales_c",
    ]
    assert keys(sqlite_catalog.search("sal")) == ["d.sales", "d.sales_a", "d.sales_b", "d.sales_c"]
