"""`kill -9` during a migration, a rebuild for another linker, and a prune."""

import shutil

import pytest

from catalog.model import time
from catalog.model.claims import Unit
from catalog.service.backup.restore import restore
from catalog.service.backup.save import back_up
from catalog.store.collections import RUNS
from catalog.sync import link
from tests.faults.scene import faults, order_ids, state, write_orders
from tests.faults.test_kills import IN_NEO4J, kills
from tests.faults.victim import Victim
from tests.graphs import claims, depths, table_claim, tables
from tests.service.golden.samples import Sample
from tests.service.prune.test_same_answers import present
from tests.sources.openlineage.events import event, send
from tests.stores import wipe
from tests.sync.test_rebuild import as_if_another_linker_had_built

pytestmark = pytest.mark.slow


def writing(environment):
    """The functions within which a transaction has changed something, and is not yet committed."""
    return IN_NEO4J if "NEO4J_URI" in environment else ["catalog.store.sqlite_writes._execute"]


def test_a_killed_migration_loses_nothing(catalog, environment, request):
    server = request.getfixturevalue("neo4j") if "NEO4J_URI" in environment else None

    def start(watch):
        catalog.close() if server is None else wipe(server)
        shutil.rmtree(catalog.home, ignore_errors=True)
        Sample("neo4j" if server else "sqlite").put_into(catalog.home, server)
        return Victim("sources", watch=watch, environment=environment)

    def kept():
        return state(catalog), catalog.store.read(RUNS.scan)

    functions = ["catalog.sync.upgrade.upgrade", *writing(environment)]
    rehearsal = start(functions).ending()
    after = kept()
    assert after[0][1], "the sample has marks"

    for _ in kills(start, functions, rehearsal):
        assert kept() == after


def test_a_killed_rebuild_is_made_once_and_whole(catalog, environment, monkeypatch):
    def start(watch):
        catalog.sync_claims(claims(), force=True)
        with monkeypatch.context() as old_rules:
            old_rules.setattr(link._Linker, "_link_edge", lambda *_: None)
            catalog.sync_claims(tables(">".join(f"t{n}" for n in range(200))))
        revisions.append(catalog.revision)
        as_if_another_linker_had_built(catalog)
        return Victim("sources", watch=watch, environment=environment)

    catalog.sync_claims(claims(Unit([table_claim("marked")])), "other")
    revisions, mark = [], catalog.mark_stale("marked", "late feed")
    functions = ["catalog.sync.upgrade.plan_relinking", *writing(environment)]
    for _ in kills(start, functions, start(functions).ending()):
        assert len(depths(catalog.impact("t0"))) == 199
        assert (catalog.revision, catalog.marks()) == (revisions[-1] + 1, [mark])
    assert faults(catalog) == set()


def test_a_killed_prune_changes_no_answer_and_can_be_finished(
    catalog, environment, tmp_path, monkeypatch
):
    for number in range(3):
        catalog.warehouse.ingest(write_orders(tmp_path / "a.csv", number, 5), table="s_shop.orders")
        send(catalog, *(event("COMPLETE", f"{number} {n}", n, ["a"], ["b"]) for n in range(20)))
    catalog.mark_stale("orders", "late feed")
    saved, cut = tmp_path / "before.zip", time.now()
    back_up(catalog, saved)
    monkeypatch.setattr(time, "now", lambda: cut)

    def start(watch):
        restore(catalog, saved, force=True)
        arguments = ("prune", "--before", cut, "--yes")
        return Victim(*arguments, watch=watch, environment=environment)

    def answers():
        return present(catalog), catalog.warehouse.trace("orders"), order_ids(catalog)

    def history():
        log = catalog.history.log()
        return log.entries, log.gaps, catalog.history.revisions().items

    def stored():
        files = sorted(each.name for each in catalog.home.glob("staged/*") if each.is_file())
        return state(catalog), catalog.store.read(RUNS.scan), files

    today, before = answers(), history()
    functions = [
        "catalog.service.prune.steps._plan_batch",
        *(
            IN_NEO4J[:1]
            if "NEO4J_URI" in environment
            else ["ingest_jobs.ledger.Ledger.prune", "ingest_jobs.database.Database._compact"]
        ),
    ]
    rehearsal = start(functions).ending()
    after, left = history(), stored()
    assert (after != before, len(left[2])) == (True, 1)

    for _ in kills(start, functions, rehearsal):
        assert answers() == today
        assert history() in (before, after)
        catalog.prune(cut)
        assert stored() == left
    assert faults(catalog) == set()
