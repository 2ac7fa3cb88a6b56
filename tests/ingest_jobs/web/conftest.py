from types import SimpleNamespace

import pytest

from ingest_jobs.warehouse import Warehouse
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


@pytest.fixture
def warehouse(tmp_path):
    return Warehouse(tmp_path / "home")


@pytest.fixture
def sql(warehouse):
    def rows(query):
        with warehouse.read() as db:
            return db.execute(query).fetchall()

    return rows
