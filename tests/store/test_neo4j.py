"""What only Neo4j has: query plans, other people's data, and logins."""

import socket
from concurrent.futures import ThreadPoolExecutor
from threading import Timer

import pytest
from neo4j.exceptions import SessionExpired, TransientError

from catalog import Catalog, bundled
from catalog.model.errors import BadInput, IncompatibleFormat, Unavailable
from catalog.store.neo4j import Neo4jStore
from catalog.store.protocol import FORMAT, Write
from catalog.store.statements import names_in, statement
from tests.graphs import depths, table, tables
from tests.stores import cypher, driver_of

PARAMETERS = {
    **{name: [] for name in ("ids", "keys", "links", "rows", "words", "ranges", "leaving")},
    **dict.fromkeys(
        ["prefix", "name", "low", "high", "phrase", "longest", "catalog", "start", "word"], "text"
    ),
    **dict.fromkeys(["limit", "offset", "revision", "format", "named"], 1),
    **dict.fromkeys(["ends", "in_name", "paths"], True),
    "where": {},
    "order": {},
    "kinds": ["FEEDS"],
}


def operators(plan):
    yield plan
    for child in plan.get("children", ()):
        yield from operators(child)


def summary_of(server, prefix, name, **parameters):
    with driver_of(server) as driver, driver.session() as session:
        return session.run(f"{prefix} {statement(name)}", PARAMETERS | parameters).consume()


def planned(server, name):
    plan = summary_of(server, "EXPLAIN", name).plan
    return " ".join(each["operatorType"] for each in operators(plan))


def test_no_statement_scans_the_graph_and_walks_prune(neo4j_catalog, neo4j):
    neo4j_catalog.sync_claims(tables(" ".join(f"a>t{i}" for i in range(300))))
    cypher(neo4j, "CALL db.prepareForReplanning()")
    for name in names_in("read") + names_in("write"):
        assert "Scan" not in planned(neo4j, name).replace("NodeIndexContainsScan", ""), name
    for direction in ("downstream", "upstream"):
        assert "Pruning,BFS" in planned(neo4j, f"read/walk_{direction}")
        assert "Pruning,BFS" in planned(neo4j, f"read/survey_{direction}")


def test_unrelated_nodes_cost_a_walk_nothing(neo4j_catalog, neo4j):
    def database_hits():
        profile = summary_of(neo4j, "PROFILE", "read/walk_downstream", ids=[table("a")]).profile
        return sum(each["dbHits"] for each in operators(profile))

    neo4j_catalog.sync_claims(tables("a>b"))
    alone = database_hits()
    cypher(neo4j, "UNWIND range(1, 100000) AS i CREATE (:LineageNode {id: 'dataset:other.t' + i})")
    assert depths(neo4j_catalog.impact("a")) == {"b": 1}
    assert database_hits() <= alone + 2


def test_the_graph_reads_well_in_the_browser(neo4j_catalog, neo4j):
    neo4j_catalog.sync_claims(tables("a>b"))
    query = "MATCH (a:Dataset:LineageNode)-[e:FEEDS]->(b) RETURN a.name, b.name, e.evidence"
    evidence = '[{"field":"test","file":"b.yaml","line":1,"source":"mesh"}]'
    assert cypher(neo4j, query) == [("a", "b", evidence)]


def test_other_data_in_the_database_is_left_alone(neo4j_catalog, neo4j):
    neo4j_catalog.sync_claims(tables("a>b c"))
    cypher(
        neo4j,
        """MATCH (a:LineageNode {name: 'a'}), (c:LineageNode {name: 'c'})
           CREATE (a)-[:FEEDS]->(:Dataset:TestGuest {id: 'dataset:d.b'})-[:FEEDS]->(c)""",
    )
    try:
        assert depths(neo4j_catalog.impact("a")) == {"b": 1}
        neo4j_catalog.forget("mesh")
        assert cypher(neo4j, "MATCH (n:LineageNode) RETURN count(n)") == [(0,)]
        assert cypher(neo4j, "MATCH (:TestGuest)-[edge]-() RETURN count(edge)") == [(2,)]
    finally:
        cypher(neo4j, "MATCH (n:TestGuest) DETACH DELETE n")


