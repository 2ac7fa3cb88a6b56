"""Requests with retries, limits, and credentials that stay with one origin."""

import logging
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Self

import httpx
import tenacity

from catalog.model.errors import BadInput, LimitExceeded, RunFailed
from catalog.model.secrets import is_secret_name
from ingest_jobs.causes import BadReply
from ingest_jobs.web.auth import Auth, Credentials

MAX_REPLY_BYTES = 256 * 2**20
MAX_REDIRECTS = 10
_WORTH_RETRYING = {408, 429, 500, 502, 503, 504}
_LOGGERS_OF_URLS = ("httpx", "httpcore.http11")


@dataclass(frozen=True)
class RetryPolicy:
    """The timeout and the retries for a slow or failing server."""

    retries: int = 4
    max_wait: float = 120  # seconds before one retry
    timeout: float = 60  # seconds of silence

    def __post_init__(self) -> None:
        if self.retries < 0 or self.max_wait < 0 or self.timeout <= 0:
            raise BadInput("Retries and waits cannot be negative, and a timeout must be above 0.")


@dataclass(frozen=True)
class Reply:
    url: httpx.URL  # where the reply came from, after redirects
    source: str  # the URL that was asked for, safe to record
    status: int
    headers: httpx.Headers
    next_link: str | None  # from the Link header
    body: bytes

    @property
    def start(self) -> str:
        return self.body[:100_000].decode(errors="replace")

    @property
    def is_html(self) -> bool:
        start = self.body[:200].removeprefix(b"\xef\xbb\xbf").lstrip().lower()
        return start.startswith((b"<!doctype html", b"<html"))


class Rejected(BadReply):
    """A reply that reports an error, whatever its status."""

    def __init__(self, message: str, reply: Reply, excerpt: str = "") -> None:
        super().__init__(message, excerpt)
        self.reply = reply


def parse_url(text: str) -> httpx.URL:
    try:
        url = httpx.URL(text.strip())
    except httpx.InvalidURL:
        url = None
    if url is None or url.scheme not in ("http", "https") or not url.host:
        raise BadInput("The address must be a URL that starts with http:// or https://.")
    return url


