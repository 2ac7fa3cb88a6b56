import json
import time
from datetime import timedelta

import pytest

from catalog.api.http import keyring
from catalog.api.http.exposure import Exposure
from tests.graphs import tables
from tests.servers import bearer, client_of, code_of

ASK = {"query": '{ impact(ref: "a") { totalCount } }'}
MARK = {"query": 'mutation { markStale(ref: "a", reason: "late", by: "eve") { mark { by } } }'}
RESOLVE = {"query": 'mutation { resolveStale(ref: "a", by: "eve") { events { by } } }'}
CLI = ("read", "mark", "resolve", "sync", "events", "forget", "failure")
POSTED = ["/graphql", "/api/v1/lineage", *(f"/api/v1/cli/{name}" for name in CLI)]


def event(namespace):
    return {
        "eventType": "COMPLETE",
        "eventTime": "2026-03-01T10:00:00Z",
        "run": {"runId": "0190c5a2-0000-7000-8000-000000000001"},
        "job": {"namespace": namespace, "name": "load"},
        "outputs": [{"namespace": "postgres://db", "name": "shop.orders"}],
    }


@pytest.fixture
def shop(sqlite_catalog):
    sqlite_catalog.sync_claims(tables("a>b"))
    return sqlite_catalog


@pytest.fixture
def listened(monkeypatch):
    """The addresses that the server tries to listen on. It gets none of them."""
    addresses = []

    def refuse(address, **_):
        addresses.append(address[0])
        raise OSError("not in a test")

    monkeypatch.setattr("socket.create_server", refuse)
    return addresses


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "0", "192.0.2.1", "localhost.example.com"])
def test_another_address_is_refused_without_a_token(cli, listened, host):
    result = cli("serve", "--host", host)
    assert (result.code, listened) == (2, [])
    assert "lineage token create" in result.err


def test_only_a_token_in_use_or_the_flag_allows_another_address(cli, listened):
    cli("serve")
    cli("serve", "--host", "192.0.2.1", "--require-token")
    cli("token", "create", "ada")
    cli("serve", "--host", "192.0.2.2")
    cli("token", "revoke", "ada")
    cli("serve", "--host", "192.0.2.3")
    assert listened == ["127.0.0.1", "192.0.2.1", "192.0.2.2"]


@pytest.mark.parametrize(
    "exposure",
    [
        Exposure.of("192.0.2.1"),
        Exposure.of("127.0.0.1", ["lineage.example.com"]),
        Exposure.of("127.0.0.1", require_token=True),
    ],
)
def test_an_exposed_server_is_closed_even_if_the_store_has_no_token(shop, exposure):
    assert client_of(shop, exposure=exposure).post("/graphql", json=ASK).status_code == 401


def test_everything_but_the_page_and_the_probes_needs_a_token(shop):
    viewer, client = bearer(shop, "vi"), client_of(shop)
    wrong = [{}, {"Authorization": "Bearer lineage_x"}, {"Authorization": "Bearer"}]
    wrong.append({"Authorization": viewer["Authorization"].replace("Bearer", "Basic")})
    for headers in wrong:
        responses = [client.post(path, json=ASK, headers=headers) for path in POSTED]
        for response in (*responses, client.get("/metrics", headers=headers)):
            assert (response.status_code, code_of(response)) == (401, "UNAUTHENTICATED")
            assert response.headers["www-authenticate"].startswith("Bearer")
    for path in ("/", "/static/main.js", "/healthz", "/readyz"):
        assert client.get(path).status_code == 200
    answer = client.post("/graphql", json=ASK, headers=viewer).json()
    assert answer == {"data": {"impact": {"totalCount": 1}}}


