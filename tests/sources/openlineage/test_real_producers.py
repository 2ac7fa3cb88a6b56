"""Spark's listener and dbt-ol, each against a server."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from catalog.api.server import create_app
from catalog.model.kinds import NodeKind
from tests.api.test_openlineage import serving
from tests.graphs import whole_graph
from tests.services.environments import environment
from tests.services.host import Unavailable
from tests.services.maven import jars
from tests.shared_data import missing
from tests.sources.openlineage.events import derives, runs

pytestmark = pytest.mark.slow

DBT_PROJECT = {
    "dbt_project.yml": "name: shop\nprofile: shop\nflags: {send_anonymous_usage_stats: false}\n",
    "profiles.yml": "shop: {target: t, outputs: {t: {type: duckdb, path: lake.duckdb}}}",
    "seeds/people.csv": "id,email\n1,ada@example.com\n",
    "models/contacts.sql": "with source as (select * from {{ ref('people') }}) "
    "select id, email from source where email <> 'boss@example.com'",
    "models/mailing.sql": "select email from {{ ref('contacts') }}",
    "models/broken.sql": "{{ config(materialized='table') }} "
    "select cast(email as int) as n from {{ ref('contacts') }}",
    "models/schema.yml": "models: [{name: contacts, config: {tags: [crm]}, "
    "columns: [{name: id, data_tests: [unique]}]}]",
}


def what_happened(catalog, short):
    """Each table with the outcome of its last run, and each edge with whether it is certain."""
    tables = {each.id: each for each in catalog.nodes(NodeKind.DATASET)}
    states = {
        short(table.id): table.props.get("status")
        or next((each.outcome for each in runs(catalog, table.id)), None)
        for table in tables.values()
    }
    edges = [each for each in whole_graph(catalog)[1].values() if each.kind == "FEEDS"]
    return states, {(short(e.start), short(e.end), not e.inferred) for e in edges}


@pytest.mark.long
def test_spark(sqlite_catalog, tmp_path):
    if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        missing("Spark needs Java")
    try:
        listener = jars("io.openlineage", "openlineage-spark_2.13", "1.53.0")
    except Unavailable as reason:
        missing(str(reason))
    with serving(create_app(sqlite_catalog)) as url:
        done = subprocess.run(
            [sys.executable, Path(__file__).with_name("spark_shop.py"), tmp_path, listener, url],
            cwd=tmp_path,
            env=os.environ | {"SPARK_LOCAL_IP": "127.0.0.1"},
            capture_output=True,
            text=True,
            timeout=600,
        )
    assert done.returncode == 0, done.stderr[-5000:]

    def short(node_id):
        return (
            node_id.partition(f"{tmp_path.name}%2f")[2].replace("%2f", "/").replace("tables/", "")
        )

    states, edges = what_happened(sqlite_catalog, short)
    written = ["orders", "refunds", "ledger", "eu/daily/sales", "us/daily/sales"]
    assert states == dict.fromkeys(written, "succeeded") | {
        "audit": "failed",
        "scratch_a": "dropped",
        "scratch_b": "dropped",
    }
    assert edges == {
        ("orders", "ledger", True),
        ("refunds", "ledger", True),
        ("orders", "scratch_a", True),
        ("orders", "eu/daily/sales", True),
        ("refunds", "us/daily/sales", True),
        ("ledger", "audit", False),
    }
    origins = sqlite_catalog.origins("ledger", column="amount").hits
    assert {(short(hit.node.id), hit.certain) for hit in origins} == {
        ("orders#amount", True),
        ("refunds#amount", True),
    }
    assert short(sqlite_catalog.node("default.ledger").id) == "ledger"
    assert sqlite_catalog.findings() == []
    assert sqlite_catalog.outdated() == {}


def dbt_ol_build(folder, files, **variables):
    """Returns what dbt printed."""
    packages = ("dbt-core>=1.11,<1.12", "dbt-duckdb", "dbt-postgres", "openlineage-dbt>=1.54,<2")
    programs = environment("dbt-ol", *packages) / "bin"
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("DBT_", "PYTHON"))}
    path = f"{programs}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        [programs / "dbt-ol", "build", "--profiles-dir", "."],
        cwd=folder,
        env=inherited | {"PATH": path, "DO_NOT_TRACK": "1"} | variables,
        capture_output=True,
        text=True,
        timeout=600,
    )
    return done.stdout + done.stderr


@pytest.mark.long
def test_dbt(sqlite_catalog, tmp_path):
    with serving(create_app(sqlite_catalog)) as url:
        printed = dbt_ol_build(tmp_path, DBT_PROJECT, OPENLINEAGE_URL=url)
    assert "ERROR=1" in printed, printed

    states, edges = what_happened(sqlite_catalog, lambda node_id: node_id.rpartition(".")[2])
    # dbt-ol says nothing of a seed, and names the CTE in its place. The SQL tells.
    assert states == {
        "people": None,
        "contacts": "succeeded",
        "mailing": "succeeded",
        "broken": "failed",
    }
    assert edges == {
        ("people", "contacts", True),
        ("contacts", "mailing", True),
        ("contacts", "broken", False),
    }
    assert {"people.email>contacts.email", "contacts.email>mailing.email"} <= derives(
        sqlite_catalog
    )
    assert sqlite_catalog.node("contacts").props["tags"] == ["crm"]
    assert sqlite_catalog.nodes(NodeKind.CONSUMER) == []
    assert sqlite_catalog.findings() == []
