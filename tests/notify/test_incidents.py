"""Which messages each kind of event makes, as a webhook receiver sees them."""

import shutil
from uuid import uuid4

import pytest

from catalog import Catalog
from catalog.model import time
from catalog.model.claims import Evidence, NodeClaim, Rename, Unit
from catalog.model.errors import BadInput
from catalog.model.runs import Outcome
from catalog.operations.syncs import NoteFailure
from catalog.service.backup.restore import restore
from catalog.service.backup.save import back_up
from catalog.service.doctor.checks import examine
from catalog.service.notifying import sender_of
from tests.graphs import claims, edge, table, table_claim
from tests.notify.receivers import configure
from tests.notify.shop import ADA, BOB, CY, everybody, later, owned, run, shop, told
from tests.olc.columns.meshes import contract, write_mesh
from tests.servers import client_of
from tests.shared_data import ROOT
from tests.sources.dbt.projects import data_test, manifest, model
from tests.sources.dbt.test_target import ran

FRESH = {"freshness": {"max_delay_minutes": 60}}


@pytest.fixture
def catalog(sqlite_catalog, hooks):
    configure(sqlite_catalog, hooks.route)
    return sqlite_catalog


@pytest.fixture
def sent(catalog, hooks):
    def send():
        assert not catalog.notify().failed
        return hooks.take()

    return send


def test_a_mark_says_since_when_and_is_followed_by_its_all_clear(catalog, sent):
    catalog.sync_claims(shop(), "shop")
    mark = catalog.mark_stale("orders", "late feed", by="ada", since="2026-03-31T14:00+02:00")
    assert catalog.mark_stale("orders", "late feed", by="ada", since="2026-04-01") == mark
    catalog.mark_stale("revenue", "wrong rate", by="bob")
    first = sent()[:3]
    assert told(first) == everybody("stale")
    assert first[2]["causes"] == [
        {
            "node": table("orders"),
            "name": "orders",
            "text": "marked stale by ada: late feed",
            "since": "2026-03-31T12:00:00.000000Z",
        }
    ]
    assert (first[2]["totalAffectedCount"], first[2]["unownedCount"]) == (3, 1)
    assert first[2]["link"] == "http://127.0.0.1:8000/#/impact?ref=dataset%3Ad.orders"
    assert first[2]["gaps"] == [gap.message for gap in catalog.impact("orders").gaps] != []

    catalog.resolve("orders", by="ada")
    cleared = sent()
    assert told(cleared) == everybody("stale.cleared")
    assert "other marks still flag 2 of the 4 nodes" in cleared[0]["causes"][0]["text"]
    assert sent() == []


def test_data_cannot_have_gone_bad_in_the_future(catalog):
    catalog.sync_claims(shop(), "shop")
    with pytest.raises(BadInput, match="has not come yet"):
        catalog.mark_stale("orders", "late", since="2999-01-01")


def troubled(*more):
    tests = [{"name": "unique_id", "status": "failed"}]
    runs = [run("ok", hours_ago=9), run("bad", outcome=Outcome.FAILED, hours_ago=1)]
    return shop(*more, runs=runs, tests=tests, slo=FRESH, pii=True, deprecation_date="2030-01-01")


def test_a_first_sync_a_rebuild_and_a_restore_send_nothing(catalog, sent, tmp_path):
    catalog.notify()
    same = troubled()
    catalog.sync_claims(same, "shop")
    assert catalog.monitoring.slos().breached
    assert catalog.monitoring.pii().report.exposures
    assert sent() == []
    catalog.sync_claims(same, "shop")
    assert sent() == []

    catalog.mark_stale("orders", "late")
    back_up(catalog, tmp_path / "saved.zip")
    examine(catalog, rebuild=True)
    assert told(sent()) == everybody("stale")
    restore(catalog, tmp_path / "saved.zip", force=True)
    assert sent() == []


def test_turning_it_on_does_not_send_the_past(catalog, hooks, sent):
    configure(catalog)
    catalog.sync_claims(shop(slo=FRESH), "shop")
    catalog.sync_claims(troubled(), "shop")
    catalog.mark_stale("orders", "late")
    assert sent() == []
    assert catalog.notifications().queued_events == 0
    configure(catalog, hooks.route)
    assert sent() == []


