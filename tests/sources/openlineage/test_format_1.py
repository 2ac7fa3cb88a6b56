"""Jobs as the release stored them, in the cases that the golden catalogs lack."""

import zlib
from base64 import b64encode

from msgspec import json

from catalog.model import ids
from catalog.model.kinds import SourceKind
from catalog.model.records import SourceState
from catalog.model.runs import Outcome, Run
from catalog.sources.openlineage.format_1 import upgrade_record
from catalog.store.collections import JOB_SOURCES, RUNS, key
from catalog.store.protocol import Write
from tests.sources.openlineage.events import DATABASE, at, feeds, node, run_id, runs, schema

JOB = "job:spark/load"


def latest(said=None, **times):
    return {"said": said or {}, "at": times}


def tables(name, facets=None):
    return {node(name): {"namespace": DATABASE, "name": name, "latest": facets or latest()}}


def old_run(name, times, inputs, outputs):
    run = {"id": run_id(name), "times": times, "began": min(times.values()), "streaming": False}
    stored = run | {"inputs": inputs, "outputs": outputs, "latest": latest(), "format": 1}
    return {key("openlineage-run", JOB, ids.run(run_id(name))): stored}


def old_job(source, job, facets, described):
    state = {"job": job, "latest": facets, "described": described, "format": 1}
    return {key("openlineage-job", source): state}


def test_the_next_sync_reads_all_runs_of_the_release_rightly(sqlite_catalog):
    counted = latest(
        {"schema": schema("x"), "outputStatistics": {"rowCount": 7}},
        schema=at(1),
        output_statistics=at(2),
    )
    spark = latest({"jobType": {"integration": "SPARK"}}, job_type=at(1))
    described = tables("eu", latest({"schema": schema("y")}, schema=at(0)))
    old = (
        old_job(JOB, {"namespace": "spark", "name": "load"}, spark, {})
        | old_job("job:db/eu#dataset", None, latest(), described)
        | old_run("1", {"START": at(1), "COMPLETE": at(2)}, tables("eu"), tables("a", counted))
        | old_run("2", {"FAIL": at(3), "COMPLETE": at(9)}, tables("us"), tables("b"))
    )
    write = Write()
    for name, value in old.items():
        write.records |= upgrade_record(name, b64encode(zlib.compress(json.encode(value))).decode())
    for source in (JOB, "job:db/eu#dataset"):
        JOB_SOURCES.put(write, source, SourceState(source, SourceKind.OPENLINEAGE, at(9)))
    wrong = Run(ids.run(run_id("2")), node("b"), Outcome.SUCCEEDED, at(3), at(9), job=JOB)
    RUNS.put(write, key(wrong.dataset, wrong.finished_at, wrong.id), wrong)
    sqlite_catalog.store.write(lambda _: (write, None))

    sqlite_catalog.sync()
    assert feeds(sqlite_catalog) == {"eu>a", "us>b"}
    assert [each.outcome for each in runs(sqlite_catalog, node("b"))] == ["failed"]
    assert sqlite_catalog.node(node("a")).props["version"]["at"] == at(2)
    assert sqlite_catalog.node(node("a"), column="x").props["type"] == "text"
    assert sqlite_catalog.node(node("eu"), column="y").props["type"] == "text"
