"""A value that a contract masks is in no byte of the home folder, or of its backup."""

import gzip
import random
import signal
import stat
import time
from hashlib import sha256
from pathlib import Path

import pytest

from ingest_jobs.database import Database
from ingest_jobs.warehouse import Warehouse
from tests.faults.victim import Victim
from tests.ingest_jobs.contracts.homes import arrive, contract, holding, table

ANN, BOB = "ann@example.com", "bob@example.com"
MASKS = (None, "partial", "tokenize", "encrypt", "hash", "redact", "nullify")
KILL_POINTS = (
    "ingest_jobs.contracts.protection.Protection.mask",
    "ingest_jobs.ledger.Ledger.append",
    "ingest_jobs.erasure.remove_files",
    "ingest_jobs.ledger.Ledger.finish_erasures",
)
pytestmark = pytest.mark.slow


@pytest.fixture
def mesh(tmp_path, monkeypatch):
    monkeypatch.delenv("LAKELOGIC_PII_SALT", raising=False)
    monkeypatch.setenv("LAKELOGIC_PII_KEY", "key")
    return tmp_path / "mesh"


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


def run(cli, *options):
    result = cli("run", "mesh", *options)
    assert result.code == 0, result.out + result.err
    return result


def said(result):
    return " ".join((result.out + result.err).split())


def killed(mesh, home, function, temporary):
    """Kills a run as it enters a function. False if it ended without doing so."""
    environment = {"LAKELOGIC_PII_KEY": "key", "TMPDIR": str(temporary)}
    victim = Victim(
        "run", mesh, "--home", home, watch=[function], pause=True, environment=environment
    )
    try:
        victim.wait_for_entry()
    except AssertionError:
        return False
    return victim.kill().code == -signal.SIGKILL


class Story:
    """A contract that is edited at random as its files arrive, and a table built from it."""

    def __init__(self, mesh, seed):
        self.mesh, self.random = mesh, random.Random(seed)
        self.strategy = self.random.choice(["append", "merge", "overwrite", "scd2"])
        self.name, self.phase, self.mask = "email", "pre", self.random.choice([None, None, "hash"])
        self.shouts = self.random.random() < 0.5
        self.values, self.never_plain, self.files = [], [], 0
        contract(mesh, "child", ["id"], source=table("t"))
        self.write()

    def write(self, *steps):
        rename = [{"phase": self.phase, "rename": {"from": "email", "to": self.name}}]
        shout = [{"phase": "pre", "derive": {"field": "shout", "sql": "CONCAT(email, '!')"}}]
        contract(
            self.mesh,
            "t",
            ["id", (self.name, self.mask)],
            primary_key=["id"],
            materialization={"strategy": self.strategy, "scd2": {"track_columns": ["city"]}},
            transformations=[*steps, *shout * self.shouts, *rename * (self.name != "email")],
            quality={"row_rules": [{"name": "known", "sql": "city <> 'Atlantis'"}]},
        )

    def value(self):
        self.values.append(f"{self.random.getrandbits(64):016x}@example.com")
        self.never_plain += self.values[-1:] if self.mask else []
        return self.values[-1]

    def arrive(self, extra=""):
        self.files += 1
        rows = [f"{self.files}{city},{self.value()},{city}" for city in ("Oslo", "Atlantis")]
        text = "\n".join(["id,email,city", *rows, extra])
        return arrive(self.mesh, f"t/{self.files}.csv", text)

    def edit(self):
        self.name = self.random.choice(["email", "contact", "address"])
        self.phase = self.random.choice(["pre", "post"])
        self.shouts &= self.random.random() < 0.5
        self.mask = self.random.choice(MASKS[MASKS.index(self.mask) :][:5])
        self.write()


