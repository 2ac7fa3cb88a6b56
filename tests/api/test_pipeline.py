import shutil

import pytest

from catalog.api.execute import execute
from tests.pipeline.meshes import EXAMPLE, write_system
from tests.shared_data import shared

EDGES = "nodes { from { id } to { id } reads inDependsOn reason through }"
QUERY = f"""query ($select: [String!], $source: String, $outdated: Boolean! = false) {{
  pipeline(select: $select, source: $source, outdated: $outdated) {{
    waves criticalPath totalCount mermaid
    steps(first: 500) {{ nodes {{ wave node {{ id }} }} }}
    edges(first: 500) {{ {EDGES} }}
    inputEdges(first: 500) {{ {EDGES} }}
    inputs(first: 500) {{ nodes {{ node {{ id }} absence }} }}
    gaps {{ code message nodes: nodeIds }} }} }}"""


def pipeline(catalog, **variables):
    response = execute(catalog, QUERY, variables)
    assert "errors" not in response
    return response["data"]["pipeline"]


def assert_same_plan(served, cli, *arguments):
    planned = cli("plan", *arguments, "--json").json
    for same in ("waves", "criticalPath", "gaps"):
        assert served[same] == planned[same]
    assert served["totalCount"] == planned["total"] > 0
    for part in ("edges", "inputEdges"):
        edges = [e | {"from": e["from"]["id"], "to": e["to"]["id"]} for e in served[part]["nodes"]]
        assert edges == [{k: v for k, v in e.items() if k != "evidence"} for e in planned[part]]
    assert [(each["node"]["id"], each["wave"]) for each in served["steps"]["nodes"]] == [
        (each, number) for number, wave in enumerate(planned["waves"], 1) for each in wave
    ]
    assert [each["node"]["id"] for each in served["inputs"]["nodes"]] == [
        each["id"] for each in planned["inputs"]
    ]
    assert served["mermaid"] == cli("export", "mermaid", *arguments).out


@pytest.mark.slow
def test_the_graph_alone_gives_the_plan_of_the_files(catalog, cli, tmp_path):
    copy = shutil.copytree(EXAMPLE, tmp_path / "copy")
    catalog.sync(copy)
    catalog.pipeline.run(copy, select="+silver_batches")  # runs add edges that are no plan's
    shutil.rmtree(copy)
    assert_same_plan(pipeline(catalog), cli, EXAMPLE)
    select = "bronze_orders gold_order_trace+"
    assert_same_plan(pipeline(catalog, select=[select]), cli, EXAMPLE, "-s", select)


@pytest.mark.slow
def test_the_real_mesh_has_one_plan_however_it_was_synced(sqlite_catalog, cli):
    mesh = shared("rideflow-mesh")
    sqlite_catalog.sync(mesh, name="all")
    whole = pipeline(sqlite_catalog)
    assert_same_plan(whole, cli, mesh)
    sqlite_catalog.forget("all")
    for domain in mesh.glob("*/_domain.yaml"):
        sqlite_catalog.sync(domain.parent, name=domain.parent.name)
    assert pipeline(sqlite_catalog)["waves"] == whole["waves"]
    payments = pipeline(sqlite_catalog, source="payments")["waves"]
    assert payments == cli("plan", mesh / "payments", "--json").json["waves"]


def test_outdated_is_what_read_an_old_version_or_was_never_built(sqlite_catalog, tmp_path):
    tables = {"a": {}, "b": {"reads": ["a"]}, "c": {"reads": ["b"]}, "new": {}}
    mesh = write_system(tmp_path / "mesh", tables)
    sqlite_catalog.sync(mesh)
    sqlite_catalog.pipeline.run(mesh, exclude="new")
    assert pipeline(sqlite_catalog, outdated=True)["waves"] == [["dataset:d.new"]]
    (mesh / "d/s/t0.csv").write_text("id\n7\n")
    sqlite_catalog.pipeline.run(mesh, select="a new")
    assert pipeline(sqlite_catalog, outdated=True)["waves"] == [["dataset:d.b"], ["dataset:d.c"]]


def test_an_empty_catalog_has_an_empty_plan(sqlite_catalog):
    assert pipeline(sqlite_catalog)["waves"] == []


def test_mistakes_have_codes(sqlite_catalog, tmp_path):
    sqlite_catalog.sync(
        write_system(tmp_path / "m", {"a": {"after": ["b"]}, "b": {"reads": ["a"]}})
    )
    for variables, code in (
        ({}, "CYCLE"),
        ({"select": ["nothing"]}, "BAD_INPUT"),
        ({"source": str(EXAMPLE)}, "BAD_INPUT"),
    ):
        (error,) = execute(sqlite_catalog, QUERY, variables)["errors"]
        assert error["extensions"]["code"] == code
