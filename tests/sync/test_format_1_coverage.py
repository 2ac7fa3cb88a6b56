"""The golden catalogs cover today's graph. This covers a past that they do not have."""

from catalog.sync.format_1_coverage import Format1Graph

A, B = "dataset:d.a", "dataset:d.b"


def claims(**logic):
    return [{"source": "mesh", "props": {"logic": logic}}]


def coverages(edge):
    return [each["coverage"] for each in edge["evidence"]]


def test_a_revision_that_changed_only_a_tables_logic_changed_its_edges_coverage():
    now = claims(reads=[{"field": "source", "passes_all_but": ["x"]}])
    then = claims(reads=[{"field": "source"}], opaque="external_logic")
    graph = Format1Graph()
    graph.set_node(B, now)
    graph.set_edge(A, "FEEDS", B, [{"field": "source.path", "source": "mesh"}])
    changes = {"nodes": [[B, then, now]], "edges": []}
    graph.undo([changes])
    [(link, before, after)] = changes["edges"]
    assert link == [A, "FEEDS", B]
    assert coverages(before) == [{"kind": "unknown"}]
    assert coverages(after) == [{"kind": "by_name", "without": ["x"]}]


def test_a_job_covered_no_columns_before_it_first_reported_them():
    said, columns = [{"field": "inputs", "source": "job:j"}], ["column:d.a#x", "column:d.b#x"]
    graph = Format1Graph()
    graph.set_edge(columns[0], "DERIVES", columns[1], said)
    graph.set_edge(A, "FEEDS", B, said)
    changes = {"nodes": [], "edges": [[[columns[0], "DERIVES", columns[1]], None, None]]}
    graph.undo([changes])
    _, before, after = changes["edges"][-1]
    assert coverages(before) == [{"kind": "unknown", "observed": True}]
    assert coverages(after) == [{"kind": "listed", "observed": True}]
