"""What linking reports of a reference that finds nothing, or finds it by a former name."""

from collections.abc import Collection
from difflib import get_close_matches

from catalog.model import ids
from catalog.model.claims import Evidence, NodeClaim, Ref
from catalog.model.findings import Finding, FindingCode, Severity


def unresolved(ref: Ref, node_id: str, candidates: Collection[str], evidence: Evidence) -> Finding:
    named = f"{evidence.field} names '{ref.text}', which"
    if candidates:
        code, severity = FindingCode.AMBIGUOUS_REFERENCE, Severity.ERROR
        message = f"{named} could be any of {', '.join(candidates)}"
    else:
        code, severity = FindingCode.UNRESOLVED_REFERENCE, Severity.WARNING
        message = f"{named} no synced source declares"
    place = (evidence.file, evidence.line)
    return Finding(code, severity, message, node_id, *place, tuple(candidates))


def renamed_reference(node_id: str, old_name: str, user: str | None, evidence: Evidence) -> Finding:
    who = f"{user} is broken: it" if user else evidence.field
    message = f"{who} names '{old_name}', which has been renamed to {node_id}"
    place = (evidence.file, evidence.line)
    code = FindingCode.RENAMED_REFERENCE
    return Finding(code, Severity.WARNING, message, node_id, *place, (user,) if user else ())


def still_declared(claim: NodeClaim, new: str) -> Finding:
    message = f"{claim.id} is still declared. It has been renamed, and is taken for {new}"
    place = (claim.props.get("file"), claim.props.get("line"))
    return Finding(FindingCode.RENAMED_DECLARATION, Severity.INFO, message, new, *place)


def unknown_column(
    column_id: str, table_id: str, columns: Collection[str], complete: bool, evidence: Evidence
) -> Finding:
    name = ids.default_name(column_id)
    declared = {ids.default_name(each): each for each in sorted(columns)}
    close = get_close_matches(name, declared)
    message = f"{evidence.field} names the column '{name}', which {table_id} does not declare"
    if close:
        message += f"; did you mean '{close[0]}'?"
    candidates = tuple(declared[each] for each in close)
    place = (evidence.file, evidence.line)
    # Code that reads it will fail. No contract declares the columns that a run stamps.
    breaks = evidence.derivation and not (evidence.inferred or evidence.doubt)
    is_gone = breaks and complete and not name.startswith("_")
    severity = Severity.ERROR if is_gone else Severity.WARNING
    return Finding(FindingCode.UNKNOWN_COLUMN, severity, message, column_id, *place, candidates)
