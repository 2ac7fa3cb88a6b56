"""New readers of what is deprecated."""

from collections.abc import Iterator

from catalog.graph.refs import by_id
from catalog.graph.subgraph import holder_of
from catalog.graph.view import View
from catalog.model.findings import CheckCode, Finding, Severity
from catalog.questions.deprecations import deprecated, readers_of


def new_readers(before: View, after: View) -> Iterator[Finding]:
    """The replacement may be built from what it replaces, and one that only may read it warns."""
    for node_id, each in deprecated(after).items():
        earlier = before.nodes([node_id, *each.node.aliases]).values()
        if all(node.placeholder for node in earlier):
            continue  # Nothing tells which of its readers are new.
        known = {reader.node.id for node in earlier for reader in readers_of(before, node)}
        allowed = known.union(*(by_id(after, reader) for reader in known))
        allowed.update([holder_of(each.replacement)] if each.replacement else ())
        use = f"; use {each.replacement.id}" if each.replacement else ""
        for reader in readers_of(after, each.node):
            if allowed.isdisjoint((reader.node.id, *reader.node.aliases)):
                reads = "may begin to read" if reader.doubt else "begins to read"
                message = f"{reader.node.id} {reads} {node_id}, deprecated from {each.on}{use}"
                severity = Severity.WARNING if reader.doubt else Severity.ERROR
                claim = reader.node.claims[0]
                place = claim.props.get("file"), claim.props.get("line"), claim.source
                places = ((e.file, e.line, e.source) for e in reader.via.evidence if e.file)
                file, line, source = next(places, place)
                code, about = CheckCode.DEPRECATED_INPUT, reader.node.id
                yield Finding(code, severity, message, about, file, line, (node_id,), source)