@pytest.mark.parametrize("role", ["steward", "admin"])
def test_only_stewards_mark_and_resolve_and_the_token_names_the_author(shop, role):
    viewer, steward = bearer(shop, "vi", sources=["*"]), bearer(shop, "ada", role)
    client = client_of(shop)
    for mutation, marks_before in ((MARK, 0), (RESOLVE, 1)):
        refused = client.post("/graphql", json=mutation, headers=viewer)
        assert (refused.status_code, code_of(refused)) == (403, "FORBIDDEN")
        assert len(shop.marks()) == marks_before
        answer = client.post("/graphql", json=mutation, headers=steward).text
        assert '"by":"ada"' in answer
    assert shop.marks() == []


@pytest.mark.slow
def test_a_new_token_works_at_once_and_a_revoked_one_fails_on_every_server(catalog):
    catalog.sync_claims(tables("a>b"))
    servers = [client_of(catalog), client_of(catalog)]

    def statuses(headers):
        return [each.post("/graphql", json=ASK, headers=headers).status_code for each in servers]

    assert statuses({}) == [200, 200]
    ada = bearer(catalog, "ada")
    assert (statuses(ada), statuses({})) == ([200, 200], [401, 401])
    catalog.tokens.revoke("ada")
    time.sleep(1)
    assert statuses(ada) == [401, 401]
    # With its last token revoked, not even a restarted server is open.
    servers.append(client_of(catalog))
    assert statuses({}) == [401, 401, 401]


def test_an_expired_token_is_refused(shop):
    old = bearer(shop, "old", lifetime=timedelta(0))
    new = bearer(shop, "new", lifetime=timedelta(days=1))
    client = client_of(shop)
    statuses = [client.post("/graphql", json=ASK, headers=each).status_code for each in (old, new)]
    assert statuses == [401, 200]


def test_a_known_token_costs_no_read_of_the_store(shop, monkeypatch):
    monkeypatch.setattr(keyring, "FRESH_SECONDS", 3600)
    viewer, client, reads = bearer(shop, "vi"), client_of(shop), []
    client.post("/graphql", json=ASK, headers=viewer)
    read = shop.store.read
    monkeypatch.setattr(shop.store, "read", lambda *given: reads.append(1) or read(*given))
    assert client.post("/graphql", json=ASK, headers=viewer).status_code == 200
    assert len(reads) == 1


def test_a_token_is_stored_hashed_and_listed_without_its_secret(cli, tmp_path):
    secret = cli("token", "create", "ci", "--source", "sales", "--source", "Job:Air/*").out.strip()
    assert len(secret) > 40
    assert not any(secret.encode() in each.read_bytes() for each in (tmp_path / "home").iterdir())
    assert secret not in cli("token", "list").out + cli("token", "list", "--json").out

    second = cli("token", "create", "ci", "--role", "STEWARD", "--days", 1, "--json").json
    cli("token", "revoke", second["id"])
    listed = cli("token", "list", "--json").json["tokens"]
    assert [(each["role"], each["sources"], each["active"]) for each in listed] == [
        ("viewer", ["sales", "job:air/*"], True),
        ("steward", [], False),
    ]
    mistaken = cli("token", "revoke", secret)
    assert (mistaken.code, secret in mistaken.err) == (2, False)
    assert cli("token", "create", "two\nlines").code == 2


