"""One new file in catalog/operations gives an operation on every interface."""

import inspect
import sys

import pytest

from catalog import Catalog, operations
from catalog.api import execute as execution
from catalog.api.schema import build_schema
from catalog.api.server import create_app
from catalog.cli import commands
from catalog.cli.app import app
from catalog.cli.run import load_commands
from catalog.model.errors import Forbidden, Refused
from catalog.operations import registry
from catalog.remote.store import RemoteStore
from tests.graphs import table, tables
from tests.servers import bearer, client_of, code_of, serving

pytestmark = pytest.mark.slow

HUBS = '''
from typing import Annotated

from msgspec import Struct

from catalog.graph.view import View
from catalog.model.graph import Node
from catalog.model.kinds import Direction, EdgeKind, NodeKind
from catalog.operations.registry import question


class Hub(Struct):
    table: Node
    child_count: Annotated[int, "The tables that it feeds."]


@question(fails=lambda found: len(found) > 1)
def hubs(view: View, *, at_least: Annotated[int, "The fewest children."] = 2) -> list[Hub]:
    """The tables that feed many others."""
    tables = view.nodes(sorted(view.reader.ids(NodeKind.DATASET)))
    feeding = [e.start for e in view.reader.links(tables, [EdgeKind.FEEDS], Direction.DOWNSTREAM)]
    return [Hub(t, feeding.count(t.id)) for t in tables.values() if feeding.count(t.id) >= at_least]
'''
NOTES = '''
from pathlib import Path

from msgspec import Struct

from catalog.graph.refs import find
from catalog.graph.view import View
from catalog.model.access import Role
from catalog.model.graph import Node
from catalog.operations.arguments import Author, Ref
from catalog.operations.registry import change, question
from catalog.store.collections import RecordCollection
from catalog.store.protocol import Write


class Note(Struct):
    node: Node
    words: list[str]
    by: str | None


NOTES = RecordCollection("note", Note)


@change(role=Role.ADMIN)
def add_note(view: View, ref: Ref, words: list[str], *, by: Author = None) -> tuple[Write, Note]:
    """Keep a note."""
    write, note = Write(), Note(find(view, ref), list(words), by)
    NOTES.put(write, note.node.id, note)
    return write, note


@question(role=Role.STEWARD)
def notes(view: View) -> list[Note]:
    """Every note."""
    return list(NOTES.scan(view.reader).values())


@question()
def count_notes(view: View) -> int:
    """Reads what is private, with no role."""
    return len(NOTES.scan(view.reader))


@question()
def peek(view: View, where: str | Path) -> str:
    """Reads a file."""
    return Path(where).read_text()


@change()
def fetch(view: View, url: str) -> tuple[Write, str]:
    """Would open a URL."""
    return Write(), url
'''
DUE = '''
from datetime import date
from typing import Literal

from catalog.operations.arguments import Ref
from catalog.operations.registry import question


@question()
def due(
    view, ref: Ref | None = None, *, on: date, by: Literal["day", "year"] = "day"
) -> str:
    """Echoes its arguments."""
    return f"{ref} {getattr(on, by)}"
'''
RENDERING = """
from catalog.cli.app import ASK
from catalog.cli.derived import command
from catalog.operations.hubs import hubs

@command(hubs, ASK)
def _print(found):
    print(*(each.table.name.upper() for each in found))
"""


@pytest.fixture
def add_file(tmp_path, monkeypatch):
    """Adds a module to a package as if it had been there when the process started."""
    monkeypatch.setattr(registry, "_DECLARED", registry.all_operations())
    monkeypatch.setattr(app, "registered_commands", [*load_commands().registered_commands])
    added = []

    def add(package, name, text):
        (folder := tmp_path / f"{package.__name__}.{name}").mkdir()
        (folder / f"{name}.py").write_text(text)
        monkeypatch.setattr(package, "__path__", [*package.__path__, str(folder)])
        added.append(f"{package.__name__}.{name}")
        monkeypatch.setattr(execution, "schema", build_schema())

    yield add
    for name in added:
        sys.modules.pop(name, None)


@pytest.fixture
def shop(sqlite_catalog):
    sqlite_catalog.sync_claims(tables("a>b a>c b>c"))
    return sqlite_catalog


