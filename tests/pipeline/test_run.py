import threading

import pytest

from catalog.olc.mesh import load_mesh
from catalog.pipeline.execution import Watcher, execute
from catalog.pipeline.report import Status, StepResult
from ingest_jobs.warehouse import Warehouse
from tests.ingest_jobs.contracts.landing import write_landing
from tests.pipeline.meshes import EXAMPLE, EXAMPLE_PARENTS, key, rideflow_reads, write_system
from tests.shared_data import shared

FORK = {
    "a": {},
    "b": {"reads": ["a"]},
    "c": {"reads": ["b"]},
    "y": {},
    "z": {"reads": ["y"]},
}
PATIENCE = 60


def statuses(result):
    return {step["name"]: step["status"] for step in result.json["steps"]}


def count(cli, table):
    return cli("sql", f"SELECT count(*) AS n FROM {table}", "--json").json[0]["n"]


def assert_rows_add_up(rows):
    ways = ("Written", "Quarantined", "Filtered", "Deduplicated", "Aggregated")
    assert rows["rowsRead"] + rows["rowsAdded"] == sum(rows[f"rows{way}"] for way in ways)


@pytest.mark.slow
def test_the_example_runs_under_one_id_and_reaches_the_graph(cli, sqlite_catalog, tmp_path):
    result = cli("run", EXAMPLE)
    assert result.code == 0
    # contracts/README.md lists these faults.
    assert "377 read = 370 written + 2 quarantined + 2 filtered + 3 deduplicated" in result.out
    assert count(cli, "sales.silver_orders") == 370
    entries = [Warehouse(tmp_path / "home").latest(table) for table in EXAMPLE_PARENTS]
    (run_id,) = {entry.pipeline_run_id for entry in entries}
    assert f"Pipeline run {run_id}: 15 built." in result.out
    assert sqlite_catalog.show("gold_callback_list").recent_runs[0].pipeline_run_id == run_id
    assert "15 up to date" in cli("run", EXAMPLE).out


@pytest.mark.slow
def test_a_failure_skips_only_its_descendants_and_a_rerun_resumes(cli, tmp_path):
    broken = {"reads": ["a"], "transformations": [{"sql": "SELECT nope AS id FROM source"}]}
    mesh = write_system(tmp_path / "mesh", FORK | {"b": broken, "d": {"after": ["c"]}})
    first = cli("run", mesh, "--json")
    assert (first.code, first.json["ok"]) == (1, False)
    assert statuses(first) == dict.fromkeys("ayz", "built") | {
        "b": "failed",
        "c": "skipped",
        "d": "skipped",
    }
    assert first.json["steps"][-1]["blockedBy"] == ["dataset:d.b"]
    text = cli("run", mesh).out
    assert "nope" in text
    assert "  skipped because of it: d.c\n  skipped because of it: d.d\n" in text

    write_system(mesh, FORK | {"d": {"after": ["c"]}})
    again = cli("run", mesh, "--json")
    assert again.code == 0
    assert statuses(again) == dict.fromkeys("ayz", "up-to-date") | dict.fromkeys("bcd", "built")
    assert count(cli, "d.c") == 3


@pytest.mark.slow
def test_only_what_is_outdated(cli, tmp_path):
    mesh = write_system(tmp_path / "mesh", FORK)
    assert cli("plan", mesh, "--outdated", "--json").json["total"] == 5
    cli("run", mesh)
    assert cli("plan", mesh, "--outdated").out == "No selected contract is out of date.\n"
    assert "nothing to run" in cli("run", mesh, "--outdated").out

    (mesh / "d/s/t0.csv").write_text("id\n7\n")
    for selection, expected in (([], "abc"), (["-s", "a c z"], "ac"), (["-s", "c"], "")):
        waves = cli("plan", mesh, "--outdated", *selection, "--json").json["waves"]
        assert waves == [[f"dataset:d.{each}"] for each in expected]
    assert "d.c rests on d.a, which is out" in cli("plan", mesh, "--outdated", "-s", "c").out
    assert statuses(cli("run", mesh, "--outdated", "--json")) == dict.fromkeys("abc", "built")
    assert count(cli, "d.c") == 1
    assert set(statuses(cli("run", mesh, "--force", "--json")).values()) == {"built"}


