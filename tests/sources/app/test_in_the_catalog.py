"""The app database synced into a catalog, on both stores."""

import pytest

from catalog.model import ids
from catalog.model.claims import Claims, EdgeClaim, Evidence, NodeClaim, Unit
from catalog.model.errors import Unavailable
from catalog.model.kinds import EdgeKind, SourceKind
from tests.services.host import LOOPBACK, free_port
from tests.sources.app.databases import RIDES_SHA256, cell, story, uid, upload
from tests.sources.dbt.projects import manifest, model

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


def test_a_new_upload_outdates_a_table_that_has_no_runs(sqlite_catalog, app):
    built = NodeClaim("dataset:sales.built")
    feeds = EdgeClaim(RIDES, EdgeKind.FEEDS, built.id, Evidence("source"))
    sqlite_catalog.sync_claims(Claims(SourceKind.MESH, {"built": Unit([built], [feeds])}))
    sqlite_catalog.sync(app_db=story(app).save())
    assert built.id not in sqlite_catalog.outdated()
    upload(app, "april", "rides_1a2b", "2026-04-01")
    sqlite_catalog.sync(app_db=app.save())
    assert [cause.table for cause in sqlite_catalog.outdated()[built.id]] == [RIDES]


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
    assert len(catalog.findings(codes=["UNRESOLVED_REFERENCE"])) == 2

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


def studies(app, **notebooks):
    for name, cells in notebooks.items():
        app.add("analyses", id=name, title=name)
        for minute, sql in enumerate(cells):
            cell(app, name, minute, sql)
    return app


def tables_above(catalog, name):
    origins = catalog.origins(ids.analysis(uid(name)))
    tables = {ids.key_of(hit.id) for hit in origins.hits if hit.node.kind == "Dataset"}
    return tables, {gap.code for gap in origins.gaps}


def test_a_deleted_attachment_is_a_gap_among_the_origins(catalog, app):
    upload(app, "rides", "rides")
    attached = {"data_sources": [uid("rides"), uid("gone")], "knowledge_pages": [uid("lost")]}
    app.add("analyses", id="a", analysis_metadata=attached)
    catalog.sync(app_db=app.save())

    [gap] = catalog.origins(ids.analysis(uid("a"))).gaps
    assert gap.code == "PLACEHOLDER"
    assert gap.nodes == (f"dataset:-.data source {uid('gone')}", f"page:{uid('lost')}")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cells", "table", "gaps"),
    [
        (["USE s_manual", "FROM rides"], "s_manual.rides", set()),
        (["USE warehouse.s_manual; FROM rides"], "s_manual.rides", set()),
        (["SET search_path = 'other, S_Manual'; FROM rides"], "s_manual.rides", set()),
        (["SET schema = 's_manual'", "RESET schema", "FROM rides"], "main.rides", set()),
        (["USE other; FROM rides"], "main.rides", set()),
        (["FROM rides; USE s_manual; FROM rides"], "main.rides", {"UNREADABLE_SQL"}),
        (["ATTACH 'a/old.db'; FROM old.s_manual.rides"], "s_manual.rides", {"UNREADABLE_SQL"}),
        (
            ["CREATE TEMP VIEW rides AS SELECT 1; DROP VIEW temp.rides; FROM rides"],
            "main.rides",
            set(),
        ),
        (["BEGIN; CREATE TEMP VIEW rides AS SELECT 1; ROLLBACK; FROM rides"], "main.rides", set()),
    ],
)
def test_a_name_means_what_it_did_when_the_query_ran(catalog, app, cells, table, gaps):
    upload(app, "manual", "rides")
    upload(app, "main", "rides", schema_name="main")
    catalog.sync(app_db=studies(app, a=cells).save())
    assert tables_above(catalog, "a") == ({table}, gaps)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("making", "name", "reaches"),
    [
        ("CREATE TABLE main.kept AS FROM s_manual.rides", "kept", True),
        ("CREATE VIEW kept AS FROM s_manual.rides", "main.kept", True),
        ("CREATE TEMP VIEW v AS FROM s_manual.rides; CREATE TABLE s.t AS FROM v", "s.t", True),
        ("USE s_manual; CREATE TABLE kept AS FROM rides", "s_manual.kept", True),
        ("INSERT INTO s_manual.zones (a) SELECT a FROM s_manual.rides", "zones", True),
        ("CREATE TABLE s.rides AS FROM rides", "s.rides", True),
        ("INSERT INTO zones FROM s_manual.rides", "zones", True),
        ("CREATE TABLE zones AS FROM s_manual.rides", "s_manual.zones", False),
        ("CREATE TEMP TABLE zones (a int); INSERT INTO zones FROM s_manual.rides", "zones", False),
        ("CREATE TABLE kept AS FROM s_manual.rides; DROP TABLE main.kept", "kept", False),
    ],
)
def test_impact_passes_through_a_table_that_a_notebook_leaves(catalog, app, making, name, reaches):
    upload(app, "rides", "rides")
    upload(app, "zones", "zones")
    catalog.sync(app_db=studies(app, maker=[making], taker=[f"FROM {name}"]).save())
    assert ("taker" in {hit.node.name for hit in catalog.impact("s_manual.rides").hits}) is reaches


def test_a_cycle_through_a_notebooks_write_is_only_a_warning(catalog, app):
    upload(app, "rides", "rides")
    studies(app, out=["CREATE TABLE kept AS FROM rides"], back=["INSERT INTO rides FROM kept"])
    app.add("insights", id="x").add("insights", id="y")
    app.add("insight_links", parent_id="x", child_id="y")
    app.add("insight_links", parent_id="y", child_id="x")
    catalog.sync(app_db=app.save())

    cycles = [each for each in catalog.findings() if each.code == "cycle"]
    severities = {ids.kind_of(each.node): each.severity for each in cycles}
    assert severities == {"Dataset": "warning", "Insight": "error"}


def test_a_cell_with_other_logic_is_a_change_and_one_that_only_runs_again_is_not(
    sqlite_catalog, app
):
    story(app)
    query = "SELECT SUM(fare * 0.1) FROM s_manual.rides_1a2b"
    cells = [query, "-- again\n" + query.lower(), query.replace("0.1", "0.2")]
    changed = []
    for minute, sql in enumerate(cells, start=30):
        cell(app, "study", minute, sql)
        [report] = sqlite_catalog.sync(app_db=app.save())
        changed.append(report.logic_changed)
    assert changed == [[], [], [STUDY]]
    [suspect] = sqlite_catalog.monitoring.explain(DECISION).suspects
    assert (suspect.node.id, "its code changed" in suspect.message) == (STUDY, True)


def test_a_cell_that_reads_a_lost_column_is_an_error(sqlite_catalog, app, tmp_path):
    cell(story(app), "study", 30, "SELECT id, amount FROM marts.stg")
    sqlite_catalog.sync(app_db=app.save())
    sqlite_catalog.sync(dbt=manifest(tmp_path / "target", model("stg", "select 1 as id")))
    [error] = sqlite_catalog.findings(severities=["error"])
    assert (error.code, "'amount'" in error.message) == ("unknown-column", True)
    assert STUDY in {hit.node.id for hit in sqlite_catalog.impact("stg", column="id").hits}
