"""Orders contracts. It reads only a graph, so files and a synced catalog get the same plan."""

from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import pairwise

import networkx as nx

from catalog.graph.view import View
from catalog.model.errors import BadInput, Refused
from catalog.model.findings import FindingCode
from catalog.pipeline.declared import Declared, read_declared
from catalog.pipeline.names import shown
from catalog.pipeline.plan import Absence, Dependency, Gap, Input, Plan, PlanStep
from catalog.pipeline.selection import Selection
from catalog.questions import listings
from catalog.questions.freshness.outdated import outdated_by
from catalog.questions.owners import email_of, owners_of

_WHY_ABSENT = {
    Absence.DISABLED: "is disabled",
    Absence.UNREGISTERED: "is not registered in its system",
    Absence.NO_CONTRACT: "is not among these contracts",
    Absence.ODCS: "has an ODCS contract, which does not run",
}


class Cycle(Refused):
    """Contracts that wait for one another, and so cannot be ordered."""

    code = "CYCLE"

    def __init__(self, rings: list[list[Dependency]]) -> None:
        self.rings = rings
        lines = []
        for ring in rings:
            members = " → ".join([*(edge.parent for edge in ring), ring[0].parent])
            lines.append(f"A cycle, so there is no order in which to run: {members}")
            lines += (f"  {edge.parent} → {edge.child}: {edge.reason}" for edge in ring)
        super().__init__("\n".join(lines))


def make_plan(view: View, declared: Declared, chosen: set[str]) -> Plan:
    """A plan of the chosen tables, which keep their order across unchosen ones between them."""
    _refuse_duplicate_contracts(declared, chosen)
    graph = declared.graph
    between = _reached(graph, chosen) & _reached(graph.reverse(copy=False), chosen)
    subgraph = graph.subgraph(between)
    _refuse_cycles(subgraph)
    edges = [edge for child in sorted(chosen) for edge in _waits_of(child, subgraph, chosen)]
    order: nx.DiGraph[str] = nx.DiGraph((edge.parent, edge.child) for edge in edges)
    order.add_nodes_from(chosen)
    waves = [sorted(wave) for wave in nx.topological_generations(order)]
    input_edges = _input_edges(declared, chosen)
    inputs = {
        each: Input(each, declared.nodes[each].name, declared.absence(each))
        for each in sorted({edge.parent for edge in input_edges} - chosen)
    }
    return Plan(
        steps=_steps(view, [step for wave in waves for step in wave]),
        waves=waves,
        edges=edges,
        critical_path=_longest_chain(order, waves),
        inputs=inputs,
        input_edges=input_edges,
        gaps=[*_absent_parents(view, inputs, input_edges), *odcs_gaps(declared)],
    )


def plan_of_catalog(view: View, selection: Selection, outdated: bool, source: str | None) -> Plan:
    """The graph knows which tables were never built or read old inputs, but not of new files."""
    declared = read_declared(view, source)
    chosen = selection.tables(declared)
    if not outdated:
        return make_plan(view, declared, chosen)

    def behind(tables: Collection[str]) -> Iterable[str]:
        causes = outdated_by(view, tables)
        return (e for e in tables if causes[e] or "version" not in declared.nodes[e].props)

    return plan_of_outdated(view, declared, chosen, behind)


def plan_of_outdated(
    view: View,
    declared: Declared,
    chosen: set[str],
    behind: Callable[[Collection[str]], Iterable[str]],
) -> Plan:
    """The chosen tables that are `behind`, and their descendants.

    An ancestor that is behind and was not chosen is a gap, since the plan will not catch it up.
    """
    graph = declared.graph
    ancestors = _reached(graph.reverse(copy=False), chosen) & declared.enabled.keys()
    found = set(behind(sorted(ancestors | chosen)))
    plan = make_plan(view, declared, chosen & _reached(graph, found & chosen))
    for table in sorted(found - chosen):
        child = min(chosen & _reached(graph, [table]))
        message = f"{shown(child)} rests on {shown(table)}, which is out of date and not selected"
        plan.gaps.append(Gap("PARENT_OUTDATED", message, (table, child)))
    return plan


def _reached(graph: "nx.DiGraph[str]", starts: Collection[str]) -> set[str]:
    return {node for level in nx.bfs_layers(graph, list(starts)) for node in level}


def _refuse_duplicate_contracts(declared: Declared, chosen: set[str]) -> None:
    for table in sorted(chosen):
        claims = declared.enabled[table]
        files = sorted(each.props.get("file", "") for each in claims for _ in range(each.count))
        if len(files) > 1:
            raise BadInput(f"{' and '.join(files)} each write {table}; keep one enabled")


