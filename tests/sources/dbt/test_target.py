"""catalog.json, run_results.json and sources.json, beside a manifest."""

from datetime import UTC, datetime, timedelta

import pytest

from catalog.model.errors import BadInput
from tests.sources.dbt.projects import beside, data_test, manifest, model, source, stored

NEWER, OLDER = "2026-05-01T12:01:00Z", "2026-04-01T00:00:00Z"
PEOPLE = source("raw", "people")
COPY = model("copy", "select * from {{ source('raw', 'people') }}")
SPEND = model("spend", "select id from {{ ref('copy') }}")
UNIQUE = data_test("unique_copy_id", "copy", column_name="id")


@pytest.fixture
def catalog(sqlite_catalog):
    return sqlite_catalog


@pytest.fixture
def target(tmp_path):
    return manifest(tmp_path / "target", PEOPLE, COPY, SPEND, UNIQUE).parent


def columns(catalog, table):
    return {each.name: each.props.get("type") for each in catalog.show(table).columns}


def ran(target, command, at="2026-05-01T12:05:00Z", **statuses):
    results = [
        {"unique_id": f"{'test' if '_' in name else 'model'}.shop.{name}", "status": status}
        | {"message": "no login with password=hunter2", "adapter_response": {"rows_affected": 7}}
        for name, status in statuses.items()
    ]
    beside(target, "run_results.json", at, results=results, args={"which": command})


def suspects(catalog):
    return [(each.cause, each.node.name) for each in catalog.explain("spend").suspects]


def test_the_databases_columns_pass_through_a_star(catalog, target):
    stored(target, raw_people={"id": "int", "phone": "text"}, copy={"id": "int", "phone": "text"})
    catalog.sync(dbt=target)
    assert columns(catalog, "copy") == {"id": "int", "phone": "text"}
    (hit,) = catalog.impact("people", column="phone").hits
    assert (hit.id, hit.certain) == ("column:duckdb/lake.marts.copy#phone", True)


@pytest.mark.parametrize(("at", "errors"), [(NEWER, 1), (OLDER, 0), (None, 0)])
def test_only_a_current_catalog_proves_a_column_absent(catalog, target, at, errors):
    stored(target, at, raw_people={"phone": "text"})
    catalog.sync(dbt=target)
    assert columns(catalog, "people")["phone"] == "text"
    assert len(catalog.findings(codes=["unknown-column"])) == errors


@pytest.mark.parametrize(("at", "kept"), [(NEWER, ["id", "gone"]), (OLDER, ["id"])])
def test_a_stored_column_that_the_sql_does_not_make(catalog, target, at, kept):
    stored(target, at, spend={"gone": "text", "id": "int"})
    catalog.sync(dbt=target)
    assert list(columns(catalog, "spend")) == kept
    assert len(catalog.findings(codes=["dbt-column-not-selected"])) == len(kept) - 1


def test_the_columns_of_another_table_are_not_taken(catalog, target):
    other = {"metadata": {"schema": "dev"}, "columns": {"x": {"name": "x", "type": "int"}}}
    beside(target, "catalog.json", NEWER, nodes={"model.shop.copy": other})
    catalog.sync(dbt=target)
    assert columns(catalog, "copy") == {"id": None}


def test_a_structs_field_comes_from_the_struct(catalog, target):
    stored(target, raw_people={"id": "int", "home": "STRUCT", "home.city": "STRING"})
    catalog.sync(dbt=target)
    assert columns(catalog, "people")["home.city"] == "STRING"
    assert "home.city" in {hit.node.name for hit in catalog.impact("people", column="home").hits}


def test_learning_types_and_columns_makes_no_suspect(catalog, target):
    catalog.sync(dbt=target)
    for at in (NEWER, OLDER):
        types = {"id": "int", "phone": "text"}
        stored(target, at, raw_people=types, copy=types)
        catalog.sync(dbt=target)
        assert suspects(catalog) == []
    stored(target, raw_people=types, copy=types)
    catalog.sync(dbt=target)
    (target / "catalog.json").unlink()
    catalog.sync(dbt=target)
    assert suspects(catalog) == []


@pytest.mark.parametrize("name", ["catalog.json", "run_results.json", "sources.json"])
@pytest.mark.parametrize("text", ["", '{"metadata": {', "[]", "{}"])
def test_a_damaged_file_is_named_and_loses_nothing(catalog, target, name, text):
    catalog.sync(dbt=target)
    (target / name).write_text(text)
    with pytest.raises(BadInput, match=name):
        catalog.sync(dbt=target)
    assert catalog.revision == 1


