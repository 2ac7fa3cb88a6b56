"""A login to Superset's API, which is renewed when it expires."""

import os
from typing import Any

from catalog.model.errors import BadInput, Unavailable
from catalog.sources.superset.assets import Json, mapping
from ingest_jobs.web.client import Client, Rejected, Reply, RetryPolicy, parse_url

_EXPIRED = 401


class Session(Client):
    """The login is the URL's, or else that of the variables `SUPERSET_*`."""

    wait_limit_name = "the limit"

    def __init__(self, address: str) -> None:
        url = parse_url(address)
        bare = url.copy_with(userinfo=b"", query=None, path=url.path.rstrip("/") + "/")
        super().__init__(bare, retry=RetryPolicy(retries=6))
        user, password = (os.environ.get(f"SUPERSET_{e}", "") for e in ("USERNAME", "PASSWORD"))
        self._refresh_token = "" if url.userinfo else os.environ.get("SUPERSET_REFRESH_TOKEN", "")
        self._login = {
            "username": url.username if url.userinfo else user,
            "password": url.password if url.userinfo else password,
            "provider": os.environ.get("SUPERSET_PROVIDER", "db"),
        }
        if not (self._login["password"] or self._refresh_token):
            raise BadInput("To log in to Superset, set SUPERSET_USERNAME and SUPERSET_PASSWORD.")
        self.credentials.add_secrets(self._login["password"], self._refresh_token)

    def fetch(self, path: str, query: str | None = None) -> Reply:
        """`query` is in Rison."""
        url = self.url.join(f"api/v1/{path}").copy_merge_params({"q": query} if query else {})
        if "Authorization" not in self.credentials.headers:
            self._renew()
        try:
            reply = self.get(url)
        except Rejected as error:
            if error.reply.status != _EXPIRED:
                raise
            self._renew()
            reply = self.get(url)
        if reply.is_html or not self.is_home(reply.url):
            raise Unavailable(f"{reply.source}: the answer is not from Superset's API.")
        return reply

    def _renew(self) -> None:
        tokens = self._refreshed() or self._post("login", self._login | {"refresh": True})
        if not isinstance(token := tokens.get("access_token"), str):
            raise Unavailable(f"{self.url}: the answer to the login is not from Superset's API.")
        self._refresh_token = tokens.get("refresh_token") or self._refresh_token
        self.credentials.add_secrets(token, self._refresh_token)
        self.credentials.headers["Authorization"] = f"Bearer {token}"

    def _refreshed(self) -> Json | None:
        if self._refresh_token:
            try:
                return self._post("refresh", {}, Authorization=f"Bearer {self._refresh_token}")
            except Rejected as error:
                if error.reply.status != _EXPIRED or not self._login["password"]:
                    raise
        return None

    def _post(self, action: str, body: dict[str, Any], **headers: str) -> Json:
        return json_of(self.post(self.url.join(f"api/v1/security/{action}"), body, headers))


def json_of(reply: Reply) -> Json:
    return mapping(reply.body.decode(errors="replace"))
