"""What OpenLineage events cost over HTTP, beside bare writes, and what they leave on disk.

Each job reads two tables of the catalog and writes one of ten columns, with column lineage. The
bare write commits as many nodes and edges as a job's first event adds. It goes straight to the
store, from this process, with nothing to read or work out, and keeps no summary.
"""

import sqlite3
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import count
from typing import Any
from unittest.mock import patch
from uuid import uuid4, uuid5

from benchmarks import catalogs
from benchmarks.harness import (
    Client,
    Deployment,
    Report,
    deployment,
    medians,
    note,
    serving,
)
from catalog.model import ids
from catalog.model.claims import Evidence
from catalog.model.graph import Claimed, Edge, Node
from catalog.model.kinds import EdgeKind, Precedence
from catalog.store.protocol import Write

TARGET = 5
SENDERS = 16
GROWTH_TARGET = 1.2  # no dearer, within the noise of two servers

_PATH = "/api/v1/lineage"
_WARM_UP = 15
_COLUMNS = [f"c{number}" for number in range(10)]
_STEPS = {
    "first": "a new job's first event",
    "start": "START of a later run",
    "complete": "COMPLETE of a later run",
}
_minutes = count()


def event(job: int, run: str, kind: str) -> dict[str, Any]:
    reads = [{"namespace": "lake", "name": f"d0.entry_{(job + n) % 100}"} for n in range(2)]
    lineage = {name: {"inputFields": [reads[0] | {"field": name}]} for name in _COLUMNS}
    facets = {
        "schema": {"fields": [{"name": name, "type": "long"} for name in _COLUMNS]},
        "columnLineage": {"fields": lineage},
    }
    moment = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(minutes=next(_minutes))
    return {
        "eventType": kind,
        "eventTime": moment.isoformat(),
        "run": {"runId": run},
        "job": {"namespace": "spark", "name": f"job_{job}"},
        "inputs": reads,
        "outputs": [{"namespace": "lake", "name": f"d0.made_{job}", "facets": facets}],
    }


def bare_write(job: int) -> Write:
    """As many nodes and edges as a job's first event adds."""
    name, read = f"bare_{job}", [catalogs.entry(0, (job + n) % 100) for n in range(2)]
    table, writers = ids.dataset("d0", name), [ids.job("spark", name), ids.run(name)]
    links = [(each, EdgeKind.FEEDS, table) for each in read]
    links += [(each, EdgeKind.WROTE, table) for each in writers]
    nodes = [table, *writers]
    for each in _COLUMNS:
        origin, column = ids.column(read[0], f"{name}_{each}"), ids.column(table, each)
        nodes += [origin, column]
        links += [(read[0], EdgeKind.HAS_COLUMN, origin), (table, EdgeKind.HAS_COLUMN, column)]
        links.append((origin, EdgeKind.DERIVES, column))
    return Write(
        added_nodes=[Node.merged(each, [Claimed("bare", Precedence.RUNTIME)]) for each in nodes],
        added_edges=[Edge(*link, (Evidence("bare"),)) for link in links],
    )


def inputs_of(job: int) -> dict[str, Any]:
    first, later = str(uuid4()), str(uuid4())
    sent = ((first, "COMPLETE"), (later, "START"), (later, "COMPLETE"))
    events = {step: event(job, *each) for step, each in zip(_STEPS, sent, strict=True)}
    return events | {"bare": bare_write(job)}


def commit_bare(where: Deployment, write: Write) -> None:
    where.catalog.store.write(lambda _: (write, None))


def one_sender(where: Deployment, url: str, jobs: int) -> dict[str, float]:
    inputs, client = [inputs_of(job) for job in range(_WARM_UP + jobs)], Client(url)
    contenders = {step: lambda each, step=step: client.post(_PATH, each[step]) for step in _STEPS}
    contenders["bare"] = lambda each: commit_bare(where, each["bare"])
    medians(contenders, inputs[:_WARM_UP])
    return medians(contenders, inputs[_WARM_UP:])