@pytest.mark.parametrize("seed", range(6))
def test_after_any_runs_renames_and_failures_no_masked_value_is_left(
    cli, mesh, home, tmp_path, seed
):
    story = Story(mesh, seed)
    for _ in range(4):
        story.arrive()
        match story.random.choice(["run", "run", "refresh", "bad row", "bad step", "kill"]):
            case "run":
                result = cli("run", "mesh")
            case "refresh":
                result = cli("run", "mesh", "--full-refresh")
            case "bad row":
                path = story.arrive(f"9,a,b,{story.value()}")
                result = cli("run", "mesh")
                path.unlink()
                assert result.code
            case "bad step":
                failing = story.random.choice(["RAISE_ERROR(email)", "CAST(email AS INT)"])
                story.write({"phase": "pre", "derive": {"field": "city", "sql": failing}})
                result = cli("run", "mesh")
                assert result.code
            case "kill":
                killed(mesh, home, story.random.choice(KILL_POINTS[:2]), tmp_path)
                result = cli("doctor")
        assert not any(value in said(result) for value in story.never_plain)
        assert not holding(home, story.never_plain)
        story.edit()

    story.mask = story.mask or "hash"
    story.write()
    if story.random.random() < 0.5:
        killed(mesh, home, story.random.choice(KILL_POINTS), tmp_path)
    if (result := cli("run", "mesh")).code:
        assert "--full-refresh" in said(result)
        run(cli, "--full-refresh")
    assert cli("backup", "backup.zip").code == 0
    assert not holding(home, story.values)
    assert not holding(tmp_path / "backup.zip", story.values)
    # Again as DuckDB reads them, since it may have compressed them.
    for name in cli("sql", "SHOW ALL TABLES", "--json").json:
        rows = cli("sql", f"FROM {name['schema']}.{name['name']}", "--json").out
        assert not any(value in rows for value in story.values)


def test_the_search_finds_what_free_blocks_hold(cli, mesh, home, tmp_path, monkeypatch):
    """Otherwise the test above could not fail."""
    story = Story(mesh, 0)
    story.mask = None
    story.write()
    story.arrive()
    run(cli)
    cli("backup", "backup.zip")
    for value in story.values:
        assert "home/warehouse.duckdb" in holding(tmp_path / "backup.zip", [value])
    monkeypatch.setattr(Database, "_compact", lambda *_: None)
    story.mask = "redact"
    story.write()
    run(cli, "--full-refresh")
    assert holding(home, story.values) == {"warehouse.duckdb"}


@pytest.mark.parametrize("function", KILL_POINTS[2:])
def test_a_backup_finishes_what_a_killed_run_had_to_remove(cli, mesh, home, tmp_path, function):
    arrive(mesh, "t/1.csv", f"id,email\n1,{ANN}\n")
    contract(mesh, "t", ["id", "email"])
    run(cli)
    contract(mesh, "t", ["id", ("email", "redact")])
    assert killed(mesh, home, function, tmp_path)
    assert holding(home, [ANN])
    assert "lineage purge --yes" in said(cli("doctor"))
    assert cli("backup", "backup.zip").code == 0
    assert not holding(tmp_path / "backup.zip", [ANN]) | holding(home, [ANN])


def test_what_a_killed_run_unpacked_is_removed_at_once(mesh, home, tmp_path):
    arrive(mesh, "t/1.csv.gz", "").write_bytes(gzip.compress(f"email\n{ANN}\n".encode()))
    contract(mesh, "t", [("email", "redact")])
    (temporary := tmp_path / "temporary").mkdir()
    watch, environment = ["ingest_jobs.files.reader.checked_format"], {"TMPDIR": str(temporary)}
    victim = Victim("run", mesh, "--home", home, watch=watch, pause=True, environment=environment)
    victim.wait_for_entry()
    assert holding(temporary, [ANN])
    assert victim.kill().code == -signal.SIGKILL
    deadline = time.monotonic() + 30
    while any(temporary.glob("lineage-scratch-*")) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not holding(temporary, [ANN]) | holding(home, [ANN])


def test_a_masked_column_that_a_file_has_twice_is_refused(cli, mesh, home):
    arrive(mesh, "t/1.csv", f"id,email,Email\n1,{ANN},{BOB}\n")
    contract(mesh, "t", ["id", ("email", "hash")])
    assert "has email twice" in said(cli("run", "mesh"))
    assert not holding(home, [ANN, BOB])
    contract(mesh, "t", ["id", ("email", "hash"), ("email_2", "hash")])
    run(cli)


