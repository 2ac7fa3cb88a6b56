"""Events that share a commit leave what they would have left one by one."""

import os
import sqlite3
from contextlib import closing
from random import Random
from threading import Event

import pytest
from msgspec import json

from catalog import Catalog
from catalog.model import time
from catalog.model.errors import Refused, Unavailable
from catalog.notify.subscription import subscribe
from catalog.service.events import Receiver
from catalog.sources.openlineage.reader import parse_events
from catalog.sync.outbox import EVENTS
from catalog.sync.rebuild import differences
from tests.graphs import tables, whole_graph
from tests.sources.openlineage.events import (
    at,
    configured,
    dataset,
    event,
    feeds,
    node,
    runs,
    schema,
    send,
    under,
)

SCALE = int(float(os.environ.get("LINEAGE_TEST_FUZZ", "1")))


def together(catalog, events):
    """Each from a sender of its own, queued in this order while the first one's commit is held."""
    receiver, entered, go_on = Receiver(catalog), Event(), Event()
    commits = receiver._commits
    prefetch = commits._prefetch
    commits._prefetch = lambda *given: (entered.set(), go_on.wait(60), prefetch(*given))
    answers = []
    for each in events:
        answers += receiver.submit(parse_events(json.encode(each))).values()
        assert entered.wait(60)
    assert not any(each.cancel() for each in answers)  # A sender that hangs up takes nothing back.
    go_on.set()
    return [each.exception(60) for each in answers]


def commits_of(catalog):
    return catalog.read(lambda view: view.reader.state.commit)


def loading(table):
    return event("COMPLETE", table, 1, ["a"], [table], job=table)


def story(random):
    """Nightly jobs that feed one another, and now and then fail, rename a table, or come late."""
    for night in range(8):
        for job, read, written in random.sample(
            [("j", "a", "b"), ("k", "b", "c"), ("l", "a", "b")], 2
        ):
            renaming = {"lifecycleStateChange": "RENAME", "previousIdentifier": dataset("c")}
            odd = [
                dataset("d", lifecycleStateChange=renaming),
                dataset("a", schema=schema("x")),
                dataset(written, symlinks={"identifiers": [dataset("lake.d.c")]}),
            ]
            outputs = random.choices([[written], [], *([each] for each in odd)], [12, 1, 1, 1, 1])[
                0
            ]
            run = random.choice([night] * 5 + [random.randrange(8)])
            for kind in random.choice([["START", "COMPLETE"], ["COMPLETE"]] * 3 + [["FAIL"]]):
                yield event(kind, f"{job}{run}", night, [read], outputs, job, **under(f"{run}"))


def every_record(catalog):
    records = catalog.read(lambda view: dict(view.reader.scan("", "~")))
    queued = [records.pop(each) for each in list(records) if each.startswith(EVENTS.name)]
    return records, sorted(queued)  # Their keys are random.


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3 * SCALE))
def test_the_graph_and_every_record_are_the_same(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(time, "now", lambda: at(0))
    events = list(story(Random(seed)))
    with Catalog(tmp_path / "1") as one, Catalog(tmp_path / "2") as two:
        grouped, one_by_one = configured(one), configured(two)
        for catalog in (grouped, one_by_one):
            catalog.sync_claims(tables("c>e"))
            subscribe(catalog.store)
            send(catalog, *events[:4])
        before = commits_of(grouped)
        assert not any(together(grouped, events[4:]))
        for each in events[4:]:
            send(one_by_one, each)
        assert commits_of(grouped) == before + 2
        assert whole_graph(grouped) == whole_graph(one_by_one)
        assert every_record(grouped) == every_record(one_by_one)
        assert grouped.read(lambda view: differences(view.reader)) == []


def test_a_refused_event_fails_alone_and_the_rest_share_a_commit(catalog):
    catalog.sync_claims(tables("t"), "job:spark/taken")
    start, end = event("START", "r", 2, ["b"]), event("COMPLETE", "r", 3, [], ["d"])
    before = commits_of(catalog)

    errors = together(catalog, [loading("b"), start, loading("taken"), end, loading("c")])
    assert [each and type(each) for each in errors] == [None, None, Refused, None, None]
    assert commits_of(catalog) == before + 2
    assert feeds(catalog) == {"a>b", "a>c", "b>d"}
    assert [run.started_at for run in runs(catalog, node("d"))] == [start["eventTime"]]
    assert catalog.read(lambda view: differences(view.reader)) == []


def test_an_event_that_the_store_refuses_fails_alone(sqlite_catalog):
    send(sqlite_catalog, loading("b"))
    with closing(sqlite3.connect(sqlite_catalog.home / "catalog.sqlite")) as connection:
        connection.execute(
            """CREATE TRIGGER refuse BEFORE INSERT ON nodes WHEN new.name_key = 'bad'
               BEGIN SELECT json('not JSON'); END"""
        )
    errors = together(sqlite_catalog, [*map(loading, ["c", "d", "bad", "e"])])
    assert [each and type(each) for each in errors] == [None, None, Unavailable, None]
    assert feeds(sqlite_catalog) == {"a>b", "a>c", "a>d", "a>e"}


def test_a_request_of_many_jobs_takes_few_commits(sqlite_catalog):
    reports = send(sqlite_catalog, *(event("START", f"{n}", 1, job=f"{n:02}") for n in range(70)))
    assert [each.revision for each in reports] == list(range(1, 71))
    assert commits_of(sqlite_catalog) == 2


def test_so_does_a_file_and_a_refused_job_fails_alone(sqlite_catalog, tmp_path):
    sqlite_catalog.sync_claims(tables("t"), "job:spark/taken")
    (file := tmp_path / "events.json").write_bytes(
        json.encode([*map(loading, ["b", "taken", "z"])])
    )
    with pytest.raises(Refused, match="job:spark/taken"):
        sqlite_catalog.sync(openlineage=file)
    assert (feeds(sqlite_catalog), commits_of(sqlite_catalog)) == ({"a>b", "a>z"}, 2)