def test_one_contract_takes_a_file_even_if_it_is_unregistered(cli, tmp_path):
    mesh = write_system(tmp_path / "mesh", FORK | {"draft": {"registered": False, "source": None}})
    (tmp_path / "rows.csv").write_text("id\n1\n2\n")
    assert cli("run", mesh / "d/s/t5.yaml", "--input", "rows.csv").code == 0
    assert count(cli, "d.draft") == 2
    assert "--input is for one contract, not 5" in cli("run", mesh, "--input", "rows.csv").err


def test_a_disabled_contract_is_not_run_by_its_file(cli):
    result = cli("run", EXAMPLE / "roastery/roast_log/gold_roast_plan.yaml")
    assert result.code == 2
    assert "gold_roast_plan is disabled" in result.err


def test_variables_come_from_the_command_and_from_lineage_yaml(cli, tmp_path):
    source = {"type": "landing", "path": "${FOLDER}/${FILE}.csv", "format": "csv"}
    mesh = write_system(tmp_path / "mesh", {"a": {"source": source}})
    (tmp_path / "lineage.yaml").write_text(f"set: {{FOLDER: '{mesh}/d/s', FILE: other}}")
    assert cli("run", mesh, "--set", "FILE=t0").code == 0
    assert count(cli, "d.a") == 3


@pytest.mark.slow
@pytest.mark.long
def test_the_real_mesh_runs_but_for_two_contracts_and_what_needs_them(cli, tmp_path):
    mesh = shared("rideflow-mesh")
    write_landing(load_mesh(mesh), tmp_path / "landing")
    result = cli("run", mesh, "--landing-root", tmp_path / "landing", "--json")
    steps = {key(step["id"]): step for step in result.json["steps"]}
    assert (result.code, steps.keys()) == (1, rideflow_reads(mesh).keys())
    assert [step["message"] for step in steps.values() if step["status"] == "failed"] == []

    refused = {
        step["id"]: step["message"] for step in steps.values() if step["status"] == "refused"
    }
    assert sorted(message.split("`")[1] for message in refused.values()) == [
        "external_logic",
        "extraction",
    ]
    built = [step for step in steps.values() if step["status"] == "built"]
    for step in steps.values():
        if step["status"] != "built" and step["id"] not in refused:
            assert step["status"] == "skipped"
            assert set(step["blockedBy"]) <= refused.keys()
    assert len(built) >= 55
    for step in built:
        assert_rows_add_up(step)
        assert step["rowsInTable"] > 0
    assert_rows_add_up(result.json)


@pytest.fixture
def fork(sqlite_catalog, tmp_path):
    return sqlite_catalog.pipeline.plan(write_system(tmp_path / "mesh", FORK))


def test_a_step_waits_for_its_own_parents_and_not_for_its_wave(fork):
    c_is_built, finished = threading.Event(), []

    def work(step):
        if step.name == "y":
            assert c_is_built.wait(PATIENCE)
        finished.append(step.name)
        if step.name == "c":
            c_is_built.set()
        return StepResult(step, Status.BUILT)

    execute(fork, work, 2, Watcher())
    assert finished == ["a", "b", "c", "y", "z"]


@pytest.mark.parametrize("jobs", [1, 2])
def test_no_more_than_jobs_run_at_once(fork, jobs):
    class Gauge(Watcher):
        now = most = 0

        def started(self, step):
            self.now += 1
            self.most = max(self.most, self.now)

        def finished(self, result):
            self.now -= 1

    execute(fork, lambda step: StepResult(step, Status.BUILT), jobs, gauge := Gauge())
    assert gauge.most == jobs


def test_an_interrupt_starts_nothing_more(fork):
    class Impatient(Watcher):
        def finished(self, result):
            raise KeyboardInterrupt

    ran = []
    with pytest.raises(KeyboardInterrupt):
        execute(fork, lambda s: ran.append(s.name) or StepResult(s, Status.BUILT), 1, Impatient())
    assert ran == ["a"]
