import hashlib
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

from catalog.model import ids
from catalog.model.errors import BadInput, Unavailable
from catalog.sources.app.reader import app_location, read_app
from tests.sources.app import databases as schemas
from tests.sources.app.databases import RIDES_SHA256, cell, story, uid, upload
from tests.sources.app.said import Said

ADA, BEN, CY = (f"user:{name}@example.com" for name in ("ada", "ben", "cy"))
MOBILITY, STUDY = "group:mobility", ids.analysis(uid("study"))
RIDES, ZONES = "dataset:s_manual.rides_1a2b", "dataset:s_geo.zones"
FILE = f"source:file/{RIDES_SHA256}"
ENDPOINT = "source:wfs/-/-/maps.example.com%2fgeo zones"
OBSERVATION, FINDING, DECISION = (
    ids.insight(uid(n)) for n in ("observation", "finding", "decision")
)
CHAIN = {(OBSERVATION, FINDING), (FINDING, DECISION)}


@pytest.mark.parametrize("schema", [schemas.CURRENT, schemas.UPGRADED], ids=["fresh", "upgraded"])
def test_the_whole_schema_is_read(new_app, schema):
    said = Said(story(new_app(schema)).save())

    assert said.findings == []
    assert said.pairs("FEEDS") == {(FILE, RIDES), (ENDPOINT, ZONES)}
    assert said.pairs("ANALYZED_IN") == {(RIDES, STUDY), (ZONES, STUDY)}
    assert said.pairs("PRODUCED") == {(STUDY, OBSERVATION), (STUDY, FINDING), (STUDY, DECISION)}
    pages = {(ids.page(uid("glossary")), STUDY), (DECISION, ids.page(uid("playbook")))}
    assert said.pairs("SUPPORTS") == CHAIN | pages
    assert said.pairs("OWNED_BY") == {(RIDES, BEN), (FILE, BEN), (STUDY, MOBILITY), (MOBILITY, ADA)}
    assert said.pairs("VERIFIED_BY") == {(DECISION, ADA)}
    assert said.evidence("MEMBER_OF")[CY, MOBILITY].role == "Lead"
    link = said.evidence("SUPPORTS")[FINDING, DECISION]
    assert (link.field, link.row) == ("app.insight_links", f"{uid('finding')},{uid('decision')}")

    assert said.nodes[OBSERVATION].name == "Fares are highest at the airport"
    assert said.nodes[DECISION].props == {
        "content": "Add airport drivers",
        "verified": True,
        "published": True,
        "decision": True,
        "created_at": "2026-03-02T10:00:00.000000Z",
    }
    assert not said.nodes[FINDING].props["decision"]
    assert said.nodes[FILE].props == {
        "type": "file",
        "format": "csv",
        "path": f"uploads/{uid('rides')}.csv",
        "sha256": RIDES_SHA256,
        "size_bytes": 120,
    }
    rides = said.nodes[RIDES].props
    assert rides["version"] == {"id": uid("rides"), "at": "2026-03-01T09:00:00.000000Z"}
    assert rides["pii"]
    assert rides["details"] == {
        "flattening_log": "not recorded",
        "schema_evolution": "not recorded",
    }
    for private in (schemas.PASSWORD_HASH, schemas.RESULT_ROW, "a-private-literal", "wfs-key"):
        assert private not in said.text


def test_the_schema_of_30_april_has_no_links_groups_or_reviewers(new_app):
    said = Said(story(new_app(schemas.APRIL_30)).save())

    assert said.pairs("ANALYZED_IN") == {(RIDES, STUDY), (ZONES, STUDY)}
    assert said.pairs("OWNED_BY") == {(RIDES, BEN), (FILE, BEN)}
    assert not said.pairs("SUPPORTS") & CHAIN
    assert [(each.code, each.node) for each in said.findings] == [("missing-reviewer", DECISION)]


