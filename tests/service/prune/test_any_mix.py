"""Seeded mixes of every kind of write, beside a twin that is neither pruned nor restored."""

from datetime import timedelta
from random import Random

import pytest

from catalog import Catalog
from catalog.model import time
from catalog.model.claims import NodeClaim, Unit
from catalog.model.errors import LineageError
from catalog.model.kinds import NodeKind
from catalog.questions.freshness.outdated import outdated_by
from catalog.service.backup.restore import restore
from catalog.service.backup.save import back_up
from catalog.sync.rebuild import differences
from tests.graphs import claims, edge, whole_graph
from tests.service.prune.test_same_answers import SCALE
from tests.sources.openlineage.events import DATABASE, dataset, event, node, send

NAMES = "abcde"
PROPS = [{}, {"domain": "x"}, {"domain": "y", "pii": True}, {"slo": {"row_count": {"min_rows": 1}}}]


def a_write(random, at):
    first, second = random.sample(NAMES, 2)
    one, other, source = node(first), node(second), random.choice(["left", "right"])
    nodes = [NodeClaim(node(each), each, random.choice(PROPS)) for each in random.sample(NAMES, 3)]
    unit = Unit(nodes, [edge(nodes[0].id, "FEEDS", nodes[1].id)])
    job = random.choice(["ab", "ab", "bc", first + second])
    symlinks = {"identifiers": [{"namespace": DATABASE, "name": second, "type": "TABLE"}]}
    output = dataset(job[1], rows=5, **({"symlinks": symlinks} if random.random() < 0.1 else {}))
    ending = random.choice(["COMPLETE", "COMPLETE", "FAIL"])
    sent = event(ending, at, 0, [job[0]], [output], job) | {"eventTime": at}
    return random.choice(
        [
            *[lambda it: send(it, sent)] * 8,
            *[lambda it: it.sync_claims(claims(unit), source, force=True)] * 3,
            lambda it: it.forget(source),
            lambda it: it.edit(one, owners=["team"], reason="ours"),
            lambda it: it.link(one, other, reason="seen"),
            lambda it: it.unlink(one, other, reason="wrong"),
            lambda it: it.rename(one, other, reason="moved"),
            lambda it: [it.undo(each.id) for each in latest_correction(it)],
        ]
    )


def latest_correction(catalog):
    return sorted(catalog.corrections(), key=lambda each: each.at)[-1:]


def outcome(write, catalog):
    try:
        write(catalog)
    except LineageError as error:
        return "pruned" if "pruned" in str(error) else error.code


def answers(catalog):
    links, outdated = set(whole_graph(catalog)[1]), catalog.outdated()
    return links, outdated, [(it.table.id, it.checks) for it in catalog.slos().tables]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2 * SCALE))
def test_the_summary_and_the_answers_survive(sqlite_catalog, tmp_path, monkeypatch, seed):
    random, catalog = Random(seed), sqlite_catalog
    with Catalog(tmp_path / "twin") as twin:
        for day in range(1, 41):
            at = time.stamp(time.parse("2026-01-01") + timedelta(days=day))
            monkeypatch.setattr(time, "now", lambda at=at: at)
            write = a_write(random, at)
            if (said := outcome(write, catalog)) != "pruned":  # such as a table that left long ago
                assert said == outcome(write, twin)
            if day % 10 == 0:
                cut = catalog.prune(f"{random.randint(1, 5)}d").before
                assert answers(catalog) == answers(twin)
                assert catalog.history.at(cut).outdated() == twin.history.at(cut).outdated()
                tables = [each.id for each in catalog.nodes(NodeKind.DATASET)]
                one_by_one = catalog.read(lambda view, ids=tables: outdated_by(view, ids))
                assert catalog.outdated() == {k: v for k, v in one_by_one.items() if v}
                for each in tables:
                    assert catalog.history.log(each).gaps
                    assert catalog.monitoring.explain(each, since="90d").gaps
                assert catalog.store.read(differences) == []
            if day == 25:
                back_up(catalog, tmp_path / "saved.zip")
                restore(catalog, tmp_path / "saved.zip", force=True)
