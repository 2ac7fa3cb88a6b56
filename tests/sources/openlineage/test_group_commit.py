"""Events that share a commit leave what they would have left one by one."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from tempfile import TemporaryDirectory
from threading import Event

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from msgspec import json

from catalog import Catalog
from catalog.model.errors import Refused, Unavailable
from catalog.service.events import Receiver
from catalog.sources.openlineage.reader import parse_events
from catalog.store.collections import REVISIONS
from catalog.sync.rebuild import differences
from tests.graphs import tables
from tests.sources.openlineage.events import (
    configured,
    event,
    everything,
    feeds,
    node,
    runs,
    send,
)
from tests.sources.openlineage.test_order import DATASETS, run_events


def together(catalog, events):
    """Each from a sender of its own, queued in this order while the first one's commit is held."""
    receiver, entered, go_on = Receiver(catalog), Event(), Event()
    commits = receiver._commits
    prefetch = commits._prefetch
    commits._prefetch = lambda *given: (entered.set(), go_on.wait(60), prefetch(*given))
    with ThreadPoolExecutor(len(events)) as senders:
        answers = []
        for each in events:
            answers.append(senders.submit(receiver.receive, parse_events(json.encode(each))))
            assert entered.wait(60)
            while len(commits._waiting) < len(answers) - 1:
                go_on.wait(0.001)
        go_on.set()
    return [each.exception() for each in answers]


def commits_of(catalog):
    return catalog.read(lambda view: view.reader.state.commit)


def history(catalog):
    found = catalog.read(lambda view: REVISIONS.scan(view.reader)).values()
    return [(each.number, each.source, each.nodes, each.edges) for each in found]


def loading(table):
    return event("COMPLETE", table, 1, ["a"], [table], job=table)


@pytest.mark.slow
@settings(max_examples=10, phases=[Phase.generate])
@given(st.lists(run_events("jjk", "123", DATASETS, DATASETS), min_size=4, max_size=10))
def test_the_graph_the_summary_and_the_revisions_are_the_same(events):
    with TemporaryDirectory() as a, TemporaryDirectory() as b, Catalog(a) as one, Catalog(b) as two:
        grouped, one_by_one = configured(one), configured(two)
        assert together(grouped, events) == [None] * len(events)
        for each in events:
            send(one_by_one, each)
        assert commits_of(grouped) == 2
        assert everything(grouped) == everything(one_by_one)
        assert history(grouped) == history(one_by_one)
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