def test_a_writer_with_no_configuration_queues_until_nobody_has_sent_for_a_week(
    catalog, sent, monkeypatch
):
    catalog.sync_claims(shop(), "shop")
    with Catalog(catalog.home) as job:
        job.mark_stale("orders", "late")
        later(monkeypatch, days=8)
        job.resolve("orders")
        assert job.notifications().queued_events == 1
        assert any("queueing stopped" in each.message for each in examine(job))
    assert "queueing stopped" in catalog.notify().undelivered[0].reason
    assert told(it for it in sent() if it["type"] != "source") == everybody("stale")
    assert any("queueing stopped" in it.reason for it in catalog.notifications().undelivered)


def test_a_node_has_nobody_to_tell_until_it_gets_an_owner(catalog, sent):
    catalog.sync_claims(shop(), "shop")
    catalog.mark_stale("orders", "late")
    sent()
    assert [each.node_ids for each in catalog.notifications().undelivered] == [(table("loose"),)]
    catalog.edit("loose", owners=["bob@example.com"], reason="his")
    assert catalog.notifications().undelivered == []


def test_a_new_source_is_silent_but_for_the_pii_that_it_exposes(catalog, sent):
    def reader(name):
        sheet = owned(NodeClaim(f"consumer:tool/{name}", name), BOB)
        sheet.edges.append(edge(table("orders"), "SERVES", f"consumer:tool/{name}"))
        return claims(sheet, owned(table_claim(f"of_{name}", deprecation_date="2030-01-01"), CY))

    catalog.sync_claims(shop(pii=True), "shop")
    catalog.sync_claims(reader("early"), "part of the set-up")
    assert sent() == []
    catalog.sync_claims(reader("late"), "new")
    assert told(sent()) == [("pii", ADA), ("pii", BOB, "late")]


def test_a_rename_and_its_undoing_repeat_no_news(catalog, sent):
    catalog.sync_claims(troubled(), "shop")
    made = catalog.rename("orders", "sales", reason="clearer")
    assert sent() == []
    catalog.mark_stale("sales", "late")
    catalog.undo(made.correction.id)
    assert told(sent()) == everybody("stale")


@pytest.mark.parametrize(
    ("fields", "path", "said"),
    [
        ("email+pii", "s3://lake/a", "masking was hash, is none"),
        ("email+pii+hash", "s3://lake/new", "was stored at s3://lake/a, is at s3://lake/new"),
        ("email+pii+redact", "s3://lake/a", None),
    ],
)
def test_a_looser_mask_or_another_address_is_breaking(catalog, sent, tmp_path, fields, path, said):
    for columns, place in ("email+pii+hash", "s3://lake/a"), (fields, path):
        more = f"materialization: {{target_path: '{place}'}}"
        mesh = write_mesh(tmp_path / "m", a=contract(columns, more=more), b=contract("email", "a"))
        catalog.sync(mesh)
    texts = [it["text"] for each in sent() if each["type"] == "breaking" for it in each["causes"]]
    assert texts == ([f"{said} (by a sync of mesh)"] if said else [])


@pytest.mark.parametrize(
    ("slo", "said"),
    [
        ("{row_count: {min_rows: 5}}", "row_count.min_rows was 10, is 5"),
        ("{}", "row_count.min_rows was 10, is not set"),
        ("{row_count: {min_rows: 20}}", None),
    ],
)
def test_a_looser_service_level_is_breaking(catalog, sent, tmp_path, slo, said):
    for each in "{row_count: {min_rows: 10}}", slo:
        first = contract("email", more=f"service_levels: {each}")
        catalog.sync(write_mesh(tmp_path / "m", a=first, b=contract("email", "a")))
    texts = [it["text"] for each in sent() if each["type"] == "breaking" for it in each["causes"]]
    assert texts == ([f"{said} (by a sync of mesh)"] if said else [])


