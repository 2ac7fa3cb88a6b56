"""What every test service needs from the machine: a cache, a port, Docker, a child process."""

import os
import signal
import socket
import subprocess
import time
from pathlib import Path

LOOPBACK = "127.0.0.1"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "lineage-tests"


class Unavailable(Exception):
    """This machine cannot provide a service; the message says what would fix that."""


def free_port():
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return probe.getsockname()[1]


def docker_runs():
    """Whether a Docker engine answers. The client alone is not enough."""
    import docker

    try:
        return docker.from_env(timeout=5).ping()
    except (docker.errors.DockerException, OSError):
        return False


def on_loopback(container, port):
    """Have a testcontainers container publish one port, on loopback only."""
    # The reaper would publish a port of its own on every interface.
    from testcontainers.core.config import testcontainers_config

    testcontainers_config.ryuk_disabled = True
    # `with_bind_ports` takes no address, but Docker's client is given this mapping as it is.
    container.ports[str(port)] = (LOOPBACK, free_port())
    return container


def tail(log, lines=20):
    text = log.read_text(errors="replace") if log.exists() else ""
    return "\n".join(text.splitlines()[-lines:])


def wait_until(ready, what, *, timeout=300):
    deadline = time.monotonic() + timeout
    while not ready():
        if time.monotonic() > deadline:
            raise TimeoutError(f"{what} was not ready after {timeout} s")
        time.sleep(0.1)


class Child:
    """A server process that cannot outlive this one, even if this one is killed.

    A watchdog shell reads a pipe that only we hold, and kills the server when the pipe closes.
    """

    def __init__(self, command, *, output, **options):
        with output.open("ab") as log:
            self.process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
                start_new_session=True,
                **options,
            )
        self._watchdog = subprocess.Popen(
            ["sh", "-c", 'read -r _; kill -9 "$0"', str(self.process.pid)],
            stdin=subprocess.PIPE,
            start_new_session=True,
        )

    @property
    def running(self):
        return self.process.poll() is None

    def end(self, how=signal.SIGTERM, *, timeout=60):
        self.process.send_signal(how)
        try:
            self.process.wait(timeout)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        self._watchdog.kill()
        self._watchdog.communicate()
