"""Keeps a finding on each deprecated node, which is how questions list them without a scan."""

from catalog.model.findings import Finding, FindingCode, Severity
from catalog.model.graph import Node
from catalog.sync.relink import GraphDiff


def update_deprecated(diff: GraphDiff) -> None:
    for before, after in diff.nodes.values():
        if (old := _finding(before)) != (new := _finding(after)):
            diff.cleared.update([("", old)] if old else ())
            diff.raised.update([("", new)] if new else ())


def _finding(node: Node | None) -> Finding | None:
    if node is None or not (day := node.props.get("deprecation_date")):
        return None
    use = f"; use {node.props['replacement']}" if node.props.get("replacement") else ""
    message = f"{node.id} is deprecated from {day}{use}"
    return Finding(FindingCode.DEPRECATED, Severity.INFO, message, node.id)
