"""A job that runs again with the same lineage makes no revision, and history loses nothing."""

from tempfile import TemporaryDirectory

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from catalog import Catalog
from catalog.model import ids, time
from catalog.sources.openlineage import buckets, records
from catalog.store.collections import RUNS
from catalog.sync import reruns
from catalog.sync.rebuild import differences
from tests.graphs import whole_graph
from tests.sources.openlineage.events import (
    at,
    dataset,
    event,
    feeds,
    node,
    run_id,
    runs,
    send,
    under,
)


def nightly(number, kind="COMPLETE", inputs="a", outputs="b", job="load", version=False):
    facets = {"version": {"datasetVersion": f"v{number}"}} if version else {}
    read, written = ([dataset(name, **facets) for name in side] for side in (inputs, outputs))
    return event(kind, f"{number}", number, read, written, job, **under(f"night {number}"))


def every_record(catalog):
    return catalog.read(lambda view: dict(view.reader.scan("", "~")))


@pytest.mark.parametrize("version", [False, True])
def test_a_rerun_changes_the_version_and_makes_no_revision(catalog, version):
    send(catalog, nightly(1, outputs="bc", version=version))
    first, then = whole_graph(catalog), time.now()
    send(catalog, nightly(2, "START", outputs="bc"))
    [report] = send(catalog, nightly(2, outputs="bc", version=version))

    assert (report.revision, catalog.revision) == (1, 1)
    assert catalog.node(node("b")).props["version"]["run"] == ids.run(run_id("2"))
    assert whole_graph(catalog.history.at(then)) == whole_graph(catalog.history.at("r1")) == first
    assert catalog.read(lambda view: differences(view.reader)) == []


def test_the_log_has_every_run(sqlite_catalog):
    def ran(*ref, **period):
        entries = sqlite_catalog.history.log(*ref, **period).entries
        return [(each.message, each.link.start) for each in entries if each.action == "ran"]

    def run(number, how="succeeded"):
        return f"A run of b {how}", ids.run(run_id(f"{number}"))

    moments = []
    for each in (nightly(1), nightly(2), nightly(3), nightly(4, "FAIL")):
        send(sqlite_catalog, each)
        moments.append(time.now())
    assert (
        ran() == ran(node("b")) == [run(4, "failed: the job reported FAIL"), run(3), run(2), run(1)]
    )
    assert ran(since=moments[0], until=moments[1]) == [run(2)]
    assert ran(node("a")) == []


def test_the_log_has_a_run_whose_table_was_renamed_before_a_rerun(sqlite_catalog):
    send(sqlite_catalog, nightly(1))
    sqlite_catalog.rename(node("b"), node("c"), reason="it moved")
    send(sqlite_catalog, nightly(2))
    entries = sqlite_catalog.history.log(node("c"), since="r1").entries
    assert entries[0].message == "A run of c succeeded"


def test_a_rerun_adds_one_small_record(sqlite_catalog):
    def size(found):
        return sum(map(len, (*found, *found.values())))

    for number in (1, 2):
        send(sqlite_catalog, nightly(number))
    before = every_record(sqlite_catalog)
    for number in range(3, 13):
        send(sqlite_catalog, nightly(number, "START"))
        send(sqlite_catalog, nightly(number))
    after = every_record(sqlite_catalog)
    assert (len(after) - len(before), len(runs(sqlite_catalog, node("b")))) == (10, 12)
    assert size(after) - size(before) < 10 * 850


@pytest.mark.parametrize("minutes", [range(8), [0, 1, 2, 2, 2, 1, 6, 7]])
def test_reruns_are_undone_in_order_whatever_the_clock_says(sqlite_catalog, monkeypatch, minutes):
    monkeypatch.setattr(reruns, "_TABLES_IN_A_RECORD", 3)
    graphs = []
    for number, minute in enumerate(minutes):
        monkeypatch.setattr(time, "now", lambda minute=minute: at(minute))
        send(sqlite_catalog, nightly(number))
        graphs.append(whole_graph(sqlite_catalog))
    for number in (0, 1, 6):
        assert whole_graph(sqlite_catalog.history.at(at(number))) == graphs[number]
    entries = sqlite_catalog.history.log(since=at(1), until=at(6)).entries
    assert {each.link.start for each in entries} == {ids.run(run_id(f"{n}")) for n in range(2, 7)}


