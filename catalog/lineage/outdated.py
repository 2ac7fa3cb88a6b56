"""What was built from content that has since changed. Derived from data, never from marks."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from msgspec import Struct

from catalog.lineage.view import View
from catalog.model.graph import Link, Node
from catalog.model.kinds import TABLE_DATA_FLOW, Direction, EdgeKind, NodeKind
from catalog.model.versions import has_seen
from catalog.store.levels import levels
from catalog.store.shelves import ACCEPTED, key


class Outdated(Struct, frozen=True):
    """A change to `table` that a node has not caught up with."""

    table: str
    version: str
    changed_at: str
    run: str | None = None


def outdated_by(view: View, node_ids: Collection[str]) -> dict[str, list[Outdated]]:
    columns = view.nodes(each for each in node_ids if each.startswith(NodeKind.COLUMN.prefix))
    judged_by = {each: each for each in node_ids}
    judged_by |= {each: node.props.get("dataset", each) for each, node in columns.items()}
    starts = set(judged_by.values())
    above = levels(view.reader, starts, TABLE_DATA_FLOW, Direction.UPSTREAM)
    links = [link for level in above for link in level]
    causes = _spread(view, starts | {link.start for link in links}, links)
    return {each: causes.get(judged_by[each], []) for each in node_ids}


def all_outdated(view: View) -> dict[str, list[Outdated]]:
    """Every outdated node in the catalog."""

    def find() -> dict[str, list[Outdated]]:
        kinds = (
            NodeKind.DATASET,
            NodeKind.CONSUMER,
            NodeKind.ANALYSIS,
            NodeKind.INSIGHT,
            NodeKind.PAGE,
        )
        everything = {each for kind in kinds for each in view.reader.ids(kind)}
        links = view.reader.links(everything, TABLE_DATA_FLOW, Direction.UPSTREAM)
        return dict(sorted(_spread(view, everything, links).items()))

    return view.per_commit("outdated", find)


def _spread(view: View, region: set[str], links: list[Link]) -> dict[str, list[Outdated]]:
    """Carries each change down from those who missed it, as far as a node that accepted it."""
    missed_by = defaultdict(set)
    for node_id, cause in _missed_changes(view, region, links):
        missed_by[cause].add(node_id)
    if not missed_by:
        return {}
    accepted = view.per_commit("accepted", lambda: ACCEPTED.scan(view.reader))
    children = defaultdict(set)
    for link in links:
        children[link.start].add(link.end)

    def accepts(node_id: str, cause: Outdated) -> bool:
        event = accepted.get(key(node_id, cause.table))
        return event is not None and event.version == cause.version

    causes = defaultdict(list)
    for cause in sorted(missed_by, key=lambda each: (each.changed_at, each.table)):
        frontier = set() if accepts(cause.table, cause) else missed_by[cause]
        seen = {cause.table}
        while frontier := {each for each in frontier - seen if not accepts(each, cause)}:
            seen |= frontier
            for each in frontier:
                causes[each].append(cause)
            frontier = {child for each in frontier for child in children[each]}
    return dict(causes)


def _missed_changes(
    view: View, region: set[str], links: list[Link]
) -> Iterator[tuple[str, Outdated]]:
    nodes = view.nodes(each for each in region if each.startswith(("dataset:", "insight:")))
    read = {table for node in nodes.values() for table in node.props.get("input_versions", ())}
    nodes |= view.nodes(read)
    merged_into = _merged(read - nodes.keys(), nodes.values())
    latest = {each: change for each, node in nodes.items() if (change := _latest_change(node))}

    for node in nodes.values():
        for name, version in node.props.get("input_versions", {}).items():
            table = merged_into.get(name, name)
            if table in latest and not has_seen(version, nodes[table].props["version"]):
                yield node.id, latest[table]

    # An insight records no version, only when it was made.
    tables_of = defaultdict(list)
    for link in links:
        if link.kind is EdgeKind.ANALYZED_IN and link.start in latest:
            tables_of[link.end].append(link.start)
    for link in links:
        if link.kind is EdgeKind.PRODUCED and (made := nodes[link.end].props.get("created_at")):
            for table in tables_of[link.start]:
                if made < latest[table].changed_at:
                    yield link.end, latest[table]


def _merged(names: set[str], nodes: Iterable[Node]) -> dict[str, str]:
    """The node that each of these tables has become, since a run elsewhere named it."""
    if not names:
        return {}
    return {alias: node.id for node in nodes for alias in names.intersection(node.aliases)}


def _latest_change(table: Node) -> Outdated | None:
    version = table.props.get("version")
    return Outdated(table.id, version["id"], version["at"], version.get("run")) if version else None
