"""A pytest plugin: each service starts once a session, when a test first asks for it."""

from contextlib import ExitStack

import pytest

from tests.services.host import Unavailable
from tests.services.mariadb import mariadb_server
from tests.services.neo4j import neo4j_server
from tests.services.postgres import postgres_server
from tests.shared_data import missing


@pytest.fixture(scope="session")
def neo4j():
    yield from _serve(neo4j_server())


@pytest.fixture(scope="session")
def postgres():
    yield from _serve(postgres_server())


@pytest.fixture(scope="session")
def mariadb():
    yield from _serve(mariadb_server())


def _serve(service):
    with ExitStack() as stack:
        try:
            server = stack.enter_context(service)
        except Unavailable as reason:
            missing(str(reason))
        yield server
