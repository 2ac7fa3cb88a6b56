import networkx as nx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from catalog import Catalog
from tests.pipeline.meshes import (
    EXAMPLE,
    EXAMPLE_EDGES,
    EXAMPLE_PARENTS,
    edges_of,
    key,
    rideflow_reads,
    write_system,
)
from tests.shared_data import shared

CHAIN = {"a": {}, "b": {"reads": ["a"]}, "c": {"reads": ["b"]}, "d": {"reads": ["c"]}, "z": {}}


def tables(plan):
    return {key(each) for wave in plan["waves"] for each in wave}


def test_the_example_has_the_edges_that_its_files_declare(cli, tmp_path):
    plan = cli("plan", EXAMPLE, "--json").json
    assert tables(plan) == set(EXAMPLE_PARENTS)
    assert edges_of(plan) == EXAMPLE_EDGES
    assert [len(wave) for wave in plan["waves"]] == [4, 4, 5, 1, 1]
    assert [key(each) for each in plan["criticalPath"][-3:]] == [
        "roastery.gold_order_trace",
        "care.gold_batch_complaints",
        "care.gold_callback_list",
    ]
    assert not (tmp_path / "home").exists()


def test_each_edge_cites_the_lines_that_declare_it(cli):
    for edge in cli("plan", EXAMPLE, "--json").json["edges"]:
        parent = edge["from"].rpartition(".")[2].removeprefix("bronze_")
        assert edge["evidence"]
        for each in edge["evidence"]:
            assert parent in (EXAMPLE / each["file"]).read_text().splitlines()[each["line"] - 1]
    text = cli("plan", EXAMPLE).out
    assert "after care.gold_batch_complaints  depends_on\n" in text
    assert "needs Web shop (external)  external_sources.consumed_by\n" in text
    assert "15 contracts in 5 waves" in text


@pytest.mark.slow
def test_on_the_real_mesh_nothing_starts_before_what_it_reads(cli):
    mesh = shared("rideflow-mesh")
    expected = rideflow_reads(mesh)
    plan = cli("plan", mesh, "--json").json
    wave_of = {key(each): n for n, wave in enumerate(plan["waves"]) for each in wave}
    assert len(expected) == 61
    assert wave_of.keys() == expected.keys()

    reads = {(parent, table) for table, (parents, *_) in expected.items() for parent in parents}
    assert len(reads) > 40
    assert all(wave_of[parent] < wave_of[table] for parent, table in reads)
    assert {(key(e["from"]), key(e["to"])) for e in plan["edges"] if e["reads"]} == reads
    assert sum(edge["reads"] and not edge["inDependsOn"] for edge in plan["edges"]) == 19

    for table, (*_, depends_on) in expected.items():
        parents = [parent for parent, child in edges_of(plan) if child == table]
        names = {name for each in parents for name in (expected[each][1], each.split(".")[1])}
        assert set(depends_on) <= names


@pytest.mark.slow
@settings(max_examples=15)
@given(st.data())
def test_waves_and_selections_follow_any_graph(tmp_path_factory, data):
    names = [f"t{n}" for n in data.draw(st.permutations(range(7)))]
    graph, declared = nx.DiGraph(), {}
    for n, name in enumerate(names):
        parents = data.draw(st.lists(st.sampled_from(names[:n]), unique=True)) if n else []
        declared[name] = {"reads": parents[::2], "after": parents[1::2]}
        graph.add_node(name)
        graph.add_edges_from((parent, name) for parent in parents)
    chosen = data.draw(st.sets(st.sampled_from(names), min_size=1))
    root = write_system(tmp_path_factory.mktemp("mesh"), declared)
    with Catalog(root / "home") as catalog:
        plan = catalog.pipeline.plan(root, select=sorted(chosen))

    order = nx.transitive_closure(graph).subgraph(chosen)
    planned = nx.DiGraph((edge.parent[-2:], edge.child[-2:]) for edge in plan.edges)
    assert set(nx.transitive_closure(planned).edges) == set(order.edges)
    assert [{each[-2:] for each in wave} for wave in plan.waves] == [
        set(wave) for wave in nx.topological_generations(order)
    ]
    path = [each[-2:] for each in plan.critical_path]
    assert nx.is_path(order, path)
    assert len(path) == nx.dag_longest_path_length(order) + 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["-s", "b"], "b"),
        (["-s", "B+"], "bcd"),
        (["-s", "+d.c"], "abc"),
        (["-s", "1+c+1"], "bcd"),
        (["-s", "dataset:d.a+2"], "abc"),
        (["-s", "a z"], "az"),
        (["-s", "a", "-s", "y"], "ay"),
        (["-s", "domain:E"], "y"),
        (["-s", "layer:bronze"], "az"),
        (["-s", "layer:silver,+c"], "bc"),
        (["-s", "tag:daily"], "y"),
        (["-s", "system:s", "--exclude", "b+"], "az"),
        (["-s", "e.*"], "y"),
        (["-s", "Tills+"], "yz"),
    ],
)
def test_selection(cli, tmp_path, arguments, expected):
    write_system(tmp_path, CHAIN, external_sources=[{"name": "Tills", "consumed_by": ["z"]}])
    write_system(tmp_path, {"y": {"reads": ["d.z"], "tags": ["daily"]}}, "e", system="other")
    plan = cli("plan", tmp_path, *arguments, "--json").json
    assert {each[-1] for each in tables(plan)} == set(expected)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-s", "silver_order"], "matches no contract; did you mean silver_orders"),
        (["-s", "silver_orders nothing+"], "'nothing' matches no contract"),
        (["--exclude", "nothing"], "'nothing' matches no contract"),
        (["-s", "domain:sale"], "there are these: care, roastery, sales"),
        (["-s", "colour:red"], "of no known kind"),
        (["-s", "domain:care,domain:sales"], "no contract matches every part"),
        (["-s", "gold_roast_plan"], "dataset:roastery.gold_roast_plan (disabled)"),
        (["-s", "+"], "names nothing"),
        (["-s", ""], "names nothing"),
        (["-s", "layer:gold", "--exclude", "*"], "is also excluded"),
    ],
)
def test_a_selector_that_matches_nothing_is_an_error(cli, arguments, message):
    result = cli("plan", EXAMPLE, *arguments)
    assert result.code == 2
    assert message in result.err