def test_openlineage_events_need_a_token_for_their_job(shop):
    airflow = bearer(shop, "airflow", sources=["job:Airflow/*"])
    steward, client = bearer(shop, "ada", "steward"), client_of(shop)

    def status(headers, body):
        return client.post("/api/v1/lineage", json=body, headers=headers).status_code

    assert status(steward, event("airflow")) == status(airflow, event("airflow2")) == 403
    assert status(airflow, [event("airflow"), event("spark")]) == 403
    assert [source.name for source in shop.sources()] == ["mesh"]
    assert status(airflow, event("AIRFLOW")) == 201
    assert [source.name for source in shop.sources()] == ["mesh", "job:airflow/load"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "evil.example.com:8000"},
        {"Host": "127.0.0.1.example.com"},
        {"Host": "evil.example.com@127.0.0.1"},
        {"Host": "evil.example.com", "Sec-Fetch-Site": "same-origin"},
        {"Origin": "https://evil.example.com"},
        {"Origin": "http://127.0.0.1:3000"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_a_page_on_another_origin_can_read_and_change_nothing(shop, headers):
    client = client_of(shop)
    responses = [client.post(path, json=MARK, headers=headers) for path in POSTED]
    responses += [client.get(path, headers=headers) for path in ("/metrics", "/readyz")]
    responses.append(client.options("/graphql", headers=headers))
    for response in responses:
        assert (response.status_code, code_of(response)) == (403, "FORBIDDEN")
        assert not any(name.startswith("access-control") for name in response.headers)
    assert shop.marks() == []


@pytest.mark.parametrize("kind", ["text/plain", "application/x-www-form-urlencoded", ""])
def test_what_a_form_can_send_is_refused(shop, kind):
    client = client_of(shop)
    for path in POSTED:
        response = client.post(path, content=json.dumps(MARK), headers={"Content-Type": kind})
        assert (response.status_code, code_of(response)) == (415, "UNSUPPORTED_MEDIA_TYPE")
    assert client.get("/graphql", params=MARK).status_code == 405
    assert shop.marks() == []


def test_the_servers_own_page_and_links_to_it_work(shop):
    client = client_of(shop)
    for host in ("localhost:8000", "[::1]:8000", "127.0.0.1"):
        own = {"Host": host, "Origin": f"http://{host}"}
        assert client.post("/graphql", json=ASK, headers=own).status_code == 200
    assert client.get("/", headers={"Sec-Fetch-Site": "cross-site"}).status_code == 200

    proxied = client_of(shop, exposure=Exposure.of("127.0.0.1", ["Lineage.example.com"]))
    headers = bearer(shop, "vi") | {"Host": "lineage.example.com", "Sec-Fetch-Site": "same-origin"}
    assert proxied.post("/graphql", json=ASK, headers=headers).status_code == 200


@pytest.mark.parametrize("tokens_are_fresh", [True, False])
def test_a_broken_store_is_named_in_the_log_and_not_to_the_caller(
    shop, monkeypatch, caplog, tokens_are_fresh
):
    monkeypatch.setattr(keyring, "FRESH_SECONDS", 3600 * tokens_are_fresh)
    client = client_of(shop)
    client.post("/graphql", json=ASK)
    shop.close()
    (shop.home / "catalog.sqlite").write_bytes(b"damaged" * 1000)
    bodies = {
        "/graphql": MARK,
        "/api/v1/cli/read": {"calls": []},
        "/api/v1/lineage": event("airflow"),
    }
    for path, body in bodies.items():
        response = client.post(path, json=body)
        assert (response.status_code, code_of(response)) == (503, "UNAVAILABLE")
        assert "sqlite" not in response.text
    assert "catalog.sqlite" in caplog.text
    assert (client.get("/readyz").status_code, client.get("/healthz").status_code) == (503, 200)


def test_a_crash_shows_no_internals(shop, monkeypatch, caplog):
    monkeypatch.setattr(
        "catalog.questions.freshness.marking.plan_mark", lambda *_: {}["secret detail"]
    )
    client = client_of(shop)
    bodies = {"/graphql": MARK, "/api/v1/cli/mark": {"ref": "a", "reason": "r", "by": "b"}}
    for path, body in bodies.items():
        response = client.post(path, json=body)
        assert (response.status_code, code_of(response)) == (500, "INTERNAL")
        assert "secret detail" not in response.text
    assert caplog.text.count("KeyError: 'secret detail'") == 2


def test_a_server_without_tokens_refuses_what_a_proxy_forwarded(sqlite_catalog):
    def ask(**headers):
        return client_of(sqlite_catalog).post(
            "/graphql", json={"query": "{revision}"}, headers=headers
        )

    assert ask().status_code == 200
    assert ask(forwarded="for=192.0.2.1").status_code == 403
    assert ask(forwarded="for=192.0.2.1", **bearer(sqlite_catalog, "ada")).status_code == 200
