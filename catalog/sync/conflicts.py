"""Finds claims of equal authority that disagree, and claims that a correction denies."""

from collections.abc import Iterator
from itertools import combinations, groupby

from catalog.model.findings import Finding, FindingCode, Severity
from catalog.model.graph import Claimed, Edge, Node, overriding_claims
from catalog.model.kinds import EdgeKind, NodeKind
from catalog.model.props import PROPERTIES
from catalog.sync.obsolete import obsolete_on_edge, obsolete_on_node
from catalog.sync.relink import GraphDiff


def update_conflicts(diff: GraphDiff) -> None:
    def note(old: set[Finding], new: set[Finding]) -> None:
        diff.raised.update(("", finding) for finding in new - old)
        diff.cleared.update(("", finding) for finding in old - new)

    for before, after in diff.nodes.values():
        if _is_shared(before) or _is_shared(after):
            note(set(_conflicts(before)), set(_conflicts(after)))
    for link, (old, new) in diff.edges.items():
        if link.kind is EdgeKind.DENIED or _is_corrected(old) or _is_corrected(new):
            note(set(_on_edge(old)), set(_on_edge(new)))


def _is_shared(node: Node | None) -> bool:
    """Most nodes are one unit's alone, which nothing can dispute."""
    if node is None:
        return False
    return len(node.claims) > 1 or node.claims[0].count > 1 or node.placeholder


def _is_corrected(edge: Edge | None) -> bool:
    """Most edges have one piece of evidence, which nothing can have made needless."""
    return edge is not None and len(edge.evidence) > 1 and any(each.by for each in edge.evidence)


def _on_edge(edge: Edge | None) -> Iterator[Finding]:
    """One for each edge that a source claims and a correction denies, or that needs none."""
    if edge is None:
        return
    yield from obsolete_on_edge(edge)
    for kind, hidden in groupby(edge.hidden, key=lambda each: each.kind):
        denial = next(each for each in edge.evidence if each.denies and each.kind is kind)
        sources = " and ".join(sorted({each.source or "" for each in hidden}))
        who = f"the correction {denial.row} by {denial.by}" if denial.by else denial.source
        message = f"{who} denies {edge.start} {kind} {edge.end}, which {sources} claims"
        message += f": {denial.note}" if denial.note else ""
        place, ends = (denial.file, denial.line), (edge.start, edge.end)
        yield Finding(
            FindingCode.DENIED_EDGE, Severity.INFO, message, edge.end, *place, ends, denial.source
        )


def _conflicts(node: Node | None) -> Iterator[Finding]:
    if node is None:
        return
    if node.claims[-1].placeholder:
        yield from obsolete_on_node(node)
        yield from _disputed_corrections(node)
    if node.placeholder or (len(node.claims) == 1 and node.claims[0].count == 1):
        return
    if node.kind is NodeKind.CONTRACT:
        yield from _duplicate_contracts(node)
        return
    for _, equals in groupby(node.claims, key=lambda claim: claim.precedence):
        claims = [claim for claim in equals if not claim.placeholder]
        if disputed := _disputed_props(claims):
            message = (
                f"{_places(claims)} disagree on {', '.join(disputed)} of {node.id}; "
                "the first of them is used"
            )
            yield _finding(Severity.WARNING, message, node, claims[-1])


def _disputed_corrections(node: Node) -> Iterator[Finding]:
    """Within a source, a later one is meant to count; so is any that is an exception to a rule."""
    latest: dict[str, dict[str, object]] = {}
    for claim in (overriding := overriding_claims(node.claims)):
        if not (claim.evidence and "pattern" in claim.evidence.details):
            latest.setdefault(claim.source, {}).update(claim.overrides)
    if disputed := {
        key
        for one, other in combinations(latest.values(), 2)
        for key in one.keys() & other.keys()
        if one[key] != other[key]
    }:
        message = (
            f"the corrections of {' and '.join(sorted(latest))} disagree on "
            f"{', '.join(sorted(disputed))} of {node.id}; the latest is used"
        )
        yield _finding(Severity.WARNING, message, node, overriding[-1])


def _duplicate_contracts(node: Node) -> Iterator[Finding]:
    claims = [claim for claim in node.claims if not claim.placeholder]
    if (count := sum(claim.count for claim in claims)) > 1:
        message = f"{count} contracts define the table {node.name}: {_places(claims)}"
        yield _finding(Severity.ERROR, message, node, claims[-1])


def _disputed_props(claims: list[Claimed]) -> list[str]:
    first_values: dict[str, object] = {}
    disputed = {
        key
        for claim in claims
        for key, value in claim.props.items()
        if first_values.setdefault(key, value) != value
    }
    return sorted(key for key in disputed if PROPERTIES[key].can_conflict)


def _places(claims: list[Claimed]) -> str:
    places = (
        f"{claim.props['file']} (source {claim.source})" if "file" in claim.props else claim.source
        for claim in claims
    )
    return " and ".join(dict.fromkeys(places))


def _finding(severity: Severity, message: str, node: Node, at: Claimed) -> Finding:
    file, line = at.props.get("file"), at.props.get("line")
    return Finding(FindingCode.CONFLICT, severity, message, node.id, file, line, source=at.source)