def test_a_name_that_two_domains_use_must_be_qualified(cli, tmp_path):
    write_system(tmp_path, {"a": {}})
    write_system(tmp_path, {"a": {}}, "e")
    assert "dataset:d.a\n  dataset:e.a" in cli("plan", tmp_path, "-s", "a").err


def test_order_is_kept_across_what_is_not_selected(cli, tmp_path):
    plan = cli("plan", write_system(tmp_path, CHAIN), "-s", "a d", "--json").json
    assert plan["waves"] == [["dataset:d.a"], ["dataset:d.d"]]
    assert plan["edges"][0]["through"] == ["dataset:d.b", "dataset:d.c"]
    assert {"id": "dataset:d.c", "name": "c", "absence": "unselected"} in plan["inputs"]


def test_parents_that_will_not_run_are_named(cli, tmp_path):
    parents = {"off": {"enabled": False}, "draft": {"registered": False}}
    write_system(tmp_path, parents | {"x": {"reads": ["off", "draft"], "after": ["far.away"]}})
    plan = cli("plan", tmp_path, "--json").json
    assert plan["waves"] == [["dataset:d.x"]]
    assert {gap["code"]: gap["nodes"][0] for gap in plan["gaps"]} == {
        "PARENT_DISABLED": "dataset:d.off",
        "PARENT_UNREGISTERED": "dataset:d.draft",
        "PARENT_NO_CONTRACT": "dataset:far.away",
    }
    assert "warning: d.x reads d.off, which is disabled" in cli("plan", tmp_path).out


def test_an_ambiguous_parent_is_named_with_its_meanings(cli, tmp_path):
    for domain in "ef":
        write_system(tmp_path, {"a": {}}, domain)
    write_system(tmp_path, {"x": {"after": ["a"]}})
    assert "could be any of dataset:e.a, dataset:f.a" in cli("plan", tmp_path).out


def test_one_system_names_its_parents_in_other_domains(cli):
    plan = cli("plan", EXAMPLE / "care" / "helpdesk", "--json").json
    assert tables(plan) == {each for each in EXAMPLE_PARENTS if each.startswith("care.")}
    assert "dataset:roastery.gold_order_trace" in {gap["nodes"][0] for gap in plan["gaps"]}


@pytest.mark.slow
@pytest.mark.parametrize("command", [["plan"], ["run"], ["export", "airflow"]])
def test_a_cycle_is_named_in_full(cli, tmp_path, command):
    write_system(tmp_path, CHAIN | {"a": {"after": ["c"]}, "me": {"reads": ["me"]}})
    result = cli(*command, tmp_path, "--json")
    assert (result.code, result.json["error"]["code"]) == (2, "CYCLE")
    assert "dataset:d.a → dataset:d.b → dataset:d.c → dataset:d.a\n" in result.err
    assert "dataset:d.c → dataset:d.a: contracts[0].depends_on[0] (d/s/_system.yaml:" in result.err
    assert "dataset:d.me → dataset:d.me\n" in result.err
    assert not (tmp_path / "home").exists()


def test_a_cycle_does_not_stop_what_is_not_on_it(cli, tmp_path):
    write_system(tmp_path, CHAIN | {"a": {"after": ["c"]}})
    assert tables(cli("plan", tmp_path, "-s", "d z", "--json").json) == {"d.d", "d.z"}
    write_system(tmp_path, CHAIN | {"a": {"after": ["c"], "enabled": False}})
    assert cli("plan", tmp_path).code == 0


def test_two_enabled_contracts_cannot_write_one_table(cli, tmp_path):
    write_system(tmp_path, {"a": {}, "b": {"info": {"title": "B", "table_name": "a"}}})
    assert "d/s/t0.yaml and d/s/t1.yaml each write dataset:d.a" in cli("plan", tmp_path).err
