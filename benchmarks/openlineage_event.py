"""What one OpenLineage event costs over HTTP, beside a bare write of its nodes and edges.

Each job reads two tables of the catalog and writes one of ten columns, with column lineage. The
bare write goes straight to the store, from this process, with nothing to read or work out.
"""

from argparse import ArgumentParser
from datetime import UTC, datetime, timedelta
from itertools import count
from typing import Any
from uuid import uuid4

from benchmarks import catalogs
from benchmarks.harness import Client, Deployment, Report, deployment, medians, note, serving
from catalog.model import ids
from catalog.model.claims import Evidence
from catalog.model.graph import Claimed, Edge, Node
from catalog.model.kinds import EdgeKind, Precedence
from catalog.store.protocol import Write

TARGET = 5
GROWTH_TARGET = 1.2  # no dearer, within the noise of two servers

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


def measure(where: Deployment, jobs: int) -> dict[str, float]:
    config = where.catalog.home / "lineage.yaml"
    config.write_text("namespaces: [{namespace: lake}]")
    where.environment["LINEAGE_CONFIG"] = str(config)
    inputs = [inputs_of(job) for job in range(_WARM_UP + jobs)]
    with serving(where) as url:
        client = Client(url)
        contenders = {
            step: lambda each, step=step: client.post("/api/v1/lineage", each[step])
            for step in _STEPS
        }
        contenders["bare"] = lambda each: where.catalog.store.write(lambda _: (each["bare"], None))
        medians(contenders, inputs[:_WARM_UP])
        times = medians(contenders, inputs[_WARM_UP:])
    made = {hit.node.name for hit in where.catalog.impact(catalogs.entry(0, 0), max_depth=1).hits}
    assert "made_0" in made, "the events did not reach the catalog's own tables"
    return times


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, nargs=2, default=[1_250, 125_000])
    parser.add_argument("--jobs", type=int, default=60)
    parser.add_argument("--stores", nargs="+", default=["SQLite", "Neo4j"])
    options = parser.parse_args()
    report = Report()
    for store in options.stores:
        results = []
        for nodes in options.nodes:
            with deployment(store) as where:
                note(f"Filling {store} with {nodes:,} nodes")
                catalogs.fill(where.catalog, nodes)
                results.append(times := measure(where, options.jobs))
            for step, text in _STEPS.items():
                work = f"{text}, {nodes:,} nodes, against a bare write"
                report.ratio(work, store, times[step], times["bare"], TARGET)
        small, large = (sum(times[step] for step in _STEPS) for times in results)
        work = "the three events at {1:,} nodes, against {0:,}".format(*options.nodes)
        report.ratio(work, store, large, small, GROWTH_TARGET)
    report.print()


if __name__ == "__main__":
    main()