def _refuse_cycles(graph: "nx.DiGraph[str]") -> None:
    """Lists cycles until every node that is on one has been named."""
    rings = []
    for tangle in sorted(nx.strongly_connected_components(graph), key=min):
        unnamed = {each for each in tangle if len(tangle) > 1 or graph.has_edge(each, each)}
        while unnamed:
            ring = _shortest_ring(graph, min(unnamed), tangle)
            rings.append([_declared_edge(graph, *pair) for pair in pairwise(ring)])
            unnamed -= set(ring)
    if rings:
        raise Cycle(rings)


def _shortest_ring(graph: "nx.DiGraph[str]", start: str, tangle: set[str]) -> list[str]:
    before = dict(nx.bfs_predecessors(graph, start, sort_neighbors=sorted))
    closing = (each for each in (start, *before) if each in tangle)
    ring = [start, next(each for each in closing if graph.has_edge(each, start))]
    while ring[-1] != start:
        ring.append(before[ring[-1]])
    return ring[::-1]


def _declared_edge(graph: "nx.DiGraph[str]", parent: str, child: str) -> Dependency:
    return Dependency(parent, child, graph.edges[parent, child]["evidence"])


def _waits_of(child: str, graph: "nx.DiGraph[str]", steps: set[str]) -> list[Dependency]:
    """The nearest steps on every route upstream."""
    edges = []
    routes: dict[str, tuple[str, ...]] = {child: ()}
    queue = [child]
    for node in queue:
        for parent in sorted(set(graph.predecessors(node)) - routes.keys()):
            routes[parent] = (parent, *routes[node])
            if parent not in steps:
                queue.append(parent)
            elif node == child:
                edges.append(_declared_edge(graph, parent, child))
            else:
                edges.append(Dependency(parent, child, through=routes[node]))
    return sorted(edges, key=lambda edge: edge.parent)


def _longest_chain(order: "nx.DiGraph[str]", waves: list[list[str]]) -> list[str]:
    """Every step has a parent in the wave just before its own."""
    chain: list[str] = []
    for wave in reversed(waves):
        chain.append(next(each for each in wave if not chain or order.has_edge(each, chain[-1])))
    return chain[::-1]


def _input_edges(declared: Declared, steps: set[str]) -> list[Dependency]:
    """Into the steps from all that is no step, and on up each chain of external sources."""
    edges, queue, seen = [], list(steps), set(steps)
    for child in queue:
        for parent in declared.graph.predecessors(child):
            if parent not in steps:
                edges.append(_declared_edge(declared.graph, parent, child))
            if parent not in seen and declared.absence(parent) is Absence.EXTERNAL:
                seen.add(parent)
                queue.append(parent)
    return sorted(edges, key=lambda edge: (edge.child, edge.parent))


def _steps(view: View, tables: list[str]) -> dict[str, PlanStep]:
    owners = owners_of(view, tables)
    return {
        table.id: PlanStep(
            id=table.id,
            name=table.name,
            domain=table.props.get("domain"),
            system=table.props.get("system"),
            layer=table.props.get("layer"),
            description=table.props.get("description") or table.props.get("title"),
            owners=tuple(
                sorted({email_of(o.principal) or o.principal.name for o in owners[table.id]})
            ),
        )
        for table in view.nodes(tables).values()
    }


def odcs_gaps(declared: Declared) -> Iterator[Gap]:
    if tables := [each for each, why in declared.switched_off.items() if why is Absence.ODCS]:
        names = ", ".join(declared.nodes[each].name for each in tables)
        message = f"ODCS contracts describe tables and do not run, so these are not built: {names}"
        yield Gap("ODCS", message, tuple(tables))


def _absent_parents(
    view: View, inputs: dict[str, Input], edges: Iterable[Dependency]
) -> Iterator[Gap]:
    ambiguous = listings.findings(view, [FindingCode.AMBIGUOUS_REFERENCE])
    meanings = {each.node: each.candidates for each in ambiguous}
    for edge in edges:
        absence = inputs[edge.parent].absence
        if absence not in _WHY_ABSENT:
            continue
        why = _WHY_ABSENT[absence]
        if edge.parent in meanings:
            why = f"could be any of {', '.join(meanings[edge.parent])}"
        verb = "reads" if edge.reads else "comes after"
        message = (
            f"{shown(edge.child)} {verb} {shown(edge.parent)}, which {why}, "
            f"so the plan does not wait for it: {edge.reason}"
        )
        yield Gap(f"PARENT_{absence.name}", message, (edge.parent, edge.child))
