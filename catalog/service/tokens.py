"""Bearer tokens: whom the server lets in, and what each may do."""

import secrets
from collections.abc import Sequence
from datetime import timedelta

from msgspec.structs import replace

from catalog.model import ids, time
from catalog.model.access import TOKEN_PREFIX, Role, Token, hashed
from catalog.model.errors import BadInput, Refused
from catalog.model.kinds import NodeKind
from catalog.service import sign_ins
from catalog.service.environment import current_user
from catalog.store.collections import RecordCollection
from catalog.store.protocol import Reader, Store, Write

_MAX_NAME_LENGTH = 200


TOKENS = RecordCollection("token", Token)  # the secret's hash


class Tokens:
    """Manages the server's tokens. It needs the store itself, as no server exposes them."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def create(
        self,
        name: str,
        role: Role = Role.VIEWER,
        *,
        sources: Sequence[str] = (),
        lifetime: timedelta | None = None,
    ) -> tuple[Token, str]:
        """A new token and its secret, which cannot be retrieved later.

        Args:
            name: Who holds it, recorded as the author of its marks.
            role: What it may do: a viewer asks, a steward also marks, and an admin also syncs.
            sources: If any, the only sources that it may sync, whatever its role. `*` is any text.
            lifetime: How long until it expires; by default it never does.
        """
        now, secret = time.now(), TOKEN_PREFIX + secrets.token_urlsafe(32)
        token = Token(
            id=secrets.token_hex(4),
            name=_one_line("a token's name", name),
            role=Role(role),
            sources=tuple(map(_pattern, sources)),
            created_at=now,
            created_by=current_user(),
            expires_at=None if lifetime is None else time.stamp(time.parse(now) + lifetime),
        )
        write = Write()
        TOKENS.put(write, hashed(secret), token)
        self._store.write(lambda _: (write, None))
        return token, secret

    def all(self) -> list[Token]:
        """Oldest first, the revoked and the expired included."""
        return sorted(self._store.read(TOKENS.scan).values(), key=lambda token: token.created_at)

    def revoke(self, which: str) -> list[Token]:
        """Revoke tokens, and return them. A person's sessions count as a viewer's tokens.

        Args:
            which: A token's id, or a name, which means every token and session that has it.
        """

        def plan(reader: Reader) -> tuple[Write, list[Token]]:
            write, revoked = Write(), []
            for digest, token in TOKENS.scan(reader).items():
                if which in (token.id, token.name) and token.revoked_at is None:
                    # The record stays, so that revoking the last token opens no server.
                    revoked.append(replace(token, revoked_at=time.now()))
                    TOKENS.put(write, digest, revoked[-1])
            revoked += (each.as_token(Role.VIEWER) for each in sign_ins.end(reader, write, which))
            if not revoked:
                raise Refused("No token in use has that id or name. See `lineage token list`.")
            return write, revoked

        return self._store.write(plan)


def _one_line(what: str, text: str) -> str:
    text = text.strip()
    if not text or not text.isprintable() or len(text) > _MAX_NAME_LENGTH:
        raise BadInput(f"{what} is one line of 1 to {_MAX_NAME_LENGTH} characters")
    return text


def _pattern(source: str) -> str:
    """A job's source is named by the job's id, which is case-folded."""
    source = _one_line("a source's name", source)
    folded = ids.fold(source)
    return folded if folded.startswith(NodeKind.JOB.prefix) else source
