"""Columns that look like PII and are not flagged."""

import pytest

from catalog.api.execute import execute
from catalog.model.claims import Unit
from catalog.model.pii_names import suggested_pii
from catalog.store.sqlite_reader import SqliteReader
from tests.graphs import claims, table_claim
from tests.olc.columns.meshes import contract, write_mesh
from tests.shared_data import shared

WHY = {"by": "ana", "reason": "checked"}


def proposed(catalog, *ref):
    return [each.column.name for each in catalog.pii(*ref).report.proposals]


def test_a_proposal_lasts_until_it_is_flagged_or_dismissed(
    sqlite_catalog, cli, tmp_path, monkeypatch
):
    report = "downstream: [{name: weekly, type: report}]"
    a, b = contract("id email phone", more=report), contract("last_name")
    sqlite_catalog.sync(write_mesh(tmp_path / "mesh", a=a, b=b))
    assert proposed(sqlite_catalog) == ["email", "phone", "last_name"]
    assert "an email address" in cli("pii", "a").out
    assert cli("pii", "a.phone", "--json").json["proposals"][0]["looksLike"] == "a phone number"
    query = '{ pii(ref: "weekly") { proposals { totalCount } } }'
    assert execute(sqlite_catalog, query)["data"]["pii"]["proposals"] == {"totalCount": 2}

    assert cli("edit", "a.email", "--pii", "--reason", "it is", "--yes").code == 0
    assert cli("edit", "a.phone", "--no-pii", "--reason", "the shop's", "--yes").code == 0
    assert sqlite_catalog.findings(codes=["needless-correction"]) == []
    monkeypatch.delattr(SqliteReader, "ids")  # One table's answer lists no kind of node.
    assert proposed(sqlite_catalog, "a") == []
    assert [each.field.name for each in sqlite_catalog.pii("a").report.exposures] == ["email"]
    assert "the shop's" in cli("pii", "a").out


def test_a_columns_flag_does_not_narrow_its_tables(sqlite_catalog, tmp_path):
    sqlite_catalog.sync(write_mesh(tmp_path / "mesh", a=contract("x y")))
    sqlite_catalog.sync_claims(claims(Unit([table_claim("a", pii=True)])), "tags")
    sqlite_catalog.edit("a.x", pii=True, **WHY)
    assert [each.flagged for each in sqlite_catalog.pii("a.y").report.sightings] == [True]


@pytest.mark.parametrize(
    ("column", "type_name", "expected"),
    [
        ("orders#customeremail", None, True),
        ("orders#e-mail address", "text", True),
        ("orders#phone_2", "bigint", True),
        ("customers#name", "varchar(80)", True),
        ("staff#dob", "date", True),
        ("products#name", "text", False),
        ("orders#email", "boolean", False),
        ("orders#email_sent_at", "timestamp", False),
        ("orders#headphone", "text", False),
        ("orders#membership", "text", False),
        ("orders#mac_address", "text", False),
    ],
)
def test_names_and_types(column, type_name, expected):
    assert bool(suggested_pii(f"column:shop.{column}", type_name)) is expected


@pytest.mark.slow
def test_proposals_agree_with_the_flags_of_a_real_mesh(sqlite_catalog):
    sqlite_catalog.sync(shared("rideflow-mesh"))
    columns = [each for each in sqlite_catalog.nodes("Column") if not each.placeholder]
    flagged = {each.id for each in columns if each.props.get("pii")}
    guessed = {each.id for each in columns if suggested_pii(each.id, each.props.get("type"))}
    assert len(flagged & guessed) / len(guessed) > 0.9
    assert len(flagged & guessed) / len(flagged) > 0.75
