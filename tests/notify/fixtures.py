import pytest

from tests.notify.receivers import KEY, Hooks, Mail


@pytest.fixture
def mail():
    server = Mail()
    server.start()
    yield server
    server.stop()


@pytest.fixture
def hooks(monkeypatch):
    monkeypatch.setenv("HOOK_KEY", KEY)
    server = Hooks()
    server.start()
    yield server
    server.stop()
