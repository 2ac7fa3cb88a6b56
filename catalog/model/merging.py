"""The rules by which several sources' values of one property become one.

A rule gets all of a node's claims, the most authoritative first, of which at least one has the
property. It returns the merged value, or None to leave the property out.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

from catalog.model.kinds import Precedence
from catalog.model.masks import strength


class Claim(Protocol):
    @property
    def precedence(self) -> Precedence: ...

    @property
    def props(self) -> Mapping[str, Any]: ...


MergeRule = Callable[[str, Sequence[Claim]], Any]


def first(name: str, claims: Sequence[Claim]) -> Any:
    return _values(name, claims)[0]


def union(name: str, claims: Sequence[Claim]) -> Any:
    values = _values(name, claims)
    return values[0] if len(values) == 1 else sorted(set().union(*values))


def concatenated(name: str, claims: Sequence[Claim]) -> Any:
    return [item for value in _values(name, claims) for item in value]


def key_by_key(name: str, claims: Sequence[Claim]) -> Any:
    return {key: item for value in reversed(_values(name, claims)) for key, item in value.items()}


def any_true(name: str, claims: Sequence[Claim]) -> Any:
    return any(_values(name, claims))


def weakest_mask(name: str, claims: Sequence[Claim]) -> Any:
    """A source that flags the column, or ranks as high as one that masks it, can say "unmasked"."""
    masking = {claim.precedence for claim in claims if name in claim.props}
    counted = (claim for claim in claims if claim.props.get("pii") or claim.precedence in masking)
    return min((claim.props.get(name) for claim in counted), key=strength)


def latest_write(name: str, claims: Sequence[Claim]) -> Any:
    """The last writer's value, since it knows the table's content and inputs."""
    writers = [claim for claim in claims if "version" in claim.props]
    return max(writers, key=_written_at).props.get(name) if writers else first(name, claims)


def first_unless_recreated(name: str, claims: Sequence[Claim]) -> Any:
    """A table that one job dropped is there again once another job has written it."""
    last_write = max(map(_written_at, claims))
    current = (
        claim.props[name]
        for claim in claims
        if name in claim.props
        and not (claim.props[name] == "dropped" and "" < _written_at(claim) < last_write)
    )
    return next(current, None)


def least_certain_logic(name: str, claims: Sequence[Claim]) -> Any:
    """The first source's logic, with what any other says may be unknown."""
    merged = key_by_key(name, claims)
    doubts = {key: merged[key] for key in ("opaque", "keeps_undeclared") if key in merged}
    return doubts | first(name, claims)


def _values(name: str, claims: Sequence[Claim]) -> list[Any]:
    return [claim.props[name] for claim in claims if name in claim.props]


def _written_at(claim: Claim) -> str:
    return str(claim.props["version"]["at"]) if "version" in claim.props else ""