def test_the_first_schema_had_other_names_for_its_tables(new_app):
    said = Said(story(new_app(schemas.APRIL_23)).save())

    assert said.pairs("FEEDS") == {(FILE, RIDES), (ENDPOINT, ZONES)}
    assert said.pairs("ANALYZED_IN") == {(RIDES, STUDY), (ZONES, STUDY)}


def test_insights_and_links_are_enough(new_app):
    said = Said(story(new_app(schemas.LINKS_ONLY)).save())

    assert said.pairs("SUPPORTS") == CHAIN
    assert said.nodes[DECISION].props == {"content": "Add airport drivers", "decision": True}
    assert said.findings == []


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        ({"other": "id int"}, "no schema 'app' with a table 'insights'"),
        ({"insights": "content text"}, "app.insights has no column 'id'"),
    ],
)
def test_another_schema_is_refused(new_app, schema, message):
    with pytest.raises(BadInput, match=message):
        read_app(new_app(schema).save())


def test_a_value_that_cannot_be_read_names_its_row(new_app):
    database = new_app().add("insights", id="odd", created_at="infinity")
    with pytest.raises(BadInput, match=f"app.insights row {uid('odd')}: created_at is 'infinity'"):
        read_app(database.save())


def test_two_rows_with_one_key_are_refused(new_app):
    database = new_app({"insights": "id uuid, content text"})
    database.add("insights", id="twin", content="a").add("insights", id="twin", content="b")
    with pytest.raises(BadInput, match="two different rows"):
        read_app(database.save())


def test_a_duckdb_file_is_left_as_it_was(app, monkeypatch):
    path = Path(story(app).save())
    before = hashlib.sha256(path.read_bytes()).digest()
    monkeypatch.chdir(path.parent)

    assert read_app(path.name).location == app_location(path.name) == str(path.resolve())
    assert hashlib.sha256(path.read_bytes()).digest() == before


@pytest.mark.parametrize("content", [b"", b"id,name\n1,a\n", b"\0" * 20_000])
@pytest.mark.parametrize("name", ["app.duckdb", "app.csv"])
def test_a_file_that_is_not_a_database(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(BadInput, match=name):
        read_app(str(tmp_path / name))


def test_a_missing_file_is_not_created(tmp_path):
    with pytest.raises(BadInput, match="no such file"):
        read_app(str(tmp_path / "gone.duckdb"))
    assert list(tmp_path.iterdir()) == []


def test_a_file_that_is_being_written(app):
    path = app.save()
    with duckdb.connect(path), pytest.raises(Unavailable, match="open for writing"):
        read_app(path)

    hold = (
        "import duckdb, sys; c = duckdb.connect(sys.argv[1]); print(flush=True); sys.stdin.read()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", hold, path], **pipes) as writer:
        writer.stdout.readline()
        with pytest.raises(Unavailable, match="open for writing"):
            read_app(path)


def test_ownership_in_its_two_encodings(app):
    cases = {
        "agree": {"owner": "mobility", "owner_id": "mobility", "owner_type": "group"},
        "pair only": {"owner_id": "mobility", "owner_type": "group"},
        "disagree": {"owner": "mobility", "owner_id": "cy", "owner_type": "user"},
        "wrong type": {"owner_id": "mobility", "owner_type": "user"},
        "creator in the group column": {"owner": "cy", "created_by": "cy"},
        "upgraded": {"owner_type": "user"},
        "gone": {"owner": "nobody", "owner_id": "cy"},
    }
    story(app)
    for name, columns in cases.items():
        app.add("insights", id=name, **columns)
    said = Said(app.save())

    names = {ids.insight(uid(name)): name for name in cases}
    assert {names[a]: b for a, b in said.pairs("OWNED_BY") if a in names} == {
        "agree": MOBILITY,
        "pair only": MOBILITY,
        "disagree": MOBILITY,
        "wrong type": MOBILITY,
        "gone": CY,
    }
    assert {names[each.node]: each.code for each in said.findings} == {
        "disagree": "owner-disagreement",
        "wrong type": "owner-disagreement",
        "gone": "dangling-id",
    }


