"""Contracts that belong to no domain, from the command line."""

import pytest

from tests.ingest_jobs.jobs import digest, write

ORDERS = """\
version: 1.0.0
info: {title: Orders, table_name: orders%s}
lineage: {enabled: true}
"""
TOTAL = """\
version: 1.0.0
info: {title: Total, table_name: total}
source: {type: table, path: "table:orders"}
transformations: [{sql: "SELECT SUM(n) AS n FROM source"}]
materialization: {strategy: overwrite}
"""


@pytest.mark.slow
def test_the_table_and_its_contract_are_one_node(cli, sqlite_catalog, tmp_path):
    write(tmp_path / "mesh" / "orders.yaml", ORDERS % "")
    write(tmp_path / "mesh" / "total.yaml", TOTAL)
    first = write(tmp_path / "a.csv", "n\n1\n")
    cli("sync", "mesh")
    assert cli("run", "mesh/orders.yaml", "--input", first).code == 0
    assert cli("run", "mesh", "--select", "total").code == 0

    for ref in ("total", "main.total", "dataset:-.total"):
        node = sqlite_catalog.node(ref)
        assert (node.id, node.props["title"]) == ("dataset:-.total", "Total")
        assert list(node.props["input_versions"]) == ["dataset:-.orders"]
        [origin] = cli("trace", ref, "--json").json["origins"]
        assert origin["sha256"] == digest(first)
    query = '{ runs(ref: "total") { nodes { rowsWritten } } }'
    assert cli("query", query).json["data"]["runs"]["nodes"] == [{"rowsWritten": 1}]

    assert not sqlite_catalog.outdated()
    cli("run", "mesh/orders.yaml", "--input", write(tmp_path / "b.csv", "n\n2\n"))
    assert "total" in cli("stale").out


def test_a_domain_cannot_take_the_schema_of_those_that_have_none(cli, tmp_path):
    contract = write(tmp_path / "orders.yaml", ORDERS % ", domain: main")
    result = cli("run", contract, "--input", write(tmp_path / "a.csv", "n\n1\n"))
    assert result.code == 1
    assert "a domain called main" in " ".join((result.out + result.err).split())
