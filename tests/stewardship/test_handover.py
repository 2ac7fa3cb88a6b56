import pytest

from catalog.model.claims import NodeClaim, Unit
from catalog.model.errors import BadInput, Refused
from tests.graphs import claims, edge, table, table_claim, whole_graph

ANA, BO, CY = (f"user:{name}@example.com" for name in ("ana", "bo", "cy"))
WHY = {"reason": "Ana has left", "by": "steward"}


def company(*more):
    """Ana owns a domain with Cy, a table and a team; she is in another, and has an insight."""
    others = [ANA, CY, "domain:d", "system:d/s", "group:ops", "group:bi", "analysis:1", "insight:1"]
    nodes = [*map(NodeClaim, others), *map(table_claim, "abcd")]
    lead = {"role": "lead", "slot": "contacts", "file": "_domain.yaml"}
    edges = [
        edge("domain:d", "OWNED_BY", ANA, line=2, **lead),
        edge("domain:d", "OWNED_BY", CY, line=3, **lead),
        edge("system:d/s", "PART_OF", "domain:d"),
        edge(table("a"), "PART_OF", "system:d/s"),
        edge(table("b"), "OWNED_BY", ANA, file="b.yaml", line=7),
        edge(table("c"), "OWNED_BY", "group:ops"),
        edge(ANA, "MEMBER_OF", "group:ops", row="17"),
        edge(table("d"), "OWNED_BY", "group:bi"),
        edge("group:bi", "OWNED_BY", ANA),
        edge("analysis:1", "CREATED_BY", ANA),
        edge("analysis:1", "PRODUCED", "insight:1"),
        edge("insight:1", "VERIFIED_BY", ANA),
    ]
    return claims(Unit(nodes, [*edges, *more]))


@pytest.fixture
def firm(sqlite_catalog):
    sqlite_catalog.sync_claims(company())
    return sqlite_catalog


def ties(catalog, who):
    return sorted((e.node, e.role, e.reason) for e in catalog.responsibilities(who))


def owners(catalog, ref):
    return sorted(each.principal.id for each in catalog.show(ref).ownership)


def test_every_tie_moves_survives_a_sync_and_one_undo_takes_it_back(catalog):
    catalog.sync_claims(company())
    graph, hers, others = whole_graph(catalog), ties(catalog, ANA), ties(catalog, CY)
    assert {reason for _, _, reason in hers} == {
        "declared",
        "inherited",
        "member",
        "creator",
        "verifier",
    }
    preview = catalog.handover(ANA, "bo@example.com", dry_run=True, **WHY)
    assert whole_graph(catalog) == graph
    assert (preview.moved, preview.kept) == (sorted({node for node, _, _ in hers}), [])
    files = [(each.file, each.line) for each in preview.still_written if each.file]
    assert files == [("_domain.yaml", 2), ("b.yaml", 7)]

    done = catalog.handover(ANA, "bo@example.com", **WHY)
    catalog.sync_claims(company(edge(table("a"), "FEEDS", table("b"))))
    assert (ties(catalog, ANA), ties(catalog, BO), ties(catalog, CY)) == ([], hers, others)
    catalog.sync_claims(company())
    catalog.undo(done.correction.id)
    assert whole_graph(catalog) == graph


def test_a_handover_can_be_passed_on_and_back(firm):
    hers = ties(firm, ANA)
    for old, new in ((ANA, "bo@example.com"), (BO, "di@example.com"), ("di@example.com", ANA)):
        firm.handover(old, new, **WHY)
        assert (ties(firm, old), ties(firm, new)) == ([], hers)


def test_a_team_takes_over_from_a_person(firm):
    hers = {node for node, _, _ in ties(firm, ANA)}
    firm.handover(ANA, "Platform", **WHY)
    assert ties(firm, ANA) == []
    assert {node for node, _, _ in ties(firm, "Platform")} >= hers


def test_within_a_system_what_is_inherited_moves_and_other_owners_stay(firm):
    done = firm.handover(ANA, "bo@example.com", within="system:d/s", **WHY)
    assert done.moved == [table("a"), "system:d/s"]
    assert [owners(firm, each) for each in ("a", "domain:d", "b")] == [[BO, CY], [ANA, CY], [ANA]]


def test_an_owner_that_was_set_by_hand_moves_alone(firm):
    firm.edit("a", owners=[ANA, "group:bi"], **WHY)
    firm.edit("b", owners=[CY], **WHY)
    firm.handover(ANA, "bo@example.com", **WHY)
    assert (sorted(set(owners(firm, "a"))), owners(firm, "b")) == (["group:bi", BO], [CY])


def test_what_cannot_be_handed_over(firm):
    with pytest.raises(BadInput, match="itself"):
        firm.handover(ANA, "ana@example.com", **WHY)
    with pytest.raises(BadInput, match="blank"):
        firm.handover(ANA, " ", **WHY)
    with pytest.raises(Refused, match="nothing within"):
        firm.handover(CY, ANA, within="b", **WHY)


def test_the_command_previews_first(firm, cli):
    command = ("handover", "ana@example.com", "bo@example.com", "--reason", "left")
    preview = cli(*command)
    assert (preview.code, "b.yaml:7" in preview.out, owners(firm, "b")) == (2, True, [ANA])
    assert cli(*command, "--yes").code == 0
    assert owners(firm, "b") == [BO]
