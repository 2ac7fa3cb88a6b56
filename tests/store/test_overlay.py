"""An overlay answers every question as the store does once the same write is committed."""

from itertools import product
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from catalog import Catalog
from catalog.model.claims import Evidence
from catalog.model.graph import Claimed, Edge, Link, Node
from catalog.model.kinds import Direction, EdgeKind, NodeKind, Precedence
from catalog.store.overlay import Overlay
from catalog.store.protocol import Write

IDS = ["dataset:d.a", "dataset:d.ab", "dataset:d.c", "consumer:-/-/a", "consumer:-/-/z"]
KINDS = [NodeKind.CONSUMER, NodeKind.DATASET]
EDGE_KINDS = [EdgeKind.FEEDS, EdgeKind.SERVES]
LINKS = [Link(*each) for each in product(IDS, EDGE_KINDS, IDS)]
KEYS = ["a", "a\t1", "a\t2", "b", "é", "🙂"]
NAMES = ["a", "A", "ba", "a b", "Éa"]
WHERE = [{}, {"layer": ["x"]}, {"layer": ["x", "y"], "pii": [False]}, {"placeholder": [True]}]

claimed = st.builds(
    Claimed,
    source=st.just("s"),
    precedence=st.sampled_from([Precedence.CONTRACT, Precedence.PLACEHOLDER]),
    name=st.sampled_from(NAMES),
    props=st.fixed_dictionaries(
        {}, optional={"layer": st.sampled_from("xy"), "pii": st.booleans()}
    ),
    aliases=st.just(()),
    count=st.just(1),
    overrides=st.just({}),
    renamed_from=st.none(),
    evidence=st.none(),
)
graphs = st.tuples(
    st.dictionaries(st.sampled_from(IDS), claimed),
    st.dictionaries(st.sampled_from(LINKS), st.sampled_from("pq")),
    st.dictionaries(st.sampled_from(KEYS), st.sampled_from(["", "v", None])),
    st.none() | st.integers(0, 9),
)


def writes(states):
    """The writes that lead from nothing through each of these states."""
    nodes, edges = {}, {}
    for claims, fields, records, revision in states:
        new_nodes = {each: Node.merged(each, [claim]) for each, claim in claims.items()}
        new_edges = {
            link: Edge(*link, (Evidence(field),))
            for link, field in fields.items()
            if {link.start, link.end} <= claims.keys()
        }
        yield Write(*steps(nodes, new_nodes), *steps(edges, new_edges), records, revision)
        nodes, edges = new_nodes, new_edges


def steps(old, new):
    added = [value for key, value in new.items() if key not in old]
    changed = [value for key, value in new.items() if old.get(key, value) != value]
    return added, changed, [key for key in old if key not in new]


def all_answers(reader):
    walks = list(product([IDS, IDS[:2] * 2], [EDGE_KINDS, EDGE_KINDS[:1]], Direction))
    return {
        "state": reader.state,
        "nodes": reader.nodes(IDS[1:]),
        "ids": [sorted(reader.ids(kind)) for kind in KINDS],
        "count": [reader.count(*each) for each in product(KINDS, WHERE)],
        "find": [reader.find(*each) for each in product(KINDS, WHERE, ["", IDS[0]], [None, 1])],
        "named": [sorted(reader.named(name)) for name in NAMES],
        "having": [sorted(reader.having(IDS[1:], where)) for where in WHERE],
        "links": [sorted(reader.links(*walk)) for walk in walks],
        "edges": [sorted(reader.edges(*walk), key=lambda edge: edge.link) for walk in walks],
        "edges_at": reader.edges_at(LINKS[::2]),
        "dead_ends": [sorted(reader.dead_ends(*walk)) for walk in walks],
        "walk": [reader.walk(*walk) for walk in walks],
        "search": [
            reader.search(text, kinds, *page)
            for text, kinds, page in product(
                ["", "a", "B a"], [KINDS, KINDS[1:]], [(0, 9), (0, 1), (1, 2)]
            )
        ],
        "mentioning": [
            reader.mentioning(*each) for each in product(KINDS, "ab", [True, False], [1, 9])
        ],
        "records": reader.records(KEYS[1:]),
        "scan": [
            reader.scan(*bounds, limit, reverse)
            for bounds, limit, reverse in product(
                [("a", "b"), ("a\t", "\U0010ffff")], [None, 0, 1, 2], [False, True]
            )
        ],
    }


@pytest.mark.slow
@settings(max_examples=80)
@given(st.lists(graphs, min_size=2, max_size=3))
def test_overlays_equal_commits(states):
    first, *later = writes(states)

    def laid_over(reader):
        for write in later:
            reader = Overlay(reader, write)
        return all_answers(reader)

    with TemporaryDirectory() as home, Catalog(home) as catalog:
        store = catalog.store
        store.write(lambda _: (first, None))
        untouched = store.read(all_answers)
        foreseen = store.read(laid_over)
        assert store.read(all_answers) == untouched
        for write in later:
            store.write(lambda _, write=write: (write, None))
        assert foreseen == store.read(all_answers)
