"""What people can ask of Neo4j in plain Cypher."""

import pytest

from catalog.model import ids
from catalog.model.claims import NodeClaim, Unit
from catalog.model.kinds import NodeKind, SourceKind
from catalog.service.demo import build_demo
from catalog.store.statements import statement
from tests.graphs import claims, edge, table, table_claim, tables
from tests.service.golden.samples import Sample
from tests.shared_data import shared
from tests.stores import cypher, driver_of

pytestmark = pytest.mark.slow


def test_edges_can_be_filtered(neo4j_catalog, neo4j):
    a, b = (ids.column(table(name), "x") for name in "ab")
    nodes = [
        NodeClaim(a, props={"dataset": table("a")}),
        NodeClaim(b, props={"dataset": table("b")}),
    ]
    guessed = edge(table("a"), "FEEDS", table("b"), inferred=True)
    owned = edge(table("b"), "OWNED_BY", "group:sales", role="steward")
    unit = Unit(nodes, [guessed, owned, edge(a, "DERIVES", b, derivation="aggregation")])
    neo4j_catalog.sync_claims(claims(unit))

    def types(condition):
        found = cypher(neo4j, f"MATCH (:LineageNode)-[e]->() WHERE {condition} RETURN type(e)")
        return {each for (each,) in found}

    assert types("e.inferred") == {"FEEDS"}
    assert types("NOT e.inferred") == {"OWNED_BY", "DERIVES"}
    assert types("e.role = 'steward'") == {"OWNED_BY"}
    assert types("e.derivation = 'aggregation' AND e.certain") == {"DERIVES"}

    declared = edge(table("a"), "FEEDS", table("b"))
    owned = edge(table("b"), "OWNED_BY", "group:sales", role="author")
    neo4j_catalog.sync_claims(claims(Unit([], [declared, owned]), kind=SourceKind.DBT))
    assert types("e.inferred") == set()
    assert types("'dbt' IN e.sources AND 'mesh' IN e.sources") == {"FEEDS", "OWNED_BY"}
    assert types("'steward' IN e.roles AND 'author' IN e.roles") == {"OWNED_BY"}


def test_service_levels_compliance_and_retention_can_be_filtered(neo4j_catalog, neo4j):
    odd = {"Legal basis": ["consent"], "mixed": [1, "a", None], "huge": 2**63, "none": None}
    node = table_claim(
        "a",
        slo={"freshness": {"max_delay_minutes": 60}},
        compliance={"gdpr": {"applicable": True}, **odd},
        retention={"days": 30},
    )
    neo4j_catalog.sync_claims(claims(Unit([node, table_claim("b")])))
    query = """MATCH (t:Dataset:LineageNode)
        WHERE t.slo_freshness_max_delay_minutes <= 60 AND t.compliance_gdpr_applicable
          AND 'consent' IN t.compliance_legal_basis AND t.retention_days < 90
        RETURN t.name, t.compliance_mixed"""
    assert cypher(neo4j, query) == [("a", '[1,"a",null]')]


def test_a_mark_is_a_node_that_outlives_what_it_marks(neo4j_catalog, neo4j):
    def marked():
        return cypher(neo4j, "MATCH (m:Mark)-[:MARKS]->(n) RETURN m.reason, m.by, n.name")

    neo4j_catalog.sync_claims(tables("a>b>c"))
    neo4j_catalog.mark_stale("a", "late", by="ada")
    assert marked() == [("late", "ada", "a")]
    assert cypher(neo4j, statement("recipes/stale_marks")) == [(table("a"), "late", "ada", 2)]

    neo4j_catalog.sync_claims(tables("b>c"))
    assert marked() == cypher(neo4j, "MATCH (n:LineageRetired) RETURN n") == []
    neo4j_catalog.sync_claims(tables("a>b>c"))
    assert marked() == [("late", "ada", "a")]
    neo4j_catalog.resolve("a")
    assert cypher(neo4j, "MATCH (m:Mark:LineageRecord) RETURN m") == []


@pytest.mark.parametrize(("example", "step"), [("demo", 2), ("real mesh", 11), ("upgraded", 1)])
@pytest.mark.long
def test_the_recipe_for_column_impact_gives_the_certain_hits(neo4j_catalog, neo4j, example, step):
    catalog = neo4j_catalog
    if example == "demo":
        build_demo(catalog)
    elif example == "real mesh":
        catalog.sync(shared("rideflow-mesh"))
    else:
        Sample("neo4j").put_into(catalog.home, neo4j)
    listed = "MATCH (:LineageNode {id: $column})-[:DERIVES|USED_BY*]->(n) RETURN DISTINCT n.id"
    beyond_listed = 0
    with driver_of(neo4j) as driver, driver.session() as session:
        for column in catalog.nodes(NodeKind.COLUMN)[::step]:
            certain = {hit.id for hit in catalog.impact(column.id).hits if hit.certain}
            found = session.run(statement("recipes/column_impact"), column=column.id).value()
            assert set(found) == certain, column.id
            beyond_listed += len(certain - set(session.run(listed, column=column.id).value()))
    assert beyond_listed
