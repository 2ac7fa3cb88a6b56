"""docker-compose.yml, as far as it can be tried without a Docker engine."""

import os
import subprocess
import sys

import pytest
import yaml

from tests.services.host import Unavailable
from tests.services.neo4j import LocalNeo4j, Neo4jServer
from tests.shared_data import ROOT, missing
from tests.stores import cypher

SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]


def test_a_local_postgresql_cannot_keep_the_api_from_starting():
    assert "postgres" not in SERVICES["api"]["depends_on"]
    assert SERVICES["postgres"]["ports"] == ["127.0.0.1:${POSTGRES_PORT:-15432}:5432"]


@pytest.mark.slow
@pytest.mark.long
def test_neo4j_takes_any_password_at_any_start(tmp_path):
    least = SERVICES["neo4j"]["environment"]["NEO4J_dbms_security_auth__minimum__password__length"]
    try:
        server = LocalNeo4j(settings={"dbms.security.auth_minimum_password_length": least})
    except Unavailable as reason:
        missing(str(reason))
    with server:
        for password in ("a/b", "a/b", "it's $new \\ here"):
            given = {"NEO4J_URI": server.uri, "NEO4J_PASSWORD": password}
            subprocess.run(
                [sys.executable, ROOT / "scripts/set_neo4j_password.py", tmp_path / "last"],
                env=os.environ | given | {"FIRST_PASSWORD": server.password},
                check=True,
            )
            assert cypher(Neo4jServer(server.uri, "neo4j", password), "RETURN 1") == [(1,)]