def many_senders(where: Deployment, url: str, rounds: int) -> dict[str, float]:
    """Seconds for each event or bare write. A sender waits for each answer, as clients do."""

    def send(inputs: list[dict[str, Any]], steps: list[str]) -> None:
        client = Client(url)
        for each in inputs:
            for step in steps:
                client.post(_PATH, each[step])

    def together(*steps: str) -> Callable[[list[dict[str, Any]]], object]:
        shares = range(SENDERS)
        return lambda it: list(pool.map(lambda n: send(it[n::SENDERS], list(steps)), shares))

    size, jobs = 3 * SENDERS, count(10_000)
    inputs = [[inputs_of(next(jobs)) for _ in range(size)] for _ in range(1 + rounds)]
    contenders = {
        "first": together("first"),
        "later": together("start", "complete"),
        "bare": lambda it: [commit_bare(where, each["bare"]) for each in it],
    }
    with ThreadPoolExecutor(SENDERS) as pool:
        medians(contenders, inputs[:1])
        times = medians(contenders, inputs[1:])
    return {name: each / size / (2 if name == "later" else 1) for name, each in times.items()}


def wide_job(url: str) -> float:
    """A COMPLETE for one table, of a job that has written 1,000."""

    def writing(table: int) -> dict[str, Any]:
        outputs = [{"namespace": "lake", "name": f"d0.wide_{table}"}]
        return event(-1, str(uuid4()), "COMPLETE") | {"outputs": outputs}

    client = Client(url)
    client.post(_PATH, list(map(writing, range(1_000))))
    return medians({"": lambda n: client.post(_PATH, writing(n))}, range(15))[""]


def bytes_for_a_run(where: Deployment, url: str, jobs: int) -> float:
    """How much SQLite's file grows for a START and a COMPLETE, indexes and free space included."""

    def run_all(times: int) -> int:
        for run in (uuid4() for _ in range(times)):
            for kind in ("START", "COMPLETE"):
                client.post(_PATH, [event(n, str(uuid5(run, str(n))), kind) for n in range(jobs)])
        with closing(sqlite3.connect(where.catalog.home / "catalog.sqlite")) as file:
            sizes = ("page_count", "freelist_count", "page_size")
            pages, free, size = (file.execute(f"PRAGMA {each}").fetchone()[0] for each in sizes)
        return (pages - free) * size

    client = Client(url)
    before = run_all(2)
    return (run_all(20) - before) / (20 * jobs)


def measure(report: Report, where: Deployment, nodes: int, options: Namespace) -> float:
    """Returns the time of one sender's three events."""
    store, config = where.store, where.catalog.home / "lineage.yaml"
    config.write_text("namespaces: [{namespace: lake}]")
    where.environment["LINEAGE_CONFIG"] = str(config)
    summary = f"catalog.store.{'neo4j' if where.neo4j else 'sqlite_writes'}.summarized"
    with serving(where) as url, patch(summary, lambda *_: {}):
        alone = one_sender(where, url, options.jobs)
        for step, text in _STEPS.items():
            work = f"{text}, {nodes:,} nodes, against a bare write"
            report.ratio(work, store, alone[step], alone["bare"], TARGET)
        if nodes == options.nodes[0]:
            times = many_senders(where, url, options.rounds)
            for step, text in (("later", "later runs"), ("first", "new jobs")):
                work = f"{SENDERS} senders, {text}, against bare writes committed one by one"
                report.ratio(work, store, times[step], times["bare"], 1)
            if not where.neo4j:
                size = f"{bytes_for_a_run(where, url, options.jobs):,.0f} bytes"
                report.row("a later run's two events, on disk", store, size, "", "", "")
                work = "COMPLETE of a job with 1,000 tables, against a bare write"
                report.ratio(work, store, wide_job(url), alone["bare"], TARGET)
    made = {hit.node.name for hit in where.catalog.impact(catalogs.entry(0, 0), max_depth=1).hits}
    assert "made_0" in made, "the events did not reach the catalog's own tables"
    return sum(alone[step] for step in _STEPS)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, nargs="+", default=[1_250, 125_000])
    parser.add_argument("--jobs", type=int, default=60, help="of the one sender")
    parser.add_argument("--rounds", type=int, default=5, help="of the many senders")
    parser.add_argument("--stores", nargs="+", default=["SQLite", "Neo4j"])
    options = parser.parse_args()
    report = Report()
    for store in options.stores:
        totals = []
        for nodes in options.nodes:
            with deployment(store) as where:
                note(f"Filling {store} with {nodes:,} nodes")
                catalogs.fill(where.catalog, nodes)
                totals.append(measure(report, where, nodes, options))
        if len(totals) > 1:
            work = f"the three events at {options.nodes[-1]:,} nodes, against {options.nodes[0]:,}"
            report.ratio(work, store, totals[-1], totals[0], GROWTH_TARGET)
    report.print()


if __name__ == "__main__":
    main()
