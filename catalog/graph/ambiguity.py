"""What answers make of a table whose name fits several others."""

from collections import defaultdict
from collections.abc import Mapping

from catalog.graph.view import View
from catalog.graph.walks import Walk
from catalog.model.findings import FindingCode
from catalog.store.collections import FINDINGS


def rivals(view: View) -> Mapping[str, tuple[str, ...]]:
    """Each table in doubt, with the tables that it may be."""
    return _findings_by_node(view, FindingCode.AMBIGUOUS_TABLE)


def _findings_by_node(view: View, code: FindingCode) -> Mapping[str, tuple[str, ...]]:
    found = view.per_commit(("findings", code), lambda: FINDINGS.scan(view.reader, code))
    return {each.node: each.candidates for each in found.values() if each.node}


def with_doubts(view: View, walk: Walk) -> Walk:
    """Notes what a walk among tables reaches only by edges that are merely possible."""
    met = {walk.start, *walk.depths}
    in_doubt = [(table, *others) for table, others in rivals(view).items()]
    in_doubt.append(tuple(_findings_by_node(view, FindingCode.POSSIBLE_EDGE)))
    if all(map(met.isdisjoint, in_doubt)):
        return walk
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
