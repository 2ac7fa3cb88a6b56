"""A large sync, in a process with one thread, where units are built by forked workers."""

import subprocess
import sys

import pytest

from benchmarks.meshes import write_mesh
from catalog import Catalog
from catalog.sync import units
from tests.graphs import whole_graph


def sync(mesh, home):
    command = [sys.executable, "-m", "catalog", "sync", mesh, "--home", home]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


@pytest.mark.slow
def test_workers_give_the_same_graph_and_the_same_errors(tmp_path, sqlite_catalog, monkeypatch):
    mesh = tmp_path / "mesh"
    files = write_mesh(mesh, units.WORTH_FORKING)
    sound = files[300].read_text()
    files[300].write_text(sound + "version: again\n")
    refused = sync(mesh, tmp_path / "forked")
    assert refused.returncode == 2
    assert f"{files[300].name}:{len(sound.splitlines()) + 1}: duplicate key" in refused.stderr

    files[300].write_text(sound)
    assert sync(mesh, tmp_path / "forked").returncode == 0
    monkeypatch.setattr(units, "WORTH_FORKING", 10**9)
    sqlite_catalog.sync(mesh)
    with Catalog(tmp_path / "forked") as forked:
        assert whole_graph(forked) == whole_graph(sqlite_catalog)
