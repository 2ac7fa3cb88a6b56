import json
from hashlib import sha256
from zipfile import ZipFile

import duckdb
import pytest

from catalog import Catalog
from ingest_jobs.ledger import REMOVED
from tests.faults.victim import Victim
from tests.ingest_jobs.contracts.homes import arrive, contract, holding, table
from tests.ingest_jobs.contracts.released import make
from tests.ingest_jobs.contracts.test_no_plain_values import ANN, BOB, run, said

SALT = "LAKELOGIC_PII_SALT"
HASHED = ["id", ("email", "hash")]
pytestmark = pytest.mark.slow


@pytest.fixture
def mesh(tmp_path, monkeypatch):
    monkeypatch.delenv(SALT, raising=False)
    return tmp_path / "mesh"


@pytest.fixture
def people(cli, mesh, tmp_path):
    """The warehouse's salt, once it has hashed one address."""
    arrive(mesh, "people/1.csv", make.ANN)
    contract(mesh, "people", HASHED)
    run(cli)
    return (tmp_path / "home" / "salt").read_text()


@pytest.fixture
def released(mesh, tmp_path):
    """A home in which the release of format 1 hashed with no salt."""
    make.write_mesh(mesh)
    with ZipFile(make.ARCHIVE) as archive:
        archive.extractall(tmp_path / "home")
    return tmp_path / "home"


def emails(cli, name="people", *options):
    rows = cli("sql", f"SELECT email FROM d.{name} ORDER BY id", "--json", *options).json
    return [row["email"] for row in rows]


def hashed(text):
    return sha256(text.encode()).hexdigest()


def test_the_warehouse_makes_a_salt_that_a_restore_brings_back(cli, mesh, people, tmp_path):
    assert len(people) == 64
    assert holding(tmp_path / "home", [people]) == {"salt"}
    cli("backup", "backup.zip")
    cli("restore", "backup.zip", "--home", "other")
    arrive(mesh, "people/2.csv", f"id,email\n2,{BOB}\n")
    run(cli, "--home", "other")
    assert emails(cli, "people", "--home", "other") == [hashed(people + ANN), hashed(people + BOB)]


def test_no_query_reaches_the_salt(cli, mesh, people, tmp_path):
    file = tmp_path / "home" / "salt"
    for query in (f"FROM read_text('{file}')", f"FROM '{file}'", f"FROM read_csv('{file}')"):
        result = cli("sql", query)
        assert result.code
        assert people not in result.out + result.err
    for query in (
        f"SELECT id, email, content FROM source, read_text('{file}')",
        f"SELECT id, email, content FROM source, LATERAL read_text('{file}')",
        "SELECT id, email, CURRENT_QUERY() AS content FROM source",
    ):
        contract(mesh, "people", HASHED, transformations=[{"sql": query}])
        result = cli("run", "mesh", "--full-refresh")
        assert people not in said(result) + cli("sql", "FROM d.people", "--json").out


