"""The corrections that hold now, and the new ones that they rule out."""

from collections.abc import Collection

from catalog.graph.column_edges import column_name
from catalog.graph.subgraph import holder_of, is_column
from catalog.graph.view import View
from catalog.model import ids
from catalog.model.claims import Correction, Evidence
from catalog.model.coverage import ByName
from catalog.model.errors import Refused
from catalog.model.graph import Link, Node
from catalog.model.kinds import BY_HAND, FLOW, EdgeKind
from catalog.store.collections import CORRECTIONS, key


def all_corrections(view: View) -> list[Correction]:
    return view.per_commit("corrections", lambda: _latest_first(CORRECTIONS.scan(view.reader)))


def corrections_on(view: View, *nodes: Node) -> list[Correction]:
    """Those that set something of these nodes, or add or deny one of their edges."""
    keys = {key(each.source or "", each.row or "") for node in nodes for each in node.corrected}
    return _latest_first(CORRECTIONS.get(view.reader, keys)) if keys else []


def corrections_by_node(view: View, node_ids: Collection[str]) -> dict[str, list[Correction]]:
    corrected = {each: node.corrected for each, node in view.nodes(node_ids).items()}
    known = all_corrections(view) if any(corrected.values()) else []
    own = {each: {(e.source, e.row) for e in corrected.get(each, ())} for each in node_ids}
    return {each: [it for it in known if (it.source, it.id) in own[each]] for each in node_ids}


def check_not_denied(view: View, start: str, end: str) -> None:
    for edge in view.reader.edges_at([Link(start, EdgeKind.DENIED, end)]).values():
        for denial in (each for each in edge.evidence if each.denies and each.kind in FLOW):
            name = denial.row or f"in the source '{denial.source}'"
            raise Refused(f"The correction {name} denies the edge from {start} to {end}.")


def check_deniable(view: View, start: Node, end: Node) -> None:
    """Refuses a denial that would change no answer, or that `undo` should stand for."""
    check_not_denied(view, start.id, end.id)
    evidence = _flows(view, start.id, end.id)
    if evidence and all(each.source == BY_HAND for each in evidence):
        made = " and ".join(sorted({each.row or "" for each in evidence}))
        raise Refused(f"Only the correction {made} claims that edge. Undo it instead.")
    if not (evidence or is_implied(view, start, end)):
        raise Refused(
            f"No source claims an edge from {start.id} to {end.id}. `lineage path` shows the "
            "edges between them. Where column lineage is unknown, unlink the tables."
        )


def is_implied(view: View, start: Node, end: Node) -> bool:
    """Whether a column is passed on by its name, with no edge of its own."""
    if not (is_column(start.id) and is_column(end.id)) or _flows(view, start.id, end.id):
        return False
    name, between = column_name(start.id), _flows(view, holder_of(start), holder_of(end))
    return name == column_name(end.id) and any(
        isinstance(each.coverage, ByName) and name not in map(ids.part, each.coverage.without)
        for each in between
    )


def _flows(view: View, start: str, end: str) -> list[Evidence]:
    edges = view.reader.edges_at([Link(start, kind, end) for kind in FLOW]).values()
    return [each for edge in edges for each in edge.evidence]


def _latest_first(found: dict[str, Correction]) -> list[Correction]:
    by_place = sorted(found.values(), key=lambda each: (each.file or "", each.line or 0))
    return sorted(by_place, key=lambda each: each.at or "", reverse=True)
