"""Where a route leads: a webhook, or whatever Apprise reaches. No URL or key leaves this module."""

import hmac
import logging
import os
import re
import time
from base64 import b64decode, b64encode
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import Enum, auto
from hashlib import sha256
from typing import Any

import httpx
from msgspec import json

from catalog.model.errors import BadInput
from catalog.notify.records import Delivery
from catalog.notify.routes import Route, is_webhook
from catalog.notify.text import body_of, subject_of

_TIMEOUT_SECONDS = 15
_LIBRARY_LOGS = ("apprise", "httpx", "httpcore.http11", "urllib3.connectionpool")
_STATUS = re.compile(r"error=(\d{3})\b")
# Narrower than the RFC, and than what Apprise would split into several addresses.
_MAILBOX = re.compile(r"[a-z0-9][a-z0-9_.+'-]*@[a-z0-9-]+(\.[a-z0-9-]+)+")


class Fanout(Enum):
    MAILBOX = auto()  # a message for each address of an owner
    OWNER = auto()  # for each owner
    CHANNEL = auto()  # one for all


class NotDelivered(Exception):
    """Its text is ours alone: a library's, or a receiver's reply, may quote the URL."""


@dataclass(frozen=True)
class Destination:
    route: Route
    key: str  # stays when a password or a host is corrected, or another route is added
    label: str
    fanout: Fanout
    url: str = field(repr=False)
    signing_key: bytes = field(repr=False)

    def accepts(self, address: str) -> bool:
        return _MAILBOX.fullmatch(address) is not None

    def send(self, delivery: Delivery) -> None:
        with _library_logs() as lines:
            if self.fanout is Fanout.OWNER:
                self._post(delivery)
            elif not self._notify(delivery):
                status = _STATUS.search("\n".join(lines))
                raise NotDelivered(
                    f"the service answered with HTTP {status[1]}"
                    if status
                    else "the service could not be reached, or refused the login or the message"
                )

    def _post(self, delivery: Delivery) -> None:
        """To the Standard Webhooks specification. Redirects are not followed."""
        message = delivery.message
        text = f"{subject_of(message)}\n\n{body_of(message, delivery.id)}"
        body = json.encode(
            {"type": message.type, "timestamp": message.at, "text": text, "data": message}
        )
        now = str(int(time.time()))
        signature = hmac.digest(self.signing_key, f"{delivery.id}.{now}.".encode() + body, sha256)
        headers = {
            "content-type": "application/json",
            "webhook-id": delivery.id,
            "webhook-timestamp": now,
            "webhook-signature": f"v1,{b64encode(signature).decode()}",
        }
        try:
            with httpx.stream(
                "POST", self.url, content=body, headers=headers, timeout=_TIMEOUT_SECONDS
            ) as reply:
                if not reply.is_success:
                    raise NotDelivered(f"the receiver answered with HTTP {reply.status_code}")
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            raise NotDelivered(f"the receiver was not reached ({type(error).__name__})") from None

    def _notify(self, delivery: Delivery) -> bool:
        from apprise import Apprise, AppriseAsset

        settings = _apprise_settings(self.url) or {}
        if delivery.address:
            settings["targets"] = [delivery.address]
        services = Apprise(asset=AppriseAsset(async_mode=False, app_id="lineage"))
        services.add(settings)
        body, title = body_of(delivery.message, delivery.id), subject_of(delivery.message)
        return bool(services.notify(body, title, body_format="text"))


def destinations(routes: Sequence[Route]) -> list[Destination]:
    """Reads the variables that the routes name, and refuses a route that could never work."""
    found, alike = [], Counter[str]()
    for number, route in enumerate(routes, 1):
        where = f"route {number} of `notify`"
        url = (route.to or _variable(route.to_env, where)).strip()
        signing_key = _signing_key(route, where) if is_webhook(url) else b""
        service, fanout = ("webhook", Fanout.OWNER) if signing_key else _service(url, where)
        identity = f"{service} {fanout.name} {sorted(route.owners or ())}"
        alike[identity] += 1
        key, label = f"{identity} {alike[identity]}", f"route {number} ({service})"
        found.append(Destination(route, key, label, fanout, url, signing_key))
    return found


def _variable(name: str | None, where: str) -> str:
    # The name is not shown, in case the secret itself was written in its place.
    if not (value := os.environ.get(name or "", "").strip()):
        raise BadInput(f"{where} needs a variable, named by to_env or secret_env, that is not set")
    return value


def _signing_key(route: Route, where: str) -> bytes:
    encoded = _variable(route.secret_env, where).removeprefix("whsec_").rstrip("=")
    try:
        if found := b64decode(encoded + "=" * (-len(encoded) % 4), validate=True):
            return found
    except ValueError:
        pass
    raise BadInput(f"the signing key of {where} should be whsec_ and then base64")


def _service(url: str, where: str) -> tuple[str, Fanout]:
    from apprise import Apprise

    with _library_logs():
        settings = _apprise_settings(url)
        service = settings and Apprise.instantiate(dict(settings))
    if not (settings and service):
        raise BadInput(f"{where} has no URL that Apprise can use, nor an http(s) one")
    if _is_mail(settings):
        return "email", Fanout.CHANNEL if settings["targets"] else Fanout.MAILBOX
    return str(service.service_name), Fanout.CHANNEL


def _apprise_settings(url: str) -> dict[str, Any] | None:
    from apprise.plugins import url_to_dict

    settings: dict[str, Any] | None = url_to_dict(url)  # type: ignore[no-untyped-call]
    if settings is None:
        return None
    # A service with a short limit gets several parts, where it would refuse or cut the message.
    return {"overflow": "split"} | ({"format": "text"} if _is_mail(settings) else {}) | settings


def _is_mail(settings: dict[str, Any]) -> bool:
    return settings["schema"] in ("mailto", "mailtos")


@contextmanager
def _library_logs() -> Iterator[list[str]]:
    """Keeps what libraries log meanwhile, which has URLs in it, out of the log."""
    lines = []

    def divert(record: logging.LogRecord) -> bool:
        lines.append(record.getMessage())
        return False

    for name in _LIBRARY_LOGS:
        logging.getLogger(name).addFilter(divert)
    try:
        yield lines
    finally:
        for name in _LIBRARY_LOGS:
            logging.getLogger(name).removeFilter(divert)
