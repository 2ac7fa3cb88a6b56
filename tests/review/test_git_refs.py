import os
import shlex
import subprocess

import pytest
import yaml

from tests.olc.files import write
from tests.review.meshes import DAILY, ORDERS, codes, edit, sales
from tests.shared_data import ROOT

TO_TEXT = (ORDERS, "quantity, type: integer", "quantity, type: text")


def git(*arguments):
    settings = ["-c", "user.name=T", "-c", "user.email=t@example.com"]
    environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    done = subprocess.run(
        ["git", *settings, *arguments], env=environment, capture_output=True, check=True
    )
    return done.stdout


def commit(tag):
    git("add", "-A")
    git("commit", "--allow-empty", "-m", tag)
    git("tag", tag)


@pytest.fixture
def repository(cli, tmp_path, monkeypatch):
    folder = write(tmp_path / "repo", {".gitattributes": "*.yaml export-ignore"})
    monkeypatch.chdir(folder)
    git("init")
    commit("empty")
    sales(folder / "mesh")
    commit("v1")
    sales(folder / "mesh", TO_TEXT)
    commit("v2")
    return folder


@pytest.mark.parametrize(
    "arguments",
    [
        ("v1", "v2"),
        ("HEAD~1", "mesh"),
        ("v1", "v2", "--path", "mesh/shop"),
        ("v1:mesh", "v2"),
        ("v1", f"mesh/{ORDERS}"),
    ],
)
def test_refs_and_folders(cli, repository, arguments):
    result = cli("diff", *arguments, "--json")
    (change,) = result.json["changes"]
    assert (result.code, change["code"], change["file"]) == (1, "type-changed", f"mesh/{ORDERS}")


def test_the_checkout_is_left_alone(cli, repository):
    edit(repository / "mesh" / DAILY, "SUM(price)", "AVG(price)")
    before = git("status", "--porcelain"), git("diff"), git("rev-parse", "HEAD")
    assert codes(cli("diff", "v1", "v2", "--json")) == ["type-changed"]
    assert codes(cli("diff", "HEAD", ".", "--json")) == ["logic-changed"]
    assert (git("status", "--porcelain"), git("diff"), git("rev-parse", "HEAD")) == before


def test_a_folder_that_one_commit_lacks_is_empty_there(cli, repository):
    added = cli("diff", "empty", "mesh", "--json")
    assert (added.code, codes(added)) == (0, ["dataset-added"] * 2)
    assert codes(cli("diff", "mesh", "empty", "--json")) == ["dataset-removed"] * 2
    assert "neither v1 nor v2" in cli("diff", "v1", "v2", "--path", "mseh").err


@pytest.mark.parametrize("ref", ["nowhere", "--output=written", "-h", "v1 v2"])
def test_a_ref_is_only_ever_text(cli, repository, ref):
    result = cli("diff", "--", ref, "mesh")
    assert (result.code, f"{ref}: no such file, folder or git ref" in result.err) == (2, True)
    assert git("status", "--porcelain") == b""


def test_a_fault_in_a_commit_is_named_as_git_would(cli, repository):
    edit(repository / "mesh" / ORDERS, "required: true", "required: [1]")
    commit("broken")
    assert f"broken:mesh/{ORDERS}:6: " in cli("diff", "v1", "broken").err


def test_links_lead_into_the_same_commit(cli, repository):
    (repository / "mesh/shop").rename(repository / ".shop")
    (repository / "mesh/shop").symlink_to("../.shop")
    (repository / "mesh/attributes").symlink_to("../.gitattributes")
    commit("linked")
    edit(repository / "mesh" / DAILY, "SUM(price)", "AVG(price)")
    assert codes(cli("diff", "linked", "mesh", "--json")) == ["logic-changed"]


def test_a_system_that_is_its_own_checkout_keeps_its_domain(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(sales(tmp_path / "sales") / "shop")
    git("init")
    commit("v1")
    assert codes(cli("diff", "v1", ".", "--json")) == []


def test_outside_a_repository_a_misspelt_folder_is_named(cli, tmp_path):
    assert "odl: no such file or folder" in cli("diff", "odl", sales(tmp_path / "new")).err


def test_the_pre_commit_hooks(cli, repository, monkeypatch):
    monkeypatch.setenv("GIT_DIR", ".git")  # as git sets it for a hook
    hooks = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    commands = [[*shlex.split(hook["entry"])[1:], *hook["args"]] for hook in hooks]
    assert [cli(*each).code for each in commands] == [0, 0]
    edit(repository / "mesh" / DAILY, "name: units", "name: items")
    assert [cli(*each).code for each in commands] == [1, 1]
    assert cli("diff", "HEAD", "mesh").code == 1
