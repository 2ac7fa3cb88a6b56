"""Owners as other tools write them."""

import re
from email.utils import parseaddr

from catalog.model import ids
from catalog.model.claims import NodeClaim

_URN = re.compile(r"(?:user|team|group|mailto):", re.IGNORECASE)


def principal_claim(written: str) -> NodeClaim | None:
    """A User if the text holds an email address, or else a Group.

    It says no more than the id does, so that it cannot conflict with what another source says.

    >>> [principal_claim(each).id for each in ("team:Data", "Ada <ada@example.com>")]
    ['group:data', 'user:ada@example.com']
    """
    name = written.strip()
    if urn := _URN.match(name):
        name = name[urn.end() :].strip()
    if ids.is_email(address := parseaddr(name)[1] if "<" in name else name):
        return NodeClaim(ids.user(address), props={"email": ids.fold(address)})
    return NodeClaim(ids.group(name), name) if name else None
