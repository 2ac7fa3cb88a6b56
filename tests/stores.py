"""Reaching the test Neo4j, through the product and around it."""

from neo4j import GraphDatabase

from catalog.store.neo4j import Neo4jStore


def neo4j_store(server):
    return Neo4jStore(server.uri, server.username, server.password)


def neo4j_environment(server):
    return {
        "NEO4J_URI": server.uri,
        "NEO4J_USERNAME": server.username,
        "NEO4J_PASSWORD": server.password,
    }


def driver_of(server):
    auth = (server.username, server.password)
    return GraphDatabase.driver(
        server.uri, auth=auth, telemetry_disabled=True, notifications_min_severity="OFF"
    )


def cypher(server, statement, **parameters):
    with driver_of(server) as driver, driver.session() as session:
        return [tuple(record) for record in session.run(statement, parameters)]


def wipe(server):
    """Removes the catalog, and nothing else that the database may hold."""
    cypher(
        server,
        """MATCH (n:LineageNode|LineageRecord|LineageCatalog|LineageRetired)
           CALL (n) { DETACH DELETE n } IN TRANSACTIONS OF 5000 ROWS""",
    )
