"""Fingerprints of the logic that no formula shows: an earlier step, a join's type, a filter."""

import json
from collections.abc import Iterable

from msgspec.structs import replace

from catalog.model.secrets import redact
from catalog.sources.bi.model import Use
from catalog.sql.relation import digest


def logic_of(*parts: object) -> str:
    """Of texts and settings. It stays the same when only a password changes."""
    return digest(
        *(
            redact(e if isinstance(e, str) else json.dumps(e, default=str, skipkeys=True))
            for e in parts
        )
    )


def with_logic(uses: Iterable[Use], *parts: object) -> list[Use]:
    """All with one fingerprint: of those that they had, and of these parts."""
    uses = list(uses)
    known = sorted({each.logic for each in uses} - {""})
    logic = "".join(known) if len(known) < 2 and not parts else logic_of(*known, *parts)
    return [each if each.logic == logic else replace(each, logic=logic) for each in uses]
