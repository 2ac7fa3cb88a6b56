import gzip
import json
from threading import Event

import httpx
import pytest
from graphql import get_introspection_query
from hypothesis import given, settings
from hypothesis import strategies as st

from catalog.api import limits
from catalog.api.execute import execute
from catalog.api.schema import schema
from catalog.api.server import create_app
from catalog.model import ids
from catalog.model.claims import NodeClaim, Unit
from catalog.model.errors import LineageError
from tests.graphs import claims, edge, table, table_claim, tables
from tests.servers import client_of, code_of, serving

JSON = {"Content-Type": "application/json"}
MIB = 1 << 20
HEAVY = "nodes { node { owners { path { evidence { file } } } } }"  # about 1,100 for each hit


def nested(depth):
    """A query this many fields deep, with no list in it."""
    steps = ["... on Dataset { contract {", "... on Contract { dataset {"] * depth
    return '{ node(ref: "a") {' + "".join(steps[: depth - 2]) + "id" + "}}" * (depth - 1)


def aliased(count):
    return "{" + " ".join(f'n{i}: node(ref: "a") {{ id }}' for i in range(count)) + "}"


def doubling(levels):
    """Short, but 2**levels fields once its fragments are written out."""
    fragments = (
        f"fragment f{i} on Node {{ ...f{i + 1} ... on Node {{ ...f{i + 1} }} }}"
        for i in range(levels)
    )
    return (
        f'{{ node(ref: "a") {{ ...f0 }} }} {" ".join(fragments)} fragment f{levels} on Node {{id}}'
    )


@pytest.fixture
def client(sqlite_catalog):
    sqlite_catalog.sync_claims(tables("a>b"))
    return client_of(sqlite_catalog)


def wide_table(catalog, width):
    columns = [
        NodeClaim(ids.column(table("a"), f"c{i}"), f"c{i}", {"dataset": table("a")})
        for i in range(width)
    ]
    edges = [edge(table("a"), "HAS_COLUMN", each.id) for each in columns]
    catalog.sync_claims(claims(Unit([table_claim("a"), *columns], edges)))


def cyclic(turns):
    turn = "... on Dataset { columns { dataset {"
    return '{ node(ref: "a") {' + turn * turns + "id" + "}}}" * turns + "}}"


REFUSED = {
    "characters": ("{ sources { name } }" + " " * 50_000, "QUERY_TOO_LONG"),
    "tokens": ("{" + " ".join(f"f{i}" for i in range(2_000)) + "}", "QUERY_TOO_LONG"),
    "repeats": ("{ sources { " + "name " * 101 + "} }", "QUERY_TOO_LONG"),
    "depth": (nested(16), "QUERY_TOO_DEEP"),
    "brackets": ("{ node(ref: " + "[" * 900 + "]" * 900 + ") { id } }", "QUERY_TOO_DEEP"),
    "aliases": (aliased(31), "TOO_MANY_ALIASES"),
    "aliases in fragments": (
        '{ a: node(ref: "a") { ...f } b: node(ref: "a") { ...f } } fragment f on Node {'
        + " ".join(f"n{i}: id" for i in range(15))
        + "}",
        "TOO_MANY_ALIASES",
    ),
    "page": (f'{{ impact(ref: "a") {{ hits(first: 1001) {{ {HEAVY} }} }} }}', "LIMIT_EXCEEDED"),
    "cost": (f'{{ impact(ref: "a") {{ hits(first: 1000) {{ {HEAVY} }} }} }}', "QUERY_TOO_COSTLY"),
    "cost by a default": (
        'query ($n: Int! = 1000) { impact(ref: "a") { hits(first: $n) { ...f } } } '
        f"fragment f on HitConnection {{ {HEAVY} }}",
        "QUERY_TOO_COSTLY",
    ),
    "cost of cycles": (cyclic(6), "QUERY_TOO_COSTLY"),
    "cost of fragments": (doubling(40), "QUERY_TOO_COSTLY"),
    "a fragment in itself": ('{node(ref: "a") {...f}} fragment f on Node {...f}', "INVALID_QUERY"),
    "an empty selection": ("{ sources { ... on SourceHealth { } name } }", "INVALID_QUERY"),
    "a subscription": ("subscription { sources { name } }", "BAD_INPUT"),
}


def test_each_limit_has_its_code(client):
    responses = {
        name: client.post("/graphql", json={"query": query}) for name, (query, _) in REFUSED.items()
    }
    assert {name: code_of(each) for name, each in responses.items()} == {
        name: code for name, (_, code) in REFUSED.items()
    }
    assert {each.json()["data"] for each in responses.values()} == {None}


