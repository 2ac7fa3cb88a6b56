"""The app database synced into a catalog, on both stores."""

import pytest

from catalog.model import ids
from catalog.model.claims import Claims, NodeClaim, Unit
from catalog.model.errors import Unavailable
from catalog.model.kinds import SourceKind
from tests.services.host import LOOPBACK, free_port
from tests.sources.app.databases import RIDES_SHA256, cell, story, uid, upload

OBSERVATION, FINDING, DECISION = (
    ids.insight(uid(n)) for n in ("observation", "finding", "decision")
)
RIDES, STUDY = "dataset:s_manual.rides_1a2b", ids.analysis(uid("study"))


def test_an_insight_traces_to_its_data_and_its_people(catalog, new_app):
    catalog.sync(app_db=story(new_app()).save())

    origins = {(hit.node.kind, hit.node.name) for hit in catalog.origins(DECISION).hits}
    assert origins == {
        ("Insight", "Airport rides pay for the rest"),
        ("Insight", "Fares are highest at the airport"),
        ("Analysis", "Fares by zone"),
        ("Page", "Glossary"),
        ("Dataset", "rides_1a2b"),
        ("Dataset", "zones"),
        ("Source", "rides.csv"),
        ("Source", "maps.example.com/geo zones"),
    }
    [answerable] = catalog.owners(DECISION)
    assert {(tie.principal.name, tie.reason) for tie in answerable.ties} == {
        ("Mobility", "inherited"),
        ("Ada", "member"),
        ("Cy", "member"),
        ("Ben", "creator"),
        ("Ada", "verifier"),
    }
    assert catalog.findings() == []

    mark = catalog.mark_stale("rides_1a2b", "Fares were in cents", by="ada@example.com")
    assert catalog.show(DECISION).flagged_by == [mark]
    assert catalog.show(ids.file(RIDES_SHA256)).flagged_by == []


def test_a_new_upload_outdates_the_insights_made_before_it(catalog, new_app):
    app = story(new_app())
    upload(app, "failed", "rides_1a2b", "2026-03-03", status="failed")
    app.run(f"UPDATE {app.table('data_sources')} SET updated_at = '2026-05-01'")
    catalog.sync(app_db=app.save())
    assert catalog.outdated() == {}

    upload(app, "april", "rides_1a2b", "2026-04-01", file_hash=RIDES_SHA256)
    app.add("insights", id="fresh", analysis_id="study", created_at="2026-04-02")
    catalog.sync(app_db=app.save())

    outdated = catalog.outdated()
    assert set(outdated) == {OBSERVATION, FINDING, DECISION, ids.page(uid("playbook"))}
    assert [(cause.table, cause.version) for cause in outdated[DECISION]] == [(RIDES, uid("april"))]
    assert catalog.findings(codes=["conflict"]) == []


def test_a_sync_follows_edits_and_deletions_and_nothing_else(catalog, app):
    catalog.sync(app_db=story(app).save())
    revision = catalog.revision
    catalog.sync(app_db=app.location)
    assert catalog.revision == revision

    # Running a cell again overwrites its row, and leaves its timestamp.
    app.run("UPDATE app.analysis_logs SET content = 'SELECT tip FROM rides_1a2b'")
    app.run(f"DELETE FROM app.insight_links WHERE child_id = '{uid('decision')}'")
    catalog.sync(app_db=app.save())

    assert catalog.impact("zones").hits == []
    assert catalog.node(FINDING).props["decision"]
    assert STUDY in {hit.id for hit in catalog.impact(RIDES, column="tip").hits}


def test_sql_finds_a_mesh_table_that_is_synced_later(catalog, app):
    app.add("analyses", id="study")
    cell(app, "study", 1, "SELECT total FROM Lake.Sales.Orders JOIN s_crm.customers USING (id)")
    catalog.sync(app_db=app.save())
    assert len(catalog.findings(codes=["unresolved-reference"])) == 2

    orders = NodeClaim("dataset:sales.orders", "orders")
    catalog.sync_claims(Claims(SourceKind.MESH, {"orders": Unit([orders])}))

    assert [hit.id for hit in catalog.impact("sales.orders").hits] == [STUDY]
    unresolved = catalog.findings(codes=["unresolved-reference"])
    assert [finding.node for finding in unresolved] == ["dataset:s_crm.customers"]


def test_a_failed_read_keeps_the_graph_and_stores_no_password(catalog, app):
    catalog.sync(app_db=story(app).save(), name="app")
    with pytest.raises(Unavailable):
        catalog.sync(app_db=f"postgresql://app:hunter2@{LOOPBACK}:{free_port()}/app", name="app")

    assert catalog.node(DECISION).name == "Add airport drivers"
    [source] = catalog.sources()
    assert source.health == "failing"
    assert "hunter2" not in repr(source)
