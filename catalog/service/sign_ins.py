"""The sessions of people who have signed in. They are stored, so that every worker knows them."""

import secrets
from collections.abc import Collection
from datetime import timedelta

from msgspec import Struct
from msgspec.structs import replace

from catalog.model import time
from catalog.model.access import TOKEN_PREFIX, Role, Token, hashed
from catalog.model.errors import Unauthenticated
from catalog.store.collections import RecordCollection
from catalog.store.protocol import Reader, Store, Write

# A record outlasts its session by more than an ID token lives, so that a replay is recognised.
_KEPT_FOR = timedelta(days=2)


class SignIn(Struct, frozen=True):
    id: str
    name: str
    groups: tuple[str, ...]  # those that have a role, which the server looks up at each request
    nonce: str
    created_at: str
    expires_at: str
    revoked_at: str | None = None

    def as_token(self, role: Role) -> Token:
        made = self.created_at, self.name, self.expires_at, self.revoked_at
        return Token(self.id, self.name, role, (), *made)


SIGN_INS = RecordCollection("sign-in", SignIn)  # the hash of the cookie's secret


def start(store: Store, name: str, groups: Collection[str], nonce: str, lifetime: timedelta) -> str:
    """The secret of a new session."""
    now, secret = time.now(), TOKEN_PREFIX + secrets.token_urlsafe(32)
    expiry, cutoff = (time.stamp(time.parse(now) + each) for each in (lifetime, -_KEPT_FOR))
    new = SignIn(secrets.token_hex(4), name, tuple(sorted(groups)), nonce, now, expiry)

    def plan(reader: Reader) -> tuple[Write, str]:
        write = Write(counted=False)
        for digest, old in SIGN_INS.scan(reader).items():
            if old.nonce == nonce:
                raise Unauthenticated("This sign-in has been used already.")
            if old.expires_at < cutoff:
                SIGN_INS.remove(write, digest)
        SIGN_INS.put(write, hashed(secret), new)
        return write, secret

    return store.write(plan)


def end(reader: Reader, write: Write, which: str) -> list[SignIn]:
    """Ends the session with this id, or all of the person with this name."""
    now, ended = time.now(), []
    for digest, each in SIGN_INS.scan(reader).items():
        if which.lower() in (each.id, each.name) and not each.revoked_at and each.expires_at > now:
            ended.append(replace(each, revoked_at=now))
            SIGN_INS.put(write, digest, ended[-1])
    return ended
