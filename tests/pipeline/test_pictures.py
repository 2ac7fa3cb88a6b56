"""Pictures, as Mermaid's own parser and Graphviz read them."""

import json
import shutil
import subprocess
from pathlib import Path
from random import Random
from string import punctuation

import pytest
from filelock import FileLock

from catalog.pipeline.pictures import Box, Picture
from tests.pipeline.meshes import (
    AWKWARD,
    EXAMPLE,
    EXAMPLE_EDGES,
    EXAMPLE_PARENTS,
    write_awkward,
    write_system,
)
from tests.services.host import CACHE
from tests.shared_data import missing

pytestmark = pytest.mark.slow

PACKAGES = ("mermaid@11.12.0", "jsdom@26.1.0")
PROBE = Path(__file__).parent / "probes" / "mermaid.mjs"


def output(command, text="", **options):
    done = subprocess.run(command, input=text, capture_output=True, encoding="utf-8", **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def mermaid():
    if not shutil.which("npm"):
        missing("Node.js and npm are not installed")
    folder = CACHE / "-".join(PACKAGES)
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not (folder / "package-lock.json").exists():
            quiet = ("--no-audit", "--no-fund", "--no-update-notifier", "--ignore-scripts")
            output(["npm", "install", "--prefix", folder, *quiet, *PACKAGES])

    def read(text):
        script = ["node", "--input-type=module", "--eval", PROBE.read_text(encoding="utf-8")]
        seen = json.loads(output(script, text, cwd=folder))
        assert seen["direction"] == "LR"
        sources = {label for label, shape in seen["nodes"] if shape == "subroutine"}
        edges = {(start, end): stroke == "normal" for start, end, stroke in seen["edges"]}
        return [label for label, _ in seen["nodes"]], sources, edges

    return read


@pytest.fixture(scope="module")
def dot():
    if not shutil.which("dot"):
        missing("Graphviz is not installed")

    def read(text):
        graph = json.loads(output(["dot", "-Tjson"], text))
        assert graph["rankdir"] == "LR"
        nodes = graph["objects"]
        labels = ["".join(op.get("text", "") for op in node["_ldraw_"]) for node in nodes]
        sources = {labels[node["_gvid"]] for node in nodes if node["shape"] == "component"}
        edges = {
            (labels[edge["tail"]], labels[edge["head"]]): "style" not in edge
            for edge in graph.get("edges", [])
        }
        return labels, sources, edges

    return read


@pytest.fixture(params=["mermaid", "dot"])
def language(request):
    return request.param


@pytest.fixture
def read(request, language):
    """Text → the labels, those drawn as sources, and each edge with whether it is solid."""
    return request.getfixturevalue(language)


@pytest.mark.long
def test_a_plan(cli, language, read):
    labels, sources, edges = read(cli("export", language, EXAMPLE).out)
    assert set(labels) - sources == set(EXAMPLE_PARENTS)
    assert {edge for edge in edges if edge[0] not in sources} == EXAMPLE_EDGES
    assert {"Web shop", "Roaster telemetry"} <= sources - {end for _, end in edges}
    assert [edge for edge, solid in edges.items() if not solid] == [
        ("care.gold_batch_complaints", "care.gold_callback_list")
    ]


def test_names_stay_text(cli, tmp_path, language, read):
    labels, sources, edges = read(cli("export", language, write_awkward(tmp_path)).out)
    assert set(AWKWARD) <= sources
    assert {(name, "d.end") for name in AWKWARD} <= edges.keys()
    assert {"d.a b", "d.a_b", "d.x+y,{{ 7 * 7 }}'\"$(id)"} <= set(labels)


def test_any_label_stays_text(language, read):
    random = Random(0)
    pieces = [*punctuation, "end", "style", "direction LR", "subgraph", "a", "1", " ", "é", "¶ß"]
    texts = [" ".join(f"{''.join(random.choices(pieces, k=6))}x".split()) for _ in range(300)]
    picture = Picture([Box(f"dataset:{n}", text) for n, text in enumerate(texts)], {})
    assert read(getattr(picture, language)())[0] == texts


def test_impact_has_every_edge_among_its_hits(cli, tmp_path, language, read):
    tables = {"a": {}, "b": {"reads": ["a"]}, "c": {"reads": ["a", "b"]}, "d": {"after": ["c"]}}
    tables["c"]["downstream"] = [{"type": "dashboard", "name": 'The "end" [EU]'}]
    cli("sync", write_system(tmp_path / "mesh", tables | {"z": {}}))
    drawn = cli("impact", "d.a", "--format", language)
    assert read(drawn.out)[2] == {
        ("d.a", "d.b"): True,
        ("d.a", "d.c"): True,
        ("d.b", "d.c"): True,
        ("d.c", "d.d"): False,
        ("d.c", 'The "end" [EU]'): True,
    }
    assert "declare no consumer" in drawn.err


def test_origins_of_a_column_and_a_filtered_answer(cli, language, read):
    cli("sync", EXAMPLE)
    question = ("origins", "silver_orders", "--column", "order_id")
    labels, _, edges = read(cli(*question, "--format", language).out)
    assert ("bronze_orders.order_id", "silver_orders.order_id") in edges
    assert len(labels) > cli(*question, "--json").json["total"]

    labels, sources, _ = read(
        cli("origins", "silver_batches", "--kind", "source", "--format", language).out
    )
    assert "Roaster telemetry" in sources
    assert set(labels) - sources == {"roastery.bronze_batches", "roastery.silver_batches"}


def test_a_picture_too_large_for_mermaid_says_so(cli, tmp_path):
    sources = [{"name": f"s{n}", "consumed_by": ["a"]} for n in range(500)]
    result = cli("export", "mermaid", write_system(tmp_path, {"a": {}}, external_sources=sources))
    assert result.out.count("-->") == 501
    assert "Mermaid draws up to 500 edges" in result.err


def test_one_answer_has_one_format(cli):
    assert "cannot go with" in cli("impact", "a", "--format", "dot", "--csv", "-").err