class Client:
    """An HTTP client for the service at one URL."""

    wait_limit_name = "--max-wait"

    def __init__(
        self,
        url: httpx.URL,
        auth: Auth | None = None,
        retry: RetryPolicy | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        self.credentials = Credentials(auth or Auth(), url)
        self.url = url.copy_with(userinfo=b"", fragment=None)
        self._retry = retry or RetryPolicy()
        self._headers = {name.lower(): value for name, value in (headers or {}).items()}
        if any(map(is_secret_name, self._headers)):
            raise BadInput("A credential comes from the environment: use --header-env.")
        if not all(
            text.isascii() and text.isprintable() for pair in self._headers.items() for text in pair
        ):
            raise BadInput("A header must be one line of ASCII text.")

    def __enter__(self) -> Self:
        self._http = httpx.Client(
            timeout=self._retry.timeout, headers={"User-Agent": "lineage-catalog"}
        )
        for name in _LOGGERS_OF_URLS:
            logging.getLogger(name).addFilter(self._scrub_log)
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()
        for name in _LOGGERS_OF_URLS:
            logging.getLogger(name).removeFilter(self._scrub_log)

    def is_home(self, url: httpx.URL) -> bool:
        return (url.scheme, url.host, url.port) == (self.url.scheme, self.url.host, self.url.port)

    def shown(self, url: httpx.URL) -> str:
        """A URL as it may be recorded."""
        for name in self.credentials.query:
            if name in url.params:
                url = url.copy_remove_param(name)
        return self.credentials.scrub(str(url))

    def get(self, url: httpx.URL) -> Reply:
        """A successful reply. Raises `Rejected` for any other, and `RunFailed` for none."""
        return self._retried(url, lambda: self._follow_redirects(url))

    def post(self, url: httpx.URL, body: object, headers: Mapping[str, str]) -> Reply:
        """As `get`, for JSON that is safe to send twice. It follows no redirect."""
        request = self._http.build_request("POST", url, json=body, headers=headers)
        source = self.shown(url)
        return self._retried(url, lambda: self._successful(self._send(request, url, source)))

    def _retried(self, url: httpx.URL, attempt: Callable[[], Reply]) -> Reply:
        attempts = tenacity.Retrying(
            retry=tenacity.retry_if_exception(_may_pass),
            stop=tenacity.stop_after_attempt(self._retry.retries + 1),
            wait=self._wait,
            sleep=time.sleep,
            reraise=True,
        )
        try:
            return attempts(attempt)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            cause = self.credentials.scrub(str(error)) or type(error).__name__
            raise RunFailed(f"{self.shown(url)}: no complete reply: {cause}") from None

    def rejection(self, reply: Reply, what: str, said: str = "") -> Rejected:
        """An error, with what the server `said` of it."""
        words = self._excerpt(said)
        return Rejected(f"{reply.source}: {what}" + (f": {words}" if words else "."), reply)

    def unreadable(self, reply: Reply, what: str) -> Rejected:
        """An error that shows how the reply begins, which the ledger will not."""
        return Rejected(f"{reply.source}: {what}.", reply, self._excerpt(reply.start))

    def _excerpt(self, text: str) -> str:
        """Scrubbed before it is truncated, since the cut could split a secret."""
        words = " ".join(self.credentials.scrub(text).split())
        return words if len(words) <= 400 else f"{words[:400]}…"

    def _follow_redirects(self, url: httpx.URL) -> Reply:
        source = self.shown(url)
        for _ in range(MAX_REDIRECTS + 1):
            reply = self._send(self._request(url, source), url, source)
            if reply.status in (301, 302, 303, 307, 308) and "location" in reply.headers:
                url = url.join(reply.headers["location"])
            else:
                return self._successful(reply)
        raise RunFailed(f"{source}: more than {MAX_REDIRECTS} redirects.")

    def _successful(self, reply: Reply) -> Reply:
        if 200 <= reply.status < 300:
            return reply
        text = "" if reply.is_html else reply.start
        raise self.rejection(reply, f"the server answered with status {reply.status}", text)

    def _send(self, request: httpx.Request, url: httpx.URL, source: str) -> Reply:
        response = self._http.send(request, stream=True)
        body = bytearray()
        try:
            for chunk in response.iter_bytes():
                body += chunk
                if len(body) > MAX_REPLY_BYTES:
                    raise LimitExceeded(
                        f"{source}: the reply is larger than {MAX_REPLY_BYTES // 2**20} MiB. "
                        "Ask for smaller pages."
                    )
        finally:
            response.close()
        return Reply(
            url, source, response.status_code, response.headers, _next_link(response), bytes(body)
        )

    def _request(self, url: httpx.URL, source: str) -> httpx.Request:
        if self.is_home(url):
            if self.credentials.query:
                url = url.copy_merge_params(self.credentials.query)
            headers = self._headers | self.credentials.headers
            return self._http.build_request("GET", url, headers=headers)
        if self.credentials.appear_in(str(url)):
            raise RunFailed(f"{source}: a redirect would carry a credential to another origin.")
        request = self._http.build_request("GET", url)
        request.headers.pop("cookie", None)  # cookies do not tell one port from another
        return request

    def _wait(self, state: tenacity.RetryCallState) -> float:
        error = state.outcome.exception() if state.outcome else None
        asked = _retry_after(error.reply.headers) if isinstance(error, Rejected) else None
        if asked is None:
            return min(2.0 ** (state.attempt_number - 2), self._retry.max_wait)
        if asked > self._retry.max_wait:
            raise RunFailed(
                f"{error} It asks for a wait of {asked:.0f} s, and {self.wait_limit_name} is "
                f"{self._retry.max_wait:g} s. Try again later."
            )
        return asked

    def _scrub_log(self, record: logging.LogRecord) -> bool:
        record.msg, record.args = self.credentials.scrub(record.getMessage()), None
        return True


def _may_pass(error: BaseException) -> bool:
    if isinstance(error, Rejected):
        return error.reply.status in _WORTH_RETRYING
    return isinstance(
        error, httpx.TimeoutException | httpx.NetworkError | httpx.RemoteProtocolError
    )


def _next_link(response: httpx.Response) -> str | None:
    links = response.links.values()
    return next((ln["url"] for ln in links if "next" in ln.get("rel", "").lower().split()), None)


def _retry_after(headers: httpx.Headers) -> float | None:
    value = headers.get("retry-after", "").strip()
    if value.isascii() and value.replace(".", "", 1).isdigit():
        return float(value)
    if until := _http_date(value):
        # Measured on the server's own clock, which need not agree with ours.
        now = _http_date(headers.get("date", "")) or datetime.now(UTC)
        return max(0.0, (until - now).total_seconds())
    return None


def _http_date(text: str) -> datetime | None:
    try:
        moment = parsedate_to_datetime(text)
    except ValueError:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