@pytest.mark.parametrize(("mask", "variable"), [("hash", SALT), ("tokenize", "LAKELOGIC_PII_KEY")])
def test_a_table_never_mixes_two_salts_or_keys(cli, mesh, monkeypatch, mask, variable):
    arrive(mesh, "people/1.csv", make.ANN)
    contract(mesh, "people", ["id", ("email", mask)])
    monkeypatch.setenv(variable, "one")
    run(cli)
    before = emails(cli)
    arrive(mesh, "people/2.csv", f"id,email\n2,{ANN}\n")
    monkeypatch.setenv(variable, "two")
    assert "different salts or keys" in said(cli("run", "mesh"))
    assert emails(cli) == before
    run(cli, "--full-refresh")
    first, second = emails(cli)
    assert first == second != before[0]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT s.id FROM source s JOIN people p ON s.email = p.email",
        "SELECT s.id FROM source s JOIN people p USING (email)",
        "SELECT id FROM source WHERE email IN (SELECT email FROM people)",
        "SELECT id, email FROM source UNION ALL SELECT id, email FROM people",
        "SELECT s.id, s.email = p.email AS same FROM source s JOIN people p ON s.id = p.id",
        "SELECT id, email FROM source INTERSECT SELECT id, email FROM people",
    ],
)
def test_two_salts_are_never_joined_or_united(cli, mesh, people, monkeypatch, query):
    arrive(mesh, "buyers/1.csv", make.ANN)
    contract(mesh, "buyers", HASHED)
    links, steps = [{"name": "people", "table": "d.people"}], [{"sql": query}]
    contract(mesh, "both", ["id"], source=table("buyers"), links=links, transformations=steps)
    monkeypatch.setenv(SALT, "another")
    assert "different salts or keys" in said(cli("run", "mesh"))
    assert "different salts" in cli("sql", "FROM d.people JOIN d.buyers USING (email)").err
    assert len({each["salt"] for each in cli("salts", "--json").json["columns"]}) == 2
    run(cli, "--full-refresh")
    assert cli("sql", "FROM d.both", "--json").json


@pytest.mark.parametrize(
    "rule",
    [
        {"name": "r", "sql": "email IN (SELECT email FROM people)"},
        {"referential_integrity": {"field": "email", "reference": "people", "key": "email"}},
    ],
)
def test_a_rule_compares_no_two_salts_but_a_join_on_another_column_runs(
    cli, mesh, people, monkeypatch, rule
):
    arrive(mesh, "buyers/1.csv", make.ANN)
    contract(mesh, "buyers", HASHED)
    query = "SELECT s.*, p.email AS other FROM source s JOIN people p ON s.id = p.id"
    parts = {"source": table("buyers"), "links": [{"name": "people", "table": "d.people"}]}
    contract(mesh, "both", ["id"], **parts, quality={"row_rules": [rule]})
    monkeypatch.setenv(SALT, "another")
    assert "different salts or keys" in said(cli("run", "mesh"))
    contract(mesh, "both", ["id"], **parts, transformations=[{"sql": query}])
    run(cli)


def test_purge_removes_what_the_release_quoted_in_errors(cli, mesh, released):
    with duckdb.connect(released / "warehouse.duckdb") as db:
        patch = {"outcome": "failed", "run_id": "old", "sequence": 90, "error": f"Bad key {BOB}"}
        db.execute(
            "INSERT INTO _lineage.runs SELECT 90, dataset, 'old', 'failed', finished_at,"
            " json_merge_patch(entry, ?) FROM _lineage.runs WHERE dataset = 'dataset:d.people'",
            [json.dumps(patch)],
        )
    assert cli("sync", "mesh").code == 0
    assert BOB in cli("show", "d.people", "--json").out
    run(cli, "--full-refresh")
    assert "may quote masked values" in said(cli("doctor"))
    assert cli("purge", "--yes").code == 0
    assert cli("backup", "backup.zip").code == 0
    assert not holding(released, [BOB]) | holding(released.parent / "backup.zip", [BOB])
    for question in (("show", "d.people"), ("log",)):
        assert BOB not in str(cli(*question, "--json").json)
    with Catalog(released) as catalog:
        assert catalog.history.at("r2").node("run:old").props["details"]["error"] == REMOVED
    assert "may quote" not in said(cli("doctor"))


def fail_twice(released, name):
    with duckdb.connect(released / "warehouse.duckdb") as db:
        for number, error in (90, f"Bad key {BOB}"), (91, "No space"):
            patch = {
                "outcome": "failed",
                "run_id": f"x{number}",
                "sequence": number,
                "error": error,
            }
            db.execute(
                "INSERT INTO _lineage.runs SELECT ?, dataset, ?, 'failed', finished_at,"
                " json_merge_patch(entry, ?) FROM _lineage.runs"
                " WHERE dataset = ? AND outcome = 'succeeded' LIMIT 1",
                [number, patch["run_id"], json.dumps(patch), f"dataset:d.{name}"],
            )