def test_queries_at_the_limits_and_introspection_are_answered(client):
    for query in (nested(15), aliased(30), doubling(5), get_introspection_query()):
        assert client.post("/graphql", json={"query": query}).json().get("errors") is None


def test_the_cost_follows_the_variables_of_each_request(client):
    query = f'query ($n: Int!) {{ impact(ref: "a") {{ hits(first: $n) {{ {HEAVY} }} }} }}'

    def ask(size):
        return client.post("/graphql", json={"query": query, "variables": {"n": size}})

    assert "errors" not in ask(50).json()
    assert code_of(ask(1000)) == code_of(ask(1000.0)) == "QUERY_TOO_COSTLY"
    assert code_of(ask("1000")) == code_of(ask([1])) == "INVALID_QUERY"


def test_a_refused_mutation_changes_nothing(client, sqlite_catalog):
    selection = f"flagged {{ hits(first: 1000) {{ {HEAVY} }} }}"
    query = f'mutation {{ markStale(ref: "a", reason: "r") {{ {selection} }} }}'
    assert code_of(client.post("/graphql", json={"query": query})) == "QUERY_TOO_COSTLY"
    assert sqlite_catalog.marks() == []


@pytest.mark.slow
def test_a_cycle_that_the_estimate_underrates_is_stopped_as_it_runs(sqlite_catalog):
    wide_table(sqlite_catalog, 200)  # 200**5 nodes, estimated at 10**5
    sqlite_catalog.sync_claims(tables("later"), "other")
    for query in (cyclic(5), f'{{ asOf(at: "r1") {cyclic(5)} }}'):
        response = client_of(sqlite_catalog).post("/graphql", json={"query": query})
        assert (response.json()["data"], code_of(response)) == (None, "ANSWER_TOO_LARGE")


@pytest.mark.slow
def test_the_time_limit_holds_when_the_store_is_no_longer_asked(sqlite_catalog):
    wide_table(sqlite_catalog, 200)
    (error,) = execute(sqlite_catalog, cyclic(5), timeout=0.5)["errors"]
    assert error["extensions"]["code"] == "TIMEOUT"
    assert "0.5 s" in error["message"]


@pytest.mark.slow
def test_the_time_limit_holds_when_the_store_hangs(sqlite_catalog, monkeypatch):
    released = Event()
    monkeypatch.setattr(sqlite_catalog, "read", lambda *_: released.wait(60))
    try:
        response = client_of(sqlite_catalog, timeout=0.01).post("/graphql", json={"query": "{a}"})
    finally:
        released.set()
    assert code_of(response) == "TIMEOUT"


def test_a_body_is_bounded_as_declared_as_streamed_and_as_inflated(sqlite_catalog):
    def body(size):
        return json.dumps({"query": "{ sources { name } }"}).encode().ljust(size)

    with serving(create_app(sqlite_catalog)) as url, httpx.Client(base_url=url) as http:
        for size, status in ((MIB, 200), (MIB + 1, 413)):
            zipped = JSON | {"Content-Encoding": "gzip"}
            for response in (
                http.post("/graphql", content=body(size), headers=JSON),
                http.post("/graphql", content=iter([body(100), b" " * (size - 100)]), headers=JSON),
                http.post("/graphql", content=gzip.compress(body(size)), headers=zipped),
            ):
                assert response.status_code == status
                assert status == 200 or code_of(response) == "BODY_TOO_LARGE"


def test_a_malformed_body_is_bad_input(client):
    whole = gzip.compress(b'{"query": "{ sources { name } }"}')
    deep = b'{"query": "{a}", "variables": {"a": ' + b"[" * 100_000
    for encoding, body in [
        *(("gzip", each) for each in (b"plain", whole[:-4], whole + whole)),
        *(("identity", each) for each in (b"", b"[]", b'{"query": "\xff"}', deep)),
    ]:
        headers = JSON | {"Content-Encoding": encoding}
        response = client.post("/graphql", content=body, headers=headers)
        assert (response.status_code, code_of(response)) == (400, "BAD_INPUT")


WORDS = '{ } { } ( ) : $n ... on Node fragment f query node search first nodes id 5 1e999 -1 [ @ "'


@settings(max_examples=300)
@given(st.lists(st.sampled_from(WORDS.split()), max_size=25), st.integers() | st.text())
def test_checking_any_text_passes_or_gives_one_of_our_errors(words, number):
    query = f"query ($n: Int) {{ search(first: $n) {{ {' '.join(words)} }} }}"
    try:
        limits.check_query(schema._schema, query, None, {"n": number})
    except limits.InvalidQuery:
        assert "{ }" in " ".join(query.split())
    except LineageError:
        assert isinstance(number, int) or "first" in words
