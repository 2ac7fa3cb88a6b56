"""What `explain` and `log` make of a contract's table that dbt or a job also names."""

import json

from tests.review.meshes import ORDERS, edit, sales
from tests.sources.dbt.projects import manifest, model, source

STAGED = source("sales", "orders"), model("stg", "select note from {{ source('sales', 'orders') }}")


def suspects(cli, ref):
    return [
        each["message"].partition(" (")[0]
        for each in cli("explain", ref, "--json").json["suspects"]
    ]


def loaded(cli, folder, number, table, job="load", outcome="COMPLETE"):
    event = {
        "eventType": outcome,
        "eventTime": f"2020-01-0{number}T10:00:00Z",
        "run": {"runId": f"0176a8c2-fe01-7439-87e6-56a1a1b4029{number}"},
        "job": {"namespace": "airflow", "name": job},
        "inputs": [{"namespace": "pg", "name": table}],
        "outputs": [{"namespace": "duck", "name": "sales.orders"}],
    }
    (folder / "lineage.yaml").write_text("namespaces: [{namespace: duck}]")
    (folder / "event.json").write_text(json.dumps(event))
    assert cli("sync", "--openlineage", folder / "event.json").code == 0


def test_a_first_sync_is_no_suspect_and_a_later_one_is(cli, tmp_path):
    cli("sync", sales(tmp_path / "mesh"), "--name", "sales")
    cli("sync", "--dbt", manifest(tmp_path / "dbt", *STAGED), "--name", "marts")
    loaded(cli, tmp_path, 1, "till")
    assert suspects(cli, "Takings") == []

    loaded(cli, tmp_path, 2, "web")
    assert "orders now reads web" in suspects(cli, "Takings")


def test_failures_are_followed_back_however_many_runs_came_after(cli, tmp_path):
    loaded(cli, tmp_path, 1, "till")
    for number in range(2, 7):
        loaded(cli, tmp_path, number, "till", outcome="FAIL")
    kept = "so it still holds the rows of 2020-01-01 10:00 UTC: the job reported FAIL"
    assert suspects(cli, "orders") == [f"its last 5 runs failed at 2020-01-06 10:00 UTC, {kept}"]

    for number in range(7, 10):
        loaded(cli, tmp_path, number, "till", job="repair")
    said = "job:airflow/load, which also writes it, last failed at 2020-01-06 10:00 UTC"
    assert suspects(cli, "orders") == [f"{said}: the job reported FAIL"]


def test_a_dbt_source_added_later_is_no_suspect(cli, tmp_path):
    cli("sync", sales(tmp_path / "mesh"), "--name", "sales")
    for resources in ([model("one", "select 1 as n")], STAGED):
        cli("sync", "--dbt", manifest(tmp_path / "dbt", *resources), "--name", "marts")
    assert suspects(cli, "Takings") == []


def test_a_dropped_column_that_dbt_still_names(cli, tmp_path):
    mesh = sales(tmp_path / "mesh")
    cli("sync", mesh, "--name", "sales")
    cli("sync", "--dbt", manifest(tmp_path / "dbt", *STAGED), "--name", "marts")
    edit(mesh / ORDERS, "    - {name: note, type: string}\n", "")
    cli("sync", mesh, "--name", "sales")

    said = "orders.note is no longer declared, but is still referred to"
    assert suspects(cli, "stg") == [said]
    assert said in cli("log", "orders").out
