"""A dbt project built into a real PostgreSQL, as four sources see it, with no mapping."""

import json
import shutil
from itertools import permutations
from urllib.parse import urlsplit

import psycopg
import pytest

from catalog import Catalog
from catalog.model.kinds import NodeKind
from tests.graphs import whole_graph
from tests.services.fixtures import _serve
from tests.services.postgres import local_postgres
from tests.sources.openlineage.test_real_producers import dbt_ol_build

pytestmark = pytest.mark.slow

PROJECT = {
    "dbt_project.yml": "name: shop\nprofile: shop\nflags: {send_anonymous_usage_stats: false}\n",
    "models/sources.yml": "sources: [{name: raw, tables: [{name: orders}, "
    "{name: legacy, identifier: Orders}]}]",
    "models/paid.sql": "select id, total from {{ source('raw', 'orders') }} where total > 0",
    "models/archive.sql": "select id from {{ source('raw', 'legacy') }}",
    "models/revenue.sql": "{{ config(materialized='table') }} "
    "select sum(total) as total from {{ ref('paid') }}",
}
BEFORE = """CREATE SCHEMA raw; CREATE TABLE raw.orders (id int, total int);
    CREATE TABLE raw."Orders" (id int); CREATE TABLE board (total bigint)"""
TABLES = """SELECT table_schema || '.' || table_name FROM information_schema.tables
    WHERE table_schema IN ('raw', 'marts', 'public')"""


@pytest.fixture
def server():
    logging = ("--logging_collector=on", "--log_destination=csvlog", "--log_statement=all")
    yield from _serve(local_postgres(*logging))


def test_dbt_its_server_the_log_and_the_events_give_one_node_for_each_table(server, tmp_path):
    url, events, log = urlsplit(server), tmp_path / "events.jsonl", tmp_path / "log.csv"
    output = {"type": "postgres", "host": url.hostname, "port": url.port, "user": url.username}
    output |= {"password": url.password, "dbname": "postgres", "schema": "marts"}
    profiles = {"profiles.yml": json.dumps({"shop": {"target": "t", "outputs": {"t": output}}})}
    transport = json.dumps({"type": "file", "log_file_path": str(events), "append": True})
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute(BEFORE)
        printed = dbt_ol_build(tmp_path, PROJECT | profiles, OPENLINEAGE__TRANSPORT=transport)
        assert "ERROR=0" in printed, printed
        connection.execute("INSERT INTO board SELECT total FROM marts.revenue")
        real = {name for (name,) in connection.execute(TABLES)}
        [(written,)] = connection.execute("SELECT pg_read_file(pg_current_logfile('csvlog'))")
    log.write_text(written)

    sources = {"dbt": tmp_path / "target", "database": server}
    sources |= {"query_log": log, "openlineage": events}
    graphs, homes = [], {(): tmp_path / "empty"}
    homes[()].mkdir()
    for length in range(1, len(sources) + 1):  # Orders that begin alike share that work.
        for order in permutations(sources, length):
            homes[order] = shutil.copytree(homes[order[:-1]], tmp_path / "-".join(order))
            with Catalog(homes[order]) as catalog:
                catalog.sync(**{order[-1]: sources[order[-1]]})
                if length == len(sources):
                    check(catalog, real)
                    graphs.append(whole_graph(catalog)[1].keys())
    assert all(each == graphs[0] for each in graphs)


def check(catalog, real):
    nodes = {name: catalog.node(name) for name in real}
    assert sorted(n.id for n in nodes.values()) == [n.id for n in catalog.nodes(NodeKind.DATASET)]
    kinds = {each.partition(":")[0] for each in nodes["marts.revenue"].sources}
    assert kinds >= {"dbt", "database", "job"}
    assert len(catalog.show("marts.revenue").recent_runs) >= 1

    def reached(ref, column=None):
        hits = catalog.impact(ref, column=column).hits
        return {hit.id for hit in hits if hit.certain and not hit.id.startswith("consumer:")}

    below = [nodes[each].id for each in ("marts.paid", "marts.revenue", "public.board")]
    assert reached("raw.orders") == set(below)
    assert reached('raw."Orders"') == {nodes["marts.archive"].id}
    assert catalog.node("public.board", column="total").id in reached("raw.orders", "total")
    assert catalog.findings() == []