@pytest.mark.parametrize(
    "cast", ["CAST(ssn AS BIGINT)", "TRY_CAST(ssn AS DECIMAL(12, 0))", "ssn::int"]
)
def test_a_cast_of_a_masked_field_takes_its_mask(cli, mesh, cast):
    arrive(mesh, "t/1.csv", "ssn\n987654321\n")
    derived = {"n": cast, "last": "CAST(ssn AS INT) % 10", "digit": "CAST(last AS BIGINT)"}
    steps = [{"derive": {"field": name, "sql": sql}} for name, sql in derived.items()]
    contract(mesh, "t", [("ssn", "redact")], transformations=steps)
    run(cli)
    rows = cli("sql", "SELECT n, digit FROM d.t", "--json").json
    assert rows == [{"n": "***REDACTED***", "digit": 1}]


def test_a_renamed_column_is_masked_in_the_rows_that_keep_its_old_name(cli, mesh, home):
    arrive(mesh, "t/1.csv", f"id,mail\n1,{ANN}\n")
    for name, mask in (("email", None), ("contact", "redact")):
        step = {"phase": "pre", "rename": {"from": "mail", "to": name}}
        contract(mesh, "t", ["id", (name, mask)], transformations=[step])
        run(cli)
    assert cli("sql", "SELECT email FROM d.t", "--json").json == [{"email": "***REDACTED***"}]
    assert not holding(home, [ANN])


def test_an_old_column_that_cannot_be_explained_stops_a_new_mask(cli, mesh, home):
    arrive(mesh, "t/1.csv", f"id,email\n1,{ANN}\n")
    contract(mesh, "t", ["id", "email"])
    run(cli)
    arrive(mesh, "t/2.csv", f"id,contact\n2,{BOB}\n")
    contract(mesh, "t", ["id", ("contact", "hash")])
    assert "email from earlier runs, which may hold the plain" in said(cli("run", "mesh"))
    contract(mesh, "t", ["id", ("contact", "hash"), ("email", "redact")])
    run(cli)
    assert not holding(home, [ANN, BOB])


def test_text_made_downstream_from_a_value_that_is_masked_now_has_to_be_rebuilt(cli, mesh, home):
    arrive(mesh, "t/1.csv", f"id,email\n1,{ANN}\n")
    contract(mesh, "t", ["id", "email"])
    steps = [{"sql": "SELECT CONCAT(id, ' ', email) AS line FROM source"}]
    contract(mesh, "child", ["line"], source=table("t"), transformations=steps)
    contract(mesh, "grandchild", ["line"], source=table("child"))
    run(cli)
    contract(mesh, "t", ["id", ("email", "hash")])
    run(cli, "--select", "t")
    assert "masked since: d.child" in said(cli("doctor"))
    for name in ("child", "grandchild"):
        if (result := cli("run", "mesh", "--select", name)).code:
            assert "--full-refresh" in said(result)
            run(cli, "--select", name, "--full-refresh")
    assert not holding(home, [ANN])
    assert "masked since" not in said(cli("doctor"))


@pytest.mark.parametrize("strategy", ["append", "overwrite"])
def test_a_mask_is_not_passed_over_for_want_of_files(cli, mesh, home, strategy):
    path = arrive(mesh, "t/1.csv", f"id,email\n1,{ANN}\n")
    contract(mesh, "t", ["id", "email"])
    run(cli)
    path.unlink()
    source = {"type": "landing", "path": "in/t/", "empty_behavior": "skip"}
    write = {"strategy": strategy}
    contract(mesh, "t", ["id", ("email", "hash")], source=source, materialization=write)
    if strategy == "overwrite":
        assert "lack the mask of email" in said(cli("run", "mesh"))
    else:
        run(cli)
        assert not holding(home, [ANN])


