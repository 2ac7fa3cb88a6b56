"""Seeded histories, pruned at random moments. LINEAGE_TEST_FUZZ multiplies their number."""

import os
from datetime import timedelta
from random import Random

import pytest
from msgspec.structs import replace

from catalog import Catalog
from catalog.model import time
from catalog.model.claims import NodeClaim, Unit
from catalog.model.errors import LineageError
from catalog.model.kinds import NodeKind
from catalog.questions import runs
from catalog.questions.freshness import outdated, slo_checks
from catalog.questions.gaps import GapCode
from catalog.service.prune import runs as prune_runs
from catalog.service.prune import steps
from catalog.store.collections import RERUNS
from tests.faults.scene import faults
from tests.graphs import claims, edge, whole_graph
from tests.ingest_jobs.contracts.workbench import Workbench
from tests.sources.openlineage.events import dataset, event, node, send

pytestmark = pytest.mark.slow

SCALE = int(float(os.environ.get("LINEAGE_TEST_FUZZ", "1")))
JOBS = {"one": ("raw", "a"), "two": ("raw", "a"), "three": ("a", "b"), "four": ("b", "c")}
PROMISES = [
    {},
    {"freshness": {"max_delay_minutes": 3000}},
    {"availability": {"min_ratio": 0.8}},
    {"row_count": {"anomaly": {"min_runs_before_enforcement": 2}}},
]


def present(catalog):
    """What is answered of today. `explain` looks back no further than the cut."""
    tables = [each.id for each in catalog.nodes(NodeKind.DATASET)]
    explained = [catalog.monitoring.explain(each, since="now") for each in tables]
    assert not any(gap.code is GapCode.BEFORE_HISTORY for e in explained for gap in e.gaps)
    shown = [catalog.show(each) for each in tables]
    return {
        "graph": whole_graph(catalog),
        "outdated": catalog.outdated(),
        "slos": catalog.slos(),
        "explain": explained,
        "latest runs": [each.recent_runs[:1] for each in shown],
        "origins": [catalog.origins(each).hits for each in tables],
        "unused": catalog.unused().tables,
        "marks": catalog.marks(),
    }


def jobs_story(random):
    """Days on which jobs succeed, fail or write nothing."""
    slos = [random.choice(PROMISES) for _ in "abc"]
    for day in range(45):
        name = str(day)
        at = time.stamp(time.parse("2026-01-01") + timedelta(days=2 * day))
        if day % 15 == 0:
            nodes = [NodeClaim(node(t), t, {"slo": e}) for t, e in zip("abc", slos, strict=True)]
            nodes.append(NodeClaim(node("unrun"), "unrun", {"description": name}))
            yield at, claims(Unit(nodes, [edge(node("b"), "FEEDS", node("unrun"))]))
        job = random.choice(list(JOBS))
        read, written = JOBS[job]
        ending = random.choice(["COMPLETE", "COMPLETE", "FAIL"])
        outputs = [dataset(written, rows=random.choice([0, 5, 5, 50]))]
        outputs = [] if ending == "FAIL" and random.random() < 0.5 else outputs
        sent = (event(kind, name, 0, [read], outputs, job) for kind in ("START", ending))
        yield at, [each | {"eventTime": at} for each in sent]


