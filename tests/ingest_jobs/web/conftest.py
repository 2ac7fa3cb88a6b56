from types import SimpleNamespace

import pytest

from tests.ingest_jobs.web.servers import Server


@pytest.fixture
def serve(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    servers = []

    def start(respond):
        servers.append(Server(respond))
        return servers[-1]

    yield start
    for server in servers:
        server.stop()


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The seconds that the client would have slept."""
    slept = []
    monkeypatch.setattr("ingest_jobs.web.client.time", SimpleNamespace(sleep=slept.append))
    return slept
