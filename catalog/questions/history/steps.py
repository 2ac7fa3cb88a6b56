"""Each revision with both sides of every change, found by stepping back from today's graph."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from catalog.graph.view import View
from catalog.model import ids
from catalog.model.findings import Finding
from catalog.model.graph import Edge, Link, Node
from catalog.model.kinds import NodeKind
from catalog.model.props import Props
from catalog.model.records import Changes, Revision
from catalog.model.runs import Outcome
from catalog.store.collections import REVISIONS, key

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Sides(Generic[T]):
    before: T | None
    after: T | None

    @property
    def came_or_went(self) -> bool:
        return self.before is None or self.after is None

    @property
    def latest(self) -> T:
        either = self.after or self.before
        assert either is not None
        return either


class RevisionStep(NamedTuple):
    revision: Revision
    nodes: dict[str, Sides[Node]]
    edges: dict[Link, Sides[Edge]]
    raised: tuple[Finding, ...]
    cleared: tuple[Finding, ...]
    known: Mapping[str, Node]  # the ends of those edges too; good until the next step is taken

    def name(self, node_id: str) -> str:
        """A column's name has its table's before it."""
        node = self.known.get(node_id)
        name = node.name if node else ids.default_name(node_id)
        return f"{self.name(table)}.{name}" if (table := table_of(node_id, node)) else name


def table_of(node_id: str, node: Node | None) -> str | None:
    """The table of a column."""
    if not node_id.startswith("column:"):
        return None
    declared = node.props.get("dataset") if node else None
    return declared or "dataset:" + ids.key_of(node_id).rpartition("#")[0]


def steps_back(view: View, later: Mapping[int, Changes]) -> Iterator[RevisionStep]:
    """`later` has the latest revision first, and leaves out no change to a node or edge in it.

    An addition is stored without its content, which is what the next change replaced, or else
    what the graph has now.
    """
    revisions = REVISIONS.get(view.reader, list(map(key, later)))
    links = {change.link for changes in later.values() for change in changes.edges}
    mentioned = {change.id for changes in later.values() for change in changes.nodes}
    mentioned.update(end for link in links for end in (link.start, link.end))
    nodes = view.nodes(mentioned)
    nodes |= view.nodes(filter(None, (table_of(*each) for each in nodes.items())))
    edges = view.reader.edges_at(links)
    # A rerun takes a successful run out of the graph, and no revision says so.
    runs = {each for each in mentioned if each.startswith(NodeKind.RUN.prefix)}
    succeeded = Props(status=Outcome.SUCCEEDED.value)
    nodes |= {run: Node(run, ids.default_name(run), succeeded, ()) for run in runs - nodes.keys()}
    edges |= {
        link: Edge(*link, ())
        for link in links - edges.keys()
        if link.start.startswith(NodeKind.RUN.prefix)
    }
    for number, changes in later.items():
        node_sides = {
            change.id: Sides(
                Node.merged(change.id, change.before) if change.before else None,
                Node.merged(change.id, change.after) if change.after else None,
            )
            if change.before
            else Sides(None, nodes[change.id])
            for change in changes.nodes
        }
        edge_sides = {
            change.link: Sides(change.before, change.after if change.before else edges[change.link])
            for change in changes.edges
        }
        nodes |= {each: sides.latest for each, sides in node_sides.items()}
        yield RevisionStep(
            revisions[key(number)], node_sides, edge_sides, changes.raised, changes.cleared, nodes
        )
        nodes |= {each: sides.before for each, sides in node_sides.items() if sides.before}
        edges |= {link: sides.before for link, sides in edge_sides.items() if sides.before}
