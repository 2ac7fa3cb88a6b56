import gc
import json
import os
import tempfile
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import HealthCheck, settings

from catalog import Catalog
from catalog.cli.run import run
from tests.stores import neo4j_store, wipe

pytest_plugins = ["tests.services.fixtures", "tests.notify.fixtures"]

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# NEO4J_URI may be somebody's production catalog, so no test may ever see it.
for name in list(os.environ):
    if name.startswith(("NEO4J_", "LINEAGE_", "OPENLINEAGE_")) and not name.startswith(
        "LINEAGE_TEST"
    ):
        del os.environ[name]

# Neo4j and Spark live too briefly here for the optimising compiler or G1 to repay their CPU time.
os.environ.setdefault("JDK_JAVA_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")

SERVERS = {"neo4j", "postgres", "mariadb", "browser", "spark", "pyspark"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A test is slow if it has a server as a fixture, or as a parameter that picks one."""
    for item in items:
        parameters = item.callspec.id.split("-") if hasattr(item, "callspec") else ()
        if SERVERS.intersection([*item.fixturenames, *parameters]):
            item.add_marker(pytest.mark.slow)


def pytest_collection_finish():
    """Keeps the garbage collector from going over every module and test, again and again."""
    gc.freeze()
    gc.set_threshold(20_000, 20, 20)


@pytest.fixture
def empty_neo4j(neo4j):
    """The test server with no catalog in it, for this test alone."""
    name = f"lineage-test-{sha256(neo4j.uri.encode()).hexdigest()[:12]}.lock"
    with FileLock(Path(tempfile.gettempdir(), name)):
        wipe(neo4j)
        yield neo4j


@pytest.fixture
def sqlite_catalog(tmp_path):
    with Catalog(tmp_path / "home") as catalog:
        yield catalog


@pytest.fixture
def neo4j_catalog(tmp_path, empty_neo4j):
    with Catalog(tmp_path / "home", store=neo4j_store(empty_neo4j)) as catalog:
        yield catalog


@pytest.fixture(params=["sqlite", "neo4j"])
def catalog(request):
    """An empty catalog; the test runs once on each store."""
    return request.getfixturevalue(f"{request.param}_catalog")


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs `lineage` in this process, in `tmp_path`, on the home that `sqlite_catalog` has."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LINEAGE_HOME", str(tmp_path / "home"))

    def lineage(*arguments):
        capsys.readouterr()
        code = run([str(each) for each in arguments])
        return Result(code, *capsys.readouterr())

    return lineage
