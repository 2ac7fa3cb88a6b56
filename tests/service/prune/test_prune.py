"""`lineage prune`, and the answers that reach past its cut."""

import os
from hashlib import sha256

import duckdb
import pytest

from catalog import Catalog
from catalog.api.execute import execute
from catalog.model import ids, time
from catalog.model.claims import NodeClaim, Unit
from catalog.model.errors import BadInput, UnknownRef
from catalog.model.records import Subscription
from catalog.questions.gaps import GapCode
from catalog.questions.history.revisions import BeforeHistory
from catalog.service.backup.restore import restore
from catalog.service.backup.save import back_up
from catalog.store.collections import ONLY, SUBSCRIPTION
from catalog.store.protocol import Write
from ingest_jobs import loading
from ingest_jobs.warehouse import Warehouse
from tests.graphs import claims, edge, gap_codes, table, table_claim, tables
from tests.service.test_remote import company, log_in, url  # noqa: F401
from tests.sources.openlineage.events import at, event, everything, node, run_id, runs, send
from tests.timelines import clock, moment, record, run  # noqa: F401

CUT = "2026-03-10"
SAID = "Revisions and runs before 2026-03-10 00:00 UTC have been pruned."


def march(catalog, clock):  # noqa: F811
    """Revisions on the 1st, 3rd, 5th, 7th and 20th, and a run of `b` on each of twelve days."""
    for day, text in {1: "a>b gone", 3: "a>b", 5: "a>b>c", 7: "a>b>c>d", 20: "a>b>c>d>e"}.items():
        clock(f"2026-03-{day:02}")
        catalog.sync_claims(tables(text))
        if day == 3:
            catalog.edit("a", description="Raw.", reason="it had none")
            catalog.mark_stale("b", "late feed")
    daily = [run("b", f"2026-03-{day:02} 06:00") for day in range(1, 13)]
    record(catalog, *daily)
    clock("2026-03-21")
    return daily


def days(catalog):
    return [int(each.finished_at[8:10]) for each in catalog.runs("b")[0]]


def test_what_reaches_past_the_cut_says_so(catalog, clock):  # noqa: F811
    march(catalog, clock)
    earlier = catalog.history.at("2026-03-04")
    assert catalog.history.log("gone").entries
    done = catalog.prune(CUT)

    assert (done.revisions, done.runs) == (5, 7)
    assert days(catalog) == [12, 11, 10, 9, 1]
    assert catalog.history.pruned_before == catalog.show("b").runs_pruned_before == moment(CUT)
    assert [each.number for each in catalog.history.revisions().items] == [6]
    for log in (catalog.history.log(), catalog.history.log("a", since="2026-03-02")):
        assert (log.gaps[0].code, log.gaps[0].message) == (GapCode.BEFORE_HISTORY, SAID)
        assert [e.action for e in log.entries if e.at < moment(CUT)][-1] == "corrected"
    assert "marked" in {each.action for each in catalog.history.log().entries}
    assert not catalog.history.log(since=CUT).gaps
    assert GapCode.BEFORE_HISTORY in gap_codes(catalog.monitoring.explain("b", since="30d"))
    assert GapCode.BEFORE_HISTORY not in gap_codes(catalog.monitoring.explain("b"))
    for when in ("2026-03-09", "r1", "r4", "r5"):
        with pytest.raises(BeforeHistory, match=SAID):
            catalog.history.at(when)
    with pytest.raises(BeforeHistory, match=SAID):
        earlier.impact("a")
    with pytest.raises(UnknownRef, match=SAID):
        catalog.history.log("gone")
    with pytest.raises(UnknownRef, match=SAID):
        catalog.rename("gone", "back", reason="it moved")
    assert [hit.node.name for hit in catalog.history.at(CUT).impact("a").hits] == ["b", "c", "d"]

    query = '{ prunedBefore runs(ref: "b") { prunedBefore } revisions { totalCount } }'
    assert execute(catalog, query)["data"] == {
        "prunedBefore": moment(CUT),
        "runs": {"prunedBefore": moment(CUT)},
        "revisions": {"totalCount": 1},
    }


