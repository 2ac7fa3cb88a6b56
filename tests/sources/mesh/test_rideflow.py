"""The real mesh. The expected figures were counted from its files, without this code."""

import random
from collections import Counter

import pytest

from catalog import Catalog
from catalog.model.kinds import NodeKind
from tests.graphs import whole_graph
from tests.shared_data import shared

pytestmark = pytest.mark.slow

LAYERS = ["bronze", "silver", "gold"]
DOMAINS = ["marketing", "marketplace", "operations", "payments", "reference", "shared"]


@pytest.fixture(scope="module")
def mesh():
    return shared("rideflow-mesh")


@pytest.fixture(scope="module")
def whole(mesh, tmp_path_factory):
    with Catalog(tmp_path_factory.mktemp("whole")) as catalog:
        catalog.sync(mesh)
        return whole_graph(catalog)


def of_kind(answer, kind):
    return [hit.node for hit in answer.hits if hit.node.kind is kind]


def test_the_mesh_in_a_store(catalog, mesh):
    catalog.sync(mesh)
    _, edges, _ = whole_graph(catalog)
    pairs = {(a, b) for a, _, b in edges if a.startswith("dataset:") and b.startswith("dataset:")}
    kinds = (NodeKind.CONTRACT, NodeKind.DATASET, NodeKind.CONSUMER)
    assert [len(catalog.nodes(kind)) for kind in kinds] == [66, 66, 5]
    assert len(pairs) == 64

    impact = catalog.impact("bronze_rideflow_trip_completed")
    tables = of_kind(impact, NodeKind.DATASET)
    assert (len(tables), len({each.props["domain"] for each in tables})) == (8, 3)
    assert len(of_kind(impact, NodeKind.CONSUMER)) == 5
    data_only = catalog.impact("bronze_rideflow_trip_completed", data_only=True)
    assert len(of_kind(data_only, NodeKind.DATASET)) == 6

    revision = catalog.revision
    assert not catalog.sync(mesh)[0].changed
    assert catalog.revision == revision


def test_flags_and_findings(whole):
    nodes, edges, findings = whole
    tables = [node for node in nodes.values() if node.kind is NodeKind.DATASET]
    assert Counter(each.props["layer"] for each in tables) == dict.fromkeys(LAYERS, 22)
    assert sum(each.props["registered"] for each in tables) == 62
    assert sum(each.props["enabled"] for each in tables) == 61
    assert not [node.id for node in nodes.values() if node.placeholder and node in tables]
    codes = Counter(each.code for each in findings)
    expected = {"unregistered-contract": 4, "dangling-consumed-by": 8, "unset-contact": 3}
    assert {code: codes[code] for code in expected} == expected
    assert not codes.keys() & {"unknown-key", "conflict", "cycle", "unresolved-reference"}
    assert all(each.candidates for each in findings if each.code == "dangling-consumed-by")
    fields = [each.field for edge in edges.values() for each in edge.evidence]
    assert sum(".consumed_by" in field for field in fields) == 19
    assert sum(".depends_on" in field for field in fields) == 40


def without_files(value):
    if isinstance(value, dict):
        return {key: without_files(item) for key, item in value.items() if key != "file"}
    return list(map(without_files, value)) if isinstance(value, list) else value


def without_places(graph):
    """Files are named from the folder that was synced, and sources differ by design."""
    nodes, edges, findings = graph
    return (
        {key: (node.name, without_files(node.props)) for key, node in nodes.items()},
        {key: sorted((e.field, e.line) for e in edge.evidence) for key, edge in edges.items()},
        Counter((each.code, each.node, each.line) for each in findings),
    )


@pytest.mark.parametrize("step", [1, -1], ids=["shuffled", "reversed"])
def test_domains_synced_one_by_one_give_the_same_graph(catalog, mesh, whole, step):
    order = random.Random(1).sample(DOMAINS, len(DOMAINS))
    for domain in order[::step]:
        catalog.sync(mesh / domain, name=domain)
    assert without_places(whole_graph(catalog)) == without_places(whole)


def test_inherited_compliance_and_retention_can_be_searched(catalog, mesh):
    catalog.sync(mesh / "marketplace")
    for text in ("Klaviyo", "P90D"):
        found = catalog.search(text, kinds=[NodeKind.DATASET])
        assert "silver_rideflow_trips" in [each.name for each in found.items]
