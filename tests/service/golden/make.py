"""Records what a release stores and answers. Run it with that release's Python, from elsewhere:

    python make.py sqlite
    python make.py neo4j     # with NEO4J_URI and NEO4J_PASSWORD of an empty database

It uses the names of the release that wrote format 1. A released format's samples are never made
again: later releases must read them as they are.
"""

import gzip
import io
import json
import os
import shlex
import shutil
import sqlite3
import sys
from contextlib import chdir, closing, redirect_stdout
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import duckdb

from catalog import Catalog, EdgeKind
from catalog.model import ids, time
from catalog.model.claims import Claims, EdgeClaim, Evidence, NodeClaim, Unit
from catalog.model.kinds import SourceKind

HERE = Path(__file__).resolve().parent
INPUTS = HERE / "inputs"
SALT = "a salt for the golden catalogs"

QUESTIONS = [
    *(f"impact {ref}" for ref in ("customers.csv", "shop.orders", "visits")),
    *(f"origins {ref}" for ref in ("'Open a shop in Leeds'", "newsletter", "'Board pack'")),
    "impact shop.customers --column email",
    "impact shop.customers --column city",
    "impact shop.orders --column amount",
    "impact visits --column ip",
    "origins totals --column total",
    "pii",
    "owners 'Open a shop in Leeds' --upstream",
    "owners mailing --upstream",
    "owners shop.orders --at r3",
    "owners newsletter --at r2 --upstream",
    "owners 'Order feed' --at r5 --upstream",
    "log",
    "log shop.orders",
    "stale",
    *(f"show {ref}" for ref in ("shop.orders", "sessions", "funnels")),
    "findings",
    "sources",
    "token list",
]


def lineage(command):
    from catalog.cli.app import run  # where the release, which runs this, has it

    with redirect_stdout(io.StringIO()) as out:
        code = run([*shlex.split(command), "--json"])
    assert code in (0, 1), f"{command}: {out.getvalue()}"
    return json.loads(out.getvalue())


def edit(file, old, new):
    Path(file).write_text(Path(file).read_text().replace(old, new))


def lay_out(folder):
    """The inputs, as they were at the first sync."""
    shutil.copytree(INPUTS, folder, dirs_exist_ok=True)
    with duckdb.connect(folder / "platform.duckdb") as db:
        db.execute((folder / "app.sql").read_text())


def change_the_mesh():
    edit("mesh/orders.yaml", "owner: Sales", "owner: Finance")
    edit("mesh/orders.yaml", "Order feed", "Ledger feed")
    edit("mesh/totals.yaml", "SUM(o.amount)", "ROUND(SUM(o.amount), 1)")
    shutil.copy("later/2.csv", "mesh/landing/orders")


def sheets():
    sheet = NodeClaim(ids.consumer("sheets", "report", "Board pack"), "Board pack")
    reads = EdgeClaim(ids.dataset("shop", "totals"), EdgeKind.SERVES, sheet.id, Evidence("list"))
    return Claims(SourceKind.APP, {"board": Unit([sheet], [reads])})


def fill():
    lineage("ingest files customers.csv --table s_shop.raw_customers")
    lineage("sync --dbt manifest.json --name marts")
    lineage("sync mesh --name shop")
    lineage("run mesh")
    lineage("sync --app-db platform.duckdb --name platform")
    lineage("sync --openlineage events.jsonl")
    with Catalog() as catalog:
        catalog.sync_claims(sheets(), "sheets")
    lineage("stale totals --reason 'wrong currency'")
    lineage("resolve totals")
    change_the_mesh()
    lineage("sync mesh --name shop")
    lineage("run mesh")
    lineage("stale shop.orders --reason 'late feed'")
    lineage("stale contacts --column address --reason 'lower-cased twice'")
    lineage("stale calendar --reason 'no leap day'")
    lineage("token create ada@example.com --role steward")
    lineage("token create old-ci --source shop")
    lineage("token revoke old-ci")
    return lineage("token create ci --source shop --source 'job:airflow/*'")


def without_paths(folder):
    """The release stores where it read things. That is /data here."""
    from catalog.service.syncing import Syncer

    request = Syncer._request

    def moved(self, source, claims):
        location = claims.location and claims.location.replace(str(folder), "/data")
        return request(self, source, replace(claims, location=location))

    patch.object(Syncer, "_request", moved).start()
    patch("ingest_jobs.staging.printable", lambda path: path.replace(str(folder), "/data")).start()


def dump_sqlite():
    with closing(sqlite3.connect(".lineage/catalog.sqlite")) as db:
        (version,) = db.execute("PRAGMA user_version").fetchone()
        return ["PRAGMA journal_mode = WAL;", f"PRAGMA user_version = {version};", *db.iterdump()]


def dump_neo4j():
    from neo4j import GraphDatabase

    login = (os.environ.get("NEO4J_USERNAME", "neo4j"), os.environ["NEO4J_PASSWORD"])
    queries = {
        "schema": """SHOW INDEXES YIELD name, createStatement WHERE name STARTS WITH 'lineage_'
                     RETURN createStatement""",
        "nodes": """MATCH (n:LineageNode|LineageRecord|LineageCatalog)
                    RETURN labels(n), properties(n)""",
        "edges": "MATCH (a:LineageNode)-[e]->(b) RETURN a.id, type(e), b.id, properties(e)",
    }
    with GraphDatabase.driver(os.environ["NEO4J_URI"], auth=login, telemetry_disabled=True) as db:
        return {part: db.execute_query(query).records for part, query in queries.items()}


def main(store):
    assert (store == "neo4j") == ("NEO4J_URI" in os.environ)
    os.environ |= {"LINEAGE_USER": "ada@example.com", "LAKELOGIC_PII_SALT": SALT}
    target = HERE / "format-1" / store
    target.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as folder, chdir(folder):
        lay_out(Path(folder))
        without_paths(folder)
        token = fill()
        recorded = {
            "at": time.now(),
            "token": token["token"],
            "answers": {question: lineage(question) for question in QUESTIONS},
            "store": dump_neo4j() if store == "neo4j" else dump_sqlite(),
        }
        lineage(f"backup {target / 'backup.zip'} --force")
    (target / "recorded.json.gz").write_bytes(gzip.compress(json.dumps(recorded).encode()))


if __name__ == "__main__":
    main(sys.argv[1])
