"""Works out how the graph changes when some units do.

Each node keeps its claims and each edge its evidence. So it is enough to link the affected
units twice, as they were and as they will be, and to apply the difference.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter

from msgspec.structs import replace

from catalog.model.claims import Correction, Evidence
from catalog.model.findings import Finding
from catalog.model.graph import Claimed, Edge, Link, Node
from catalog.model.kinds import EdgeKind
from catalog.store.collections import UNITS, StoredUnit
from catalog.store.protocol import Reader, Write
from catalog.sync.bystanders import disturbed
from catalog.sync.canonical import alike
from catalog.sync.link import Linked, link_unit
from catalog.sync.names import NameIndex, names_used
from catalog.sync.next_run import link_next_runs
from catalog.sync.rules import rule_changes
from catalog.sync.tally import Tally
from catalog.sync.units import Progress

_DENIES = attrgetter("denies")


@dataclass
class GraphDiff:
    """Each node and edge that differs, as (before, after), and the findings that come and go."""

    nodes: dict[str, tuple[Node | None, Node | None]] = field(default_factory=dict)
    edges: dict[Link, tuple[Edge | None, Edge | None]] = field(default_factory=dict)
    # A finding is kept under what it came from: a unit's key, or "" for the graph as a whole.
    raised: set[tuple[str, Finding]] = field(default_factory=set)
    cleared: set[tuple[str, Finding]] = field(default_factory=set)
    corrections: list[tuple[Correction | None, Correction | None]] = field(default_factory=list)


def relink(
    reader: Reader,
    old: Mapping[str, StoredUnit],
    new: Mapping[str, StoredUnit],
    write: Write,
    progress: Progress | None = None,
) -> GraphDiff:
    """The effect of replacing the `old` units by the `new`. The name index goes into `write`."""
    if next_runs := link_next_runs(reader, old, new):
        old = new = {}
    names = NameIndex(reader)
    names.load(name for stored in (*old.values(), *new.values()) for name in names_used(stored))
    affected = names.redefine(old.values(), new.values())
    bystanders = UNITS.get(reader, affected - old.keys() - new.keys())
    names.load(name for stored in bystanders.values() for name in names_used(stored))
    bystanders = disturbed(bystanders, names)
    old, new = {**old, **bystanders}, {**new, **bystanders}

    diff = GraphDiff()
    claims = Tally[str, Claimed](Claimed, _by_authority)
    evidence = Tally[Link, Evidence](Evidence, _reading_order)

    def note(key: str, before: Linked, after: Linked) -> None:
        claims.note(before.nodes, after.nodes)
        evidence.note(before.edges, after.edges)
        diff.raised.update((key, finding) for finding in after.findings - before.findings)
        diff.cleared.update((key, finding) for finding in before.findings - after.findings)

    for key, pair in next_runs.items():
        note(key, *pair)
    keys = sorted(old.keys() | new.keys())
    for done, key in enumerate(keys):
        if progress:
            progress(done, len(keys))
        before = link_unit(old[key], names.before) if key in old else Linked()
        after = link_unit(new[key], names.after) if key in new else Linked()
        note(key, before, after)
        names.rewatch(key, before.consulted, after.consulted)
    names.save(write)

    _diff_nodes(reader, claims, diff)
    # Rules apply to the nodes that are declared, which only now are known.
    for change in rule_changes(reader, write, old, new, diff.nodes):
        note(*change)
    _diff_nodes(reader, claims, diff)
    _diff_edges(reader, evidence, diff)
    return diff


def _diff_nodes(reader: Reader, tally: Tally[str, Claimed], diff: GraphDiff) -> None:
    touched = tally.touched()
    stored = reader.nodes([each for each in touched if each not in diff.nodes])
    for node_id in sorted(touched):
        before = so_far = stored.get(node_id)
        if node_id in diff.nodes:
            before, so_far = diff.nodes.pop(node_id)
        claims = tally.settle(node_id, so_far.claims if so_far else ())
        after = Node.merged(node_id, claims) if claims else None
        if not alike(after, before):
            diff.nodes[node_id] = (before, after)


def _by_authority(claim: Claimed) -> tuple[int, str]:
    return claim.precedence.rank, claim.source


def _reading_order(evidence: Evidence) -> tuple[bool, str, str, int]:
    return evidence.inferred, evidence.source or "", evidence.file or "", evidence.line or 0


def _diff_edges(reader: Reader, tally: Tally[Link, Evidence], diff: GraphDiff) -> None:
    """The evidence of a denied edge is kept on the DENIED edge between the same nodes."""
    added = {node_id for node_id, (before, _) in diff.nodes.items() if before is None}
    touched = sorted(tally.touched(), key="\t".join)  # Text is quicker to compare than tuples.
    possible = [link for link in touched if link.start not in added and link.end not in added]
    stored = reader.edges_at(possible)
    # An edge that is in the graph is not denied, and most syncs change only such edges.
    stored |= reader.edges_at({_denial_of(link) for link in possible if link not in stored})
    denied: dict[Link, dict[EdgeKind, tuple[Evidence, ...]]] = defaultdict(dict)
    for link in touched:
        before = stored.get(link)
        earlier = before.evidence if before else _denied_evidence(stored, link) if stored else ()
        evidence = tally.settle(link, earlier)
        if _is_denied(evidence):
            denied[_denial_of(link)][link.kind], evidence = evidence, ()
        elif earlier and not before:
            denied[_denial_of(link)][link.kind] = ()
        _note_edge(diff, link, before, evidence)

    stored |= reader.edges_at(denied.keys() - stored.keys())
    for link, by_kind in denied.items():
        before = stored.get(link)
        kept = [each for each in (before.evidence if before else ()) if each.kind not in by_kind]
        kept += (replace(each, kind=kind) for kind in by_kind for each in by_kind[kind])
        _note_edge(diff, link, before, tuple(sorted(kept, key=lambda each: each.kind or "")))


def _is_denied(evidence: Sequence[Evidence]) -> bool:
    """A later correction may claim it again, as when something is handed back."""
    if not any(map(_DENIES, evidence)):
        return False
    denials = [each.recency for each in evidence if each.denies]
    claimed = (each.recency for each in evidence if each.by and not each.denies)
    return not any(each > max(denials) for each in claimed)


def _note_edge(
    diff: GraphDiff, link: Link, before: Edge | None, evidence: tuple[Evidence, ...]
) -> None:
    after = Edge(*link, evidence) if evidence else None
    if not alike(after, before):
        diff.edges[link] = (before, after)


def _denial_of(link: Link) -> Link:
    return Link(link.start, EdgeKind.DENIED, link.end)


def _denied_evidence(stored: Mapping[Link, Edge], link: Link) -> Sequence[Evidence]:
    if not (denial := stored.get(_denial_of(link))):
        return ()
    return [replace(each, kind=None) for each in denial.evidence if each.kind is link.kind]