@pytest.mark.parametrize("command", ["generate", "compile", "show", "run-operation"])
def test_a_command_that_builds_nothing_is_no_run(catalog, target, command):
    ran(target, command, copy="success", spend="error", unique_copy_id="error")
    catalog.sync(dbt=target)
    assert (catalog.show("copy").recent_runs, suspects(catalog)) == ([], [])


def test_a_build_is_recorded_once(catalog, target):
    ran(target, "build", copy="error", spend="skipped")
    for _ in range(2):
        catalog.sync(dbt=target)
    (run,) = catalog.show("copy").recent_runs
    assert (run.outcome, run.error) == ("failed", "no login with password=***")
    assert catalog.show("spend").recent_runs == []
    assert suspects(catalog) == [("failed_run", "copy")]

    ran(target, "run", "2026-05-02T00:00:00Z", copy="success")
    catalog.sync(dbt=target)
    assert [run.rows_written for run in catalog.show("copy").recent_runs] == [7, None]
    assert suspects(catalog) == []


def test_a_failed_test_is_a_suspect_until_it_passes(catalog, cli, target):
    ran(target, "test", unique_copy_id="fail")
    catalog.sync(dbt=target)
    for day, command, status in [
        (2, "generate", "success"),
        (3, "build", "skipped"),
        (4, "test", "fail"),
    ]:
        ran(target, command, f"2026-05-0{day}T00:00:00Z", unique_copy_id=status)
        assert not catalog.sync(dbt=target)[0].changed
        assert suspects(catalog) == [("failed_test", "copy")]
    assert "unique_copy_id failed" in cli("explain", "spend").out
    assert "unique_copy_id" in cli("show", "copy").out

    ran(target, "test", "2026-05-05T00:00:00Z", unique_copy_id="pass")
    catalog.sync(dbt=target)
    assert suspects(catalog) == []
    assert catalog.node("copy").props["tests"][0]["status"] == "passed"


@pytest.mark.parametrize(
    ("loaded", "checked", "states"),
    [
        (0.5, 0, ["met", "met"]),
        (2, 0, ["met", "warning"]),
        (30, 0, ["breached", "warning"]),
        (30, 29.5, ["unknown", "unknown"]),
        (None, 0, ["unknown", "unknown"]),
    ],
)
def test_freshness_is_judged_by_what_dbt_measured(catalog, tmp_path, loaded, checked, states):
    def ago(hours):
        return None if hours is None else (datetime.now(UTC) - timedelta(hours=hours)).isoformat()

    limits = {"error_after": {"count": 1, "period": "day"}}
    limits["warn_after"] = {"count": 1, "period": "hour"}
    manifest(tmp_path, PEOPLE | {"freshness": limits}, COPY, SPEND)
    result = {"unique_id": PEOPLE["unique_id"], "max_loaded_at": ago(loaded)}
    beside(tmp_path, "sources.json", ago(checked), results=[result])
    catalog.sync(dbt=tmp_path)
    (tmp_path / "sources.json").unlink()
    catalog.sync(dbt=tmp_path)
    (table,) = catalog.slos().tables
    assert [each.state for each in table.checks] == states
    assert (("late_run", "people") in suspects(catalog)) == ("warning" in states)


def test_show_gives_the_sql_without_secrets_and_impact_the_channel(cli, tmp_path):
    sql = (
        "{% set salt = 'hunter1' %}{{ config(post_hook=\"create user u password 'hunter2'\") }}\n"
        "select sha256('hunter3' || id) as id, -- [red]\n"
        "  '{{ env_var(\"API_TOKEN\", \"hunter4\") }}' as t from {{ ref('copy') }}"
    )
    dated = {"group": "money", "deprecation_date": "2027-03-01T00:00:00+00:00"}
    owner = {"email": "ada@example.com", "slack": "#money-data"}
    group = {"unique_id": "group.shop.money", "name": "money", "owner": owner}
    cli("sync", "--dbt", manifest(tmp_path, PEOPLE, COPY, model("spend", sql, **dated), group))
    shown = cli("show", "spend").out
    assert "select sha256('***' || id) as id, -- [red]\n" in shown
    assert "2027-03-01" in shown
    [listed] = cli("deprecations", "--json").json["deprecations"]
    assert (listed["deprecation"]["on"], listed["deprecation"]["by"]) == ("2027-03-01", "dbt")
    assert "fingerprints" not in shown
    assert "hunter" not in shown
    (owner,) = cli("impact", "copy", "--json").json["ownersToNotify"]
    assert owner["contacts"] == ["ada@example.com", "#money-data"]