def test_neither_a_watermark_nor_a_rule_records_a_masked_value(cli, mesh, home):
    arrive(mesh, "t/1.csv", "id,pay\n1,987654321\n")
    source = {"type": "landing", "path": "in/t/", "load_mode": "incremental"}
    contract(mesh, "t", ["id", "pay"], source=source | {"watermark_field": "pay"})
    run(cli)
    contract(mesh, "t", ["id", ("pay", "hash")], source=source | {"watermark_field": "pay"})
    assert "the watermark field pay is masked" in said(cli("run", "mesh"))
    rule = {"name": "r", "sql": "MAX(CAST(pay AS BIGINT))", "must_be_less_than": 5}
    contract(mesh, "t", ["id", ("pay", "hash")], quality={"dataset_rules": [rule]})
    assert "r failed: expected less than 5" in said(run(cli, "--full-refresh"))
    assert not holding(home, ["987654321", "987,654,321"])
    assert "987654321" not in cli("sql", "FROM _lineage.runs", "--json").out


def test_a_masked_file_has_a_hash_and_no_copy(cli, mesh, home):
    path = arrive(mesh, "t/1.csv", f"id,email\n1,{ANN}\n")
    digest = sha256(path.read_bytes()).hexdigest()
    contract(mesh, "t", ["id", ("email", "hash")])
    run(cli)
    [origin] = cli("trace", "d.t", "--json").json["origins"]
    assert (origin["sha256"], origin["staged"], origin["certainty"]) == (digest, None, "exact")

    def verified():
        result = cli("verify", "--json")
        [file] = result.json["files"]
        return result.code, file["status"], "not kept" in (file["reason"] or "")

    assert verified() == (0, "intact", False)
    path.write_text("id,email\n")
    assert verified() == (0, "unavailable", True)
    path.unlink()
    assert verified() == (0, "unavailable", True)
    assert cli("doctor").code == 0


def test_a_file_that_was_also_ingested_is_kept(cli, mesh, home):
    path = arrive(mesh, "t/1.csv", f"id,email\n1,{ANN}\n")
    contract(mesh, "t", ["id", "email"])
    run(cli)
    assert cli("ingest", path).code == 0
    contract(mesh, "t", ["id", ("email", "hash")])
    run(cli)
    assert cli("purge", "--yes", "--json").json["files"] == []
    assert (home / "staged" / sha256(path.read_bytes()).hexdigest()).exists()


@pytest.mark.parametrize("command", [("run", "mesh"), ("sync", "mesh")])
def test_the_home_and_its_backup_are_their_owners_alone(cli, mesh, home, tmp_path, command):
    arrive(mesh, "t/1.csv", "id\n1\n")
    contract(mesh, "t", ["id"])
    home.mkdir(0o755)
    assert cli(*command).code == 0
    cli("backup", "backup.zip")
    cli("restore", "backup.zip", "--home", "other")
    modes = [stat.S_IMODE((tmp_path / n).stat().st_mode) for n in ("home", "other", "backup.zip")]
    assert modes == [0o700, 0o700, 0o600]


def test_a_run_spills_outside_the_home(home):
    with Warehouse(home).write() as db:
        [(folder,)] = db.execute("SELECT current_setting('temp_directory')").fetchall()
        assert Path(folder).parent.exists()
        assert not Path(folder).is_relative_to(home)
    assert not Path(folder).parent.exists()


def test_a_load_that_waits_for_a_compaction_goes_into_the_new_file(cli, mesh, home):
    path = arrive(mesh, "t/1.csv", "id\n1\n")
    cli("ingest", path, "--table", "s_a.first")
    purging = Victim("purge", "--yes", "--home", home, watch=[KILL_POINTS[3]], pause=True)
    purging.wait_for_entry()
    waits = ["ingest_jobs.database.Database._attach_when_free"]
    loading = Victim("ingest", path, "--table", "s_a.second", "--home", home, watch=waits)
    loading.wait_for_entry()
    purging.resume()
    assert (purging.ending().code, loading.ending().code) == (0, 0)
    assert cli("sql", "SELECT first.id FROM s_a.first, s_a.second", "--json").json == [{"id": 1}]
