"""Neither the order of events nor their repetition changes the catalog."""

from tempfile import TemporaryDirectory

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from msgspec import json

from catalog import Catalog
from catalog.model.claims import NodeClaim, Unit
from catalog.service.config import Config
from catalog.sources.openlineage.jobs import by_job
from catalog.sources.openlineage.reader import parse_events
from catalog.sources.openlineage.records import JOBS, OUTPUTS
from catalog.store.collections import UNITS, StoredUnit, key
from catalog.store.protocol import Write
from tests.graphs import claims
from tests.sources.openlineage.events import (
    DATABASE,
    at,
    configured,
    dataset,
    event,
    everything,
    field,
    of_type,
    schema,
    send,
    under,
)

KINDS = st.sampled_from(["START", "RUNNING", "COMPLETE", "COMPLETE", "FAIL", "ABORT", None])
PARENTS = st.sampled_from([{}, under("p"), under("p"), under("q")])
JOB_FACETS = st.sampled_from(
    [
        *[None] * 5,
        of_type("SPARK"),
        of_type("AIRFLOW"),
        of_type("FLINK", processingType="STREAMING"),
        {"sql": {"query": "INSERT INTO b (x) SELECT y FROM a"}},
    ]
)
FACETS = st.fixed_dictionaries(
    {},
    optional={
        "schema": st.sampled_from([schema("x"), schema("x", "y"), {"_deleted": True}, "odd"]),
        "version": st.sampled_from([{"datasetVersion": "1"}, {"datasetVersion": "2"}]),
        "ownership": st.sampled_from([{"owners": [{"name": each}]} for each in ("red", "blue")]),
        "columnLineage": st.just({"fields": {"x": {"inputFields": [field("a", "x")]}}}),
        "lifecycleStateChange": st.just({"lifecycleStateChange": "DROP"}),
        "lineage": st.just({"inputs": [{"namespace": DATABASE, "name": "a"}]}),
    },
)
DATASETS = st.builds(
    lambda name, rows, facets: dataset(name, rows, **facets),
    st.sampled_from(["a", "A", "b", "lake.d.c"]),
    st.sampled_from([None, 0, 9]),
    FACETS,
)
DATASET_EVENTS = st.builds(
    lambda it, n: {"eventTime": at(n), "dataset": it}, DATASETS, st.integers(0, 1)
)


def run_events(jobs, runs, inputs, outputs):
    return st.builds(
        lambda job, run, parent, **more: event(run=run and job + run, job=job, **parent, **more),
        kind=KINDS,
        job=st.sampled_from(jobs),
        run=st.sampled_from([*runs, None]),
        parent=PARENTS,
        minute=st.integers(0, 4),
        inputs=st.lists(inputs, max_size=2),
        outputs=st.lists(outputs, max_size=2),
        job_facets=JOB_FACETS,
    )


def shuffled_with_repeats(data, events):
    repeats = data.draw(st.lists(st.sampled_from(events), max_size=3))
    return data.draw(st.permutations([*events, *repeats]))


@pytest.mark.slow
@settings(max_examples=30, phases=[Phase.generate])  # Shrinking would take minutes.
@given(
    st.lists(run_events("jjk", "123", DATASETS, DATASETS), min_size=4, max_size=10),
    st.lists(DATASET_EVENTS, max_size=2),
    st.data(),
)
def test_the_graph_and_the_history_are_the_same(of_runs, of_datasets, data):
    events = of_runs + of_datasets
    contract = claims(Unit([NodeClaim("dataset:sales.c", aliases=("dataset:d.c",))]))
    with TemporaryDirectory() as a, TemporaryDirectory() as b, Catalog(a) as one, Catalog(b) as two:
        at_once, one_by_one = configured(one), configured(two)
        at_once.sync_claims(contract)
        send(at_once, *events)
        for each in shuffled_with_repeats(data, [*events, "contract"]):
            one_by_one.sync_claims(contract) if each == "contract" else send(one_by_one, each)
        assert everything(one_by_one) == everything(at_once)


class Records:
    """Just enough of a store to take events, so that many orders can be tried in little time."""

    def __init__(self, *batches):
        self.kept = {}
        source = {"name": "job:spark/j", "kind": "openlineage", "last_attempt": at(0)}
        for batch in batches:
            (increment,) = by_job(parse_events(json.encode(batch)), Config().context())
            said = increment.apply(self, write := Write())
            for name in said.replaces:
                UNITS.remove(write, key(increment.source, name))
            for name, unit in said.units.items():
                stored = StoredUnit(increment.source, said.precedence, unit.build())
                UNITS.put(write, key(increment.source, name), stored)
            self.kept |= write.records | {"job-source\tjob:spark/j": json.encode(source)}

    def records(self, keys):
        return {each: self.kept[each] for each in keys if self.kept.get(each)}

    def scan(self, low, high, *_):
        return sorted(self.records(each for each in self.kept if low <= each < high).items())


@pytest.mark.slow
@settings(max_examples=300, phases=[Phase.generate])
@given(
    st.lists(
        run_events("j", "12345", st.sampled_from("abc"), st.sampled_from("ccd")),
        min_size=6,
        max_size=16,
    ),
    st.data(),
)
def test_the_runs_that_are_kept_are_those_that_all_runs_would_give(events, data):
    one_by_one = Records(*([each] for each in shuffled_with_repeats(data, events)))
    at_once = Records(events)
    assert JOBS.scan(one_by_one) == JOBS.scan(at_once)
    assert OUTPUTS.scan(one_by_one) == OUTPUTS.scan(at_once)
    assert UNITS.scan(one_by_one) == UNITS.scan(at_once)
