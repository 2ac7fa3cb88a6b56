"""Records what a sync changed, with enough to undo it. Layout is not a change."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from catalog.model import ids
from catalog.model.findings import Finding, reading_order, without
from catalog.model.graph import Edge, Node
from catalog.model.kinds import EdgeKind
from catalog.model.records import Changes, Counts, EdgeChange, NodeChange
from catalog.store.collections import CHANGES, FINDINGS, key
from catalog.store.protocol import Reader, Write
from catalog.sync.canonical import canonical
from catalog.sync.relink import GraphDiff

_CHANGES_PER_RECORD = 5_000
_NOT_IN_FORMAT_1 = dict.fromkeys(["fingerprints", "definitions"])


def changes_of(reader: Reader, write: Write, diff: GraphDiff) -> Changes:
    """`write` has the difference saved in it, and `reader` sees the catalog before that."""
    edges = [
        EdgeChange(link, before, after) if before else EdgeChange(link)
        for link, (before, after) in diff.edges.items()
        if not (before and after and _edge_gist(before) == _edge_gist(after))
    ]
    any_changed = any(map(all, diff.nodes.values()))
    derived = (e.link.end for e in edges if e.link.kind is EdgeKind.DERIVES) if any_changed else ()
    rederived = set(map(ids.dataset_of, derived))
    nodes = (
        NodeChange(node_id, before.claims, after.claims if after else ())
        if before
        else NodeChange(node_id)
        for node_id, (before, after) in diff.nodes.items()
        if not (before and after and _says_the_same(before, after, node_id in rederived))
    )
    raised, cleared = ({finding for _, finding in each} for each in (diff.raised, diff.cleared))
    staying = (raised & cleared).union(_untouched_findings(reader, write, raised ^ cleared))
    came, went = (sorted(each - staying, key=reading_order) for each in (raised, cleared))
    return Changes(tuple(nodes), tuple(edges), without(came, went), without(went, came))


def _untouched_findings(reader: Reader, write: Write, near: set[Finding]) -> Iterator[Finding]:
    """Several units may make one finding, which is open from the first of them to the last."""
    for code in {each.code for each in near}:
        nodes = [each.node or "" for each in near if each.code == code]
        first, last = key(code, min(nodes)), key(code, max(nodes), "~")
        stored = FINDINGS.scan(reader, after=first, until=last)
        yield from (stored[e] for e in stored if key(FINDINGS.name, e) not in write.records)


def counts_of(changes: Sequence[NodeChange | EdgeChange]) -> Counts:
    stayed = [bool(change.after) for change in changes if change.before]
    return Counts(len(changes) - len(stayed), stayed.count(True), stayed.count(False))


def save_changes(write: Write, revision: int, changes: Changes) -> None:
    lists = (changes.nodes, changes.edges, changes.raised, changes.cleared)
    for number, first in enumerate(range(0, max(map(len, lists)), _CHANGES_PER_RECORD)):
        at = slice(first, first + _CHANGES_PER_RECORD)
        part = Changes(
            changes.nodes[at], changes.edges[at], changes.raised[at], changes.cleared[at]
        )
        CHANGES.put(write, key(revision, number), part)


def _says_the_same(before: Node, after: Node, rederived: bool) -> bool:
    """Format 1 had no fingerprints, so to record the first ones is no change.

    If a formula changed too, history must know that there was no fingerprint to judge that by.
    """
    # Only the first source's logic is among the properties.
    for source in before.sources:
        old, new = (each.logic_by(source).get("fingerprints") for each in (before, after))
        if old and old != new:
            return False
    is_first = "fingerprints" not in before.props.get("logic", {})
    unknown = _NOT_IN_FORMAT_1 if is_first and not rederived else {}
    return _node_gist(before, unknown) == _node_gist(after, unknown)


def _node_gist(node: Node, ignored: Mapping[str, None]) -> object:
    logic = node.props.get("logic", {})
    filters = [{**each, "line": 0} for each in logic.get("filters", ())]
    props = {**node.props, "line": 0, "sql": "", "logic": {**logic, **ignored, "filters": filters}}
    return node.name, props, node.aliases, node.sources, node.placeholder


def _edge_gist(edge: Edge) -> object:
    return {canonical(replace(evidence, line=None, count=1)) for evidence in edge.evidence}