def test_a_service_level_set_after_a_cut_counts_the_runs_since(cli, sqlite_catalog, clock):  # noqa: F811
    def promise(*names):
        slo = {"availability": {"min_ratio": 0.9}, "row_count": {"anomaly": {"min_ratio": 0.5}}}
        sqlite_catalog.sync_claims(claims(Unit([table_claim(n, slo=slo) for n in names])), "slos")

    def said(name):
        return [each.message for each in sqlite_catalog.slos(name).tables[0].checks]

    march(sqlite_catalog, clock)
    for name in "cd":
        daily = ((f"2026-03-{day:02} 06:00", day in (2, 3, 11)) for day in range(1, 13))
        record(sqlite_catalog, *(run(name, *each, rows_written=5) for each in daily))
    promise("c")
    whole = said("c")
    assert whole[1].startswith("9 of 12 recent runs succeeded")
    for _ in range(2):  # The second prune spares `d` too, which brings nothing back.
        sqlite_catalog.prune(CUT)
        promise("c", "d")
        cut = "; runs before 2026-03-10 00:00 UTC were pruned, and do not count"
        assert said("c") == whole
        assert said("d") == [
            f"anomalies need 5 earlier runs, not 1{cut}",
            f"2 of 3 recent runs succeeded (66.67%); the least allowed is 90%{cut}",
        ]
    met = table_claim("d", slo={"availability": {"min_ratio": 0.5}})
    sqlite_catalog.sync_claims(claims(Unit([met])), "slos", force=True)
    assert f"the least allowed is 50%{cut}" in cli("slos").out


def test_a_rename_says_that_owners_from_before_the_cut_are_lost(sqlite_catalog, clock):  # noqa: F811
    march(sqlite_catalog, clock)
    missing = NodeClaim(table("old"), placeholder=True)
    sqlite_catalog.sync_claims(
        claims(Unit([missing], [edge(missing.id, "FEEDS", table("a"))])), "x"
    )
    sqlite_catalog.prune(CUT)
    assert SAID in sqlite_catalog.rename("old", "new", reason="it moved").notes[-1]


def test_the_command_removes_nothing_until_it_is_told_to(sqlite_catalog, clock, cli):  # noqa: F811
    march(sqlite_catalog, clock)
    asked = cli("prune", "--before", CUT)
    assert (asked.code, "5 revisions" in asked.out, "add --yes" in asked.err) == (2, True, True)
    assert cli("prune", "--before", CUT, "--dry-run", "--yes", "--json").json["runs"] == 7
    assert cli("prune", "--before", "tomorrow", "--yes").code == 2
    assert cli("prune", "--before", "2026-02-01", "--yes").code == 0
    assert (len(days(sqlite_catalog)), sqlite_catalog.history.pruned_before) == (12, None)

    assert cli("prune", "--before", CUT, "--yes", "--json").json["runs"] == 7
    assert SAID in cli("log").out
    assert "have been pruned" in cli("show", "b").out
    again = cli("prune", "--before", "2026-03-02", "--yes", "--json").json
    assert (again["runs"], again["revisions"]) == (0, 0)
    assert sqlite_catalog.history.pruned_before == moment(CUT)
    with pytest.raises(BadInput, match="has not come yet"):
        sqlite_catalog.prune("2026-04-01")


def test_no_token_may_prune(company, log_in, cli):  # noqa: F811
    company.sync_claims(tables("a>b"))
    log_in("root", "admin")
    refused = cli("prune", "--before", "now", "--yes")
    assert (refused.code, "without LINEAGE_URL" in refused.err) == (2, True)
    assert company.history.pruned_before is None


def test_a_backup_carries_the_cut(sqlite_catalog, clock, tmp_path):  # noqa: F811
    march(sqlite_catalog, clock)
    sqlite_catalog.prune(CUT)
    back_up(sqlite_catalog, tmp_path / "saved.zip")
    with Catalog(tmp_path / "restored") as restored:
        restore(restored, tmp_path / "saved.zip")
        assert restored.history.log().gaps[0].message == SAID


def test_what_a_queued_notification_names_stays(sqlite_catalog, clock):  # noqa: F811
    clock("2026-03-05")
    write = Write()
    SUBSCRIPTION.put(write, ONLY, Subscription(time.now()))
    sqlite_catalog.store.write(lambda _: (write, None))
    march(sqlite_catalog, clock)
    done = sqlite_catalog.prune(CUT)
    assert (done.before, done.revisions) == (moment("2026-03-03"), 1)
    assert "lineage notify" in done.notes[0]


def test_runs_that_are_reported_again_do_not_come_back(sqlite_catalog, clock):  # noqa: F811
    daily = march(sqlite_catalog, clock)
    sqlite_catalog.prune(CUT)
    news = run("c", "2026-03-02")
    report = sqlite_catalog.sync_claims(claims(kind="openlineage", runs=[*daily, news]), "runs")
    assert report.notes[0].startswith("7 run(s) were left out")
    assert (days(sqlite_catalog), sqlite_catalog.runs("c")[0]) == ([12, 11, 10, 9, 1], [news])


