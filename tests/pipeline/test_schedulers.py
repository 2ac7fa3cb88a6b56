"""The exported files, in real schedulers. None of these starts a server."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from ingest_jobs.warehouse import Warehouse
from tests.pipeline.meshes import (
    AWKWARD,
    EXAMPLE,
    EXAMPLE_EDGES,
    EXAMPLE_PARENTS,
    edges_of,
    write_awkward,
    write_system,
)
from tests.services.environments import environment
from tests.shared_data import shared

pytestmark = pytest.mark.slow

PROBES = Path(__file__).parent / "probes"
LINEAGE = shlex.join([sys.executable, "-m", "catalog"])
NIGHTLY = ("--schedule", "30 2 * * *", "--retries", "1", "--retry-delay", "0")
SETTINGS = {
    "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
    "AIRFLOW__USAGE_DATA_COLLECTION__ENABLED": "False",
    "SCARF_ANALYTICS": "false",
    "DAGSTER_DISABLE_TELEMETRY": "1",
    "DO_NOT_TRACK": "1",
}


class Scheduler:
    def __init__(self, folder, home, **settings):
        self.folder = folder
        self.home = home
        inherited = {
            k: v for k, v in os.environ.items() if not k.startswith(("AIRFLOW", "DAGSTER"))
        }
        self.settings = inherited | SETTINGS | {"AIRFLOW_HOME": str(home)} | settings
        home.mkdir()

    def run(self, program, *arguments):
        command = [self.folder / "bin" / program, *arguments]
        done = subprocess.run(command, env=self.settings, cwd=self.home, capture_output=True)
        assert done.returncode == 0, (done.stdout + done.stderr).decode()[-6000:]

    def probe(self, name, argument):
        self.run("python", PROBES / name, argument, self.home / "seen.json")
        return json.loads((self.home / "seen.json").read_text())


def airflow(version, tmp_path, **settings):
    folder = environment(f"airflow{version[0]}", f"apache-airflow=={version}")
    settings["AIRFLOW__CORE__DAGS_FOLDER"] = str(tmp_path / "dags")
    return Scheduler(folder, tmp_path / "airflow", **settings)


@pytest.fixture
def dagster(tmp_path):
    return Scheduler(environment("dagster", "dagster~=1.13.0"), tmp_path / "dagster")


def task_edges(tasks):
    return {(parent, name) for name, task in tasks.items() for parent in task["after"]}


def pipeline_run_of_the_example(cli, home):
    """Checks that its tables were built, and gives the one id that their runs share."""
    rows = cli("sql", "SELECT count(*) AS n FROM sales.silver_orders", "--home", home, "--json")
    assert rows.json == [{"n": 370}]
    (run_id,) = {Warehouse(home).latest(table).pipeline_run_id for table in EXAMPLE_PARENTS}
    return run_id


def test_airflow_3_builds_the_example(cli, tmp_path):
    scheduler = airflow("3.3.2", tmp_path)
    meshes = {
        "shop": EXAMPLE,
        "odd": write_awkward(tmp_path / "odd"),
        "rides": shared("rideflow-mesh"),
    }
    for name, mesh in meshes.items():
        options = ("--name", name, "--command", LINEAGE, *NIGHTLY)
        assert cli("export", "airflow", mesh, "--out", "dags", *options).code == 0

    seen = scheduler.probe("read_dags.py", tmp_path / "dags")
    assert seen["errors"] == {}
    shop, odd, rides = (seen["dags"][name]["tasks"] for name in meshes)
    assert (shop.keys(), task_edges(shop)) == (EXAMPLE_PARENTS.keys(), EXAMPLE_EDGES)
    assert seen["dags"]["shop"]["schedule"] == "30 2 * * *"
    assert shop["sales.silver_orders"]["retries"] == [1, 0]
    assert "leo@example.com" in shop["sales.silver_orders"]["owner"]
    assert len(rides) == 61
    assert task_edges(rides) == edges_of(cli("plan", meshes["rides"], "--json").json)
    assert [task["doc"] for task in odd.values()] == ["\n".join(AWKWARD)] * 4

    scheduler.run("airflow", "db", "migrate")
    scheduler.run("airflow", "dags", "test", "shop")
    assert pipeline_run_of_the_example(cli, tmp_path / "home")
    scheduler.run("airflow", "dags", "test", "odd")
    assert cli("plan", meshes["odd"], "--outdated", "--json").json["total"] == 0


@pytest.mark.long
def test_airflow_2_builds_the_example_from_the_composer_layout(cli, tmp_path):
    # A shell stands for ssh, and tmp_path for the bucket.
    remote = shlex.join(["sh", "-c", f"{LINEAGE} {{quoted}}"])
    scheduler = airflow(
        "2.10.5", tmp_path, LINEAGE_COMMAND=remote, LINEAGE_HOME=str(tmp_path / "etl")
    )
    places = ("--mesh-path", tmp_path / "data/shop", "--landing-root", EXAMPLE / "landing")
    assert (
        cli("export", "composer", EXAMPLE, "--out", ".", "--name", "shop", *places, *NIGHTLY).code
        == 0
    )

    seen = scheduler.probe("read_dags.py", tmp_path / "dags")
    assert seen["errors"] == {}
    assert seen["dags"]["shop"]["schedule"] == "30 2 * * *"
    assert task_edges(seen["dags"]["shop"]["tasks"]) == EXAMPLE_EDGES

    scheduler.run("airflow", "db", "migrate")
    scheduler.run("airflow", "dags", "test", "shop")
    assert pipeline_run_of_the_example(cli, tmp_path / "etl")


def test_dagster_builds_the_example(cli, tmp_path, dagster):
    cli("export", "dagster", EXAMPLE, "--out", "shop.py", "--command", LINEAGE, *NIGHTLY)
    seen = dagster.probe("materialize.py", tmp_path / "shop.py")
    assets = seen["assets"]
    assert sorted(key.replace("/", ".") for key in seen["built"]) == sorted(EXAMPLE_PARENTS)
    assert pipeline_run_of_the_example(cli, tmp_path / "home") == seen["run"]
    assert {
        (parent.replace("/", "."), child.replace("/", "."))
        for parent, child in task_edges(assets)
        if not assets[parent]["external"]
    } == EXAMPLE_EDGES
    assert "external/sales/shop/Web_shop" in assets["sales/bronze_orders"]["after"]
    assert assets["sales/silver_orders"]["group"] == "sales"
    assert {"team:Sales_Analytics", "leo@example.com"} <= set(
        assets["sales/silver_orders"]["owners"]
    )
    assert seen["schedules"] == ["30 2 * * *"]


@pytest.mark.long
def test_dagster_takes_odd_names_and_retries_a_failure(cli, tmp_path, dagster):
    mesh = write_awkward(tmp_path / "mesh")
    write_system(mesh, {"bad": {"reads": ["nowhere.gone"]}, "next": {"reads": ["bad"]}}, "e")
    cli("export", "dagster", mesh, "--out", "odd.py", "--command", LINEAGE, *NIGHTLY)
    seen = dagster.probe("materialize.py", tmp_path / "odd.py")
    assert [key.split("/")[0] for key in seen["built"]] == ["d"] * 4
    assert seen["failed"] == seen["retried"] == ["e__bad"]
    described = {asset["description"] for asset in seen["assets"].values()}
    assert {f"{name} (external)" for name in AWKWARD} <= described


def test_parallel_tasks_queue_for_the_warehouse(cli, tmp_path):
    mesh = write_system(tmp_path / "mesh", {name: {} for name in "abc"})
    with Warehouse(tmp_path / "home").write():
        tasks = [
            subprocess.Popen(
                [*shlex.split(LINEAGE), "run", mesh, "--select", f"dataset:d.{name}"],
                stderr=subprocess.PIPE,
                text=True,
            )
            for name in "abc"
        ]
        assert all("Waiting for another process" in task.stderr.readline() for task in tasks)
    for task in tasks:
        task.communicate()
    assert [task.returncode for task in tasks] == [0, 0, 0]
    assert cli("plan", mesh, "--outdated", "--json").json["total"] == 0
    assert all(cli("show", f"d.{name}").code == 0 for name in "abc")
