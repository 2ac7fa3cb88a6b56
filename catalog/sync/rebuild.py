"""Builds the graph again from the stored claims, with no source at hand."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar
from uuid import uuid4

from msgspec.structs import replace

from catalog.model import time
from catalog.model.findings import FindingCode
from catalog.model.graph import Claimed, Edge, Node
from catalog.model.kinds import EdgeKind, Precedence
from catalog.model.records import SourceState
from catalog.store import contents
from catalog.store.collections import (
    FINDINGS,
    JOB_SOURCES,
    NAMES,
    RULES,
    RUNS,
    SOURCES,
    UNITS,
    RecordCollection,
)
from catalog.store.encoding import Decoder
from catalog.store.overlay import Overlay
from catalog.store.protocol import Reader, State, Write
from catalog.store.sqlite import empty_reader
from catalog.store.summary import records as summary
from catalog.store.summary.freshness import one_run_each
from catalog.store.summary.update import summarized
from catalog.store.upkeep import CURRENT_VERSIONS, Rewrite, Upkeep, Versions
from catalog.sync.merges import move_runs
from catalog.sync.plan import conclude, graph_diff, save_graph
from catalog.sync.relink import GraphDiff
from catalog.sync.renames import follow_renames
from catalog.sync.units import Progress

K = TypeVar("K")
V = TypeVar("V")

UPGRADE = "(upgrade)"  # the source of a revision that new rules of linking made


@dataclass
class Drift:
    """How the stored graph differs from a fresh linking of the stored claims."""

    graph: GraphDiff
    write: Write  # corrects the graph, and all records that follow from it
    faults: list[str]
    # Writing the rest again renews what a store copies from their claims, for filters and search.
    rest: Write


def plan_relinking(reader: Reader, progress: Progress | None = None) -> tuple[Write, Write]:
    """Links by this release's rules. What they change is a revision, so the past stays true."""
    drift = find_drift(reader, progress)
    write = drift.write
    conclude(reader, write, drift.graph, SourceState(UPGRADE, "", time.now()))
    relinked = Overlay(reader, write)
    move_runs(reader, write)
    follow_renames(reader, write, drift.graph)
    runs = {key: run for key, run in write.records.items() if key.startswith(f"{RUNS.name}\t")}
    write.records |= summarized(relinked, Write(records=runs))
    return write, drift.rest


def rebuild(store: Upkeep, progress: Progress | None = None) -> list[str]:
    """Repairs the graph, and returns what was wrong. It makes no revision."""
    faults: list[str] = []

    def plan(_: Versions, open_reader: Callable[[Decoder], Reader]) -> Rewrite:
        reader = open_reader(_LenientReader())
        drift = find_drift(reader, progress)
        faults[:] = drift.faults
        # Under a new id, no cursor or cached walk of the faulty graph still applies.
        state = State(uuid4().hex, reader.state.revision, reader.state.commit + 1)
        return Rewrite([drift.write, drift.rest], CURRENT_VERSIONS, state)

    store.rewrite(plan)
    return faults


def differences(stored: Reader) -> list[str]:
    """The graph is a pure function of the units, so a sound catalog has none."""
    return find_drift(stored).faults


def find_drift(stored: Reader, progress: Progress | None = None) -> Drift:
    with empty_reader() as empty:
        built = Write()
        fresh = graph_diff(empty, built, {}, UNITS.scan(stored), progress)
        save_graph(built, fresh)
        for key, proposal in FINDINGS.scan(stored, FindingCode.LIKELY_RENAME).items():
            FINDINGS.put(built, key, proposal)  # No claim says it.
        linked = Overlay(empty, Write(records=built.records))
        names, findings = _raw(linked, NAMES, RULES), FINDINGS.scan(linked)
        built.records |= one_run_each(stored)
        totals = {key: value for key, value in summarized(empty, built).items() if value}

    drift = Drift(GraphDiff(), Write(), [], Write())
    nodes = ((node.id, node) for batch in contents.node_batches(stored) for node in batch)
    drift.graph.nodes.update(_differing(nodes, {node.id: node for node in built.added_nodes}))
    edges = ((edge.link, edge) for batch in contents.edge_batches(stored) for edge in batch)
    drift.graph.edges.update(_differing(edges, {edge.link: edge for edge in built.added_edges}))
    save_graph(drift.write, drift.graph)
    drift.rest.changed_nodes += (n for n in built.added_nodes if n.id not in drift.graph.nodes)
    drift.rest.changed_edges += (e for e in built.added_edges if e.link not in drift.graph.edges)
    drift.faults += (_fault(f"node {each}", *pair) for each, pair in drift.graph.nodes.items())
    drift.faults += (_fault(f"edge {' '.join(k)}", *v) for k, v in drift.graph.edges.items())

    for key, (old_name, new_name) in _differing(_raw(stored, NAMES, RULES).items(), names):
        drift.faults.append(_fault(key.replace("\t", " "), old_name, new_name))
        drift.write.records[key] = new_name
    for key, (old, new) in _differing(FINDINGS.scan(stored).items(), findings):
        drift.faults += (
            _fault(f"finding {each.message}", old, new) for each in [new or old] if each
        )
        drift.graph.cleared.update([("", old)] if old else [])
        drift.graph.raised.update([("", new)] if new else [])
        if new:
            FINDINGS.put(drift.write, key, new)
        else:
            FINDINGS.remove(drift.write, key)
    wrong = dict(_differing(stored.scan(summary.LOW, summary.HIGH), totals))
    drift.write.records |= {key: right for key, (_, right) in wrong.items()}
    if wrong and not drift.faults:  # Any other fault may be the cause.
        drift.faults.append(f"the summary differs from the graph in {len(wrong)} of its records")
    _recount(stored, built.added_nodes, drift.write)
    return drift


def _raw(reader: Reader, *collections: RecordCollection[Any]) -> dict[str, str]:
    return dict(e for each in collections for e in reader.scan(f"{each.name}\t", f"{each.name}\n"))


def _recount(stored: Reader, nodes: Iterable[Node], write: Write) -> None:
    declared = Counter(source for node in nodes if not node.placeholder for source in node.sources)
    for collection in (SOURCES, JOB_SOURCES):
        for name, source in collection.scan(stored).items():
            if source.node_count != declared[name]:
                collection.put(write, name, replace(source, node_count=declared[name]))


def _differing(
    found: Iterable[tuple[K, V]], expected: Mapping[K, V]
) -> Iterator[tuple[K, tuple[V | None, V | None]]]:
    unseen = dict(expected)
    for key, value in found:
        if value != (right := unseen.pop(key, None)):
            yield key, (value, right)
    yield from ((key, (None, value)) for key, value in unseen.items())


def _fault(what: str, found: object, expected: object) -> str:
    if found is None:
        return f"the {what} is missing"
    return f"the {what} is one too many" if expected is None else f"the {what} was altered"


class _LenientReader(Decoder):
    """Reads what cannot be decoded as something that no linking gives, so that it is replaced."""

    def node(self, node_id: str, claims: str | bytes) -> Node:
        with suppress(ValueError, TypeError):
            return super().node(node_id, claims)
        return Node.merged(node_id, [Claimed("", Precedence.PLACEHOLDER)])

    def edge(self, start: str, kind: str, end: str, evidence: str | bytes) -> Edge:
        with suppress(ValueError, TypeError):
            return super().edge(start, kind, end, evidence)
        return Edge(start, EdgeKind(kind), end, ())