@pytest.mark.parametrize("killed_in", [None, "catalog.service.prune.steps.plan_purge"])
def test_a_prune_leaves_no_quoted_value_that_a_later_purge_could_not_find(
    cli, mesh, released, killed_in
):
    fail_twice(released, "open")
    contract(mesh, "open", ["id"], service_levels={"availability": 0.9})  # It keeps its runs.
    assert cli("sync", "mesh").code == 0
    assert holding(released, [BOB]) == {"catalog.sqlite", "warehouse.duckdb"}
    prune = ("prune", "--before", "now", "--yes")
    if killed_in:
        victim = Victim(*prune, "--home", released, watch=[killed_in], pause=True)
        victim.wait_for_entry()
        victim.kill()
    assert cli(*prune).code == 0
    assert not holding(released, [BOB])
    with Catalog(released) as catalog:
        assert [run.error for run in catalog.runs("d.open")[0][:2]] == ["No space", REMOVED]


def test_purge_finds_a_quoted_value_after_a_prune(cli, mesh, released):
    fail_twice(released, "people")
    assert cli("prune", "--before", "now", "--yes").code == 0
    assert BOB in cli("show", "d.people", "--json").out
    assert cli("purge", "--yes").code == 0
    assert BOB not in cli("show", "d.people", "--json").out


def test_a_released_table_stops_until_its_salt_is_named(cli, mesh, released):
    (mesh / "renamed.yaml").unlink()
    arrive(mesh, "people/2.csv", f"id,email\n2,{BOB}\n")
    assert "lineage salts --adopt" in said(cli("run", "mesh"))
    assert emails(cli) == [hashed(ANN)]
    assert {each["salt"] for each in cli("salts", "--adopt", "--json").json["columns"]} == {"none"}
    assert "hashed with no salt" in said(run(cli))
    assert emails(cli) == emails(cli, "copy") == [hashed(ANN), hashed(BOB)]
    run(cli, "--full-refresh")
    salt = (released / "salt").read_text()
    assert emails(cli) == emails(cli, "copy") == [hashed(salt + ANN), hashed(salt + BOB)]


def test_an_upgrade_deletes_nothing_and_doctor_says_how_to(cli, mesh, released):
    copy, other = (f"staged/{hashed(text)}" for text in (make.ANN, "id\n1\n"))
    assert cli("sql", "SELECT format FROM _lineage.warehouse", "--json").json == [{"format": 1}]
    run(cli, "--full-refresh")
    assert cli("sql", "SELECT format FROM _lineage.warehouse", "--json").json == [{"format": 2}]
    [check] = [each for each in cli("doctor", "--json").json["checks"] if copy in each["message"]]
    assert "lineage purge --yes" in check["remedy"]
    listed = [each["staged"] for each in cli("purge", "--json").json["files"]]
    assert (copy in listed, other in listed) == (True, False)
    assert holding(released, [ANN]) == {copy}

    assert cli("purge", "--yes").code == 0
    assert not holding(released, [ANN])
    assert (released / other).exists()
    result = cli("doctor")
    assert (result.code, "purge" in result.out) == (0, False)
    assert cli("verify", "--json").json["intact"] == 3


def test_a_plain_column_that_the_release_left_after_a_rename_is_found(cli, mesh, released):
    assert "under an earlier name: d.renamed" in said(cli("doctor"))
    arrive(mesh, "renamed/2.csv", f"id,mail\n2,{BOB}\n")
    assert "email from earlier runs" in said(cli("run", "mesh", "--select", "renamed"))
    run(cli, "--full-refresh")
    cli("purge", "--yes")
    assert not holding(released, ["cy@example.com"])
    assert "earlier name" not in said(cli("doctor"))
