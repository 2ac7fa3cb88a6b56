"""What only a server can do: refuse, hide, change and go away."""

import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit
from uuid import uuid4

import psycopg
import pytest

from catalog.model import ids
from catalog.model.errors import BadInput, LineageError, Unavailable
from catalog.sources.app.reader import app_location, read_app
from tests.services.host import LOOPBACK, free_port, wait_until
from tests.sources.app.databases import AppDatabase, story, uid
from tests.sources.app.said import Said

MANUAL = Path(__file__).parents[3] / "docs" / "app-database.md"
SECRET = "hunter2"
PRIVATE = {
    "users": ["hashed_password"],
    "analyses": ["result", "notebook"],
    "analysis_logs": ["data"],
    "insights": ["insight_metadata"],
    "data_sources": ["error_message"],
    "knowledge_pages": ["content", "properties"],
    "system_settings": ["key", "value"],
}


@pytest.fixture
def server(postgres):
    database = story(AppDatabase(postgres.new_database()))
    database.save()
    return database


@pytest.fixture
def role(server):
    """The role that the manual says is enough."""
    name = f"reader_{uuid4().hex}"
    grants = MANUAL.read_text(encoding="utf-8").split("```sql")[1].split("```")[0]
    server.run(grants.replace("lineage", name).replace("…", SECRET)).save()
    yield name
    server.run(f"DROP OWNED BY {name}; DROP ROLE {name}").save()


def login(server, role, password=SECRET):
    url = urlsplit(server.location)
    return url._replace(netloc=f"{role}:{password}@{url.hostname}:{url.port}").geturl()


def failure(location, kind):
    with pytest.raises(kind) as caught:
        read_app(location)
    assert SECRET not in "".join(traceback.format_exception(caught.value))
    return str(caught.value)


def test_passwords_and_result_rows_are_never_selected(server, role):
    with psycopg.connect(login(server, role), autocommit=True) as connection:
        for table, columns in PRIVATE.items():
            for column in columns:
                with pytest.raises(psycopg.errors.InsufficientPrivilege):
                    connection.execute(f"SELECT {column} FROM app.{table}")

    assert Said(login(server, role)).text == Said(server.location).text


def test_the_location_holds_no_login(server, role):
    url = urlsplit(server.location)
    expected = f"postgresql://{url.hostname}:{url.port}{url.path}"
    spellings = [
        server.location,
        login(server, role).replace("postgresql:", "postgresql+psycopg2:"),
        f"host={url.hostname} port={url.port} dbname={url.path[1:]} user={role} password={SECRET}",
    ]
    for spelling in spellings:
        assert read_app(spelling).location == app_location(spelling) == expected


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            "REVOKE ALL ON app.insight_links FROM {}",
            "GRANT SELECT (parent_id, child_id) ON app.ins",
        ),
        ("REVOKE SELECT (owner) ON app.analyses FROM {}", "GRANT SELECT (owner) ON app.analyses"),
        ("REVOKE USAGE ON SCHEMA app FROM {}", "permission denied for schema app"),
        ("ALTER TABLE app.insights ENABLE ROW LEVEL SECURITY", "row-level security"),
    ],
)
def test_what_the_role_cannot_see_does_not_pass_for_a_deletion(server, role, change, message):
    server.run(change.format(role)).save()
    assert message in failure(login(server, role), Unavailable)


def test_a_wrong_password(server, role):
    message = failure(login(server, role, f"not-{SECRET}"), Unavailable)
    assert "password authentication failed" in message


def test_a_server_that_is_not_there():
    address = f"{LOOPBACK}:{free_port()}/app"
    message = failure(f"postgresql://app:{SECRET}@{address}", Unavailable)
    assert message.startswith(f"postgresql://{address}: cannot connect")


def test_a_database_with_no_app_schema(postgres):
    assert "no schema 'app'" in failure(postgres.new_database(), BadInput)


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://app:x@{secret}@{server}/app",
        "postgresql://app:{secret}/x@{server}/app",
        "postgresql://app:1/{secret}@{server}/app",
        "postgresql://app:{secret}%zz@{server}/app",
        "mysql://app:{secret}@{server}/app",
        "postgres:/app:{secret}@{server}/app",
        "app:{secret}@{server}/app",
    ],
)
def test_a_mistyped_url_is_not_repeated(url):
    message = failure(url.format(secret=SECRET, server=f"{LOOPBACK}:{free_port()}"), BadInput)
    assert "postgresql://" in message


@contextmanager
def read_held_up(server):
    """A read that has taken the insights, and waits for our lock on their links."""
    waiting = (
        "SELECT pid FROM pg_locks WHERE NOT granted AND relation = 'app.insight_links'::regclass"
    )
    with ThreadPoolExecutor() as pool, psycopg.connect(server.location) as writer:
        writer.execute("LOCK app.insight_links")
        read = pool.submit(Said, server.location)
        wait_until(lambda: writer.execute(waiting).fetchone(), "the reader")
        yield read, writer, writer.execute(waiting).fetchone()[0]


def test_all_tables_come_from_one_moment(server):
    with read_held_up(server) as (read, writer, _):
        writer.execute("INSERT INTO app.insights (id) VALUES (%s)", [uid("new")])
        writer.execute(
            "INSERT INTO app.insight_links VALUES (%s, %s)", [uid("finding"), uid("new")]
        )

    assert uid("new") not in read.result().text
    assert ids.insight(uid("new")) in Said(server.location).nodes


def test_a_dropped_connection(server):
    with read_held_up(server) as (read, writer, reader_pid):
        writer.execute("SELECT pg_terminate_backend(%s, 10000)", [reader_pid])

    with pytest.raises(LineageError, match=r"cannot read app\.insight_links: terminating"):
        read.result()


def test_the_transaction_is_read_only(server):
    server.run("CREATE SEQUENCE app.reads; ALTER TABLE app.insights RENAME TO stored")
    server.run(
        "CREATE VIEW app.insights AS SELECT * FROM app.stored WHERE nextval('app.reads') > 0"
    )
    assert "read-only transaction" in failure(server.save(), Unavailable)
