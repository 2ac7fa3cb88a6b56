"""A real PostgreSQL for tests and benchmarks, which asks for a password."""

import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import psycopg
from psycopg import sql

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

IMAGE = "postgres:17"
USERNAME = "lineage"
PASSWORD = "pg-test-password"


class PostgresServer:
    """`url` names a role that may create databases."""

    def __init__(self, url):
        self.url = url
        self._databases = []

    def new_database(self):
        """Create an empty database, dropped at the end of the session, and return its URL."""
        name = f"lineage_test_{uuid.uuid4().hex}"
        self._execute("CREATE DATABASE {}", name)
        self._databases.append(name)
        url = urlsplit(self.url)
        return f"{url.scheme}://{url.netloc}/{name}" + (f"?{url.query}" if url.query else "")

    def drop_databases(self):
        while self._databases:
            self._execute("DROP DATABASE IF EXISTS {} WITH (FORCE)", self._databases.pop())

    def _execute(self, statement, database):
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(sql.SQL(statement).format(sql.Identifier(database)))


@contextmanager
def postgres_server():
    """The server at `LINEAGE_TEST_POSTGRES_URL`, else a container, else a local process."""
    if url := os.environ.get("LINEAGE_TEST_POSTGRES_URL"):
        server = PostgresServer(url)
        try:
            yield server
        finally:
            server.drop_databases()
    else:
        with _container() if docker_runs() else local_postgres() as url:
            yield PostgresServer(url)


@contextmanager
def _container():
    from testcontainers.core.container import DockerContainer

    container = on_loopback(DockerContainer(IMAGE), 5432)
    with container.with_envs(POSTGRES_USER=USERNAME, POSTGRES_PASSWORD=PASSWORD):
        url = _url(container.get_exposed_port(5432))
        wait_until(lambda: _answers(url), "PostgreSQL")
        yield url


@contextmanager
def local_postgres(*options):
    """The URL of a process of its own, for tests that need other settings or its files."""
    binaries = find_binaries()
    with tempfile.TemporaryDirectory(prefix="lineage-postgres-") as folder:
        home, port = Path(folder), free_port()
        as_owner = {"cwd": home, **_hand_over(home)}
        (home / "password").write_text(PASSWORD)
        (home / "password").chmod(0o644)
        initdb = [binaries / "initdb", "--pgdata=data", "--no-sync", "--no-locale", "-E", "UTF8"]
        initdb += [f"--username={USERNAME}", "--pwfile=password", "--auth=scram-sha-256"]
        subprocess.run(initdb, stdout=subprocess.DEVNULL, check=True, **as_owner)

        postgres = [binaries / "postgres", "-D", "data", "-h", LOOPBACK, "-p", str(port)]
        postgres += ["--unix_socket_directories=", "--fsync=off", *options]
        child = Child(postgres, output=home / "server.log", **as_owner)
        try:
            wait_until(lambda: not child.running or _answers(_url(port)), "PostgreSQL")
            if not child.running:
                raise RuntimeError(f"PostgreSQL exited as it started:\n{tail(home / 'server.log')}")
            yield _url(port)
        finally:
            child.end(signal.SIGQUIT)


def _hand_over(home):
    """PostgreSQL refuses to run as root, so root gives the folder to another user."""
    if os.geteuid() != 0:
        return {}
    import pwd

    users = {user.pw_name: user for user in pwd.getpwall()}
    user = users.get("postgres") or users["nobody"]
    os.chown(home, user.pw_uid, user.pw_gid)
    return {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}


def find_binaries():
    # Debian keeps the server's programs off PATH.
    candidates = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    if initdb := shutil.which("initdb"):
        candidates.insert(0, Path(initdb).resolve().parent)
    for folder in candidates:
        if (folder / "initdb").exists() and (folder / "postgres").exists():
            return folder
    raise Unavailable("PostgreSQL needs its server programs, Docker or LINEAGE_TEST_POSTGRES_URL")


def _url(port):
    return f"postgresql://{USERNAME}:{PASSWORD}@{LOOPBACK}:{port}/postgres"


def _answers(url):
    try:
        psycopg.connect(url, connect_timeout=5).close()
    except psycopg.OperationalError:
        return False
    return True
