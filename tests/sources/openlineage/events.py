"""Events written in a line. Times are minutes after noon on one day."""

import json
from uuid import NAMESPACE_URL, uuid5

from catalog import Catalog
from catalog.model import ids
from catalog.model.kinds import EdgeKind
from catalog.questions import listings
from catalog.service.events import Receiver
from catalog.sources.openlineage.reader import parse_events
from catalog.sources.openlineage.records import JOB_RUNS, JOBS, OUTPUTS, STATEMENTS
from catalog.store.collections import RUNS, UNITS, RecordCollection
from tests.graphs import whole_graph

DATABASE = "postgres://db.example.com:5432"
MAPPING = f"namespaces:\n  - namespace: {DATABASE}\n    prefix: lake.\n"


def at(minute):
    return f"2026-03-31T12:{minute:02}:00.000000Z"


def run_id(name):
    return str(uuid5(NAMESPACE_URL, name))


def node(name):
    return ids.external_dataset(DATABASE, name)


def dataset(name, rows=None, **facets):
    statistics = {} if rows is None else {"outputStatistics": {"rowCount": rows}}
    return {"namespace": DATABASE, "name": name, "facets": facets, "outputFacets": statistics}


def schema(*names, type_="text"):
    return {"fields": [{"name": name, "type": type_} for name in names]}


def field(table, name, type_="DIRECT", subtype="IDENTITY", **more):
    how = {"type": type_, "subtype": subtype, **more}
    return {"namespace": DATABASE, "name": table, "field": name, "transformations": [how]}


def event(kind, run, minute, inputs=(), outputs=(), job="load", job_facets=None, **run_facets):
    """With no `run`, a job event."""
    return {
        "eventType": kind,
        "eventTime": at(minute),
        "job": {"namespace": "spark", "name": job, "facets": job_facets or {}},
        "inputs": [dataset(each) if isinstance(each, str) else each for each in inputs],
        "outputs": [dataset(each) if isinstance(each, str) else each for each in outputs],
    } | ({"run": {"runId": run_id(run), "facets": run_facets}} if run else {})


def send(catalog, *events):
    return Receiver(catalog).receive(parse_events(json.dumps(events).encode()))


def feeds(catalog):
    links = whole_graph(catalog)[1]
    short = ids.default_name
    return {f"{short(a)}>{short(b)}" for a, kind, b in links if kind is EdgeKind.FEEDS}


def configured(catalog, text=MAPPING):
    """The same catalog, as a process with this lineage.yaml sees it."""
    catalog.home.mkdir(exist_ok=True)
    (catalog.home / "lineage.yaml").write_text(text)
    return Catalog(catalog.home, config=catalog.home / "lineage.yaml", store=catalog.store)


def everything(catalog):
    history = catalog.read(lambda view: RUNS.scan(view.reader))
    return whole_graph(catalog), history, catalog.outdated()


def runs(catalog, table):
    return catalog.read(lambda view: listings.runs(view, table)[0])


def reached(answer):
    return {hit.node.id for hit in answer.hits}


def certainty(answer):
    return {hit.node.name: hit.certain for hit in answer.hits}


def stored(catalog):
    """All that is kept of jobs, unpacked, as text."""
    unpacked = RecordCollection(JOB_RUNS.name, dict, packed=True)
    kept = (JOBS, OUTPUTS, unpacked, STATEMENTS, UNITS)
    records = catalog.read(lambda view: [each.scan(view.reader) for each in kept])
    assert all(records)
    return repr([records, everything(catalog)])


def of_type(integration, **more):
    """The facets of a job."""
    return {"jobType": {"processingType": "BATCH", "integration": integration, **more}}


def under(application):
    """The facets of a run."""
    return {"parent": {"run": {"runId": run_id(application)}}}


def derives(catalog):
    """Each column edge as `table.column>table.column`, with `?` after one that is inferred."""

    def short(node_id):
        table, _, column = node_id.rpartition("/")[2].partition("#")
        return ".".join(filter(None, [table.rpartition(".")[2], column]))

    edges = whole_graph(catalog)[1].values()
    return {
        f"{short(e.start)}>{short(e.end)}{'?' * e.inferred}" for e in edges if e.kind == "DERIVES"
    }
