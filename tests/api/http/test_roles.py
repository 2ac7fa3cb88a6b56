"""Every operation, against every role, by every way in."""

import pytest
from fastapi.testclient import TestClient
from graphql import get_named_type, is_leaf_type, is_required_argument

from catalog import Catalog
from catalog.api.roots import ROOTS, Root
from catalog.api.schema import schema
from catalog.api.server import create_app
from catalog.operations.arguments import REQUIRED
from catalog.operations.registry import all_operations
from catalog.operations.shapes import camel_case
from tests.graphs import tables
from tests.servers import bearer
from tests.services.oidc import oidc_provider

pytestmark = pytest.mark.slow

URL = "https://lineage.example.com"
ROLES = {"viewer": "staff", "steward": "governance", "admin": "platform"}
# Whatever is not here must be a question, which any role may ask.
WRITES = {
    "viewer": {"watch", "unwatch"},
    "steward": {"mark_stale", "resolve", "edit", "link", "unlink", "undo"}
    | {"rename", "dismiss", "handover", "deprecate"},
    "admin": {"forget"},
}
SERVED = {name: each for name, each in all_operations().items() if not each.local}


def allowed(role):
    above = list(ROLES)[list(ROLES).index(role) + 1 :]
    return SERVED.keys() - {name for each in above for name in WRITES[each]}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("roles")
    with (
        oidc_provider() as provider,
        Catalog(folder, config=provider.configure(folder / "lineage.yaml", URL)) as catalog,
    ):
        catalog.sync_claims(tables("a>b"))
        yield catalog, create_app(catalog, mcp_write=True), provider


def arguments(operation):
    """They fit their types, and name nothing, so that what is allowed changes nothing."""

    def sample(it):
        choices = list(it.hint.type) if hasattr(it.hint.type, "__members__") else ["2030-01-01"]
        value = 1 if it.hint.type is int else choices[0]
        return [value] if it.hint.many else value

    return {key: sample(it) for key, it in operation.arguments.items() if it.default is REQUIRED}


def by_graphql(client, operation):
    if not operation.graphql:
        return None
    root = schema._schema.mutation_type if operation.writes else schema._schema.query_type
    name = ROOTS.get(operation, Root()).name or camel_case(operation.name)
    field = root.fields[name]
    needed = {key: it.type for key, it in field.args.items() if is_required_argument(it)}
    values = [getattr(it, "name", it) for it in arguments(operation).values()]
    declared = ", ".join(f"${key}: {of_type}" for key, of_type in needed.items())
    passed = ", ".join(f"{key}: ${key}" for key in needed)
    inner = "" if is_leaf_type(get_named_type(field.type)) else "{ __typename }"
    head, call = (f"({declared})", f"({passed})") if needed else ("", "")
    query = f"{root.name.lower()} {head} {{ {name}{call} {inner} }}"
    variables = dict(zip(needed, values, strict=True))
    return client.post("/graphql", json={"query": query, "variables": variables})


def by_command(client, operation):
    if not operation.runs_on_server:
        return None
    return client.post(f"/api/v1/cli/{operation.route}", json=arguments(operation))


def by_mcp(client, operation):
    if not (operation.graphql and operation.command):
        return None
    params = {"name": operation.command, "arguments": arguments(operation)}
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    return client.post("/mcp", json=request, headers={"Accept": "application/json"})


def test_the_table_has_every_write():
    assert set().union(*WRITES.values()) == {name for name, it in SERVED.items() if it.writes}


@pytest.mark.parametrize("role", [None, *ROLES])
@pytest.mark.parametrize(
    ("way", "session"),
    [(by_graphql, False), (by_graphql, True), (by_command, False), (by_mcp, False)],
)
def test_a_role_may_do_what_the_table_says_and_no_more(server, way, session, role):
    catalog, app, provider = server
    client = TestClient(app, base_url=URL, headers={"Sec-Fetch-Site": "same-origin"})
    if role and session:
        provider.add(f"{role}@example.com", [ROLES[role]])
        provider.sign_in(client, f"{role}@example.com")
    elif role:
        client.headers.update(bearer(catalog, role, role))
    replies = {name: it.text for name, each in SERVED.items() if (it := way(client, each))}
    refusal = "FORBIDDEN" if role else "UNAUTHENTICATED"
    admitted = {name for name, text in replies.items() if refusal not in text}
    assert replies.keys() >= WRITES["steward"]
    assert admitted == (allowed(role) & replies.keys() if role else set())
    for name in admitted:
        assert not any(it in replies[name] for it in ("INVALID_QUERY", "INTERNAL", '"code":-32'))
