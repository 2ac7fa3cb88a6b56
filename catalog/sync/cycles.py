"""Keeps one finding for each set of nodes that feed one another."""

from collections import defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from catalog.model.findings import Finding, FindingCode, Severity
from catalog.model.graph import Edge, Link
from catalog.model.kinds import TABLE_FLOW, Direction
from catalog.store.collections import FINDINGS
from catalog.store.protocol import Reader
from catalog.sync.relink import GraphDiff


def update_cycles(reader: Reader, diff: GraphDiff) -> None:
    """Looks only downstream of new edges and at known cycles: no other can have changed."""
    changed = {link: pair for link, pair in diff.edges.items() if link.kind in TABLE_FLOW}
    if not changed:
        return
    known = FINDINGS.scan(reader, FindingCode.CYCLE).values()
    seeds = {link.end for link, (before, _) in changed.items() if before is None}
    touched = {link.end for link in changed}
    for finding in known:
        if not touched.isdisjoint(finding.candidates):
            seeds.update(finding.candidates)
    subgraph, links = _downstream_after(reader, diff, seeds)
    old = {finding for finding in known if not subgraph.isdisjoint(finding.candidates)}
    new = {
        _finding(members, ring, _edges(reader, diff, inside))
        for members, ring, inside in _cycles(links)
    }
    diff.raised.update(("", finding) for finding in new - old)
    diff.cleared.update(("", finding) for finding in old - new)


def _downstream_after(
    reader: Reader, diff: GraphDiff, seeds: set[str]
) -> tuple[set[str], list[Link]]:
    """The nodes and edges that `seeds` reach once `diff` is applied."""
    added_from = defaultdict(list)
    for link, (before, _) in diff.edges.items():
        if before is None and link.kind in TABLE_FLOW:
            added_from[link.start].append(link)
    removed = {link for link, (_, after) in diff.edges.items() if after is None}
    new_nodes = {node_id for node_id, (before, _) in diff.nodes.items() if before is None}

    subgraph, frontier, links = set(seeds), seeds, []
    while frontier:
        stored = reader.links(frontier - new_nodes, TABLE_FLOW, Direction.DOWNSTREAM)
        level = [link for link in stored if link not in removed]
        level += [link for node in frontier for link in added_from.get(node, ())]
        links += level
        frontier = {link.end for link in level} - subgraph
        subgraph |= frontier
    return subgraph, links


def _cycles(links: list[Link]) -> Iterator[tuple[list[str], list[Link], list[Link]]]:
    """Each strongly connected set, a shortest ring through its first node, and all its edges."""
    if _is_acyclic(links):  # as most are, and networkx is slow to import
        return
    import networkx as nx

    graph: nx.DiGraph[str] = nx.DiGraph()
    graph.add_edges_from((link.start, link.end, {"link": link}) for link in sorted(links))
    for component in nx.strongly_connected_components(graph):
        first = min(component)
        if len(component) > 1 or graph.has_edge(first, first):
            inside = nx.subgraph_view(graph, filter_node=component.__contains__)
            routes = nx.single_source_shortest_path(inside, first)
            closing = (routes[last] for last in inside.predecessors(first))
            ring = [*min(closing, key=lambda route: (len(route), route)), first]
            steps = [graph.edges[step]["link"] for step in nx.utils.pairwise(ring)]
            yield sorted(component), steps, [link for *_, link in inside.edges(data="link")]


def _is_acyclic(links: list[Link]) -> bool:
    sorter: TopologicalSorter[str] = TopologicalSorter()
    for link in links:
        sorter.add(link.end, link.start)
    try:
        sorter.prepare()
    except CycleError:
        return False
    return True


def _severity(edges: dict[Link, Edge]) -> Severity:
    """A notebook's backfill, or a script's watermark table, must not fail a check."""
    firm = [link for link, edge in edges.items() if not _is_run_in_order(edge)]
    return Severity.ERROR if len(firm) == len(edges) or any(_cycles(firm)) else Severity.WARNING


def _is_run_in_order(edge: Edge) -> bool:
    """Its statement runs at a set point among others, so no table waits for itself."""
    return all(
        e.field == "sql" or (e.inferred and e.field.startswith("app.")) for e in edge.evidence
    )


def _edges(reader: Reader, diff: GraphDiff, links: list[Link]) -> dict[Link, Edge]:
    """As they will be after the write."""
    changed = {link: edge for link in links if link in diff.edges and (edge := diff.edges[link][1])}
    return reader.edges_at([link for link in links if link not in changed]) | changed


def _finding(members: list[str], ring: list[Link], edges: dict[Link, Edge]) -> Finding:
    message = "cycle: " + " → ".join([*(link.start for link in ring), members[0]])
    if len(members) > len(ring):
        message += f" ({len(members)} nodes in all feed one another)"
    at = edges[ring[0]].evidence[0]
    return Finding(
        FindingCode.CYCLE,
        _severity(edges),
        message,
        members[0],
        at.file,
        at.line,
        tuple(members),
        at.source,
    )
