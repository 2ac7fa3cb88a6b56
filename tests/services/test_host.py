import signal
import subprocess
import sys

import psycopg
import pytest

from tests.shared_data import ROOT

# The server inherits our pipe, so the pipe closes only when the server is gone.
DOOMED_PARENT = """
import os, pathlib, sys
from tests.services.host import Child
Child(["sleep", "600"], output=pathlib.Path(os.devnull), pass_fds=[os.dup(1)])
os.kill(os.getpid(), 9)
"""


def test_a_server_dies_with_a_parent_that_is_killed():
    command = [sys.executable, "-c", DOOMED_PARENT]
    parent = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, timeout=60)
    assert parent.returncode == -signal.SIGKILL


def test_postgres_asks_for_its_password(postgres):
    with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
        psycopg.connect(postgres.new_database(), password="wrong")
