import hmac
import logging
import ssl
import time
from base64 import urlsafe_b64encode
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import httpx
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from fastapi.testclient import TestClient
from joserfc.jwk import RSAKey
from msgspec import json

from catalog import Catalog
from catalog.api.http import sessions
from catalog.api.server import create_app
from catalog.model import ids
from catalog.model.claims import NodeClaim, Unit
from tests.graphs import claims, tables
from tests.servers import bearer, code_of, server_process
from tests.services.host import free_port
from tests.services.oidc import oidc_provider

pytestmark = pytest.mark.slow

URL = "https://lineage.example.com"
OWN_PAGE = {"Sec-Fetch-Site": "same-origin"}
ME = {"query": "{ me { name role id } }"}
MARK = {"query": 'mutation { markStale(ref: "a", reason: "late", by: "eve") { mark { by } } }'}
ADA = "ada@example.com"


@pytest.fixture(scope="module")
def running():
    with oidc_provider() as provider:
        provider.add(ADA, ["staff", "governance", "choir"])
        yield provider


@pytest.fixture
def provider(running):
    yield running
    running.issue = running.signed


@pytest.fixture
def start(tmp_path, provider):
    """Starts a server on the one catalog, and gives a browser on its page. Nothing listens."""
    opened = []

    def browser(more="", edit=lambda text: text):
        file = provider.configure(tmp_path / "lineage.yaml", URL, more)
        file.write_text(edit(file.read_text()))
        opened.append(catalog := Catalog(tmp_path / "home", config=file))
        catalog.sync_claims(tables("a>b"))
        client = TestClient(create_app(catalog), base_url=URL)
        client.catalog = catalog
        return client

    yield browser
    for each in opened:
        each.close()


def me(client):
    response = client.post("/graphql", json=ME, headers=OWN_PAGE)
    return response.json()["data"]["me"] if response.status_code == 200 else response.status_code


def test_a_person_signs_in_as_the_catalogs_user_with_their_highest_role(start, provider):
    client = start()
    client.catalog.sync_claims(claims(Unit([NodeClaim(ids.user(ADA))])), "people")
    assert me(client) == 401
    back = provider.sign_in(client, ADA, view="/impact?ref=a b")
    assert back.headers["location"] == f"{URL}/#/impact?ref=a%20b"
    assert me(client) == {"name": ADA, "role": "STEWARD", "id": "user:ada@example.com"}
    client.post("/graphql", json=MARK, headers=OWN_PAGE)
    assert [mark.by for mark in client.catalog.marks()] == [ADA]


def test_the_cookie_is_for_this_host_over_tls_and_only_its_hash_is_stored(start, provider):
    client = start()
    cookie = provider.sign_in(client, ADA).headers.get_list("set-cookie")[0]
    assert cookie.startswith("__Host-")
    assert {"HttpOnly", "Secure", "SameSite=strict", "Path=/"} <= set(cookie.split("; "))
    (secret,) = client.cookies.values()
    stored = client.catalog.store.read(lambda reader: reader.scan("", "~"))
    assert ADA in str(stored)
    assert secret not in str(stored)
    assert "choir" not in str(stored)


@pytest.mark.parametrize(
    ("groups", "more", "cause"),
    [
        (["choir", "Governance"], {}, "in no group"),
        ([], {}, "in no group"),
        (None, {}, "no groups in `groups`"),
        (["staff"], {"email_verified": False}, "has not verified"),
    ],
)
def test_someone_with_no_role_or_no_proven_address_gets_no_session(
    start, provider, groups, more, cause
):
    client = start()
    provider.add("bo@example.com", groups, **more)
    refused = provider.sign_in(client, "bo@example.com")
    assert (refused.status_code, me(client)) == (403, 401)
    assert cause in refused.text


def test_groups_may_be_nested_or_only_in_the_userinfo(start, provider):
    provider.add("cy@example.com", None, realm_access={"roles": ["platform"]})
    client = start("  groups_claim: realm_access.roles")
    provider.issue = lambda it: provider.signed({k: it[k] for k in it if k != "realm_access"})
    provider.sign_in(client, "cy@example.com")
    assert me(client)["role"] == "ADMIN"