def test_a_newer_catalog_is_refused_untouched(neo4j_catalog, neo4j):
    neo4j_catalog.sync_claims(tables("a"))
    cypher(neo4j, "MATCH (c:LineageCatalog {role: 'state'}) SET c.format = $next", next=FORMAT + 1)
    with pytest.raises(IncompatibleFormat):
        neo4j_catalog.sync_claims(tables("b"), "named")
    assert cypher(neo4j, "MATCH (c:LineageCatalog {role: 'state'}) RETURN c.commit") == [(1,)]


def test_a_wrong_password_is_named_but_not_shown(tmp_path, neo4j):
    store = Neo4jStore(neo4j.uri, "no-such-user", "hunter2")
    with Catalog(tmp_path, store=store) as catalog, pytest.raises(Unavailable) as raised:
        catalog.sources()
    assert "NEO4J_PASSWORD" in str(raised.value)
    assert "hunter2" not in str(raised.value)


def test_an_unreachable_server_is_named(tmp_path):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        uri = f"bolt://127.0.0.1:{unused.getsockname()[1]}"
        catalog = Catalog(tmp_path, store=Neo4jStore(uri, "neo4j", "x"))
        with catalog, pytest.raises(Unavailable, match=f"{uri} cannot be reached"):
            catalog.sources()


@pytest.mark.parametrize(
    "uri", ["localhost:7687", "http://localhost", "bolt://me:hunter2@localhost"]
)
def test_a_malformed_address_is_explained(uri):
    with pytest.raises(BadInput, match="NEO4J_URI") as raised:
        Neo4jStore(uri, "neo4j", "x")
    assert "hunter2" not in str(raised.value)


def test_every_statement_starts_by_saying_what_it_does():
    files = list(bundled.folder("cypher").rglob("*.cypher"))
    assert files
    assert [file.name for file in files if not file.read_text().startswith("// ")] == []


def test_every_recipe_finds_something_in_the_example(neo4j_catalog, neo4j):
    from catalog.service.demo import build_demo

    build_demo(neo4j_catalog)
    neo4j_catalog.mark_stale(neo4j_catalog.search("silver").items[0].id, "late")
    recipes = names_in("recipes")
    assert recipes
    column = "column:sales.silver_orders#order_id"
    assert [name for name in recipes if not cypher(neo4j, statement(name), column=column)] == []


def test_a_write_that_loses_a_deadlock_is_retried(neo4j_catalog, neo4j):
    neo4j_catalog.sync_claims(tables(" ".join(f"t{i}" for i in range(50))))
    lock = "MATCH (c:LineageCatalog {role: $role}) SET c.role = $role"
    attempts = []
    with driver_of(neo4j) as driver, driver.session() as session, ThreadPoolExecutor() as pool:
        rival = session.begin_transaction()

        def close_the_circle():
            with rival:
                rival.run(lock, role="writers").consume()

        def plan(_):
            if not attempts:  # Neo4j ends the transaction that holds fewer locks.
                rival.run("MATCH (n:LineageNode) SET n.id = n.id").consume()
                rival.run(lock, role="state").consume()
                pool.submit(close_the_circle)
            attempts.append(None)
            return Write(records={"note": "kept"}), None

        neo4j_catalog.store.write(plan)
    assert len(attempts) == 2
    assert neo4j_catalog.store.read(lambda reader: reader.records(["note"])) == {"note": "kept"}


def test_a_read_is_retried_after_a_transient_error(neo4j_catalog):
    errors = [SessionExpired("the leader has changed"), TransientError("try again")]

    def question(reader):
        if errors:
            raise errors.pop()
        return reader.state.revision

    assert neo4j_catalog.store.read(question) == 0


def test_a_reader_waits_for_a_commit_that_has_begun(neo4j_catalog, neo4j):
    neo4j_catalog.sync_claims(tables("a"))
    with driver_of(neo4j) as driver, driver.session() as session:
        writing = session.begin_transaction()
        writing.run(statement("write/finish"), revision=7).consume()
        committing = Timer(0.5, writing.commit)
        committing.start()
        assert neo4j_catalog.revision == 7
        committing.join()
