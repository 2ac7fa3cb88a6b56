"""No module imports itself through others, not even lazily or only for type checking."""

import grimp
import networkx as nx
import pytest


@pytest.mark.slow
def test_there_is_no_import_circle():
    imports = grimp.build_graph("catalog", "ingest_jobs", cache_dir=None)
    graph = nx.DiGraph(
        (module, imported)
        for module in imports.modules
        for imported in imports.find_modules_directly_imported_by(module)
    )
    assert graph.has_edge("catalog.service.catalog", "catalog.service.tokens")  # a lazy import
    knots = (graph.subgraph(each) for each in nx.strongly_connected_components(graph))
    assert [sorted(each.edges) for each in knots if each.edges] == []