def by_hand(claims, algorithm, secret=None):
    def encoded(data):
        return urlsafe_b64encode(data).strip(b"=")

    body = b".".join(encoded(json.encode(it)) for it in ({"alg": algorithm, "kid": "one"}, claims))
    return (body + b"." + encoded(hmac.digest(secret, body, "sha256") if secret else b"")).decode()


FORGERIES = {
    "another key": lambda p, it: p.signed(it, RSAKey.generate_key(2048)),
    "no signature": lambda p, it: by_hand(it, "none"),
    "the public key as a secret": lambda p, it: by_hand(it, "HS256", p.key.as_pem(private=False)),
    "another client": lambda p, it: p.signed(it | {"aud": ["wiki"]}),
    "another issuer": lambda p, it: p.signed(it | {"iss": "https://other.example.com"}),
    "expired": lambda p, it: p.signed(it | {"exp": int(time.time()) - 600}),
    "another nonce": lambda p, it: p.signed(it | {"nonce": "earlier"}),
    "no nonce": lambda p, it: p.signed({k: it[k] for k in it if k != "nonce"}),
    "no token": lambda p, it: None,
}


@pytest.mark.parametrize("forgery", FORGERIES)
def test_a_forged_or_expired_id_token_is_refused(start, provider, forgery):
    client = start()
    provider.issue = lambda it: FORGERIES[forgery](provider, it)
    assert (provider.sign_in(client, ADA).status_code, me(client)) == (403, 401)


def test_an_answer_works_once_and_only_in_the_browser_that_asked(start, provider):
    client, other = start(), start()
    callback = provider.callback(client, ADA)
    pending = dict(client.cookies)
    provider.callback(other, ADA)
    assert (other.get(callback).status_code, me(other)) == (403, 401)

    assert client.get(callback, follow_redirects=False).status_code == 303
    other.cookies = pending
    assert (other.get(callback).status_code, me(other)) == (403, 401)


def test_a_replay_is_refused_even_if_the_provider_takes_the_code_again(start, provider):
    client, thief = start(), start()
    there = client.get("/auth/sign-in", follow_redirects=False).headers["location"]
    thief.cookies = dict(client.cookies)
    first, second = (httpx.post(there, data={"sub": ADA}).headers["location"] for _ in range(2))
    client.get(first)
    client.post("/auth/sign-out", json={}, headers=OWN_PAGE)
    assert "used already" in thief.get(second).text
    assert me(thief) == 401


def test_a_code_from_another_sign_in_fails_pkce(start, provider):
    stolen = httpx.URL(provider.callback(start(), ADA)).params["code"]
    thief = start()
    own = httpx.URL(provider.callback(thief, ADA))
    provider.issue = lambda _: pytest.fail("the provider gave a token")
    assert (thief.get(str(own.copy_set_param("code", stolen))).status_code, me(thief)) == (403, 401)


def test_a_session_ends_on_every_server_by_sign_out_revocation_or_age(start, provider, monkeypatch):
    monkeypatch.setattr(sessions, "FRESH_SECONDS", 0)
    client, second = start(), start()
    for end in (
        lambda: client.post("/auth/sign-out", json={}, headers=OWN_PAGE),
        lambda: client.catalog.tokens.revoke(ADA),
        lambda: monkeypatch.setattr("catalog.model.time.now", lambda: "2999-01-01T00:00:00Z"),
    ):
        provider.sign_in(client, ADA)
        second.cookies = dict(client.cookies)
        assert me(second)["name"] == ADA
        end()
        assert (me(client), me(second)) == (401, 401)


def test_a_restore_does_not_sign_in_who_has_signed_out(start, provider, cli):
    client = start()
    provider.sign_in(client, ADA)
    cookies = dict(client.cookies)
    assert cli("backup", "all.zip").code == 0
    client.post("/auth/sign-out", json={}, headers=OWN_PAGE)
    assert cli("restore", "all.zip", "--force").code == 0
    client.cookies = cookies
    assert me(client) == 401