@pytest.mark.slow
def test_a_thousand_failures_or_broken_tables_are_one_message_for_each_owner(catalog, sent):
    names = [f"t{number}" for number in range(1000)]

    def many(**props):
        feeds = [edge(table(name), "FEEDS", table("revenue")) for name in names]
        return [*(owned(table_claim(name, **props), ADA) for name in names), Unit([], feeds)]

    catalog.sync_claims(shop(*many()), "shop")
    failures = [run("r1", name, Outcome.FAILED, error="no space") for name in names]
    tests = [{"name": "not_null", "status": "failed", "failures": 3}]
    catalog.sync_claims(shop(*many(tests=tests), runs=failures), "shop")
    messages = sent()
    assert told(messages) == everybody("failed")
    assert {(each["causeCount"], len(each["causes"])) for each in messages} == {(2000, 100)}

    catalog.sync_claims(shop(), "shop", force=True)
    messages = sent()
    assert told(messages) == everybody("breaking")
    assert {each["causeCount"] for each in messages} == {1000, 1001}  # and the inputs of revenue


def test_a_flood_of_marks_is_one_message_for_each_owner(catalog, sent):
    catalog.sync_claims(shop(), "shop")
    for number in range(11):
        catalog.mark_stale("orders", f"reason {number}")
    assert [each["causeCount"] for each in sent()] == [11] * 3


@pytest.mark.slow
def test_a_contract_that_loses_a_column_breaks_and_a_new_description_does_not(
    catalog, sent, tmp_path
):
    mesh = shutil.copytree(ROOT / "contracts", tmp_path / "mesh")
    catalog.sync(mesh)
    [file] = mesh.rglob("silver_orders*.yaml")
    file.write_text(file.read_text().replace("description: ", "description: Well, ", 1))
    assert catalog.sync(mesh)[0].changed
    assert sent() == []

    readers = catalog.impact("silver_orders", column="order_id")
    file.write_text(file.read_text().replace("name: order_id", "name: order_key", 1))
    catalog.sync(mesh)
    messages = [each for each in sent() if each["type"] == "breaking"]
    listed = {node["id"] for each in messages for node in each["affected"]}
    assert listed >= {hit.id for hit in readers.hits if hit.owners} != set()
    assert len({each["owners"][0] for each in messages}) == len(messages)
    assert messages[0]["title"].startswith("Breaking change: order_id in silver_orders")


def test_a_deprecation_and_new_pii_are_told_once(catalog, sent):
    catalog.sync_claims(shop(), "shop")
    catalog.sync_claims(shop(deprecation_date="2030-01-01"), "shop")
    catalog.sync_claims(shop(deprecation_date="2030-01-01", pii=True), "shop")
    catalog.sync_claims(shop(deprecation_date="2030-01-01", pii=True, title="All"), "shop")
    assert told(sent()) == [*everybody("deprecated"), ("pii", ADA), ("pii", CY, "Board")]

    sheet = owned(NodeClaim("consumer:tool/sheet", "Sheet"), BOB)
    sheet.edges.append(edge(table("orders"), "SERVES", "consumer:tool/sheet"))
    catalog.sync_claims(shop(sheet, pii=True), "shop")
    assert told(sent()) == [("pii", ADA), ("pii", BOB, "Sheet")]


def test_a_stewards_deprecation_is_told(catalog, sent):
    catalog.sync_claims(shop(), "shop")
    catalog.deprecate("orders", on="2030-01-01", use="loose", reason="in cents")
    assert told(sent()) == everybody("deprecated")


def test_a_correction_can_expose_pii_and_breaks_nothing(catalog, sent):
    catalog.sync_claims(shop(), "shop")
    catalog.undo(catalog.link("loose", "revenue", reason="seen").correction.id)
    assert sent() == []
    catalog.edit("orders", pii=True, reason="has names")
    assert told(sent()) == [("pii", ADA), ("pii", CY, "Board")]


def test_a_dbt_build_that_fails_is_one_incident_however_often_it_is_synced(catalog, sent, tmp_path):
    models = model("a", "select 1 as id"), model("b", "select id from {{ ref('a') }}")
    target = manifest(tmp_path / "target", *models, data_test("unique_a_id", "a")).parent
    catalog.sync(dbt=target)
    ran(target, "build", unique_a_id="fail", b="error")
    catalog.sync(dbt=target)
    [message] = sent()
    assert sorted(cause["text"] for cause in message["causes"]) == [
        "a run failed at 2026-05-01 12:05 UTC: no login with password=***",
        "the test unique_a_id failed",
    ]
    catalog.sync(dbt=target)
    assert sent() == []


