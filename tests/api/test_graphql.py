"""The GraphQL API, over HTTP."""

from collections import Counter

import pytest
from fastapi.testclient import TestClient
from graphql import GraphQLInterfaceType, GraphQLObjectType, build_schema

from catalog import Catalog
from catalog.api.execute import execute
from catalog.api.schema import schema
from catalog.api.server import create_app
from catalog.model import ids
from catalog.model.claims import NodeClaim, Unit
from catalog.questions.spreadsheet import lineage_csv
from tests.graphs import claims, edge, table, table_claim, tables
from tests.shared_data import shared

FIRST_QUERY = """
{ impact(ref: "silver_rideflow_trips", kinds: [CONSUMER, INSIGHT]) {
    totalCount
    hits(first: 50) {
      nodes { depth node { id name owners { principal { name } role inheritedFrom { name } } }
              path { from { name } to { name } kind evidence { field file line } } }
      pageInfo { hasNextPage endCursor } }
    ownersToNotify { principal { name email } affectedCount }
    gaps { code message } } }
"""
PAGE = """query ($after: String, $ref: String = "a") { impact(ref: $ref) {
    totalCount
    hits(first: 2, after: $after) {
      nodes { node { name } } pageInfo { hasNextPage endCursor } } } }"""


def client_of(catalog, **options):
    return TestClient(create_app(catalog, **options), base_url="http://127.0.0.1")


@pytest.fixture
def ask(catalog):
    client = client_of(catalog)
    return lambda query, **variables: client.post(
        "/graphql", json={"query": query, "variables": variables}
    ).json()


def code_of(response):
    return response["errors"][0]["extensions"]["code"]


@pytest.mark.slow
def test_an_analysts_first_query_on_the_real_mesh(catalog, ask):
    mesh = shared("rideflow-mesh")
    catalog.sync(mesh)
    impact = ask(FIRST_QUERY)["data"]["impact"]
    assert (impact["totalCount"], impact["hits"]["pageInfo"]["hasNextPage"]) == (5, False)
    hit = next(h for h in impact["hits"]["nodes"] if h["node"]["name"].startswith("Executive"))
    assert hit["node"]["owners"] == [
        {"principal": {"name": "finance@rideflow.com"}, "role": "owner", "inheritedFrom": None}
    ]
    assert [(step["kind"], step["to"]["name"]) for step in hit["path"]] == [
        ("FEEDS", "gold_rideflow_fact_trip_daily_kpis"),
        ("SERVES", "Executive Daily KPI Dashboard"),
    ]
    for step, written in zip(hit["path"], ("silver_rideflow_trips", "Executive"), strict=True):
        for evidence in step["evidence"]:
            assert (
                written in (mesh / evidence["file"]).read_text().splitlines()[evidence["line"] - 1]
            )


def test_pages_join_up_and_a_cursor_dies_with_its_revision(catalog, ask):
    catalog.sync_claims(tables("a>d>b a>e a>c"))
    first = ask(PAGE)["data"]["impact"]
    cursor = first["hits"]["pageInfo"]["endCursor"]
    catalog.mark_stale("a", "a mark is not a revision")
    second = ask(PAGE, after=cursor)["data"]["impact"]
    names = [hit["node"]["name"] for page in (first, second) for hit in page["hits"]["nodes"]]
    assert (names, first["totalCount"]) == (["c", "d", "e", "b"], 4)
    assert [page["hits"]["pageInfo"]["hasNextPage"] for page in (first, second)] == [True, False]

    assert code_of(ask(PAGE, after=cursor, ref="d")) == code_of(ask(PAGE, after="é")) == "BAD_INPUT"
    catalog.sync_claims(tables("a>d>b a>e"))
    assert code_of(ask(PAGE, after=cursor)) == "REVISION_CHANGED"


def test_marking_and_resolving(catalog, ask):
    catalog.sync_claims(tables("a>b>c"))
    marked = ask("""mutation { markStale(ref: "a", reason: "late", by: "ada") {
        mark { by node { name } }
        flagged { hits { nodes { node { name flaggedBy { reason node { name } } } } } } } }""")
    assert marked["data"]["markStale"]["mark"] == {"by": "ada", "node": {"name": "a"}}
    cause = [{"reason": "late", "node": {"name": "a"}}]
    hits = marked["data"]["markStale"]["flagged"]["hits"]["nodes"]
    assert [hit["node"] for hit in hits] == [{"name": each, "flaggedBy": cause} for each in "bc"]

    twice = ask("""mutation {
        one: resolveStale(ref: "a") { events { action } node { marks { id } } }
        two: resolveStale(ref: "a") { events { action } } }""")
    once = {"events": [{"action": "RESOLVED"}], "node": {"marks": []}}
    assert (twice["data"], code_of(twice)) == ({"one": once, "two": None}, "REFUSED")