def test_a_role_follows_the_configuration_of_today(start, provider):
    client = start()
    provider.sign_in(client, ADA)
    demoted = start(edit=lambda text: text.replace("governance", "others"))
    shut_out = start(edit=lambda text: text.replace("governance", "a").replace("staff", "b"))
    demoted.cookies = shut_out.cookies = dict(client.cookies)
    assert (me(demoted)["role"], me(shut_out)) == ("VIEWER", 401)


@pytest.mark.parametrize(
    "headers",
    [
        {},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Origin": "https://wiki.example.com"},
        {"Origin": "null"},
    ],
)
def test_only_the_maps_own_page_can_use_a_session(start, provider, headers):
    client = start()
    provider.sign_in(client, ADA)
    for path in ("/graphql", "/auth/sign-out"):
        assert code_of(client.post(path, json=MARK, headers=headers)) == "FORBIDDEN"
    assert (client.catalog.marks(), me(client)["name"]) == ([], ADA)


def test_machines_keep_their_tokens_and_a_session_is_not_one(start, provider):
    client = start()
    provider.sign_in(client, ADA)
    (secret,) = client.cookies.values()
    for path in ("/api/v1/lineage", "/api/v1/cli/read"):
        assert client.post(path, json={}, headers=OWN_PAGE).status_code == 401
    as_token = client.post("/graphql", json=ME, headers={"Authorization": f"Bearer {secret}"})
    assert as_token.status_code == 401
    answer = client.post("/graphql", json=ME, headers=bearer(client.catalog, "ci")).json()
    assert answer["data"]["me"] == {"name": "ci", "role": "VIEWER", "id": None}


@pytest.mark.parametrize("view", ["//other.example.com", "\r\nSet-Cookie: a=b", "/x" * 5000])
def test_the_way_back_leads_only_to_the_map(start, provider, view):
    back = provider.sign_in(start(), ADA, view=view).headers["location"]
    assert back.startswith(f"{URL}/#")
    assert back.isprintable()


def test_a_provider_that_is_down_is_logged_without_the_secret(start, provider, caplog):
    down = f"http://127.0.0.1:{free_port()}"
    client = start(edit=lambda it: it.replace(provider.url, down))
    with caplog.at_level(logging.WARNING):
        assert client.get("/auth/sign-in").status_code == 503
    assert "ConnectError" in caplog.text
    assert "hunter2" not in caplog.text


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (f"url: {URL}", "", "lineage.yaml:3: `sign_in` needs `url`"),
        (URL, "http://lineage.example.com", "lineage.yaml:2: sign-in needs https://"),
        (URL, "lineage.example.com", "an address such as"),
        ("steward:", "stewards:", "stewards"),
        ("OIDC_SECRET", "UNSET_SECRET", "UNSET_SECRET"),
    ],
)
def test_a_fault_in_the_settings_stops_the_server(cli, tmp_path, provider, old, new, message):
    file = provider.configure(tmp_path / "lineage.yaml", URL)
    file.write_text(file.read_text().replace(old, new))
    result = cli("serve", "--port", "0")
    assert result.code == 2
    assert message in " ".join(result.err.split())


def test_the_server_takes_a_certificate_and_a_key(cli, tmp_path):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=test")
    now, pem = datetime.now(UTC), serialization.Encoding.PEM
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now, now + timedelta(hours=1))
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), True)
        .sign(key, hashes.SHA256())
    )
    (tmp_path / "cert.pem").write_bytes(certificate.public_bytes(pem))
    plain = serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    (tmp_path / "key.pem").write_bytes(key.private_bytes(pem, *plain))

    assert "cert.pem" in cli("serve", "--port", "0", "--cert", "cert.pem").err
    with server_process(tmp_path / "log", "--cert", "cert.pem", "--key", "key.pem") as url:
        trust = ssl.create_default_context(cafile="cert.pem")
        assert url.startswith("https://")
        assert httpx.get(f"{url}/healthz", verify=trust, timeout=60).status_code == 200