def test_a_late_event_finds_its_run_among_many(sqlite_catalog, monkeypatch):
    monkeypatch.setattr(buckets, "_FULL", 500)
    monkeypatch.setattr(records, "_MOST_CHILDREN", 3)

    def load(number, table, parent):
        return event("COMPLETE", f"{number}", number, [table], ["b"], **under(parent))

    send(
        sqlite_catalog, *(load(n, f"a{n % 5}", "stream") for n in range(40)), load(40, "z", "once")
    )
    assert feeds(sqlite_catalog) == {"z>b"}
    send(
        sqlite_catalog, *(event("FAIL", f"{n}", 50) for n in (0, 20, 33)), load(41, "a0", "stream")
    )
    assert feeds(sqlite_catalog) == {f"a{n}>b" for n in range(5)}
    found = sqlite_catalog.store.read(RUNS.scan).values()
    failed = {run.started_at for run in found if run.outcome == "failed"}
    assert (len(found), failed) == (42, {at(0), at(20), at(33)})


def test_an_event_writes_no_more_for_a_job_of_many_tables(sqlite_catalog):
    def size_of_a_rerun(job, count):
        def load(run, table):
            return event("COMPLETE", f"{job}{run}", run, ["a"], [f"{job}{table}"], job)

        send(sqlite_catalog, *(load(n, n) for n in range(count)))
        before = every_record(sqlite_catalog)
        send(sqlite_catalog, load(59, 0))
        written = every_record(sqlite_catalog).items() - before.items()
        return sum(len(it) for key, it in written if not key.startswith(records.JOB_RUNS.name))

    assert size_of_a_rerun("wide", 25) < 1.2 * size_of_a_rerun("thin", 1)


def test_a_rerun_outdates_the_readers_of_its_table(sqlite_catalog):
    send(sqlite_catalog, nightly(1), nightly(2, inputs="b", outputs="c", job="next"))
    assert not sqlite_catalog.outdated()
    send(sqlite_catalog, nightly(3))
    assert list(sqlite_catalog.outdated()) == [node("c")]
    send(sqlite_catalog, nightly(4, inputs="b", outputs="c", job="next"))
    assert (bool(sqlite_catalog.outdated()), sqlite_catalog.revision) == (False, 2)


def shown(catalog):
    """History does not record how many of a source's units make the same claim."""
    nodes, edges, findings = whole_graph(catalog)
    return {each: (node.name, node.props) for each, node in nodes.items()}, set(edges), findings


NIGHTS = st.fixed_dictionaries(
    {
        "kind": st.sampled_from(["COMPLETE"] * 5 + ["FAIL"]),
        "inputs": st.sampled_from(["a"] * 5 + ["z"]),
        "outputs": st.sampled_from(["b"] * 4 + ["bc"]),
        "job": st.sampled_from(["load"] * 3 + ["other"]),
        "version": st.booleans(),
    }
)


@pytest.mark.slow
@settings(max_examples=10, phases=[Phase.generate])
@given(st.lists(NIGHTS, min_size=6, max_size=10))
def test_the_catalog_at_any_past_moment_is_as_it_was(nights):
    with TemporaryDirectory() as home, Catalog(home) as catalog:
        seen = {}
        for number, night in enumerate(nights):
            send(catalog, nightly(number, **night))
            seen[time.now()] = shown(catalog)
        assert {moment: shown(catalog.history.at(moment)) for moment in seen} == seen
        assert catalog.history.log().entries
