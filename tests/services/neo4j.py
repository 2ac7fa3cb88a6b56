"""A real Neo4j for tests and benchmarks.

The server is GPL: its jars are cached outside the repository, and are run but never shipped.
"""

import os
import re
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from neo4j import GraphDatabase
from neo4j.exceptions import DriverError, TransientError

from tests.services.host import (
    LOOPBACK,
    Child,
    Unavailable,
    docker_runs,
    free_port,
    on_loopback,
    tail,
    wait_until,
)
from tests.services.maven import jars

DEFAULT_VERSION = "5.26.30"
USERNAME = "neo4j"
PASSWORD = "lineage-test"


@dataclass(frozen=True)
class Neo4jServer:
    uri: str
    username: str = USERNAME
    password: str = PASSWORD


@contextmanager
def neo4j_server(*, heap="1g"):
    """The server at `LINEAGE_TEST_NEO4J_URI`, else a container, else a local process.

    `NEO4J_URI` is never read: it may name production, and tests empty the catalog.
    """
    if uri := os.environ.get("LINEAGE_TEST_NEO4J_URI"):
        yield Neo4jServer(
            uri,
            os.environ.get("LINEAGE_TEST_NEO4J_USERNAME", USERNAME),
            os.environ.get("LINEAGE_TEST_NEO4J_PASSWORD", PASSWORD),
        )
    else:
        # Each test empties the graph, after which every statement would be planned again.
        settings = {"dbms.cypher.min_replan_interval": "1h"}
        local = partial(LocalNeo4j, heap=heap, settings=settings)
        with _container(heap) if docker_runs() else local() as server:
            yield server


class LocalNeo4j:
    """Neo4j as a child process, which keeps its port and its data across restarts.

    As a context manager it starts, and at the end is killed and has its files removed.
    """

    username = USERNAME
    password = PASSWORD

    def __init__(self, *, heap="1g", port=None, version=None, settings=None):
        self.version = version or _wanted_version()
        self.heap = heap
        self.port = port or free_port()
        self.uri = f"bolt://{LOOPBACK}:{self.port}"
        self._java = _find_java(at_least=21 if _is_calendar(self.version) else 17)
        self._classpath = str(jars("org.neo4j", "neo4j", self.version) / "*")
        self._child = None
        self.home = Path(tempfile.mkdtemp(prefix="lineage-neo4j-"))
        self._configure(settings or {})

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self.home)

    @property
    def pid(self):
        return self._child.process.pid

    def start(self):
        """Start the server, and return once it answers a query."""
        main = "Neo4jCommunity" if _is_calendar(self.version) else "CommunityEntryPoint"
        command = [self._java, f"-Xmx{self.heap}", "-cp", self._classpath]
        command += [f"org.neo4j.server.{main}", f"--home-dir={self.home}"]
        command += [f"--config-dir={self.home / 'conf'}"]
        self._child = Child(command, output=self.home / "console.log")
        wait_until(self._is_ready, f"Neo4j at {self.uri}")

    def stop(self):
        """Shut down cleanly."""
        self._end(signal.SIGTERM)

    def kill(self):
        """Crash: nothing is flushed, and the next start recovers from the transaction log."""
        self._end(signal.SIGKILL)

    def _end(self, how):
        if self._child:
            self._child.end(how)
            self._child = None

    def _is_ready(self):
        if not self._child.running:
            logs = tail(self.home / "console.log"), tail(self.home / "logs" / "neo4j.log")
            raise RuntimeError("\n".join([f"Neo4j {self.version} exited as it started:", *logs]))
        return _answers(self)

    def _configure(self, more):
        settings = {
            "server.default_listen_address": LOOPBACK,
            "server.bolt.listen_address": f"{LOOPBACK}:{self.port}",
            "server.bolt.advertised_address": f"{LOOPBACK}:{self.port}",
            "server.http.enabled": "false",
            **_common_settings(self.version),
            **more,
        }
        conf = self.home / "conf"
        conf.mkdir()
        (conf / "neo4j.conf").write_text("".join(f"{k}={v}\n" for k, v in settings.items()))
        admin = [self._java, "-cp", self._classpath, "org.neo4j.cli.AdminTool"]
        subprocess.run(
            [*admin, "dbms", "set-initial-password", self.password],
            env={**os.environ, "NEO4J_HOME": str(self.home), "NEO4J_CONF": str(conf)},
            stdout=subprocess.DEVNULL,
            check=True,
        )


@contextmanager
def _container(heap):
    from testcontainers.core.container import DockerContainer

    version = _wanted_version()
    container = on_loopback(DockerContainer(f"neo4j:{version}"), 7687)
    container.with_env("NEO4J_AUTH", f"{USERNAME}/{PASSWORD}")
    for name, value in {"server.memory.heap.max_size": heap, **_common_settings(version)}.items():
        container.with_env("NEO4J_" + name.replace("_", "__").replace(".", "_"), value)
    with container:
        server = Neo4jServer(f"bolt://{LOOPBACK}:{container.get_exposed_port(7687)}")
        wait_until(lambda: _answers(server), f"Neo4j at {server.uri}")
        yield server


def _common_settings(version):
    """Nothing calls home, and a test server does not reserve 256 MB of log per database."""
    off = ["dbms.usage_report.enabled", "client.allow_telemetry", "db.tx_log.preallocate"]
    if _is_calendar(version):
        off += ["dbms.fleet_manager.enabled", "server.fleet_discovery.enabled"]
    return dict.fromkeys(off, "false")


def _answers(server):
    try:
        with (
            GraphDatabase.driver(server.uri, auth=(server.username, server.password)) as driver,
            driver.session() as session,
        ):
            session.run("RETURN 1").consume()
    except (DriverError, TransientError):
        return False
    return True


def _wanted_version():
    return os.environ.get("LINEAGE_TEST_NEO4J_VERSION", DEFAULT_VERSION)


def _is_calendar(version):
    """Releases after 5.26 are numbered by year and month."""
    return int(version.split(".")[0]) > 5


def _find_java(*, at_least):
    home = os.environ.get("JAVA_HOME")
    for java in (home and shutil.which("java", path=Path(home, "bin")), shutil.which("java")):
        if java and _java_release(java) >= at_least:
            return java
    raise Unavailable(
        f"Neo4j needs Java {at_least} or later (in JAVA_HOME or on PATH), "
        "or Docker, or LINEAGE_TEST_NEO4J_URI"
    )


def _java_release(java):
    banner = subprocess.run([java, "-version"], capture_output=True, text=True).stderr
    release = re.search(r'version "(\d+)', banner)
    return int(release[1]) if release else 0
