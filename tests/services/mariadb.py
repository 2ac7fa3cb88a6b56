"""A real MariaDB for tests, on loopback."""

import getpass
import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pymysql
from pymysql.constants import CLIENT

from tests.services.host import LOOPBACK, Child, Unavailable, free_port, tail, wait_until

USERNAME = "lineage"
PASSWORD = "maria-test-password"


@dataclass
class MariaDBServer:
    port: int

    def url(self, database="", user=USERNAME, password=PASSWORD):
        """By default, of a user who may do anything."""
        return f"mysql+pymysql://{user}:{password}@{LOOPBACK}:{self.port}/{database}"

    def execute(self, script):
        """Runs any number of statements, and returns the rows of the last."""
        login = {"host": LOOPBACK, "port": self.port, "user": USERNAME, "password": PASSWORD}
        flags = {"autocommit": True, "client_flag": CLIENT.MULTI_STATEMENTS}
        with pymysql.connect(**login, **flags) as connection, connection.cursor() as cursor:
            cursor.execute(script)
            rows = cursor.fetchall()
            while cursor.nextset():
                rows = cursor.fetchall()
            return rows

    def answers(self):
        try:
            return bool(self.execute("SELECT 1"))
        except pymysql.OperationalError:
            return False


@contextmanager
def mariadb_server():
    path = os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin"])
    install, daemon = (shutil.which(each, path=path) for each in ("mariadb-install-db", "mariadbd"))
    if not (install and daemon):
        raise Unavailable("MariaDB needs its server programs (Debian's mariadb-server)")
    with tempfile.TemporaryDirectory(prefix="lineage-mariadb-") as folder:
        home, server = Path(folder), MariaDBServer(free_port())
        options = ["--no-defaults", f"--datadir={home / 'data'}", f"--user={getpass.getuser()}"]
        options += ["--innodb-log-file-size=8M", "--innodb-flush-method=nosync"]
        subprocess.run([install, *options, "--skip-test-db"], capture_output=True, check=True)
        (home / "init.sql").write_text(
            f"GRANT ALL ON *.* TO {USERNAME} IDENTIFIED BY '{PASSWORD}' WITH GRANT OPTION;\n"
        )
        options += [f"--bind-address={LOOPBACK}", f"--port={server.port}", "--skip-name-resolve"]
        options += [f"--socket={home / 'socket'}", f"--init-file={home / 'init.sql'}"]
        child = Child([daemon, *options, "--performance-schema"], output=home / "server.log")
        try:
            wait_until(lambda: not child.running or server.answers(), "MariaDB")
            if not child.running:
                raise RuntimeError(f"MariaDB exited as it started:\n{tail(home / 'server.log')}")
            yield server
        finally:
            child.end(signal.SIGKILL)
