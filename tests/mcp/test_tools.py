"""Through the SDK's own client."""

import asyncio
import json
import os
import sys
from contextlib import asynccontextmanager

import httpx2
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from catalog.api.server import create_app
from catalog.mcp.pages import page_of
from catalog.mcp.server import build_server
from tests.graphs import tables
from tests.servers import bearer, serving
from tests.shared_data import shared

TRIPS, RIDERS = "silver_rideflow_trips", "bronze_rideflow_rider_profiles"
# A tool, its arguments, the command's, and the list that is read to its end.
QUESTIONS = [
    ("search", {"text": "trip"}, ["trip", "--limit", "1000"], "hits"),
    ("show", {"ref": TRIPS}, [TRIPS], "columns"),
    ("impact", {"ref": RIDERS}, [RIDERS], "hits"),
    ("impact", {"ref": TRIPS, "column": "fare_amount"}, [f"{TRIPS}.fare_amount"], "hits"),
    ("origins", {"ref": TRIPS}, [TRIPS], "hits"),
    ("owners", {"ref": TRIPS, "upstream": True}, [TRIPS, "--upstream"], "upstream"),
    ("pii", {}, [], "sightings"),
    ("log", {"ref": TRIPS}, [TRIPS], "entries"),
]


async def ask(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    return json.loads(result.content[0].text) | ({"failed": True} if result.is_error else {})


async def to_the_end(client, tool, arguments, key):
    first = page = await ask(client, tool, **arguments, first=20)
    items = list(page[key])
    while after := (
        (page.get("hasNextPage") and page["endCursor"])
        or next((it.get("after") for it in page.get("partial", ()) if it["list"] == key), None)
    ):
        assert not page["whole"]
        page = await ask(client, tool, **arguments, first=20, after=after)
        items += page[key]
    return first, items


@asynccontextmanager
async def over_http(catalog, mode):
    headers = bearer(catalog, "assistant")
    with serving(create_app(catalog)) as url:
        async with (
            httpx2.AsyncClient(headers=headers, timeout=60) as http,
            Client(streamable_http_client(f"{url}/mcp", http_client=http), mode=mode) as client,
        ):
            yield client


def over_stdio(catalog, mode):
    command = ["-m", "catalog", "mcp", "--home", str(catalog.home)]
    server = StdioServerParameters(command=sys.executable, args=command, env=dict(os.environ))
    return Client(server, mode=mode)


@pytest.mark.slow
@pytest.mark.parametrize(("transport", "mode"), [(over_http, "auto"), (over_stdio, "legacy")])
def test_an_assistant_gets_the_command_lines_answers(sqlite_catalog, cli, capsys, transport, mode):
    sqlite_catalog.sync(shared("rideflow-mesh"))
    expected = [cli(tool, *words, "--json").json for tool, _, words, _ in QUESTIONS]

    async def run():
        async with transport(sqlite_catalog, mode) as client:
            listed = {each.name for each in (await client.list_tools()).tools}
            return listed, [
                await to_the_end(client, t, given, key) for t, given, _, key in QUESTIONS
            ]

    with capsys.disabled():  # The child needs a real standard error.
        listed, answers = asyncio.run(run())
    assert {"path", "explain", "what-if"} <= listed
    assert not {"stale", "edit", "init", "forget"} & listed
    for (first, items), wanted, (*_, key) in zip(answers, expected, QUESTIONS, strict=True):
        assert first.get("total") == wanted.get("total")
        assert len(first.get("gaps", ())) == len(wanted.get("gaps", ()))
        assert len(items) == len(wanted[key]) > 0
        assert [it.get("certain") for it in items] == [it.get("certain") for it in wanted[key]]
        assert [it.get("id") for it in items] == [it.get("id") for it in wanted[key]]
    assert sum(not first["whole"] for first, _ in answers) >= 3, "paging was not tried"


def talk(catalog, conversation, write=False):
    async def run():
        async with Client(build_server(catalog, write=write)) as client:
            await conversation(client)

    catalog.sync_claims(tables("a>b a>c a>d"))
    asyncio.run(run())


@pytest.mark.slow
def test_it_writes_only_if_started_to(sqlite_catalog):
    async def refused(client):
        with pytest.raises(MCPError, match="no tool"):
            await ask(client, "stale", ref="a", reason="late")

    async def allowed(client):
        await ask(client, "stale", ref="a", reason="late", by="ada")

    talk(sqlite_catalog, refused)
    assert sqlite_catalog.marks() == []
    talk(sqlite_catalog, allowed, write=True)
    assert [mark.by for mark in sqlite_catalog.marks()] == ["ada"]


@pytest.mark.slow
def test_pages_are_never_of_two_revisions_and_mistakes_are_explained(sqlite_catalog):
    async def conversation(client):
        (cut, *_) = (await ask(client, "impact", ref="a", first=2))["partial"]
        assert (cut["list"], cut["total"], cut["to"], cut["onlyPossible"]) == ("hits", 3, 2, 0)
        sqlite_catalog.sync_claims(tables("a>aa a>b a>c a>d"))
        late = await ask(client, "impact", ref="a", first=2, after=cut["after"])
        assert (late["failed"], late["error"]) == (True, "REFUSED")
        for wrong, word in [
            ({"ref": "nothing"}, "nothing"),
            ({}, "ref"),
            ({"ref": "a", "depth": 1}, "depth"),
            ({"ref": "a", "first": 5000}, "1000"),
            ({"ref": "a", "after": "x"}, "cursor"),
        ]:
            answer = await ask(client, "impact", **wrong)
            assert answer["failed"]
            assert word in answer["message"]

    talk(sqlite_catalog, conversation)


def leaves(value):
    if isinstance(value, dict | list):
        return [
            it
            for each in (value.values() if isinstance(value, dict) else value)
            for it in leaves(each)
        ]
    return [value]


NESTED = st.recursive(
    st.integers(), lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from("abc"), inner)
)


@given(st.dictionaries(st.sampled_from("xyz"), NESTED), st.integers(1, 3))
def test_following_every_cursor_gives_every_value_once(answer, size):
    seen, cursors = [], [None]
    for cursor in cursors:
        page = page_of(answer, size, cursor)
        is_whole, partial = page.pop("whole"), page.pop("partial", [])
        assert is_whole == (not partial)
        cursors += [each["after"] for each in partial if "after" in each]
        seen += leaves(page)
    assert sorted(seen) == sorted(leaves(answer))
