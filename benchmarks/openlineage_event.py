"""What one OpenLineage event costs, beside the least that the store can commit.

Each job reads two tables of the catalog and writes one of ten columns, with column lineage. An
event is timed from the bytes of its request to its commit. The bare write adds one node.
"""

import json
from argparse import ArgumentParser
from datetime import UTC, datetime, timedelta
from itertools import count
from uuid import uuid4

from benchmarks import catalogs
from benchmarks.harness import Report, deployment, medians, note
from catalog import Catalog
from catalog.model import ids
from catalog.model.graph import Claimed, Node
from catalog.service.openlineage import receive
from catalog.sources.openlineage.reader import parse_events
from catalog.store.protocol import Write

TARGET = 5
GROWTH_TARGET = 1.5

_WARM_UP = 15
_COLUMNS = [f"c{number}" for number in range(10)]
_STEPS = {
    "first": "a new job's first event",
    "start": "START of a later run",
    "complete": "COMPLETE of a later run",
}
_minutes = count()


def event(job: int, run: str, kind: str) -> bytes:
    reads = [{"namespace": "lake", "name": f"d0.entry_{(job + n) % 100}"} for n in range(2)]
    lineage = {name: {"inputFields": [reads[0] | {"field": name}]} for name in _COLUMNS}
    facets = {
        "schema": {"fields": [{"name": name, "type": "long"} for name in _COLUMNS]},
        "columnLineage": {"fields": lineage},
    }
    moment = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(minutes=next(_minutes))
    body = {
        "eventType": kind,
        "eventTime": moment.isoformat(),
        "run": {"runId": run},
        "job": {"namespace": "spark", "name": f"job_{job}"},
        "inputs": reads,
        "outputs": [{"namespace": "lake", "name": f"d0.made_{job}", "facets": facets}],
    }
    return json.dumps(body).encode()


def measure(catalog: Catalog, jobs: int) -> dict[str, float]:
    def bare(_: object) -> None:
        node = Node.merged(ids.run(str(uuid4())), [Claimed("benchmark", 0)])
        catalog.store.write(lambda _: (Write(added_nodes=[node]), None))

    def bodies(job: int) -> dict[str, bytes]:
        first, later = str(uuid4()), str(uuid4())
        sent = ((first, "COMPLETE"), (later, "START"), (later, "COMPLETE"))
        return {step: event(job, *each) for step, each in zip(_STEPS, sent, strict=True)}

    contenders = {
        step: lambda sent, step=step: receive(catalog, parse_events(sent[step])) for step in _STEPS
    }
    inputs = [bodies(job) for job in range(_WARM_UP + jobs)]
    medians(contenders | {"bare": bare}, inputs[:_WARM_UP])
    times = medians(contenders | {"bare": bare}, inputs[_WARM_UP:])
    made = {hit.node.name for hit in catalog.impact(catalogs.entry(0, 0), max_depth=1).hits}
    assert "made_0" in made, "the events did not reach the catalog's own tables"
    return times


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, nargs=2, default=[2_500, 100_000])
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
                config = where.catalog.home / "lineage.yaml"
                config.write_text("namespaces: [{namespace: lake}]")
                catalog = Catalog(where.catalog.home, config=config, store=where.catalog.store)
                results.append(times := measure(catalog, options.jobs))
            for step, text in _STEPS.items():
                work = f"{text}, {nodes:,} nodes, against a bare write"
                report.ratio(work, store, times[step], times["bare"], TARGET)
        small, large = (sum(times[step] for step in _STEPS) for times in results)
        work = "the three events at {1:,} nodes, against {0:,}".format(*options.nodes)
        report.ratio(work, store, large, small, GROWTH_TARGET)
    report.print()


if __name__ == "__main__":
    main()
