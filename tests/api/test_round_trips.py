"""What an answer costs Neo4j in statements, and that saving them changes no answer."""

import pytest
from neo4j import Session

from catalog import Catalog
from catalog.api.execute import execute
from catalog.model import ids
from catalog.model.claims import Claims, NodeClaim, Unit
from catalog.model.errors import AnswerTooLarge
from catalog.store import neo4j as store_module
from tests.graphs import bare_ref, edge, table, table_claim, tables
from tests.stores import neo4j_store

NAMES = """query ($ref: String!, $first: Int! = 50) { impact(ref: $ref) {
    totalCount hits(first: $first) { nodes { depth node { id kind name } } } } }"""
FULL = """query ($ref: String!, $first: Int! = 50) { impact(ref: $ref) { ...all } }
    fragment all on Lineage { gaps { code nodeIds } hits(first: $first) { nodes {
      node { name owners { principal { name } } }
      path { from { name } to { name } evidence { file } } } } }"""


def shop():
    """Each of a, b and c feeds Hub, which feeds 250 tables and one that nobody declares."""
    system, team = ids.system("d", "s"), ids.group("team")
    leaves = [f"Leaf{number:03}" for number in range(250)]
    units = tables("a>Hub b>Hub c>Hub " + " ".join(f"Hub>{each}" for each in leaves)).units
    edges = [edge(table(each), "PART_OF", system) for each in ("Hub", *leaves)]
    edges += [edge(system, "OWNED_BY", team), edge(table("Hub"), "FEEDS", bare_ref("unknown"))]
    return Claims("mesh", {**units, "rest": Unit([NodeClaim(system), NodeClaim(team)], edges)})


@pytest.fixture
def statements(monkeypatch):
    sent, run = [], Session.run
    monkeypatch.setattr(Session, "run", lambda *given: sent.append(given[1]) or run(*given))
    monkeypatch.setattr(store_module, "_BUSY_SECONDS", 60)  # as on a server in use
    return sent


def test_round_trips_of_impact(neo4j_catalog, sqlite_catalog, statements):
    def round_trips(query, start, **variables):
        variables["ref"] = table(start)
        expected = execute(sqlite_catalog, query, variables)
        statements.clear()
        assert execute(neo4j_catalog, query, variables) == expected
        assert "errors" not in expected
        return len(statements)

    for catalog in (neo4j_catalog, sqlite_catalog):
        catalog.sync_claims(shop())
    after_a_commit = round_trips(FULL, "a")
    assert after_a_commit <= 10
    assert round_trips(FULL, "b") == 1
    assert round_trips(FULL.replace("impact", "origins"), "Leaf007") <= 3
    assert round_trips(NAMES, "c", first=1000) == 1
    assert round_trips(NAMES, "Hub") == 1
    assert round_trips(FULL, "Hub", first=1000) == 5  # The cached walk lacks names and loose ends.


@pytest.mark.parametrize(("first", "code"), [(-2, "BAD_INPUT"), (2**31 - 1, "LIMIT_EXCEEDED")])
def test_a_page_of_an_impossible_size_is_no_outage(catalog, first, code):
    catalog.sync_claims(tables("a>b"))
    (error,) = execute(catalog, NAMES, {"ref": table("a"), "first": first})["errors"]
    assert error["extensions"]["code"] == code


def test_a_read_that_a_commit_overtakes_stops_and_starts_again(neo4j_catalog, neo4j, tmp_path):
    def titled(title):
        return Claims("mesh", {"": Unit([table_claim(each, title=title) for each in "ab"])})

    def question(view):
        first = view.node(table("a")).props["title"]
        if first == "old":
            writer.sync_claims(titled("new"))
        seen.append((first, view.node(table("b")).props["title"]))
        return seen[-1]

    seen = []
    with Catalog(tmp_path / "writer", store=neo4j_store(neo4j)) as writer:
        writer.sync_claims(titled("old"))
        assert neo4j_catalog.read(question) == ("new", "new")
    assert seen == [("new", "new")]


def test_an_edge_that_paths_share_counts_each_time(sqlite_catalog, monkeypatch):
    def codes(limit):
        monkeypatch.setattr("catalog.api.execute.MAX_NODES", limit)
        query = '{ impact(ref: "a") { hits { nodes { path { from { id } to { id } } } } } }'
        errors = execute(sqlite_catalog, query, limited=True).get("errors", ())
        return [each["extensions"]["code"] for each in errors]

    sqlite_catalog.sync_claims(tables("a>b>c>d"))
    assert (codes(12), codes(11)) == ([], [AnswerTooLarge.code])  # paths of 1, 2 and 3 edges