def test_late_events_are_not_misjudged(catalog, clock):  # noqa: F811
    clock("2026-04-01")
    sent = [event("COMPLETE", f"run {n}", n, ["a"], ["b"]) for n in range(10)]
    failure = event("FAIL", "run 4", 4, ["a"], ["b"])
    send(catalog, *sent, failure)
    catalog.prune(at(30))
    before = everything(catalog)
    assert [each.finished_at for each in runs(catalog, node("b"))] == [at(9), at(0)]

    [report] = send(catalog, *sent)
    assert report.notes[0].startswith("8 event(s) were left out")
    assert everything(catalog) == before

    send(catalog, event("FAIL", "run 9", 10, ["a"], ["b"]))
    assert catalog.node(node("b")).props["version"]["run"] == ids.run(run_id("run 8"))
    send(catalog, event("COMPLETE", "never sent", 2, ["a"], ["c"]))
    assert len(runs(catalog, node("c"))) == 1


def load(catalog, folder, name, text):
    (folder / name).write_text(text)
    catalog.warehouse.ingest(folder / name, table="s_shop.orders")
    return sha256(text.encode()).hexdigest()


def staged(catalog):
    return {each.name for each in (catalog.home / "staged").iterdir() if each.is_file()}


@pytest.mark.slow
def test_files_stay_while_a_row_a_mark_or_an_analysis_points_to_them(sqlite_catalog, tmp_path):
    catalog = sqlite_catalog
    analyzed = load(catalog, tmp_path, "a.csv", "id\n1\n")
    analysis = NodeClaim("analysis:first", "First", {"created_at": time.now()})
    reading = edge(catalog.node("orders").id, "ANALYZED_IN", analysis.id)
    catalog.sync_claims(claims(Unit([analysis], [reading])))
    with_rows = load(catalog, tmp_path, "b.csv", "id\n2\n")
    marked = load(catalog, tmp_path, "a.csv", "id\n3\n")
    catalog.mark_stale(ids.file(marked), "truncated")
    *unused, latest = (load(catalog, tmp_path, "a.csv", f"id\n{n}\n") for n in (4, 5, 6))
    traced, origins = catalog.warehouse.trace("orders"), catalog.origins(analysis.id).hits

    preview = catalog.prune("now", dry_run=True)
    assert (preview.files, preview.file_bytes) == (sorted(f"staged/{e}" for e in unused), 10)
    assert len(staged(catalog)) == 6
    assert catalog.prune("now").ledger_entries == 2
    assert staged(catalog) == {analyzed, with_rows, marked, latest}
    assert (catalog.warehouse.trace("orders"), catalog.origins(analysis.id).hits) == (
        traced,
        origins,
    )

    left = catalog.runs("orders")
    catalog.forget("ledger")
    catalog.sync_ledger()
    assert (catalog.runs("orders"), len(left[0])) == (left, 4)

    with Warehouse(catalog.home).write() as db:
        db.execute("UPDATE s_shop.orders SET _lakelogic_run_id = 'of long ago' WHERE id = 2")
    assert "have been pruned" in catalog.warehouse.trace("orders").notes[0]


@pytest.mark.slow
def test_a_file_stays_for_rows_downstream_when_its_own_were_loaded_again(sqlite_catalog, tmp_path):
    warehouse = sqlite_catalog.warehouse
    first = load(sqlite_catalog, tmp_path, "a.csv", "id\n1\n2\n")
    second = load(sqlite_catalog, tmp_path, "b.csv", "id\n3\n")
    copy = duckdb.sql("FROM range(1, 4) AS copied(id)")
    loading.load(Warehouse(sqlite_catalog.home), copy, "s_shop.copy", upstream="s_shop.orders")
    load(sqlite_catalog, tmp_path, "a.csv", "id\n2\n1\n")
    sqlite_catalog.prune("now")
    assert {each.sha256 for each in warehouse.trace("s_shop.copy").origins} == {first, second}
    assert first in staged(sqlite_catalog)


@pytest.mark.slow
def test_the_disk_space_comes_back(sqlite_catalog, clock):  # noqa: F811
    def size():
        return sum(each.stat().st_size for each in sqlite_catalog.home.iterdir())

    record(sqlite_catalog, *(run("b", CUT, error=os.urandom(500).hex()) for _ in range(2_000)))
    assert size() > 2_000_000
    sqlite_catalog.prune("now")
    assert size() < 300_000