def test_graphql_the_command_line_and_python_agree(sqlite_catalog, cli):
    sqlite_catalog.sync(shared("rideflow-mesh"))
    ref = "bronze_rideflow_trip_completed"
    query = """query ($ref: String!) { impact(ref: $ref) {
        csv hits { nodes { depth orderingOnly node { id } } } } }"""
    served = execute(sqlite_catalog, query, {"ref": ref})["data"]["impact"]
    answer = sqlite_catalog.impact(ref)
    expected = [(hit.id, hit.depth, hit.ordering_only) for hit in answer.hits]
    assert len(expected) == 13
    assert [
        (h["node"]["id"], h["depth"], h["orderingOnly"]) for h in served["hits"]["nodes"]
    ] == expected
    printed = cli("impact", ref, "--json").json["hits"]
    assert [(h["id"], h["depth"], h["orderingOnly"]) for h in printed] == expected
    assert served["csv"] == lineage_csv(answer) == cli("impact", ref, "--csv", "-").out


class Counting:
    """A store that counts the calls that reach its readers."""

    remote = False

    def __init__(self, store):
        self.store, self.calls = store, Counter()

    def read(self, question, timeout=None):
        def counted(reader):
            self.reader = reader
            return question(self)

        return self.store.read(counted, timeout)

    def __getattr__(self, name):
        self.calls[name] += name != "state"
        return getattr(self.reader, name)


def test_round_trips_do_not_grow_with_the_number_of_hits(neo4j_catalog):
    query = """{ impact(ref: "hub") { gaps { code } ownersToNotify { contacts }
        hits(first: 500) { nodes { orderingOnly path { from { name } evidence { file } }
        node { name flaggedBy { node { name } } outdatedBy { version } findings { code }
               ownership { principal { name contacts } }
               ... on Dataset { columns { name dataset { name } owners { role } } } } } } } }"""

    def round_trips(children):
        units = [Unit([table_claim("hub")])]
        for name in (f"t{number}" for number in range(children)):
            column = NodeClaim(ids.column(table(name), "c"), "c", {"dataset": table(name)})
            edges = [
                edge(table("hub"), "FEEDS", table(name)),
                edge(table(name), "HAS_COLUMN", column.id),
                edge(table(name), "OWNED_BY", ids.group(name)),
            ]
            units.append(Unit([table_claim(name), column], edges))
        neo4j_catalog.sync_claims(claims(*units))
        neo4j_catalog.mark_stale("hub", "late")
        store = Counting(neo4j_catalog.store)
        response = execute(Catalog(neo4j_catalog.home, store=store), query)
        assert len(response["data"]["impact"]["hits"]["nodes"]) == children
        return store.calls.total()

    assert round_trips(2) == round_trips(60)


@pytest.mark.parametrize(
    ("query", "code"),
    [
        ('{ node(ref: "nothing") { id } }', "NOT_FOUND"),
        ('{ node(ref: "a") { nonsense } }', "INVALID_QUERY"),
        ("{ node(", "INVALID_QUERY"),
        ('query ($n: Int!) { search(text: "a", first: $n) { totalCount } }', "INVALID_QUERY"),
        ('{ impact(ref: "a") { hits(first: 1001) { totalCount } } }', "LIMIT_EXCEEDED"),
        ('{ impact(ref: "a") { hits(first: -1) { totalCount } } }', "BAD_INPUT"),
        ("", "BAD_INPUT"),
    ],
)
def test_each_mistake_has_its_code(sqlite_catalog, query, code):
    sqlite_catalog.sync_claims(tables("a"))
    response = execute(sqlite_catalog, query)
    assert (response["data"], code_of(response)) == (None, code)


def test_a_timeout_gives_no_partial_answer(catalog):
    catalog.sync_claims(tables("a>b"))
    query = {"query": '{ impact(ref: "a") { totalCount } }'}
    response = client_of(catalog, timeout=1e-9).post("/graphql", json=query).json()
    assert (response["data"], code_of(response)) == (None, "TIMEOUT")


def test_an_internal_error_shows_no_internals(sqlite_catalog, monkeypatch):
    monkeypatch.setattr("catalog.questions.listings.sources", lambda view: {}["secret detail"])
    response = execute(sqlite_catalog, "{ sources { name } }")
    assert code_of(response) == "INTERNAL"
    assert "secret detail" not in str(response)


def test_every_field_and_argument_has_a_description():
    types = build_schema(str(schema)).type_map.values()
    fields = {
        f"{each.name}.{name}": field
        for each in types
        if isinstance(each, GraphQLObjectType | GraphQLInterfaceType) and each.name[0] != "_"
        for name, field in each.fields.items()
    }
    arguments = {f"{n}({a})": each for n, field in fields.items() for a, each in field.args.items()}
    assert [name for name, each in (fields | arguments).items() if not each.description] == []


def test_later_pages_do_not_walk_again(sqlite_catalog):
    sqlite_catalog.sync_claims(tables("a>b a>c a>d"))
    store = Counting(sqlite_catalog.store)
    catalog = Catalog(sqlite_catalog.home, store=store)
    cursor = execute(catalog, PAGE)["data"]["impact"]["hits"]["pageInfo"]["endCursor"]
    second = execute(catalog, PAGE, {"after": cursor})["data"]["impact"]
    assert (second["hits"]["nodes"], store.calls["walk"]) == ([{"node": {"name": "d"}}], 1)
