"""Proposes a rename where one table or column goes, and one like it comes.

Only the sync that sees both can tell, so these findings do not follow from the stored claims.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from shlex import join

from catalog.model import ids
from catalog.model.findings import Finding, FindingCode, Severity
from catalog.model.graph import Node
from catalog.model.kinds import BY_HAND, NodeKind
from catalog.store.collections import FINDINGS
from catalog.store.protocol import Reader
from catalog.sync.relink import GraphDiff

_RENAMEABLE = (NodeKind.DATASET.prefix, NodeKind.COLUMN.prefix)


def update_likely_renames(reader: Reader, diff: GraphDiff, source: str) -> None:
    went: dict[str, Node] = {}
    came: dict[str, Node] = {}
    known = set()  # the ids that lead to a node now
    for node_id, (before, after) in diff.nodes.items():
        if node_id.startswith(_RENAMEABLE):
            was, now = (each if each and not each.placeholder else None for each in (before, after))
            if was and not now:
                went[node_id] = was
            elif now and not was:
                came[node_id] = now
            if after and (now or after.formerly):
                known.update([node_id, *after.aliases] if now and not was else after.formerly)
    if not (went or known):
        return
    for finding in FINDINGS.scan(reader, FindingCode.LIKELY_RENAME).values():
        if finding.node in went or finding.candidates[0] in known:
            diff.cleared.add(("", finding))
    if not (went and came) or source == BY_HAND:  # An undone rename is no new one.
        return
    olds, news = _by_shape(went), _by_shape(came)
    for shape in olds.keys() & news.keys():
        (old, *rivals), (new, *others) = olds[shape], news[shape]
        if not (rivals or others or old.id in known or new.formerly):
            diff.raised.add(("", _proposal(old, new, source)))


def _by_shape(nodes: dict[str, Node]) -> dict[Hashable, list[Node]]:
    found = defaultdict(list)
    for shape, node in _shapes(nodes):
        found[shape].append(node)
    return found


def _shapes(nodes: dict[str, Node]) -> Iterator[tuple[Hashable, Node]]:
    """A table by the names of its columns; a column whose table stays, by its place and type."""
    columns = defaultdict(set)
    for node in nodes.values():
        if (table := node.props.get("dataset")) in nodes:
            columns[table].add(ids.column_part(node.id))
        elif table and table.startswith(NodeKind.DATASET.prefix) and "position" in node.props:
            yield (table, node.props["position"], node.props.get("type")), node
    yield from ((frozenset(names), nodes[table]) for table, names in columns.items())


def _proposal(old: Node, new: Node, source: str) -> Finding:
    alike = "columns" if old.kind is NodeKind.DATASET else "place and type"
    command = join(["lineage", "rename", old.id, new.id, "--reason", "renamed"])
    message = f"One went as another came, with the same {alike}. If that was a rename: {command}"
    place = new.props.get("file"), new.props.get("line")
    code = FindingCode.LIKELY_RENAME
    return Finding(code, Severity.INFO, message, new.id, *place, (old.id,), source)
