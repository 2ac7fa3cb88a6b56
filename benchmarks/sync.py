"""`lineage sync` as a whole process, against reading the YAML plus a bare bulk write.

    python -m benchmarks.sync [--contracts 10000]

The bare write puts the same nodes, with their plain properties, and the same edges, with their
evidence, into an empty store with an index on ids, in one transaction, from rows that are ready.
"""

import argparse
import os
import sqlite3
import subprocess
from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import yaml

from benchmarks.harness import LINEAGE, Deployment, Report, deployment, duration, note, seconds
from benchmarks.meshes import write_mesh
from catalog import EdgeKind, NodeKind
from catalog.graph.view import View
from catalog.model.kinds import Direction
from catalog.store.encoding import plain_props, to_json
from tests.stores import driver_of

TARGETS = {"SQLite": 3, "Neo4j": 2}
MAX_MEMORY = 2 * 10**9
_BATCH = 10_000


@dataclass
class Rows:
    nodes: dict[str, list[dict]]  # by label
    edges: dict[str, list[list[str]]]  # by type


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--contracts", type=int, default=10_000)
    parser.add_argument("--stores", nargs="+", default=["SQLite", "Neo4j"])
    options, report = parser.parse_args(), Report()
    for store in options.stores:
        with TemporaryDirectory() as folder:
            _measure(report, store, Path(folder, "mesh"), options.contracts)
    report.print()


def _measure(report: Report, store: str, mesh: Path, contracts: int) -> None:
    files = write_mesh(mesh, contracts)
    reading = seconds(partial(_read_yaml, mesh))
    with deployment(store, heap="6g") as where:
        first, memory = _sync(where, mesh)
        files[1].write_text(files[1].read_text().replace("name: field_0_10", "name: renamed"))
        again, _ = _sync(where, mesh)
        assert where.catalog.revision == 2
        rows = where.catalog.read(_rows)
    with deployment(store, heap="6g") as where:
        writing = seconds(partial(_bare_neo4j if where.neo4j else _bare_sqlite, where, rows))
    nodes, edges = (sum(map(len, each.values())) for each in (rows.nodes, rows.edges))
    note(f"{store}: reading the YAML {duration(reading)}, bare write {duration(writing)}")
    title = f"First sync of {contracts:,} contracts ({nodes:,} nodes, {edges:,} edges)"
    report.ratio(title, store, first, reading + writing, TARGETS[store])
    peak = (f"{memory / 10**6:,.0f} MB", "2,000 MB", f"{memory / MAX_MEMORY:.2f}×", "< 1×")
    report.row("Its peak memory", store, *peak, met=memory < MAX_MEMORY)
    report.ratio("Sync after one contract changed, against the first", store, again, first, 0.1)


def _read_yaml(mesh: Path) -> None:
    for file in mesh.rglob("*.yaml"):
        yaml.load(file.read_bytes(), yaml.CSafeLoader)


def _sync(where: Deployment, mesh: Path) -> tuple[float, int]:
    """Seconds, and peak bytes. The benchmark is small when it forks, so adds little to the peak."""
    started = perf_counter()
    child = subprocess.Popen(
        [*LINEAGE, "sync", mesh], env=where.environment, stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = status
    assert status == 0
    return perf_counter() - started, usage.ru_maxrss * 1024


def _rows(view: View) -> Rows:
    rows = Rows(defaultdict(list), defaultdict(list))
    for kind in NodeKind:
        everything = view.reader.ids(kind)
        for batch in _batches(everything):
            for node in view.reader.nodes(batch).values():
                rows.nodes[kind].append(plain_props(node) | {"id": node.id, "name": node.name})
            for edge in view.reader.edges(batch, list(EdgeKind), Direction.DOWNSTREAM):
                rows.edges[edge.kind].append([edge.start, edge.end, to_json(edge.evidence)])
    return rows


def _batches(items: list) -> list[list]:
    return [items[first : first + _BATCH] for first in range(0, len(items), _BATCH)]


def _bare_neo4j(where: Deployment, rows: Rows) -> None:
    with driver_of(where.neo4j) as driver, driver.session() as session:
        session.run("CREATE CONSTRAINT FOR (n:Bare) REQUIRE n.id IS UNIQUE").consume()
        with session.begin_transaction() as transaction:
            for label, nodes in rows.nodes.items():
                for batch in _batches(nodes):
                    create = f"UNWIND $rows AS row CREATE (n:Bare:{label}) SET n = row"
                    transaction.run(create, rows=batch).consume()
            for kind, edges in rows.edges.items():
                for batch in _batches(edges):
                    create = f"""UNWIND $rows AS row
                        MATCH (a:Bare {{id: row[0]}}), (b:Bare {{id: row[1]}})
                        CREATE (a)-[:{kind} {{evidence: row[2]}}]->(b)"""
                    transaction.run(create, rows=batch).consume()


def _bare_sqlite(where: Deployment, rows: Rows) -> None:
    with closing(sqlite3.connect(where.catalog.home / "bare.sqlite")) as connection, connection:
        connection.executescript(
            """PRAGMA journal_mode = WAL;
               CREATE TABLE nodes (id TEXT PRIMARY KEY, props TEXT);
               CREATE TABLE edges (kind, start, end, evidence, PRIMARY KEY (start, kind, end));
               CREATE INDEX by_end ON edges (end);"""
        )
        nodes = ((node["id"], to_json(node)) for each in rows.nodes.values() for node in each)
        connection.executemany("INSERT INTO nodes VALUES (?, ?)", nodes)
        edges = ((kind, *edge) for kind, each in rows.edges.items() for edge in each)
        connection.executemany("INSERT INTO edges VALUES (?, ?, ?, ?)", edges)


if __name__ == "__main__":
    main()
