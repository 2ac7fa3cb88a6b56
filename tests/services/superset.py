"""A real Superset for tests, with an Admin and an Alpha login and no cache."""

import os
import tempfile
from contextlib import contextmanager
from pathlib import Path

import httpx

from tests.services.environments import environment
from tests.services.host import LOOPBACK, Child, free_port, tail, wait_until

PASSWORD = "superset-test-password"
PAGE_SIZE = 5

# Superset does not start with flask-caching 2.5, and imports cachetools without declaring it.
_REQUIREMENTS = ["apache-superset==6.1.0", "flask-caching==2.3.1", "cachetools", "psycopg2-binary"]
_CONFIG = f"""
SECRET_KEY = "a key that only these tests use, of more than 32 bytes"
FAB_API_MAX_PAGE_SIZE = {PAGE_SIZE}
FAB_PASSWORD_HASH_METHOD = "pbkdf2:sha256:1"
FEATURE_FLAGS = {{"ENABLE_TEMPLATE_PROCESSING": True}}
CACHE_CONFIG = DATA_CACHE_CONFIG = {{"CACHE_TYPE": "NullCache"}}
WTF_CSRF_ENABLED = TALISMAN_ENABLED = False
"""
# One process does what `superset db upgrade`, `init` and `run` would take three for.
_PROGRAM = f"""
import sys
from superset.app import create_app

app = create_app()
with app.app_context():
    from superset import appbuilder, db, security_manager as users

    users.user_model.metadata.create_all(db.engine)
    session = db.session()
    session.commit = session.flush  # A commit for each permission takes most of the start.
    appbuilder.add_permissions(update_perms=True)
    users.sync_role_definitions()
    for name, role in [("admin", "Admin"), ("alpha", "Alpha")]:
        email = name + "@example.com"
        users.add_user(name, name, "Tester", email, users.find_role(role), "{PASSWORD}")
    del session.commit
    session.commit()
app.run("{LOOPBACK}", int(sys.argv[1]))
"""


@contextmanager
def superset_server():
    """Its URL. Only its web pages have telemetry, and no test opens them."""
    python = environment("superset", *_REQUIREMENTS) / "bin" / "python"
    with tempfile.TemporaryDirectory(prefix="lineage-superset-") as folder:
        home, port = Path(folder), free_port()
        (home / "config.py").write_text(_CONFIG)
        variables = {
            "PATH": os.environ["PATH"],
            "SUPERSET_HOME": folder,
            "SUPERSET_CONFIG_PATH": str(home / "config.py"),
            "SCARF_ANALYTICS": "false",
        }
        command = [python, "-c", _PROGRAM, str(port)]
        child = Child(command, output=home / "server.log", env=variables, cwd=home)
        url = f"http://{LOOPBACK}:{port}"
        try:
            wait_until(lambda: not child.running or _answers(url), "Superset")
            if not child.running:
                raise RuntimeError(f"Superset exited as it started:\n{tail(home / 'server.log')}")
            yield url
        finally:
            child.end()


def _answers(url):
    try:
        return httpx.get(f"{url}/health").is_success
    except httpx.TransportError:
        return False
