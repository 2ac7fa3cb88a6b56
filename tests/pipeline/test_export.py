import ast
import os
import shutil
import subprocess
import sys

import pytest

from tests.pipeline.meshes import EXAMPLE, write_system


def constants(module):
    return {
        each.targets[0].id: ast.literal_eval(each.value)
        for each in ast.parse(module).body
        if isinstance(each, ast.Assign) and each.targets[0].id.isupper()
    }


@pytest.mark.slow
def test_an_export_depends_on_nothing_but_its_input(cli, tmp_path):
    copy = shutil.copytree(EXAMPLE, tmp_path / "elsewhere" / "contracts")
    options = ["--mesh-path", "/srv/mesh", "--home", "/srv/lineage"]
    command = [sys.executable, "-m", "catalog", "export", "dagster", copy, *options]
    other = subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": "7"}, text=True)
    assert cli("export", "dagster", EXAMPLE, *options).out == other


def test_tasks_are_told_what_the_export_was_told(cli, tmp_path):
    (tmp_path / "lineage.yaml").write_text("environment: prod\nset: {A: one, API_TOKEN: hunter2}")
    options = ("--set", "B=it's", "--engine", "spark", "--landing-root", "in", "--force")
    result = cli("export", "airflow", EXAMPLE, *options)
    assert constants(result.out)["ARGUMENTS"] == [
        *(str(EXAMPLE), "--env", "prod", "--set", "A=one", "--set", "B=it's"),
        *("--home", str(tmp_path / "home"), "--landing-root", str(tmp_path / "in")),
        *("--engine", "spark", "--force"),
    ]
    assert "API_TOKEN in lineage.yaml is a credential" in result.err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--set", "DB_PASSWORD=hunter2"], "a credential would be written"),
        (["--set", "URL=postgres://me:hunter2@db"], "a credential would be written"),
        (["--schedule", "at noon"], "neither five cron fields"),
        (["--schedule", "0 24 * * *"], "'24' cannot stand there"),
        (["--name", "../up"], "must be a letter"),
        (["--command", "ssh 'etl"], "no closing quotation"),
        (["--command", " "], "the command is empty"),
    ],
)
def test_bad_settings_write_nothing(cli, tmp_path, options, message):
    mesh = write_system(tmp_path / "mesh", {"a": {}})
    result = cli("export", "composer", mesh, "--out", "out", *options)
    assert result.code == 2
    assert message in result.err
    assert "hunter2" not in result.err
    assert not (tmp_path / "out").exists()


def test_the_schedule_is_the_contracts_own_if_they_agree(cli, tmp_path):
    write_system(tmp_path, {"a": {"schedule": "daily"}, "b": {}, "c": {"schedule": "0 6 * * *"}})
    for options, schedule in (
        (["-s", "a b"], "0 0 * * *"),
        (["-s", "b"], None),
        (["--schedule", "@hourly"], "0 * * * *"),
        (["--schedule", "none"], None),
    ):
        assert constants(cli("export", "airflow", tmp_path, *options).out)["SCHEDULE"] == schedule
    assert "the contracts' schedules differ" in cli("export", "airflow", tmp_path).err


@pytest.mark.slow
def test_composer_gets_a_system_with_the_domain_that_it_inherits_from(cli, tmp_path):
    result = cli("export", "composer", EXAMPLE / "sales/shop", "--out", "bucket")
    assert "workers share no disk" in result.err
    dag = constants((tmp_path / "bucket/dags/lineage_shop.py").read_text())
    assert dag["ARGUMENTS"] == ["/home/airflow/gcs/data/lineage_shop/shop"]
    uploaded = tmp_path / "bucket/data/lineage_shop/shop"
    assert (
        cli("plan", uploaded, "--json").json == cli("plan", EXAMPLE / "sales/shop", "--json").json
    )
    assert (tmp_path / "bucket/requirements.txt").read_text().startswith("lineage-catalog==")

    remote = cli(
        "export", "composer", EXAMPLE, "-o", "bucket", "--command", "ssh etl lineage {quoted}"
    )
    assert remote.err == ""
    assert "lineage-catalog" not in (tmp_path / "bucket/requirements.txt").read_text()


def test_what_cannot_run_is_said_at_export(cli, tmp_path):
    logic = {"external_logic": {"type": "python", "path": "job.py"}}
    write_system(tmp_path, {"off": {"enabled": False}, "a": {"reads": ["off"], **logic}})
    warnings = cli("export", "dagster", tmp_path).err
    assert "d.a reads d.off, which is disabled" in warnings
    assert "a uses `external_logic`" in warnings