def test_a_question_in_one_file_is_on_every_interface(add_file, shop, cli, monkeypatch):
    add_file(operations, "hubs", HUBS)
    assert [(each.table.name, each.child_count) for each in shop.hubs()] == [("a", 2)]
    assert list(inspect.signature(shop.hubs).parameters) == ["at_least"]
    assert "at_least: The fewest children." in shop.hubs.__doc__

    a = {"table": {"id": table("a"), "kind": "Dataset", "name": "a"}, "childCount": 2}
    assert cli("hubs", "--json").json == {"total": 1, "items": [a]}
    plain = cli("hubs", "--at-least", "1")
    assert [line.split() for line in plain.out.splitlines()[-3:]] == [
        ["Table", "Child", "count"],
        [table("a"), "2"],
        [table("b"), "1"],
    ]
    assert plain.code == 1
    assert "The tables that feed many others." in cli("--help").out

    query = "{ hubs(atLeast: 1, first: 1) { totalCount nodes { childCount table { name } } } }"
    assert client_of(shop).post("/graphql", json={"query": query}).json()["data"]["hubs"] == {
        "totalCount": 2,
        "nodes": [{"childCount": 2, "table": {"name": "a"}}],
    }

    with serving(create_app(shop)) as url:
        monkeypatch.setenv("LINEAGE_URL", url)
        monkeypatch.setenv("LINEAGE_TOKEN", shop.tokens.create("vic")[1])
        assert cli("hubs", "--json", "--home", "elsewhere").json["items"] == [a]


def test_dates_and_choices_are_checked_on_every_interface(add_file, shop, cli):
    add_file(operations, "due", DUE)
    assert shop.due("a", on="2026-03-31") == "a 31"
    assert cli("due", "--on", "2026-03-31", "--by", "YEAR").out == "Result: None 2026\n"
    assert "a date such as" in cli("due", "--on", "soon").err
    answer = execution.execute(shop, '{ due(on: "2026-03-31", by: "week") }')
    assert "The valid ones are: day, year." in answer["errors"][0]["message"]


def test_a_second_file_renders_it(add_file, shop, cli):
    add_file(operations, "hubs", HUBS)
    add_file(commands, "hubs", RENDERING)
    assert cli("hubs").out == "A\n"


def test_the_server_holds_each_operation_to_its_role(add_file, shop, tmp_path):
    add_file(operations, "notes", NOTES)
    client = client_of(shop)
    tokens = {role: bearer(shop, f"the {role}", role) for role in ("viewer", "steward", "admin")}

    def ask(role, query):
        return client.post("/graphql", json={"query": query}, headers=tokens[role])

    adding = 'mutation { addNote(ref: "a", words: ["x"], by: "someone else") { by node { name } } }'
    assert code_of(ask("steward", adding)) == code_of(ask("viewer", "{notes{totalCount}}"))
    assert code_of(ask("steward", adding)) == "FORBIDDEN"
    assert ask("admin", adding).json()["data"]["addNote"]["by"] == "the admin"

    with serving(create_app(shop)) as url:

        def remote(role):
            return Catalog(
                tmp_path / role, store=RemoteStore(url, tokens[role]["Authorization"][7:])
            )

        with remote("admin") as admin, remote("steward") as steward, remote("viewer") as viewer:
            assert admin.add_note("b", ["y", "z"], by="someone else").by == "the admin"
            assert [each.words for each in steward.notes()] == [["x"], ["y", "z"]]
            for refused in (lambda: steward.add_note("c", []), viewer.notes, admin.count_notes):
                with pytest.raises(Forbidden):
                    refused()
    assert shop.count_notes() == 2


def test_what_takes_a_path_or_a_url_runs_only_where_it_is_typed(add_file, shop, cli, tmp_path):
    add_file(operations, "notes", NOTES)
    (tmp_path / "file.txt").write_text("mine")
    assert cli("peek", "file.txt", "--json").json == {"result": "mine"}
    assert shop.fetch("here") == "here"

    client = client_of(shop)
    for query in ('{ peek(where: "file.txt") }', 'mutation { fetch(url: "here") }'):
        assert code_of(client.post("/graphql", json={"query": query})) == "INVALID_QUERY"
    assert client.post("/api/v1/cli/fetch", json={"url": "here"}).status_code == 404
    with (
        serving(create_app(shop)) as url,
        Catalog(tmp_path / "client", store=RemoteStore(url)) as remote,
        pytest.raises(Refused, match="takes a path or a URL"),
    ):
        remote.fetch("here")
