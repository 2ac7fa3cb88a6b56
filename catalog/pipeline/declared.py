"""The dependencies that contracts declare. Runs and other tools' claims are ignored."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

import networkx as nx

from catalog.graph.view import View
from catalog.model import ids
from catalog.model.claims import Evidence
from catalog.model.errors import BadInput
from catalog.model.graph import Claimed, Node
from catalog.model.kinds import Direction, EdgeKind, NodeKind, SourceKind
from catalog.pipeline.plan import Absence
from catalog.questions import listings

_ORDERING = (EdgeKind.FEEDS, EdgeKind.PRECEDES)


@dataclass(frozen=True)
class Declared:
    """The enabled contracts and all that is upstream of them. Edges carry `evidence`.

    No edge enters a contract that is switched off, since it will not run.
    """

    graph: "nx.DiGraph[str]"
    nodes: dict[str, Node]
    enabled: dict[str, list[Claimed]]  # a table → the contracts that write it
    switched_off: dict[str, Absence]

    def absence(self, node_id: str) -> Absence:
        """Why a node that is not a step of the plan is left out."""
        if node_id in self.enabled:
            return Absence.UNSELECTED
        if ids.kind_of(node_id) is NodeKind.SOURCE:
            return Absence.EXTERNAL
        return self.switched_off.get(node_id, Absence.NO_CONTRACT)


def read_declared(view: View, source: str | None = None, *, unregistered: bool = False) -> Declared:
    """From every synced mesh, or from one. With `unregistered`, such contracts count as enabled."""
    meshes = _mesh_sources(view, source)
    enabled, switched_off = {}, {}
    for contract in view.nodes(sorted(view.reader.ids(NodeKind.CONTRACT))).values():
        table = NodeKind.DATASET.prefix + ids.key_of(contract.id)
        claims = [each for each in contract.claims if each.source in meshes]
        if claims and all(each.props.get("format") == Absence.ODCS for each in claims):
            switched_off[table] = Absence.ODCS
        elif running := [each for each in claims if each.props.get("enabled")]:
            enabled[table] = running
        elif any(each.props.get("registered") for each in claims):
            switched_off[table] = Absence.DISABLED
        elif claims and unregistered:
            enabled[table] = claims
        elif claims:
            switched_off[table] = Absence.UNREGISTERED
    graph = _leading_to(view, enabled, meshes)
    return Declared(graph, view.nodes([*graph, *switched_off]), enabled, switched_off)


def _mesh_sources(view: View, wanted: str | None) -> set[str]:
    meshes = {each.name for each in listings.sources(view) if each.kind == SourceKind.MESH}
    if wanted is not None and wanted not in meshes:
        known = ", ".join(sorted(meshes)) or "none"
        raise BadInput(f"no mesh was synced as '{wanted}'; there are these: {known}")
    return meshes if wanted is None else {wanted}


def _leading_to(view: View, tables: Collection[str], meshes: set[str]) -> "nx.DiGraph[str]":
    evidence: defaultdict[tuple[str, str], list[Evidence]] = defaultdict(list)
    seen, frontier = set(tables), set(tables)
    while frontier:
        parents = set()
        for edge in view.reader.edges(frontier, _ORDERING, Direction.UPSTREAM):
            if said := [each for each in edge.evidence if each.source in meshes]:
                evidence[edge.start, edge.end] += said
                parents.add(edge.start)
        frontier = {each for each in parents - seen if ids.kind_of(each) is NodeKind.SOURCE}
        seen |= parents
    graph: nx.DiGraph[str] = nx.DiGraph()
    graph.add_nodes_from(sorted(seen))
    for (parent, child), said in sorted(evidence.items()):
        graph.add_edge(parent, child, evidence=tuple(sorted(said, key=_by_place)))
    return graph


def _by_place(evidence: Evidence) -> tuple[str, int, str]:
    return evidence.file or "", evidence.line or 0, evidence.field
