"""Proposes a rename where one table or column goes, and one like it comes.

Only the sync that sees both can tell, so these findings do not follow from the stored claims.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from shlex import join

from msgspec.structs import replace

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
            was, now = _if_declared(before), _if_declared(after)
            if was and not now:
                went[node_id] = was
            elif now and not was:
                came[node_id] = now
            if after and (now or after.formerly):
                known.update([node_id, *after.aliases] if now and not was else after.formerly)
    dismissed = {it.what.get("dismiss") for _, it in diff.corrections if it}
    if not (went or known or dismissed):
        return
    for finding in FINDINGS.scan(reader, FindingCode.LIKELY_RENAME).values():
        if finding.node in went or finding.node in dismissed or finding.candidates[0] in known:
            diff.cleared.add(("", finding))
    if not (went and came) or source == BY_HAND:  # An undone rename is no new one.
        return
    olds, news = _by_shape(went), _by_shape(came)
    for shape in olds.keys() & news.keys():
        (old, *rivals), (new, *others) = olds[shape], news[shape]
        if not (rivals or others or old.id in known or new.formerly):
            alike = "columns" if old.kind is NodeKind.DATASET else "place and type"
            cause = f"One went as another came, with the same {alike}"
            file, line = new.props.get("file"), new.props.get("line")
            found = replace(proposal(old.id, new.id, cause, source), file=file, line=line)
            diff.raised.add(("", found))


def _if_declared(node: Node | None) -> Node | None:
    return node if node and not node.placeholder else None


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


def proposal(old: str, new: str, cause: str, source: str) -> Finding:
    command = join(["lineage", "rename", old, new, "--reason", "renamed"])
    message = f"{cause}. If that was no rename, `dismiss` it. If it was: {command}"
    code = FindingCode.LIKELY_RENAME
    return Finding(code, Severity.INFO, message, new, candidates=(old,), source=source)
