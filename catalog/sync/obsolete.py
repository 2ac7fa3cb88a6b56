"""Finds the corrections whose node is gone, or that the sources have made needless."""

from collections import Counter
from collections.abc import Iterator

from catalog.model.claims import EVERY_SLOT, Evidence
from catalog.model.findings import Finding, FindingCode, Severity
from catalog.model.graph import Edge, Node
from catalog.model.kinds import EdgeKind, NodeKind
from catalog.model.props import Props, merged_props


def obsolete_on_node(node: Node) -> Iterator[Finding]:
    if not (corrected := node.corrected):
        return
    if not node.placeholder:
        yield from _needless_overrides(node)
        return
    # Where a source still refers to it, it may only be a table that nobody has synced.
    is_gone = {each.source for each in corrected}.issuperset(node.sources)
    for each in corrected:
        message = f"is about {node.id}, which no source declares"
        if each.file and node.kind is NodeKind.DATASET:
            message += " (a column is written table#column, and a pattern needs `match`)"
        severity = Severity.WARNING if is_gone else Severity.INFO
        yield _finding(FindingCode.ORPHANED_CORRECTION, severity, each, node.id, message)


def obsolete_on_edge(edge: Edge) -> Iterator[Finding]:
    ends = f"{edge.start} to {edge.end}"
    if edge.kind is not EdgeKind.DENIED and any(each.denies for each in edge.evidence):
        return  # A later correction overrules the denial, and so both are needed.
    for each in edge.evidence:
        # A pattern is meant for other nodes too, and a coverage only follows from a column's edge.
        # An owner that a rename keeps is no reason to undo the rename.
        if not each.by or each.coverage or each.details.keys() & {"pattern", "fallback"}:
            continue
        if each.denies:
            own = {it.kind for it in edge.evidence if it.denies and it.row == each.row}
            if own.isdisjoint(it.kind for it in edge.hidden):
                cause = f"no source claims an edge from {ends}"
                if each.kind is EdgeKind.DERIVES:
                    cause += " (if `SELECT *` implies it, unlink it anew, or add `implied: true`)"
                yield _needless(each, edge.start, cause)
        elif edge.kind is not EdgeKind.DENIED:
            sure = (it for it in edge.evidence if not (it.by or it.inferred or it.doubt))
            if source := next((it.source for it in sure), None):
                cause = f"the source '{source}' has the {edge.kind} edge from {ends}"
                if each.slot == EVERY_SLOT:
                    cause += ", unless it is there to keep other owners out"
                yield _needless(each, edge.start, cause)


def _needless_overrides(node: Node) -> Iterator[Finding]:
    """An override that also hides another correction's value is not needless."""
    said = merged_props(node.claims)
    times = Counter(key for each in node.claims for key in (*each.overrides, *each.tags))
    for claim in node.claims:
        if not (evidence := claim.evidence) or not evidence.by or "pattern" in evidence.details:
            continue
        same = {
            "PII flag" if key == "pii" else key: key
            for key, value in claim.overrides.items()
            if _without_override(node, said, key) == value
        }
        tags = said.get("tags", ())
        same |= {f"tag '{tag}'": tag for tag, on in claim.tags.items() if on == (tag in tags)}
        if parts := " and ".join(part for part, key in same.items() if times[key] == 1):
            cause = f"the sources agree with it on the {parts} of {node.id}"
            yield _needless(evidence, node.id, cause)


def _without_override(node: Node, said: Props, key: str) -> object:
    if key != "pii":
        return said.get(key, "")
    from catalog.model.pii_names import suggested_pii

    # A proposal is neither a flag nor its absence, so to dismiss one is not needless.
    proposed = node.kind is NodeKind.COLUMN and suggested_pii(node.id, said.get("type"))
    return said.get("pii") or (None if proposed else False)


def _needless(evidence: Evidence, node_id: str, cause: str) -> Finding:
    message = f"is needless here, as {cause}"
    return _finding(FindingCode.NEEDLESS_CORRECTION, Severity.INFO, evidence, node_id, message)


def _finding(code: FindingCode, severity: Severity, of: Evidence, node: str, says: str) -> Finding:
    message = f"the correction {of.row} by {of.by} {says}"
    return Finding(code, severity, message, node, of.file, of.line, source=of.source)
