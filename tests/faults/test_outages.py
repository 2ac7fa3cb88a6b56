"""Servers that go away: Neo4j under a web server and in mid-sync, and PostgreSQL in mid-read."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from os import environ

import httpx
import psycopg
import pytest

from catalog import Catalog
from catalog.model.records import Health
from catalog.store import neo4j as neo4j_module
from tests.faults.scene import MARKED, assert_told_plainly, faults, lived_in, state
from tests.faults.victim import Victim
from tests.services.host import Unavailable, wait_until
from tests.services.neo4j import LocalNeo4j
from tests.shared_data import missing
from tests.sources.app.databases import AppDatabase, story
from tests.sources.openlineage.events import event, feeds
from tests.stores import neo4j_environment, neo4j_store

pytestmark = pytest.mark.slow

QUESTION = {"query": f'{{ impact(ref: "{MARKED}") {{ totalCount }} }}'}


@pytest.fixture
def own_neo4j():
    try:
        server = LocalNeo4j(heap="512m")
    except Unavailable as reason:
        missing(str(reason))
    with server:
        yield server


@contextmanager
def web_server(environment):
    command = [sys.executable, "-m", "catalog", "serve", "--port", "0"]
    with subprocess.Popen(command, env=environ | environment, stdout=subprocess.PIPE) as server:
        try:
            url = server.stdout.readline().decode().split()[-1]
            with httpx.Client(base_url=url, timeout=120, trust_env=False) as client:
                yield client
        finally:
            server.terminate()


def answers(client, count=6):
    """Asked together, so that the server opens, or later meets, several connections to Neo4j."""
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(lambda _: client.post("/graphql", json=QUESTION).json(), range(count)))


def statuses_of_events(client, tables):
    """Sent together, so that they share commits."""
    events = [event("COMPLETE", each, 1, ["a"], [each], job=each) for each in tables]
    with ThreadPoolExecutor(len(events)) as pool:
        return set(pool.map(lambda e: client.post("/api/v1/lineage", json=e).status_code, events))


def test_neo4j_crashes_in_mid_sync_and_mid_prune_under_two_servers(
    own_neo4j, tmp_path, monkeypatch
):
    """One story, as a restart is slow. One server is asked during the outage, and one is not."""
    mesh, home = tmp_path / "mesh", tmp_path / "home"
    environment = neo4j_environment(own_neo4j) | {"LINEAGE_HOME": str(home)}
    sync = ("sync", mesh, "--name", "mesh")
    with (
        Catalog(home, store=neo4j_store(own_neo4j)) as catalog,
        Catalog(home, store=neo4j_store(own_neo4j)) as busy,
        web_server(environment) as awake,
        web_server(environment) as asleep,
    ):
        lived_in(catalog, mesh)
        assert statuses_of_events(awake, "bcdefg") == {201}
        before, expected = state(catalog), answers(awake)
        assert expected[0]["data"]["impact"]["totalCount"] > 0
        assert answers(asleep) == expected
        # Two looks that agree let a busy reader skip its first, and go straight to the question.
        monkeypatch.setattr(neo4j_module, "_BUSY_SECONDS", 3600)
        impact = busy.impact(MARKED)

        prune = ("prune", "--before", "r2", "--yes")
        cut = Victim(
            *prune, watch=["ingest_jobs.pruning.prune"], pause=True, environment=environment
        )
        cut.wait_for_entry()
        written = Victim(
            *sync, watch=["neo4j.Transaction.commit"], pause=True, environment=environment
        )
        written.wait_for_entry()
        own_neo4j.kill()
        written.resume()
        assert_told_plainly(written.ending(), "Neo4j at", own_neo4j.uri)
        cut.resume()
        assert_told_plainly(cut.ending(), own_neo4j.uri)
        assert_told_plainly(Victim(*sync, environment=environment).ending(), "cannot be reached")
        assert awake.get("/healthz").status_code == 200
        assert awake.get("/readyz").status_code == 503
        assert statuses_of_events(awake, "hijk") == {503}
        for answer in answers(awake):
            assert not answer.get("data")
            assert answer["errors"][0]["extensions"]["code"] == "UNAVAILABLE"

        own_neo4j.start()
        assert busy.impact(MARKED) == impact
        assert answers(asleep) == answers(awake) == expected
        assert awake.get("/readyz").status_code == 200
        assert state(catalog) == before
        assert [each.number for each in catalog.history.revisions().items] == [8, 7, 6, 5, 4, 3, 2]

        assert Victim(*prune, environment=environment).ending().code == 0
        assert Victim(*sync, environment=environment).ending().code == 0
        assert (catalog.revision, catalog.marks(), faults(catalog)) == (9, before[1], set())
        assert statuses_of_events(awake, "hijk") == {201}
        assert {f"a>{each}" for each in "bcdefghijk"} <= feeds(catalog)


def test_postgres_drops_the_connection_in_mid_sync(postgres, sqlite_catalog):
    catalog, app = sqlite_catalog, story(AppDatabase(postgres.new_database()))
    app.save()
    catalog.sync(app_db=app.location, name="app")
    catalog.mark_stale(catalog.search("").items[0].id, "late feed")
    before = state(catalog)
    waiting = (
        "SELECT pid FROM pg_locks WHERE NOT granted AND relation = 'app.insight_links'::regclass"
    )

    with psycopg.connect(app.location) as admin:
        admin.execute("LOCK app.insight_links")
        sync = Victim("sync", "--app-db", app.location, "--name", "app", "--home", catalog.home)
        wait_until(lambda: admin.execute(waiting).fetchone(), "the sync")
        admin.execute(f"SELECT pg_terminate_backend(pid, 10000) FROM ({waiting}) AS reader")
        ending, password = sync.ending(), admin.info.password

    assert_told_plainly(ending, "cannot read app.insight_links")
    [source] = catalog.sources()
    assert password not in ending.err + source.error
    assert (state(catalog), source.health) == (before, Health.FAILING)
    assert not catalog.sync(app_db=app.location, name="app")[0].changed
    assert faults(catalog) == set()
