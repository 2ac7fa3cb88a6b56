"""An OpenID provider on loopback: oidc-provider-mock, which here also holds clients to PKCE."""

import os
from base64 import urlsafe_b64encode
from contextlib import contextmanager
from hashlib import sha256
from operator import attrgetter
from threading import Thread
from unittest.mock import patch
from urllib.parse import parse_qsl, urlsplit

import flask
import httpx
import oidc_provider_mock
from authlib.oauth2.rfc6749 import OAuth2Request
from joserfc import jws, jwt
from joserfc.jwk import RSAKey
from msgspec import json
from werkzeug.serving import make_server

from tests.services.host import LOOPBACK

SETTINGS = """
url: {url}
sign_in:
  issuer: {issuer}
  client_id: lineage
  client_secret_env: OIDC_SECRET
  roles: {{viewer: staff, steward: [governance], admin: [platform]}}
"""


class Provider:
    """It signs ID tokens again with a key of its own, so that a test can change them first."""

    def __init__(self):
        self.key = RSAKey.generate_key(2048, {"kid": "one"})
        self.issue = self.signed  # claims → the ID token
        self.app = oidc_provider_mock.app(require_nonce=True)
        self.app.before_request(self._check_verifier)
        self.app.after_request(self._amend)
        self.url = None
        self._challenges = {}

    def signed(self, claims, key=None):
        return jwt.encode({"alg": "RS256", "kid": "one"}, claims, key or self.key)

    def add(self, email, groups, **claims):
        user = {"email": email, "groups": groups, **claims}
        httpx.put(f"{self.url}/users/{email}", json=user).raise_for_status()

    def configure(self, file, url, more=""):
        file.write_text(SETTINGS.format(url=url, issuer=self.url) + more)
        return file

    def callback(self, client, email, **params):
        """Goes as far as the address to which the provider sends the browser back."""
        there = client.get("/auth/sign-in", params=params, follow_redirects=False)
        return httpx.post(there.headers["location"], data={"sub": email}).headers["location"]

    def sign_in(self, client, email, **params):
        return client.get(self.callback(client, email, **params), follow_redirects=False)

    def _check_verifier(self):
        if flask.request.path == "/oauth2/token":
            form = flask.request.form
            digest = sha256(form.get("code_verifier", "").encode()).digest()
            if self._challenges.get(form["code"]) != urlsafe_b64encode(digest).decode().strip("="):
                return {"error": "invalid_grant"}, 400
        return None

    def _amend(self, response):
        request = flask.request
        if request.path == "/jwks":
            response.data = json.encode({"keys": [self.key.as_dict(private=False)]})
        elif request.path == "/oauth2/authorize" and response.location:
            code = dict(parse_qsl(urlsplit(response.location).query)).get("code")
            self._challenges[code] = request.args.get("code_challenge")
        elif request.path == "/oauth2/token" and "id_token" in (body := response.json):
            claims = json.decode(jws.extract_compact(body.pop("id_token").encode()).payload)
            token = self.issue(claims)
            response.data = json.encode(body | ({"id_token": token} if token else {}))
        return response


@contextmanager
def oidc_provider():
    provider = Provider()
    server = make_server(LOOPBACK, 0, provider.app, threaded=True)
    provider.url = f"http://{LOOPBACK}:{server.server_port}"
    thread = Thread(target=server.serve_forever, args=(0.02,))
    thread.start()
    try:
        with (
            patch.dict(os.environ, AUTHLIB_INSECURE_TRANSPORT="1", OIDC_SECRET="hunter2"),
            _on_current_authlib(provider),
        ):
            yield provider
    finally:
        server.shutdown()
        thread.join()


@contextmanager
def _on_current_authlib(provider):
    """The mock's last release for Python 3.11 uses names that authlib 1.10 has moved."""
    request = {name: property(attrgetter(f"payload.{name}")) for name in ("data", "redirect_uri")}
    grant = {
        "resolve_client_private_key": lambda *_: provider.key,
        "get_client_claims": lambda _, client: {"iss": provider.url, "aud": [client.id]},
    }
    with (
        patch.multiple(OAuth2Request, create=True, **request),
        patch.multiple("oidc_provider_mock._app.OpenIDCode", **grant),
    ):
        yield