def compare_with_a_twin(catalog, tmp_path, monkeypatch, seed):
    """The twin is never pruned. A small window and small batches bring their edges within reach."""
    for module in (runs, outdated, slo_checks, prune_runs):
        monkeypatch.setattr(module, "RECENT", 6, raising=False)
    monkeypatch.setattr(steps, "RECORDS_PER_COMMIT", 7)
    random, moments, removed = Random(seed), [], 0
    with Catalog(tmp_path / "twin") as twin:
        for number, (at, step) in enumerate(jobs_story(random), 1):
            monkeypatch.setattr(time, "now", lambda at=at: at)
            moments.append(at)
            for each in (catalog, twin):
                send(each, *step) if isinstance(step, list) else each.sync_claims(step)
            if number % 16 == 0:
                assert present(catalog) == present(twin)
                cut = random.choice(moments[-8:])
                preview = catalog.prune(cut, dry_run=True)
                assert catalog.prune(cut) == replace(preview, dry_run=False)
                assert present(catalog) == present(twin)
                then, twin_then = (each.history.at(cut) for each in (catalog, twin))
                assert (then.slos(), then.outdated()) == (twin_then.slos(), twin_then.outdated())
                assert catalog.history.log(since=cut) == twin.history.log(since=cut)
                assert all(e.split("\t")[1] >= cut for e in catalog.store.read(RERUNS.scan))
                removed += preview.runs
    assert removed
    assert not faults(catalog) - {"sources"}


@pytest.mark.parametrize("seed", range(2 * SCALE))
def test_jobs_are_judged_as_if_nothing_was_pruned(sqlite_catalog, tmp_path, monkeypatch, seed):
    compare_with_a_twin(sqlite_catalog, tmp_path, monkeypatch, seed)


def test_and_so_on_neo4j(neo4j_catalog, tmp_path, monkeypatch):
    compare_with_a_twin(neo4j_catalog, tmp_path, monkeypatch, 100)


class Shop:
    """Files are loaded into `raw`, from which contracts make `copy`, and from that `log`."""

    TABLES = ("s_shop.raw", "shop.copy", "shop.log")

    def __init__(self, folder):
        self.bench = Workbench(folder)
        self.catalog = Catalog(folder / "home")
        self.load("a", "update", 0)
        self.edit(0)
        self.run()

    def load(self, name, mode, number):
        file = self.bench.file(f"{name}.csv", f"id,amount\n{number},{number % 3}\n")
        self.catalog.warehouse.ingest(file, table="s_shop.raw", mode=mode)

    def edit(self, least):
        stamped = "lineage: {enabled: true}\nsource: {type: table, path: 'table:%s'}\n"
        rule = f"quality: {{row_rules: [{{name: enough, sql: amount >= {least}}}]}}"
        self.bench.contract(stamped % "s_shop.raw" + rule, "copy", "id:int amount:int")
        appends = "materialization: {strategy: append}"
        self.bench.contract(stamped % "shop.copy" + appends, "log", "id:int amount:int")
        self.catalog.sync(self.bench.folder, name="shop")

    def run(self, *select):
        report = self.catalog.pipeline.run(self.bench.folder, select=select)
        return report.ok, [self.bench.values("id, amount", each) for each in ("copy", "log")]

    def answers(self):
        def traced(table):
            try:
                return self.catalog.warehouse.trace(table)
            except LineageError as error:
                return str(error)

        return present(self.catalog) | {each: traced(each) for each in self.TABLES}


@pytest.mark.parametrize("seed", range(SCALE))
def test_rows_are_traced_and_built_as_if_nothing_was_pruned(tmp_path, monkeypatch, seed):
    random, shop, twin = Random(seed), Shop(tmp_path / "shop"), Shop(tmp_path / "twin")
    with shop.catalog as catalog, twin.catalog:
        for number in range(1, 11):
            mode = random.choice(["update", "update", "append", "replace"])
            action, *arguments = random.choice(
                [
                    *[("load", random.choice("ab"), mode, number)] * 3,
                    ("run",),
                    ("run", "copy"),
                    ("edit", number % 2),
                ]
            )
            assert getattr(shop, action)(*arguments) == getattr(twin, action)(*arguments)
            if number % 5 == 0:
                with monkeypatch.context() as patch:
                    patch.setattr(time, "now", lambda now=time.now(): now)  # noqa: B008
                    before = shop.answers()
                    catalog.prune("now")
                    assert shop.answers() == before
        assert shop.run() == twin.run()
        assert {each.status for each in catalog.warehouse.verify()} == {"intact"}
        assert not faults(catalog)
