"""A kind of source from another package, which is the example in the manual."""

import json
import os
import re
import subprocess
import sys

import pytest

from tests.shared_data import ROOT

pytestmark = pytest.mark.slow

MANUAL = (ROOT / "docs/custom-sources.md").read_text(encoding="utf-8")
(PLUGIN,) = re.findall(r"```python\n(# board_packs.py\n.*?)```", MANUAL, re.DOTALL)
DEFERRED = """
from dataclasses import dataclass
from catalog.model.claims import Claims, DeferredUnit, NodeClaim, Unit
from catalog.model.kinds import Precedence
from catalog.sources.interface import SourceType, option

@dataclass
class Settings:
    counter: str = option("A server.", url=True)
    step: int = option("How far to count.", default=1)

def read(settings, context):
    count = (context.state or 0) + settings.step
    units = {
        "fixed": DeferredUnit("same", lambda: Unit([NodeClaim("group:fixed", "Fixed")])),
        "count": Unit([NodeClaim("group:count", f"Count {count}")]),
    }
    return Claims("counter", units, state=count)

SOURCE = SourceType("counter", Precedence.APPLICATION, Settings, read)
"""


@pytest.fixture
def site(tmp_path):
    """Laid out as pip leaves a package."""
    about = tmp_path / "site/board_packs-1.0.dist-info"
    about.mkdir(parents=True)
    (about / "METADATA").write_text("Metadata-Version: 2.1\nName: board-packs\nVersion: 1.0\n")
    (about / "entry_points.txt").write_text("[lineage.sources]\npacks = board_packs:SOURCE\n")
    return about.parent


@pytest.fixture
def lineage(tmp_path, site):
    def run(*arguments, **variables):
        own = {"PYTHONPATH": str(site), "PYTHONDONTWRITEBYTECODE": "1", "COLUMNS": "200"}
        environment = os.environ | own | {"LINEAGE_HOME": str(tmp_path / "home")} | variables
        command = [sys.executable, "-m", "catalog", *arguments]
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        return done.stdout + done.stderr

    return run


def test_it_gets_a_flag_a_key_and_help_and_outlives_its_package(lineage, site, tmp_path, cli):
    (site / "board_packs.py").write_text(PLUGIN)
    (tmp_path / "packs.csv").write_text("report,table\nQ1 pack,sales.orders\n")
    assert re.search(r"--board-packs .*A CSV of reports", lineage("sync", "--help"))
    assert "packs: revision 1" in lineage("sync", "--board-packs", "packs.csv")

    (tmp_path / "lineage.yaml").write_text("sources:\n  packs: {board_packs: packs.csv}\n")
    assert "packs: unchanged" in lineage("sync")
    (tmp_path / "lineage.yaml").unlink()

    # In this process, the package is not installed.
    assert [hit["name"] for hit in cli("impact", "sales.orders", "--json").json["hits"]] == [
        "Q1 pack"
    ]
    assert cli("doctor", "--deep").code == 0
    assert cli("forget", "packs", "--json").json["sources"][0]["nodes"]["removed"] == 2


def test_it_gets_its_settings_and_its_state_and_is_read_again_when_it_changes(
    lineage, site, tmp_path, sqlite_catalog
):
    (site / "board_packs.py").write_text(DEFERRED)
    (tmp_path / "lineage.yaml").write_text("sources:\n  c: {counter_env: URL, step: 5}\n")
    url = "https://me:hunter2@counter.example"
    lineage("sync", URL=url)
    (site / "board_packs.py").write_text(DEFERRED.replace('"Fixed"', '"Mended"'))
    assert "nodes +0 ~2 -0" in lineage("sync", "--counter", url, "--name", "c", "--step", "2")
    names = [sqlite_catalog.node(each).name for each in ("group:count", "group:fixed")]
    assert names == ["Count 7", "Mended"]
    assert "hunter2" not in json.dumps(sqlite_catalog.sources()[0].location)
    assert "--step goes with --counter" in lineage("sync", "--dbt", "x", "--step", "2")


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("import absent", "cannot be loaded: No module named 'absent'"),
        (DEFERRED.replace("step", "force"), "has a setting whose name is taken, 'force'"),
    ],
)
def test_a_broken_one_is_named(lineage, site, code, cause):
    (site / "board_packs.py").write_text(code)
    assert f"error: The source plugin 'packs' (board_packs:SOURCE) {cause}" in lineage("sync")