def test_reviewers_must_be_stewards_or_admins(app):
    story(app).add("users", id="root", email="root@example.com", role="admin")
    for reviewer in ("root", "cy", "gone", None):
        app.add("insights", id=f"by {reviewer}", is_verified=True, reviewed_by=reviewer)

    assert {(each.code, each.node) for each in Said(app.save()).findings} == {
        ("unqualified-reviewer", ids.insight(uid("by cy"))),
        ("missing-reviewer", ids.insight(uid("by gone"))),
        ("dangling-id", ids.insight(uid("by gone"))),
        ("missing-reviewer", ids.insight(uid("by None"))),
    }


def test_every_dangling_id_is_a_finding(app):
    metadata = {"file_id": uid("x"), "data_sources": [uid("x")], "knowledge_pages": [uid("x")]}
    story(app).add("analyses", id="lost", analysis_metadata=metadata | {"filename": "rides.csv"})
    app.add("insights", id="orphan", analysis_id="x", created_by="x")
    app.add("insight_links", parent_id="decision", child_id="x")
    app.add("insight_links", parent_id="x", child_id="orphan")
    app.add("user_group_members", user_id="x", group_id="x")
    app.add("knowledge_pages", id="stray", source="insight", source_id="x")
    said = Said(cell(app, "x", 1, "SELECT 1").save())

    assert said.codes == ["analysis-without-table"] + ["dangling-id"] * 11
    assert said.nodes[DECISION].props["decision"]


def test_groups_that_share_a_name_are_reported(app):
    story(app).add("user_groups", id="other", name="MOBILITY")
    assert Said(app.save()).codes == ["duplicate-principal"] * 2


def test_a_file_name_alone_is_a_guess(app):
    upload(app, "first", "first", "2026-01-01")
    upload(app, "second", "second", "2026-01-02")
    upload(app, "later", "later", "2026-06-01")
    app.add(
        "analyses", id="a", analysis_metadata={"filename": "Rides.CSV"}, created_at="2026-02-01"
    )
    said = Said(app.save())

    assert {table: it.inferred for (table, _), it in said.evidence("ANALYZED_IN").items()} == {
        "dataset:s_manual.first": True,
        "dataset:s_manual.second": True,
    }
    assert said.codes == ["ambiguous-filename"]


@pytest.mark.parametrize("metadata", [[1], '"text"', {"file_id": 7}, {"data_sources": [{"a": 1}]}])
def test_metadata_of_the_wrong_shape_is_a_finding(app, metadata):
    said = Said(app.add("analyses", id="a", analysis_metadata=metadata).save())
    assert said.codes == ["analysis-without-table", "unreadable-metadata"]


def test_sheets_share_their_workbook(app):
    book = {"file_hash": RIDES_SHA256, "filename": f"{uid('jan')}.xlsx"}
    for sheet in ("jan", "feb"):
        upload(app, sheet, f"book_{sheet}__xlsx", original_filename=f"Book.xlsx [{sheet}]", **book)
    said = Said(app.save())

    assert {start for start, _ in said.pairs("FEEDS")} == {FILE}
    assert said.nodes[FILE].name == "Book.xlsx"
    assert said.nodes[FILE].props["path"] == f"uploads/{uid('jan')}.xlsx"


@pytest.mark.parametrize("name", ["export.xml", "Walk.GPX"])
def test_the_tables_of_one_upload_share_its_name(app, name):
    upload(app, "steps", "steps", original_filename=name, file_hash=RIDES_SHA256)
    later = {"original_filename": f"{name} [walks]", "file_hash": RIDES_SHA256}
    upload(app, "walks", "walks", "2026-03-01 10:00", **later)
    assert Said(app.save()).nodes[FILE].name == name


def test_a_load_that_did_not_complete_makes_no_table(app):
    said = Said(upload(app, "broken", "broken", status="failed").save())
    assert (said.nodes, said.codes) == ({}, ["unloaded-data-source"])