def test_a_breach_is_told_once_for_each_change_of_state(catalog, sent, monkeypatch):
    catalog.sync_claims(shop(slo=FRESH, runs=[run("r1")]), "shop")
    assert sent() == []
    later(monkeypatch, hours=2)
    assert told(sent()) == everybody("slo")
    later(monkeypatch, hours=3)
    assert sent() == []
    catalog.sync_claims(shop(slo=FRESH, runs=[run("r2", hours_ago=-3)]), "shop")
    assert told(sent()) == everybody("slo.cleared")
    assert sent() == []


def test_a_table_that_no_sender_has_seen_is_news_only_if_it_broke_since(catalog, sent, monkeypatch):
    catalog.notify()
    with Catalog(catalog.home) as job:
        old = owned(table_claim("old", slo=FRESH), CY)
        job.sync_claims(
            shop(old, slo=FRESH, runs=[run("r1"), run("r0", "old", hours_ago=9)]), "shop"
        )
    later(monkeypatch, hours=2)
    assert told(sent()) == everybody("slo")


def test_a_source_that_fails_or_is_overdue_is_told_once(catalog, sent, monkeypatch):
    def theirs(kind):
        return [(kind, ADA, "orders"), (kind, BOB, "revenue"), (kind, CY, "Board")]

    catalog.sync_claims(shop(), "shop")
    for _ in range(2):
        catalog.store.write(NoteFailure("shop", "mesh", "postgres://me:hunter2@db is down"))
    catalog.sync_claims(shop(), "shop")
    messages = sent()
    assert told(messages[:3]) == theirs("source")
    assert told(messages[3:]) == theirs("source.cleared")
    assert "hunter2" not in str(messages)

    later(monkeypatch, days=6)
    assert sent() == []
    later(monkeypatch, days=8)
    assert told(sent()) == theirs("source")
    assert sent() == []


def post(client, job, state, run_id, at, parent=None):
    producer = {"_producer": "https://example.com", "_schemaURL": "https://example.com"}
    facet = {**producer, "run": {"runId": parent}, "job": {"namespace": "n", "name": "dag"}}
    event = {
        "eventType": state,
        "eventTime": at,
        "producer": "https://example.com",
        "run": {"runId": run_id, "facets": {"parent": facet} if parent else {}},
        "job": {"namespace": "n", "name": job},
        "outputs": [{"namespace": "postgres://db:5432", "name": f"shop.public.{job}"}],
    }
    assert client.post("/api/v1/lineage", json=event).is_success


@pytest.mark.slow
def test_a_server_waits_for_the_rest_of_a_failing_pipeline(catalog, hooks, monkeypatch):
    sender, client, parent = sender_of(catalog), client_of(catalog), str(uuid4())
    sender.send()
    post(client, "old", "FAIL", str(uuid4()), "2020-01-01T00:00:00Z")
    for _ in range(3):
        post(client, "fine", "COMPLETE", str(uuid4()), time.now())
    assert catalog.notifications().queued_events == 2  # Each job's first event may expose PII.
    for job in ("a", "b", "fine"):
        failure = (client, job, "FAIL", str(uuid4()), time.now(), parent)
        post(*failure)
        post(*failure)
        assert sender.send(wait=True).sent == []
    later(monkeypatch, minutes=1)
    sender.send(wait=True)
    [message] = hooks.take()
    assert [cause["name"] for cause in message["causes"]] == ["a", "b", "fine"]


def test_a_watch_follows_a_rename_and_can_be_stopped(catalog, sent):
    def chain(name, *renames):
        feeds = edge(table("raw"), "FEEDS", table(name))
        return claims(Unit([table_claim("raw"), table_claim(name)], [feeds], renames=[*renames]))

    catalog.sync_claims(chain("old"), "chain")
    assert catalog.watch("old", by="Di@example.com") == catalog.watch("old", by="di@example.com")
    rename = Rename(table("old"), table("new"), Evidence("test"))
    catalog.sync_claims(chain("new", rename), "chain", force=True)
    catalog.sync_claims(chain("new"), "chain")  # The old name no longer finds it.
    sent()
    assert [each.node for each in catalog.watches(watcher="di@example.com")] == [table("new")]
    catalog.mark_stale("raw", "late")
    assert told(sent()) == [("stale", "user:di@example.com", "new")]
    catalog.unwatch("new", by="di@example.com")
    catalog.resolve("raw")
    assert told(sent()) == [("stale.cleared", "new")]
