"""Compares what a contract reads with what it is declared to depend on."""

from collections import defaultdict
from collections.abc import Iterator

from catalog.graph.view import View
from catalog.model.claims import Evidence
from catalog.model.findings import CheckCode, Finding, Severity
from catalog.model.graph import Edge, Node
from catalog.model.kinds import Direction, EdgeKind, NodeKind

_DECLARES = ("contracts[", "upstream[", "upstream_contracts[")
_DESCRIBES = ("upstream_sources[", "external_sources[", "downstream[")


def dependency_findings(view: View) -> Iterator[Finding]:
    """A reference that finds no table has a finding already, and is left out."""
    reader = view.reader
    governed = reader.links(reader.ids(NodeKind.CONTRACT), [EdgeKind.GOVERNS], Direction.DOWNSTREAM)
    tables = view.nodes(link.end for link in governed)
    edges = reader.edges(tables.keys(), [EdgeKind.FEEDS, EdgeKind.PRECEDES], Direction.UPSTREAM)
    parents = view.nodes(edge.start for edge in edges)
    listed = _listed_by_a_system(view, tables)
    with_depends_on = {edge.end for edge in edges if edge.kind is EdgeKind.PRECEDES}

    between: defaultdict[tuple[str, str], list[Edge]] = defaultdict(list)
    for edge in sorted(edges, key=lambda edge: edge.kind is EdgeKind.FEEDS):
        parent = parents[edge.start]
        if parent.kind is NodeKind.DATASET and not parent.placeholder and edge.start != edge.end:
            between[edge.start, edge.end].append(edge)

    for (start, end), pair in between.items():
        parent, table = parents[start], tables[end]
        evidence = [each for edge in pair for each in edge.evidence]
        reads = [each for each in evidence if _is_read(each)]
        own_reads = [each for each in reads if each.source == table.claims[0].source]
        declared = [each for each in evidence if each.field.startswith(_DECLARES)]
        if declared and not reads:
            yield _unread(parent, table, declared[0])
        elif own_reads and end in listed and pair[0].kind is not EdgeKind.PRECEDES:
            yield _undeclared(parent, table, own_reads[0], has_list=end in with_depends_on)


def _listed_by_a_system(view: View, tables: dict[str, Node]) -> set[str]:
    """Only these have anywhere to write `depends_on`."""
    links = view.reader.links(tables.keys(), [EdgeKind.PART_OF], Direction.DOWNSTREAM)
    homes = view.nodes(link.end for link in links)
    return {
        table
        for table, _, home in links
        if homes[home].kind is NodeKind.SYSTEM
        and "file" in homes[home].props
        and tables[table].props.get("registered")
    }


def _is_read(evidence: Evidence) -> bool:
    if not evidence.field.startswith(_DECLARES + _DESCRIBES):
        return True
    # A contract with no `source` reads whatever it says that it comes from.
    return evidence.coverage is not None


def _unread(parent: Node, table: Node, at: Evidence) -> Finding:
    key = "depends_on" if at.field.startswith("contracts[") else at.field.partition("[")[0]
    message = f"{table.name} has {parent.name} in {key}, but does not read it"
    if table.props.get("logic", {}).get("opaque"):
        message += ", unless its opaque logic does"
    place = at.file, at.line
    return Finding(
        CheckCode.UNREAD_DEPENDENCY,
        Severity.INFO,
        message,
        table.id,
        *place,
        (parent.id,),
        at.source,
    )


def _undeclared(parent: Node, table: Node, at: Evidence, *, has_list: bool) -> Finding:
    """A list that lacks a table misleads. Having no list at all may be a team's habit."""
    lack = "its depends_on leaves that out" if has_list else "it has no depends_on"
    message = f"{table.name} reads {parent.name}, but {lack}"
    severity = Severity.WARNING if has_list else Severity.INFO
    place = at.file, at.line
    return Finding(
        CheckCode.UNDECLARED_DEPENDENCY,
        severity,
        message,
        table.id,
        *place,
        (parent.id,),
        at.source,
    )
