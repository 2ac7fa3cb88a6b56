"""Roles, and what a token allows."""

from enum import StrEnum
from fnmatch import fnmatchcase
from ipaddress import ip_address

from msgspec import Struct

from catalog.model import time
from catalog.model.errors import Forbidden

TOKEN_PREFIX = "lineage_"  # lets a secret scanner, and our own log, tell a token by sight


class Role(StrEnum):
    """What a token may do. Each role includes those before it."""

    VIEWER = "viewer"  # asks
    STEWARD = "steward"  # also marks and resolves
    ADMIN = "admin"  # also syncs and forgets any source


class Token(Struct, frozen=True):
    """All that is known of a token but its secret."""

    id: str
    name: str  # the author of its marks
    role: Role
    sources: tuple[str, ...]  # if any, it may sync these and no others, whatever its role
    created_at: str
    created_by: str
    expires_at: str | None = None
    revoked_at: str | None = None

    @property
    def active(self) -> bool:
        expired = self.expires_at is not None and self.expires_at <= time.now()
        return self.revoked_at is None and not expired

    @property
    def may_mark(self) -> bool:
        return self.role is not Role.VIEWER

    @property
    def may_sync(self) -> bool:
        return bool(self.sources) or self.role is Role.ADMIN

    def has_role(self, needed: Role) -> bool:
        return list(Role).index(self.role) >= list(Role).index(needed)

    def check_role(self, needed: Role, operation: str) -> None:
        if not self.has_role(needed):
            raise Forbidden(f"`{operation}` needs the role {needed}; yours is {self.role}.")

    def check_source(self, name: str) -> None:
        """Refuses a source that this token may not sync or forget."""
        patterns = self.sources or (["*"] if self.role is Role.ADMIN else [])
        if not any(_matches(name, each) for each in patterns):
            allowed = f"only {', '.join(self.sources)}" if self.sources else "no source"
            raise Forbidden(f"This token may sync {allowed}, and so not '{name}'.")


def hashed(secret: str) -> str:
    """A secret has 256 random bits, so a slow or salted hash would add nothing."""
    from hashlib import sha256  # slow to import

    return sha256(secret.encode()).hexdigest()


def is_loopback(host: str) -> bool:
    """By its spelling alone, since DNS cannot be trusted."""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _matches(name: str, pattern: str) -> bool:
    return fnmatchcase(name, pattern.replace("[", "[[]").replace("?", "[?]"))
