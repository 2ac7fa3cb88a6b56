import pytest

from catalog.model import ids
from catalog.model.claims import NodeClaim, Unit
from tests.graphs import claims, edge, table, table_claim

ADA, BO, CY = (ids.user(f"{name}@example.com") for name in ("ada", "bo", "cy"))


@pytest.fixture
def company(catalog):
    """raw → orders → analysis → insight, and orders → report. Only orders is in a system."""
    column = ids.column(table("orders"), "id")
    nodes = [
        table_claim("raw"),
        table_claim("orders"),
        NodeClaim(column, "id", {"dataset": table("orders")}),
        NodeClaim("consumer:-/report/r"),
        *map(NodeClaim, ["domain:d", "system:d/s", "analysis:1", "insight:2", ADA, BO, CY]),
        *map(NodeClaim, ["group:platform", "group:shop", "group:sales"]),
    ]
    edges = [
        edge(table("raw"), "FEEDS", table("orders")),
        edge(table("orders"), "SERVES", "consumer:-/report/r"),
        edge(table("orders"), "ANALYZED_IN", "analysis:1"),
        edge("analysis:1", "PRODUCED", "insight:2"),
        edge(table("orders"), "HAS_COLUMN", column),
        edge(table("orders"), "PART_OF", "system:d/s"),
        edge("system:d/s", "PART_OF", "domain:d"),
        edge("domain:d", "OWNED_BY", "group:platform", role="team", slot="team"),
        edge("domain:d", "OWNED_BY", "group:sales", role="domain_owner", slot="domain_owner"),
        edge("system:d/s", "OWNED_BY", "group:shop", role="team", slot="team"),
        edge(ADA, "MEMBER_OF", "group:shop", role="Lead"),
        edge("analysis:1", "CREATED_BY", BO),
        edge("insight:2", "VERIFIED_BY", CY),
    ]
    catalog.sync_claims(claims(Unit(nodes, edges)))
    return catalog


def summary(ties):
    return {
        (tie.principal.id, tie.role, tie.reason, tie.inherited_from and tie.inherited_from.id)
        for tie in ties
    }


@pytest.mark.parametrize("ref", ["orders", "orders.id"])
def test_each_role_comes_from_the_nearest_level_that_fills_it(company, ref):
    assert summary(company.owners(ref)[0].ties) == {
        ("group:shop", "team", "inherited", "system:d/s"),
        (ADA, "Lead", "member", "system:d/s"),
        ("group:sales", "domain_owner", "inherited", "domain:d"),
    }


def test_a_tie_carries_the_edges_that_make_it(company):
    (member,) = (tie for tie in company.owners("orders")[0].ties if tie.through)
    assert [each.kind for each in member.path] == ["PART_OF", "OWNED_BY", "MEMBER_OF"]


def test_a_creator_stands_in_for_a_missing_owner_and_is_marked_inferred(company):
    ties = company.owners("insight:2")[0].ties
    assert [(tie.principal.id, tie.reason, tie.inferred) for tie in ties] == [
        (BO, "creator", True),
        (CY, "verifier", False),
    ]


def test_the_upstream_chain_lists_unowned_links_too(company):
    chain = company.owners("insight:2", upstream=True)
    assert [(each.node.id, each.depth, bool(each.ties)) for each in chain] == [
        ("insight:2", 0, True),
        ("analysis:1", 1, True),
        (table("orders"), 2, True),
        (table("raw"), 3, False),
    ]


def test_impact_says_whom_to_tell_and_whom_it_cannot(company):
    notify = company.impact("raw").notify
    assert [(each.principal.id, each.contacts, len(each.affected)) for each in notify.owners] == [
        (BO, ["bo@example.com"], 2),
        ("group:sales", [], 1),
        ("group:shop", ["ada@example.com"], 1),
    ]
    assert [each.id for each in notify.without_contact] == ["group:sales"]
    assert notify.unowned == ["consumer:-/report/r"]


def test_what_a_principal_answers_for(company):
    def held(ref):
        return {tie.node for tie in company.responsibilities(ref)}

    assert held("shop") == held("ada@example.com") == {"system:d/s", table("orders")}
    assert held("platform") == {"domain:d"}
    assert held("bo@example.com") == {"analysis:1", "insight:2"}
    assert held("cy@example.com") == {"insight:2"}
    assert [node.id for node in company.unowned()] == [table("raw"), "consumer:-/report/r"]
