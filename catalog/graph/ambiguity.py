"""How answers treat a table whose name matches several others."""

from collections import defaultdict
from collections.abc import Callable, Mapping

from msgspec.structs import replace

from catalog.graph.findings import findings_with
from catalog.graph.view import View
from catalog.graph.walks import Walk
from catalog.model import ids
from catalog.model.findings import FindingCode
from catalog.model.graph import Edge, Node


def alternatives(view: View) -> Mapping[str, tuple[str, ...]]:
    """Each ambiguous table, with the tables that it may be."""
    return _findings_by_node(view, FindingCode.AMBIGUOUS_TABLE)


def candidates(view: View, node_id: str) -> list[tuple[Node, str]]:
    """What an ambiguous table, or one of its columns, may be, each with the reason."""
    table = ids.dataset_of(node_id)
    meant = [ids.at_table(node_id, each) for each in alternatives(view).get(table, ())]
    return [
        (node, f"{table} and {ids.dataset_of(each)} have one name, and may be one table")
        for each, node in sorted(view.nodes(meant).items() if meant else ())
    ]


def with_candidates(view: View, walk: Walk, walk_from: Callable[[str], Walk]) -> Walk:
    """Adds to an upstream walk, as possible, the origins of all that its start may be.

    No such edge is stored, since a walk through it would lead from one server to another.
    """
    for node, doubt in candidates(view, walk.start):
        walk.arrival_edges(view, walk.depths)  # Settled first, so that none becomes a doubtful one.
        other = walk_from(node.id)
        for far, edge in other.arrival_edges(view, other.depths).items():
            if edge.end == node.id:
                noted = (
                    replace(e, inferred=True, note=doubt, details=e.details | {"doubt": doubt})
                    for e in edge.evidence
                )
                edge = Edge(edge.start, edge.kind, walk.start, tuple(noted))
            if far != walk.start and far not in walk.arrivals:
                walk.arrivals[far], walk.implied[edge.link] = edge.link, edge
        new = other.depths.keys() - walk.depths.keys() - {walk.start}
        valued = walk.without_value & other.depths.keys() - other.without_value
        walk = replace(
            walk,
            depths=walk.depths | {each: other.depths[each] for each in new},
            doubts=walk.doubts | dict.fromkeys(new | valued, doubt),
            without_value=walk.without_value - valued | new & other.without_value,
            cut_short=walk.cut_short or other.cut_short,
            widened=True,
        )
    return walk


def _findings_by_node(view: View, code: FindingCode) -> Mapping[str, tuple[str, ...]]:
    return {each.node: each.candidates for each in findings_with(view, code) if each.node}


def with_doubts(view: View, walk: Walk) -> Walk:
    """Marks as possible what a table-level walk reaches only by uncertain edges."""
    in_doubt = [(table, *others) for table, others in alternatives(view).items()]
    in_doubt.append(tuple(_findings_by_node(view, FindingCode.POSSIBLE_EDGE)))
    if not any(each == walk.start or each in walk.depths for them in in_doubt for each in them):
        return walk
    met = {walk.start, *walk.depths}
    onward = defaultdict(list)
    for edge in sorted(view.reader.edges(met, walk.kinds, walk.direction), key=lambda e: e.link):
        onward[edge.link.near(walk.direction)].append(edge)
    doubts: dict[str, str | None] = {walk.start: None}
    for sure_only in (True, False):
        reached = list(doubts)
        for near in reached:
            for edge in onward[near]:
                far = edge.link.far(walk.direction)
                if far in met and far not in doubts and not (sure_only and edge.doubt):
                    doubts[far] = doubts[near] or edge.doubt
                    reached.append(far)
    walk.doubts |= {each: doubt for each, doubt in doubts.items() if doubt}
    return walk
