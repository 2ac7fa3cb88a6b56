import pytest
from hypothesis import given
from hypothesis import strategies as st

from catalog.model import ids
from catalog.model.claims import NodeClaim, Unit
from catalog.model.errors import AmbiguousRef, BadInput, UnknownRef
from catalog.model.kinds import NodeKind
from tests.graphs import bare_ref, claims, edge, table, table_claim, tables

ORDERS = table("orders")


@pytest.fixture
def shop(catalog):
    nodes = [
        table_claim(
            "Orders", description="One row a sale", compliance={"gdpr": True, "hipaa": False}
        ),
        table_claim("orders_archive", retention={"period": "P7Y"}),
        NodeClaim(ids.contract(ORDERS), "Orders"),
        NodeClaim(
            ids.column(ORDERS, "Amount"), "Amount", {"dataset": ORDERS, "classification": "Secret"}
        ),
        NodeClaim(ids.consumer("Power BI", "dashboard", "Cost / Revenue"), "Cost / Revenue"),
        NodeClaim(ids.user("Ada@Example.com"), "Ada Straße"),
    ]
    catalog.sync_claims(claims(Unit(nodes, [edge(ORDERS, "HAS_COLUMN", nodes[3].id)])))
    return catalog


def test_a_node_answers_to_its_id_and_names_in_any_case(shop):
    expected = {
        ORDERS: [
            "orders",
            " ORDERS ",
            "D.Orders",
            "Dataset:D.ORDERS",
            "prod.d.orders",
            "`d`.`orders`",
        ],
        "column:d.orders#amount": ["amount", "orders.AMOUNT", "d.orders#amount"],
        "consumer:power_bi/dashboard/cost %2f revenue": ["cost / revenue"],
        "user:ada@example.com": ["ADA@example.com", "ada strasse"],
    }
    for node_id, refs in expected.items():
        assert {shop.node(ref).id for ref in [node_id, *refs]} == {node_id}


@pytest.mark.parametrize("slip", ["ordres", "xrders", "dataset:d.oders"])
def test_a_slip_gets_a_suggestion(shop, slip):
    with pytest.raises(UnknownRef) as raised:
        shop.impact(slip)
    assert raised.value.candidates[0] == ORDERS


def test_an_unknown_column_gets_its_own_tables_columns(shop):
    with pytest.raises(UnknownRef, match=r"Did you mean column:d\.orders#amount"):
        shop.impact("orders", column="amuont")


def test_an_ambiguous_name_lists_its_candidates(shop):
    shop.sync_claims(claims(Unit([NodeClaim("dataset:eu.orders", "orders")])), "eu")
    with pytest.raises(AmbiguousRef) as raised:
        shop.node("orders")
    assert raised.value.candidates == [ORDERS, "dataset:eu.orders"]


def test_a_placeholders_id_and_mark_follow_it_when_it_resolves(catalog):
    reader = Unit([table_claim("b")], [edge(bare_ref("A"), "FEEDS", table("b"))])
    catalog.sync_claims(claims(reader), "readers")
    assert catalog.node("dataset:-.a").placeholder
    catalog.mark_stale("a", "late")

    catalog.sync_claims(tables("a"), "writers")
    assert catalog.node("dataset:-.a").id == table("a")
    assert catalog.findings() == []
    assert [mark.reason for mark in catalog.show("b").flagged_by] == ["late"]
    catalog.resolve("a")
    assert catalog.marks() == []


def test_search_ranks_names_first_and_finds_governance_settings(shop):
    def found(text, **more):
        return [node.name for node in shop.search(text, **more).items]

    assert found("ORDERS") == ["Orders", "orders_archive", "Amount"]
    assert found("sale row") == found("gdpr") == ["Orders"]
    assert found("hipaa") == found("100%_") == found("') DETACH DELETE n //") == []
    assert found("retention p7y") == ["orders_archive"]
    assert found("secret") == found("orders", kinds=[NodeKind.COLUMN]) == ["Amount"]


def test_search_pages_with_an_exact_total(shop):
    first = shop.search("orders", first=2)
    rest = shop.search("orders", first=2, after=first.end_cursor)
    assert (first.total, len(first.items), first.has_next) == (3, 2, True)
    assert ([node.name for node in rest.items], rest.has_next) == (["Amount"], False)


PARTS = st.text(alphabet="aB./#%-2ef \t", min_size=1, max_size=4).filter(str.strip)


@given(st.tuples(PARTS, PARTS), st.tuples(PARTS, PARTS))
def test_different_names_never_share_an_id(one, other):
    same = [part.strip().lower() for part in one] == [part.strip().lower() for part in other]
    assert (ids.dataset(*one) == ids.dataset(*other)) == same
    assert (ids.job(*one) == ids.job(*other)) == same
    assert ids.default_name(ids.dataset(*one)) == one[1].strip().lower()


def test_a_domains_name_is_not_passed_over_as_a_catalogs(sqlite_catalog):
    sqlite_catalog.sync_claims(claims(Unit([table_claim("orders"), NodeClaim("domain:hr", "hr")])))
    assert sqlite_catalog.node("prod.d.orders").id == ORDERS
    with pytest.raises(UnknownRef):
        sqlite_catalog.node("hr.d.orders")


def test_only_a_table_has_columns(shop):
    with pytest.raises(BadInput, match="is not a table"):
        shop.impact("cost / revenue", column="amount")
