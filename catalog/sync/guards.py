"""Refuses the syncs that are far more likely to be a mistake than intended."""

from collections.abc import Collection

from catalog.model.claims import Claims
from catalog.model.errors import BadInput, Forbidden, Refused
from catalog.model.kinds import BY_HAND, NodeKind, Precedence
from catalog.model.records import SourceState
from catalog.store.collections import SOURCES, StoredUnit
from catalog.store.protocol import Reader

_SAFE_REMOVALS = 20
_MAX_NAME_LENGTH = 500


def check_name(name: str) -> None:
    if not name.strip() or min(name) < " " or len(name) > _MAX_NAME_LENGTH:
        raise BadInput(
            f"a source's name is one line of at most {_MAX_NAME_LENGTH} characters, "
            f"not {name[:80]!r}"
        )
    if name == BY_HAND:
        raise Refused(f"The source '{name}' is changed only by making or undoing a correction.")


def check_source(
    reader: Reader, name: str, claims: Claims, known: SourceState | None, *, named: bool
) -> None:
    check_name(name)
    if claims.precedence is Precedence.PLACEHOLDER:
        raise BadInput(f"the source '{name}' cannot have the precedence of a placeholder")
    if known and known.last_success:
        if known.kind != claims.kind:
            raise Refused(
                f"The source '{name}' is of kind {known.kind}, not {claims.kind}. "
                f"Choose another name, or retire it with `lineage forget {name}`."
            )
        if not named and known.location != claims.location:
            raise Refused(
                f"The source '{name}' was read from {known.location}, and this is "
                f"{claims.location}. To add a second source, give it a name (--name, or "
                f"lineage.yaml). If it is the same one, moved, name it '{name}'."
            )
    elif not named and claims.location is not None:
        _check_not_named_already(reader, claims)
    if claims.environment is not None:
        _check_environment(reader, claims.environment)


def check_removal(name: str, had: int, lost: int) -> None:
    if lost > _SAFE_REMOVALS and lost * 2 > had:
        raise Refused(
            f"This sync would remove {lost} of the {had} nodes of the source '{name}'. "
            "If that is meant, run it again with --force. Nothing was changed."
        )


def check_needs_no_steward(
    reader: Reader,
    source: str,
    precedence: Precedence | None,
    old: Collection[StoredUnit],
    new: Collection[StoredUnit],
) -> None:
    """Only a steward may make or take back corrections, or rename what another source declares."""
    if Precedence.CORRECTION in {precedence, *(each.precedence for each in old)}:
        raise Forbidden(f"Only a steward or an admin may change the corrections of '{source}'.")
    known = {(each.old, each.new, each.aliases) for stored in old for each in stored.unit.renames}
    for stored in new:
        for rename in stored.unit.renames:
            if (rename.old, rename.new, rename.aliases) in known:
                continue
            own = any(each.id == rename.new and not each.placeholder for each in stored.unit.nodes)
            former = reader.nodes([rename.old, *rename.aliases]).values()
            # Jobs share their tables, so `job_renames` has their rule.
            is_job = source.startswith(NodeKind.JOB.prefix) and precedence is Precedence.RUNTIME
            if not own or not (is_job or all(source in node.sources for node in former)):
                raise Forbidden(
                    f"Only a steward or an admin may rename {rename.old} to {rename.new}, as the "
                    f"source '{source}' does not declare both."
                )


def _check_not_named_already(reader: Reader, claims: Claims) -> None:
    for other in SOURCES.scan(reader).values():
        if (other.kind, other.location) == (claims.kind, claims.location):
            raise Refused(
                f"{claims.location} is already the source '{other.name}'. Sync it under that name "
                f"(--name {other.name}, or lineage.yaml), or all of it would be declared twice."
            )


def _check_environment(reader: Reader, environment: str) -> None:
    for other in SOURCES.scan(reader).values():
        if other.environment not in (None, environment):
            raise Refused(
                f"This catalog holds the environment '{other.environment}' (source "
                f"'{other.name}'), not '{environment}'. Sync with --env {other.environment}, "
                "or keep each environment in a catalog of its own."
            )
